"""One run of a simulation, advanced a slice of time at once.

A slice is a job that any thread or machine can do. A run's numbers depend on its seed alone, not
on where its slices end, so jobs can be kept short: that is what lets a long simulation report its
progress and stop promptly.
"""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from driftline.curves.dynamics import DivergenceError
from driftline.curves.engines import microscopic, reduced
from driftline.curves.engines.draws import Words, new_stream
from driftline.curves.engines.engine import LONGEST, make_constants, runs_in_python
from driftline.curves.setting import Setting
from driftline.numerics.arrays import Floats, Integers

Measurement = tuple[float, float, float]  # Error, overlap and length.

ENGINES = {"microscopic": microscopic.ENGINE, "reduced": reduced.ENGINE}

_NANOSECONDS_BETWEEN_LOOKS = 2e7  # At the clock.
_SLOWDOWN_IN_PYTHON = 50
_TEST_BLOCK = 2**16
_WEIGHTS, _STREAM, _TEST = range(3)


@dataclass(frozen=True)
class Experiment:
    setting: Setting
    engine: str
    dimension: int
    steps: Integers  # At which to measure.
    test_inputs: int | None
    seed: int
    slice_seconds: float
    start: tuple[float, float] | None  # (l cos θ, l sin θ), or None for a random student.

    def seeds(self, *path: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed, spawn_key=path)


@dataclass(frozen=True)
class Replicate:
    number: int
    weights: Floats
    stream: Words
    step: int = 0
    measured: int = 0


def start_run(experiment: Experiment, number: int) -> Replicate:
    random = np.random.default_rng(experiment.seeds(number, _WEIGHTS))
    engine, length = ENGINES[experiment.engine], experiment.setting.start_length
    weights = engine.start(experiment.dimension, random)
    along, across = engine.position(weights)
    engine.place(weights, *experiment.start or (length * along, length * across))
    return Replicate(number, weights, new_stream(experiment.seeds(number, _STREAM)))


def advance_run(experiment: Experiment, run: Replicate) -> tuple[Replicate, list[Measurement]]:
    """The run one slice later, and the error, overlap and length at the steps that it passed."""
    engine, setting = ENGINES[experiment.engine], experiment.setting
    constants = make_constants(setting, experiment.dimension)
    stride = math.ceil(_NANOSECONDS_BETWEEN_LOOKS / engine.work(constants))
    if runs_in_python(setting):
        stride = stride // _SLOWDOWN_IN_PYTHON + 1
    # Copies, so that a job which is tried twice gives the same answer twice.
    weights, stream, step = run.weights.copy(), run.stream.copy(), run.step
    deadline = time.monotonic() + experiment.slice_seconds
    rows: list[Measurement] = []
    while run.measured + len(rows) < experiment.steps.size:
        due = int(experiment.steps[run.measured + len(rows)])
        if step < due:
            end = min(due, step + stride)
            times = np.arange(step, end) / experiment.dimension
            engine.advance(setting, constants, stream, weights, times)
            step = end
        with np.errstate(over="ignore", invalid="ignore"):
            position = engine.position(weights)
        _check_length(math.hypot(*position), step / experiment.dimension)
        if step == due:
            rows.append(_measure(experiment, run.number, step, *position))
        if time.monotonic() >= deadline:
            break
    measured = run.measured + len(rows)
    return replace(run, weights=weights, stream=stream, step=step, measured=measured), rows


def _check_length(length: float, time: float) -> None:
    if not 1 / LONGEST < length < LONGEST:
        raise DivergenceError(
            f"the student's length is out of range by t = {time:g}, so the rule diverges or "
            "dies away; check the rule, rate and decay"
        )


def _measure(
    experiment: Experiment, number: int, step: int, along: float, across: float
) -> Measurement:
    length = math.hypot(along, across)
    error = math.atan2(across, along) / math.pi
    if experiment.test_inputs:
        random = np.random.default_rng(experiment.seeds(number, _TEST, step))
        error = _count_errors(along, across, experiment.test_inputs, random)
    return error, along / length, length


def _count_errors(along: float, across: float, inputs: int, random: np.random.Generator) -> float:
    """The share of Gaussian test inputs that the student gets wrong.

    Only an input's two components in the plane of teacher and student decide that.
    """
    mistakes = 0
    for done in range(0, inputs, _TEST_BLOCK):
        teacher, other = random.standard_normal((2, min(_TEST_BLOCK, inputs - done)))
        mistakes += int(np.count_nonzero(teacher * (along * teacher + across * other) < 0))
    return mistakes / inputs
