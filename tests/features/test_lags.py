import numpy as np
from numpy.testing import assert_array_equal

from driftline.features.lags import LagHistory

NAN = np.nan


def history(positions, values, known_from=None):
    lags = LagHistory()
    lags.record(np.array(positions), np.array(values, float), np.array(known_from or positions))
    return lags


def look(lags, positions, moment=100):
    return lags.look_up(np.array(positions), np.full(len(positions), moment))


def test_gaps_and_missing_targets_are_missing():
    lags = history([0, 1, 2, 5], [10, NAN, 12, 15])
    assert_array_equal(look(lags, [-1, 0, 1, 2, 3, 5, 6]), [NAN, 10, NAN, 12, NAN, 15, NAN])
    assert_array_equal(look(LagHistory(), [0]), [NAN])


def test_a_shared_step_gives_its_last_known_target():
    assert_array_equal(look(history([3, 3, 3], [1, 2, NAN]), [3]), [2])


def test_a_target_is_hidden_until_it_is_known():
    lags = history([0, 1], [10, 11], known_from=[4, 5])
    assert_array_equal(look(lags, [0, 1], moment=4), [10, NAN])


def test_a_late_target_takes_its_place_and_old_ones_are_forgotten():
    lags = history([0, 1, 3], [10, 11, 13])
    lags.record(np.array([2]), np.array([12.0]), np.array([2]))
    lags.forget_before(1)
    assert_array_equal(look(lags, [0, 1, 2, 3]), [NAN, 11, 12, 13])
