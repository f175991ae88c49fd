"""Forecasts from rolling origins, scored by horizon beside the naive and seasonal naive ones."""

import math
from dataclasses import dataclass, field, replace
from itertools import count
from statistics import NormalDist
from typing import Any

import numpy as np

from driftline.models import persist
from driftline.models.borrower import Borrower
from driftline.models.forecaster import Forecaster
from driftline.models.predictive import central
from driftline.models.steps import Steps
from driftline.numerics.arrays import Floats, Integers
from driftline.streams.scores import gaussian_crps
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays

Model = Forecaster | Borrower

METHODS = ("driftline", "naive", "seasonal_naive")
# Scores are arrays (methods, measures, horizon) of sums.
MEASURES = 4
SCORED, SQUARED_ERROR, CRPS, COVERED = range(MEASURES)

# Each open origin may hold a copy of the model, so few may be open at once.
_MOST_OPEN = 4
# Origins lie 1% of the series apart, which leaves about 70 in its second half.
_STEPS_PER_SPACING = 100
_CRPS_QUANTILES = 200
TABULATED = 3 + _CRPS_QUANTILES  # The numbers that an open forecast keeps for a step.


@dataclass
class OpenForecast:
    """A forecast that awaits its values. One that needs inputs first keeps the `model` instead."""

    origin: int
    steps: Integers  # after the origin, of its rows: closed steps have none
    forecast: Floats | None
    model: dict[str, Any] | None
    baselines: Floats  # (baselines, 2, horizon): means and standard deviations
    actual: Floats
    inputs: RowArrays


