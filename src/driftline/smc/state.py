"""The arrays that the paper's filter keeps between rows, and those in which it works."""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Integers, Records, record_type
from driftline.numerics.sampling.lanes import Singles, aligned
from driftline.numerics.sampling.resampling import Scratch, new_scratch
from driftline.smc.particles import Moving, new_moving

CLOCK = record_type(row=int, targets=int)


class State(NamedTuple):
    """All that the filter has learned.

    Resampling only chooses `ancestors`. They are copied as they move, from one cloud to the other.
    """

    clouds: Singles  # the last row's particles, at the parity of the clock's row, and the next's
    weights: Floats
    ancestors: Integers
    scalers: Records  # the target's, and then each feature's
    monitor: Records
    clock: Records


def new_state(particles: Singles, scalers: Records, monitor: Records, clock: Records) -> State:
    """From particles of equal weight."""
    rows, count = particles.shape
    clouds = aligned((2, rows + rows % 2, count), np.float32)
    clouds[:, :rows] = particles
    return State(clouds, np.full(count, 1 / count), np.arange(count), scalers, monitor, clock)


class Work(NamedTuple):
    """Scratch. After a prediction, `means` and `spreads` hold its mixture in the user's units."""

    moved_for: Floats  # the last move's row and elapsed time, so that learning can reuse it
    moving: Moving
    inputs: Singles
    outputs: Singles
    sensitivities: Singles
    means: Floats
    spreads: Floats
    weights: Floats
    resampling: Scratch
    survivors: Integers


def new_work(state: State, survivors: int) -> Work:
    count = len(state.weights)
    return Work(
        moved_for=np.full(2, math.nan),
        moving=new_moving(count),
        inputs=np.empty(len(state.scalers) - 1, np.float32),
        outputs=aligned((count,), np.float32),
        sensitivities=aligned((count,), np.float32),
        means=aligned((count,), np.float64),
        spreads=aligned((count,), np.float64),
        weights=aligned((count,), np.float64),
        resampling=new_scratch(count),
        survivors=np.empty(survivors, np.int64),
    )
