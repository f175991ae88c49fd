"""Columns in odd units, and features whose unit changes on the way."""

import hard_streams as streams
import numpy as np
import pytest
from hard_streams import NOISE

import driftline as dl

CHANGE = 2000


def errors(features, truth, targets, rows):
    trace = dl.Regressor().run(features, targets, level=None)
    return np.sqrt(np.mean((trace.mean - truth)[rows] ** 2)) / NOISE


@pytest.mark.parametrize("offset", [0, 25])
@pytest.mark.parametrize(("feature", "factor"), [(0, 1e-3), (1, 1 / 60), (2, 1e-6), (0, 1e3)])
def test_a_new_unit_is_learned_within_600_rows(feature, factor, offset):
    case = streams.clean(0, CHANGE + 900)
    features = case.features + offset
    features[CHANGE:, feature] *= factor
    # An error of one deviation of the noise raises the RMSE by 41%; without the feature it is 5.
    assert errors(features, case.truth, case.targets, slice(CHANGE + 600, None)) < 1


def test_a_shutdown_leaves_the_scale_and_the_weights_alone():
    case, off = streams.clean(0, 2000), slice(1500, 1900)
    features = case.features.copy()
    features[off] *= 1e-3
    truth = streams.curved(features)
    targets = truth + case.targets - case.truth
    assert errors(features, truth, targets, slice(1900, None)) < 1


def test_a_feature_that_starts_as_rounding_is_learned_once_it_moves():
    case = streams.clean(0, 1200)
    features = case.features.copy()
    features[:600, 0] = np.sin(np.pi * np.arange(600))
    truth = streams.flat(features)
    assert errors(features, truth, truth + case.targets - case.truth, slice(700, None)) < 1


def test_a_target_that_starts_as_rounding_is_learned_once_it_moves():
    case = streams.clean(0, 900)
    case.targets[:100] = np.sin(np.pi * np.arange(100))
    assert errors(case.features, case.truth, case.targets, slice(600, None)) < 1


def test_values_of_1e_minus_200_give_the_same_predictions():
    case, unit = streams.clean(0, 600), 2.0**-664
    plain = dl.Regressor().run(case.features, case.targets)
    tiny = dl.Regressor().run(case.features * unit, case.targets * unit)
    for name in ("mean", "lower", "upper"):
        # The first row has no unit to go by.
        np.testing.assert_allclose(
            getattr(tiny, name)[1:] / unit, getattr(plain, name)[1:], atol=1e-3 * NOISE
        )
    assert tiny.alarm.tolist() == plain.alarm.tolist()
