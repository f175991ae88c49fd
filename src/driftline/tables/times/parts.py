"""A time in several columns: a date and a time of day, or a year and what follows it."""

import re
from collections.abc import Sequence
from datetime import datetime

from driftline.tables.block import Block
from driftline.tables.cells.dates import DAY, is_month_name, read_clock, read_stamp
from driftline.tables.times.periods import read_months, read_week

_MOST_COLUMNS = 6
PART_STYLES = {
    "year-month": "a year and a month",
    "year-week": "a year and an ISO week",
    "year-quarter": "a year and a quarter",
    "year-day": "a year and a day of the year",
}
# From the longest to the shortest, by the names that their columns commonly have.
_PART_NAMES = {
    "year": r"years?|yr|yyyy|yy|jahr|a[nñ]n?o|ann[ée]e",
    "quarter": r"quarter|qtr|q|quartal|trimestre",
    "month": r"months?|mon?|mth|monat|mese?|mois",
    "week": r"weeks?|wk|ww|[ck]w|woche|semaine|semana|settimana",
    "day": r"days?|dy|dd|doy|tag|jour|d[ií]a|giorno",
    "hour": r"hours?|hr|hh|stunde|heure|hora|ora",
    "minute": r"minutes?|min",
    "second": r"seconds?|sec",
}
# What a spreadsheet makes of 24:00, and the days that it puts before a bare time of day.
_END_OF_DAY = re.compile(r"(?:1900-01-01|1904-01-02)[T ]00:00:00")
_NO_DAY = re.compile(r"^1899-12-3[01][T ]")


def check_count(columns: Sequence[str]) -> None:
    if len(columns) > _MOST_COLUMNS:
        raise ValueError(f"`time` takes at most {_MOST_COLUMNS} columns, from a year to a second")


def part_named(column: str) -> str | None:
    """The part of a time that a column's name speaks of, as "ISO week" and "WeekNo" do."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower())
    found = [
        part
        for word in words
        for part, names in _PART_NAMES.items()
        if re.fullmatch(names, word.removeprefix("year") or word)
    ]
    return next((part for part in found if part != "year"), found[0] if found else None)


def in_order(sample: Block, columns: tuple[str, ...], *, only_clock: bool) -> tuple[str, ...]:
    """From the longest part to the shortest, however `time` listed them.

    A pattern follows the user's order, so there `only_clock` moves: a time of day comes last.
    """
    parts = [None if only_clock else _part_of(sample, column) for column in columns]
    if None not in parts and len(set(parts)) == len(parts):
        return tuple(columns[parts.index(part)] for part in _PART_NAMES if part in parts)
    if parts.count("year") == 1:
        year = columns[parts.index("year")]
        return (year, *(column for column in columns if column != year))
    first = sample.cells(columns[0])[:1]
    is_clock = first and ":" in first[0] and read_clock(first[0].strip().partition(" - ")[0])
    return (*columns[1:], columns[0]) if is_clock else columns


def parts_style(sample: Block, columns: tuple[str, ...]) -> str | None:
    """How columns that begin with a year go on; None if they begin with a date."""
    if len(columns) < 2 or _part_of(sample, columns[0]) != "year":
        return None
    part = _part_of(sample, columns[1])
    if f"year-{part}" in PART_STYLES:
        return f"year-{part}"
    numbers = [int(cell) for cell in map(str.strip, sample.cells(columns[1])) if _is_count(cell)]
    largest = max(numbers, default=0)
    if len(columns) > 2:
        return "year-month" if largest <= 12 else "year-day"
    if largest == 4 and len(set(sample.cells(columns[0]))) > 2:
        return "year-quarter"
    if largest == 12:
        return "year-month"
    if largest in (52, 53):
        return "year-week"
    choices = " or ".join(f"`time_format={style!r}`" for style in PART_STYLES)
    raise sample.error(
        0, columns[1], f"nothing shows which part of the year this is; pass {choices}"
    )


def joined(columns: Sequence[list[str]], style: str) -> list[str]:
    """One text for each row, from its cells in each of the columns."""
    if style in PART_STYLES:
        return ["|".join(cells) for cells in zip(*columns, strict=True)]
    if "%" in style and len(columns) > 2:
        return [" ".join(cells) for cells in zip(*columns, strict=True)]
    # A spreadsheet's date carries a midnight of its own.
    dates = (text.removesuffix("T00:00:00").removesuffix(" 00:00:00") for text in columns[0])
    clocks = map(_clock, zip(*columns[1:], strict=True))
    return [f"{date} {clock}" for date, clock in zip(dates, clocks, strict=True)]


def bare_clock(text: str) -> str:
    return "24:00" if _END_OF_DAY.fullmatch(text) else _NO_DAY.sub("", text)


def read_parts(text: str, style: str) -> tuple[int, int | None] | None:
    """Of a text that `joined` made."""
    year, part, *rest = text.split("|")
    if style == "year-month":
        day, *clock = rest or ["1"]
        date = f"{year}-{part.removeprefix('M') if part[1:].isdigit() else part}-{day}"
        return read_stamp(f"{date} {_clock(clock)}" if clock else date, "year-first")
    if style == "year-day":
        first = read_stamp(f"{year}-1-1 {_clock(rest or ['0'])}", "year-first")
        is_day = _is_count(part) and 1 <= int(part) <= 366
        return (first[0] + (int(part) - 1) * DAY, first[1]) if first and is_day else None
    letter, read = ("W", read_week) if style == "year-week" else ("Q", read_months)
    start = None if rest else read(f"{year} {letter if part.isdigit() else ''}{part}")
    return None if start is None else (start, None)


def split(moment: datetime, style: str, count: int) -> tuple[str, ...]:
    """The cells of `count` columns that `read_parts` reads as this moment."""
    clock = (moment.hour, moment.minute, moment.second)
    parts = {
        "year-month": (moment.year, moment.month, moment.day, *clock),
        "year-day": (moment.year, moment.timetuple().tm_yday, *clock, 0),
        "year-week": (*moment.isocalendar(), *clock),
        "year-quarter": (moment.year, (moment.month + 2) // 3, 1, *clock),
    }[style]
    cells, rest = list(map(str, parts[:count])), parts[count:]
    if count == {"year-month": 4, "year-day": 3}.get(style) and any(rest):
        cells[-1] = moment.time().isoformat()
    return tuple(cells)


def _clock(cells: Sequence[str]) -> str:
    if len(cells) > 1:
        return ":".join(cell.zfill(2) if cell else "?" for cell in cells)
    clock = bare_clock(cells[0]) or "?"
    return clock.zfill(4) if len(clock) == 3 else clock  # A bare 130 is 01:30.


def _is_count(cell: str) -> bool:
    return cell.isascii() and cell.isdigit() and len(cell) <= 4


def _part_of(sample: Block, column: str) -> str | None:
    """By its first cell where that tells, and else by its name."""
    cell = next(iter(sample.cells(column)[:1]), "").strip()
    if is_month_name(cell) or re.fullmatch(r"M\d\d", cell):
        return "month"
    if letters := re.fullmatch(r"(?:(q)[a-z]*|[ck]?(w)[a-z]*)\.? ?\d\d?", cell, re.IGNORECASE):
        return "quarter" if letters[1] else "week"
    if not _is_count(cell):
        return None
    named = part_named(column)
    return "year" if named is None and re.fullmatch(r"(?:19|20)\d\d", cell) else named
