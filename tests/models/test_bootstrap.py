import copy
import dataclasses
import pickle

import numpy as np
import pytest
from scipy import stats

import driftline as dl
from driftline.models import late, persist
from driftline.numerics.sampling.resampling import SCHEMES
from driftline.papers.monte_carlo.data import steady_experiment

LINEAR = {
    "hidden": 0,
    "scale": False,
    "prior_precision": 4.0,
    "noise_precision": 2.0,
    "drift_precision": 25.0,
    "noise_step": 0,
    "drift_step": 0,
}
both_scalings = pytest.mark.parametrize("scale", [True, False])


def stream(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2))
    return x, x[:, 0] - 0.5 * x[:, 1] + rng.normal(0, 0.3, rows)


def small(**options):
    return dl.BootstrapRegressor(**{"particles": 100, "hidden": 3} | options)


def kalman(x, y, elapsed, kept):
    """The exact evidence, and the last mean and covariance, of the model `LINEAR`."""
    mean, covariance, evidence = np.zeros(3), np.eye(3) / LINEAR["prior_precision"], 0.0
    for features, target, steps in zip(x, y, elapsed, strict=True):
        for _ in range(steps):
            mean, covariance = (
                kept * mean,
                kept**2 * covariance + np.eye(3) / LINEAR["drift_precision"],
            )
        if not np.isnan(target):
            inputs = np.append(1, features)
            gain, error = covariance @ inputs, target - mean @ inputs
            variance = inputs @ gain + 1 / LINEAR["noise_precision"]
            evidence += stats.norm.logpdf(error, scale=np.sqrt(variance))
            mean, covariance = (
                mean + gain * error / variance,
                covariance - np.outer(gain, gain) / variance,
            )
    return evidence, mean, covariance


def errors_against_kalman(particles, seeds, pull=0.0, **options):
    """For each seed: the errors of the log evidence and of the predictive mean and deviation."""
    x, y = stream(20)
    y[7], elapsed = np.nan, np.tile([1, 1, 0, 3], 5)
    evidence, mean, covariance = kalman(x, y, elapsed, 1 - pull)
    query = np.array([1.0, 1.0, -2.0])
    std = np.sqrt(query @ covariance @ query + 1 / LINEAR["noise_precision"])
    errors = []
    for seed in range(seeds):
        model = dl.BootstrapRegressor(
            particles=particles, pull=pull, seed=seed, **LINEAR, **options
        )
        trace = model.run(x, y, elapsed=elapsed, level=None)
        predicted = model.predict_dist_one(query[1:], elapsed=0)
        errors.append((np.nansum(trace.evidence), predicted.mean, predicted.std))
    return np.array(errors) - (evidence, mean @ query, std)


def test_posterior_and_evidence_approach_the_exact_ones_at_the_monte_carlo_rate():
    counts, seeds = np.array([250, 2000, 16_000]), 100
    log_errors = [np.log(np.mean(errors_against_kalman(n, seeds) ** 2, 0)) / 2 for n in counts]
    rates = np.polyfit(np.log(counts), log_errors, 1)[0]
    # The log of a root mean square over n normal errors has the variance 1/2n.
    standard_error = np.sqrt(1 / (2 * seeds) / (len(counts) * np.var(np.log(counts))))
    assert np.all(abs(rates + 0.5) < 4 * standard_error)


@pytest.mark.parametrize(
    "options",
    [*({"resampling": name} for name in SCHEMES), {"survivors": 500}, {"pull": 0.1}],
    ids=str,
)
def test_the_evidence_is_unbiased(options):
    ratios = np.exp(errors_against_kalman(2000, 150, **options)[:, 0])
    assert abs(ratios.mean() - 1) < 4 * stats.sem(ratios) < 0.15


