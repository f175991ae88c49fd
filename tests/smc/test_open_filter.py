"""The filter as a research tool: its particles, a user's function, the evidence and smoothing."""

import copy
import math
import pickle

import numba
import numpy as np
import pytest
from scipy import special, stats

import driftline as dl

PRIOR, NOISE, DRIFT, LAG = 4.0, 2.0, 25.0, 3
FIXED = {"prior_precision": PRIOR, "noise_precision": NOISE, "drift_precision": DRIFT}
FIXED |= {"noise_step": 0, "drift_step": 0}
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(15, 2))
Y = X[:, 0] - 0.5 * X[:, 1] + RANDOM.normal(0, 0.3, len(X))
WEIGHTS = np.tile([1, 4, 0, 0.5, 1], 3)


def line(x, w):
    return w[0] * x[0] + w[1] * x[1]


COMPILED_LINE = numba.njit(line)


def own(function=COMPILED_LINE, **options):
    return dl.BootstrapRegressor(**{"function": function, "parameters": 2} | FIXED | options)


def exact(inputs, weights):
    """By conditioning one Gaussian: the evidence, and each output given the rows to a lag after."""
    steps = np.arange(1, len(Y) + 1)
    outputs = inputs @ inputs.T * (1 / PRIOR + np.minimum.outer(steps, steps) / DRIFT)

    def given(rows):
        seen = np.flatnonzero(weights[:rows])
        return seen, outputs[np.ix_(seen, seen)] + np.diag(1 / (NOISE * weights[seen]))

    def posterior(row, rows):
        seen, covariance = given(rows)
        gain = np.linalg.solve(covariance, outputs[seen, row]) if rows else np.zeros(0)
        return gain @ Y[seen], math.sqrt(outputs[row, row] - gain @ outputs[seen, row])

    seen, covariance = given(len(Y))
    predicted = np.array([posterior(row, row)[0] for row in range(len(Y))])
    smoothed = np.array([posterior(row, row + 1 + LAG) for row in range(len(Y))])
    return stats.multivariate_normal(cov=covariance).logpdf(Y[seen]), predicted, *smoothed.T


def test_an_own_linear_model_approaches_kalmans_at_the_monte_carlo_rate():
    counts, seeds, truth = np.array([250, 1500, 9000]), 40, exact(X, WEIGHTS)

    def errors(count, seed):
        trace = own(particles=count, seed=seed).run(X, Y, weight=WEIGHTS, level=None)
        smoothed = own(particles=count, seed=seed).smooth(X, Y, lag=LAG, weight=WEIGHTS)
        found = np.nansum(trace.evidence), trace.mean, smoothed.mean, smoothed.std
        return [np.mean((ours - right) ** 2) for ours, right in zip(found, truth, strict=True)]

    sizes = [np.mean([errors(count, seed) for seed in range(seeds)], 0) for count in counts]
    rates = np.polyfit(np.log(counts), np.log(sizes) / 2, 1)[0]
    # The log of a root mean square over n normal errors has the variance 1/2n, or less.
    standard_error = math.sqrt(1 / (2 * seeds) / (len(counts) * np.var(np.log(counts))))
    assert np.all(abs(rates + 0.5) < 4 * standard_error)


def test_the_evidence_of_weighted_rows_is_within_its_error_and_teaches_nothing():
    truth, scores = exact(np.column_stack([np.ones(len(X)), X]), WEIGHTS)[0], []
    for seed in range(30):
        model = dl.BootstrapRegressor(hidden=0, scale=False, particles=300, seed=seed, **FIXED)
        found = model.evidence(X, Y, runs=20, weight=WEIGHTS)
        scores.append((found.log_evidence - truth) / found.standard_error)
    assert abs(np.mean(scores)) < 4 / math.sqrt(30)
    assert abs(np.std(scores) - 1) < 4 / math.sqrt(60)
    assert (found.reliable, model.rows_learned) == (True, 0)


def test_evidence_from_runs_that_disagree_comes_with_a_warning():
    with pytest.warns(UserWarning, match="probably too low"):
        assert not dl.BootstrapRegressor(particles=20, scale=False).evidence(X, Y).reliable


@pytest.mark.parametrize("scale", [True, False])
def test_a_row_of_weight_0_is_one_without_a_target(scale):
    weighted, missing = (dl.BootstrapRegressor(particles=50, scale=scale) for _ in range(2))
    weighted.learn_many(X, np.where(WEIGHTS, Y, 1e6), weight=WEIGHTS > 0)
    missing.learn_many(X, np.where(WEIGHTS, Y, np.nan))
    assert weighted.predict_one(X[0]) == missing.predict_one(X[0])


