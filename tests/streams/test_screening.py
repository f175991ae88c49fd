"""Which calendar terms are chosen, and which steps count as closed, at their stated rates."""

import numpy as np
import pytest
from scipy.stats import binom

from driftline.features.days import day_of_month, holidays_around
from driftline.streams.forecasts.calendar.closures import closed_steps
from driftline.streams.forecasts.calendar.screening import choose_terms

SERIES = 300
DAYS = np.arange(19_000, 19_740)


def chosen(values, region=None, length=1):
    return choose_terms(DAYS[::length][: len(values)], values, length, region, monthly=True)


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


@pytest.mark.parametrize("count", [93, 372])
@pytest.mark.parametrize(
    "make",
    [
        lambda rng, count: rng.normal(size=count) + 3 * (np.arange(count) % 7 == 0),
        lambda rng, count: rng.standard_t(3, size=count),
        lambda rng, count: rng.normal(size=count).cumsum() + np.arange(count),
        lambda rng, count: rng.poisson(0.5, size=count).astype(float),
    ],
    ids=["weekly", "heavy", "walk", "counts"],
)
def test_few_series_without_a_monthly_pattern_get_a_term(make, count):
    rng = np.random.default_rng(0)
    false = sum(bool(chosen(make(rng, count))) for _ in range(SERIES))
    assert false <= binom.ppf(0.999, SERIES, 0.03)


def test_one_wild_day_is_no_term_and_hides_none():
    values = noise(187) + 6 * (day_of_month(DAYS[:187]) == 14)
    values[50] += 500
    assert chosen(values) == ("month, day 15",)


@pytest.mark.parametrize("values", [np.zeros(200), np.full(200, 0.1), np.arange(200.0)])
def test_a_series_without_noise_gets_no_term(values):
    assert chosen(values) == ()


def test_a_stretch_of_the_month_and_a_single_day_are_told_apart():
    day = day_of_month(DAYS[:372])
    values = 50 + noise(372) + 3 * (day < 10) + 8 * (day == 24)
    assert chosen(values) == ("month, day 25", "month, first 10 days")


def test_a_holiday_that_differs_gets_a_term_of_its_own_in_days_and_in_weeks():
    marked, names = holidays_around("US", DAYS)
    values = 100 + noise(740) + 70 * np.isin(DAYS, marked[names == "Thanksgiving Day"])
    assert chosen(values, "US")[3:] == ("Thanksgiving Day",)
    assert "Thanksgiving" in chosen(values[:735].reshape(-1, 7).sum(axis=1), "US", 7)[3]


@pytest.mark.parametrize(("steps", "periods"), [(21, [7]), (200, [7]), (672, [24, 168])])
@pytest.mark.parametrize("present", [0.3, 0.6, 0.9])
def test_rows_missing_at_random_seldom_close_a_step(steps, periods, present):
    rows = np.random.default_rng(0).random((SERIES, steps)) < present
    false = sum(closed_steps(each, periods, np.arange(periods[-1])).any() for each in rows)
    assert false <= binom.ppf(0.999, SERIES, 0.05)


def test_a_day_opens_after_two_rows_on_end():
    has_row = np.arange(140) % 7 != 6
    assert closed_steps(has_row, [7], np.array([7])).all()
    has_row[[-1, -8]] = has_row[3] = True
    has_row[4] = False
    assert not closed_steps(has_row, [7], np.array([7])).any()
