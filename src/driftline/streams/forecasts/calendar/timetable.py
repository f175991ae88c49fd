"""What a series' rows have shown of its calendar, and the steps to come that follow from it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from driftline.features import days as dates
from driftline.features.calendar import DAY, HOUR, MINUTE, WEEK
from driftline.models.forecaster import MAX_HORIZON
from driftline.numerics.arrays import Integers
from driftline.streams.forecasts.calendar.closures import closed_steps
from driftline.streams.forecasts.calendar.grid import Grid, counts_months
from driftline.tables.times.zones import Zone

# Clocks change by an hour at most, and seldom. Other offsets only spell the same clock differently.
_CHANGES_APART = 20 * DAY
_STAMPS_KEPT = 48
_WEEKS_KEPT, _MOST_STEPS_KEPT = 4, 25_000


class Upcoming(NamedTuple):
    """The rows of a forecast: their times, and each one's step of the model, counted from 1."""

    steps: Integers
    instants: Integers
    offsets: Integers


def follows_wall_clock(step: int) -> bool:
    """Shorter steps have no daily season, and whole days hardly feel a change of the clocks."""
    return MINUTE // 2 <= step < DAY


@dataclass
class Timetable:
    """`shift` adds up the changes of the clocks, the last of them first seen at `shifted_at`.

    `has_row` tells of the latest steps, and is empty while none of them lacks a row. `holidays`
    says of each, by name, whether it had rows the last time.
    """

    shift: int = 0
    shifted_at: int | None = None
    offset: int | None = None
    day: int | None = None
    has_row: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    stamp_days: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    holidays: dict[str, bool] = field(default_factory=dict)

    def follow_clocks(self, instants: Integers, offsets: Integers) -> Integers:
        """Move on through the rows, and give their instants with the clocks' changes added."""
        shifts = np.full(len(instants), self.shift)
        changes = np.diff(offsets, prepend=offsets[0] if self.offset is None else self.offset)
        for row in np.flatnonzero(changes).tolist():
            instant = int(instants[row])
            is_apart = self.shifted_at is None or instant - self.shifted_at >= _CHANGES_APART
            if is_apart and abs(changes[row]) <= HOUR:
                self.shift += int(changes[row])
                shifts[row:] = self.shift
            self.shifted_at = instant
        self.offset = int(offsets[-1])
        return instants + shifts

    def note_steps(self, has_row: np.ndarray, earlier: int, step: int) -> None:
        """Take the next steps, after so many `earlier` ones."""
        if len(self.has_row) or not has_row.all():
            kept = int(np.clip(_WEEKS_KEPT * WEEK // step, 200, _MOST_STEPS_KEPT))
            before = self.has_row if len(self.has_row) else np.ones(min(earlier, kept), bool)
            latest = np.append(before, has_row)[-kept:]
            self.has_row = latest[:0] if latest.all() else latest

    def note_days(self, days: Integers, step: int, region: str | None) -> None:
        """Take the days of the next rows."""
        if counts_months(step):
            self.stamp_days = np.union1d(self.stamp_days, days)[-_STAMPS_KEPT:]
        if region is None or step > DAY:
            return
        days = days if self.day is None else np.append(self.day, days)
        self.day = int(days[-1])
        marked, names = dates.holidays_around(region, days)
        had_rows = np.isin(marked, days)
        # A weekend may have had no rows in any case.
        tells = had_rows | (dates.weekday(marked) < dates.SATURDAY)
        tells &= (days[0] <= marked) & (marked < days[-1])
        self.holidays = self.holidays | dict(
            zip(names[tells], had_rows[tells].tolist(), strict=True)
        )

    def upcoming(
        self,
        grid: Grid,
        horizon: int,
        *,
        offset: int = 0,
        zone: Zone | None = None,
        real_time: bool = False,
        given: Integers | tuple[()] = (),
        behind: int = 0,
    ) -> Upcoming:
        """The next open steps. Any that the table has `given` a row is open.

        Steps of an hour or less count real time, and longer ones keep to the wall clock, unless
        they are parts of a day in a table of `real_time`. The origin is `behind` the model by some
        steps during the second pass of a repeated hour.
        """
        real_time = grid.step <= HOUR or (real_time and grid.step < DAY)
        count = horizon
        while True:
            rows = _after(grid, count, offset, zone, real_time=real_time)
            if (steps := rows.steps - behind).min() < 1 or behind:
                # The model has passed this hour. The next day's stands in, unless rows give inputs.
                later = 1 if len(given) else steps + DAY // grid.step
                rows = rows._replace(steps=np.where(steps < 1, later, steps))
            closed = closed_steps(self.has_row, grid.whole_cycles, rows.steps)
            if grid.holidays is not None and grid.step <= DAY:
                closed |= self._closed_holidays(grid, (rows.instants + rows.offsets) // DAY)
            if not closed.any():
                return Upcoming(*(each[:horizon] for each in rows))
            kept = np.flatnonzero(~closed | np.isin(rows.steps, given))[:horizon]
            if len(kept) == horizon:
                return Upcoming(*(each[kept] for each in rows))
            if count == MAX_HORIZON:
                raise ValueError(
                    f"`horizon={horizon}` spans more than {MAX_HORIZON:,} steps, closed or open"
                )
            count = min(4 * count + 8, MAX_HORIZON)

    def _closed_holidays(self, grid: Grid, days: Integers) -> np.ndarray:
        """Each is as it was the last time. One not yet seen is as most were."""
        assert grid.holidays is not None
        marked, names = dates.holidays_around(grid.holidays, days)
        seen = list(self.holidays.values())
        usual = 2 * sum(seen) >= len(seen) if seen else not grid.working
        is_open = np.array([self.holidays.get(name, usual) for name in names], bool)
        return np.isin(days, marked[~is_open])

    def to_tree(self) -> dict[str, Any]:
        """Only what has been noted, as most series have little."""
        return {
            name: value
            for name, value in vars(self).items()
            if (len(value) if isinstance(value, np.ndarray | dict) else value is not None)
        }


def _after(grid: Grid, count: int, offset: int, zone: Zone | None, *, real_time: bool) -> Upcoming:
    steps = np.arange(1, count + 1)
    walls = grid.walls(steps)
    instants = walls - offset
    if zone is None:
        return Upcoming(steps, instants, np.full(count, offset))
    if not real_time:
        instants = np.array([wall - zone.offsets_of(wall)[0] for wall in walls.tolist()])
    offsets = np.array([zone.offset_at(each) for each in instants.tolist()])
    if real_time and follows_wall_clock(grid.step):
        steps += (offsets - offset + grid.step // 2) // grid.step
    return Upcoming(steps, instants, offsets)
