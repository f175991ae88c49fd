from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftline.features.calendar import DAY, HOUR, MINUTE, MONTH, SECOND, WEEK
from driftline.streams.clock import Clock, Span, ticks


def positions(instants, clock=None, is_calendar=True):
    return (clock or Clock()).place(np.array(instants), is_calendar=is_calendar).tolist()


def test_gaps_count_and_equal_stamps_share_a_step():
    steps = [0, 1, 1, 2, 5, *range(6, 60), 60, 60, 1000]
    assert positions(np.array(steps) * HOUR) == steps


def test_a_gap_at_the_start_costs_only_that_gap():
    steps = np.array([0, *range(5, 100)])
    assert positions(steps * HOUR) == list(range(len(steps)))


@pytest.mark.parametrize("freq", ["MS", "ME", "QS", "YS", "W", "28D", "D"])
@pytest.mark.parametrize("start", ["1900-01-01", "1901-02-01"])
def test_calendar_steps_of_unequal_length_never_slip(freq, start):
    stamps = pd.date_range(start, periods=300, freq=freq, tz="America/New_York").as_unit("us")
    assert positions(stamps.asi8) == list(range(300))


def test_a_loggers_jitter_never_slips():
    jitter = np.random.default_rng(0).integers(-3 * SECOND, 3 * SECOND, 50_000)
    assert positions(np.arange(50_000) * MINUTE + jitter) == list(range(50_000))


def test_rounded_decimal_years_count_weeks():
    years = np.round(1974.38 + np.arange(2500) * 7 / 365.2425, 4)
    assert positions(np.rint(years * SECOND).astype(int), is_calendar=False) == list(range(2500))


def test_a_typed_step_holds_from_the_first_row():
    assert positions([0, 3 * HOUR, 4 * HOUR], Clock.start("30min")) == [0, 6, 8]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(0, 5 * HOUR), min_size=2, max_size=80), st.data())
def test_no_cut_and_no_later_stamp_changes_a_position(intervals, data):
    instants, cut = np.cumsum(intervals), data.draw(st.integers(1, len(intervals) - 1))
    clock = Clock()
    first = positions(instants[:cut], clock)
    whole = positions(instants)
    assert first + positions(instants[cut:], Clock(**asdict(clock))) == whole == sorted(whole)


def test_spans():
    assert Span.parse("`delay`", "2d").microseconds == 2 * DAY
    assert Span.parse("`delay`", "1.5 Hours").microseconds == 90 * MINUTE
    assert Span.parse("`delay`", "3") == Span(3, None)
    for text in ("5m", "-1", "soon", "", "1e9", "99999y"):
        with pytest.raises(ValueError, match="`delay`"):
            Span.parse("`delay`", text)


def step_of(stamps):
    clock = Clock()
    positions(pd.DatetimeIndex(stamps).as_unit("us").asi8, clock)
    return clock.step


DAYS = pd.date_range("2023-01-02", periods=900)
HOURS = pd.date_range("2023-03-24", periods=900, freq="h", tz="Europe/Rome")
CHANCES = np.random.default_rng(0).random(900)


@pytest.mark.parametrize(
    ("stamps", "step"),
    [
        (DAYS[CHANCES < 0.4], DAY),
        (DAYS[CHANCES < 0.2], DAY),
        (DAYS[DAYS.day_of_week.isin([0, 2, 4])], DAY),
        (DAYS[DAYS.day_of_week.isin([0, 3])], DAY),
        (HOURS[HOURS.hour.isin([8, 12, 17])], HOUR),
        (HOURS[HOURS.hour % 6 == 0], 6 * HOUR),
        (DAYS[DAYS.day.isin([1, 15])], MONTH // 2),
        (DAYS[DAYS.day.isin([5, 25])], MONTH // 2),
        (DAYS[DAYS.day.isin([1, 11, 21])], MONTH // 3),
        (DAYS[::10], 10 * DAY),
        (DAYS[::14].delete([3, 9]), 2 * WEEK),
        (DAYS[::7] + pd.to_timedelta((3 * CHANCES[::7]).astype(int), "D"), WEEK),
    ],
)
def test_rows_that_skip_steps_keep_their_grid(stamps, step):
    assert step_of(stamps) == step


def test_working_days_leave_the_weekend_out():
    instants = DAYS[3:9].as_unit("us").asi8 - 9 * HOUR  # From a Thursday, in Tokyo.
    counted = ticks("1B", instants, np.full(6, 9 * HOUR))
    assert positions(counted, Clock.start("1B")) == [0, 1, 1, 1, 2, 3]
