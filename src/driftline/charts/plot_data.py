"""A stream's predictions, condensed as they pass to what a plot can show."""

import numpy as np

from driftline.tables.cells.dates import SECOND
from driftline.tables.row_arrays import RowArrays, join, take

MOST_SINGLE_ROWS = 1500
MOST_GROUPS = 400
RECENT_ROWS = 200
_AVERAGED = ("time", "mean", "noise", "drift")
_PREDICTED = ("mean", "lower", "upper", "noise", "drift")
_MERGERS = {
    **dict.fromkeys(("lower", "lowest"), np.fmin),
    **dict.fromkeys(("upper", "highest", "outlier"), np.fmax),
}


class PlotData:
    """The rows in a bounded number of groups, which double in size, and the last rows singly."""

    def __init__(self, *, time_name: str | None = None, is_calendar: bool = False) -> None:
        self.time_name, self.is_calendar = time_name, is_calendar
        self.rows = 0
        self.group = 1
        self._groups: RowArrays = {}
        self._recent: RowArrays = {}

    def add(self, answers: RowArrays) -> None:
        """Take output rows, with their `baseline` and `wall_time`."""
        rows = self._as_groups(answers)
        self.rows += len(rows["count"])
        self._recent = take(_joined(self._recent, rows), slice(-RECENT_ROWS, None))
        while self.rows > max(MOST_SINGLE_ROWS, MOST_GROUPS * self.group):
            self.group *= 2
        groups = _joined(self._groups, rows)
        firsts = np.cumsum(groups["count"]) - groups["count"]
        starts = np.flatnonzero(firsts % self.group == 0)
        with np.errstate(over="ignore"):
            self._groups = {
                name: _MERGERS.get(name, np.add).reduceat(values, starts)
                for name, values in groups.items()
            }

    def bins(self) -> RowArrays:
        """Each group's mean prediction, and the envelopes of its intervals and its targets."""
        groups = self._groups
        return groups | {name: groups[name] / groups["count"] for name in _AVERAGED}

    def recent(self) -> RowArrays:
        return self._recent

    def _as_groups(self, answers: RowArrays) -> RowArrays:
        actual = answers["actual"]
        scored = ~np.isnan(actual - answers["baseline"])
        # Before any target is known, a prediction is not even in the target's units.
        blind = np.isnan(answers["baseline"])
        if self.time_name is None:
            time = answers["row"].astype(np.float64)
        else:
            time = answers["wall_time"] / (1 if self.is_calendar else SECOND)
        with np.errstate(over="ignore"):
            return {
                **{name: np.where(blind, np.nan, answers[name]) for name in _PREDICTED},
                "time": time,
                "count": np.ones(len(actual), np.int64),
                "lowest": actual,
                "highest": actual,
                "outlier": np.where(answers["alarm"] == "outlier", actual, np.nan),
                "changes": (answers["alarm"] == "change").astype(np.float64),
                "scored": scored.astype(np.float64),
                "squares": np.where(scored, actual - answers["mean"], 0.0) ** 2,
                "baseline_squares": np.where(scored, actual - answers["baseline"], 0.0) ** 2,
            }


def _joined(earlier: RowArrays, later: RowArrays) -> RowArrays:
    return (
        join([earlier, later], [len(earlier["count"]), len(later["count"])]) if earlier else later
    )