def test_the_particles_and_weights_are_the_last_rows_and_outlast_a_prediction():
    model = own(particles=200, noise_step=0.3)
    trace = model.run(X, Y)
    model.predict_one(X[0], elapsed=9)
    spreads = model.particle_precisions[:, 0] ** -0.5
    densities = stats.norm.pdf(Y[-1], model.particles @ X[-1], spreads)
    np.testing.assert_allclose(model.weights, densities / densities.sum(), rtol=1e-3, atol=1e-9)
    assert 1 / np.sum(model.weights**2) == pytest.approx(trace.effective_size[-1])


def test_the_trace_has_the_paths_of_the_precisions():
    rows = [{"a": a} if place < 5 else {"a": a, "b": b} for place, (a, b) in enumerate(X)]
    by_row, paths = dl.BootstrapRegressor(particles=50), []
    for features, target in zip(rows, Y, strict=True):
        by_row.learn_one(features, target)
        paths.append(by_row.precisions)
    trace = dl.BootstrapRegressor(particles=50).run(rows, Y)
    np.testing.assert_allclose([trace.noise_precision, trace.drift_precision], np.transpose(paths))
    smoothing = dl.BootstrapRegressor(particles=50)
    smoothed = smoothing.smooth(rows, Y, lag=4)
    assert smoothing.predict_one(rows[-1]) == by_row.predict_one(rows[-1])
    assert np.isnan(smoothed.parameters).any(axis=1).tolist() == [True] * 5 + [False] * 10
    np.testing.assert_allclose(
        smoothed.parameters[-1], by_row.weights @ by_row.particles, atol=1e-3
    )


@pytest.mark.parametrize(
    ("function", "way"),
    [
        (line, "compiled"),
        (lambda x, w: special.xlogy(x @ w, math.e), "arrays"),
        (lambda x, w: math.fsum(x * w), "python"),
    ],
)
def test_a_function_is_compiled_where_it_can_be_and_always_gives_the_same(function, way):
    model = own(function, particles=30)
    np.testing.assert_allclose(model.run(X, Y).mean, own(particles=30).run(X, Y).mean)
    assert model.function_runs_as == way


def test_a_function_gets_its_features_in_order_from_the_first_prediction_on():
    by_name, means = own(particles=30), []
    for (first, second), target in zip(X, Y, strict=True):
        means.append(by_name.predict_one({"z": first, "a": second}))
        by_name.learn_one({"a": second, "z": first}, target)
    assert means == own(particles=30).run(X, Y).mean.tolist()
    slopes = by_name.effects({"z": 1.0, "a": 1.0})
    assert slopes["z"][0] == pytest.approx(by_name.predict_one({"z": 1.0, "a": 0.0}), rel=1e-6)
    with pytest.raises(ValueError, match="'new' was not in the first row"):
        by_name.learn_one({"new": 1.0}, 1.0)


def test_the_drift_of_a_function_is_that_of_its_gradient():
    drift = own(particles=4000).run(X, Y).drift
    np.testing.assert_allclose(drift, np.sqrt(np.sum(X**2, 1) / DRIFT), rtol=4 / math.sqrt(4000))


def test_a_model_with_a_function_is_pickled_but_not_saved(tmp_path):
    model = own(line, particles=30)
    model.learn_many(X, Y)
    assert pickle.loads(pickle.dumps(model)).predict_one(X[0]) == model.predict_one(X[0])
    with pytest.raises(ValueError, match="pickle a model with its own function"):
        model.save(tmp_path / "model")


def test_a_function_that_returns_nan_is_refused_and_nothing_is_learned():
    def root(x, w):
        return w[0] * special.powm1(x[0], 0.5)

    model = own(root, particles=30)
    model.learn_many(abs(X), Y)
    before = copy.deepcopy(model)
    with pytest.raises(ValueError, match=r"function root\(x, w\) returned NaN at x = "):
        model.learn_many(X, Y)
    assert (model.rows_learned, model.predict_one([1, 1])) == (15, before.predict_one([1, 1]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"function": lambda x, w, t: 0}, "missing a required argument: 't'"),
        ({"function": "line"}, "function must be a function"),
        ({"parameters": None}, "must be given together"),
        ({"parameters": 1}, r"line\(x, w\) failed on 2 features and 1 parameters"),
        ({"function": lambda x, w: w}, "failed on 2 features"),
    ],
)
def test_a_bad_function_is_refused_by_name(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        own(**options).learn_many(X, Y)
