"""The time of each row, from one column or from a date and a time of day in two."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta, timezone
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from driftline.storage.block import Block
from driftline.storage.cells import as_written, quoted
from driftline.storage.dates import DAY, HOUR, ORDERS, SECOND, read_clock, read_stamp
from driftline.storage.zones import EPOCH, MICROSECOND, Zone

# Microseconds in one unit of a numeric column. A plain number is held as if it were seconds.
_UNITS = {
    "number": SECOND,
    "epoch": SECOND,
    "epoch-ms": 1_000,
    "epoch-us": 1,
    "epoch-ns": 0.001,
    "excel": DAY,
}
_EXCEL_1970 = 25_569
# Numbers that are taken for dates: seconds from 1990 to 2100, and serial days from 1990 to 2050.
_EPOCH_RANGE = (631_152_000 * SECOND, 4_102_444_800 * SECOND)
_EXCEL_RANGE = (32_874, 54_789)
_CALENDAR_RANGE = tuple((datetime(year, 1, 1) - EPOCH) // MICROSECOND for year in (2, 9999))
_PACKED = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_STYLE_WORDS = {
    "dates": "dates",
    "duration": "durations",
    "number": "plain numbers",
    "epoch": "seconds since 1970",
    "epoch-ms": "milliseconds since 1970",
    "epoch-us": "microseconds since 1970",
    "epoch-ns": "nanoseconds since 1970",
    "excel": "spreadsheet serial dates",
} | {order: f"dates, {order.replace('-', ' ')}" for order in ORDERS}
_CLEAR_JUMP = 10


class Stamps(NamedTuple):
    """Microseconds since 1970 in UTC (wall time if naive), and what to add to get wall time."""

    instants: np.ndarray
    offsets: np.ndarray


@dataclass(frozen=True)
class StampFormat:
    """`style` is a key of `_STYLE_WORDS` or a `strptime` pattern.

    `hourly` says that no two rows of the sample were less than an hour apart.
    """

    columns: tuple[str, ...]
    style: str
    has_offsets: bool = False
    time_zone: str | None = None
    dates_only: bool = False
    hourly: bool = False

    @classmethod
    def decide(
        cls,
        sample: Block,
        columns: tuple[str, ...],
        time_format: str | None = None,
        time_zone: str | None = None,
    ) -> "StampFormat":
        if len(columns) not in (1, 2):
            raise ValueError("--time takes one column, or a date and a time of day in two")
        if time_format is not None and "%" not in time_format and time_format not in _STYLE_WORDS:
            raise ValueError(
                f"--time-format takes a pattern such as '%d/%m/%Y %H:%M', or one of "
                f"{', '.join(_STYLE_WORDS)}; not {time_format!r}"
            )
        columns = _date_then_clock(sample, tuple(columns))
        style = time_format or _find_style(sample, columns)
        if len(columns) == 2 and style in _UNITS:
            raise ValueError(f"--time-format {style} reads one column, but --time names two")
        walls, offsets = cls(columns, style)._read(sample)
        found = cls(
            columns,
            style,
            has_offsets=bool(offsets) and offsets[0] is not None,
            time_zone=time_zone,
            dates_only=not (walls % DAY).any(),
            hourly=bool((np.abs(np.diff(walls)) >= HOUR).all()),
        )
        if time_zone is not None and not found.is_calendar:
            raise ValueError(f"--time-zone needs dates, but {found.describe()[0]}")
        replace(found).parse(sample)
        return found

    @property
    def is_calendar(self) -> bool:
        return self.style not in ("number", "duration")

    @cached_property
    def _zone(self) -> Zone | None:
        return None if self.time_zone is None else Zone(self.time_zone, hourly=self.hourly)

    def parse(self, block: Block) -> Stamps:
        """With a time zone, pass the blocks of a table in order, as `Zone` explains."""
        walls, written = self._read(block)
        if self._zone is not None:
            return self._localize(block, self._zone, walls, written)
        if written.count(None) != (0 if self.has_offsets else len(written)):
            index = [offset is None for offset in written].index(self.has_offsets)
            cause = "some times have an offset from UTC and others none; pass --time-zone"
            raise block.error(index, self.columns[-1], cause)
        offsets = np.array(written, np.int64) if self.has_offsets else np.zeros_like(walls)
        return Stamps(walls - offsets, offsets)

    def _localize(
        self, block: Block, zone: Zone, walls: np.ndarray, written: list[int | None]
    ) -> Stamps:
        instants, offsets = [], []
        for wall, offset, row in zip(walls.tolist(), written, block.rows.tolist(), strict=True):
            local = zone.offset_of(wall, row) if offset is None else zone.offset_at(wall - offset)
            if local is None:
                raise block.error(
                    len(offsets),
                    self.columns[-1],
                    f"the clocks of {self.time_zone} skipped {EPOCH + wall * MICROSECOND}; if "
                    "these times ignore daylight saving, leave out --time-zone",
                )
            instants.append(wall - (local if offset is None else offset))
            offsets.append(local)
        return Stamps(np.array(instants, np.int64), np.array(offsets, np.int64))

    def _read(self, block: Block) -> tuple[np.ndarray, list[int | None]]:
        """Wall times, and the offsets that are written."""
        if self.style in _UNITS:
            return self._read_numbers(block), [0 if "epoch" in self.style else None] * len(block)
        texts = _texts(block, self.columns)
        read = _reader(self.style)
        stamps = [stamp for stamp in map(read, texts) if stamp is not None]
        if len(stamps) < len(texts):
            index = next(index for index, text in enumerate(texts) if read(text) is None)
            raise self._unreadable(block, index, texts[index])
        return np.array([wall for wall, _ in stamps], np.int64), [offset for _, offset in stamps]

    def _unreadable(self, block: Block, index: int, text: str) -> ValueError:
        for column in self.columns:
            if block.format.missing.covers(block.cells(column)[index]):
                return block.error(index, column, "the time is missing")
        return block.error(
            index,
            self.columns[0],
            f"{quoted(text)} cannot be read among {self._style_words()}; correct it, or pass "
            "--time-format with a pattern such as '%d/%m/%Y %H:%M'",
        )

    def _read_numbers(self, block: Block) -> np.ndarray:
        column = self.columns[0]
        values = block.numbers(column) - (_EXCEL_1970 if self.style == "excel" else 0)
        low, high = _CALENDAR_RANGE if self.is_calendar else (-(2**62), 2**62)
        unit = _UNITS[self.style]
        for index in np.flatnonzero(~((low / unit < values) & (values < high / unit))).tolist():
            cause = f"out of range for {self._style_words()}; pass another --time-format"
            raise block.error(
                index, column, "the time is missing" if np.isnan(values[index]) else cause
            )
        if self.style == "excel":
            # A serial date is a rounded fraction of a day.
            return np.rint(values * (DAY // SECOND)).astype(np.int64) * SECOND
        if unit < 1:
            return np.rint(values * unit).astype(np.int64)
        whole = np.floor(values)
        return whole.astype(np.int64) * int(unit) + np.rint((values - whole) * unit).astype(
            np.int64
        )

    def render(self, instant: int, offset: int = 0) -> str:
        """A time in ISO 8601, or as a number or duration if the column holds those."""
        instant, offset = int(instant), int(offset)
        if self.style == "number":
            return as_written(instant / SECOND)
        if self.style == "duration":
            minutes, rest = divmod(instant, 60 * SECOND)
            seconds = f"{rest / SECOND:09.6f}".removesuffix(".000000")
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds}"
        moment = EPOCH + (instant + offset) * MICROSECOND
        if self.has_offsets or self.time_zone:
            return moment.replace(tzinfo=timezone(offset * MICROSECOND)).isoformat(" ")
        return str(moment.date() if self.dates_only and instant % DAY == 0 else moment)

    def remedy_for_step_back(self, microseconds: int) -> str:
        """Words to add to the refusal of a stamp that goes back, if summer time may be why."""
        is_naive = self.is_calendar and not self.has_offsets and self.time_zone is None
        if is_naive and abs(microseconds) <= HOUR:
            return "; if the clocks went back, pass --time-zone, such as --time-zone Europe/Rome"
        return ""

    def _style_words(self) -> str:
        return _STYLE_WORDS.get(self.style, f"times like {self.style!r}")

    def describe(self) -> list[str]:
        zone = f", in {self.time_zone}" if self.time_zone else ""
        if self.has_offsets and not zone:
            zone = ", in UTC" if self.style in _UNITS else ", with offsets from UTC"
        return [f"time in {' and '.join(self.columns)}: {self._style_words()}{zone}"]

    def to_tree(self) -> dict[str, Any]:
        return {**asdict(self), "columns": list(self.columns)}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "StampFormat":
        return cls(**{**tree, "columns": tuple(tree["columns"])})


def _texts(block: Block, columns: tuple[str, ...]) -> list[str]:
    texts = [" ".join(cell.split()) for cell in block.cells(columns[0])]
    if len(columns) == 1:
        return texts
    # A spreadsheet's date carries a midnight of its own.
    dates = (text.removesuffix("T00:00:00").removesuffix(" 00:00:00") for text in texts)
    clocks = (" ".join(cell.split()) or "?" for cell in block.cells(columns[1]))
    # A bare 130 is 01:30.
    clocks = (clock.zfill(4) if len(clock) == 3 else clock for clock in clocks)
    return [f"{date} {clock}" for date, clock in zip(dates, clocks, strict=True)]


def _reader(style: str) -> Callable[[str], tuple[int, int | None] | None]:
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
    return {"dates": without_order, "duration": read_clock}.get(style, by_pattern)  # type: ignore[return-value]


def _date_then_clock(sample: Block, columns: tuple[str, ...]) -> tuple[str, ...]:
    first = sample.cells(columns[0])[:1]
    is_clock = first and ":" in first[0] and read_clock(first[0].strip())
    return columns[::-1] if is_clock else columns


def _find_style(sample: Block, columns: tuple[str, ...]) -> str:
    texts = _texts(sample, columns)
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
    # No country puts the month first between points, nor the year first beside a month's name.
    if "day-first" in walls and (re.match(r"\d\d?\.", first) or not _is_open(first)):
        return "day-first"
    forward = {order: times for order, times in walls.items() if (np.diff(times) >= 0).all()}
    jumps = {order: _largest_jump(times) for order, times in (forward or walls).items()}
    best, *others = sorted(jumps, key=jumps.__getitem__)
    if all(jumps[other] >= _CLEAR_JUMP * jumps[best] for other in others):
        return best
    choices = " or ".join(f"--time-format {order}" for order in jumps)
    raise sample.error(
        0, column, f"nothing shows which part of {quoted(first)} is the day; pass {choices}"
    )


def _largest_jump(times: np.ndarray) -> float:
    gaps = np.diff(np.unique(times))
    return float(gaps.max() / np.median(gaps)) if len(gaps) else 1.0


def _numeric_style(sample: Block, column: str, texts: list[str]) -> str:
    pattern = _PACKED.get(len(texts[0]))
    alike = all(text[:2] in ("19", "20") and len(text) == len(texts[0]) for text in texts)
    if pattern and alike and all(map(_reader(pattern), texts)):
        return pattern
    values = sample.numbers(column)
    low, high = float(values.min()), float(values.max())
    for style in ("epoch", "epoch-ms", "epoch-us", "epoch-ns"):
        if _EPOCH_RANGE[0] <= low * _UNITS[style] and high * _UNITS[style] <= _EPOCH_RANGE[1]:
            return style
    if _EXCEL_RANGE[0] <= low and high <= _EXCEL_RANGE[1]:
        raise sample.error(
            0,
            column,
            f"{quoted(texts[0])} may be a spreadsheet's serial date or a plain number; pass "
            "--time-format excel or --time-format number",
        )
    return "number"
