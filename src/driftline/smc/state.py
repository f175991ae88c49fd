"""The arrays that the paper's filter keeps between rows, and those in which it works."""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Integers, Records, record_type
from driftline.numerics.sampling.lanes import Singles, Words, aligned, new_lanes, new_words
from driftline.numerics.sampling.resampling import Scratch, new_scratch

CLOCK = record_type(row=int, targets=int)


class State(NamedTuple):
    """All that the filter has learned. Between rows the particles have equal weights."""

    particles: Singles
    scalers: Records  # the target's, and then each feature's
    monitor: Records
    clock: Records


class Work(NamedTuple):
    """Scratch. After a prediction, `means` and `spreads` hold its mixture in the user's units."""

    moved: Singles  # the particles after their next move
    moved_for: Floats  # the last move's row and elapsed time, so that learning can reuse it
    lanes: Words
    words: Words
    inputs: Singles
    outputs: Singles
    sensitivities: Singles
    singles: Singles
    means: Floats
    spreads: Floats
    weights: Floats
    resampling: Scratch
    survivors: Integers
    ancestors: Integers
    run_lanes: Words
    run_starts: Integers


def new_work(state: State, survivors: int) -> Work:
    count = state.particles.shape[1]
    return Work(
        moved=aligned(state.particles.shape, np.float32),
        moved_for=np.full(2, math.nan),
        lanes=new_lanes(),
        words=new_words(count),
        inputs=np.empty(len(state.scalers) - 1, np.float32),
        outputs=aligned((count,), np.float32),
        sensitivities=aligned((count,), np.float32),
        singles=aligned((count,), np.float32),
        means=aligned((count,), np.float64),
        spreads=aligned((count,), np.float64),
        weights=aligned((count,), np.float64),
        resampling=new_scratch(count),
        survivors=np.empty(survivors, np.int64),
        ancestors=np.empty(count, np.int64),
        run_lanes=np.empty(count, np.uint32),
        run_starts=np.empty(count + 1, np.int64),
    )
