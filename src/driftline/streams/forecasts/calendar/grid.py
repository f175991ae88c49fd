"""A series' grid on the wall clock: its seasons, and the times of steps that have no row yet."""

from dataclasses import dataclass, field

import numpy as np

from driftline.features import days as dates
from driftline.features.calendar import DAY, MONTH, WEEK, YEAR
from driftline.numerics.arrays import Integers
from driftline.streams.forecasts.calendar.month_days import monthly_dates

LONGEST_SEASON = 3000
_MOST_A_MONTH = 4
_WORKING_WEEK = dates.SATURDAY * DAY


def cycles(step: int, *, working: bool = False) -> dict[str, float]:
    """The lengths in steps of the calendar's cycles, shortest first, if they are of use."""
    if not step:
        return {}
    week = _WORKING_WEEK if working else WEEK
    periods = {"daily": DAY, "weekly": week, "monthly": MONTH, "yearly": YEAR * week / WEEK}
    if MONTH % step or step < WEEK:
        del periods["monthly"]  # Months differ in their number of days.
    lengths = {name: round(period / step, 4) for name, period in periods.items()}
    return {name: length for name, length in lengths.items() if 2 <= length <= LONGEST_SEASON}


def counts_months(step: int) -> bool:
    return step > 0 and (
        step % MONTH == 0 or (MONTH % step == 0 and MONTH // step <= _MOST_A_MONTH)
    )


@dataclass(frozen=True)
class Grid:
    """Step 0 is at the wall time `origin`.

    A grid of months goes by the `stamp_days` of the last rows, and by the `latest_day` of the
    month on which any row fell.
    """

    origin: int
    step: int
    working: bool = False
    latest_day: int = 0
    stamp_days: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    holidays: str | None = None

    def walls(self, steps: Integers) -> Integers:
        if abs(self.origin) + int(np.abs(steps).max(initial=0)) * self.step >= 2**61:
            raise OverflowError
        day, time = divmod(self.origin, DAY)
        if self.working:
            numbers = dates.working_day_number(np.array([day])) + steps * (self.step // DAY)
            return dates.working_day(numbers) * DAY + time
        if not counts_months(self.step):
            return self.origin + steps * self.step
        days = monthly_dates(
            np.union1d(self.stamp_days, [day]),
            steps * max(1, self.step // MONTH),
            each_month=max(1, MONTH // self.step),
            latest_day=self.latest_day,
            holidays=self.holidays,
        )
        return days * DAY + time

    @property
    def whole_cycles(self) -> list[int]:
        """The cycles, in steps, in which each step keeps its place."""
        if not self.step:
            return []
        periods = (_WORKING_WEEK,) if self.working else (DAY, WEEK, YEAR)
        return [each // self.step for each in periods if each > self.step and not each % self.step]
