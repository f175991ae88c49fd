"""How the paper's particles move, and which of them descend.

Particles are the columns of a single-precision matrix. Its first rows are log β and log γ, the
precisions of the noise and of the drift, and the rest are the network's weights. Normal draws come
in pairs, so an idle last row makes the number of rows even if need be.
"""

import math

import numpy as np

from driftline.numerics.arrays import Floats, Integers, Record, record_type
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.polynomial import exp32
from driftline.numerics.sampling.keyed import Key, derive
from driftline.numerics.sampling.lanes import Singles, Words, add_normals, fill_words
from driftline.numerics.sampling.resampling import Scratch, resample

LOG_NOISE_PRECISION, LOG_DRIFT_PRECISION, FIRST_WEIGHT = range(3)
# Precisions stay within 1e-13 and 1e13, so that nothing overflows single precision.
LARGEST_LOG_PRECISION = 30.0

SETTINGS = record_type(
    hidden=int,
    scheme=int,  # an index of resampling.SCHEMES
    scale=int,
    noise_step=float,  # σ_β
    drift_step=float,  # σ_γ
    pull=float,  # 1 − ρ
    seed=int,
)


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
def _step_pair(
    particles: Singles,
    row: int,
    kept: float,
    spreads: Singles,
    lanes: Words,
    words: Words,
    moved: Singles,
) -> None:
    fill_words(lanes, words)
    before, after = (particles[row], particles[row + 1]), (moved[row], moved[row + 1])
    add_normals(words, spreads, np.float32(kept), before, after)


@kernel
def draw_pair(
    particles: Singles,
    row: int,
    spread: float,
    lanes: Words,
    words: Words,
    scratch: Singles,
    drawn: Singles,
) -> None:
    """Fill two rows of `drawn` with fresh normal draws."""
    scratch[:] = spread
    _step_pair(particles, row, 0.0, scratch, lanes, words, drawn)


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
    elapsed: float,
    lanes: Words,
    words: Words,
    steps: Singles,
    moved: Singles,
) -> None:
    """Draw `moved` from the transitions, γ before w. Over a gap, the last γ serves throughout."""
    draw_pair(particles, LOG_NOISE_PRECISION, math.sqrt(elapsed), lanes, words, steps, moved)
    _walk(particles[LOG_NOISE_PRECISION], settings.noise_step, moved[LOG_NOISE_PRECISION])
    _walk(particles[LOG_DRIFT_PRECISION], settings.drift_step, moved[LOG_DRIFT_PRECISION])
    kept, variance = _compounded(settings.pull, elapsed)
    standard_deviations(moved[LOG_DRIFT_PRECISION], math.sqrt(variance), steps)
    for row in range(FIRST_WEIGHT, len(particles), 2):
        _step_pair(particles, row, kept, steps, lanes, words, moved)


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
