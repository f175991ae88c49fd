"""How a time column is written, decided on the leading sample."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta

import numpy as np

from driftline.tables.block import Block
from driftline.tables.cells.dates import DAY, ORDERS, SECOND, read_clock, read_stamp
from driftline.tables.cells.kinds import quoted
from driftline.tables.times.zones import EPOCH, MICROSECOND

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
} | {order: f"dates, {order.replace('-', ' ')}" for order in ORDERS}
# An order wins if its largest gap, over its usual one, is small, and ten times less than the rest.
_EVEN_JUMP = 3
_CLEAR_JUMP = 10


def stamp_texts(block: Block, columns: tuple[str, ...]) -> list[str]:
    texts = [" ".join(cell.split()) for cell in block.cells(columns[0])]
    if len(columns) == 1:
        return texts
    # A spreadsheet's date carries a midnight of its own.
    dates = (text.removesuffix("T00:00:00").removesuffix(" 00:00:00") for text in texts)
    clocks = (" ".join(cell.split()) or "?" for cell in block.cells(columns[1]))
    # A bare 130 is 01:30.
    clocks = (clock.zfill(4) if len(clock) == 3 else clock for clock in clocks)
    return [f"{date} {clock}" for date, clock in zip(dates, clocks, strict=True)]


def stamp_reader(style: str) -> Callable[[str], tuple[int, int | None] | None]:
    def by_pattern(text: str) -> tuple[int, int | None] | None:
        try:
            moment = datetime.strptime(text, style)
        except (ValueError, re.error):
            return None
        offset: timedelta | None = moment.utcoffset()
        wall = (moment.replace(tzinfo=None) - EPOCH) // MICROSECOND
        return wall, None if offset is None else offset // MICROSECOND

    def without_order(text: str) -> tuple[int, int | None] | None:
        stamp = read_stamp(text, "day-first")
        return stamp if text[:4].isdigit() or stamp == read_stamp(text, "month-first") else None

    if style in ORDERS:
        return lambda text: read_stamp(text, style)
    if style == "duration":
        return read_clock
    return without_order if style == "dates" else by_pattern


def date_then_clock(sample: Block, columns: tuple[str, ...]) -> tuple[str, ...]:
    first = sample.cells(columns[0])[:1]
    is_clock = first and ":" in first[0] and read_clock(first[0].strip())
    return columns[::-1] if is_clock else columns


def find_style(sample: Block, columns: tuple[str, ...]) -> str:
    texts = stamp_texts(sample, columns)
    if not texts:
        return "dates"
    if len(columns) == 1 and sample.format.kinds[columns[0]] == "number":
        return _numeric_style(sample, columns[0], texts)
    if len(columns) == 1 and ":" in texts[0] and read_clock(texts[0]):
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


def _is_open(text: str) -> bool:
    """Whether a date's form leaves the order open, even if its value, such as 03/03, does not."""
    return re.match(r"\D*\d\d?[-/.] ?\d\d?[-/.]", text) is not None


def _settle_order(sample: Block, column: str, first: str, walls: dict[str, np.ndarray]) -> str:
    """The one order in which time runs on, or runs far more evenly than in any other."""
    if not re.match(r"\d\d[-/.]\w\w\w?[-/.]\d\d(?!\d)", first) and len(walls) > 1:
        walls.pop("year-first", None)
    # Between points, or beside a month's name, the day comes first unless the dates say otherwise.
    has_custom = "day-first" in walls and (re.match(r"\d\d?\.", first) or not _is_open(first))
    if has_custom:
        walls.pop("month-first", None)
    forward = {order: times for order, times in walls.items() if (np.diff(times) >= 0).all()}
    jumps = {order: _largest_jump(times) for order, times in (forward or walls).items()}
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
