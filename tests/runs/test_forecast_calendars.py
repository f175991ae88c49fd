"""Forecasts on the wall clock, on a table's own days and hours, and around days that differ."""

import holidays
import numpy as np
import pandas as pd
import pytest
from forecast_support import TIME, forecast, steps
from stream_support import driftline, saved

import driftline as dl

STATE = ("--state", "state")
BERLIN = ("--time-zone", "Europe/Berlin")
DAYS = pd.date_range("2021-01-04", "2024-12-31")
WORKING = DAYS[DAYS.day_of_week < 5]
HOURS = pd.date_range("2024-01-01", periods=24 * 28, freq="h")
US = pd.DatetimeIndex(list(holidays.US(years=range(2021, 2025))))


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(stamps, signal=0.0, noise=1.0):
    errors = noise * np.random.default_rng(0).normal(size=len(stamps))
    return pd.DataFrame({"day": stamps, "y": (100 + signal + errors).round(3)})


def daily_wave(start, end, freq="h"):
    stamps = pd.date_range(start, end, freq=freq, tz="Europe/Berlin")
    return table(stamps, 90 * np.sin(np.pi * (stamps.hour + stamps.minute / 60) / 12).to_numpy())


@pytest.mark.parametrize("freq", ["h", "30min"])
@pytest.mark.parametrize(
    ("start", "origin", "options"),
    [
        ("2024-03-20", "2024-03-30 23:00+01:00", BERLIN),
        ("2024-03-20", "2024-03-31 05:00+02:00", ()),
        ("2024-10-16", "2024-10-26 23:00+02:00", BERLIN),
        ("2024-10-16", "2024-10-27 02:00+02:00", BERLIN),
        ("2024-10-16", "2024-10-27 02:00+01:00", BERLIN),
        ("2024-10-16", "2024-10-27 05:00+01:00", ()),
    ],
)
def test_seasons_follow_the_wall_clock(start, origin, options, freq):
    whole = daily_wave(start, pd.Timestamp(start) + pd.Timedelta(days=14), freq)
    known = whole["day"] <= pd.Timestamp(origin)
    outcome = forecast(whole[known], *TIME, *options, "--horizon", 40)
    rows, later = pd.DataFrame(outcome.summary["forecast"]), whole[~known][:40]
    assert rows["day"].tolist() == [str(stamp) for stamp in later["day"]]
    assert np.abs(rows["mean"] - later["y"].to_numpy()).max() < 10  # An hour's slip is 23.
    assert not outcome.summary["warnings"]


def test_offsets_that_only_spell_the_clock_differently_lose_no_values():
    frame = table(HOURS[:100].tz_localize("UTC"))
    frame["day"] = [day.tz_convert("Etc/GMT-1") if day.hour % 2 else day for day in frame["day"]]
    assert forecast(frame, *TIME).summary["learned"] == 100


