"""The blend's weights and calibration, on members whose errors are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from driftline.forecasting import blend
from driftline.forecasting.member import INNER, LANE_LENGTHS, LANES, MEDIAN, OUTER
from driftline.numerics.laws.tabulated import CHANCES, NORMAL_SCORES

STEPS = 6000
EVEN = np.array([0.5, 0.5])


def learned(deviations, prior=EVEN, claimed=1.0, steps=STEPS):
    """The members err independently, by `deviations(horizon)`."""
    horizons = np.arange(steps)[:, None] % LANE_LENGTHS + 1
    rehearsed = np.empty((len(prior), steps, LANES, 3))
    noise = np.random.default_rng(0).normal(size=rehearsed.shape[:3])
    for own, errors, deviation in zip(rehearsed, noise, deviations(horizons), strict=True):
        own[..., MEDIAN] = errors * deviation
    rehearsed[..., [INNER, OUTER]] = claimed * stats.norm.ppf([0.75, 0.95])
    return taught(prior, rehearsed).knots


def taught(prior, rehearsed, seasons=()):
    fresh = blend.new_blend(prior, seasons)
    blend.learn(fresh, prior, 0, np.zeros(rehearsed.shape[1]), rehearsed)
    return fresh


def agreeing(errors, claimed=1.0):
    """Two members that err alike, by `errors` (steps, LANES)."""
    rehearsed = np.empty((2, *errors.shape, 3))
    rehearsed[..., MEDIAN] = -errors
    rehearsed[..., [INNER, OUTER]] = claimed * stats.norm.ppf([0.75, 0.95])
    return rehearsed


def tables(learned, horizon, claimed=1.0, medians=(0.0, 0.0)):
    each = np.add.outer(medians, np.tile(claimed * NORMAL_SCORES, (horizon, 1)))
    return blend.calibrated(learned, STEPS, each, np.full((2, horizon), 0.5))


def test_weights_go_by_precision_at_each_horizon():
    knots = learned(lambda horizons: (np.where(horizons <= 4, 1.0, 2.0), 1.0), claimed=3.0)
    weights = blend.at_horizons(knots, "weights", 16)[:, :2]
    # A weight's standard error is at most 1/2 over the root of the rows that are remembered.
    tolerance = 4 * 0.5 / np.sqrt(knots["rows"][:5].min())
    assert_allclose(weights[[0, 1, 15]], [[0.5, 0.5], [0.5, 0.5], [0.2, 0.8]], atol=tolerance)


def test_three_members_share_the_weight_and_a_useless_one_gets_none():
    knots = learned(lambda _: (1.0, 1.0, 100.0), np.array([0.1, 0.1, 0.8]), claimed=3.0)
    assert_allclose(knots["weights"][0, :3], [0.5, 0.5, 0], atol=2 / np.sqrt(knots["rows"][0]))


def test_few_rehearsals_leave_the_prior():
    knots = learned(lambda _: (1.0, 1.0), np.array([0.9, 0.1]), steps=1)
    assert knots["weights"][0, 0] > 0.6
    assert_allclose(knots["weights"][1:, 0], 0.9)


def test_a_silent_member_teaches_nothing():
    assert not learned(lambda _: (1.0, np.nan), steps=100)["seen"].any()


@pytest.mark.parametrize("claimed", [0.4, 1.5])
def test_the_intervals_come_to_the_size_of_the_errors(claimed):
    errors = np.random.default_rng(0).normal(size=(STEPS, LANES))
    chances = stats.norm.cdf(tables(taught(EVEN, agreeing(errors, claimed)), 1, claimed)[0])
    # The factors follow about the last 200 rows.
    assert (abs(chances - CHANCES) < 3 * np.sqrt(CHANCES * (1 - CHANCES) / 200)).all()


def test_members_that_disagree_add_their_variance():
    table = tables(blend.new_blend(EVEN, ()), 1, claimed=3.0, medians=(-4.0, 4.0))[0]
    assert_allclose(table, 5.0 * NORMAL_SCORES, rtol=1e-3, atol=1e-12)


def test_a_stormy_spell_does_not_decide_the_weights():
    """The second member is the better, but for a few steps that are far wilder."""
    rehearsed = agreeing(np.zeros((STEPS, LANES)))
    deviations = np.tile([[[3.0]], [[1.0]]], (1, STEPS, 1))
    deviations[:, -20:], rehearsed[:, -20:] = [[[1e3]], [[3e3]]], 1e3 * rehearsed[:, -20:]
    rehearsed[..., MEDIAN] = deviations * np.random.default_rng(0).normal(size=(2, STEPS, LANES))
    assert taught(EVEN, rehearsed).knots["weights"][0, 1] > 0.75  # 0.9 without the storm


def test_each_phase_of_the_season_learns_its_own_spread_and_bias():
    means, deviations = np.array([0.0, 0.0, 0.0, 1.0]), np.array([0.2, 1.0, 1.6, 1.0])
    draws = np.random.default_rng(0).normal(size=(STEPS // 4, 4, LANES))
    errors = (means[:, None] + deviations[:, None] * draws).reshape(STEPS, LANES)
    learned = taught(EVEN, agreeing(errors), seasons=[4.0])
    inner = np.isin(CHANCES, [0.2, 0.5, 0.8])
    pooled = tables(learned._replace(season=0.0), 4)[:, inner]
    truth = means[:, None] + np.outer(deviations, NORMAL_SCORES[inner])
    # Some 1,900 errors are remembered at each phase, against a prior worth 300.
    expected = truth + (pooled - truth) * 300 / 2200
    assert_allclose(tables(learned, 4)[:, inner], expected, atol=4 * 1.43 * 1.6 / np.sqrt(1900))
