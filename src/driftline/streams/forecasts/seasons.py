"""What a series' clock says of its seasons, and of the times of steps that have no row yet."""

from dataclasses import dataclass

import numpy as np

from driftline.features.calendar import DAY, MONTH, PERIODS
from driftline.numerics.arrays import Integers
from driftline.tables.times.zones import Zone

LONGEST_SEASON = 3000


def calendar_seasons(step: int) -> tuple[float, ...]:
    """The day, the week and the year in steps, shortest first, if of a useful length."""
    lengths = (round(period / step, 4) for period in PERIODS.values()) if step else ()
    return tuple(length for length in lengths if 2 <= length <= LONGEST_SEASON)


def day_of_month(walls: Integers) -> Integers:
    """Counted from 0."""
    return walls // DAY - _first_day(_month(walls))


@dataclass(frozen=True)
class Origin:
    """The time of a series' last known value. `latest_day` of the month is over all its rows."""

    instant: int
    offset: int
    step: int
    latest_day: int
    is_calendar: bool
    time_zone: str | None

    def after(self, steps: Integers) -> tuple[Integers, Integers]:
        """Instants and offsets so many steps on. Whole days and months follow the wall clock."""
        if abs(self.instant) + int(np.abs(steps).max()) * self.step >= 2**62:
            raise OverflowError
        offsets = np.full(len(steps), self.offset)
        instants = self.instant + steps * self.step
        by_months = self.is_calendar and self.step % MONTH == 0
        if by_months:
            instants = self._months_on(steps * (self.step // MONTH)) - self.offset
        if self.time_zone is None:
            return instants, offsets
        zone = Zone(self.time_zone)
        if by_months or self.step % DAY == 0:
            walls = (instants + self.offset).tolist()
            instants = np.array([wall - zone.offsets_of(wall)[0] for wall in walls])
        return instants, np.array([zone.offset_at(each) for each in instants.tolist()])

    def _months_on(self, months: Integers) -> Integers:
        wall = np.array([self.instant + self.offset])
        # 30 April may be the 30th or the month's end, which the earlier rows tell apart.
        ends_month = _month(wall + DAY)[0] > _month(wall)[0]
        day = self.latest_day if ends_month else day_of_month(wall)
        later = _month(wall) + months
        return np.minimum(_first_day(later) + day, _first_day(later + 1) - 1) * DAY + wall % DAY


def _month(walls: Integers) -> Integers:
    return walls.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)


def _first_day(months: Integers) -> Integers:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
