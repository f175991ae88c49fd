"""Simulated learning curves: independent runs side by side, and their mean and spread."""

import math
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from driftline._checks import one_of, whole_number
from driftline.curves.advice.divergence import warn_if_diverging
from driftline.curves.advice.rates import with_best_rate
from driftline.curves.averaging.moments import moments_by_tilt
from driftline.curves.dynamics import Flow
from driftline.curves.engines.engine import chance_overlap
from driftline.curves.engines.runs import ENGINES, Experiment, advance_run, start_run
from driftline.curves.results import Simulation
from driftline.curves.rules import LMS, RuleLike
from driftline.curves.setting import BEST, MIN_LENGTH, RateLike, Setting, as_times, make_setting
from driftline.numerics.arrays import Floats
from driftline.parallel.mapping import Mapper
from driftline.parallel.workers import open_mapper

Progress = Callable[[float], None]

MAX_RUNS = 10**4
MAX_STEPS = 10**12
MAX_BATCH = 10**7
MAX_TEST_INPUTS = 10**8
MAX_SIGNS = 4 * 10**9  # Of a microscopic batch, at a bit each.
MAX_WEIGHTS = 10**8  # Of all microscopic students together.

_SLICE_SECONDS, _CLUSTER_SLICE_SECONDS = 0.25, 2.0
_LONG_SECONDS, _SECONDS_BETWEEN_LINES = 60, 10


def simulate(
    rule: RuleLike,
    t: ArrayLike,
    *,
    batch: int = 1,
    similarity: float = 0.0,
    rate: RateLike | str = 1.0,
    drift: float = 0.0,
    label_noise: float = 0.0,
    decay: float = 0.0,
    labels: str = "teacher",
    parents: int = 1,
    start_overlap: float = 0.0,
    start_length: float = 1.0,
    dimension: int = 1000,
    runs: int = 8,
    engine: str = "microscopic",
    test_inputs: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress | bool = True,
) -> Simulation:
    """Learning curves at a finite dimension. Ctrl-C stops a simulation within about a second.

    Parameters
    ----------
    rule, t, batch, similarity, rate, drift, label_noise, decay, labels, parents
        As in `theory`. A rule of your own, or a rate that sees the state, is called from Python
        at every step, so it is slower.
    start_overlap, start_length : float
        As in `theory`. At an overlap of 0 each student is drawn at random; at any other, each
        has exactly that overlap and length.
    dimension : int
        N. A run takes N × t steps.
    runs : int
        Independent runs to average.
    engine : {"microscopic", "reduced"}
        The paper's sign-flip model, at O(NK) a step; or its Gaussian variant, simulated exactly
        through two numbers at O(K) a step.
    test_inputs : int, optional
        Count the error on this many fresh inputs, as the paper does. By default it is exact.
    seed : int
        One seed gives the same numbers on any count of workers.
    workers : int, optional
        Threads; by default one for each core.
    cluster : str, optional
        The address of a Dask scheduler to run on.
    progress : bool or function
        By default a simulation that will take over a minute reports on standard error. A
        function is called instead, however short the work, with the fraction done.

    Examples
    --------
    >>> simulate("hebb", [1, 10], batch=10, similarity=0.6, engine="reduced").error.round(2)
    array([0.16, 0.05])
    """
    problem = drift, label_noise, decay, labels, parents, start_overlap, start_length
    setting = make_setting(rule, batch, similarity, rate, *problem)
    times, runs = as_times(t), whole_number("runs", runs, least=1, most=MAX_RUNS)
    dimension = whole_number("dimension", dimension, least=3, most=MAX_STEPS)
    _check_size(setting, one_of("engine", engine, ENGINES), dimension, runs, times[-1])
    if test_inputs is not None:
        test_inputs = whole_number("test_inputs", test_inputs, least=1, most=MAX_TEST_INPUTS)
    steps, seed = np.rint(times * dimension).astype(np.int64), whole_number("seed", seed)
    seconds = _SLICE_SECONDS if cluster is None else _CLUSTER_SLICE_SECONDS
    if rate == BEST:
        setting = with_best_rate(setting, moments_by_tilt(setting), times[-1])
    start = _start(setting, dimension)
    experiment = Experiment(setting, engine, dimension, steps, test_inputs, seed, seconds, start)
    if not callable(progress):
        progress = ProgressLines() if progress else lambda fraction: None
    with open_mapper(workers=workers, cluster=cluster) as mapper:
        values = _finish_runs(experiment, runs, mapper, progress)
    _, overlaps, lengths = values
    warn_if_diverging(setting, times[-1], lengths[:, -1].mean())
    squared_errors: list[Floats | None] = [None, None]
    if setting.rule.code == LMS:
        values = np.array([*values, (lengths - 1) ** 2 + 2 * lengths * (1 - overlaps)])
    mean = values.mean(axis=1)
    sizes = np.maximum(mean, 1.0)  # Lest the square of a diverging student's error overflow.
    spread = sizes * (values / sizes[:, None]).std(axis=1, ddof=1) if runs > 1 else mean * np.nan
    if setting.rule.code == LMS:
        squared_errors = [mean[3], spread[3]]
    settings = setting.describe() | {"dimension": dimension, "runs": runs, "engine": engine}
    settings |= {"seed": seed} | ({"test_inputs": test_inputs} if test_inputs else {})
    return Simulation(
        times,
        steps,
        mean[0],
        spread[0],
        mean[1],
        spread[1],
        mean[2],
        spread[2],
        values[0],
        settings,
        squared_errors[0],
        squared_errors[1],
        setting.fingerprint(),
    )


