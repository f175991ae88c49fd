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
    knots = blend.new_knots(prior)
    blend.learn(knots, prior, 0, np.zeros(steps), rehearsed)
    return knots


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
    knots = learned(lambda _: (1.0, 1.0), claimed=claimed)
    table = blend.calibrated(knots, claimed * NORMAL_SCORES[None])[0]
    chances = stats.norm(0, np.sqrt(0.5)).cdf(table)
    # The factors follow about the last 200 rows.
    assert (abs(chances - CHANCES) < 3 * np.sqrt(CHANCES * (1 - CHANCES) / 200)).all()
