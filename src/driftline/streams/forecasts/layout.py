"""What a series' first rows decide: its step, its seasons and its calendar terms.

A model's seasons and inputs are fixed, so the rows are kept until nothing more can change, and a
new model learns them again whenever something does. The layout depends on the rows alone, and
not on how they were divided among runs.
"""

from typing import Any, NamedTuple

import numpy as np

from driftline.features.calendar import DAY, WEEK, days_in_step
from driftline.numerics.arrays import Floats, Integers
from driftline.streams.clock import SETTLING_INTERVALS, likely_step, ticks
from driftline.streams.forecasts.calendar.grid import counts_months, cycles
from driftline.streams.forecasts.calendar.screening import choose_terms
from driftline.streams.forecasts.calendar.terms import COUNTED_TERMS, HOLIDAY_TERMS, SHORTEST_MONTH
from driftline.streams.forecasts.settings import CYCLES_NEEDED, ForecastSettings
from driftline.streams.row_buffer import RowBuffer
from driftline.tables import row_arrays

# The ages, in days, at which the terms are chosen again. A finer series stops sooner.
_SCREENINGS = (63, 93, 125, 187, 280, 372, 555, 740, 1105)
_MOST_SCREENED_STEPS, _MOST_SCREENED_FOR_HOLIDAYS = 10_000, 30_000
_FEWEST_SCREENED = 30


class Layout(NamedTuple):
    step: int
    seasons: tuple[float, ...]
    terms: tuple[str, ...]


def choose_layout(
    job: ForecastSettings, rows: RowBuffer, *, is_calendar: bool
) -> tuple[Layout, bool]:
    """The layout of a series with these rows, and whether later ones could change it."""
    times = ticks(job.step, rows.facts["instant"], rows.facts["offset"])
    step, is_open = job.given_step, False
    if not step:
        intervals = np.diff(times)
        first = tuple(intervals[intervals > 0][:SETTLING_INTERVALS].tolist())
        step = likely_step(first, is_calendar) if first else 0
        is_open = len(first) < SETTLING_INTERVALS
    if not is_calendar or not step:
        return Layout(step, job.seasons or (), ()), is_open
    seasons = job.seasons
    if seasons is None:
        lengths = list(cycles(step, working=job.counts_working_days).values())
        steps = (times[-1] - times[0] + step // 2) // step + 1
        seasons = (*lengths[:1], *(each for each in lengths[1:] if CYCLES_NEEDED * each <= steps))
        is_open |= len(seasons) < len(lengths)
    days = np.maximum.accumulate((rows.facts["instant"] + rows.facts["offset"]) // DAY)
    terms, awaits_screening = terms_of_rows(job, days, rows.facts["target"], step)
    return Layout(step, seasons, terms), is_open or awaits_screening


def terms_of_rows(
    job: ForecastSettings, days: Integers, values: Floats, step: int
) -> tuple[tuple[str, ...], bool]:
    """The calendar terms, and whether a longer series could have others."""
    length, monthly = days_in_step(step), job.seasons != ()
    always: tuple[str, ...] = ()
    if job.holidays is not None:
        is_long = length >= SHORTEST_MONTH
        always = HOLIDAY_TERMS if not is_long else COUNTED_TERMS if counts_months(step) else ()
    if (step > DAY and step != WEEK) or not (monthly or always):
        return always, False
    most = _MOST_SCREENED_FOR_HOLIDAYS if always else _MOST_SCREENED_STEPS
    ages = [age for age in _SCREENINGS if age * DAY <= most * step]
    reached = [age for age in ages if age <= days[-1] - days[0]]
    used = (days - days[0] < max(reached, default=0)) & ~np.isnan(values)
    if used.sum() >= _FEWEST_SCREENED:
        always = choose_terms(days[used], values[used], length, job.holidays, monthly=monthly)
    return always, len(reached) < len(ages)


def pack(rows: RowBuffer) -> dict[str, Any] | None:
    """The rows, with their times as runs of (interval, offset, count), which are few."""
    if not len(rows):
        return None
    intervals, offsets = np.diff(rows.facts["instant"], prepend=0), rows.facts["offset"]
    starts = np.flatnonzero(np.append(True, (np.diff(intervals) != 0) | (np.diff(offsets) != 0)))
    counts = np.diff(starts, append=len(rows))
    return {
        "runs": np.column_stack([intervals[starts], offsets[starts], counts]),
        "target": rows.facts["target"],
        "features": row_arrays.to_tree(rows.features),
    }


def unpack(tree: dict[str, Any] | None) -> RowBuffer:
    if tree is None:
        return RowBuffer.none()
    intervals, offsets = np.repeat(tree["runs"][:, :2], tree["runs"][:, 2], axis=0).T
    facts = {"instant": np.cumsum(intervals), "offset": offsets.copy(), "target": tree["target"]}
    return RowBuffer(facts, row_arrays.from_tree(tree["features"]))
