"""A network as an expert on classes or counts: its output is a latent log odds or log mean."""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.online.experts import collection
from driftline.online.experts.collection import Experts
from driftline.online.experts.networks import filtering, lifecycle, selection
from driftline.online.experts.networks.steering import LEVEL, WEIGHTS
from driftline.online.experts.networks.storage import filter_of
from driftline.online.experts.spec import Spec
from driftline.online.inputs.places import PROJECTED, VALUES
from driftline.online.likelihoods.update import Update

DRIFT = record_type(level=float, weights=float, steering=float)
MOST_WEIGHT = 1e3  # times the usual one


class LatentSpec(NamedTuple):
    """A network, the logs of its first rates of drift, and how strongly errors steer them."""

    spec: Spec
    level: float
    weights: float
    steering: float = 0.0

    def without_memory(self) -> "LatentSpec":
        kinds = VALUES | PROJECTED
        given, tested = self.spec.given & kinds, self.spec.tested & kinds
        return self._replace(spec=self.spec._replace(given=given, tested=tested))


def drifts_of(line_up: list[LatentSpec]) -> Records:
    return np.array([member[1:] for member in line_up], DRIFT)


@kernel
def start(experts: Experts, number: int, drift: Record) -> None:
    expert = experts.networks.experts[number]
    selection.take_up_given(experts.networks, expert, experts.scalers)
    lifecycle.start(experts.networks, expert, collection.key_of(experts, number))
    expert.steering.log_noise = 0.0
    expert.steering.log_drift[LEVEL] = drift.level
    expert.steering.log_drift[WEIGHTS] = drift.weights


@kernel
def is_sound(output: Record) -> bool:
    """False once rounding has spoilt a covariance; the expert then starts afresh."""
    return math.isfinite(output.mean + output.borrowed) and 0.0 < output.uncertainty < math.inf


@kernel
def forecast(experts: Experts, number: int, elapsed: float) -> tuple[float, float]:
    """The mean and variance of the output, for the inputs as they have been assembled."""
    expert = experts.networks.experts[number]
    filtering.forecast(filter_of(experts.networks, expert), expert, experts.inputs, elapsed)
    output = expert.output
    return (output.mean, output.uncertainty + output.borrowed) if is_sound(output) else (0.0, 1.0)


@kernel
def correct(experts: Experts, number: int, drift: Record, update: Update) -> None:
    """Learn the row last forecast, and weigh the inputs that the network does not use."""
    networks = experts.networks
    expert = networks.experts[number]
    if not is_sound(expert.output):
        start(experts, number, drift)
        return
    error, variance, noise, surprise, influence = update
    steered = Update(error, variance, noise, surprise, drift.steering * influence)
    filtering.correct(filter_of(networks, expert), expert, steered)
    if expert.spec.tested and not experts.history.clock[0].replaying:
        selection.weigh(networks, number, experts.inputs.values, influence)
        selection.review(networks, number, math.exp(expert.steering.log_noise))


@kernel
def pass_time(experts: Experts, live: int, elapsed: float) -> None:
    for number in range(live):
        expert = experts.networks.experts[number]
        filtering.pass_time(filter_of(experts.networks, expert), expert, elapsed)


@kernel
def is_due_to_start_over(rows: int) -> bool:
    """The first scales are guesses, so each doubling of a young stream is learned again."""
    return rows <= 8 or (rows & (rows - 1) == 0 and rows <= 256)


@kernel
def normalise(masses: Floats) -> None:
    """To shares that sum to 1, which are even if there is no mass."""
    total = 0.0
    for mass in masses:
        total += mass
    for i in range(len(masses)):
        masses[i] = masses[i] / total if total > 0.0 else 1.0 / len(masses)
