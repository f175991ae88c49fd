"""The steps to which rows are aggregated: numbered, and each known by its start."""

from collections import Counter
from itertools import pairwise
from math import gcd

import numpy as np

from driftline.features import days
from driftline.features.calendar import DAY, HOUR, MINUTE, MONTH, WEEK, YEAR
from driftline.numerics.arrays import Floats, Integers
from driftline.streams.clock import SETTLING_INTERVALS, Span, describe_step
from driftline.tables.times.stamps import StampFormat
from driftline.tables.times.zones import Zone

_FINEST_SPARSE_STEP = 15 * MINUTE


class Grid:
    """Steps of over an hour follow the wall clock. Those of a fixed length start at `anchor`."""

    def __init__(self, step: str, anchor: int, stamps: StampFormat) -> None:
        span = Span.parse("`step`", step)
        self.length, self.anchor = span.microseconds, anchor
        self._months = self.length // MONTH if span.unit in (MONTH, YEAR) else 0
        if span.unit in (MONTH, YEAR) and self.length % MONTH:
            raise ValueError(f"rows are aggregated to whole months, not to `step={step!r}`")
        self._working_days = int(span.amount) if span.working else 0
        self._zone = stamps.time_zone and Zone(stamps.time_zone)

    def steps(self, instants: Integers, offsets: Integers) -> Integers:
        walls = instants + offsets
        if self._months:
            return days.month_of(walls // DAY) // self._months
        if self._working_days:
            return days.working_day_number(walls // DAY) // self._working_days
        if self.length <= HOUR:
            walls = instants + offsets % HOUR  # So autumn's repeated hour is two hours.
        return (walls - self.anchor) // self.length

    def phases(self, instants: Integers, offsets: Integers) -> Floats:
        """How far into its step each time lies, as a share of the step."""
        walls = instants + offsets
        if self._months:
            first = days.first_day(self.steps(instants, offsets) * self._months)
            return (walls - first * DAY) / self.length
        return (walls - self.anchor) % self.length / self.length

    def start(self, step: int, offset: int) -> tuple[int, int]:
        """A step's first instant and its offset, given the `offset` of a row near it."""
        step, offset = int(step), int(offset)
        if self._months:
            wall = int(days.first_day(np.array([step * self._months]))[0]) * DAY
        elif self._working_days:
            wall = int(days.working_day(np.array([step * self._working_days]))[0]) * DAY
        else:
            wall = self.anchor + step * self.length
        if self.length <= HOUR:
            instant = wall - offset % HOUR
            return instant, self._zone.offset_at(instant) if self._zone else offset
        offset = self._zone.offsets_of(wall)[0] if self._zone else offset
        return wall - offset, offset


def first_anchor(wall: int, stamps: StampFormat, *, from_monday: bool) -> int:
    """Midnight before the first row; 0 for times without a calendar."""
    day = np.array([wall // DAY])
    return int((day - from_monday * days.weekday(day))[0]) * DAY if stamps.is_calendar else 0


def plain_step(walls: Integers, keys: list[str], stamps: StampFormat) -> str | None:
    """The step that the leading rows keep to, if they show one."""
    times: dict[str, set[int]] = {}
    for key, wall in zip(keys, walls.tolist(), strict=True):
        times.setdefault(key, set()).add(wall)
    pairs = [pair for each in times.values() for pair in pairwise(sorted(each))]
    ends = np.array(pairs[:SETTLING_INTERVALS], np.int64).reshape(-1, 2)
    intervals = np.diff(ends).ravel().tolist()
    if stamps.is_calendar and len(walls) and not (walls % DAY).any():
        return _step_of_dates(ends // DAY)
    if len(intervals) < 2:
        return None
    (usual, count), finest = Counter(intervals).most_common(1)[0], gcd(*intervals)
    if 2 * count > len(intervals) or (finest in intervals and finest >= _FINEST_SPARSE_STEP):
        step = usual if 2 * count > len(intervals) else finest
        return describe_step(step, is_calendar=stamps.is_calendar)
    return None


def _step_of_dates(ends: Integers) -> str:
    if len(ends) < 2:
        return "1d"
    if not np.ptp(days.day_of_month(ends)) or not days.days_left(ends).any():
        return describe_step(MONTH * gcd(*np.diff(days.month_of(ends)).ravel()), is_calendar=True)
    return "1d" if (np.diff(ends) * DAY % WEEK).any() else "1w"
