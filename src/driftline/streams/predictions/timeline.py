"""What time adds to a series' rows: their steps, when their targets are known, lags, calendar."""

from dataclasses import asdict, dataclass
from statistics import median_low
from typing import Any

import numpy as np

from driftline.features.calendar import calendar_columns, calendar_terms
from driftline.features.lags import LagHistory, lag_name
from driftline.streams.clock import Clock, Span, ticks
from driftline.streams.job import SeriesRows
from driftline.streams.predictions.settings import PredictSettings
from driftline.streams.row_buffer import RowBuffer

# The median of three intervals is right even if one of them spans a gap.
_INTERVALS_BEFORE_CALENDAR = 3


@dataclass
class Timeline:
    """A *moment* is an instant if the delay has a unit, and otherwise a position on the grid."""

    clock: Clock
    history: LagHistory
    terms: tuple[tuple[str, int], ...] | None = None
    rows: int = 0

    @classmethod
    def start(cls, job: PredictSettings) -> "Timeline":
        return cls(Clock.start(job.step), LagHistory())

    def lay_out(self, job: PredictSettings, rows: SeriesRows) -> RowBuffer:
        """Move on through the rows, and give them with all their features."""
        first_with_calendar = self._choose_terms(job, rows)
        positions = self.clock.place(
            ticks(job.step, rows.instants, rows.offsets), is_calendar=rows.is_calendar
        )
        wait = job.wait or Span(0, None)
        moments = rows.instants if wait.unit else positions
        facts = {
            "instant": rows.instants,
            "tie": rows.ties,
            "ordinal": np.arange(self.rows, self.rows + len(rows)),
            "position": positions,
            "moment": moments,
            "known_from": moments + (wait.microseconds if wait.unit else int(wait.amount)),
            "target": rows.targets,
        }
        self.rows += len(rows)
        laid_out = RowBuffer(facts, dict(rows.features))
        self.remember(job, laid_out)
        for lag in job.lags:
            laid_out.features[lag_name(job.target, lag)] = self.history.look_up(
                positions - lag, moments
            )
        if job.lags:
            self.history.forget_before(self.clock.position - max(job.lags))
        for name, values in calendar_columns(
            rows.instants + rows.offsets, self.terms or (), job.holidays
        ).items():
            values[:first_with_calendar] = np.nan
            laid_out.features[name] = values
        return laid_out

    def remember(self, job: PredictSettings, rows: RowBuffer) -> None:
        """Let the rows' targets serve as lags, each from the moment at which it is known."""
        if job.lags:
            self.history.record(
                *(rows.facts[name] for name in ("position", "target", "known_from"))
            )

    def _choose_terms(self, job: PredictSettings, rows: SeriesRows) -> int:
        """Choose the calendar terms if it is time to, and give the first row that has them."""
        if self.terms is not None or not (rows.is_calendar and job.calendar):
            return 0
        if self.clock.settled:
            self.terms = calendar_terms(self.clock.step, job.holidays)
            return 0
        before = self.clock.instant if self.rows else rows.instants[0]
        differences = np.diff(rows.instants, prepend=before)
        moves = np.flatnonzero(differences)[
            : _INTERVALS_BEFORE_CALENDAR - len(self.clock.intervals)
        ]
        intervals = self.clock.intervals + differences[moves].tolist()
        if len(intervals) < _INTERVALS_BEFORE_CALENDAR:
            return len(rows)
        self.terms = calendar_terms(median_low(intervals), job.holidays)
        return int(moves[-1])

    def to_tree(self) -> dict[str, Any]:
        return {**vars(self), "clock": asdict(self.clock), "history": dict(vars(self.history))}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Timeline":
        terms = None if tree["terms"] is None else tuple(map(tuple, tree["terms"]))
        return cls(Clock(**tree["clock"]), LagHistory(**tree["history"]), terms, tree["rows"])
