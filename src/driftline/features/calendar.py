"""Calendar terms: where a stamp falls in the day, week, month and year, and among holidays."""

import numpy as np

from driftline.features import days as dates
from driftline.numerics.arrays import Floats, Integers

SECOND = 1_000_000  # Stamps count microseconds.
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 31_556_952 * SECOND  # The Gregorian mean.
MONTH = YEAR // 12

PERIODS = {"day": DAY, "week": WEEK, "year": YEAR}
# A term is a period and a harmonic, or one of these and how many days a row covers.
DATED = ("month", "holiday")
Terms = tuple[tuple[str, int], ...]
# Starts the names of a forecaster's inputs that come from the calendar. They are 0 on a plain day.
TERM_PREFIX = "calendar: "

_HARMONICS = {"day": 3, "week": 1, "year": 2}
# A longer cycle looks like a trend for so long that the drift follows it better than a term can.
_LONGEST_CYCLE = 3000
_SHORTEST_WAVE = 2.5  # In steps. At 2 the sine vanishes.


def calendar_terms(step: int, holidays: str | None = None) -> Terms:
    """The terms that rows `step` microseconds apart can resolve."""
    terms = [
        (cycle, harmonic)
        for cycle, period in PERIODS.items()
        for harmonic in range(1, _HARMONICS[cycle] + 1)
        if _SHORTEST_WAVE * harmonic <= period / step <= _LONGEST_CYCLE
    ]
    if _SHORTEST_WAVE <= MONTH / step <= _LONGEST_CYCLE:
        terms.append(("month", days_in_step(step)))
    if holidays is not None:
        terms.append(("holiday", days_in_step(step)))
    return tuple(terms)


def days_in_step(step: int) -> int:
    return max(1, round(step / DAY))


def calendar_columns(
    wall_times: Integers, terms: Terms, holidays: str | None = None
) -> dict[str, Floats]:
    """A sine and a cosine for each wave, and flags for weekends, months' ends and holidays."""
    columns: dict[str, Floats] = {}
    days = wall_times // DAY
    for name, number in terms:
        if name == "month":
            columns |= _month_columns(days, number)
        elif name == "holiday":
            columns |= _holiday_columns(days, number, holidays)
        else:
            period = PERIODS[name]
            angle = (wall_times % period) * (2 * np.pi * number / period)
            columns[f"{name}[sin {number}]"] = np.sin(angle)
            columns[f"{name}[cos {number}]"] = np.cos(angle)
        if (name, number) == ("week", 1):
            columns["week[end]"] = (dates.weekday(days) >= dates.SATURDAY).astype(np.float64)
    return columns


def is_routine(column: object) -> bool:
    """Whether a column is a term of the day, the week, the month or the year."""
    return str(column).startswith(tuple(f"{name}[" for name in (*PERIODS, "month")))


def _month_columns(days: Integers, length: int) -> dict[str, Floats]:
    columns = {
        "month[day]": dates.day_of_month(days) + 1,
        "month[start]": dates.days_left(days - 1) < length,
        "month[end]": dates.days_left(days) < length,
    }
    return {name: values.astype(np.float64) for name, values in columns.items()}


def _holiday_columns(days: Integers, length: int, region: str | None) -> dict[str, Floats]:
    if region is None or not len(days):
        return {}
    starts, ends = dates.days_covered(days, length)
    marked, _ = dates.holidays_around(region, days)
    spans = {
        "on": (starts, ends),
        "before": (ends, ends + length),
        "after": (starts - length, starts),
    }
    return {f"holiday[{name}]": dates.count_within(marked, *span) for name, span in spans.items()}
