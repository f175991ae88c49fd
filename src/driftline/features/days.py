"""Dates as days since 1970: weekdays, months, working days and public holidays."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from driftline._checks import suggestion
from driftline._extras import require
from driftline.numerics.arrays import Floats, Integers

SATURDAY = 5  # Monday is 0, so this is also how many working days a week has.
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday.
_SHORTEST_MONTH, _USUAL_MONTH = 28, 30.44


def weekday(days: Integers) -> Integers:
    return (days + _EPOCH_WEEKDAY) % 7


def month_of(days: Integers) -> Integers:
    """Months since January 1970."""
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def first_day(months: Integers) -> Integers:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def day_of_month(days: Integers) -> Integers:
    """Counted from 0."""
    return days - first_day(month_of(days))


def days_left(days: Integers) -> Integers:
    """0 on the last day of a month."""
    return first_day(month_of(days) + 1) - 1 - days


def working_day_number(days: Integers) -> Integers:
    """A count of Mondays to Fridays, in which a weekend has its Friday's number."""
    weeks, day = np.divmod(days + _EPOCH_WEEKDAY, 7)
    return SATURDAY * weeks + np.minimum(day, SATURDAY - 1)


def working_day(numbers: Integers) -> Integers:
    weeks, day = np.divmod(numbers, SATURDAY)
    return 7 * weeks + day - _EPOCH_WEEKDAY


def days_covered(days: Integers, length: int) -> tuple[Integers, Integers]:
    """The first day of each step of about `length` days, and the first day after it.

    A step starts at its stamp. One of whole months starts with its stamp's month or, if it is
    stamped at a month's end, ends with it.
    """
    if length < _SHORTEST_MONTH or (length % 7 == 0 and length < 2 * _SHORTEST_MONTH):
        return days, days + length
    months = round(length / _USUAL_MONTH)
    start = month_of(days) - np.where(day_of_month(days) >= 25, months - 1, 0)
    return first_day(start), first_day(start + months)


def count_within(marked: Integers, starts: Integers, ends: Integers) -> Floats:
    """How many of the sorted `marked` days lie in each span."""
    return (np.searchsorted(marked, ends) - np.searchsorted(marked, starts)).astype(np.float64)


def check_region(region: str) -> None:
    """Refuse a code, such as US or DE-BY, whose holidays are not known."""
    _country_and_part(region)


def holidays_around(region: str, days: Integers) -> tuple[Integers, np.ndarray]:
    """The sorted days and the names of the holidays from the year before `days` to that after."""
    years = month_of(np.array([days.min(), days.max()])) // 12 + 1970
    return _holidays_of_years(region, max(int(years[0]) - 1, 1), min(int(years[1]) + 1, 9998))


@lru_cache(64)
def _holidays_of_years(region: str, first: int, last: int) -> tuple[Integers, np.ndarray]:
    country, part = _country_and_part(region)
    # A fixed language, as a state knows a holiday by its name.
    found = _package().country_holidays(
        country, subdiv=part, years=range(first, last + 1), language="en_US"
    )
    dates = sorted(found)
    names = [found.get_list(date)[0] for date in dates]
    return np.array(dates, "datetime64[D]").astype(np.int64), np.array(names, dtype=object)


@cache
def _country_and_part(region: str) -> tuple[str, str | None]:
    country, _, part = region.strip().replace("_", "-").partition("-")
    package = _package()
    known = package.list_supported_countries() | package.list_supported_financial()
    if country.upper() not in known:
        raise ValueError(
            f"`holidays={region!r}` is no known country; give its ISO code, such as US, or DE-BY "
            "for a part of it"
        )
    parts = {name.upper(): name for name in known[country.upper()]}
    if part and part.upper() not in parts:
        hint = suggestion(part, parts.values()) or f"; it has {', '.join(parts.values()) or 'none'}"
        raise ValueError(f"`holidays={region!r}`: {country.upper()} has no part {part!r}{hint}")
    return country.upper(), parts.get(part.upper())


def _package() -> Any:
    return require("holidays", extra="holidays", purpose="`holidays`")
