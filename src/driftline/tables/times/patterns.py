"""`strptime` patterns, with the parts honoured that Python reads and then ignores."""

import re
from datetime import datetime, timedelta

from driftline.tables.cells.dates import HOUR, ZONE_HOURS
from driftline.tables.times.zones import EPOCH, MICROSECOND

_ZONE_NAME = re.compile(rf"(?<![a-z])(?:{'|'.join(ZONE_HOURS)})(?![a-z])", re.IGNORECASE)


def counts_weeks(pattern: str) -> bool:
    """Whether the pattern names a week, and no day."""
    letters = set(re.findall("%(.)", pattern))
    return bool(letters & set("UVW")) and not letters & set("aAwudj")


def read_by_pattern(text: str, pattern: str) -> tuple[int, int | None] | None:
    """The wall time and any offset from UTC, in microseconds."""
    offset: timedelta | None = None
    if "%Z" in pattern:
        if not (name := _ZONE_NAME.search(text)):
            return None
        pattern = pattern.replace("%Z", name[0])
        offset = ZONE_HOURS[name[0].lower()] * HOUR * MICROSECOND
    if counts_weeks(pattern):
        text, pattern = f"{text} {0 if '%U' in pattern else 1}", f"{pattern} %w"
    if "%V" in pattern and "%d" not in pattern:
        pattern = pattern.replace("%Y", "%G")
    moment = _parsed(text, pattern.replace("%H", "%I")) if "%p" in pattern else None
    moment = moment or _parsed(text, pattern)
    # Python takes week 53 of a year that has none for the next year's first.
    if moment is None or ("%G" in pattern and str(moment.isocalendar().year) not in text):
        return None
    offset = offset if moment.tzinfo is None else moment.utcoffset()
    wall = (moment.replace(tzinfo=None) - EPOCH) // MICROSECOND
    return wall, None if offset is None else offset // MICROSECOND


def write_by_pattern(moment: datetime, pattern: str) -> str:
    return moment.strftime(pattern.replace("%Y", "%G") if "%V" in pattern else pattern)


def _parsed(text: str, pattern: str) -> datetime | None:
    try:
        return datetime.strptime(text, pattern)
    except (ValueError, OverflowError, re.error):
        return None
