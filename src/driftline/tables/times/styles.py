"""How a time column is written, decided on the leading sample."""

import re
from collections.abc import Callable

import numpy as np

from driftline.tables.block import Block
from driftline.tables.cells.dates import DAY, ORDERS, SECOND, read_clock, read_stamp
from driftline.tables.cells.kinds import quoted
from driftline.tables.times.parts import (
    PART_STYLES,
    bare_clock,
    joined,
    part_named,
    parts_style,
    read_parts,
)
from driftline.tables.times.patterns import read_by_pattern
from driftline.tables.times.periods import interval_start, may_be_a_day, read_months, read_week

# Microseconds in one unit of a numeric column. A plain number is held as if it were seconds.
UNITS = {
    "number": SECOND,
    "epoch": SECOND,
    "epoch-ms": 1_000,
    "epoch-us": 1,
    "epoch-ns": 0.001,
    "excel": DAY,
}
# Numbers that are taken for dates: seconds from 1990 to 2100, and serial days from 1990 to 2050.
_EPOCH_RANGE = (631_152_000 * SECOND, 4_102_444_800 * SECOND)
_EXCEL_RANGE = (32_874, 54_789)
_PACKED = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
STYLE_WORDS = {
    "dates": "dates",
    "duration": "durations",
    "number": "plain numbers",
    "epoch": "seconds since 1970",
    "epoch-ms": "milliseconds since 1970",
    "epoch-us": "microseconds since 1970",
    "epoch-ns": "nanoseconds since 1970",
    "excel": "spreadsheet serial dates",
    "weeks": "ISO weeks",
    "months": "months or quarters",
    **PART_STYLES,
} | {order: f"dates, {order.replace('-', ' ')}" for order in ORDERS}
# An order wins if its largest gap, over its usual one, is small, and ten times less than the rest.
_EVEN_JUMP = 3
_CLEAR_JUMP = 10
_INTERVALS_TRIED = 24


def stamp_texts(
    block: Block, columns: tuple[str, ...], style: str = "", *, intervals: bool = False
) -> list[str]:
    cells = [[" ".join(cell.split()) for cell in block.cells(column)] for column in columns]
    texts = cells[0] if len(cells) == 1 else joined(cells, style)
    if not intervals:
        return texts
    starts = {text: interval_start(text) or text for text in set(texts)}
    return [starts[text] for text in texts]


def stamp_reader(style: str) -> Callable[[str], tuple[int, int | None] | None]:
    def by_period(text: str) -> tuple[int, int | None] | None:
        start = read_week(text) if style == "weeks" else read_months(text)
        return None if start is None else (start, None)

    def without_order(text: str) -> tuple[int, int | None] | None:
        stamp = read_stamp(text, "day-first")
        return stamp if text[:4].isdigit() or stamp == read_stamp(text, "month-first") else None

    if style in ORDERS:
        return lambda text: read_stamp(text, style)
    if style in PART_STYLES:
        return lambda text: read_parts(text, style)
    if style in ("weeks", "months"):
        return by_period
    if style == "duration":
        return lambda text: read_clock(bare_clock(text))
    return without_order if style == "dates" else lambda text: read_by_pattern(text, style)


def holds_intervals(sample: Block, columns: tuple[str, ...]) -> bool:
    """08:00-09:00 may also be a time and its offset, but an offset does not move with the time."""
    texts = list(dict.fromkeys(stamp_texts(sample, columns)))[:_INTERVALS_TRIED]
    if not texts or not all(map(interval_start, texts)):
        return False
    stamps = [read_stamp(text, "day-first") or read_stamp(text, "month-first") for text in texts]
    offsets = {stamp[1] for stamp in stamps if stamp}
    if None in stamps:
        return True
    lengths = [(-(stamp[1] or 0) - stamp[0]) % DAY for stamp in stamps if stamp]
    return len(offsets) > 2 and len(set(lengths)) == 1


def find_style(sample: Block, columns: tuple[str, ...], *, intervals: bool) -> str:
    texts = stamp_texts(sample, columns, intervals=intervals)
    if not texts:
        return "dates"
    if style := parts_style(sample, columns):
        return style
    if len(columns) == 1:
        if style := _period_style(sample, columns[0], texts):
            return style
        if sample.format.kinds[columns[0]] == "number":
            return _numeric_style(sample, columns[0], texts)
        if ":" in texts[0] and read_clock(texts[0]):
            return "duration"
    readings = {order: [read_stamp(text, order) for text in texts] for order in ORDERS}
    if all(each == readings["day-first"] for each in readings.values()) and not _is_open(texts[0]):
        return "dates"
    walls = {
        order: np.array([stamp[0] for stamp in stamps if stamp is not None])
        for order, stamps in readings.items()
    }
    most = max(map(len, walls.values()))
    orders = [order for order in ORDERS if len(walls[order]) == most]
    if most < len(texts):
        return orders[0]  # whose reading will name the row at fault
    return _settle_order(sample, columns[0], texts[0], {order: walls[order] for order in orders})


