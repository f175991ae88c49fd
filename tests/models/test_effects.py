"""Slopes of known functions, in the user's units."""

import hard_streams as streams
import numpy as np
import pytest
from numpy.testing import assert_allclose

import driftline as dl


def taught(features, targets, **options):
    model = dl.Regressor(**options)
    model.learn_many(features, targets)
    return model


@pytest.mark.parametrize("shape", ["curved", "flat"])
def test_true_slopes_lie_within_two_deviations(shape):
    scores = streams.slope_scores(shape, range(15))
    shares = (np.abs(scores) < 2).mean(axis=(1, 2))
    assert shares.mean() >= 0.95 - 3 * shares.std(ddof=1) / np.sqrt(len(shares))
    # Deviations three times too large would cover as well, and say little.
    assert np.sqrt(np.mean(scores**2)) > 1 / 3


def test_slopes_are_in_the_users_units():
    case, units = streams.clean(0, 300), np.array([2.0**-10, 1.0, 2.0**20])
    plain = taught(case.features, case.targets).effects(np.full(3, 0.5))
    scaled = taught(case.features * units, 64 * case.targets).effects(0.5 * units)
    assert_allclose(
        list(scaled.values()), np.array(list(plain.values())) * 64 / units[:, None], 1e-6
    )


def test_importance_ranks_by_effect_and_not_by_slope():
    features, noise = streams.draws(0, 800)
    shift = np.where(streams.draws(1, 800)[1] > 0, "day", "night")
    columns = {
        "tiny": features[:, 0] / 1000,
        "large": features[:, 1] * 1000,
        "idle": features[:, 2],
    }
    targets = features[:, 0] + 3 * features[:, 1] + 0.5 * (shift == "day") + 0.1 * noise
    ranked = taught(columns | {"shift": shift}, targets).importance()
    assert [effect.feature for effect in ranked[:2]] == ["large", "tiny"]
    assert {effect.feature for effect in ranked[2:]} == {"shift=day", "shift=night", "idle"}
    for effect, slope in zip(ranked, (0.003, 1000), strict=False):
        assert abs(effect.slope - slope) < 3 * effect.std


def test_nothing_is_claimed_of_a_feature_that_has_not_varied():
    assert dl.Regressor().importance() == []
    model = taught({"fixed": [1.0] * 50, "moving": np.arange(50.0)}, np.arange(50.0))
    assert model.effects({"fixed": 1.0, "moving": 3.0})["fixed"] == (0.0, np.inf)


@pytest.mark.parametrize("point", [-1.0, 0.0, 1.0])
def test_slopes_of_a_target_whose_causes_multiply_grow_with_its_level(point):
    features, noise = streams.draws(0, 1500)
    model = taught(features, np.exp(features.sum(axis=1) + 0.02 * noise))
    for slope, deviation in model.effects(np.array([point, 0.5, 0.5])).values():
        assert abs(slope - np.exp(point + 1)) < 3 * deviation < np.exp(point + 1)
