"""The time of each row, from one column or from its parts in several."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime, timezone
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from driftline.tables.block import Block
from driftline.tables.cells.dates import DAY, HOUR, SECOND
from driftline.tables.cells.kinds import as_written, quoted
from driftline.tables.times import parts
from driftline.tables.times.patterns import counts_weeks, write_by_pattern
from driftline.tables.times.styles import (
    STYLE_WORDS,
    UNITS,
    find_style,
    holds_intervals,
    stamp_reader,
    stamp_texts,
)
from driftline.tables.times.zones import EPOCH, MICROSECOND, Zone

_EXCEL_1970 = 25_569
_CALENDAR_RANGE = tuple((datetime(year, 1, 1) - EPOCH) // MICROSECOND for year in (2, 9999))


class Stamps(NamedTuple):
    """Microseconds since 1970 in UTC (wall time if naive), and what to add to get wall time.

    A local time that came twice is read as its first pass, and `repeats` says how much later the
    second was. For any other time it is 0.
    """

    instants: np.ndarray
    offsets: np.ndarray
    repeats: np.ndarray


@dataclass(frozen=True)
class StampFormat:
    """`style` is a key of `STYLE_WORDS` or a `strptime` pattern.

    `hourly` says that the distinct times of the sample were an hour or more apart, and
    `intervals` that a cell holds a start and an end.
    """

    columns: tuple[str, ...]
    style: str
    has_offsets: bool = False
    time_zone: str | None = None
    dates_only: bool = False
    hourly: bool = False
    intervals: bool = False

    @classmethod
    def decide(
        cls,
        sample: Block,
        columns: tuple[str, ...],
        time_format: str | None = None,
        time_zone: str | None = None,
    ) -> "StampFormat":
        parts.check_count(columns)
        if time_format is not None and "%" not in time_format and time_format not in STYLE_WORDS:
            raise ValueError(
                f"`time_format` takes a pattern such as '%d/%m/%Y %H:%M', or one of "
                f"{', '.join(STYLE_WORDS)}; not {time_format!r}"
            )
        columns, is_pattern = tuple(columns), "%" in (time_format or "")
        if len(columns) > 1:
            columns = parts.in_order(sample, columns, only_clock=is_pattern)
        intervals = holds_intervals(sample, columns)
        style = time_format or find_style(sample, columns, intervals=intervals)
        if len(columns) > 1 and style in (*UNITS, "weeks", "months"):
            raise ValueError(f"`time_format={style!r}` reads one column, but `time` names more")
        if len(columns) == 1 and style in parts.PART_STYLES:
            raise ValueError(f"`time_format={style!r}` reads two columns, but `time` names one")
        walls, offsets = cls(columns, style, intervals=intervals)._read(sample)
        found = cls(
            columns,
            style,
            has_offsets=bool(offsets) and offsets[0] is not None,
            time_zone=time_zone,
            dates_only=not (walls % DAY).any(),
            hourly=bool((np.diff(np.unique(walls)) >= HOUR).all()),
            intervals=intervals,
        )
        if time_zone is not None and not found.is_calendar:
            raise ValueError(f"`time_zone` needs dates, but {found.describe()[0]}")
        found.parse(sample)
        return found

    @property
    def is_calendar(self) -> bool:
        return self.style not in ("number", "duration")

    def counts_like(self, other: "StampFormat") -> bool:
        """Whether instants that the two read can be compared."""
        same_zone = self.time_zone is not None or self.has_offsets == other.has_offsets
        return self.is_calendar and other.is_calendar and same_zone

    @cached_property
    def _zone(self) -> Zone | None:
        return None if self.time_zone is None else Zone(self.time_zone)

    def parse(self, block: Block) -> Stamps:
        walls, written = self._read(block)
        if self._zone is not None:
            return self._localize(block, self._zone, walls, written)
        if written.count(None) != (0 if self.has_offsets else len(written)):
            index = [offset is None for offset in written].index(self.has_offsets)
            cause = "some times have an offset from UTC and others none; pass `time_zone`"
            raise block.error(index, self.columns[-1], cause)
        offsets = np.array(written, np.int64) if self.has_offsets else np.zeros_like(walls)
        return Stamps(walls - offsets, offsets, np.zeros_like(walls))

    def _localize(
        self, block: Block, zone: Zone, walls: np.ndarray, written: list[int | None]
    ) -> Stamps:
        stamps = np.empty((len(walls), 3), np.int64)
        for index, (wall, offset) in enumerate(zip(walls.tolist(), written, strict=True)):
            if offset is not None:
                stamps[index] = wall - offset, zone.offset_at(wall - offset), 0
                continue
            before, after = zone.offsets_of(wall)
            if before < after:
                raise block.error(
                    index,
                    self.columns[-1],
                    f"the clocks of {self.time_zone} skipped {EPOCH + wall * MICROSECOND}; if "
                    "these times ignore daylight saving, leave out `time_zone`",
                )
            stamps[index] = wall - before, before, before - after
        return Stamps(*stamps.T)

    def _read(self, block: Block) -> tuple[np.ndarray, list[int | None]]:
        """Wall times, and the offsets that are written."""
        if self.style in UNITS:
            return self._read_numbers(block), [0 if "epoch" in self.style else None] * len(block)
        texts = stamp_texts(block, self.columns, self.style, intervals=self.intervals)
        read = cache(stamp_reader(self.style))  # A fleet has each stamp once for every series.
        stamps = [stamp for stamp in map(read, texts) if stamp is not None]
        if len(stamps) < len(texts):
            index = next(index for index, text in enumerate(texts) if read(text) is None)
            raise self._unreadable(block, index, texts[index])
        walls = np.array([wall for wall, _ in stamps], np.int64)
        for index in np.flatnonzero(
            (walls < _CALENDAR_RANGE[0]) | (walls > _CALENDAR_RANGE[1])
        ).tolist():
            # Databases write the years 1 and 9999 for a date that is not known.
            raise block.error(index, self.columns[0], f"{quoted(texts[index])} is out of range")
        return walls, [offset for _, offset in stamps]

    def _unreadable(self, block: Block, index: int, text: str) -> ValueError:
        for column in self.columns:
            if block.format.missing.covers(block.cells(column)[index]):
                return block.error(index, column, "the time is missing")
        return block.error(
            index,
            self.columns[0],
            f"{quoted(text.replace('|', ' '))} cannot be read among {self._style_words()}; "
            "correct it, or pass `time_format` with a pattern such as '%d/%m/%Y %H:%M'",
        )

    def _read_numbers(self, block: Block) -> np.ndarray:
        column = self.columns[0]
        values = block.numbers(column) - (_EXCEL_1970 if self.style == "excel" else 0)
        low, high = _CALENDAR_RANGE if self.is_calendar else (-(2**62), 2**62)
        unit = UNITS[self.style]
        for index in np.flatnonzero(~((low / unit < values) & (values < high / unit))).tolist():
            cause = f"out of range for {self._style_words()}; pass another `time_format`"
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
        """A time in ISO 8601, or as a week, a number or a duration if the table has those."""
        instant, offset = int(instant), int(offset)
        if self.style == "number":
            return as_written(instant / SECOND)
        if self.style == "duration":
            minutes, rest = divmod(instant, 60 * SECOND)
            seconds = f"{rest / SECOND:09.6f}".removesuffix(".000000")
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds}"
        moment = EPOCH + (instant + offset) * MICROSECOND
        if self._week_pattern and self._starts_week(moment):
            return write_by_pattern(moment, self._week_pattern)
        if self.has_offsets or self.time_zone:
            return moment.replace(tzinfo=timezone(offset * MICROSECOND)).isoformat(" ")
        return str(moment.date() if self.dates_only and instant % DAY == 0 else moment)

    def cells(self, instant: int, offset: int = 0) -> tuple[str, ...]:
        """A time as one text for each of the `columns`."""
        count = len(self.columns)
        if self.style in parts.PART_STYLES:
            moment = EPOCH + (int(instant) + int(offset)) * MICROSECOND
            return parts.split(moment, self.style, count)
        text = self.render(instant, offset)
        if count == 1:
            return (text,)
        day, _, clock = text.partition(" ")
        return (
            (day, *(clock or "00:00:00").split(":")[: count - 1])
            if count > 2
            else (day, clock or "00:00:00")
        )

    def of_steps(self, length: int) -> "StampFormat":
        """The format in which the starts of steps of this length are written, and read back."""
        is_weekly = self.style in ("weeks", "%G%V") and length % (7 * DAY) == 0
        if self.style in parts.PART_STYLES or is_weekly or not self.is_calendar:
            return replace(self, intervals=False)
        has_offsets = self.has_offsets or self.time_zone is not None
        return StampFormat(self.columns, "dates", has_offsets, self.time_zone, length >= DAY)

    @cached_property
    def _week_pattern(self) -> str | None:
        if self.style in ("weeks", "year-week"):
            return "%G-W%V"
        return self.style if len(self.columns) == 1 and counts_weeks(self.style) else None

    def _starts_week(self, moment: datetime) -> bool:
        first_day = 6 if "%U" in self.style else 0
        return moment.weekday() == first_day and moment.time() == EPOCH.time()

    def remedy_for_step_back(self, microseconds: int) -> str:
        """Words to add to the refusal of a stamp that goes back, if summer time may be why."""
        is_naive = self.is_calendar and not self.has_offsets and self.time_zone is None
        if is_naive and abs(microseconds) <= HOUR:
            return "; if the clocks went back, pass `time_zone`, such as `time_zone='Europe/Rome'`"
        return ""

    def _style_words(self) -> str:
        if self.style == "%G%V":
            return STYLE_WORDS["weeks"]
        return STYLE_WORDS.get(self.style, f"times like {self.style!r}")

    def describe(self) -> list[str]:
        zone = f", in {self.time_zone}" if self.time_zone else ""
        if self.has_offsets and not zone:
            zone = ", in UTC" if self.style in UNITS else ", with offsets from UTC"
        starts = ", at the start of each interval" if self.intervals else ""
        return [f"time in {' and '.join(self.columns)}: {self._style_words()}{starts}{zone}"]

    def to_tree(self) -> dict[str, Any]:
        return {**asdict(self), "columns": list(self.columns)}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "StampFormat":
        return cls(**{**tree, "columns": tuple(tree["columns"])})
