"""The usual ways of writing a date and a time of day. Results are in microseconds."""

import re
from datetime import date
from functools import lru_cache

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
ORDERS = ("day-first", "month-first", "year-first")

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)
}
# Abbreviations that mean one offset the world over. CST, IST and BST do not.
ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_EPOCH_DAY = date(1970, 1, 1).toordinal()

_FLAGS = re.IGNORECASE | re.ASCII
_STAMP = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<date>\d{1,4}(?P<mark>[-/.]) ?\d\d?(?P=mark) ?\d{1,4}"
    r"|\d{1,4}[-/. ]*[a-z]{3,9}[-/., ]*\d{1,4}|[a-z]{3,9}\.?[-/ ]\d\d?[-/, ]+\d{2,4}"
    r"|(?:19|20)\d{6}"
    r"|(?:\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|[a-z]{3,9}[-/ ]\d{4}|\d{4}[- ]?(?:q[1-4]|[a-z]{3,9}))$)"
    r"(?:[t ,_:]+(?P<clock>\d.*))?",
    _FLAGS,
)
_CLOCK = re.compile(
    r"(?:(?P<hour>\d{1,6})[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d|60))?"
    r"|(?P<packed>\d\d?|\d\d[0-5]\d(?:[0-5]\d)?))(?:[.,:](?P<fraction>\d+))?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>[a-z]{1,4})? ?"
    r"(?:(?P<sign>[-+])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?"
    r"(?: [a-z]{3,5}| ?\[[\w/+-]+\]| \([a-z ]+\))?)?",  # A zone's name adds nothing to an offset.
    _FLAGS,
)
_PARTS = re.compile(r"q[1-4]|\d+|[a-z]+")


def read_stamp(text: str, order: str) -> tuple[int, int | None] | None:
    """The wall time since 1970 and the offset from UTC, if one is written; None if unreadable.

    `order` applies only to dates that leave it open.

    >>> read_stamp("02/01/1970 00:00:01+01:00", "day-first")
    (86401000000, 3600000000)
    """
    match = _STAMP.fullmatch(text)
    if match is None:
        return None
    day = _read_date(match["date"], order)
    clock = read_clock(match["clock"]) if match["clock"] else (0, None)
    if day is None or clock is None or clock[0] > DAY:
        return None
    return day + clock[0], clock[1]


@lru_cache(maxsize=2048)
def read_clock(text: str) -> tuple[int, int | None] | None:
    """The time since midnight, which may pass 24 hours, and the offset if one is written."""
    match = _CLOCK.fullmatch(text)
    if match is None:
        return None
    hour, minute, second, packed, fraction, half, zone, sign, hours, minutes = match.groups()
    if packed:
        hour, minute, second = packed[:2], packed[2:4], packed[4:]
    # In 10-15, the 15 is more likely minutes than an offset.
    if sign == "-" and not minute and not minutes:
        return None
    if (fraction and not second) or (zone and zone.lower() not in ZONE_HOURS):
        return None
    whole_hours = int(hour)
    if half:
        if whole_hours > 12:
            return None
        whole_hours = whole_hours % 12 + (12 if half in "pP" else 0)
    time = whole_hours * HOUR + int(minute or 0) * MINUTE + int(second or 0) * SECOND
    if fraction and second != "60":  # As in POSIX, a leap second is the start of the next minute.
        time += int(fraction[:6].ljust(6, "0"))
    if sign:
        offset = int(hours) * HOUR + int(minutes or 0) * MINUTE
        return time, -offset if sign == "-" else offset
    return time, ZONE_HOURS[zone.lower()] * HOUR if zone else None


def looks_like_stamp(text: str) -> bool:
    if (":" in text or text.count(".") == 2) and read_clock(text):
        return True
    return any(read_stamp(text, order) for order in ORDERS)


@lru_cache(maxsize=2048)
def _read_date(text: str, order: str) -> int | None:
    year, month, day = _arrange(_PARTS.findall(text.lower()), order)
    if len(year) not in (2, 4):
        return None
    try:
        return midnight(date(full_year(year), month_number(month), int(day)))
    except ValueError:
        return None


def full_year(digits: str) -> int:
    """As in POSIX, two digits stand for a year from 1969 to 2068."""
    return int(digits) if len(digits) == 4 else 1969 + (int(digits) - 69) % 100


def is_month_name(text: str) -> bool:
    return text.lower().removesuffix(".") in _MONTHS


def month_number(text: str) -> int:
    return _MONTHS.get(text.lower()) or int(text)


def midnight(day: date) -> int:
    return (day.toordinal() - _EPOCH_DAY) * DAY


def _arrange(parts: list[str], order: str) -> tuple[str, str, str]:
    """Year, month and day."""
    if len(parts) == 1:
        return parts[0][:4], parts[0][4:6], parts[0][6:]
    year_leads = len(parts[0]) == 4 and parts[0].isdigit()
    if len(parts) == 2:
        year, month = parts if year_leads else parts[::-1]
        is_quarter = month in ("q1", "q2", "q3", "q4")
        return year, str(3 * int(month[1]) - 2) if is_quarter else month, "1"
    first, second, third = parts[:3]
    if year_leads or (order == "year-first" and first.isdigit() and len(third) <= 2):
        return first, second, third
    if first.isalpha() or (order == "month-first" and second.isdigit()):
        return third, first, second
    return third, second, first