@pytest.mark.parametrize("factor", [1 / 50, 50])
@pytest.mark.parametrize("learned", [["noise"], ["drift"], ["noise", "drift"]], ids="+".join)
def test_precisions_are_learned_from_either_side_or_stay_fixed(learned, factor):
    rng, rows, truth = np.random.default_rng(0), 2000, {"noise": 4.0, "drift": 25.0}
    level = np.cumsum(rng.normal(0, truth["drift"] ** -0.5, rows))
    options = dict(LINEAR)
    for name, precision in truth.items():
        options[f"{name}_precision"] = precision * (factor if name in learned else 1)
        options[f"{name}_step"] = 0.05 if name in learned else 0
    model = dl.BootstrapRegressor(**options)
    trace = model.run(np.empty((rows, 0)), rng.normal(level, truth["noise"] ** -0.5), level=None)
    for (name, precision), last in zip(truth.items(), model.precisions, strict=True):
        if name in learned:
            # Each row tells log γ about 0.045 (Fisher's information) and log β more.
            error = np.log(getattr(trace, name)[rows // 2 :] ** -2 / precision).mean()
            assert abs(error) < 4 / np.sqrt(0.045 * rows / 2)
        else:
            assert last == pytest.approx(precision, rel=1e-6)


def test_the_first_experiment_reaches_the_error_of_a_plain_implementation():
    errors = []
    for seed in range(10):
        x, y, _ = steady_experiment(seed)
        trace = dl.BootstrapRegressor(scale=False, seed=seed).run(x, y, level=None)
        errors.append(np.mean((trace.mean - y)[500:] ** 2))
    assert 0.025 < np.median(errors) < 0.055


def test_noise_and_drift_of_a_linear_model_are_exact():
    x, y = stream(10)
    trace = dl.BootstrapRegressor(**LINEAR).run(x, y)
    np.testing.assert_allclose(trace.noise, 2**-0.5, rtol=1e-5)
    np.testing.assert_allclose(
        trace.drift[1:], np.sqrt((1 + np.sum(x[1:] ** 2, 1)) / 25), rtol=1e-5
    )


@both_scalings
def test_by_row_equals_in_bulk_as_features_come_and_go(scale):
    x, y = stream()
    y[[0, 30, 31]] = np.nan
    rows = [
        {"a": a} if i < 40 else {"b": b, "a": a} if i < 80 else {"b": b}
        for i, (a, b) in enumerate(x)
    ]
    by_row, means = small(scale=scale), []
    for features, target in zip(rows, y, strict=True):
        by_row.predict_one({"a": 1e30}, elapsed=7)
        means.append(by_row.predict_one(features))
        by_row.learn_one(features, target)
    in_tens = small(scale=scale)
    parts = [in_tens.run(rows[at : at + 10], y[at : at + 10]).mean for at in range(0, len(y), 10)]
    assert means == list(np.concatenate(parts)) == list(small(scale=scale).run(rows, y).mean)


@both_scalings
def test_a_target_changes_no_prediction_up_to_its_row(scale):
    x, y = stream()
    first = small(scale=scale).run(x, y)
    y[60] += 5
    second = small(scale=scale).run(x, y)
    for name in ("mean", "std", "lower", "upper", "noise", "drift"):
        assert np.array_equal(getattr(first, name)[:61], getattr(second, name)[:61])
    assert first.mean[61] != second.mean[61]


@pytest.mark.parametrize("stop", [0, 50, 51])
@pytest.mark.parametrize("how", ["save", "pickle", "copy"])
def test_a_restart_changes_no_number(tmp_path, stop, how):
    x, y = stream()
    options = {"survivors": 60, "resampling": "residual", "pull": 0.01, "bounds": (-2, None)}
    model = small(**options)
    model.learn_many(x[:stop], y[:stop])
    model.save(tmp_path / "model")
    again = {
        "save": lambda: dl.load(tmp_path / "model"),
        "pickle": lambda: pickle.loads(pickle.dumps(model)),
        "copy": lambda: copy.deepcopy(model),
    }[how]()
    assert np.array_equal(
        again.run(x[stop:], y[stop:]).upper, small(**options).run(x, y).upper[stop:]
    )


def test_a_state_that_does_not_fit_its_options_is_refused():
    tree = persist.to_tree(small())
    tree["options"]["hidden"] = 50
    with pytest.raises(ValueError, match="does not fit"):
        persist.from_tree(tree)


def test_late_targets_teach_as_prompt_ones_do():
    x, y = stream()
    prompt, delayed = small(), small()
    prompt.learn_many(x, y)
    late.settle(delayed, x, y, late.issue(delayed, x, y)[1])
    assert np.array_equal(prompt.predict_many(x), delayed.predict_many(x))


@pytest.mark.parametrize("bounds", [None, (-0.5, 3.0)])
def test_the_trace_describes_the_predictive_distribution(bounds):
    x, y = stream()
    model = small(bounds=bounds)
    model.learn_many(x, y)
    predicted = model.predict_dist_one(np.array([-0.4, 0.2]))
    actual = predicted.quantile(0.9)
    trace = model.run([[-0.4, 0.2]], [actual], level=0.8, quantiles=[0.4])
    assert (trace.mean[0], trace.std[0]) == pytest.approx((predicted.mean, predicted.std))
    assert (trace.lower[0], trace.upper[0]) == pytest.approx(predicted.interval(0.8))
    assert trace.quantiles[0, 0] == pytest.approx(predicted.quantile(0.4))
    assert (trace.tail[0], trace.evidence[0]) == pytest.approx((0.2, predicted.logpdf(actual)))
    first, second = predicted.sample(20_000, seed=0).reshape(2, -1)
    scores = abs(first - actual) - abs(first - second) / 2
    assert abs(trace.crps[0] - scores.mean()) < 4 * stats.sem(scores)
    assert abs(predicted.mean - first.mean()) < 4 * stats.sem(first)


@both_scalings
@pytest.mark.parametrize("wild", [1e4, 1e30])
def test_when_every_likelihood_underflows_the_collapse_shows_and_all_stays_finite(scale, wild):
    x, y = stream()
    y[60], x[90, 0] = wild, wild
    trace = small(scale=scale).run(x, y)
    assert trace.effective_size[60] == pytest.approx(1)
    assert trace.evidence[60] < -1e4
    assert trace.alarm[60] == "outlier"
    for field in dataclasses.fields(trace):
        if getattr(getattr(trace, field.name), "dtype", None) == np.float64:
            assert np.isfinite(getattr(trace, field.name)).all(), field.name


def test_missing_targets_widen_the_interval():
    x, y = stream()
    model = small(particles=1000)
    model.learn_many(x, y)
    trace = model.run(np.zeros((60, 2)), np.full(60, np.nan))
    assert np.all(np.diff((trace.upper - trace.lower)[::10]) > 0)


def test_scaling_makes_units_irrelevant():
    x, y = stream()
    plain, scaled = small(), small()
    first, second = plain.run(x, y), scaled.run(x * [2.0**-30, 2.0**20], y * 2.0**40)
    np.testing.assert_allclose(second.mean, first.mean * 2.0**40)
    np.testing.assert_allclose(second.upper[1:], first.upper[1:] * 2.0**40)
    slopes = [np.array(list(model.effects(np.zeros(2)).values())) for model in (plain, scaled)]
    np.testing.assert_allclose(slopes[1], slopes[0] * [[2.0**70], [2.0**20]])


def test_a_constant_target_is_predicted_exactly():
    trace = small().run(stream()[0], np.full(120, 7.5))
    assert np.all(trace.mean[1:] == 7.5)
    assert np.all(np.diff(trace.std[1:]) < 0)


@both_scalings
def test_effects_are_the_slopes_of_the_prediction(scale):
    model, point = small(scale=scale), np.array([0.3, -0.2])
    model.learn_many(*stream())
    slopes = [
        (model.predict_one(point + h) - model.predict_one(point - h)) / 0.02
        for h in np.eye(2) / 100
    ]
    assert [slope for slope, _ in model.effects(point).values()] == pytest.approx(slopes, abs=1e-3)


def test_a_jump_of_the_level_raises_a_change_alarm():
    y = np.random.default_rng(0).normal(0, 2**-0.5, 400) + 5 * (np.arange(400) >= 300)
    trace = dl.BootstrapRegressor(**LINEAR | {"drift_precision": 1e4}).run(np.empty((400, 0)), y)
    (row,) = np.flatnonzero(trace.alarm == "change")
    assert 300 < row < 305


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("particles", 0),
        ("particles", 10**9),
        ("particles", 10.5),
        ("hidden", -1),
        ("scale", "no"),
        ("prior_precision", 0),
        ("noise_precision", -1),
        ("drift_precision", float("nan")),
        ("noise_step", -0.1),
        ("drift_step", float("inf")),
        ("pull", 1.5),
        ("survivors", 1001),
        ("resampling", "best"),
    ],
)
def test_a_bad_option_is_refused_by_name(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        dl.BootstrapRegressor(**{name: value})
