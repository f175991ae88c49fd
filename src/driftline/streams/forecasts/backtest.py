"""Forecasts from rolling origins, scored by horizon beside the naive and seasonal naive ones."""

import math
from dataclasses import dataclass, field, replace
from itertools import count
from statistics import NormalDist
from typing import Any

import numpy as np

from driftline.models import persist
from driftline.models.forecaster import Forecaster
from driftline.models.predictive import Predictive, central
from driftline.numerics.arrays import Floats
from driftline.streams.scores import gaussian_crps
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays

METHODS = ("driftline", "naive", "seasonal_naive")
# Scores are arrays (methods, measures, horizon) of sums.
MEASURES = 4
SCORED, SQUARED_ERROR, CRPS, COVERED = range(MEASURES)

# Each open origin may hold a copy of the model, so few may be open at once.
_MOST_OPEN = 4
# Origins lie 1% of the series apart, which leaves about 70 in its second half.
_STEPS_PER_SPACING = 100
_CRPS_PROBABILITIES = (np.arange(200) + 0.5) / 200
TABULATED = 3 + len(_CRPS_PROBABILITIES)  # The numbers that `tabulate` gives for a step.


@dataclass
class OpenForecast:
    """A forecast that awaits its values. One that needs inputs first keeps the `model` instead."""

    origin: int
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
        *,
        has_inputs: bool,
    ) -> None:
        periods = [1, *map(round, seasons)]
        baselines = np.array([repeat_cycle(recent, each, self.horizon) for each in periods])
        forecast = None if has_inputs else self._forecast(model, None)
        copy = persist.to_tree(model) if has_inputs else None
        self.trials.append(OpenForecast(origin, forecast, copy, baselines, np.empty(0), {}))
        least = max(math.ceil(self.horizon / _MOST_OPEN), origin // _STEPS_PER_SPACING)
        # A spacing that shared a factor with a season would test only some of its phases.
        spacings = (each for each in count(least) if math.gcd(each, math.prod(periods)) == 1)
        self.next_origin = origin + next(spacings)

    def observe(self, values: Floats, inputs: RowArrays, steps: int) -> None:
        """Take the next values, after which the series has so many `steps`."""
        for trial in self.trials:
            trial.inputs = row_arrays.join([trial.inputs, inputs], [len(trial.actual), len(values)])
            trial.actual = np.append(trial.actual, values)
        while self.trials and len(self.trials[0].actual) >= self.horizon:
            trial = self.trials.pop(0)
            if 2 * trial.origin >= steps and not np.isnan(trial.actual[: self.horizon]).all():
                self.origins.append(trial.origin)
                self.scores.append(self._score(trial))
        while self.origins and 2 * self.origins[0] < steps:
            del self.origins[0], self.scores[0]

    def totals(self) -> tuple[Floats, int | None] | None:
        """The scores of `METHODS`, and the index of the season whose repetition did best."""
        if not self.scores:
            return None
        sums = np.sum(self.scores, axis=0)
        if len(sums) < len(METHODS):
            return np.concatenate([sums, np.zeros_like(sums[:1])]), None
        best = int(sums[2:, SQUARED_ERROR].sum(axis=1).argmin())
        return sums[[0, 1, 2 + best]], best

    def _forecast(self, model: Forecaster, inputs: RowArrays | None) -> Floats:
        return tabulate(model.forecast_dist(self.horizon, inputs), self.level)

    def _score(self, trial: OpenForecast) -> Floats:
        actual = trial.actual[: self.horizon]
        if trial.model is not None:
            trial.forecast = self._forecast(persist.from_tree(trial.model), trial.inputs)
        assert trial.forecast is not None
        rows = [score_steps(trial.forecast, actual)]
        reach = NormalDist().inv_cdf(central(self.level)[1])
        for mean, std in trial.baselines:
            error = np.abs(actual - mean)
            covered = error <= reach * std
            rows.append(_measures(error, gaussian_crps(error, std), covered))
        return np.where(np.isnan(actual), 0.0, rows)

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


def tabulate(steps: list[Predictive], level: float) -> Floats:
    """For each step: the mean, the ends of the interval, and evenly spaced quantiles."""
    chances = np.concatenate([central(level), _CRPS_PROBABILITIES])
    return np.array([np.append(step.mean, step.quantile(chances)) for step in steps])


def score_steps(forecast: Floats, actual: Floats) -> Floats:
    """The measures of a tabulated forecast. CRPS is twice the mean of the pinball losses."""
    mean, lower, upper = forecast[:, :3].T
    above = actual[:, None] - forecast[:, 3:]
    crps = 2 * (above * (_CRPS_PROBABILITIES - (above < 0))).mean(axis=1)
    return _measures(actual - mean, crps, (lower <= actual) & (actual <= upper))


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
