"""A row's weight is the precision of its noise."""

import hard_streams as streams
import numpy as np
import pytest
from hard_streams import NOISE, covered
from numpy.testing import assert_allclose, assert_array_equal

import driftline as dl


def uneven(rows=3000):
    """A third of the rows are thirty times as noisy as the others."""
    features, noise = streams.draws(0, rows)
    weights = np.where(np.random.default_rng(1).random(rows) < 1 / 3, 1 / 900, 1.0)
    truth = streams.curved(features)
    return features, truth, truth + NOISE * noise / np.sqrt(weights), weights


def test_weights_make_the_mean_more_accurate_and_each_rows_interval_honest():
    features, truth, targets, weights = uneven()
    weighted, plain = (dl.Regressor().run(features, targets, weight=w) for w in (weights, 1.0))
    errors = [np.mean((trace.mean - truth)[1000:] ** 2) for trace in (weighted, plain)]
    assert errors[0] < 0.5 * errors[1]
    for weight in set(weights):
        hits = covered(weighted)[1000:][weights[1000:] == weight]
        assert abs(hits.mean() - 0.9) < 3 * np.sqrt(0.09 / len(hits))


def test_a_row_of_weight_zero_is_one_without_a_target():
    case = streams.clean(0, 400)
    weights = (np.arange(400) % 7 > 0).astype(float)
    model = dl.Regressor()
    junk = model.run(case.features, np.where(weights, case.targets, 1e6), weight=weights)
    gaps = dl.Regressor().run(case.features, np.where(weights, case.targets, np.nan))
    assert_array_equal([junk.mean, junk.upper], [gaps.mean, gaps.upper])
    assert model.rows_learned == weights.sum()


def test_the_unit_of_the_weights_does_not_matter():
    features, _, targets, weights = uneven(200)
    one, other = (dl.Regressor().run(features, targets, weight=k * weights) for k in (1.0, 1e6))
    assert_allclose(other.mean, one.mean, atol=1e-3 * NOISE)


@pytest.mark.parametrize("stop", [40, 300])
def test_rows_one_by_one_and_a_restart_change_nothing(stop, tmp_path):
    features, _, targets, weights = uneven(350)
    model = dl.Regressor()
    for row in range(stop):
        model.learn_one(features[row], targets[row], weight=weights[row])
    model.save(tmp_path / "model")
    rest = dl.load(tmp_path / "model").run(features[stop:], targets[stop:], weight=weights[stop:])
    assert_array_equal(
        rest.upper, dl.Regressor().run(features, targets, weight=weights).upper[stop:]
    )


@pytest.mark.parametrize("weight", [-1.0, np.nan, np.inf])
def test_a_bad_weight_is_refused_with_its_row_and_changes_nothing(weight):
    model = dl.Regressor()
    with pytest.raises(ValueError, match="weight"):
        model.learn_many(np.eye(3), [1.0, 2.0, 3.0], weight=[1.0, 1.0, weight])
    with pytest.raises(ValueError, match="weight"):
        model.learn_one({"a": 1.0}, 1.0, weight=weight)
    assert (model.rows_learned, model.features) == (0, ())
