"""The experiments of Nakao, Narukawa and Miyoshi on learning from correlated inputs.

Six figures show the error against time for each rule, without and with correlation, at η = 1.
"""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from driftline.curves import Simulation, floor, simulate, theory
from driftline.curves.engines.engine import make_constants
from driftline.curves.engines.runs import ENGINES
from driftline.curves.setting import make_setting
from driftline.numerics.arrays import Floats
from driftline.plots.curves import plot_comparison
from driftline.plots.figures import new_figure, save_figure
from driftline.tables.output import write_table

TITLE = "On-line learning with correlated inputs (Nakao, Narukawa and Miyoshi)"
SOURCE = (
    "The paper is in Japanese: 入力が相関を有するオンライン学習に関する統計力学的解析. "
    "Its English title and the wording of its claims are our translations."
)
RULES = ("hebb", "perceptron", "adatron")
SIMILARITIES = (0.0, 0.6)
BATCHES = (1, 10, 100, 1000)
FIRST_FIGURE = 3

_THEORY_TIMES = np.geomspace(0.1, 1000, 201)
_POINTS_A_DECADE = 4
_LAST_TIMES = {"reduced": 100, "microscopic": 10}
_TRIAL_NANOSECONDS = 2e8


@dataclass(frozen=True)
class Trial:
    """One simulation of the paper's."""

    rule: str
    similarity: float
    batch: int
    engine: str
    dimension: int
    runs: int
    last_time: float
    test_inputs: int | None

    @property
    def times(self) -> Floats:
        count = round(_POINTS_A_DECADE * np.log10(self.last_time / 0.1)) + 1
        return np.geomspace(0.1, self.last_time, count).round(3)

    @property
    def step_work(self) -> float:
        setting = make_setting(self.rule, self.batch, self.similarity)
        return ENGINES[self.engine].work(make_constants(setting, self.dimension))

    @property
    def work(self) -> float:
        return self.step_work * self.dimension * self.last_time * self.runs

    def run(self, times: Floats, **options: Any) -> Simulation:
        return simulate(
            self.rule,
            times,
            batch=self.batch,
            similarity=self.similarity,
            dimension=self.dimension,
            runs=self.runs,
            engine=self.engine,
            test_inputs=self.test_inputs,
            **options,
        )


def trials(*, full: bool) -> list[Trial]:
    chosen = []
    for rule, similarity, batch, engine in product(RULES, SIMILARITIES, BATCHES, _LAST_TIMES):
        # The paper's dimensions and test inputs. The larger dimension needs fewer runs.
        dimension, tests, runs = (10**3, 10**5, 16) if batch <= 100 else (10**4, 10**6, 4)
        if full or engine == "reduced" or batch <= 100:
            size = dimension, runs, _LAST_TIMES[engine], tests if full else None
            chosen.append(Trial(rule, similarity, batch, engine, *size))
    return chosen


def estimate_seconds(chosen: Sequence[Trial], workers: int | None) -> float:
    """How long the trials will take on this machine, from a few steps of each size."""
    paces: dict[tuple[str, int], float] = {}
    threads, seconds = min(workers or os.cpu_count() or 1, os.cpu_count() or 1), 0.0
    for trial in chosen:
        if (trial.engine, trial.batch) not in paces:
            paces[trial.engine, trial.batch] = _seconds_a_unit_of_time(trial)
        rounds = -(-trial.runs // threads)
        seconds += paces[trial.engine, trial.batch] * trial.last_time * rounds
    return seconds


def _seconds_a_unit_of_time(trial: Trial) -> float:
    single = replace(trial, runs=1, test_inputs=None)
    single.run(np.array([1 / trial.dimension]), workers=1)  # Compiles.
    span = np.ceil(_TRIAL_NANOSECONDS / trial.step_work) / trial.dimension
    start = time.perf_counter()
    single.run(np.array([span]), workers=1)
    return float((time.perf_counter() - start) / span)


def run_trials(
    chosen: Sequence[Trial],
    *,
    seed: int,
    workers: int | None,
    cluster: str | None,
    progress: Callable[[float], None],
) -> list[Simulation]:
    shares = np.array([trial.work for trial in chosen])
    shares /= shares.sum()
    simulations: list[Simulation] = []

    def report(fraction: float) -> None:
        place = len(simulations)
        progress(float(shares[:place].sum() + shares[place] * fraction))

    for place, trial in enumerate(chosen):
        own_seed = seed * len(chosen) + place
        simulations.append(
            trial.run(trial.times, seed=own_seed, workers=workers, cluster=cluster, progress=report)
        )
    return simulations


def theory_of(simulation: Simulation) -> Floats:
    """The theory's error at a simulation's times."""
    problem = {name: simulation.settings[name] for name in ("rule", "batch", "similarity")}
    return theory(t=simulation.t, **problem).error


def write_results(folder: Path, simulations: Sequence[Simulation]) -> list[Path]:
    """The six figures, and their numbers as two tables."""
    paths, curves = [], []
    for number, (rule, similarity) in enumerate(product(RULES, SIMILARITIES), FIRST_FIGURE):
        lines = [theory(rule, _THEORY_TIMES, batch=size, similarity=similarity) for size in BATCHES]
        symbols = [
            each
            for each in simulations
            if (each.settings["rule"], each.settings["similarity"]) == (rule, similarity)
        ]
        figure, (axes,) = new_figure(size=(7.0, 5.0))
        least = floor(rule, _THEORY_TIMES, similarity=similarity) if similarity else None
        plot_comparison(lines, symbols, axes, least)
        paths.append(folder / f"figure-{number}-{rule}-a{similarity:g}.png")
        save_figure(figure, paths[-1])
        curves += lines
    problem = ("rule", "similarity", "batch")
    simulated = _stacked(simulations, (*problem, "engine", "dimension", "runs"))
    simulated["theory_error"] = np.concatenate([theory_of(each) for each in simulations]).tolist()
    for name, columns in (("theory", _stacked(curves, problem)), ("simulation", simulated)):
        paths.append(folder / f"{name}.csv")
        write_table(paths[-1], columns)
    return paths


def _stacked(results: Sequence[Any], settings: Sequence[str]) -> dict[str, list[Any]]:
    columns = {name: [each.settings[name] for each in results for _ in each.t] for name in settings}
    for name in results[0].columns:
        columns[name] = [value for each in results for value in getattr(each, name).tolist()]
    return columns
