"""A series' regular grid: which step each stamp falls on.

The step is found from the series' own stamps as they arrive, never from later ones, so neither
another series nor the place where a run was cut can change it.
"""

import re
from dataclasses import dataclass, field
from statistics import median_low

import numpy as np

from driftline.features.calendar import DAY, HOUR, MINUTE, MONTH, SECOND, WEEK, YEAR
from driftline.numerics.arrays import Integers

SETTLING_INTERVALS = 32

_UNITS = {
    **dict.fromkeys(("ms",), SECOND // 1000),
    **dict.fromkeys(("s", "sec", "second", "seconds"), SECOND),
    **dict.fromkeys(("min", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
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

    @classmethod
    def parse(cls, option: str, text: str) -> "Span":
        match = re.fullmatch(r"(\d{1,12}(?:\.\d*)?|\.\d+)\s*([a-z]*)", text.strip().lower())
        if match is None or (match[2] and match[2] not in _UNITS):
            raise ValueError(
                f"{option} takes a number, or one with a unit (ms, s, min, h, d, w, mo, y) "
                f"such as 2d, not {text!r}"
            )
        span = cls(float(match[1]), _UNITS.get(match[2]))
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


def describe_step(step: int, *, is_calendar: bool) -> str:
    if not is_calendar:
        return f"{step / SECOND:.6g}"
    for name in ("y", "mo", "w", "d", "h", "min", "s"):
        if step % _UNITS[name] == 0:
            return f"{step // _UNITS[name]}{name}"
    return f"{step / SECOND:.6g}s"


@dataclass
class Clock:
    """Positions on the grid, counted from 0 at the first row.

    `step` is in microseconds, and 0 while unknown. Until it has `settled` it is the median of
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

    def _place_early(self, instant: int, is_calendar: bool) -> int:
        if self.position < 0:
            self.position, self.anchor = 0, instant
        elif instant > self.instant:
            self.intervals.append(instant - self.instant)
            self.step = _likely_step(self.intervals, is_calendar)
            steps = (instant - self.anchor + self.step // 2) // self.step
            if steps:
                self.position = self.anchor_position = self.position + steps
                self.anchor = instant
            if len(self.intervals) == SETTLING_INTERVALS:
                self.settled, self.intervals = True, []
        self.instant = instant
        return self.position


def _likely_step(intervals: list[int], is_calendar: bool) -> int:
    middle = median_low(intervals)
    near = [interval for interval in intervals if abs(interval - middle) <= middle / 4]
    mean = round(sum(near) / len(near))
    if not is_calendar or all(interval == middle for interval in near):
        return mean
    # Unequal intervals come from a logger's jitter, clock changes or the lengths of months.
    usual = min(_USUAL_STEPS, key=lambda step: abs(step - mean))
    return usual if abs(usual - mean) <= mean / 20 else mean