@pytest.mark.parametrize(
    ("stamps", "options"),
    [
        (WORKING[:70], ()),
        (WORKING[:25], ()),
        (WORKING[:70], ("--step", "1B")),
        (DAYS[DAYS.day_of_week.isin([0, 2, 4])][:50], ()),
        (DAYS[~DAYS.day_of_week.isin([4, 5])][:50], ()),
        (WORKING[:70].union(DAYS[[19]]), ()),
        (HOURS[(HOURS.hour >= 9) & (HOURS.hour < 17)][:100], ()),
        (HOURS[HOURS.hour.isin(range(9, 17)) & (HOURS.hour + 4 * HOURS.day_of_week < 33)], ()),
        (WORKING.difference(US)[:502], ("--holidays", "US")),
        (WORKING.difference(US)[:35], ("--holidays", "US", "--step", "1B")),
        (DAYS[DAYS.day.isin([1, 15])], ()),
        (DAYS[(DAYS.day == 15) | DAYS.is_month_end], ()),
        (DAYS[DAYS.day.isin([5, 25])], ()),
        (DAYS[DAYS.day.isin([1, 11, 21])], ()),
        (pd.date_range("2021-01-01", periods=40, freq="BME"), ()),
        (pd.date_range("2021-01-01", periods=40, freq="BMS"), ()),
        (pd.date_range("2015-01-01", periods=40, freq="BQE"), ()),
        (pd.date_range("2021-01-01", periods=40, freq="WOM-3FRI"), ()),
        (DAYS[(DAYS.day == 30) | (DAYS.is_month_end & (DAYS.month == 2))][:40], ()),
        (DAYS[DAYS.is_month_end][:40], ()),
        (DAYS[DAYS.is_month_start & (DAYS.month > 3) & (DAYS.month < 11)], ()),
    ],
)
def test_future_stamps_follow_the_tables_own_calendar(stamps, options):
    horizon = min(12, len(stamps) // 4)
    rows = steps(table(stamps[:-horizon]), *TIME, *options, "--horizon", horizon)
    assert pd.to_datetime(rows["day"]).tolist() == stamps[-horizon:].tolist()


def test_each_open_step_has_its_own_season_and_the_backtest_scores_only_those():
    shape = np.array([20.0, 5, 0, -10, -20])
    outcome = forecast(table(WORKING[:98], shape[np.arange(98) % 5]), *TIME, "--backtest").summary
    assert outcome["closed"] == ["Saturdays", "Sundays"] and not outcome["warnings"]
    assert [row["mean"] for row in outcome["forecast"]] == pytest.approx(
        100 + np.roll(shape, 2), abs=3
    )
    assert max(outcome["backtest"]["driftline"]["by_horizon"]["rmse"]) < 3


def test_rows_that_are_missing_at_random_close_no_day_and_point_to_zeros():
    stamps = DAYS[:200][np.random.default_rng(1).random(200) < 0.5]
    outcome = forecast(table(stamps), *TIME, "--horizon", 14)
    days = pd.to_datetime([row["day"] for row in outcome.summary["forecast"]])
    assert days.equals(pd.date_range(stamps[-1], periods=15)[1:]) and "gaps" in outcome.err


def test_a_future_row_opens_a_day_that_was_closed():
    frame = table(WORKING[:40].append(pd.DatetimeIndex(["2021-02-27"])))
    frame.loc[40, "y"] = None
    assert steps(frame, *TIME, "--horizon", 2)["day"].tolist() == ["2021-02-27", "2021-03-01"]


@pytest.mark.parametrize(
    ("marked", "term"),
    [
        (DAYS.day == 1, "day 1"),
        (DAYS.day == 25, "day 25"),
        (DAYS.is_month_end, "last day"),
        (DAYS.isin(pd.date_range(DAYS[0], DAYS[-1], freq="BME")), "last working day"),
    ],
)
def test_a_day_of_the_month_is_learned(marked, term):
    whole = table(DAYS[:240], 80.0 * marked[:240], noise=3)
    summary = forecast(whole[:209], *TIME, "--horizon", 31, *STATE).summary
    assert summary["calendar"] == [f"month, {term}"]
    means = [row["mean"] for row in summary["forecast"]]
    assert means == pytest.approx(100 + 80.0 * marked[209:240], abs=10)
    assert len(dl.load("state").forecast(3)) == 3


def test_holidays_have_their_own_effects_and_the_days_around_them():
    thanksgiving = US[(US.month == 11) & (US.day > 20)]
    effect = -40.0 * DAYS.isin(US) + 90.0 * DAYS.isin(thanksgiving + pd.Timedelta(days=1))
    end = DAYS.get_loc("2024-11-24")
    options = (*TIME, "--holidays", "US", "--horizon", 7, "--parts")
    rows = steps(table(DAYS, effect, noise=3)[:end], *options)
    assert rows["mean"].tolist() == pytest.approx(100 + effect[end : end + 7], abs=10)
    assert rows["holidays"].tolist() == pytest.approx(effect[end : end + 7], abs=10)


def test_monthly_sales_follow_the_number_of_working_days():
    months = pd.date_range("2012-01-01", periods=133, freq="MS").to_numpy("datetime64[D]")
    free = list(holidays.DE(years=range(2012, 2024)))
    working = np.busday_count(months[:-1], months[1:], holidays=free)
    whole = table(months[:-1], 10.0 * working)
    errors = [
        np.std(steps(whole[:120], *TIME, "--horizon", 12, *flag)["mean"] - whole["y"][120:].values)
        for flag in ((), ("--holidays", "DE"))
    ]
    assert errors[1] < errors[0] / 2


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (table(DAYS[:200], 30.0 * (DAYS.day == 1)[:200]), ()),
        (table(WORKING.difference(US)[:200]), ("--holidays", "US")),
        (table(DAYS[DAYS.day.isin([1, 15])]), ()),
        (daily_wave("2024-10-24 23:00", "2024-10-28 00:00", "30min"), BERLIN),
    ],
    ids=["month", "holidays", "twice monthly", "autumn"],
)
def test_runs_that_go_on_from_a_state_give_the_numbers_of_one(frame, options):
    options = (*TIME, *options, "--backtest")
    for end in (2, 3, 40, 70, 104, 105, 106):
        forecast(frame[:end], *options, *STATE)
    resumed, whole = (forecast(frame, *options, *state).summary for state in (STATE, ()))
    for name in ("forecast", "backtest", "calendar", "closed", "total"):
        assert resumed[name] == whole[name]


def test_predict_learns_holidays_and_the_first_of_the_month():
    marked = (DAYS.day == 1) & ~DAYS.isin(US)
    frame = table(DAYS, 40.0 * (DAYS.day == 1) - 40.0 * DAYS.isin(US), noise=3)
    rows = dl.run_table(frame, "y", time="day", holidays="US")
    errors, late = (rows["mean"] - frame["y"]).abs(), DAYS.year == 2024
    assert errors[late & marked].median() < 10 and errors[late & DAYS.isin(US)].median() < 10


def test_lags_in_predict_count_working_days():
    walk = table(WORKING[:60]).assign(y=lambda frame: frame["y"].cumsum())
    options = ("--target", "y", "--lags", 1, "--json", "--effort", "fast")
    timed = (*TIME, "--step", "1B", "--no-calendar")
    scores = [
        driftline("predict", saved(walk, "in.csv"), *options, *own).summary["rmse"]
        for own in (timed, ("--ignore", "day"))
    ]
    assert scores[0] == scores[1]


def test_a_shop_still_opens_at_eight_after_the_clocks_change():
    stamps = pd.date_range("2024-03-25", periods=144, freq="h")
    frame = table(stamps, 60.0 * ((stamps.hour >= 8) & (stamps.hour < 18)))
    means = steps(frame, *TIME, *BERLIN, "--horizon", 9).set_index("day")["mean"]
    assert means["2024-03-31 07:00:00+02:00"] == pytest.approx(100, abs=5)
    assert means["2024-03-31 08:00:00+02:00"] == pytest.approx(160, abs=5)


def test_half_hourly_opening_hours_are_forecast():
    stamps = pd.date_range("2024-06-20", periods=576, freq="30min")
    whole = table(stamps, 60.0 * ((stamps.hour >= 8) & (stamps.hour < 18)))
    means = steps(whole[:528], *TIME, "--horizon", 48)["mean"]
    assert np.abs(means - whole["y"][528:].to_numpy()).max() < 10
