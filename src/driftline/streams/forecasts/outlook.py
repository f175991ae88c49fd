"""One series' forecast, once its rows have been read, or the reason why it has none."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from driftline.features.calendar import SECOND
from driftline.models.predictive import Predictive, central
from driftline.numerics.arrays import Floats, Integers
from driftline.streams.clock import describe_step
from driftline.streams.forecasts.backtest import read_scores
from driftline.streams.forecasts.revision import RevisableSeries
from driftline.streams.forecasts.series import ForecastSeries
from driftline.streams.forecasts.settings import FEWEST_VALUES
from driftline.tables.row_arrays import RowArrays, is_missing
from driftline.tables.times.stamps import StampFormat

_INNER_LEVEL = 0.5
_PAST_PER_STEP, _LEAST_PAST = 4, 50


@dataclass
class Fan:
    """What a plot shows. Times are NumPy's if the clock has dates, and otherwise numbers."""

    past_times: np.ndarray
    past: Floats
    times: np.ndarray
    means: Floats
    bands: dict[float, tuple[Floats, Floats]]


@dataclass
class Outlook:
    origin: int
    rows: RowArrays
    details: dict[str, Any]
    warnings: list[str]
    fan: Fan
    scores: Floats | None


def look_ahead(stamps: StampFormat | None, revisable: RevisableSeries) -> Outlook | ValueError:
    """A refusal is returned, so that it stops no other series."""
    series = revisable.series
    try:
        _check_past(series)
        return _outlook(series, stamps)
    except ValueError as error:
        return error
    except OverflowError:
        return ValueError(f"`horizon={series.job.horizon}` reaches beyond the calendar")


def describe_series(series: ForecastSeries, stamps: StampFormat | None) -> dict[str, Any]:
    step = series.clock.step
    totals = series.backtest and series.backtest.totals()
    details: dict[str, Any] = {
        "model": series.model and repr(series.model),
        "step": describe_step(step, is_calendar=stamps.is_calendar) if stamps and step else None,
        "seasons": list(series.seasons),
        "later_seasons": list(series.later_seasons),
        "origin": _origin_label(series, stamps) if series.model else None,
        "open": len(series.ahead),
        "backtest": None,
    }
    if series.backtest and totals:
        details["backtest"] = read_scores(totals[0]) | {
            "origins": len(series.backtest.origins),
            "season": None if totals[1] is None else round(series.seasons[totals[1]]),
        }
    return details


def _origin_label(series: ForecastSeries, stamps: StampFormat | None) -> str | int:
    own = series.progress
    return own.instant + 1 if stamps is None else stamps.render(own.instant, own.offset)


def _check_past(series: ForecastSeries) -> None:
    job, steps = series.job, series.progress.steps
    learned, _, repeated = map(int, series.counts())
    if 2 * repeated > learned and job.step is None:
        raise ValueError(
            f"{repeated:,} of {learned + repeated:,} values share their time with another; "
            "pass `by` if they are several series, or `step` to use each step's first value"
        )
    needed, cause = job.needs(series.seasons)
    if learned < FEWEST_VALUES and steps >= needed:
        steps, needed, cause = learned, FEWEST_VALUES, "any forecast"
    if steps < needed:
        remedy = "; add rows, or pass shorter `seasons` or none" if "season" in cause else ""
        raise ValueError(
            f"the series is too short: {cause} needs at least {needed:,} values of "
            f"{job.target!r}, and it has {learned:,}{remedy}"
        )


def _outlook(series: ForecastSeries, stamps: StampFormat | None) -> Outlook:
    job, inputs = series.job, series.future_inputs()
    warnings = _check_inputs(series, inputs, stamps)
    ahead = np.arange(1, job.horizon + 1)
    labels = _time_columns(series, ahead, stamps)
    assert series.model is not None
    steps = series.model.forecast_dist(job.horizon, inputs)
    lower, upper, *quantiles = _quantiles(steps, (*central(job.level), *job.quantiles))
    means = np.array([step.mean for step in steps])
    origins = np.full(job.horizon, _origin_label(series, stamps), dtype=object)
    stds = np.array([step.std for step in steps])
    outputs = (origins, ahead, means, stds, lower, upper, *quantiles)
    if repeated := series.progress.repeated:
        warnings.append(f"values left out, as their step already had one: {repeated:,}")
    totals = series.backtest and series.backtest.totals()
    return Outlook(
        series.progress.instant,
        labels | dict(zip(job.outputs, outputs, strict=True)),
        describe_series(series, stamps),
        warnings,
        _fan(series, steps, means),
        totals[0] if totals else None,
    )


def _check_inputs(
    series: ForecastSeries, inputs: RowArrays, stamps: StampFormat | None
) -> list[str]:
    job = series.job
    if not job.features:
        return []
    blank = np.ones(job.horizon, bool)
    absent = {name: is_missing(inputs[name]) if name in inputs else blank for name in job.features}
    lacking = np.flatnonzero(np.all(list(absent.values()), axis=0)) + 1
    if len(lacking):
        times = _time_columns(series, lacking[:1], stamps).values()
        first = " ".join(cells[0] for cells in times) or f"step {lacking[0]}"
        raise ValueError(
            f"`horizon={job.horizon}` needs {job.horizon:,} rows after the last known "
            f"{job.target!r}, with it empty and `features` filled in; found "
            f"{job.horizon - len(lacking):,}, so add {len(lacking):,} more, from {first}"
        )
    return [
        f"{name!r} is missing in {gaps.sum():,} of the steps ahead, where its usual value stands in"
        for name, gaps in absent.items()
        if gaps.any()
    ]


def _time_columns(series: ForecastSeries, steps: Integers, stamps: StampFormat | None) -> RowArrays:
    if stamps is None:
        return {}
    parts = np.array(list(map(stamps.cells, *series.origin.after(steps))), dtype=object).T
    return dict(zip(map(series.job.label_name, stamps.columns), parts, strict=True))


def _quantiles(steps: list[Predictive], probabilities: tuple[float, ...]) -> Floats:
    return np.array([step.quantile(probabilities) for step in steps]).T


def _fan(series: ForecastSeries, steps: list[Predictive], means: Floats) -> Fan:
    job = series.job
    past = series.recent[-max(_LEAST_PAST, _PAST_PER_STEP * job.horizon) :]
    instants, offsets = series.origin.after(np.arange(1 - len(past), job.horizon + 1))
    times: np.ndarray = instants / SECOND if job.time else instants + 1
    if series.is_calendar:
        times = (instants + offsets).astype("datetime64[us]")
    levels = sorted({_INNER_LEVEL, job.level})
    ends = _quantiles(steps, tuple(end for level in levels for end in central(level)))
    bands = dict(zip(levels, zip(ends[::2], ends[1::2], strict=True), strict=True))
    return Fan(times[: len(past)], past, times[len(past) :], means, bands)
