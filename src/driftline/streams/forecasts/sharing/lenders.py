"""The series that lend, on one grid, and their loan at each origin."""

import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from driftline.features.calendar import DAY, days_in_step
from driftline.forecasting.sharing.design import Stretch
from driftline.forecasting.sharing.loan import Loan
from driftline.forecasting.sharing.member import youth
from driftline.forecasting.survey import LONGEST_FOUND
from driftline.numerics.arrays import Integers
from driftline.streams.forecasts.calendar.grid import Grid
from driftline.streams.forecasts.calendar.terms import term_columns
from driftline.streams.forecasts.layout import terms_of_rows
from driftline.streams.forecasts.revision import RevisableSeries
from driftline.streams.forecasts.settings import ForecastSettings, kept_steps
from driftline.streams.forecasts.sharing.credit import Terms, checkpoint

MOST_LENDERS = 128


class Standing(NamedTuple):
    """Where a series lies in time. Its `origins` are counted from its last step."""

    tick: int
    steps: int
    age: int  # its steps since the first that was not 0
    grid: Grid
    seasons: tuple[float, ...]
    is_calendar: bool
    first_negative: float  # counted likewise
    origins: tuple[int, ...]


def standing_of(revisable: RevisableSeries) -> Standing | None:
    series = revisable.series
    if series.model is None or not series.clock.step:
        return None
    steps, negative = series.progress.steps, np.flatnonzero(series.recent < 0)
    earlier = series.backtest.origins if series.backtest else []
    return Standing(
        series.tick,
        steps,
        steps - int((np.nan_to_num(series.recent) != 0).argmax()) * (len(series.recent) == steps),
        series.grid,
        series.job.seasons or tuple(series.cycles.values()),
        series.is_calendar,
        int(negative[0]) + 1 - len(series.recent) if len(negative) else np.inf,
        (0, *(origin - steps for origin in earlier)),
    )


def past_of(revisable: RevisableSeries) -> Stretch:
    """It ends before step 0."""
    series = revisable.series
    inputs = dict(sorted(series.recent_inputs.items()))
    return Stretch(-len(series.recent), series.recent, inputs)


@dataclass
class Lenders:
    """For series with one step. On their grid, 0 is the first step of the oldest."""

    job: ForecastSettings
    standings: dict[int, Standing]
    ends: dict[int, int] = field(init=False)  # the step after each series' last
    _pasts: dict[int, Stretch] = field(default_factory=dict)
    _loans: dict[tuple[int, bool], tuple[Loan, Terms] | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        own = self.standings
        self._latest = max(own, key=lambda number: own[number].tick)
        latest = own[self._latest]
        ends = {n: round((each.tick - latest.tick) / latest.grid.step) for n, each in own.items()}
        first = min(ends[number] - each.steps for number, each in own.items())
        self.ends = {number: end - first for number, end in ends.items()}
        seasons = latest.seasons or (LONGEST_FOUND,)
        self.youth = youth(seasons, has_inputs=bool(self.job.features or self.job.holidays))

    @property
    def latest_end(self) -> int:
        return self.ends[self._latest]

    def choose(self, keys: dict[int, str]) -> list[int]:
        """The oldest, as no later row can change which those are."""

        def rank(number: int) -> tuple[int, int, str]:
            start = self.ends[number] - self.standings[number].age
            return start, zlib.crc32(keys[number].encode(errors="replace")), keys[number]

        return sorted(self.standings, key=rank)[:MOST_LENDERS]

    def add(self, number: int, past: Stretch) -> None:
        self._pasts[number] = past._replace(first=past.first + self.ends[number])

    def loan(self, origin: int, *, multiplies: bool) -> tuple[Loan, Terms] | None:
        """From the steps before the `origin` alone."""
        key = checkpoint(origin, self.youth), multiplies
        if key not in self._loans:
            self._loans[key] = self._lend(*key)
        return self._loans[key]

    def _lend(self, end: int, multiplies: bool) -> tuple[Loan, Terms] | None:
        latest, job = self.standings[self._latest], self.job
        reach = kept_steps(latest.seasons)
        pasts = {
            number: past.before(end).since(min(past.end, end) - reach)
            for number, past in self._pasts.items()
            if past.first < end
        }
        terms = self._terms(list(pasts.values())) if latest.is_calendar and pasts else ()
        for past in pasts.values() if terms else ():
            days = self._days(np.arange(past.first, past.end))
            past.inputs.update(
                term_columns(terms, days, days_in_step(latest.grid.step), job.holidays)
            )
        settings = job.new_model(())._settings
        loan = Loan.of(pasts, latest.seasons, settings, multiplies=multiplies)
        return loan and (loan, terms)

    def _terms(self, pasts: list[Stretch]) -> Terms:
        """The holidays and days of the month that move the lenders together."""
        latest = self.standings[self._latest]
        end = max(past.end for past in pasts)
        first = max(min(past.first for past in pasts), end - kept_steps(latest.seasons))
        sums, counts = np.zeros((2, end - first))
        for past in (past.since(first) for past in pasts):
            known = np.flatnonzero(~np.isnan(past.values))
            if len(known) and (size := np.abs(past.values[known]).mean()):
                sums[past.first - first + known] += past.values[known] / size
                counts[past.first - first + known] += 1
        together = np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
        days = self._days(np.arange(first, end))
        return terms_of_rows(self.job, days, together, latest.grid.step)[0]

    def _days(self, steps: Integers) -> Integers:
        return self.standings[self._latest].grid.walls(steps + 1 - self.latest_end) // DAY
