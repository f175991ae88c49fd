"""How the paper's particles move, and which of them descend.

Particles are the columns of a single-precision matrix. Its first rows are log β and log γ, the
precisions of the noise and of the drift, and the rest are the network's weights. Normal draws come
in pairs, so an idle last row makes the number of rows even if need be.
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Integers, Record, record_type
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.polynomial import exp32
from driftline.numerics.sampling.keyed import Key, derive
from driftline.numerics.sampling.lanes import (
    Pair,
    Singles,
    Words,
    add_normals,
    aligned,
    fill_words,
    new_lanes,
    new_words,
)
from driftline.numerics.sampling.resampling import Scratch, resample
from driftline.numerics.sampling.shuffling import Runs, new_runs, plan_runs, take_pair

LOG_NOISE_PRECISION, LOG_DRIFT_PRECISION, FIRST_WEIGHT = range(3)
# Precisions stay within 1e-13 and 1e13, so that nothing overflows single precision.
LARGEST_LOG_PRECISION = 30.0

SETTINGS = record_type(
    hidden=int,
    scheme=int,  # an index of resampling.SCHEMES
    scale=int,
    own_function=int,  # If so, the caller fills in each row's outputs.
    noise_step=float,  # σ_β
    drift_step=float,  # σ_γ
    pull=float,  # 1 − ρ
    seed=int,
)


class Moving(NamedTuple):
    """Scratch for a move."""

    lanes: Words
    words: Words
    runs: Runs
    spreads: Singles
    spare: Singles
    parents: Singles  # Two rows of the ancestors, which are used while in the nearest cache.


def new_moving(count: int) -> Moving:
    rows = (aligned(shape, np.float32) for shape in ((count,), (count,), (2, count)))
    return Moving(new_lanes(), new_words(count), new_runs(count), *rows)


@vector_kernel
def _walk(before: Singles, step: float, after: Singles) -> None:
    """Turn `after`, which holds standard normals, into a step from `before`."""
    size, limit = np.float32(step), np.float32(LARGEST_LOG_PRECISION)
    for particle in range(len(after)):
        moved = before[particle] + size * after[particle]
        moved = moved if moved < limit else limit
        after[particle] = moved if moved > -limit else -limit


@vector_kernel
def standard_deviations(log_precisions: Singles, factor: float, out: Floats | Singles) -> None:
    for particle in range(len(out)):
        out[particle] = factor * exp32(np.float32(-0.5) * log_precisions[particle])


@kernel
def _step_pair(kept: float, scratch: Moving, after: Pair) -> None:
    fill_words(scratch.lanes, scratch.words)
    before = scratch.parents[0], scratch.parents[1]
    add_normals(scratch.words, scratch.spreads, np.float32(kept), before, after)


@kernel
def _take_parents(particles: Singles, row: int, ancestors: Integers, scratch: Moving) -> None:
    rows, parents = (particles[row], particles[row + 1]), scratch.parents
    take_pair(rows, ancestors, scratch.runs, (parents[0], parents[1]))


@kernel
def draw_pair(spread: float, scratch: Moving, drawn: Pair) -> None:
    """Fill two rows with fresh normal draws."""
    scratch.spreads[:] = spread
    _step_pair(0.0, scratch, drawn)


@kernel
def _compounded(pull: float, elapsed: float) -> tuple[float, float]:
    """Over `elapsed` steps of w ← ρw + noise: the factor on w, and that on the noise's variance."""
    if pull == 0.0 or elapsed == 0.0:
        return 1.0, elapsed
    log_kept = math.log1p(-pull)
    return math.exp(elapsed * log_kept), math.expm1(2 * elapsed * log_kept) / math.expm1(
        2 * log_kept
    )


@kernel
def move(
    settings: Record,
    particles: Singles,
    ancestors: Integers,
    elapsed: float,
    scratch: Moving,
    moved: Singles,
) -> None:
    """Draw `moved` from the ancestors' transitions, γ before w. One γ serves throughout a gap."""
    plan_runs(ancestors, scratch.runs)
    _take_parents(particles, 0, ancestors, scratch)
    noise, drift = moved[LOG_NOISE_PRECISION], moved[LOG_DRIFT_PRECISION]
    draw_pair(math.sqrt(elapsed), scratch, (noise, drift))
    _walk(scratch.parents[LOG_NOISE_PRECISION], settings.noise_step, noise)
    _walk(scratch.parents[LOG_DRIFT_PRECISION], settings.drift_step, drift)
    kept, variance = _compounded(settings.pull, elapsed)
    standard_deviations(drift, math.sqrt(variance), scratch.spreads)
    for row in range(FIRST_WEIGHT, len(particles), 2):
        _take_parents(particles, row, ancestors, scratch)
        _step_pair(kept, scratch, (moved[row], moved[row + 1]))


@kernel
def choose_ancestors(
    settings: Record,
    weights: Floats,
    key: Key,
    survivors: Integers,
    ancestors: Integers,
    scratch: Scratch,
) -> None:
    """Keep N′ particles by weight, and draw the next N evenly from those. Overwrites `weights`."""
    if len(survivors) == len(ancestors):
        resample(settings.scheme, weights, key, ancestors, scratch)
        return
    resample(settings.scheme, weights, key, survivors, scratch)
    even = weights[: len(survivors)]
    even[:] = 1.0
    resample(settings.scheme, even, derive(key, -1), ancestors, scratch)
    for slot in range(len(ancestors)):
        ancestors[slot] = survivors[ancestors[slot]]
