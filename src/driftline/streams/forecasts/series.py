"""One series of `driftline forecast`: its rows on the grid, learned up to the last value."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from driftline.features.calendar import DAY, HOUR, days_in_step
from driftline.features.days import day_of_month
from driftline.models import persist
from driftline.models.forecaster import Forecaster
from driftline.numerics.arrays import Floats, Integers
from driftline.streams.clock import Clock, describe_step, ticks
from driftline.streams.forecasts import layout as layouts
from driftline.streams.forecasts.backtest import Backtest
from driftline.streams.forecasts.calendar.grid import Grid, counts_months, cycles
from driftline.streams.forecasts.calendar.terms import term_columns
from driftline.streams.forecasts.calendar.timetable import Timetable
from driftline.streams.forecasts.placing import MAX_GAP, check_gaps, place
from driftline.streams.forecasts.rows import buffered, merged, on_grid, through_last_value
from driftline.streams.forecasts.settings import ForecastSettings, kept_steps
from driftline.streams.job import SeriesRows
from driftline.streams.row_buffer import RowBuffer
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays


@dataclass
class Progress:
    """How far a series has come. `steps` run from its first known value to its last."""

    steps: int = 0
    repeated: int = 0
    last_taken: int = 0  # the instant of the last row with a value
    instant: int = 0  # of the row whose value the last step has
    offset: int = 0
    latest_day: int = 0


@dataclass
class ForecastSeries:
    """Rows after the last known value wait in `ahead`, where a later table may fill them in.

    All the earlier ones are kept in `opening` until the layout is final.
    """

    job: ForecastSettings
    clock: Clock = field(default_factory=Clock)
    model: Forecaster | None = None
    seasons: tuple[float, ...] = ()
    terms: tuple[str, ...] = ()
    progress: Progress = field(default_factory=Progress)
    timetable: Timetable = field(default_factory=Timetable)
    recent: Floats = field(default_factory=lambda: np.empty(0))
    recent_inputs: RowArrays = field(default_factory=dict)  # if the job `keeps_inputs`
    ahead: RowBuffer = field(default_factory=RowBuffer.none)
    opening: RowBuffer = field(default_factory=RowBuffer.none)
    backtest: Backtest | None = None
    is_calendar: bool = False

    @classmethod
    def start(cls, job: ForecastSettings) -> "ForecastSeries":
        return cls(job)

    def take_ahead(self, seen: SeriesRows, new: SeriesRows) -> RowBuffer:
        """Hand over the rows after the last value, as `seen` revises them, and then the `new`."""
        since, again = self.open_since(), buffered(seen)
        again = again[:0] if since is None else again[seen.instants >= since]
        rows, self.ahead = merged(self.ahead, again, buffered(new)), RowBuffer.none()
        self.is_calendar = new.is_calendar
        return rows

    def extend(self, rows: RowBuffer) -> None:
        """Learn the next rows as far as their last value."""
        rows = self.ahead.followed_by(rows)
        end = through_last_value(rows)
        if len(rows) - end > MAX_GAP:
            raise ValueError(f"more than {MAX_GAP:,} rows on end have no {self.job.target!r}")
        if end:
            first = np.isnan(rows.facts["target"]).argmin() if self.model is None else 0
            self._take(rows[first:end])
        self.ahead = rows[end:].copy()

    def open_since(self) -> int | None:
        if not len(self.ahead):
            return None
        return self.progress.last_taken + 1 if self.model else int(self.ahead.facts["instant"][0])

    def counts(self) -> Floats:
        """Values learned, steps without one, and values left out as their step had one."""
        learned = self.model.rows_learned if self.model else 0
        return np.array([learned, self.progress.steps - learned, self.progress.repeated], float)

    @property
    def grid(self) -> Grid:
        own, job = self.progress, self.job
        return Grid(
            own.instant + own.offset,
            self.clock.step,
            job.counts_working_days,
            own.latest_day,
            self.timetable.stamp_days,
            job.holidays,
        )

    @property
    def tick(self) -> int:
        """The last step's time, on a clock that a fleet shares. Without times, all end together."""
        wall = np.array([self.grid.origin])
        return int(ticks(self.job.step, wall, 0 * wall)[0]) if self.job.time else 0

    @property
    def cycles(self) -> dict[str, float]:
        """The seasons of the clock by name, unless the job gives its own."""
        if self.job.seasons is not None or not self.is_calendar:
            return {}
        return cycles(self.clock.step, working=self.job.counts_working_days)

    @property
    def steps_behind(self) -> int:
        """How far the origin's wall time lies before the last step, as the clocks went back."""
        if self.timetable.shifted_at is None:
            return 0
        tick = self.progress.instant + self.timetable.shift
        return max(0, round((self.clock.instant - tick) / self.clock.step))

    def place_ahead(self) -> Integers:
        """The steps of the rows `ahead`, counted from the origin."""
        if not len(self.ahead):
            return np.empty(0, np.int64)
        clock = replace(self.clock, intervals=list(self.clock.intervals))
        return self._place(self.ahead, clock, copy(self.timetable)) - self.progress.steps + 1

    def future_inputs(self, count: int) -> RowArrays:
        """The inputs of the next steps. Outside ones are missing where no row gives them."""
        given = on_grid(self.ahead, self.place_ahead() - 1, count)[1] if len(self.ahead) else {}
        return given | self.term_columns(np.arange(1, count + 1))

    def term_columns(self, steps: Integers) -> RowArrays:
        """The calendar terms of steps that are counted from the origin."""
        if not self.terms:
            return {}
        days, length = self.grid.walls(steps) // DAY, days_in_step(self.clock.step)
        return term_columns(self.terms, days, length, self.job.holidays)

    def _take(self, rows: RowBuffer) -> None:
        """Learn rows of which the last has a value. A refusal changes nothing."""
        opening = RowBuffer.none()
        layout = old = layouts.Layout(self.clock.step, self.seasons, self.terms)
        is_open = False
        if self.model is None or len(self.opening):
            facts = {name: rows.facts[name] for name in ("instant", "offset", "target")}
            opening = self.opening.followed_by(RowBuffer(facts, rows.features))
            layout, is_open = layouts.choose_layout(self.job, opening, is_calendar=self.is_calendar)
        starts_again = self.model is None or layout != old
        if starts_again:
            rows, clock, timetable = opening, Clock(layout.step, layout.step > 0), Timetable()
        else:
            clock = replace(self.clock, intervals=list(self.clock.intervals))
            timetable = copy(self.timetable)
        earlier = clock.position + 1
        positions = self._place(rows, clock, timetable)
        step = self.job.step or describe_step(clock.step, is_calendar=self.is_calendar)
        check_gaps(positions, earlier, int(self.counts()[0]) if earlier else 0, step)
        if starts_again:
            self.seasons, self.terms, self.progress = layout.seasons, layout.terms, Progress()
            self.recent, self.recent_inputs, self.backtest = np.empty(0), {}, None
            self.model = self.job.new_model(self.seasons)
        self.clock, self.timetable = clock, timetable
        self._learn(rows, positions)
        self.opening = opening.copy() if is_open else RowBuffer.none()

    def _place(self, rows: RowBuffer, clock: Clock, timetable: Timetable) -> Integers:
        return place(rows, self.job.step, clock, timetable, is_calendar=self.is_calendar)

    def _learn(self, rows: RowBuffer, positions: Integers) -> None:
        """Learn, pausing at each of the backtest's origins."""
        job = self.job
        if job.backtest and not job.rollup and self.backtest is None:
            # Waiting for two of the longest cycles could leave no origin at all.
            self.backtest = Backtest(job.horizon, job.level, job.needs(self.seasons[:1])[0])
        if self.backtest is None:
            self._learn_rows(rows, positions)
            return
        known, start = np.flatnonzero(~np.isnan(rows.facts["target"])), 0
        ends = positions[known] + 1
        while (origin := np.searchsorted(ends, self.backtest.next_origin)) < len(ends):
            part = slice(start, start := int(known[origin]) + 1)
            self._learn_rows(rows[part], positions[part])
            self._begin_trial(self.backtest)
        if start < len(rows):
            self._learn_rows(rows[start:], positions[start:])

    def _learn_rows(self, rows: RowBuffer, positions: Integers) -> None:
        own, known = self.progress, ~np.isnan(rows.facts["target"])
        instants, offsets = rows.facts["instant"], rows.facts["offset"]
        shifted_at = self.timetable.shifted_at
        is_repeated_hour = shifted_at is not None and 0 <= instants[-1] - shifted_at < HOUR
        if own.steps <= positions[-1] or is_repeated_hour:
            row = -1 if is_repeated_hour else (known & (positions == positions[-1])).argmax()
            own.instant, own.offset = int(instants[row]), int(offsets[row])
        own.last_taken = int(instants[-1])
        own.repeated += int(known.sum())
        days, step = (instants + offsets) // DAY, self.clock.step
        if self.is_calendar and step:
            self.timetable.note_days(days, step, self.job.holidays)
            if counts_months(step):
                own.latest_day = max(own.latest_day, int(day_of_month(days[known]).max()))
        terms = term_columns(self.terms, days, days_in_step(step), self.job.holidays)
        rows = RowBuffer(rows.facts, rows.features | terms)
        while own.steps <= positions[-1]:
            # Many long gaps in one block would not fit in memory at once.
            size = min(int(positions[-1]) + 1 - own.steps, MAX_GAP)
            places = positions - own.steps
            values, inputs = on_grid(rows, places, size)
            if self.is_calendar and step:
                has_row = np.bincount(places[(places >= 0) & (places < size)], minlength=size) > 0
                self.timetable.note_steps(has_row, own.steps, step)
            self._learn_steps(
                values, inputs | {name: np.nan_to_num(inputs[name]) for name in terms}
            )

    def _learn_steps(self, values: Floats, inputs: RowArrays) -> None:
        assert self.model is not None
        self.model.learn_many(values, inputs)
        self.progress.steps += len(values)
        self.progress.repeated -= int(np.count_nonzero(~np.isnan(values)))
        # A lender needs as much before the origins of a backtest, too.
        kept = slice(-kept_steps(self.seasons) * (2 if self.job.share else 1), None)
        if self.job.keeps_inputs and self.job.features:
            outside = {name: inputs[name] for name in self.job.features if name in inputs}
            both = row_arrays.join([self.recent_inputs, outside], [len(self.recent), len(values)])
            self.recent_inputs = row_arrays.take(both, kept)
        self.recent = np.append(self.recent, values)[kept]
        if self.backtest is not None:
            self.backtest.observe(values, inputs if self.job.features else {}, self.progress.steps)

    def _begin_trial(self, backtest: Backtest) -> None:
        assert self.model is not None
        steps = self.timetable.upcoming(self.grid, self.job.horizon).steps
        inputs = None if self.job.features else self.term_columns(np.arange(1, steps[-1] + 1))
        backtest.begin(self.model, self.progress.steps, self.recent, self.seasons, steps, inputs)

    def to_tree(self) -> dict[str, Any]:
        return {
            "model": self.model and persist.to_tree(self.model),
            "clock": vars(self.clock) | {"intervals": list(self.clock.intervals)},
            "seasons": list(self.seasons),
            "terms": list(self.terms),
            "progress": dict(vars(self.progress)),
            "timetable": self.timetable.to_tree(),
            "recent": self.recent,
            "recent_inputs": row_arrays.to_tree(self.recent_inputs),
            "ahead": self.ahead.to_tree(),
            "opening": layouts.pack(self.opening),
            "backtest": self.backtest and self.backtest.to_tree(),
            "is_calendar": self.is_calendar,
        }

    @classmethod
    def from_tree(cls, job: ForecastSettings, tree: dict[str, Any]) -> "ForecastSeries":
        backtest = tree["backtest"]
        scored = backtest and (backtest["horizon"], backtest["level"])
        goes_on = job.backtest and not job.rollup and scored == (job.horizon, job.level)
        return cls(
            job,
            Clock(**tree["clock"]),
            tree["model"] and persist.from_tree(tree["model"]),
            tuple(tree["seasons"]),
            tuple(tree["terms"]),
            Progress(**tree["progress"]),
            Timetable(**tree["timetable"]),
            tree["recent"],
            row_arrays.from_tree(tree["recent_inputs"]) if job.keeps_inputs else {},
            RowBuffer.from_tree(tree["ahead"]),
            layouts.unpack(tree["opening"]),
            Backtest.from_tree(backtest) if goes_on else None,
            tree["is_calendar"],
        )
