"""Forecasts of series whose best forecasts are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats

import driftline as dl


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def autoregression(size, memory=0.8, seed=0):
    return signal.lfilter([1], [1, -memory], noise(size, seed))


def taught(values, inputs=None, **options):
    forecaster = dl.Forecaster(**options)
    forecaster.learn_many(values, inputs)
    return forecaster


def error(forecaster, truth, inputs=None):
    return np.sqrt(np.mean((forecaster.forecast(len(truth), inputs) - truth) ** 2))


@pytest.mark.parametrize("effort", ["fast", "default", "best"])
@pytest.mark.parametrize("size", [200, 203])
def test_a_repeated_pattern_goes_on_in_phase(effort, size):
    pattern = np.arange(size + 8) % 4 + 1.0
    assert_allclose(taught(pattern[:size], effort=effort).forecast(8), pattern[size:], atol=0.05)


def test_missing_values_keep_the_lags_aligned():
    pattern = np.arange(308) % 4 + 1.0
    holed = pattern[:300].copy()
    holed[[0, 1, 4, 100, 101, 102, 250, 298, 299]] = np.nan
    assert_array_equal(np.round(taught(holed).forecast(8)), pattern[300:])


@pytest.mark.parametrize("lags", [None, [20], 20])
def test_a_distant_lag_is_used_whether_named_or_not(lags):
    values = signal.lfilter([1], [1, *[0] * 19, -0.9], noise(2000))
    # The best forecast errs by 1, and one that misses the lag lies 2 further from it.
    assert error(taught(values, lags=lags), 0.9 * values[-20:]) < 0.5


def test_a_fractional_season_keeps_its_phase_for_many_cycles():
    wave = np.sin(2 * np.pi * np.arange(1200) / 12.4)
    forecaster = taught(wave[:1000] + 0.2 * noise(1000), seasons=12.4)
    assert error(forecaster, wave[1000:]) < 0.2


def test_two_seasons_add_up():
    steps = np.arange(1584)
    waves = np.sin(2 * np.pi * steps / 12) + 2 * np.cos(2 * np.pi * steps / 84)
    assert error(taught(waves[:1500] + 0.2 * noise(1500), seasons=(12, 84)), waves[1500:]) < 0.2


@pytest.mark.parametrize("slope", [0.1, -0.1])
def test_a_trend_goes_on_beyond_the_values_seen(slope):
    line = 50 + slope * np.arange(1040)
    # The last value would be off by 2.4.
    assert error(taught(line[:1000] + 0.3 * noise(1000)), line[1000:]) < 0.3


def test_outside_inputs_move_the_forecast_at_their_own_steps():
    price, offer = noise(810, 1), np.where(noise(810, 2) > 0.5, "sale", "none")
    truth = 10 - 2 * price + 3 * (offer == "sale")
    past, future = (
        {"price": price[part], "offer": offer[part]} for part in (slice(800), slice(800, None))
    )
    forecaster = taught(truth[:800] + 0.2 * noise(800), past)
    assert error(forecaster, truth[800:], future) < 0.2
    with pytest.raises(ValueError, match="xs has 10 rows, but the horizon needs 11"):
        forecaster.forecast(11, future)
    with pytest.raises(ValueError, match=r"xs must hold.*'price'"):
        forecaster.paths(3)


@pytest.mark.parametrize("memory", [0.8, 1.0])
def test_intervals_cover_at_each_horizon(memory):
    # Origins lie a whole horizon apart, so that their errors are independent.
    horizon, origins = 16, 300
    values = autoregression(1000 + horizon * origins, memory)
    forecaster, hits = taught(values[:1000]), []
    for future in values[1000:].reshape(origins, horizon):
        lower, upper = np.array(
            [step.interval(0.9) for step in forecaster.forecast_dist(horizon)]
        ).T
        hits.append((lower <= future) & (future <= upper))
        forecaster.learn_many(future)
    assert np.abs(np.mean(hits, axis=0) - 0.9).max() < 3.5 * np.sqrt(0.09 / origins)
    assert 0.84 <= np.mean(hits) <= 0.96


@pytest.fixture(scope="module")
def persistent():
    return taught(autoregression(3000))


def test_paths_follow_the_distribution_of_each_step(persistent):
    paths = persistent.paths(12, count=2000)
    assert paths.shape == (2000, 12)
    for step, values in zip(persistent.forecast_dist(12), paths.T, strict=True):
        assert stats.kstest(values, step.cdf).pvalue > 0.001 / 12
    assert persistent.forecast(12) == [step.mean for step in persistent.forecast_dist(12)]


def test_the_steps_of_a_path_depend_on_each_other_as_the_series_does(persistent):
    paths = persistent.paths(12, count=2000)
    # Three standard errors of the memory, as 3,000 rows and 2,000 paths measure it.
    tolerance = 3 * np.sqrt((1 - 0.8**2) * (1 / 3000 + 1 / 2000))
    assert np.polyfit(paths[:, 10], paths[:, 11], 1)[0] == pytest.approx(0.8, abs=tolerance)


def test_the_seed_of_the_paths_fixes_them(persistent):
    first, again, other = (persistent.paths(5, count=3, seed=seed) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).all()
    assert np.ptp(persistent.paths(5, count=3, noise=False), axis=0).max() == 0


def test_a_longer_horizon_changes_no_earlier_step(persistent):
    assert persistent.forecast(30)[:7] == persistent.forecast(7)


def logistic_map(size):
    values = [0.3]
    for _ in range(size - 1):
        values.append(3.9 * values[-1] * (1 - values[-1]))
    return np.array(values)


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(logistic_map(600), id="chaos"),
        pytest.param(np.cumsum(noise(30)), id="short walk"),
        pytest.param(np.r_[noise(300), 1e9], id="ends on a spike"),
        pytest.param(np.r_[noise(300), np.full(300, np.nan)], id="ends on a gap"),
    ],
)
def test_paths_never_blow_up(values):
    forecaster, horizon = taught(values), 500
    # No faster than a line that crosses the whole range at each step.
    reach = np.nanmax(np.abs(values)) + horizon * (np.nanmax(values) - np.nanmin(values))
    assert np.abs(forecaster.paths(horizon, count=20)).max() < reach
    assert np.abs(forecaster.paths(horizon, count=1, noise=False)).max() < reach


def test_paths_do_not_outrun_a_series_that_itself_explodes():
    growth = 1.05 ** np.arange(700)
    assert (np.abs(taught(growth[:200]).paths(500, count=20)) < 2 * growth[200:]).all()


def test_bounds_hold_for_means_intervals_and_paths():
    forecaster = taught(np.maximum(autoregression(400), 0), bounds=(0, None))
    assert forecaster.paths(20).min() == 0
    assert forecaster.paths(20, noise=False).min() >= 0
    assert min(step.interval(0.99)[0] for step in forecaster.forecast_dist(20)) == 0


@pytest.mark.parametrize("size", [1, 2, 5, 12, 16, 24, 40])
def test_a_short_series_gets_a_wide_prior(size):
    hits = []
    for seed in range(60):
        values = 100 + 10 * autoregression(size + 10, seed=seed)
        steps = taught(values[:size], seasons=24, seed=seed).forecast_dist(10)
        lower, upper = np.transpose([step.interval() for step in steps])
        hits.append((lower <= values[size:]) & (values[size:] <= upper))
    assert np.mean(hits, axis=0)[[0, 2, 9]].min() >= 0.9 - 3 * np.sqrt(0.09 / 60)


def test_a_forecaster_that_has_seen_nothing_still_answers():
    forecaster = dl.Forecaster(seasons=7)
    assert all(0 < step.std < np.inf for step in forecaster.forecast_dist(3))
    assert np.isfinite(forecaster.paths(3)).all()


def test_a_constant_series_stays_constant():
    assert_allclose(taught(np.full(100, 7.3)).forecast(20), 7.3, rtol=1e-12)


def test_missing_values_at_the_end_widen_the_next_step_as_a_longer_horizon_does():
    forecaster = taught(autoregression(1500, memory=1.0))
    tenth = forecaster.forecast_dist(10)[-1]
    forecaster.learn_many([None] * 9)
    assert forecaster.rows_learned == 1500
    assert 1 / 1.5 < forecaster.forecast_dist(1)[0].std / tenth.std < 1.5


@pytest.mark.parametrize("factor", [2.0**-30, 2.0**40])
def test_units_change_no_forecast(factor):
    values = 5 + autoregression(300)
    scaled = np.array(taught(factor * values, seasons=7).forecast(10)) / factor
    assert_allclose(scaled, taught(values, seasons=7).forecast(10), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lags", 0),
        ("lags", [1, 0]),
        ("lags", 2.5),
        ("lags", [10**6]),
        ("seasons", 1),
        ("seasons", [np.nan]),
        ("seasons", [2, 3, 4, 5, 6]),
    ],
)
def test_bad_lags_and_seasons_are_refused_by_name(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        dl.Forecaster(**{name: value})


@pytest.mark.parametrize("horizon", [0, -1, 2.5, 10**9])
def test_a_bad_horizon_is_refused_by_name(persistent, horizon):
    for method in (persistent.forecast, persistent.paths):
        with pytest.raises((ValueError, TypeError), match="horizon"):
            method(horizon)
