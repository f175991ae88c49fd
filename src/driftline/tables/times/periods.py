"""Weeks, months, quarters and intervals as offices write them. Each stands for its start."""

import re
from datetime import date

from driftline.tables.cells.dates import (
    ORDERS,
    full_year,
    midnight,
    month_number,
    read_clock,
    read_stamp,
)

_FLAGS = re.IGNORECASE | re.ASCII
_GAP = r"(?:\.? ?[-/,_'’ ]? ?)"
_WEEK = r"(?:week|wk|[ck]?w)\.?[- ]?(?P<week>\d\d?)"
_QUARTER = r"(?:q|qtr|quarter)\.? ?(?P<quarter>[1-4])"
_HALF = r"[hs](?P<half>[12])"
_YEAR, _ANY_YEAR = r"(?P<year>\d{4})", r"(?P<year>\d\d(?:\d\d)?)"
_WEEKS = [
    re.compile(form, _FLAGS)
    for form in (
        rf"{_ANY_YEAR}{_GAP}{_WEEK}",
        rf"{_YEAR}-?w(?P<week>\d\d)-?(?P<weekday>[1-7])",
        rf"{_WEEK}(?!\d){_GAP}{_ANY_YEAR}",
        rf"{_YEAR}[-/._ ]?(?P<week>\d\d?)",
        rf"(?P<week>\d\d?)[-/. ]{_YEAR}",
    )
]
_MONTHS = [
    re.compile(form, _FLAGS)
    for form in (
        rf"{_ANY_YEAR}{_GAP}{_QUARTER}",
        rf"{_QUARTER}{_GAP}{_ANY_YEAR}",
        rf"(?P<quarter>[1-4])(?:st|nd|rd|th)?\.? ?(?:q|qtr|quarter){_GAP}{_ANY_YEAR}",
        rf"{_YEAR}{_GAP}{_HALF}",
        rf"{_HALF}{_GAP}{_ANY_YEAR}",
        rf"{_YEAR}(?:[-/._ ]|[- ]?m)(?P<month>\d\d?)",
        rf"(?P<month>\d\d?)[-/. ]{_ANY_YEAR}",
        rf"(?P<month>[a-z]{{3,9}}){_GAP}{_ANY_YEAR}",
        rf"{_ANY_YEAR}{_GAP}(?P<month>[a-z]{{3,9}})",
    )
]
_BETWEEN = re.compile(r" (?:-|to|bis|until) | ?(?:–|—|--|~|\.\.) ?|[-/]", re.IGNORECASE)


def read_week(text: str) -> int | None:
    """The Monday of an ISO week.

    >>> read_week("1970-W02") == read_week("KW 2/1970") == read_week("197002")
    True
    """
    match = next(filter(None, (form.fullmatch(text) for form in _WEEKS)), None)
    if match is None:
        return None
    weekday = int(match.groupdict().get("weekday", 1))
    try:
        return midnight(date.fromisocalendar(full_year(match["year"]), int(match["week"]), weekday))
    except ValueError:
        return None


def read_months(text: str) -> int | None:
    """The first day of a month, a quarter or a half year.

    >>> read_months("Apr-70") == read_months("Q2 1970") == read_months("1970M04")
    True
    """
    match = next(filter(None, (form.fullmatch(text) for form in _MONTHS)), None)
    if match is None:
        return None
    parts = match.groupdict()
    try:
        if "month" in parts:
            month = month_number(parts["month"])
        else:
            month = (
                3 * int(parts["quarter"]) - 2 if "quarter" in parts else 6 * int(parts["half"]) - 5
            )
        return midnight(date(full_year(parts["year"]), month, 1))
    except ValueError:
        return None


def may_be_a_day(text: str) -> bool:
    """Whether what reads as a year of two digits could be a day of the month, as in Jan-16."""
    return (
        re.fullmatch(r"(?:[a-z]{3,9}\W*|\d\d?\W)[0-3]\d|[0-3]\d\W*[a-z]{3,9}", text, _FLAGS)
        is not None
    )


def interval_start(text: str) -> str | None:
    """The first of two times that a dash, a slash or a word joins; None if it is no interval.

    >>> interval_start("2024-02-05/2024-02-11"), interval_start("5.2.2024 00:00-00:15")
    ('2024-02-05', '5.2.2024 00:00')
    """
    text = text.partition(" (")[0]
    for mark in _BETWEEN.finditer(text):
        start, end = text[: mark.start()], text[mark.end() :]
        has_clock = ":" in start
        if has_clock != (":" in end):
            continue
        if (_is_stamp(end) or (has_clock and read_clock(end))) and (
            _is_stamp(start) or (has_clock and read_clock(start))
        ):
            return start
    return None


def _is_stamp(text: str) -> bool:
    return any(read_stamp(text, order) for order in ORDERS)
