"""One series of `driftline forecast`: its rows on the grid, learned up to the last value."""

from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from driftline.models import persist
from driftline.models.forecaster import Forecaster
from driftline.numerics.arrays import Floats, Integers
from driftline.streams.clock import Clock
from driftline.streams.forecasts.backtest import Backtest
from driftline.streams.forecasts.seasons import Origin, calendar_seasons, day_of_month
from driftline.streams.forecasts.settings import CYCLES_NEEDED, ForecastSettings
from driftline.streams.job import SeriesRows
from driftline.streams.row_buffer import RowBuffer
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays

MAX_GAP = 100_000
_LEAST_RECENT = 1000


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

    A model's seasons are fixed, but those of the clock depend on the step, and each is used only
    once the series is long enough for it. Until all is decided the rows are kept in `opening`,
    and a new model learns them again whenever the seasons change.
    """

    job: ForecastSettings
    clock: Clock
    model: Forecaster | None = None
    seasons: tuple[float, ...] = ()
    progress: Progress = field(default_factory=Progress)
    recent: Floats = field(default_factory=lambda: np.empty(0))
    ahead: RowBuffer = field(default_factory=RowBuffer.none)
    opening: RowBuffer = field(default_factory=RowBuffer.none)
    backtest: Backtest | None = None
    is_calendar: bool = False

    @classmethod
    def start(cls, job: ForecastSettings) -> "ForecastSeries":
        return cls(job, _new_clock(job))

    def take_ahead(self, seen: SeriesRows, new: SeriesRows) -> RowBuffer:
        """Hand over the rows after the last value, as `seen` revises them, and then the `new`."""
        since, again = self.open_since(), _buffered(seen)
        again = again[:0] if since is None else again[seen.instants >= since]
        rows, self.ahead = _merged(self.ahead, again, _buffered(new)), RowBuffer.none()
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
    def origin(self) -> Origin:
        own = self.progress
        return Origin(
            own.instant,
            own.offset,
            self.clock.step,
            own.latest_day,
            self.is_calendar,
            self.job.time_zone,
        )

    @property
    def later_seasons(self) -> tuple[float, ...]:
        """The seasons of the clock for which the series is still too short."""
        if self.job.seasons is not None or not self.is_calendar:
            return ()
        return calendar_seasons(self.clock.step)[len(self.seasons) :]

    def future_inputs(self) -> RowArrays:
        """The outside inputs of the steps to forecast, missing where no row gives them."""
        if not len(self.ahead):
            return {}
        positions = deepcopy(self.clock).place(
            self.ahead.facts["instant"], is_calendar=self.is_calendar
        )
        return _on_grid(self.ahead, positions - self.progress.steps, self.job.horizon)[1]

    def _take(self, rows: RowBuffer) -> None:
        """Learn rows of which the last has a value. A refusal changes nothing."""
        clock = deepcopy(self.clock)
        positions = clock.place(rows.facts["instant"], is_calendar=self.is_calendar)
        gap = np.diff(positions, prepend=self.progress.steps - 1).max() - 1
        if gap > MAX_GAP:
            raise ValueError(
                f"the times have a gap of {gap:,} steps, beyond the limit of {MAX_GAP:,}; "
                "correct a wrong time, pass a longer `step`, or start after the gap"
            )
        if self.model is None or len(self.opening):
            self.opening = self.opening.followed_by(rows)
            seasons = self._choose_seasons(clock)
            if self.model is None or seasons != self.seasons:
                self._start_again(seasons)
                rows = self.opening
                positions = self.clock.place(rows.facts["instant"], is_calendar=self.is_calendar)
        self.clock = clock
        self._learn(rows, positions)
        may_change = self.job.seasons is None and self.is_calendar and not clock.settled
        is_open = may_change or self.later_seasons
        self.opening = self.opening.copy() if is_open else RowBuffer.none()

    def _choose_seasons(self, clock: Clock) -> tuple[float, ...]:
        if self.job.seasons is not None or not self.is_calendar:
            return self.job.seasons or ()
        seasons = calendar_seasons(clock.step)
        longer = (each for each in seasons[1:] if CYCLES_NEEDED * each <= clock.position + 1)
        return (*seasons[:1], *longer)

    def _start_again(self, seasons: tuple[float, ...]) -> None:
        job = self.job
        self.seasons, self.clock, self.progress = seasons, _new_clock(job), Progress()
        self.recent, self.backtest = np.empty(0), None
        self.model = Forecaster(
            lags=job.lags or None,
            seasons=seasons,
            effort=job.effort,
            bounds=job.bounds,
            seed=job.seed,
        )

    def _learn(self, rows: RowBuffer, positions: Integers) -> None:
        own, known = self.progress, ~np.isnan(rows.facts["target"])
        if self.job.backtest and self.backtest is None:
            # Waiting for two of the longest cycles could leave no origin at all.
            first_origin, _ = self.job.needs(self.seasons[:1])
            self.backtest = Backtest(self.job.horizon, self.job.level, first_origin)
        if own.steps <= positions[-1]:
            row = (known & (positions == positions[-1])).argmax()
            own.instant, own.offset = (int(rows.facts[name][row]) for name in ("instant", "offset"))
        own.repeated += int(known.sum())
        while own.steps <= positions[-1]:
            # Many long gaps in one block would not fit in memory at once.
            size = min(int(positions[-1]) + 1 - own.steps, MAX_GAP)
            values, inputs = _on_grid(rows, positions - own.steps, size)
            own.repeated -= int((~np.isnan(values)).sum())
            self._learn_steps(values, inputs)
        own.last_taken = int(rows.facts["instant"][-1])
        if self.is_calendar:
            days = day_of_month((rows.facts["instant"] + rows.facts["offset"])[known])
            own.latest_day = max(own.latest_day, int(days.max()))

    def _learn_steps(self, values: Floats, inputs: RowArrays) -> None:
        """Learn, pausing at each of the backtest's origins."""
        assert self.model is not None
        own, backtest = self.progress, self.backtest
        kept = max(_LEAST_RECENT, round(CYCLES_NEEDED * max(self.seasons, default=0)))
        while len(values):
            ends = np.flatnonzero(~np.isnan(values)) + 1
            origins = ends[own.steps + ends >= backtest.next_origin] if backtest else ends[:0]
            end = int(origins[0]) if len(origins) else len(values)
            part = values[:end], row_arrays.take(inputs, slice(end))
            self.model.learn_many(*part)
            self.recent = np.append(self.recent, part[0])[-kept:]
            own.steps += end
            if backtest is not None:
                backtest.observe(*part, own.steps)
                if len(origins):
                    backtest.begin(
                        self.model,
                        own.steps,
                        self.recent,
                        self.seasons,
                        has_inputs=bool(self.job.features),
                    )
            values, inputs = values[end:], row_arrays.take(inputs, slice(end, None))

    def to_tree(self) -> dict[str, Any]:
        return {
            "model": self.model and persist.to_tree(self.model),
            "clock": asdict(self.clock),
            "seasons": list(self.seasons),
            "progress": asdict(self.progress),
            "recent": self.recent,
            "ahead": self.ahead.to_tree(),
            "opening": self.opening.to_tree(),
            "backtest": self.backtest and self.backtest.to_tree(),
            "is_calendar": self.is_calendar,
        }

    @classmethod
    def from_tree(cls, job: ForecastSettings, tree: dict[str, Any]) -> "ForecastSeries":
        backtest = tree["backtest"]
        goes_on = job.backtest and backtest is not None and backtest["horizon"] == job.horizon
        return cls(
            job,
            Clock(**tree["clock"]),
            tree["model"] and persist.from_tree(tree["model"]),
            tuple(tree["seasons"]),
            Progress(**tree["progress"]),
            tree["recent"],
            RowBuffer.from_tree(tree["ahead"]),
            RowBuffer.from_tree(tree["opening"]),
            Backtest.from_tree(backtest) if goes_on else None,
            tree["is_calendar"],
        )


