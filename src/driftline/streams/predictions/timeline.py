"""What time adds to a series' rows: their steps, and their calendar terms."""

import math
from dataclasses import dataclass, field
from statistics import median_low
from typing import Any

import numpy as np

from driftline.features.calendar import DATED, PERIODS, Terms, calendar_columns, calendar_terms
from driftline.features.lags import lag_name
from driftline.numerics.arrays import Integers
from driftline.state.checked import Saved
from driftline.state.shapes import conform, optional
from driftline.streams.clock import Clock, ticks
from driftline.streams.predictions.settings import PredictSettings
from driftline.streams.saved_shapes import check_clock
from driftline.tables.row_arrays import RowArrays

# The median of three intervals is right even if one of them spans a gap.
_INTERVALS_BEFORE_CALENDAR = 3
_STEPS_FORESEEN = 64


@dataclass
class Timeline:
    """A row's *derived* features are its calendar terms, and blanks for the learner's lags."""

    clock: Clock
    terms: Terms | None = None
    # Row by row, the terms of the next steps are worked out together, by their wall times.
    _foreseen: dict[int, dict[str, float]] = field(default_factory=dict)

    @classmethod
    def start(cls, job: PredictSettings) -> "Timeline":
        return cls(Clock.start(job.step))

    def place(
        self, job: PredictSettings, instants: Integers, offsets: Integers, *, is_calendar: bool
    ) -> tuple[Integers, RowArrays]:
        """Move on through rows, and give their positions and derived features."""
        first_with_terms = self._choose_terms(job, instants) if is_calendar else 0
        positions = self.clock.place(ticks(job.step, instants, offsets), is_calendar=is_calendar)
        derived = self.derived(job, instants + offsets)
        for values in derived.values():
            values[:first_with_terms] = math.nan
        return positions, derived

    def place_one(
        self, job: PredictSettings, instant: int, offset: int, *, is_calendar: bool
    ) -> tuple[int, dict[str, float]]:
        wall, clock, tick = instant + offset, self.clock, instant
        if is_calendar and self.terms is None:
            self._choose_terms(job, np.array([instant]))
        is_regular = instant - clock.instant == clock.step
        if job.counts_working_days:
            tick = ticks(job.step, np.array([instant]), np.array([offset])).item()
        position = clock.place_one(tick, is_calendar=is_calendar)
        if not self.terms:
            return position, job.blank_lags
        if wall not in self._foreseen:
            walls = wall + clock.step * np.arange(_STEPS_FORESEEN if is_regular else 1)
            derived = self.derived(job, walls)
            rows = zip(*(values.tolist() for values in derived.values()), strict=True)
            cells = (dict(zip(derived, row, strict=True)) for row in rows)
            self._foreseen = dict(zip(walls.tolist(), cells, strict=True))
        return position, self._foreseen[wall]

    def derived(self, job: PredictSettings, wall_times: Integers) -> RowArrays:
        lags = {lag_name(job.target, lag): np.full(len(wall_times), math.nan) for lag in job.lags}
        return lags | calendar_columns(wall_times, self.terms or (), job.holidays)

    def _choose_terms(self, job: PredictSettings, instants: Integers) -> int:
        """Choose the calendar terms if it is time to, and give the first row that has them."""
        if self.terms is not None or not job.calendar:
            return 0
        if self.clock.settled:
            self.terms = calendar_terms(self.clock.step, job.holidays)
            return 0
        before = self.clock.instant if self.clock.position >= 0 else instants[0]
        differences = np.diff(instants, prepend=before)
        moves = np.flatnonzero(differences)[
            : _INTERVALS_BEFORE_CALENDAR - len(self.clock.intervals)
        ]
        intervals = self.clock.intervals + differences[moves].tolist()
        if len(intervals) < _INTERVALS_BEFORE_CALENDAR:
            return len(instants)
        self.terms = calendar_terms(median_low(intervals), job.holidays)
        return int(moves[-1])

    def to_tree(self) -> dict[str, Any]:
        return {
            "clock": vars(self.clock) | {"intervals": list(self.clock.intervals)},
            "terms": self.terms,
        }

    @classmethod
    def read(cls, saved: Saved) -> "Timeline":
        conform(saved, {"clock": check_clock, "terms": optional([_check_term])})
        clock, terms = Clock(**saved["clock"].value), saved["terms"].value
        clock.intervals = list(clock.intervals)
        return cls(clock, None if terms is None else tuple(map(tuple, terms)))


def _check_term(saved: Saved) -> None:
    cycle, harmonic = saved.items(2)
    cycle.text([*PERIODS, *DATED])
    harmonic.integer(1, 1_000_000)
