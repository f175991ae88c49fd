"""The two experiments of "On-line Monte Carlo learning", with the default model beside them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from driftline._checks import whole_number
from driftline.models.bootstrap import BootstrapRegressor
from driftline.models.regressor import Regressor
from driftline.models.trace import Trace
from driftline.numerics.arrays import Floats
from driftline.papers.monte_carlo.data import Dataset, drifting_experiment, steady_experiment
from driftline.parallel.mapping import Mapper

SOURCE = (
    "The paper of Kurihara, Nakada, Yosui and Matsumoto is in Japanese: On-line Monte Carlo 学習. "
    "Its English title and the wording of its claims are our translations."
)
MAX_SEEDS = 1000
START_PRECISION = 100.0
EXPERIMENTS = {1: steady_experiment, 2: drifting_experiment}


class Variant(NamedTuple):
    experiment: int
    label: str
    options: dict[str, Any] | None
    """Where it differs from the paper's learned filter; None for the default model."""


def _fixed(drift_precision: float, particles: int = 1000) -> dict[str, Any]:
    steps = {"noise_step": 0, "drift_step": 0}
    return {"drift_precision": drift_precision, "particles": particles, **steps}


LEARNED = Variant(1, "learned", {})
FIXED = tuple(Variant(1, f"fixed γ = {drift}", _fixed(drift)) for drift in (100, 500, 1000))
DEFAULT_STEADY = Variant(1, "default model", None)
LEARNED_MANY = Variant(2, "learned, N = 1000", {})
FIXED_MANY = Variant(2, "fixed, N = 1000", _fixed(100))
LEARNED_FEW = Variant(2, "learned, N = 100", {"particles": 100})
FIXED_FEW = Variant(2, "fixed, N = 100", _fixed(100, particles=100))
DEFAULT_DRIFTING = Variant(2, "default model", None)
STEADY = (LEARNED, *FIXED, DEFAULT_STEADY)
DRIFTING = (LEARNED_MANY, FIXED_MANY, LEARNED_FEW, FIXED_FEW, DEFAULT_DRIFTING)
SETTINGS = STEADY + DRIFTING


class Runs(NamedTuple):
    """One setting's results: arrays of shape (seeds, rows)."""

    means: Floats
    squared_errors: Floats
    """Of the predictive mean."""
    draw_errors: Floats
    """The expected squared error of a draw from the prediction, which the paper scores."""
    noise_precisions: Floats
    drift_precisions: Floats
    """NaN for the default model, which has no single γ."""

    def errors(self, *, of_draws: bool) -> Floats:
        return self.draw_errors if of_draws else self.squared_errors

    def second_half_errors(self, *, of_draws: bool = False) -> Floats:
        errors = self.errors(of_draws=of_draws)
        return errors[:, errors.shape[1] // 2 :].mean(axis=1)


class Results:
    """The runs of every setting. One seed gives every setting of an experiment the same stream."""

    def __init__(self, runs: list[Runs]) -> None:
        self._runs = runs
        self.seeds = len(runs[0].means)

    def __getitem__(self, setting: Variant) -> Runs:
        return self._runs[SETTINGS.index(setting)]


def _run_paper(options: dict[str, Any], stream: Dataset, seed: int) -> Floats:
    paper: dict[str, Any] = {
        "particles": 1000,
        "hidden": 10,
        "prior_precision": 1.0,
        "noise_precision": START_PRECISION,
        "drift_precision": START_PRECISION,
        "noise_step": 0.01,
        "drift_step": 0.01,
    }
    model = BootstrapRegressor(**paper | options, scale=False, seed=seed)
    trace = model.run(stream.features, stream.targets, level=None)
    return np.array([*_scored(trace), trace.noise_precision, trace.drift_precision])


def _run_default(stream: Dataset, seed: int) -> Floats:
    trace = Regressor(seed=seed).run(stream.features, stream.targets, level=None)
    noise = np.where(trace.noise > 0, trace.noise, np.nan)
    return np.array([*_scored(trace), noise**-2, np.full(len(trace), np.nan)])


def _scored(trace: Trace) -> tuple[Floats, Floats, Floats]:
    errors = (trace.mean - trace.actual) ** 2
    return trace.mean, errors, errors + trace.std**2


def _run(task: tuple[Variant, int]) -> Floats:
    setting, seed = task
    stream = EXPERIMENTS[setting.experiment](seed)
    if setting.options is None:
        return _run_default(stream, seed)
    return _run_paper(setting.options, stream, seed)


def run_experiments(
    seeds: int, *, mapper: Mapper = map, progress: Callable[[float], None] = lambda share: None
) -> Results:
    """Every setting of both experiments, on seeds 0 to `seeds` − 1."""
    seeds = whole_number("seeds", seeds, least=2, most=MAX_SEEDS)
    tasks = [(setting, seed) for setting in SETTINGS for seed in range(seeds)]
    done: list[Floats] = []
    for run in mapper(_run, tasks):
        done.append(run)
        progress(len(done) / len(tasks))
    starts = range(0, len(done), seeds)
    return Results([Runs(*np.stack(done[at : at + seeds], axis=1)) for at in starts])