def _start(setting: Setting, dimension: int) -> tuple[float, float] | None:
    angle, length = setting.start_angle, setting.start_length
    if setting.starts_singular:
        overlap = chance_overlap(dimension)
        _, log_length = Flow.of(setting, moments_by_tilt(setting)).near_singularity(overlap)
        angle, length = math.acos(overlap), max(math.exp(log_length), MIN_LENGTH)
    elif setting.start_overlap == 0:
        return None
    return length * math.cos(angle), length * math.sin(angle)


def _check_size(setting: Setting, engine: str, dimension: int, runs: int, end: float) -> None:
    whole_number("batch", setting.batch, most=MAX_BATCH)
    if end * dimension > MAX_STEPS:
        raise ValueError(f"t × dimension is {end * dimension:g} steps; the limit is {MAX_STEPS:g}")
    if setting.decay >= dimension:
        raise ValueError(f"decay must be below the dimension, {dimension:,}, not {setting.decay:g}")
    for name, count, most in (("batch", setting.batch, MAX_SIGNS), ("runs", runs, MAX_WEIGHTS)):
        if engine == "microscopic" and count * dimension > most:
            raise ValueError(
                f"{name} × dimension must be at most {most:g} in the microscopic engine, "
                f"not {count * dimension:g}; use the reduced engine"
            )


def _finish_runs(experiment: Experiment, count: int, mapper: Mapper, progress: Progress) -> Floats:
    """Error, overlap and length, on the axes (quantity, run, time)."""
    values = np.empty((count, experiment.steps.size, 3))
    runs = [start_run(experiment, number) for number in range(count)]
    done, total = 0, count * (int(experiment.steps[-1]) + experiment.steps.size)
    while unfinished := [run for run in runs if run.measured < experiment.steps.size]:
        for run, rows in mapper(partial(advance_run, experiment), unfinished):
            before, runs[run.number] = runs[run.number], run
            values[run.number, before.measured : run.measured] = np.reshape(rows, (-1, 3))
            done += run.step - before.step + len(rows)
            progress(done / total)
    return np.ascontiguousarray(values.transpose(2, 0, 1))


class ProgressLines:
    """A line on standard error now and then, once the work looks like taking over a minute."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._first: tuple[float, float] | None = None
        self._next_line = 0.0

    def __call__(self, fraction: float) -> None:
        now = self._clock()
        if self._first is None:  # The pace is taken from here on, so it leaves out compilation.
            self._first, self._next_line = (now, fraction), now + _SECONDS_BETWEEN_LINES / 3
        start, done_at_start = self._first
        if now < self._next_line or fraction <= done_at_start:
            return
        whole = (now - start) / (fraction - done_at_start)
        if whole > _LONG_SECONDS:
            left = describe_duration(whole * (1 - fraction))
            print(
                f"simulating: {fraction:.0%} done, about {left} left", file=sys.stderr, flush=True
            )
            self._next_line = now + _SECONDS_BETWEEN_LINES


def describe_duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} seconds"
