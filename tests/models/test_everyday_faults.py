"""Ordinary inputs on which online learners often go wrong."""

from functools import cache

import hard_streams as streams
import numpy as np
import pytest
from hard_streams import NOISE
from known_misses import known_miss

import driftline as dl

NAN = np.nan


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("seed", range(5))
def test_a_day_number_needs_no_scaler(seed):
    days = 736_000.0 + np.arange(300)
    targets = 10.5 + np.sin(days / 40 + seed) + np.random.default_rng(seed).uniform(-0.3, 0.3, 300)
    trace = dl.Regressor(seed=seed).run(days[:, None], targets)
    assert 9 <= trace.mean[1:].min() <= trace.mean[1:].max() <= 12


def test_a_feature_that_starts_missing_is_learned_once_it_is_real():
    features, noise = streams.draws(0, 600)
    truth = streams.flat(features)
    features[:50, 0] = NAN
    trace = dl.Regressor().run(features, truth + NOISE * noise)
    assert trace.missing.tolist() == [1] * 50 + [0] * 550
    assert rms((trace.mean - truth)[300:]) < NOISE


@cache
def lacking_a_feature():
    features, noise = streams.draws(0)
    holed = features.copy()
    holed[np.arange(3000), np.random.default_rng(1).integers(3, size=3000)] = NAN
    trace = dl.Regressor().run(holed, streams.flat(features) + NOISE * noise)
    return holed, trace


def test_rows_that_each_lack_a_feature_still_teach():
    holed, trace = lacking_a_feature()
    best = streams.flat(np.nan_to_num(holed))
    # Nothing learned leaves an error of `rms(best)`; nine tenths of that variance must go.
    assert rms((trace.mean - best)[-1000:]) ** 2 < 0.1 * rms(best) ** 2


@known_miss("covers 93%, as the errors end at a sharp edge within one bin of the calibrator")
def test_the_interval_is_honest_when_the_errors_are_uniform():
    trace = lacking_a_feature()[1]
    assert abs(streams.covered(trace)[-1000:].mean() - 0.9) < 3 * np.sqrt(0.09 / 1000)


def test_missing_targets_among_the_first_rows_are_passed_over():
    model = dl.Regressor()
    trace = model.run(np.zeros((6, 0)), [NAN, NAN, 1, 2, NAN, 4])
    assert model.rows_learned == 3
    assert np.isfinite([trace.mean, trace.std, trace.lower, trace.upper]).all()
    assert np.isnan(trace.crps).tolist() == [True, True, False, False, True, False]


def test_a_missing_target_widens_even_one_of_the_first_intervals():
    trace = dl.Regressor().run(np.zeros((6, 0)), [NAN, NAN, 1, 2, NAN, 4])
    assert trace.std[5] > trace.std[4]


def test_intervals_widen_through_a_gap_as_a_random_walk_spreads():
    walk = np.cumsum(np.random.default_rng(0).normal(size=2100))
    walk[2000:] = NAN
    trace = dl.Regressor().run(np.zeros((2100, 0)), walk)
    assert (np.diff(trace.std[2000:]) > 0).all()
    assert 0.5 < trace.std[-1] / np.sqrt(100) < 2


def test_the_model_keeps_what_it_learned_as_keys_come_and_go():
    features, noise = streams.draws(0, 600, 2)
    model = dl.Regressor()
    for row, (a, b) in enumerate(features):
        x = {"a": a} if row < 100 else {"b": b, "a": a} if row < 500 else {"b": b}
        model.learn_one(x, 2 * x.get("a", 0) - x.get("b", 0) + NOISE * noise[row])
        if row in (99, 100, 105):
            assert model.predict_one({"a": 1.0}) == pytest.approx(2, abs=3 * NOISE + (row > 99))
        if row in (499, 599):
            assert model.predict_one({"a": 1.0, "b": -1.0}) == pytest.approx(3, abs=2 * NOISE)
    assert set(model.features) == {"a", "b"}


def test_a_noise_of_a_hundred_gives_a_deviation_of_a_hundred():
    features, noise = streams.draws(0)
    trace = dl.Regressor().run(features, 50 * streams.flat(features) + 100 * noise)
    # Within a tenth: three standard errors of a deviation taken from 450 rows.
    assert np.median(trace.std[1000:]) == pytest.approx(100, rel=0.1)
    assert np.median(trace.noise[1000:]) == pytest.approx(100, rel=0.1)


@pytest.mark.parametrize("wild", [1e9, -1e100])
def test_a_target_that_no_particle_can_explain_shows_and_leaves_all_finite(wild):
    case = streams.clean(0, 600)
    case.targets[500] = wild
    trace = dl.Regressor().run(case.features, case.targets)
    assert np.isfinite([trace.mean, trace.std, trace.evidence, trace.crps]).all()
    assert (trace.effective_size[500:] >= 1).all()
    assert trace.evidence.argmin() == 500
    assert trace.alarm[500] == "outlier"


def test_missing_features_leave_the_model_as_good_when_they_return():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1500, 2))
    # While it is missing the feature sits at its mean, so the errors are far below the doubt.
    features[500:1400, 0] = NAN
    targets = np.nansum(features, axis=1) + NOISE * rng.normal(size=1500)
    model = dl.Regressor(memory=False)
    trace = model.run(features, targets)
    assert np.sqrt(np.mean((trace.mean - targets)[1400:] ** 2)) < 2 * NOISE
