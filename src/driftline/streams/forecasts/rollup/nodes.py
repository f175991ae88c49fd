"""The forecasts of one series or total on a rollup's window, before they are reconciled."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from driftline.features.calendar import DAY, days_in_step
from driftline.models.forecaster import Forecaster
from driftline.numerics.arrays import Floats
from driftline.streams.clock import describe_step
from driftline.streams.forecasts import cautions
from driftline.streams.forecasts.backtest import Model, scored_chances, tabulate
from driftline.streams.forecasts.calendar.closures import closed_steps
from driftline.streams.forecasts.calendar.terms import term_columns
from driftline.streams.forecasts.layout import terms_of_rows
from driftline.streams.forecasts.outlook import Outlook, chances, outlook_at, shown_past
from driftline.streams.forecasts.revision import RevisableSeries
from driftline.streams.forecasts.rollup.window import Window
from driftline.streams.forecasts.series import ForecastSeries
from driftline.streams.forecasts.sharing.credit import Credit
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays
from driftline.tables.times.stamps import StampFormat

# For the CRPS. All the trials of all the series are held at once.
_QUANTILES = 20
_FIRST_VALUES = 12  # whose mean stands for a series before it began


@dataclass
class Node:
    """`past` covers the window. `trials` has a table for each of the window's, as `outlook` has."""

    outlook: Outlook
    past: Floats
    trials: Floats


def series_node(
    window: Window, stamps: StampFormat | None, revisable: RevisableSeries, credit: Credit
) -> Node | ValueError | None:
    """None for a series that has ended. A refusal is returned, so that it stops no other."""
    series = revisable.series
    try:
        cautions.check_past(series)
        if series.clock.step not in (0, step := window.latest.grid.step):
            own, usual = (
                describe_step(each, is_calendar=series.is_calendar)
                for each in (series.clock.step, step)
            )
            raise ValueError(f"its step is {own}, but `rollup` sums steps of {usual}; pass `step`")
        lag = window.lag_of(series)
        return (
            None if lag > window.longest_lag else _series_node(window, series, lag, stamps, credit)
        )
    except ValueError as error:
        return error


def _series_node(
    window: Window, series: ForecastSeries, lag: int, stamps: StampFormat | None, credit: Credit
) -> Node:
    size, latest = len(window.has_value), window.latest

    def is_closed(steps: np.ndarray) -> np.ndarray:
        return closed_steps(series.timetable.has_row, latest.grid.whole_cycles, steps + lag)

    def aligned(values: np.ndarray) -> np.ndarray:
        before, after = (row_arrays.blank_like(values, count) for count in (size, lag))
        return np.concatenate([before, values, after])[-size:]

    ahead = window.upcoming._replace(steps=window.upcoming.steps + max(lag, 0))
    closed = is_closed(window.upcoming.steps)
    outlook = outlook_at(series, ahead, stamps, credit, closed=closed)
    outlook.table[:, closed] = 0.0
    past, steps = aligned(series.recent), np.arange(1 - size, 1)
    inputs = {name: aligned(values) for name, values in series.recent_inputs.items()}
    trials = np.empty((0, 4 + _QUANTILES, window.job.horizon))
    if window.trials:
        model = window.job.new_model(series.seasons)
        inputs |= series.term_columns(steps + lag)
        trials = _rehearse(
            window,
            model,
            past,
            inputs,
            lambda known: credit.applied(series, model, known - size + lag),
        )
        for table, (known, later) in zip(trials, window.trials, strict=True):
            table[:, is_closed(known - size + later)] = 0.0
    past[np.isnan(past) & is_closed(steps) & window.has_value] = 0.0
    shown = shown_past(window.job, past)
    outlook = replace(outlook, grid=latest.grid, origin=latest.instant, past=shown)
    return Node(outlook, past, trials)


def total_node(window: Window, past: Floats, *, is_calendar: bool) -> Node:
    """A total has a model of its own, whose intervals show how its series move together."""
    job, grid = window.job, window.latest.grid
    lowest = 0.0 if job.min is not None and job.min >= 0 else None
    model = replace(job, min=lowest, max=None).new_model(window.seasons)
    inputs: RowArrays = {}
    if is_calendar:
        days = grid.walls(np.arange(1 - len(past), window.upcoming.steps.max() + 1)) // DAY
        terms, _ = terms_of_rows(job, days[: len(past)], past, grid.step)
        inputs = term_columns(terms, days, days_in_step(grid.step), job.holidays)
    trials = _rehearse(window, model, past, inputs, lambda known: model)
    _learn(model, past, inputs, slice(window.trials[-1][0] if window.trials else 0, len(past)))
    later = row_arrays.take(inputs, slice(len(past), None))
    table = tabulate(model, window.upcoming.steps, later, chances(job))
    shown = shown_past(job, past)
    return Node(
        Outlook(job, grid, window.latest.instant, window.upcoming, table, shown), past, trials
    )


def filled(past: Floats) -> Floats:
    """With straight lines across gaps, and its first level before it began."""
    known = np.flatnonzero(~np.isnan(past))
    if not len(known):
        return np.zeros(len(past))
    return np.interp(np.arange(len(past)), known, past[known], past[known[:_FIRST_VALUES]].mean())


def _rehearse(
    window: Window,
    model: Forecaster,
    past: Floats,
    inputs: RowArrays,
    asked: Callable[[int], Model],
) -> Floats:
    """Teach the model as far as the last trial, and give the table of what is `asked` at each."""
    job, start = window.job, 0
    tables = np.zeros((len(window.trials), 4 + _QUANTILES, job.horizon))
    for table, (known, steps) in zip(tables, window.trials, strict=True):
        _learn(model, past, inputs, slice(start, start := known))
        if model.rows_learned:
            later = row_arrays.take(inputs, slice(known, known + steps[-1]))
            table[:] = tabulate(asked(known), steps, later, scored_chances(job.level, _QUANTILES))
        else:  # It has not begun, and counts as the totals' past has it.
            table[0] = table[2:] = filled(past)[0]
    return tables


def _learn(model: Forecaster, past: Floats, inputs: RowArrays, part: slice) -> None:
    steps = np.arange(len(past))[part]
    if not model.rows_learned:
        steps = steps[np.logical_or.accumulate(~np.isnan(past[part]))]
    if len(steps):
        model.learn_many(past[steps], row_arrays.take(inputs, steps))
