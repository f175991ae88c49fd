"""Columns that are named by times: a year, a month or a day each."""

import re
from collections.abc import Iterable

from driftline.tables.cells.dates import is_month_name, looks_like_stamp
from driftline.tables.times.periods import interval_start, read_months, read_week

_YEAR = re.compile(r"(?:1[6-9]|2[01])\d\d")
_PART_OF_A_YEAR = re.compile(r"q[1-4]|(?:week|wk|[ck]?w) ?\d\d?", re.IGNORECASE)
# As in "1994 [YR1994]", or R's "X1994".
_DECORATION = re.compile(r"^[XY](?=\d{4})| \[.*\]$")


def time_headings(names: Iterable[str]) -> dict[str, str]:
    """The names that are times, each with the text of its time.

    Bare months, quarters and weeks count only where no name is a whole date.

    >>> time_headings(["Area", "2023", "2024 [YR2024]"])
    {'2023': '2023', '2024 [YR2024]': '2024'}
    """
    texts = {name: _DECORATION.sub("", name) for name in names if len(name) < 64}
    return {name: text for name, text in texts.items() if _is_time(text)} or {
        name: text
        for name, text in texts.items()
        if is_month_name(text) or _PART_OF_A_YEAR.fullmatch(text)
    }


def _is_time(text: str) -> bool:
    if text.replace(".", "", 1).isdigit():
        return _YEAR.match(text) is not None and len(text) in (4, 6, 8) and "." not in text
    is_period = read_months(text) is not None or read_week(text) is not None
    return is_period or looks_like_stamp(text) or interval_start(text) is not None
