"""One series' forecast, once its rows have been read, or the reason why it has none."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from driftline.features.calendar import SECOND
from driftline.forecasting.sharing.member import FLEET
from driftline.models.predictive import central
from driftline.numerics.arrays import Floats, Integers
from driftline.streams.clock import describe_step
from driftline.streams.forecasts import cautions
from driftline.streams.forecasts.backtest import Backtest, read_scores, table_of
from driftline.streams.forecasts.calendar.closures import describe_closures
from driftline.streams.forecasts.calendar.grid import Grid
from driftline.streams.forecasts.calendar.timetable import Upcoming
from driftline.streams.forecasts.parts import forecast_parts
from driftline.streams.forecasts.revision import RevisableSeries
from driftline.streams.forecasts.series import ForecastSeries
from driftline.streams.forecasts.settings import ForecastSettings
from driftline.streams.forecasts.sharing.credit import Credit
from driftline.tables.row_arrays import RowArrays
from driftline.tables.times.stamps import StampFormat
from driftline.tables.times.zones import Zone

INNER_LEVEL = 0.5
_PAST_PER_STEP, _LEAST_PAST = 4, 50
# Paths behind the total's interval: enough that chance moves its ends by about 3% of its width.
_PATHS, _FEWEST_PATHS, _MOST_PATH_VALUES = 1000, 100, 2_000_000


@dataclass
class Fan:
    """What a plot shows. Times are NumPy's if the clock has dates, and otherwise numbers."""

    past_times: np.ndarray
    past: Floats
    times: np.ndarray
    means: Floats
    bands: dict[float, tuple[Floats, Floats]]
    parts: dict[str, Floats]


@dataclass
class Outlook:
    """`table` has a row each for the mean, the deviation and the quantiles at `chances`."""

    job: ForecastSettings
    grid: Grid
    origin: int
    upcoming: Upcoming
    table: Floats
    past: Floats
    parts: dict[str, Floats] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=lambda: {"open": 0, "backtest": None})
    warnings: list[str] = field(default_factory=list)
    scores: Floats | None = None

    @property
    def origin_offset(self) -> int:
        return self.grid.origin - self.origin

    def columns(self, stamps: StampFormat | None) -> RowArrays:
        """The output's columns, but for the keys."""
        job = self.job
        origins = np.full(job.horizon, label_of(self.origin, self.origin_offset, stamps), object)
        outputs = (origins, np.arange(1, job.horizon + 1), *self.table[:-2], *self.parts.values())
        return time_columns(job, self.upcoming, stamps) | dict(
            zip(job.outputs, outputs, strict=True)
        )

    def fan(self, stamps: StampFormat | None) -> Fan:
        walls = self.grid.walls(np.arange(1 - len(self.past), 1))
        walls = np.append(walls, self.upcoming.instants + self.upcoming.offsets)
        times: np.ndarray = walls + 1 if stamps is None else walls / SECOND
        if stamps is not None and stamps.is_calendar:
            times = walls.astype("datetime64[us]")
        means, _, lower, upper = self.table[:4]
        bands = {INNER_LEVEL: (self.table[-2], self.table[-1]), self.job.level: (lower, upper)}
        past_times, later = np.split(times, [len(self.past)])
        return Fan(past_times, self.past, later, means, bands, self.parts)


def chances(job: ForecastSettings) -> tuple[float, ...]:
    return (*central(job.level), *job.quantiles, *central(INNER_LEVEL))


def shown_past(job: ForecastSettings, recent: Floats) -> Floats:
    return recent[-max(_LEAST_PAST, _PAST_PER_STEP * job.horizon) :]


def look_ahead(
    stamps: StampFormat | None, revisable: RevisableSeries, credit: Credit
) -> Outlook | ValueError:
    """A refusal is returned, so that it stops no other series."""
    series = revisable.series
    try:
        cautions.check_past(series)
        if not series.clock.step:
            raise ValueError("a single time does not tell the step; pass `step`, or add a row")
        return outlook_at(series, upcoming_rows(series, stamps), stamps, credit)
    except ValueError as error:
        return error
    except OverflowError:
        return ValueError(f"`horizon={series.job.horizon}` reaches beyond the calendar")


def upcoming_rows(series: ForecastSeries, stamps: StampFormat | None) -> Upcoming:
    job = series.job
    return series.timetable.upcoming(
        series.grid,
        job.horizon,
        offset=series.progress.offset,
        zone=Zone(job.time_zone) if job.time_zone else None,
        real_time=stamps is not None and stamps.has_offsets,
        given=series.place_ahead(),
        behind=series.steps_behind,
    )


