"""Short series, counts and flags, whose right forecasts are plain to see."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import driftline as dl
from driftline.models.persist import from_tree, to_tree
from driftline.state.container import state_to_bytes

WEEK = np.array([1.0, 0.9, 0.8, 1.0, 1.3, 1.6, 0.4])


def taught(values, inputs=None, **options):
    forecaster = dl.Forecaster(**options)
    forecaster.learn_many(values, inputs)
    return forecaster


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


@pytest.mark.parametrize("seed", range(3))
def test_a_line_goes_on(seed):
    forecaster = taught(np.arange(10, 130, 10), seed=seed)
    assert_allclose(forecaster.forecast(4), [130, 140, 150, 160], atol=0.1)


@pytest.mark.parametrize("season", [3, 4, 6, 8, 12])
def test_a_line_with_a_season_is_forecast_narrowly(season):
    steps = np.arange(10 * season)
    values = 100 + 10 * steps + np.resize([30, -10, 5, -25, 12, 0, -7], season)[steps % season]
    ends = taught(values[:-season], seasons=season).forecast_dist(season).quantiles([0.05, 0.95])
    assert_allclose(ends, [values[-season:]] * 2, atol=1)


def test_a_growing_wave_is_forecast_to_its_noise():
    steps = np.arange(156)
    truth = 200 + steps + 8 * np.sin(np.pi * steps / 6)
    ahead = taught(truth[:144] + 0.3 * noise(144), seasons=12).forecast_dist(12)
    assert_allclose(ahead.means, truth[144:], atol=0.5)
    assert ((ahead.stds > 0.25) & (ahead.stds < 0.7)).all()


@pytest.mark.parametrize("size", [30, 61])
def test_a_short_cycle_is_found_without_being_named(size):
    values = 50.5 + np.resize([9, -3, 0, -8, 2], size + 5)
    assert_allclose(taught(values[:size] + 0.3 * noise(size)).forecast(5), values[size:], atol=1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("season", [48, 96])
def test_opening_hours_are_learned_in_four_days(season, seed):
    day = 100 + 60.0 * (abs(np.arange(season) / season - 0.55) < 0.2)
    forecaster = taught(np.tile(day, 4) + noise(4 * season, seed), seasons=season, seed=seed)
    assert_allclose(forecaster.forecast(season), day, atol=4)  # the noise's largest


def test_a_wild_value_in_the_first_cycle_is_not_taken_for_the_season():
    truth = 100 + 10 * np.sin(np.pi * np.arange(60) / 6)
    values = truth[:48] + 2 * noise(48)
    values[8] = 1000
    assert_allclose(taught(values, seasons=12).forecast(12), truth[48:], atol=6)


def test_a_surge_that_passed_has_no_echo():
    truth = 100 + 10 * np.sin(np.pi * np.arange(66) / 6)
    values = truth[:60] + 2 * noise(60)
    values[50:53] += 120, 80, 40
    assert_allclose(taught(values, seasons=12).forecast(6), truth[60:], atol=6)


def test_a_new_level_is_believed_after_a_few_values():
    values = np.r_[np.full(80, 100.0), np.full(4, 160.0)] + noise(84)
    assert_allclose(taught(values).forecast(5), 160, atol=5)


def test_a_series_that_was_flat_is_not_certain_once_it_has_moved():
    assert taught([7.3] * 50 + [9.0]).forecast_dist(1)[0].std > 0.1


def test_a_season_multiplies_a_growing_series():
    truth = 100 * 1.02 ** np.arange(112) * np.resize(WEEK, 112)
    forecaster = taught(truth[:105] * (1 + 0.02 * noise(105)), seasons=7)
    assert_allclose(forecaster.forecast(7), truth[105:], rtol=0.05)


@pytest.mark.parametrize("factor", [2.0, 0.1, 0.0])
def test_a_flag_may_multiply(factor):
    flags = np.random.default_rng(1).random(154) < 0.15
    flags[-7:] = [0, 0, 0, 0, 0, 1, 1]
    truth = np.linspace(100, 400, 154) * np.resize(WEEK, 154) * np.where(flags, factor, 1)
    forecaster = taught(truth[:147] * (1 + 0.03 * noise(147)), {"on": flags[:147]}, seasons=7)
    assert_allclose(forecaster.forecast(7, {"on": flags[147:]}), truth[147:], rtol=0.07)
    parts = forecaster.parts(7, {"on": flags[147:]})
    assert_array_equal(np.sign(parts.inputs["on"]), np.sign(factor - 1) * flags[147:])
    assert abs(parts.other).max() < 0.03 * truth[147:].max()  # within the noise


def test_a_rare_flag_with_a_large_effect_is_no_outlier():
    flags = np.arange(153) % 30 == 0
    forecaster = taught((100 + 80 * flags + 3 * noise(153))[:149], {"1st": flags[:149]}, seasons=7)
    assert_allclose(forecaster.forecast(4, {"1st": flags[149:]}), [100, 180, 100, 100], atol=5)


def test_the_parts_are_those_that_made_the_series():
    steps, price = np.arange(132), noise(132, 1)
    shop = np.where(noise(132, 2) > 1, "fair", "usual")
    trend, season = steps - 60.0, 10 * np.cos(np.pi * steps / 6)
    values = trend + season - 4 * price + 6 * (shop == "fair") + 0.2 * noise(132)
    past, ahead = ({"price": price[at], "shop": shop[at]} for at in (slice(120), slice(120, None)))
    forecaster = taught(values[:120], past, seasons=12)
    parts = forecaster.parts(12, ahead)
    usual_price = np.median(price[:120])
    assert_allclose(parts.trend, trend[120:] - 4 * usual_price, atol=0.5)
    assert_allclose(parts.seasons[12], season[120:], atol=0.5)
    assert_allclose(parts.inputs["price"], -4 * (price[120:] - usual_price), atol=0.5)
    assert_allclose(parts.inputs["shop"], 6 * (shop[120:] == "fair"), atol=0.5)
    whole = parts.to_frame().drop(columns="step").sum(axis=1)
    assert_allclose(whole, forecaster.forecast(12, ahead))


@pytest.mark.parametrize("mean", [0.2, 3.0])
def test_counts_are_forecast_by_their_own_law(mean):
    size = 300
    forecaster = taught(np.random.default_rng(0).poisson(mean, size))
    step, counts = forecaster.forecast_dist(3)[-1], np.arange(12)
    # The level follows at least the last 50 values.
    assert step.mean == pytest.approx(mean, abs=3 * np.sqrt(mean / 50))
    assert_allclose(step.cdf(counts), stats.poisson(step.mean).cdf(counts), atol=0.05)
    for values in (forecaster.paths(5), step.quantile([0.1, 0.5, 0.9])):
        assert_array_equal(values, np.round(values).clip(0))


def test_counts_follow_a_season_and_a_promotion():
    generator = np.random.default_rng(0)
    flags = generator.random(707) < 0.2
    truth = 2 * np.resize(WEEK, 707) * np.where(flags, 3, 1)
    forecaster = taught(generator.poisson(truth[:700]), {"on": flags[:700]}, seasons=7)
    for on in (0, 1):
        ahead = forecaster.forecast(7, {"on": [on] * 7})
        assert_allclose(ahead, 2 * WEEK * 3**on, rtol=0.35)


def test_counts_end_with_the_first_fraction():
    forecaster = taught(np.random.default_rng(0).poisson(4, 200), seasons=7)
    assert "counts" in forecaster.forecast_dist(1).members
    forecaster.learn_one(3.5)
    assert forecaster.forecast_dist(1).members == {"cloud": 1.0}


def test_zeros_before_the_first_sale_are_no_demand():
    values = np.r_[np.zeros(40), np.random.default_rng(0).poisson(5, 10)]
    assert taught(values).forecast(3) == pytest.approx(taught(values[40:]).forecast(3), rel=0.05)


def walk(generator):
    return 500 + np.cumsum(generator.normal(0.2, 1, 72)) + generator.normal(size=72)


def intermittent(generator):
    return generator.poisson(1.5 * np.exp(np.cumsum(generator.normal(0, 0.07, 72))))


@pytest.mark.parametrize("make", [walk, intermittent])
def test_totals_over_the_horizon_are_calibrated(make):
    hits, count = [], 200
    for seed in range(count):
        values = make(np.random.default_rng(seed))
        lower, upper = np.quantile(taught(values[:60]).paths(12, count=200).sum(1), [0.05, 0.95])
        hits.append(lower <= values[60:].sum() <= upper)
    assert np.mean(hits) == pytest.approx(0.9, abs=3 * np.sqrt(0.09 / count))


def test_a_short_series_is_saved_as_little_more_than_its_values():
    forecaster = taught(100 + noise(120), seasons=12)
    assert forecaster.forecast_dist(1).members == {"cloud": 1.0}
    assert len(state_to_bytes(to_tree(forecaster))) < 2000


@pytest.mark.parametrize("kind", ["numbers", "counts"])
def test_batches_questions_and_restarts_change_no_number_across_reviews(kind):
    """The networks join, an input arrives, and a value falls outside all that came before."""
    size, generator = 1300, np.random.default_rng(0)
    values = generator.poisson(12 * np.resize(WEEK, size)) + (0.5 if kind == "numbers" else 1.0)
    values[[400, 900, 901]] = np.nan, 0, 1e4
    flags = np.where(np.arange(size) > 700, generator.random(size) < 0.1, np.nan)
    whole = taught(values, {"on": flags}, seasons=7, effort="fast")
    model = dl.Forecaster(seasons=7, effort="fast")
    for part in np.split(np.arange(size), [5, 159, 160, 161, 500, 641, 702, 901, 1023, 1200]):
        model.learn_many(values[part], {"on": flags[part]})
        model = from_tree(to_tree(model))
        model.forecast(2, {"on": [0, 1]})
    assert "networks" in whole.forecast_dist(1, {"on": [0]}).members
    assert state_to_bytes(to_tree(model)) == state_to_bytes(to_tree(whole))
    assert model.forecast(9, {"on": flags[-9:]}) == whole.forecast(9, {"on": flags[-9:]})


def test_noisy_paths_of_a_chaotic_map_stay_where_it_lives():
    x, y, values = 0.1, 0.1, []
    for _ in range(2500):
        x, y = 1 - 1.4 * x * x + y, 0.3 * x
        values.append(x)
    forecaster = taught(values + 0.01 * noise(2500))
    assert forecaster.forecast_dist(1).members["networks"] > 0.95
    assert np.mean(abs(forecaster.paths(1000, count=20)) > 1.5) < 0.01
