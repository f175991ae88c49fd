"""A series' regular grid: which step each stamp falls on.

The step is found from the series' own stamps as they arrive, never from later ones, so neither
another series nor the place where a run was cut can change it.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from math import gcd
from statistics import median_low

import numpy as np

from driftline.features.calendar import DAY, HOUR, MINUTE, MONTH, SECOND, WEEK, YEAR
from driftline.features.days import working_day_number
from driftline.numerics.arrays import Integers

SETTLING_INTERVALS = 32
_MOST_SKIPPED = 16  # Steps in the usual interval, on a grid whose steps are mostly skipped.

_UNITS = {
    **dict.fromkeys(("ms",), SECOND // 1000),
    **dict.fromkeys(("s", "sec", "second", "seconds"), SECOND),
    **dict.fromkeys(("min", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    "b": DAY,
    **dict.fromkeys(("w", "week", "weeks"), WEEK),
    **dict.fromkeys(("mo", "month", "months"), MONTH),
    **dict.fromkeys(("y", "year", "years"), YEAR),
}
_USUAL_STEPS = (
    *(count * SECOND // 1000 for count in (1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500)),
    *(
        count * unit
        for unit in (SECOND, MINUTE)
        for count in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)
    ),
    *(count * HOUR for count in (1, 2, 3, 4, 6, 8, 12, 24, 168)),
    *(count * MONTH for count in (1, 2, 3, 4, 6, 12)),
)


@dataclass(frozen=True)
class Span:
    """A length of time as typed: a bare number, or one with a unit such as 2d."""

    amount: float
    unit: int | None
    working: bool = False  # The unit is a day from Monday to Friday.

    @classmethod
    def parse(cls, option: str, text: str) -> "Span":
        match = re.fullmatch(r"(\d{1,12}(?:\.\d*)?|\.\d+)\s*([a-z]*)", text.strip().lower())
        if match is None or (match[2] and match[2] not in _UNITS):
            raise ValueError(
                f"{option} takes a number, or one with a unit (ms, s, min, h, d, B, w, mo, y) "
                f"such as 2d, not {text!r}"
            )
        span = cls(float(match[1]), _UNITS.get(match[2]), match[2] == "b")
        if span.working and not span.amount.is_integer():
            raise ValueError(f"{option} counts whole working days, not {text}")
        if span.unit and span.microseconds > 1000 * YEAR:
            raise ValueError(f"{option} must be at most 1,000 years, not {text}")
        return span

    @property
    def microseconds(self) -> int:
        """A bare number is in the units of a numeric time column, which are read as seconds."""
        return round(self.amount * (self.unit or SECOND))

    def check_clock(self, option: str, *, is_calendar: bool) -> None:
        if self.unit is not None and not is_calendar:
            raise ValueError(f"{option} with a unit needs `time` to name a column of dates")


def ticks(step: str | None, instants: Integers, offsets: Integers) -> Integers:
    """The times that a clock with this typed `step` counts. Working days leave weekends out."""
    if step is None or not Span.parse("`step`", step).working:
        return instants
    return working_day_number((instants + offsets) // DAY) * DAY


def describe_step(step: int, *, is_calendar: bool) -> str:
    if not is_calendar:
        return f"{step / SECOND:.6g}"
    if 0 < step < MONTH and MONTH % step == 0 and step > WEEK:
        return f"1/{MONTH // step}mo"
    for name in ("y", "mo", "w", "d", "h", "min", "s"):
        if step % _UNITS[name] == 0:
            return f"{step // _UNITS[name]}{name}"
    return f"{step / SECOND:.6g}s"


@dataclass
class Clock:
    """Positions on the grid, counted from 0 at the first row.

    `step` is in microseconds, and 0 while unknown. Until it has `settled` it follows
    the intervals so far; from then on the grid is fixed, with the position `anchor_position`
    at the instant `anchor`.
    """

    step: int = 0
    settled: bool = False
    position: int = -1
    instant: int = 0
    anchor: int = 0
    anchor_position: int = 0
    intervals: list[int] = field(default_factory=list)

    @classmethod
    def start(cls, step: str | None) -> "Clock":
        """A clock with the step that was typed, or one that will find its own."""
        return cls(Span.parse("`step`", step).microseconds, settled=True) if step else cls()

    def place(self, instants: Integers, *, is_calendar: bool) -> Integers:
        """Move on to each of `instants`, which never go back, and give their positions."""
        positions = np.empty(len(instants), np.int64)
        done = 0
        while done < len(instants) and (self.position < 0 or not self.settled):
            positions[done] = self._place_early(int(instants[done]), is_calendar)
            done += 1
        if done < len(instants):
            steps = (instants[done:] - self.anchor + self.step // 2) // self.step
            positions[done:] = self.anchor_position + steps
            self.position, self.instant = int(positions[-1]), int(instants[-1])
        return positions

    def place_one(self, instant: int, *, is_calendar: bool) -> int:
        if self.position < 0 or not self.settled:
            return self._place_early(instant, is_calendar)
        steps = (instant - self.anchor + self.step // 2) // self.step
        self.position, self.instant = self.anchor_position + steps, instant
        return self.position

    def _place_early(self, instant: int, is_calendar: bool) -> int:
        if self.position < 0:
            self.position, self.anchor = 0, instant
        elif instant > self.instant:
            self.intervals.append(instant - self.instant)
            self.step = likely_step(tuple(self.intervals), is_calendar)
            steps = (instant - self.anchor + self.step // 2) // self.step
            if steps:
                self.position = self.anchor_position = self.position + steps
                self.anchor = instant
            if len(self.intervals) == SETTLING_INTERVALS:
                self.settled, self.intervals = True, []
        self.instant = instant
        return self.position


@lru_cache(4096)  # The series of a fleet mostly share their stamps.
def likely_step(intervals: tuple[int, ...], is_calendar: bool) -> int:
    """The usual interval, unless the rows skip steps of a finer grid."""
    middle = median_low(intervals)
    if min(intervals) == max(intervals):
        return middle
    if is_calendar and (step := _part_of_month(intervals) or _finer_step(intervals, middle)):
        return step
    near = [interval for interval in intervals if abs(interval - middle) <= middle / 4]
    mean = round(sum(near) / len(near))
    if not is_calendar or all(interval == middle for interval in near):
        return mean
    # Unequal intervals come from a logger's jitter, clock changes or the lengths of months.
    usual = min(_USUAL_STEPS, key=lambda step: abs(step - mean))
    return usual if abs(usual - mean) <= mean / 20 else mean


def _part_of_month(intervals: tuple[int, ...]) -> int:
    """The step of rows on two to four set days of each month, or 0."""
    if min(intervals) < 4 * DAY:
        return 0
    for count in (2, 3, 4):
        days = [round(total / DAY) for total in _running_sums(intervals, count)]
        monthly = [each for each in days if 27 <= each <= 34]
        if 31 in days and 3 * len(monthly) >= 2 * len(days) and median_low(monthly) >= 30:
            return MONTH // count
    return 0


def _finer_step(intervals: tuple[int, ...], middle: int) -> int:
    """The grid of sales that omit days, or of rows at set hours or on set weekdays; or 0."""
    if all((interval + HOUR) % DAY <= 2 * HOUR for interval in intervals) and middle > 2 * HOUR:
        # The clocks may have changed.
        intervals = tuple(max(1, round(interval / DAY)) * DAY for interval in intervals)
        middle = median_low(intervals)
    finest = gcd(*intervals)
    if finest not in _USUAL_STEPS or finest * _MOST_SKIPPED < middle or finest == middle:
        return 0
    is_uneven = 4 * intervals.count(middle) <= 3 * len(intervals) and finest >= HOUR // 2
    if is_uneven and any(
        len(sums := _running_sums(intervals, count)) >= count and median_low(sums) in (DAY, WEEK)
        for count in range(2, 9)
    ):
        return finest
    # Jitter leaves no interval as short as half a step.
    short = [interval for interval in intervals if 2 * interval <= middle]
    return finest if len(short) >= 3 and (finest >= DAY or finest in short) else 0


def _running_sums(intervals: tuple[int, ...], count: int) -> list[int]:
    return [sum(intervals[end - count : end]) for end in range(count, len(intervals) + 1)]