def outlook_at(
    series: ForecastSeries,
    upcoming: Upcoming,
    stamps: StampFormat | None,
    credit: Credit,
    closed: np.ndarray | None = None,
) -> Outlook:
    """Steps at which this series is `closed` need no inputs."""
    assert series.model is not None
    job, steps = series.job, upcoming.steps
    count = int(steps.max())
    inputs = series.future_inputs(count)
    needed = np.arange(len(steps)) if closed is None else np.flatnonzero(~closed)
    if len(lacking := needed[cautions.lacking_inputs(series, inputs, steps[needed])]):
        times = time_columns(job, upcoming, stamps).values()
        first = " ".join(cells[lacking[0]] for cells in times) or f"step {lacking[0] + 1}"
        raise ValueError(
            f"`horizon={job.horizon}` needs {job.horizon:,} rows after the last known "
            f"{job.target!r}, with it empty and `features` filled in; found "
            f"{job.horizon - len(lacking):,}, so add {len(lacking):,} more, from {first}"
        )
    laws = credit.applied(series, series.model).forecast_dist(count, inputs)
    table, backtest = table_of(laws, steps, chances(job)), credit.backtest(series)
    details = describe_series(series, stamps, backtest)
    if job.share:
        details["shared"] = laws.members.get(FLEET, 0.0)
    if job.by is None:
        details["total"] = _total(series, steps, inputs, table)
    parts = forecast_parts(series, count, inputs) if job.parts else {}
    if job.parts and details.get("shared"):
        parts["shared"] = laws.means - sum(parts.values())
    totals = backtest and backtest.totals()
    return Outlook(
        job,
        series.grid,
        series.progress.instant,
        upcoming,
        table,
        shown_past(job, series.recent),
        {name: values[steps - 1] for name, values in parts.items()},
        details,
        cautions.input_warnings(series, inputs, steps[needed]) + cautions.past_warnings(series),
        totals[0] if totals else None,
    )


def describe_series(
    series: ForecastSeries, stamps: StampFormat | None, backtest: Backtest | None = None
) -> dict[str, Any]:
    step, own, backtest = series.clock.step, series.progress, backtest or series.backtest
    totals = backtest and backtest.totals()
    spelt = describe_step(step, is_calendar=stamps.is_calendar) if stamps and step else None
    details: dict[str, Any] = {
        "model": series.model and repr(series.model),
        "step": spelt and (f"{series.job.step}".upper() if series.grid.working else spelt),
        "seasons": list(series.seasons),
        "later_seasons": list(series.cycles.values())[len(series.seasons) :],
        "calendar": list(series.terms),
        "closed": describe_closures(series.grid, series.timetable.has_row) if step else [],
        "origin": label_of(own.instant, own.offset, stamps) if series.model else None,
        "open": len(series.ahead),
        "backtest": None,
    }
    if backtest and totals:
        details["backtest"] = read_scores(totals[0]) | {
            "origins": len(backtest.origins),
            "season": None if totals[1] is None else round(series.seasons[totals[1]]),
        }
    return details


def label_of(instant: int, offset: int, stamps: StampFormat | None) -> str | int:
    return instant + 1 if stamps is None else stamps.render(instant, offset)


def time_columns(job: ForecastSettings, rows: Upcoming, stamps: StampFormat | None) -> RowArrays:
    if stamps is None:
        return {}
    cells = _time_cells(stamps, tuple(rows.instants.tolist()), tuple(rows.offsets.tolist()))
    return dict(zip(map(job.label_name, stamps.columns), cells, strict=True))


@lru_cache(8)  # The series of a fleet mostly share their times.
def _time_cells(
    stamps: StampFormat, instants: tuple[int, ...], offsets: tuple[int, ...]
) -> np.ndarray:
    return np.array(list(map(stamps.cells, instants, offsets)), dtype=object).T


def _total(
    series: ForecastSeries, steps: Integers, inputs: RowArrays, table: Floats
) -> dict[str, float]:
    """The sum over the horizon. Errors persist, so its interval comes from whole paths."""
    assert series.model is not None
    lower, upper = table[2:4, 0]
    if len(steps) > 1:
        length = int(steps.max())
        count = min(_PATHS, max(_FEWEST_PATHS, _MOST_PATH_VALUES // length))
        paths = series.model.paths(length, inputs, count=count, seed=series.job.seed)
        sums = paths[:, steps - 1].sum(axis=1)
        lower, upper = np.quantile(sums, central(series.job.level), method="inverted_cdf")
    return {"mean": float(table[0].sum()), "lower": float(lower), "upper": float(upper)}