def _period_style(sample: Block, column: str, texts: list[str]) -> str | None:
    """Weeks or months that would not be read as dates, or would be misread as numbers."""
    distinct = list(dict.fromkeys(texts))
    months, weeks = ([read(text) for text in distinct] for read in (read_months, read_week))
    says_weeks = part_named(column) == "week"
    if sample.format.kinds[column] == "number":
        if all(re.fullmatch(r"(19|20)\d\d[0-5]\d", text) for text in distinct):
            return _packed_weeks(sample, column, distinct, says_weeks=says_weeks)
        years = [re.fullmatch(r"((?:19|20)\d\d)\.\d\d|\d\d?\.((?:19|20)\d\d)", t) for t in distinct]
        # As numbers, 2024.01 and 2024.02 would not leap from .12 to the next year.
        if None in years or not (says_weeks or len(distinct) > 3):
            return None
        if not says_weeks:
            return "months" if None not in months and _runs_by_months(months) else None
    if weeks[0] is not None and (says_weeks or months.count(None) > weeks.count(None)):
        return "weeks"
    if months[0] is None or read_stamp(distinct[0], "day-first"):
        return None
    if all(map(may_be_a_day, distinct)) and not _runs_by_months(months):
        raise sample.error(
            0,
            column,
            f"{quoted(distinct[0])} may be a month and a year, or a day without a year; pass "
            "`time_format='months'`, or add the year",
        )
    return "months"


def _runs_by_months(starts: list[int | None]) -> bool:
    gaps = np.abs(np.diff([start for start in starts if start is not None]))
    return len(gaps) > 0 and np.median(gaps) < 365 * DAY


def _packed_weeks(sample: Block, column: str, texts: list[str], *, says_weeks: bool) -> str | None:
    """202406 is a month, unless its column's name or another cell shows that it is a week."""
    if not says_weeks and all(1 <= int(text[4:]) <= 12 for text in texts):
        return None
    strays = [text for text in texts if read_week(text) is None]
    if not strays:
        return "%G%V"
    if not says_weeks and len({text[:4] for text in texts}) == 1:
        return None
    raise sample.error(
        0,
        column,
        f"these may be weeks, but {quoted(strays[0])} is no ISO week; pass `time_format='%Y%U'` "
        "for weeks from the year's first Sunday, or `time_format='number'`",
    )


def _is_open(text: str) -> bool:
    """Whether a date's form leaves the order open, even if its value, such as 03/03, does not."""
    return re.match(r"\D*\d\d?[-/.] ?\d\d?[-/.]", text) is not None


def _settle_order(sample: Block, column: str, first: str, walls: dict[str, np.ndarray]) -> str:
    """The one order in which time runs one way, or runs far more evenly than in any other."""
    if not re.match(r"\d\d[-/.]\w\w\w?[-/.]\d\d(?!\d)", first) and len(walls) > 1:
        walls.pop("year-first", None)
    # Between points, or beside a month's name, the day comes first unless the dates say otherwise.
    has_custom = "day-first" in walls and (re.match(r"\d\d?\.", first) or not _is_open(first))
    if has_custom:
        walls.pop("month-first", None)
    forward = {order: times for order, times in walls.items() if (np.diff(times) >= 0).all()}
    backward = {order: times for order, times in walls.items() if (np.diff(times) <= 0).all()}
    jumps = {order: _largest_jump(times) for order, times in (forward or backward or walls).items()}
    best, *others = sorted(jumps, key=jumps.__getitem__)
    stands_out = all(jumps[other] >= _CLEAR_JUMP * jumps[best] for other in others)
    if not others or (stands_out and jumps[best] <= _EVEN_JUMP):
        return best
    if has_custom:
        return "day-first"
    choices = " or ".join(f"`time_format={order!r}`" for order in jumps)
    raise sample.error(
        0, column, f"nothing shows which part of {quoted(first)} is the day; pass {choices}"
    )


def _largest_jump(times: np.ndarray) -> float:
    gaps = np.diff(np.unique(times))
    return float(gaps.max() / np.median(gaps)) if len(gaps) else 1.0


def _numeric_style(sample: Block, column: str, texts: list[str]) -> str:
    pattern = _PACKED.get(len(texts[0]))
    alike = all(text[:2] in ("19", "20") and len(text) == len(texts[0]) for text in texts)
    if pattern and alike and all(map(stamp_reader(pattern), texts)):
        return pattern
    values = sample.numbers(column)
    low, high = float(values.min()), float(values.max())
    for style in ("epoch", "epoch-ms", "epoch-us", "epoch-ns"):
        if _EPOCH_RANGE[0] <= low * UNITS[style] and high * UNITS[style] <= _EPOCH_RANGE[1]:
            return style
    if _EXCEL_RANGE[0] <= low and high <= _EXCEL_RANGE[1]:
        raise sample.error(
            0,
            column,
            f"{quoted(texts[0])} may be a spreadsheet's serial date or a plain number; pass "
            "`time_format='excel'` or `time_format='number'`",
        )
    gaps = np.diff(np.unique(values))
    if len(gaps) and np.median(gaps) < 0.9 / SECOND:
        raise sample.error(0, column, "times differ by less than a millionth; use a smaller unit")
    return "number"
