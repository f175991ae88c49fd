"""The Gaussian process against the textbook's formulas, and on inputs whose effects bend."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import driftline as dl
from driftline.forecasting.basis import Basis
from driftline.forecasting.member import LANE_LENGTHS, LANES, MEDIAN, OUTER
from driftline.forecasting.process.covariance import Covariance, between
from driftline.forecasting.process.member import Process
from driftline.forecasting.survey import Survey
from driftline.models.persist import from_tree, to_tree
from driftline.numerics.laws.tabulated import CHANCES, MIDDLE
from driftline.state.container import state_to_bytes

NO_LANES = np.empty((0, LANES, 3))
OUTER_ENDS = np.isclose(abs(CHANCES - 0.5), 0.45)


def demand(size):
    """It rises in the cold and in the heat. The noise is 1."""
    generator = np.random.default_rng(0)
    heat = generator.uniform(-2, 2, size)
    truth = 50 + 5 * heat**2 + 4 * np.sin(2 * np.pi * np.arange(size) / 7)
    return truth, truth + generator.normal(size=size), heat[:, None]


def fitted(values, inputs):
    survey = Survey(values, inputs, is_start=True)
    basis = Basis([7.0], survey)
    basis.choose_inputs(0, values, inputs)
    process = Process(survey, basis, 0, values, inputs)
    process.learn(values, inputs, NO_LANES)
    return process


def test_the_fit_finds_the_noise_beside_a_curve():
    _, values, inputs = demand(300)
    covariance = Covariance([7.0], 1, 300)
    covariance.fit(np.arange(300), inputs.T, (values - values.mean()) / values.std())
    now, next_cycle = covariance.by_lag(np.array([0, 7]))[0]
    assert (now - next_cycle) * values.var() == pytest.approx(1, abs=4 * np.sqrt(2 / 300))


def test_the_median_is_the_conditional_mean_of_the_known_values():
    _, values, inputs = demand(305)
    values[[0, 17, 200, 299]] = np.nan
    process = fitted(values[:300], inputs[:300])
    steps = np.r_[process._steps, 300:305]
    standard = process._standard(inputs[steps])
    lags, tables = abs(steps[:, None] - steps), process._covariance.by_lag(np.arange(305))
    whole = between(tables, lags, standard[:, :, None], standard[:, None])
    means = whole[-5:, :-5] @ np.linalg.solve(whole[:-5, :-5], process._values)
    assert_allclose(process.quantiles(inputs[300:])[:, MIDDLE], process._undo(means), rtol=1e-4)


def test_a_lane_says_what_a_forecast_from_its_origin_does():
    _, values, inputs = demand(330)
    values[322] = np.nan
    process, lane = fitted(values[:319], inputs[:319]), LANE_LENGTHS.index(11)
    tables, rehearsed = process.quantiles(inputs[319:]), np.full((11, LANES, 3), np.nan)
    process.learn(values[319:], inputs[319:], rehearsed)
    known = ~np.isnan(values[319:])
    assert_allclose(rehearsed[known, lane, MEDIAN], tables[known, MIDDLE])
    widths = np.diff(tables[known][:, OUTER_ENDS])[:, 0] / 2
    assert_allclose(rehearsed[known, lane, OUTER], widths, rtol=1e-3)


def test_paths_of_several_blocks_centre_on_the_forecast():
    _, values, inputs = demand(700)
    process = fitted(values[:200], inputs[:200])
    below = process.paths(inputs[200:], 400, 0) < process.quantiles(inputs[200:])[:, MIDDLE]
    assert_allclose(below.mean(axis=0), 0.5, atol=4.5 * 0.5 / np.sqrt(400))


def test_a_gap_longer_than_the_window_leaves_a_wide_forecast():
    _, values, inputs = demand(1003)
    process = fitted(values[:200], inputs[:200])
    process.learn(np.full(800, np.nan), inputs[200:1000], NO_LANES)
    lower, upper = process.quantiles(inputs[1000:])[:, OUTER_ENDS].T
    assert ((lower < values.min()) & (values.max() < upper)).all()
    assert np.isfinite(process.paths(inputs[1000:], 5, 0)).all()


def test_it_joins_for_a_number_and_not_for_a_flag():
    _, values, inputs = demand(161)
    for given, joins in ((inputs, True), (inputs > 0, False)):
        forecaster = dl.Forecaster(effort="fast")
        forecaster.learn_many(values[:160], given[:160])
        assert ("process" in forecaster.forecast_dist(1, given[160:]).members) == joins


def test_a_bent_effect_is_forecast_alike_in_batches_and_after_restarts():
    truth, values, inputs = demand(814)
    values[[300, 700, 767, 768]] = np.nan
    whole, model = (dl.Forecaster(seasons=7, effort="fast") for _ in range(2))
    whole.learn_many(values[:800], inputs[:800])
    for part in np.split(np.arange(800), [641, 701, 768]):
        model.learn_many(values[part], inputs[part])
        model = from_tree(to_tree(model))
    assert state_to_bytes(to_tree(model)) == state_to_bytes(to_tree(whole))
    means = whole.forecast(14, inputs[800:])
    assert model.forecast(14, inputs[800:]) == means
    assert_allclose(means, truth[800:], atol=1)  # within the noise
