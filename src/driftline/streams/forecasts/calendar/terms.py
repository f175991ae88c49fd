"""The days that may differ from others, as inputs: days of the month, and holidays."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from driftline.features import days as dates
from driftline.features.calendar import TERM_PREFIX
from driftline.numerics.arrays import Floats, Integers

SHORTEST_MONTH = 28
# Always used when holidays are asked for: by steps shorter than a month, and by the longer ones.
HOLIDAY_TERMS = ("holiday", "day before a holiday", "day after a holiday")
COUNTED_TERMS = ("holidays in the step", "working days in the step")
_MONTH_MARK = "month, "
_PAYDAYS = (10, 15, 20, 25)
_DAYS_AROUND = 3
_USUAL_YEARS = np.arange(2001, 2029) - 1970  # The calendar repeats after 28.


class Candidates(NamedTuple):
    """`flags` is (terms, days). The first `monthly` terms are those of the month."""

    names: tuple[str, ...]
    flags: np.ndarray
    monthly: int


def is_of_month(column: str) -> bool:
    return column.startswith(TERM_PREFIX + _MONTH_MARK)


def term_columns(
    terms: tuple[str, ...], days: Integers, length: int, region: str | None
) -> dict[str, Floats]:
    """Each term at steps that cover `length` days from these `days`."""
    if not terms or not len(days):
        return {}
    if length >= SHORTEST_MONTH and region is not None:
        columns = _counted(days, length, region)
        return {TERM_PREFIX + name: columns[name] for name in COUNTED_TERMS}
    first = int(days.min())
    found = candidates(first, int(days.max()) - first + length, region)
    rows = dict(zip(found.names, found.flags, strict=True))
    # A holiday may have been abolished.
    flags = np.array([rows.get(name, np.zeros_like(found.flags[0])) for name in terms])
    covered = within_steps(flags, days - first, length).astype(np.float64)
    return {TERM_PREFIX + name: row for name, row in zip(terms, covered, strict=True)}


def within_steps(flags: np.ndarray, starts: Integers, length: int) -> np.ndarray:
    """Whether each step has a flagged day."""
    return np.any([flags[:, starts + day] for day in range(length)], axis=0)


@lru_cache(16)  # The series of a fleet mostly share their days.
def candidates(first: int, count: int, region: str | None) -> Candidates:
    days = np.arange(first, first + count)
    monthly = {_MONTH_MARK + name: flags for name, flags in _month_flags(days).items()}
    named = monthly | (_holiday_flags(days, region) if region else {})
    return Candidates(tuple(named), np.array(list(named.values())), len(monthly))


def _month_flags(days: Integers) -> dict[str, np.ndarray]:
    day, left, weekday = dates.day_of_month(days) + 1, dates.days_left(days), dates.weekday(days)
    works, monday, friday = weekday < dates.SATURDAY, weekday == 0, weekday == dates.SATURDAY - 1

    def or_before(days_to_go: Integers) -> np.ndarray:
        return (days_to_go >= 0) & works & (days_to_go <= 2 * friday)

    def or_after(days_since: Integers) -> np.ndarray:
        return (days_since >= 0) & works & (days_since <= 2 * monday)

    return {
        "last day": left == 0,
        **{f"day {each}": day == each for each in range(1, 31)},
        "last day but one": left == 1,
        "first working day": or_after(day - 1),
        "last working day": or_before(left),
        **{f"day {each} or the Friday before": or_before(each - day) for each in _PAYDAYS},
        **{f"day {each} or the Monday after": or_after(day - each) for each in _PAYDAYS},
        **{f"first {each} days": day <= each for each in (2, 3, 5, 7, 10, 15)},
        **{f"last {each} days": left < each for each in (2, 3, 5, 7, 10)},
    }


def _holiday_flags(days: Integers, region: str) -> dict[str, np.ndarray]:
    marked, names = dates.holidays_around(region, days)
    weekday = dates.weekday(days)
    on, before, after = (np.isin(days + shift, marked) for shift in (0, 1, -1))
    flags = dict(zip(HOLIDAY_TERMS, (on, before & ~on, after & ~on), strict=True))
    flags["holiday on a weekend"] = on & (weekday >= dates.SATURDAY)
    flags["bridge day"] = ~on & ((before & (weekday == 0)) | (after & (weekday == 4)))
    for name in dict.fromkeys(names):
        own = marked[names == name]
        flags[name] = np.isin(days, own)
        for away in range(1, _DAYS_AROUND + 1):
            flags[f"{name}, day -{away}"] = np.isin(days + away, own)
            flags[f"{name}, day +{away}"] = np.isin(days - away, own)
        flags[f"{name}, week before"] = dates.count_within(own, days + 1, days + 8) > 0
        flags[f"{name}, week after"] = dates.count_within(own, days - 7, days) > 0
    return flags


def _counted(days: Integers, length: int, region: str) -> dict[str, Floats]:
    """Less the usual counts at that time of the year, which belong to the season."""
    starts, ends = dates.days_covered(days, length)
    months = dates.month_of(starts)
    usual = months % 12 + 12 * _USUAL_YEARS[:, None]
    spans = dates.first_day(usual), dates.first_day(usual + dates.month_of(ends) - months)
    excess = _counts(starts, ends, region) - _counts(*spans, region).mean(axis=1)
    return dict(zip(COUNTED_TERMS, excess, strict=True))


def _counts(starts: Integers, ends: Integers, region: str) -> Floats:
    marked, _ = dates.holidays_around(region, np.append(starts, ends))
    weekdays = dates.working_day_number(ends - 1) - dates.working_day_number(starts - 1)
    free = dates.count_within(marked[dates.weekday(marked) < dates.SATURDAY], starts, ends)
    return np.array([dates.count_within(marked, starts, ends), weekdays - free])
