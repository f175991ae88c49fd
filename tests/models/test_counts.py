import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import driftline as dl
from driftline.models import late
from driftline.models.persist import from_tree, to_tree
from driftline.state.checked import Saved
from driftline.state.container import state_to_bytes


def poisson(size=4000, log_mean=-0.7, seed=0):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(size, 3))
    mean = np.exp(log_mean + 0.5 * X[:, 0] - 0.3 * X[:, 1])
    return X, generator.poisson(mean).astype(float), mean


def state(model):
    return state_to_bytes({"kind": "model", "model": to_tree(model)})


def test_a_small_mean_is_found_and_beats_the_model_for_numbers():
    X, y, mean = poisson()
    model = dl.Regressor(kind="count")
    trace = model.run(X, y)
    assert trace.mean[500:].mean() == pytest.approx(mean[500:].mean(), rel=0.05)
    assert np.median(np.abs(trace.mean / mean - 1)[500:]) < 0.1
    assert trace.crps[500:].mean() < 0.95 * dl.Regressor().run(X, y).crps[500:].mean()
    assert np.count_nonzero(trace.alarm) <= 3  # 0.8 are expected at most
    slope, std = model.effects([0.0, 0.0, 0.0])[0]
    assert abs(slope - 0.5 * np.exp(-0.7)) < 3 * std < 0.3


def test_the_predictive_lies_on_the_counts():
    X, y, _ = poisson(500, 1.0)
    model = dl.Regressor(kind="count")
    model.learn_many(X, y)
    law, counts = model.predict_dist_one(X[0]), np.arange(2000.0)
    masses = np.exp(law.logpdf(counts))
    assert_allclose([masses.sum(), masses @ counts], [1.0, model.predict_one(X[0])], rtol=1e-6)
    assert_allclose(law.cdf(counts[:20] + 0.5), masses.cumsum()[:20], rtol=1e-6)
    assert set(law.sample(200, seed=0)) <= set(counts)
    assert law.logpdf(0.5) == -np.inf


@pytest.mark.parametrize(("dispersion", "zeros"), [(0.0, 0.0), (0.8, 0.0), (0.0, 0.6), (0.3, 0.3)])
def test_spread_and_extra_zeros_are_learned(dispersion, zeros):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(4000, 2))
    mean = np.exp(2.5 + 0.4 * X[:, 0])
    noise = generator.gamma(1 / dispersion, dispersion, 4000) if dispersion else 1.0
    model = dl.Regressor(kind="count")
    model.learn_many(X, generator.poisson(mean * noise) * (generator.random(4000) >= zeros))
    law, usual = model.predict_dist_one([0.0, 0.0]), np.exp(2.5)
    none = (1 + dispersion * usual) ** (-1 / dispersion) if dispersion else 0.0
    variance = (1 - zeros) * usual * (1 + usual * (dispersion + zeros))
    assert law.cdf(0) == pytest.approx(zeros + (1 - zeros) * none, abs=0.08)
    assert law.std == pytest.approx(np.sqrt(variance), rel=0.2)


def test_a_jump_of_a_thousandfold_is_followed_and_a_spike_is_not():
    X, _, mean = poisson(1800)
    mean *= np.repeat([1.0, 3000.0, 10.0], 600)
    y = np.random.default_rng(1).poisson(mean)
    y[1600] = 10**9
    trace = dl.Regressor(kind="count").run(X, y)
    for start in (630, 1230, 1602):
        assert np.median(np.abs(np.log(trace.mean / mean)[start : start + 50])) < 0.25
    assert "change" in trace.alarm[600:610]
    assert trace.alarm[1600] == "outlier"


@pytest.mark.parametrize("value", [0, 3, 10**15])
def test_a_constant_count_is_predicted(value):
    trace = dl.Regressor(kind="count").run(poisson(600)[0], np.full(600, value))
    assert trace.mean[-1] == pytest.approx(value, rel=0.03, abs=0.01)
    assert np.isfinite([trace.std, trace.crps, trace.lower, trace.upper, trace.evidence]).all()


def test_bounds_censor_the_counts():
    X, y, _ = poisson(400, 1.0)
    trace = dl.Regressor(kind="count", bounds=(0.5, 4.5)).run(X, y.clip(1, 4))
    assert (trace.lower.min(), trace.upper.max()) == (1, 4)
    with pytest.raises(ValueError, match="bounds"):
        dl.Regressor(kind="count", bounds=(None, 0.5))


@pytest.mark.parametrize("bad", [-1, 2.5, 1e16])
def test_what_is_no_count_is_refused_with_its_row(bad):
    model = dl.Regressor(kind="count")
    with pytest.raises(ValueError, match=r"y in row 2 is .* a count must be a whole number"):
        model.run(np.zeros((3, 1)), [1, None, bad])
    with pytest.raises(ValueError, match="a count must be"):
        model.learn_one({"a": 1.0}, bad)
    with pytest.raises(ValueError, match="a count must be"):
        late.settle(model, [{"a": 1.0}], [bad], np.zeros(model._PENDING_WIDTH))
    assert state(model) == state(dl.Regressor(kind="count"))


def test_a_weight_multiplies_the_likelihood():
    y = np.random.default_rng(0).poisson(np.tile([2.0, 6.0], 1500))
    model = dl.Regressor(kind="count", memory=False)
    trace = model.run(np.zeros((3000, 1)), y, weight=np.tile([1.0, 3.0], 1500))
    assert trace.mean[1000:].mean() == pytest.approx(5.0, rel=0.04)


def test_late_counts_teach_as_much_and_their_predictions_survive_a_file():
    X, y, mean = poisson(2000)
    model, means = dl.Regressor(kind="count"), []
    for start in range(0, 2000, 50):
        part = slice(start, start + 50)
        trace, pending = late.run_with_tickets(model, X[part], [None] * 50)
        kept = late.pending_from_tree(model, Saved(late.pending_to_tree(model, pending)), 50)
        assert_array_equal(kept, pending)
        late.settle(model, X[part], y[part], kept, elapsed=0)
        means.extend(trace.mean)
    assert np.median(np.abs(means / mean - 1)[1000:]) < 0.12


@pytest.mark.parametrize("lacking", ["pool", "shape", "averages", "neighbours", "networks"])
def test_what_a_file_lacks_is_warmed_on_its_recent_rows(lacking):
    X, y, _ = poisson(1500, 1.0)
    model = dl.Regressor(kind="count")
    model.learn_many(X[:1000], y[:1000])
    tree = to_tree(model)
    tree["state"][lacking] = {} if lacking == "networks" else None
    kept, warmed = (each.run(X[1000:], y[1000:]).crps.mean() for each in (model, from_tree(tree)))
    assert kept != warmed < 1.03 * kept
