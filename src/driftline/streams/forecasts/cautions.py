"""Why a series cannot be forecast, and what its user should know if it can."""

import numpy as np

from driftline.features.calendar import DAY, HOUR, YEAR
from driftline.numerics.arrays import Integers
from driftline.streams.forecasts.calendar.closures import closed_steps
from driftline.streams.forecasts.series import ForecastSeries
from driftline.streams.forecasts.settings import FEWEST_VALUES
from driftline.tables.row_arrays import RowArrays, is_missing

_MANY_GAPS = 0.1  # of the open steps


def check_past(series: ForecastSeries) -> None:
    job = series.job
    learned, _, repeated = map(int, series.counts())
    if not learned:
        raise ValueError(f"a forecast needs a value of {job.target!r}, and it has 0")
    if 2 * repeated > learned and job.step is None:
        raise ValueError(
            f"{repeated:,} of {learned + repeated:,} values share their step with another; pass "
            "`aggregate='sum'` or 'mean' to combine them, or `by` if they are several series"
        )


def past_warnings(series: ForecastSeries) -> list[str]:
    return [each for each in (_too_short(series), _left_out(series), _gaps(series)) if each]


def _too_short(series: ForecastSeries) -> str | None:
    job, steps = series.job, series.progress.steps
    learned = int(series.counts()[0])
    needed, cause = job.needs(series.seasons)
    if learned < FEWEST_VALUES and steps >= needed:
        steps, needed, cause = learned, FEWEST_VALUES, "any forecast"
    if steps >= needed:
        return None
    return (
        f"the series is short, so its forecast is rough: {cause} is best learned from "
        f"{needed:,} values of {job.target!r} or more, and it has {learned:,}"
    )


def _left_out(series: ForecastSeries) -> str | None:
    repeated, step = series.progress.repeated, series.clock.step
    if not repeated:
        return None
    opening = f"values left out, as their step already had one: {repeated:,}"
    if series.job.counts_working_days:
        return f"{opening}; a weekend counts as its Friday, and `aggregate` would combine them"
    autumns = series.progress.steps * step // YEAR + 1
    if series.timetable.shifted_at is not None and repeated <= autumns * HOUR // step:
        return None  # Only the hours that the clocks repeated.
    return f"{opening}; `aggregate` would combine them"


def _gaps(series: ForecastSeries) -> str | None:
    has_row = series.timetable.has_row
    if not len(has_row) or series.clock.step < DAY:
        return None
    steps = np.arange(1 - len(has_row), 1)
    has_row = has_row[~closed_steps(has_row, series.grid.whole_cycles, steps)]
    # An outage is one long gap, and days without sales are many.
    if np.count_nonzero(has_row[1:] > has_row[:-1]) < max(3, _MANY_GAPS * has_row.sum()):
        return None
    return (
        f"{(~has_row).sum():,} of the last {len(has_row):,} steps have no row, and count as "
        "unknown; if no row means none, as in a list of sales, pass `gaps='zero'`"
    )


def lacking_inputs(series: ForecastSeries, inputs: RowArrays, steps: Integers) -> Integers:
    """The indices of the `steps` for which no row gives any outside input."""
    absent = _absent(series, inputs, steps)
    return np.flatnonzero(np.all(list(absent.values()), axis=0)) if absent else steps[:0]


def input_warnings(series: ForecastSeries, inputs: RowArrays, steps: Integers) -> list[str]:
    return [
        f"{name!r} is missing in {gaps.sum():,} of the steps ahead, where its usual value stands in"
        for name, gaps in _absent(series, inputs, steps).items()
        if gaps.any()
    ]


def _absent(series: ForecastSeries, inputs: RowArrays, steps: Integers) -> dict[str, np.ndarray]:
    return {
        name: is_missing(inputs[name][steps - 1]) if name in inputs else np.ones(len(steps), bool)
        for name in series.job.features or ()
    }
