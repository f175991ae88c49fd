"""Streams on which a model that trusts its own noise runs away, and plain forecasts do not."""

import hard_streams as streams
import numpy as np
import pandas as pd
import pytest
from hard_streams import NOISE, covered

import driftline as dl

ROWS = 3000


def interpolated_with_bursts(generator):
    """An analyser's reading: straight between its samples, with rare bursts."""
    knots = 0.1 + 0.03 * generator.normal(size=ROWS // 15 + 1)
    series = np.interp(np.arange(ROWS) / 15, np.arange(len(knots)), knots)
    for start in generator.integers(400, ROWS - 20, 5):
        series[start : start + 9] += generator.uniform(0.3, 0.9) * np.hanning(9)
    return series


def showers(generator):
    return (generator.random(ROWS) < 0.04) * generator.lognormal(-3, 1.2, ROWS)


def plateaus(generator):
    wind = np.cumsum(generator.normal(size=ROWS)) % 40
    return 3600 * np.clip(np.abs(wind - 20) / 8 - 0.7, 0, 1)


def staircase(generator):
    return 2000.0 + np.cumsum(generator.random(ROWS) < 0.003)


def rare_flag(generator):
    return (generator.random(ROWS) < 0.01).astype(float)


def dates_as_numbers(_):
    return pd.bdate_range("1980", periods=ROWS).strftime("%y%m%d").to_numpy(float)


def assert_near_the_plain_forecasts(features, targets, seed):
    trace, scored = dl.Regressor(seed=seed).run(features, targets), slice(ROWS // 10, None)
    running_mean = np.cumsum(targets) / np.arange(1, ROWS + 1)
    ours, *plain = (
        np.sqrt(np.mean((guess - targets)[scored] ** 2))
        for guess in (trace.mean, np.roll(targets, 1), np.roll(running_mean, 1))
    )
    assert ours <= 1.15 * min(plain)
    assert (trace.upper - trace.lower)[scored].max() <= 5 * np.ptp(targets)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make", [interpolated_with_bursts, showers, plateaus, staircase, rare_flag, dates_as_numbers]
)
def test_it_is_never_far_behind_a_plain_forecast(make, seed):
    generator = np.random.default_rng(seed)
    targets = make(generator)
    features = np.cumsum(generator.normal(size=(ROWS, 4)), axis=0)
    assert_near_the_plain_forecasts(features, targets, seed)


@pytest.mark.parametrize("seed", range(3))
def test_a_feature_that_misleads_once_a_year_costs_little(seed):
    days = pd.date_range("2016", periods=ROWS)
    weather = np.random.default_rng(seed).normal(size=(ROWS, 2))
    features = np.column_stack([days.day, weather])
    assert_near_the_plain_forecasts(features, days.month.to_numpy(float), seed)


def test_a_model_that_has_been_right_may_leap_across_the_range_of_its_targets():
    months = np.tile(np.arange(187), 4)
    years = 2000.0 + months // 12
    trace = dl.Regressor().run(np.column_stack([2000 + months / 12, months % 12]), years)
    assert np.abs(trace.mean - years)[300:].max() < 0.5


def test_a_jump_that_the_features_confirm_is_believed():
    generator = np.random.default_rng(0)
    setting = np.sin(np.arange(2000) / 100)
    setting[1900:] = -setting[1899]
    trace = dl.Regressor().run(setting[:, None], 50 * setting + NOISE * generator.normal(size=2000))
    assert abs(trace.mean[1900] - trace.actual[1900]) < 0.1 * abs(np.diff(trace.actual)[1899])


def test_a_line_is_followed_beyond_the_range_of_its_targets():
    features, noise = streams.draws(0, 500, 1)
    model = dl.Regressor(memory=False)
    model.learn_many(features, 2 * features[:, 0] + NOISE * noise)
    assert model.predict_one([5.0]) == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("factor", [1e4, 1e8])
def test_a_noise_that_rises_by_many_orders_is_found_within_200_rows(factor):
    case, later = streams.noise_change(0, factor, 2200), slice(streams.EVENT + 200, None)
    trace = dl.Regressor().run(case.features, case.targets)
    assert np.sqrt(np.mean((trace.mean - case.truth)[later] ** 2)) < 0.3 * factor * NOISE
    # As on any stream, 88 to 92%, give or take three standard errors.
    assert abs(covered(trace)[later].mean() - 0.9) < 0.02 + 3 * np.sqrt(0.09 / 1000)


def test_intervals_hold_after_long_gaps_as_after_short_ones():
    generator = np.random.default_rng(0)
    gaps = np.where(generator.random(8000) < 0.2, 30.0, 1.0)
    walk = np.cumsum(np.sqrt(gaps) * generator.normal(size=8000))
    hits = covered(dl.Regressor().run(np.zeros((8000, 0)), walk, elapsed=gaps))[1000:]
    for gap in (1.0, 30.0):
        own = hits[gaps[1000:] == gap]
        assert abs(own.mean() - 0.9) < 3 * np.sqrt(0.09 / len(own))


def test_heavy_tails_raise_outliers_at_the_stated_rate():
    case = streams.heavy_tailed(0, 300_000)
    alarms = dl.Regressor(effort="fast").run(case.features, case.targets, level=None).alarm
    # Thirty are due, and a Poisson count stays within three of its deviations.
    assert abs(np.count_nonzero(alarms == "outlier") - 30) < 3 * np.sqrt(30)