@dataclass
class Backtest:
    """An origin is the number of steps that a forecast has seen."""

    horizon: int
    level: float
    next_origin: int
    trials: list[OpenForecast] = field(default_factory=list)
    origins: list[int] = field(default_factory=list)
    scores: list[Floats] = field(default_factory=list)

    def begin(
        self,
        model: Forecaster,
        origin: int,
        recent: Floats,
        seasons: tuple[float, ...],
        steps: Integers,
        inputs: RowArrays | None,
    ) -> None:
        """Forecast these `steps`: at once, unless their `inputs` are not known yet."""
        periods = [1, *map(round, seasons)]
        baselines = repeat_cycles(recent, periods, steps)
        forecast = None if inputs is None else self._forecast(model, steps, inputs)
        copy = persist.to_tree(model) if inputs is None else None
        self.trials.append(OpenForecast(origin, steps, forecast, copy, baselines, np.empty(0), {}))
        least = max(math.ceil(steps[-1] / _MOST_OPEN), origin // _STEPS_PER_SPACING)
        self.next_origin = origin + spacing(least, periods)

    def observe(self, values: Floats, inputs: RowArrays, steps: int) -> None:
        """Take the next values, after which the series has so many `steps`."""
        for trial in self.trials:
            trial.inputs = row_arrays.join([trial.inputs, inputs], [len(trial.actual), len(values)])
            trial.actual = np.append(trial.actual, values)
        while self.trials and len(self.trials[0].actual) >= self.trials[0].steps[-1]:
            trial = self.trials.pop(0)
            if 2 * trial.origin >= steps and not np.isnan(trial.actual[trial.steps - 1]).all():
                self.origins.append(trial.origin)
                self.scores.append(self._score(trial))
        while self.origins and 2 * self.origins[0] < steps:
            del self.origins[0], self.scores[0]

    def totals(self) -> tuple[Floats, int | None] | None:
        """The scores of `METHODS`, and the index of the season whose repetition did best."""
        if not self.scores:
            return None
        return with_best_season(np.sum(self.scores, axis=0))

    def score_again(self, index: int, model: Model, later: Floats, inputs: RowArrays) -> None:
        """Put another model's scores in an origin's place, given the steps that followed it."""
        own = self.scores[index][0]
        rows = np.flatnonzero(own[SCORED])
        steps = np.flatnonzero(~np.isnan(later))[: len(rows)] + 1
        own[:, rows] = score_steps(self._forecast(model, steps, inputs), later[steps - 1])

    def _forecast(self, model: Model, steps: Integers, inputs: RowArrays) -> Floats:
        table = tabulate(model, steps, inputs, scored_chances(self.level))
        return np.delete(table, 1, axis=0).T

    def _score(self, trial: OpenForecast) -> Floats:
        if trial.model is not None:
            model = persist.from_tree(trial.model)
            trial.forecast = self._forecast(model, trial.steps, trial.inputs)
        assert trial.forecast is not None
        actual = trial.actual[trial.steps - 1]
        baselines = score_baselines(trial.baselines, actual, self.level)
        return np.where(np.isnan(actual), 0.0, [score_steps(trial.forecast, actual), *baselines])

    def to_tree(self) -> dict[str, Any]:
        trials = [vars(each) | {"inputs": row_arrays.to_tree(each.inputs)} for each in self.trials]
        return vars(self) | {"trials": trials}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Backtest":
        trials = [
            OpenForecast(**each | {"inputs": row_arrays.from_tree(each["inputs"])})
            for each in tree["trials"]
        ]
        return replace(cls(**tree), trials=trials)


def spacing(least: int, periods: list[int]) -> int:
    """One that shared a factor with a season would test only some of its phases."""
    return next(each for each in count(least) if math.gcd(each, math.prod(periods)) == 1)


def repeat_cycles(recent: Floats, periods: list[int], steps: Integers) -> Floats:
    """The baselines at these `steps`, as (periods, 2, steps)."""
    whole = np.array([repeat_cycle(recent, period, int(steps[-1])) for period in periods])
    return whole[:, :, steps - 1]


def repeat_cycle(recent: Floats, period: int, horizon: int) -> tuple[Floats, Floats]:
    """The means and standard deviations of a random walk over `period` steps.

    Each step repeats the last known value of its phase, or else the last value of all.
    """
    cycles = np.pad(recent, (-len(recent) % period, 0), constant_values=np.nan)
    cycles = cycles.reshape(-1, period)[::-1]
    age = (~np.isnan(cycles)).argmax(axis=0)
    usual = np.nan_to_num(cycles[age, np.arange(period)], nan=recent[-1])
    changes = recent[period:] - recent[:-period]
    changes = changes[~np.isnan(changes)]
    variance = np.mean(changes**2) if len(changes) else np.nanvar(recent)
    whole, phase = np.divmod(np.arange(horizon), period)
    return usual[phase], np.sqrt(variance * (1 + whole + age[phase]))


def tabulate(
    model: Model, steps: Integers, inputs: RowArrays, chances: tuple[float, ...]
) -> Floats:
    return table_of(model.forecast_dist(int(steps.max()), inputs), steps, chances)


def table_of(laws: Steps, steps: Integers, chances: tuple[float, ...]) -> Floats:
    """A column for each of the `steps`: the mean, the deviation, and the quantiles."""
    return np.vstack([laws.means, laws.stds, laws.quantiles(chances)])[:, steps - 1]


def scored_chances(level: float, count: int = _CRPS_QUANTILES) -> tuple[float, ...]:
    """The ends of the interval, and evenly spaced probabilities."""
    return (*central(level), *(np.arange(count) + 0.5) / count)


def score_steps(forecast: Floats, actual: Floats) -> Floats:
    """The measures of steps, each given as its mean and its quantiles at `scored_chances`.

    CRPS is twice the mean of the pinball losses.
    """
    mean, lower, upper = forecast[:, :3].T
    above = actual[:, None] - forecast[:, 3:]
    chances = (np.arange(above.shape[1]) + 0.5) / above.shape[1]
    crps = 2 * (above * (chances - (above < 0))).mean(axis=1)
    return _measures(actual - mean, crps, (lower <= actual) & (actual <= upper))


def score_baselines(baselines: Floats, actual: Floats, level: float) -> list[Floats]:
    reach = NormalDist().inv_cdf(central(level)[1])
    errors = np.abs(actual - baselines[:, 0])
    return [
        _measures(error, gaussian_crps(error, std), error <= reach * std)
        for error, std in zip(errors, baselines[:, 1], strict=True)
    ]


def with_best_season(sums: Floats) -> tuple[Floats, int | None]:
    """The scores of `METHODS`, from those of the model, the naive forecast and each season."""
    if len(sums) < len(METHODS):
        return np.concatenate([sums, np.zeros_like(sums[:1])]), None
    best = int(sums[2:, SQUARED_ERROR].sum(axis=1).argmin())
    return sums[[0, 1, 2 + best]], best


def _measures(error: Floats, crps: Floats, covered: np.ndarray) -> Floats:
    return np.array([np.ones(len(error)), error**2, crps, covered])


def read_scores(sums: Floats) -> dict[str, Any]:
    """Each method's figures over all horizons and by horizon; None for one that was not scored."""

    def figures(measures: Floats) -> dict[str, Any]:
        with np.errstate(invalid="ignore"):
            means = measures / measures[SCORED]
        named = {"rmse": means[SQUARED_ERROR] ** 0.5, "crps": means[CRPS]}
        return {
            name: each.tolist() for name, each in (named | {"coverage": means[COVERED]}).items()
        }

    return {
        method: figures(own.sum(axis=1)) | {"by_horizon": figures(own)}
        if own[SCORED].any()
        else None
        for method, own in zip(METHODS, sums, strict=True)
    }
