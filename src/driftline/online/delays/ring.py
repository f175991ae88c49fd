"""The features of the last steps, whether or not their rows had a target."""

import math
from typing import NamedTuple

import numpy as np

from driftline.features import scaling
from driftline.numerics.arrays import Floats, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import copy, fill

LONGEST_FOUND = 64  # steps
FIRST_DEPTH = LONGEST_FOUND + 16
MOST_DEPTH = 2**14

RING_CLOCK = record_type(
    newest=float,  # the last step held
    rows=int,
    labelled=float,  # the latest step whose target is known
    wait=float,  # running mean of the steps from that one to the newest
    wanted_depth=int,  # what the latest targets have needed
)


class Ring(NamedTuple):
    """Step s lies at s modulo the depth, in the user's units. A step without a row is NaN."""

    clock: Records
    scalers: Records
    values: Floats


def new_ring(features: int, depth: int) -> Ring:
    values = np.full((depth, features), np.nan)
    return Ring(np.zeros(1, RING_CLOCK), np.zeros(features, scaling.SCALER), values)


def deepened(values: np.ndarray, newest: float, depth: int, blank: float) -> np.ndarray:
    deeper = np.full((depth, *values.shape[1:]), blank, values.dtype)
    steps = int(newest) % (depth * len(values)) - np.arange(len(values))
    deeper[steps % depth] = values[steps % len(values)]
    return deeper


@kernel
def step_of(time: float) -> float:
    return np.floor(time + 0.5)


@kernel
def place_of(step: float, newest: float, depth: int) -> int:
    """Where a step lies, or −1 if it is not held."""
    return int(step % depth) if 0.0 <= newest - step < depth else -1


@kernel
def make_room(values: np.ndarray, newest: float, step: float, blank: float) -> np.ndarray:
    """Blank the steps that were skipped, and give the place of `step`."""
    for back in range(1, int(min(step - newest, len(values)))):
        fill(values[int((step - back) % len(values))], blank)
    return values[int(step % len(values))]


@kernel
def clean(ring: Ring, features: Floats, cleaned: Floats) -> None:
    """Wild values are drawn in, as they would otherwise be felt at every lag."""
    for feature in range(len(features)):
        value = features[feature]
        is_missing = math.isnan(value)
        cleaned[feature] = value if is_missing else scaling.clean(ring.scalers[feature], value)[0]


@kernel
def push(ring: Ring, step: float, features: Floats, cleaned: Floats) -> None:
    clock = ring.clock[0]
    copy(make_room(ring.values, clock.newest, step, math.nan), cleaned)
    for feature in range(len(features)):
        scaling.observe(ring.scalers[feature], features[feature], cleaned[feature])
    clock.rows += 1
    wait = min(clock.newest - clock.labelled, 8.0)
    clock.wait += max(0.02, 1.0 / clock.rows) * (wait - clock.wait)
    clock.newest = step
