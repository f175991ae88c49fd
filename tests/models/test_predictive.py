"""The methods of `Predictive` describe one law, and the trace describes the same."""

from itertools import pairwise

import hard_streams as streams
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import driftline as dl
from driftline.numerics.laws.warped import EDGES

BOUNDS = [None, (0.0, None), (None, 0.1), (-0.1, 0.15)]
ORIGIN = np.zeros(3)


def taught(bounds):
    case, model = streams.heavy_tailed(0, 400), dl.Regressor(effort="fast", bounds=bounds)
    model.learn_many(case.features, case.targets)
    return model


@pytest.fixture(scope="module", params=BOUNDS, ids=str)
def bounds(request):
    return request.param


@pytest.fixture(scope="module")
def predicted(bounds):
    return taught(bounds).predict_dist_one(ORIGIN)


def integral(function, predicted, *kinks):
    """Over the law's support, piece by piece between the points where its density steps."""
    lower, upper = predicted.quantile([0, 1])
    steps = predicted._law.location + predicted._law.scale * EDGES[1:-1]
    points = np.unique(np.clip([lower, *steps, *kinks, upper], lower, upper))
    return sum(integrate.quad(function, *ends, epsabs=1e-12)[0] for ends in pairwise(points))


def expectation(function, predicted):
    ends = [end for end in predicted.quantile([0, 1]) if np.isfinite(end)]
    on_bounds = sum(function(end) * np.exp(predicted.logpdf(end)) for end in ends)
    return on_bounds + integral(lambda y: function(y) * np.exp(predicted.logpdf(y)), predicted)


def test_the_moments_are_those_of_the_density(predicted):
    assert expectation(lambda y: 1.0, predicted) == pytest.approx(1, abs=1e-8)
    assert expectation(lambda y: y, predicted) == pytest.approx(predicted.mean, abs=1e-8)
    variance = expectation(lambda y: (y - predicted.mean) ** 2, predicted)
    assert variance == pytest.approx(predicted.std**2, rel=1e-6)


def test_quantiles_invert_the_distribution_function(predicted):
    chances = np.r_[1e-12, np.linspace(0.001, 0.999, 200), 1 - 1e-12]
    values = predicted.quantile(chances)
    inside = ~np.isin(values, predicted.quantile([0, 1]))
    assert (np.diff(values) >= 0).all()
    assert_allclose(predicted.cdf(values[inside]), chances[inside], rtol=1e-9)
    assert (predicted.cdf(values[~inside]) >= chances[~inside]).all()
    assert predicted.interval(0.8) == pytest.approx(tuple(predicted.quantile([0.1, 0.9])))


def test_the_density_is_the_slope_of_the_distribution_function(predicted):
    values = np.array([0.013, 0.04, 0.09])
    slopes = (predicted.cdf(values + 1e-7) - predicted.cdf(values - 1e-7)) / 2e-7
    assert_allclose(np.exp(predicted.logpdf(values)), slopes, rtol=1e-6)


def test_samples_follow_the_law(predicted):
    sample = predicted.sample(20_000, seed=0)
    values = predicted.quantile(np.linspace(0.01, 0.99, 99))
    gaps = (sample[:, None] <= values).mean(axis=0) - predicted.cdf(values)
    assert np.abs(gaps).max() < stats.kstwo.isf(0.001, 20_000)
    assert predicted.sample(5, seed=1).tolist() == predicted.sample(5, seed=1).tolist()


def test_shapes_are_kept_and_the_far_ends_are_exact(predicted):
    for method in (predicted.cdf, predicted.quantile, predicted.logpdf):
        assert method(np.full((2, 3), 0.05)).shape == (2, 3)
        assert type(method(0.05)) is float
    assert predicted.cdf([-np.inf, np.inf]).tolist() == [0, 1]
    assert predicted.logpdf([-np.inf, np.inf]).tolist() == [-np.inf, -np.inf]
    assert np.isnan([predicted.cdf(np.nan), predicted.logpdf(np.nan)]).all()


@pytest.mark.parametrize("chance", [-0.1, 1.1, np.nan])
def test_a_probability_out_of_range_is_refused(predicted, chance):
    with pytest.raises(ValueError, match="between 0 and 1"):
        predicted.quantile(chance)


@pytest.mark.parametrize("actual", [-3.0, 0.0, 0.07, 0.15, 2.0])
def test_the_trace_describes_the_law_predicted(bounds, actual):
    model = taught(bounds)
    predicted = model.predict_dist_one(ORIGIN)
    trace = model.run([ORIGIN], [actual], level=0.8, quantiles=[0.02, 0.5])
    assert_allclose([*trace.mean, *trace.std], [predicted.mean, predicted.std], rtol=1e-12)
    assert_allclose([*trace.lower, *trace.upper], predicted.interval(0.8), rtol=1e-12)
    assert_allclose(trace.quantiles[0], predicted.quantile([0.02, 0.5]), rtol=1e-12)
    tails = predicted.cdf(actual), 1 - predicted.cdf(actual - 1e-13)
    assert trace.tail[0] == pytest.approx(min(1, 2 * min(tails)), abs=1e-10)
    crps = integral(lambda y: (predicted.cdf(y) - (y >= actual)) ** 2, predicted, actual)
    beyond = abs(actual - np.clip(actual, *predicted.quantile([0, 1])))
    assert trace.crps[0] == pytest.approx(crps + beyond, rel=1e-7)


@pytest.mark.parametrize("bounds", BOUNDS)
@pytest.mark.parametrize("actual", [0.0, 0.07])
def test_the_evidence_is_the_log_density_before_bounds(bounds, actual):
    expected = taught(None).predict_dist_one(ORIGIN).logpdf(actual)
    assert taught(bounds).run([ORIGIN], [actual]).evidence[0] == pytest.approx(expected)


def test_a_first_guess_near_a_bound_stays_near_the_one_value_seen():
    model = dl.Regressor(bounds=(None, 100))
    model.learn_one({}, 98.0)
    assert model.predict_one({}) == pytest.approx(98, abs=0.05)


def test_a_prediction_stays_as_it_was_when_the_model_learns():
    model = taught(None)
    predicted, before = model.predict_dist_one(ORIGIN), repr(model.predict_dist_one(ORIGIN))
    model.learn_many(np.ones((20, 3)), np.arange(20.0))
    assert repr(predicted) == before


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_a_trace_becomes_a_frame(backend):
    trace = taught(None).run(np.eye(3), [1.0, None, 0.0], quantiles=[0.25])
    frame = trace.to_frame(backend)
    assert frame["mean"].to_list() == trace.mean.tolist()
    assert frame["q0.25"].to_list() == trace.quantiles[:, 0].tolist()
