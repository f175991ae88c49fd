"""The steps at which a table has no rows by design: weekends, nights, a closed season."""

from calendar import day_name, month_name

import numpy as np
from scipy.special import bdtr

from driftline.features import days as dates
from driftline.features.calendar import DAY, MINUTE, MONTH
from driftline.numerics.arrays import Integers
from driftline.streams.forecasts.calendar.grid import Grid

CYCLES_COMPARED = 8
_MOST_OPEN = 0.25  # of its cycles, for a step that counts as closed
_FALSE_CLOSURES = 0.05  # The chance of finding any where rows are missing at random.


def closed_steps(has_row: np.ndarray, periods: list[int], steps: Integers) -> np.ndarray:
    """Which `steps` are closed, when `has_row` tells of the steps up to and including 0."""
    closed = np.zeros(len(steps), bool)
    if has_row.all():
        return closed
    is_judged = np.ones(len(has_row), bool)
    for period in periods:
        phases = np.arange(1 - len(has_row), 1) % period
        shut = _closed_phases(has_row, is_judged, phases, period)
        is_judged &= ~shut[phases]
        closed |= shut[steps % period]
    return closed


def _closed_phases(
    has_row: np.ndarray, is_judged: np.ndarray, phases: Integers, period: int
) -> np.ndarray:
    """Phases that lack rows more often than the chance of a missing row can explain."""
    last = slice(-CYCLES_COMPARED * period, None)
    passes = np.bincount(phases[last], is_judged[last], period).astype(np.int64)
    rows = np.bincount(phases[last], (has_row & is_judged)[last], period).astype(np.int64)
    is_rare = (passes >= 2) & (rows <= _MOST_OPEN * passes)
    if not is_rare.any() or is_rare.all():
        return np.zeros(period, bool)
    # Neighbouring steps close together, so the suspects are tested as one.
    present = (rows[~is_rare].sum() + 0.5) / (passes[~is_rare].sum() + 1)
    typical = int(np.median(passes[is_rare]))
    chance = bdtr(int(np.median(rows[is_rare])), typical, present)
    suspects = int(is_rare.sum())
    by_chance = 1 - bdtr(suspects - 1, int((passes >= 2).sum()), chance)
    # Two rows on end say that it has opened.
    reopened = np.bincount(phases[-2 * period :], has_row[-2 * period :], period) == 2
    return is_rare & ~reopened & (by_chance < _FALSE_CLOSURES) & (suspects * chance < 1)


def describe_closures(grid: Grid, has_row: np.ndarray) -> list[str]:
    """Whole months or weekdays that are closed, and the hours of the other days."""
    periods = grid.whole_cycles
    if not periods or has_row.all():
        return []
    steps = np.arange(1, periods[-1] + 1)
    if not (closed := closed_steps(has_row, periods, steps)).any():
        return []
    walls = grid.walls(steps)
    if grid.step >= MONTH // 4:
        months = np.unique(dates.month_of(walls[closed] // DAY) % 12)
        return [month_name[month + 1] for month in months.tolist()]
    weekdays = dates.weekday(walls // DAY)
    whole = np.setdiff1d(weekdays, weekdays[~closed])
    words = [f"{day_name[day]}s" for day in whole.tolist()]
    if (closed & ~np.isin(weekdays, whole)).any():
        minutes = walls[~closed] % DAY // MINUTE
        first, last = (f"{each // 60:02}:{each % 60:02}" for each in (min(minutes), max(minutes)))
        words.append(f"the times without rows (open from {first} to {last})")
    return words
