"""One Kalman filter for each particle, with the particles along the vector lanes.

The transformed series is level + fast + slow + seasons + inputs + noise. Each step the level
gains a fixed drift and a damped slope, and `fast` and `slow` decay. The slope may feed `fast`
instead, which makes a smooth swing that passes. Knots and effects take small random steps.

Every array has the particles on its last axis. Covariances hold the first `CORE` states as a
full square, and then each later row up to the diagonal.
"""

from typing import NamedTuple

from driftline.numerics.arrays import Floats, Integers
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.vectors import add_multiple, copy, fill

CORE = 5
LEVEL, SLOPE, DRIFT, FAST, SLOW = range(CORE)

# The rows of a particle's traits. Variances come first, and are relative to its scale.
(
    LEVEL_STEP, SLOPE_STEP, FAST_STEP, SLOW_STEP, NOISE, SEASON_STEP, LONG_SEASON_STEP, INPUT_STEP,
    DAMPING, FAST_MEMORY, SLOW_MEMORY, LASTING, PASSING,  # the last two share out the slope
    POWER, DISCOUNT, LEVEL_JUMP, FAST_JUMP,
    TRUSTED,  # how many values pass before any can be an outlier
    SQUARES, ERRORS,  # discounted sums, whose ratio is the squared scale
    RUN,  # outliers on end, with their sign
    LOG_WEIGHT,
) = range(22)  # fmt: skip
TRAITS = LOG_WEIGHT + 1
PREDICTED, VARIANCE, ERROR, SPARE = range(4)


class Particles(NamedTuple):
    traits: Floats
    means: Floats
    covariances: Floats


class Work(NamedTuple):
    gains: Floats  # each state's covariance with the prediction
    rows: Floats  # PREDICTED and so on


class Wander(NamedTuple):
    """For each state after the core: the trait that is its step's variance, and a factor on it."""

    traits: Integers
    factors: Floats


def row_start(state: int) -> int:
    """Where a state's row of covariances begins."""
    return CORE * state if state < CORE else (state * (state + 1) + CORE * (CORE - 1)) // 2


_row_start = kernel(row_start)


@kernel
def place(state: int, other: int) -> int:
    return _row_start(max(state, other)) + min(state, other)


@vector_kernel
def _multiply(target: Floats, factors: Floats) -> None:
    for i in range(len(target)):
        target[i] *= factors[i]


@vector_kernel
def _add_product(target: Floats, left: Floats, right: Floats) -> None:
    for i in range(len(target)):
        target[i] += left[i] * right[i]


@vector_kernel
def _divide(target: Floats, sign: float, above: Floats, below: Floats) -> None:
    for i in range(len(target)):
        target[i] = sign * above[i] / below[i]


@kernel
def transit(traits: Floats, rows: Floats, first: int, stride: int) -> None:
    """Apply one step's transition to five rows that stand for the core states."""
    level, slope = rows[first + LEVEL * stride], rows[first + SLOPE * stride]
    fast = rows[first + FAST * stride]
    _multiply(slope, traits[DAMPING])
    _multiply(fast, traits[FAST_MEMORY])
    _multiply(rows[first + SLOW * stride], traits[SLOW_MEMORY])
    add_multiple(level, 1.0, rows[first + DRIFT * stride])
    _add_product(level, slope, traits[LASTING])
    _add_product(fast, slope, traits[PASSING])


@kernel
def advance(particles: Particles, wander: Wander, loads: Floats) -> None:
    """Let one step pass. A knot or an effect wanders only at the steps that use it."""
    traits, covariances = particles.traits, particles.covariances
    transit(traits, particles.means, 0, 1)
    for state in range(len(loads)):
        transit(traits, covariances, _row_start(state), 1)
    for state in range(CORE):
        transit(traits, covariances, state, CORE)
    for trait, state in enumerate((LEVEL, SLOPE, FAST, SLOW)):
        add_multiple(covariances[place(state, state)], 1.0, traits[trait])
    for index in range(len(loads) - CORE):
        state = CORE + index
        if loads[state]:
            factor = wander.factors[index] * min(abs(loads[state]), 1.0)
            add_multiple(covariances[place(state, state)], factor, traits[wander.traits[index]])


@kernel
def predict_mean(means: Floats, loads: Floats, predicted: Floats) -> None:
    fill(predicted, 0.0)
    for state in range(len(loads)):
        if loads[state]:
            add_multiple(predicted, loads[state], means[state])


@kernel
def predict(particles: Particles, loads: Floats, work: Work, all_gains: bool) -> None:
    """Fill in the prediction and its variance. These alone need only some of the gains."""
    for state in range(len(loads)):
        fill(work.gains[state], 0.0)
    for used in range(len(loads)):
        if loads[used]:
            for state in range(len(loads)):
                if all_gains or loads[state]:
                    shared = particles.covariances[place(state, used)]
                    add_multiple(work.gains[state], loads[used], shared)
    predict_mean(particles.means, loads, work.rows[PREDICTED])
    variances, noises = work.rows[VARIANCE], particles.traits[NOISE]
    predict_mean(work.gains, loads, variances)
    for i in range(len(variances)):
        variances[i] = max(variances[i], 0.0) + noises[i]


@kernel
def correct_means(means: Floats, work: Work) -> None:
    _divide(work.rows[SPARE], 1.0, work.rows[ERROR], work.rows[VARIANCE])
    for state in range(len(means)):
        _add_product(means[state], work.gains[state], work.rows[SPARE])


@kernel
def correct_covariances(covariances: Floats, work: Work) -> None:
    scaled = work.rows[SPARE]
    for state in range(len(work.gains)):
        _divide(scaled, -1.0, work.gains[state], work.rows[VARIANCE])
        start = _row_start(state)
        for other in range(max(state + 1, CORE)):
            _add_product(covariances[start + other], scaled, work.gains[other])


@kernel
def _gather_rows(source: Floats, chosen: Integers, target: Floats, at: int, spare: Floats) -> None:
    for row in range(len(source)):
        for i in range(len(chosen)):
            spare[i] = source[row, chosen[i]]
        copy(target[row, at : at + len(chosen)], spare)


@kernel
def gather(source: Particles, chosen: Integers, target: Particles, at: int, spare: Floats) -> None:
    """Copy the chosen particles to the places from `at` on. The two clouds may be one."""
    _gather_rows(source.traits, chosen, target.traits, at, spare)
    _gather_rows(source.means, chosen, target.means, at, spare)
    _gather_rows(source.covariances, chosen, target.covariances, at, spare)


@kernel
def duplicate(source: Particles, target: Particles) -> None:
    for row in range(len(source.traits)):
        copy(target.traits[row], source.traits[row])
    for row in range(len(source.means)):
        copy(target.means[row], source.means[row])
    for row in range(len(source.covariances)):
        copy(target.covariances[row], source.covariances[row])
