"""The `input` alarm."""

import pickle

import numpy as np
import pytest
from broken_sensors import ONSET, STEADY, broken, plant
from scipy.stats import poisson

import driftline as dl
from driftline.online.inputs import relations
from driftline.online.inputs.health import InputHealth

SOON = 40  # rows


def alarms(features, rate=1e-4):
    return InputHealth(rate).check(np.ascontiguousarray(features))


@pytest.mark.parametrize("smoothness", [0.0, 0.95])
@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("freezes", "frozen"),
        ("reads 0", "dead"),
        ("goes missing", "dead"),
        ("times 100", "unit"),
        ("times 0.001", "unit"),
        ("runs backwards", "relation"),
    ],
)
def test_a_broken_sensor_is_named_once_and_soon(fault, kind, smoothness):
    ((row, column, found),) = alarms(broken(fault, 0, smoothness))
    assert (column, found) == (0, kind)
    assert ONSET < row < ONSET + SOON


@pytest.mark.parametrize("factor", [100, 1e-3])
def test_a_new_unit_of_a_lone_feature_around_zero_is_found(factor):
    features = np.random.default_rng(0).normal(size=(ONSET + 200, 1))
    features[ONSET:] *= factor
    assert [kind for *_, kind in alarms(features)] == ["unit"]


def test_all_are_named_when_all_freeze():
    features = plant(0, ONSET + 200)
    features[ONSET:] = features[ONSET]
    assert [found[1:] for found in alarms(features)] == [(at, "frozen") for at in range(6)]


def test_a_dead_sensor_hides_no_later_fault_even_in_a_later_block():
    features = plant(0, ONSET + 600, width=40)
    features[ONSET:, 35] = np.nan
    features[ONSET + 300 :, 36] += 5
    assert [found[1:] for found in alarms(features)] == [(35, "dead"), (36, "relation")]


def test_a_sensor_that_breaks_again_is_named_again():
    features = plant(0, ONSET + 800)
    features[ONSET : ONSET + 200, 2] = features[ONSET + 500 : ONSET + 700, 2] = 0
    assert [found[1:] for found in alarms(features)] == [(2, "dead")] * 2


def test_a_new_unit_becomes_the_usual_one():
    features, health = plant(0, ONSET + 3000), InputHealth(1e-4)
    features[ONSET:, 1] *= 1000
    assert len(health.check(features)) == 1
    assert health.faults() == {}


def test_spikes_raise_no_alarm():
    features = plant(0, 3000)
    features[np.random.default_rng(1).random(features.shape) < 0.003] = -9999
    assert alarms(features) == []


@pytest.mark.parametrize("rate", [1e-4, 1e-3])
@pytest.mark.parametrize("name", STEADY)
def test_sound_sensors_raise_no_more_than_the_stated_rate(name, rate):
    found = sum(len(alarms(STEADY[name](seed, 5000), rate)) for seed in range(100, 110))
    assert found <= poisson.ppf(0.999, 50_000 * rate)


def test_the_residuals_are_those_of_least_squares_on_the_features_that_are_there():
    covariance = np.cov(plant(0, 500, width=4).T + np.random.default_rng(0).normal(size=(4, 500)))
    block, scales = relations.new_relations(4), np.zeros(4)
    block.covariance[:] = covariance
    relations.invert(block, scales)
    standard, results = np.array([1.0, 9.0, -0.5, 2.0]), np.zeros(4)
    relations.residuals(block, standard, np.array([0.0, 1.0, 0.0, 0.0]), results)
    there = [0, 2, 3]
    correlation = covariance / np.outer(scales, scales) + relations._RIDGE * np.eye(4)
    precision = np.linalg.inv(correlation[np.ix_(there, there)])
    expected = precision @ standard[there] / np.sqrt(np.diag(precision))
    assert results[there] == pytest.approx(expected)


@pytest.mark.parametrize("make", [dl.Regressor, dl.Classifier])
def test_a_model_names_the_feature_without_targets_and_across_restarts(make):
    features = broken("reads 0", 0)
    columns = dict(zip("abcdef", features.T, strict=True))
    targets = [int(value > 50) for value in features[:500, 1]] + [None] * (len(features) - 500)
    trace = make().run(columns, targets)
    ((row, feature, kind),) = trace.faults
    assert (feature, kind) == ("a", "dead")
    assert np.flatnonzero(trace.alarm == "input").tolist() == [row]

    model = make()
    for start, stop in [(0, 50), (50, row)]:
        model.learn_many({k: v[start:stop] for k, v in columns.items()}, targets[start:stop])
        model = pickle.loads(pickle.dumps(model))
    assert model.faulty_inputs() == {"a": "dead"}
    assert model.run({k: v[row:] for k, v in columns.items()}, targets[row:]).faults == (
        (0, "a", "dead"),
    )
    assert model.faulty_inputs() == {}
