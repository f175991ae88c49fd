"""On which days of the month a table's rows fall: the 15th, the last working day, a Friday."""

import numpy as np

from driftline.features import days as dates
from driftline.numerics.arrays import Integers

_LEAST_MATCHED = 2 / 3
_WEEKS = 4


def monthly_dates(
    past: Integers, steps: Integers, *, each_month: int, latest_day: int, holidays: str | None
) -> Integers:
    """The dates so many `steps` after the last of the `past`, at `each_month` steps a month."""
    reach = dates.month_of(past[-1:])[0] + steps // each_month
    first, last = dates.month_of(past[[0, -1]])
    months = np.arange(min(first, reach.min()) - 2, max(last, reach.max()) + 3)
    # 30 April may be the 30th or the month's end, which the earlier rows tell apart.
    latest = past[-each_month:]
    days = np.where(dates.days_left(latest) == 0, latest_day, dates.day_of_month(latest))
    chosen = _on_days(months, days)
    matched = np.isin(past, chosen).sum()
    if matched < len(past):
        better = _best_rules(_rules(months, holidays), past, each_month)
        if np.isin(past, better).sum() > max(matched, _LEAST_MATCHED * len(past)):
            chosen = better
    found = np.sort(chosen, axis=None)
    places = np.abs(found - past[-1]).argmin() + steps
    return found[places.clip(0, len(found) - 1)]


def _on_days(months: Integers, days: Integers) -> Integers:
    """A row of dates for each of `days`. A month that is too short has its last."""
    return np.minimum(dates.first_day(months) + days[:, None], dates.first_day(months + 1) - 1)


def _rules(months: Integers, holidays: str | None) -> Integers:
    """A row of dates for each way in which offices set a day, the plainest first."""
    plain = _on_days(months, np.arange(31))
    starts, ends = plain[0], plain[-1]
    free = dates.holidays_around(holidays, plain)[0] if holidays else np.empty(0, np.int64)
    # A month's end comes before the 29th and 30th, which the working days seldom tell from it.
    movable = np.roll(plain, 1, axis=0).astype("datetime64[D]")
    moved = [
        np.busday_offset(movable, 0, roll, holidays=free.astype("datetime64[D]")).astype(np.int64)
        for roll in ("backward", "forward")
    ]
    weekdays = np.arange(7)[:, None]
    firsts = starts + (weekdays - dates.weekday(starts)) % 7
    lasts = ends - (dates.weekday(ends) - weekdays) % 7
    return np.vstack([plain, *moved, lasts, *(firsts + 7 * week for week in range(_WEEKS))])


def _best_rules(rules: Integers, past: Integers, count: int) -> Integers:
    chosen = []
    for _ in range(count):
        chosen.append(rules[np.isin(rules, past).sum(axis=1).argmax()])
        past = np.setdiff1d(past, chosen[-1])
    return np.array(chosen)