def through_last_value(rows: RowBuffer) -> int:
    """How many rows there are up to the last that has a value."""
    return int(np.flatnonzero(~np.isnan(rows.facts["target"])).max(initial=-1)) + 1


def _new_clock(job: ForecastSettings) -> Clock:
    return Clock.start(job.step) if job.time else Clock(step=1, settled=True)


def _buffered(rows: SeriesRows) -> RowBuffer:
    facts = {"instant": rows.instants, "tie": rows.ties, "offset": rows.offsets}
    return RowBuffer(facts | {"target": rows.targets}, rows.features)


def _merged(ahead: RowBuffer, seen: RowBuffer, new: RowBuffer) -> RowBuffer:
    """The rows in order. One that is seen again replaces the one held, inputs and all."""
    rows = ahead.followed_by(seen).followed_by(new)
    if not len(seen):
        return rows
    places = np.column_stack([rows.facts["instant"], rows.facts["tie"]])
    return rows[len(rows) - 1 - np.unique(places[::-1], axis=0, return_index=True)[1]]


def _on_grid(rows: RowBuffer, positions: Integers, size: int) -> tuple[Floats, RowArrays]:
    """The values and inputs of steps 0 to `size` − 1, each from its first row that has a value."""
    targets = rows.facts["target"]
    inside = np.flatnonzero((positions >= 0) & (positions < size))
    inside = inside[np.argsort(np.isnan(targets[inside]), kind="stable")]
    places, firsts = np.unique(positions[inside], return_index=True)

    def spread(values: np.ndarray) -> np.ndarray:
        grid = row_arrays.blank_like(values, size)
        grid[places] = values[inside[firsts]]
        return grid

    return spread(targets), {name: spread(values) for name, values in rows.features.items()}
