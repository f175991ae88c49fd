"""The steps at which a table has no rows by design: weekends, nights, a closed season."""

from calendar import day_name, month_name

import numpy as np
from scipy.special import gammaln, xlogy

from driftline.features import days as dates
from driftline.features.calendar import DAY, MINUTE, MONTH
from driftline.numerics.arrays import Floats, Integers
from driftline.streams.forecasts.calendar.grid import Grid

CYCLES_COMPARED = 8
_MOST_OPEN = 0.25  # of its cycles, for a step that counts as closed
_STRAY_ROWS = 0.03  # the chance of a row at a closed step
_EVIDENCE = 3.0  # a log likelihood ratio: odds of 20 to 1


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
    """Phases whose being closed explains the rows better than rows missing at random would."""
    last = slice(-CYCLES_COMPARED * period, None)
    passes = np.bincount(phases[last], is_judged[last], period)
    rows = np.bincount(phases[last], (has_row & is_judged)[last], period)
    shut = (passes >= 2) & (rows <= _MOST_OPEN * passes)
    # Two rows on end say that it has opened.
    shut &= np.bincount(phases[-2 * period :], has_row[-2 * period :], period) < 2
    if not shut.any() or not rows[~shut].any():
        return np.zeros(period, bool)
    present = (rows[~shut].sum() + 0.5) / (passes[~shut].sum() + 1)
    as_closed, as_open = (_log_chance(rows, passes, each) for each in (_STRAY_ROWS, present))
    shut &= as_closed > as_open + _EVIDENCE
    at_random = _log_chance(rows.sum(), passes.sum(), rows.sum() / passes.sum())
    # Each stretch of closed steps could have begun and ended anywhere.
    edges = np.count_nonzero(shut != np.roll(shut, 1))
    ways = gammaln(period + 1) - gammaln(edges + 1) - gammaln(period - edges + 1)
    return shut & (np.where(shut, as_closed, as_open).sum() - at_random > ways + _EVIDENCE)


def _log_chance(rows: np.ndarray, passes: np.ndarray, present: float) -> Floats:
    return xlogy(rows, present) + xlogy(passes - rows, 1 - present)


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
