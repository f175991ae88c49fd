"""The loans for one series, and its forecasts with them."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from driftline.features.calendar import DAY, days_in_step
from driftline.forecasting.sharing.design import Stretch
from driftline.forecasting.sharing.loan import Loan
from driftline.models.borrower import Borrower
from driftline.models.forecaster import Forecaster
from driftline.streams.forecasts.backtest import Backtest
from driftline.streams.forecasts.calendar.terms import term_columns
from driftline.streams.forecasts.series import ForecastSeries
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays

Terms = tuple[str, ...]

_CHECKPOINTS = 8  # in each doubling of the fleet's age, and at least so many in a series' youth


def checkpoint(origin: int, youth: int) -> int:
    """Origins that lie close together share a loan, which is that of the earliest."""
    spacing = 1 << max((origin // _CHECKPOINTS).bit_length() - 1, 0)
    return origin - origin % min(spacing, youth // _CHECKPOINTS)


class Credit(NamedTuple):
    """`loans` go by their origin, counted from the series' last step."""

    number: int = 0
    end: int = 0  # on the fleet's grid
    loans: dict[int, tuple[Loan, Terms]] = {}  # noqa: RUF012 (never changed)

    def applied(
        self, series: ForecastSeries, model: Forecaster, origin: int = 0
    ) -> Forecaster | Borrower:
        """`model` has learned the series as far as the `origin`."""
        if origin not in self.loans:
            return model
        loan, terms = self.loans[origin]
        stretch = partial(self._stretch, series, origin, terms)
        return Borrower(model, loan.without(self.number), stretch)

    def backtest(self, series: ForecastSeries) -> Backtest | None:
        """The series' own, with the origins that have a loan forecast again."""
        backtest, steps, recent = series.backtest, series.progress.steps, series.recent
        if backtest is None or not self.loans.keys() - {0} or len(recent) < steps:
            return backtest
        inputs = series.recent_inputs | series.term_columns(np.arange(1 - steps, 1))
        model, learned = series.job.new_model(series.seasons), 0
        backtest = replace(backtest, scores=[each.copy() for each in backtest.scores])
        for index, origin in enumerate(backtest.origins):
            if origin - steps in self.loans:
                part = slice(learned, learned := origin)
                model.learn_many(recent[part], row_arrays.take(inputs, part))
                later = row_arrays.take(inputs, slice(origin, None))
                borrower = self.applied(series, model, origin - steps)
                backtest.score_again(index, borrower, recent[origin:], later)
        return backtest

    def _stretch(
        self, series: ForecastSeries, origin: int, terms: Terms, horizon: int, ahead: RowArrays
    ) -> Stretch:
        job, held = series.job, len(series.recent)
        count, late = held + origin, max(origin, 0)
        values = np.append(series.recent, np.full(late, np.nan))[:count]
        given = {name: ahead[name][:horizon] for name in job.features or () if name in ahead}
        past = row_arrays.take(series.recent_inputs, slice(count))
        inputs = row_arrays.join([past, {}, given], [count - late, late, horizon])
        if terms := (*terms, *(each for each in series.terms if each not in terms)):
            days = series.grid.walls(np.arange(1 - held, origin + horizon + 1)) // DAY
            inputs |= term_columns(terms, days, days_in_step(series.clock.step), job.holidays)
        return Stretch(self.end - held, values, inputs)
