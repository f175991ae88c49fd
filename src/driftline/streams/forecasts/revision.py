"""Values filled in before a forecast's origin, which a forecaster can learn only in their turn.

While a recent row is empty, a copy of the series from before that row is kept. Filling the row in
goes back to the copy, which learns the rows since then again.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from driftline.streams.forecasts.rows import through_last_value
from driftline.streams.forecasts.series import ForecastSeries
from driftline.streams.forecasts.settings import ForecastSettings
from driftline.streams.forecasts.zoning import move_series, moved
from driftline.streams.job import Answer, SeriesRows
from driftline.streams.row_buffer import RowBuffer


@dataclass
class RevisableSeries:
    """`since` has the rows that `series` has learned and its `earlier` self has not been given."""

    series: ForecastSeries
    window: int
    earlier: ForecastSeries | None = None
    since: RowBuffer = field(default_factory=RowBuffer.none)

    def advance(self, seen: SeriesRows, new: SeriesRows) -> Answer:
        start = self.series.counts()
        rows = self.series.take_ahead(seen, new)
        if self.earlier is not None and len(self.since.fill_in(seen)):
            self.series, self.earlier, again, self.since = (
                self.earlier,
                None,
                self.since,
                RowBuffer.none(),
            )
            self._extend(again)
        revised = self.series.counts()
        self._extend(rows)
        learned, _, repeated = self.series.counts() - start
        missing = self.series.counts()[1] - revised[1]
        return Answer({}, np.array([[learned, missing, repeated, revised[0] - start[0]]]))

    def open_since(self) -> int | None:
        oldest = self.since.first_unlabelled()
        return self.series.open_since() if oldest is None else oldest

    def future_since(self) -> int | None:
        return self.series.open_since() if self.series.job.features else None

    def move_times(self, offset_of: Callable[[int], int]) -> None:
        for series in filter(None, (self.series, self.earlier)):
            move_series(series, offset_of)
        self.since = moved(self.since, offset_of)

    def _extend(self, rows: RowBuffer) -> None:
        past = self.since.followed_by(rows[: through_last_value(rows)])
        empty = np.flatnonzero(np.isnan(past.facts["target"]))
        empty = empty[empty >= len(past) - self.window]
        if not len(empty):
            self.series.extend(rows)
            self.earlier, self.since = None, RowBuffer.none()
            return
        cut, known = int(empty[0]), len(self.since)
        if cut >= known:
            self.series.extend(rows[: cut - known])
            self.earlier, self.since = deepcopy(self.series), RowBuffer.none()
            self.series.extend(rows[cut - known :])
        else:
            assert self.earlier is not None
            self.series.extend(rows)
            self.earlier.extend(past[:cut])
        self.since = past[cut:].copy()

    def to_tree(self) -> dict[str, Any]:
        return self.series.to_tree() | {
            "window": self.window,
            "earlier": self.earlier and self.earlier.to_tree(),
            "since": self.since.to_tree(),
        }

    @classmethod
    def from_tree(cls, job: ForecastSettings, tree: dict[str, Any]) -> "RevisableSeries":
        earlier = tree["earlier"] and ForecastSeries.from_tree(job, tree["earlier"])
        series = ForecastSeries.from_tree(job, tree)
        return cls(series, tree["window"], earlier, RowBuffer.from_tree(tree["since"]))
