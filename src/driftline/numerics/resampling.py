"""Particle weights, and four unbiased ways to draw ancestors from them.

Every scheme draws ascending points in [0, 1] and looks them up in the cumulative weights, so
ancestors come out ascending. There may be more or fewer ancestors than weights. The weights may
have any positive sum, and a weight of zero is never drawn.
"""

import math

from driftline.numerics.arrays import Floats, Integers
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.keyed import Key, uniform

SCHEMES = ("multinomial", "systematic", "stratified", "residual")
MULTINOMIAL, SYSTEMATIC, STRATIFIED, RESIDUAL = range(len(SCHEMES))


@kernel
def normalise(log_weights: Floats, weights: Floats) -> float:
    """Fill `weights` so that they sum to 1, and return the log of the sum that they had.

    The two arrays may be one. A NaN counts as a weight of zero. If every weight is zero, they
    become equal and the result is minus infinity.
    """
    largest = -math.inf
    for log_weight in log_weights:
        if log_weight > largest:
            largest = log_weight
    total = 0.0
    for index in range(len(weights)):
        if largest == -math.inf or log_weights[index] == largest:
            weights[index] = 1.0
        elif log_weights[index] < largest:
            weights[index] = math.exp(log_weights[index] - largest)
        else:
            weights[index] = 0.0
        total += weights[index]
    for index in range(len(weights)):
        weights[index] /= total
    return largest + math.log(total)


@vector_kernel
def effective_size(weights: Floats) -> float:
    """How many equally weighted particles these are worth: (Σw)² / Σw²."""
    total = squares = 0.0
    for index in range(len(weights)):
        total += weights[index]
        squares += weights[index] * weights[index]
    return total * total / squares


@vector_kernel
def _total(weights: Floats) -> float:
    total = 0.0
    for index in range(len(weights)):
        total += weights[index]
    return total


@kernel
def _last_positive(weights: Floats) -> int:
    """Where a search must stop, as rounding can leave a point beyond the cumulative sum."""
    last = len(weights) - 1
    while last > 0 and not weights[last] > 0.0:
        last -= 1
    return last


@kernel
def look_up(weights: Floats, points: Floats, ancestors: Integers) -> None:
    """The particle in whose share of [0, 1] each of the ascending `points` falls."""
    total, last = _total(weights), _last_positive(weights)
    particle, cumulative = 0, weights[0]
    for slot in range(len(ancestors)):
        while cumulative <= points[slot] * total and particle < last:
            particle += 1
            cumulative += weights[particle]
        ancestors[slot] = particle


@kernel
def systematic(weights: Floats, offset: float, ancestors: Integers) -> None:
    """Evenly spaced points, the first at `offset` (from 0 to 1) of a space."""
    spacing, last = _total(weights) / len(ancestors), _last_positive(weights)
    particle, cumulative = 0, weights[0]
    for slot in range(len(ancestors)):
        while cumulative <= (slot + offset) * spacing and particle < last:
            particle += 1
            cumulative += weights[particle]
        ancestors[slot] = particle


@kernel
def stratified_points(key: Key, points: Floats) -> None:
    """One uniform point in each of as many equal parts of [0, 1]."""
    for slot in range(len(points)):
        points[slot] = (slot + uniform(key, slot)) / len(points)


@kernel
def multinomial_points(key: Key, points: Floats) -> None:
    """Independent uniform points, made in ascending order from exponential spacings."""
    position = 0.0
    for slot in range(len(points)):
        position -= math.log(uniform(key, slot))
        points[slot] = position
    scale = 1.0 / (position - math.log(uniform(key, len(points))))
    for slot in range(len(points)):
        points[slot] *= scale


@kernel
def residual_draws(weights: Floats, count: int) -> int:
    """How many of `count` ancestors are left to chance once each particle has its ⌊Nw⌋."""
    scale, left = count / _total(weights), count
    for weight in weights:
        left -= int(weight * scale)
    return left


@kernel
def residual(weights: Floats, points: Floats, ancestors: Integers) -> None:
    """⌊Nw⌋ copies of each particle, and `residual_draws` points looked up in what remains."""
    scale, last = len(ancestors) / _total(weights), _last_positive(weights)
    slot = drawn = 0
    cumulative = 0.0
    for particle in range(last + 1):
        expected = weights[particle] * scale
        copies = int(expected)
        cumulative += expected - copies
        while drawn < len(points) and (
            points[drawn] * len(points) < cumulative or particle == last
        ):
            drawn += 1
            copies += 1
        for _ in range(copies):
            ancestors[slot] = particle
            slot += 1


@kernel
def resample(scheme: int, weights: Floats, key: Key, ancestors: Integers, scratch: Floats) -> None:
    """Fill `ancestors` by the scheme at that index of `SCHEMES`; `scratch` is at least as long."""
    points = scratch[: len(ancestors)]
    if scheme == SYSTEMATIC:
        systematic(weights, uniform(key, 0), ancestors)
    elif scheme == STRATIFIED:
        stratified_points(key, points)
        look_up(weights, points, ancestors)
    elif scheme == RESIDUAL:
        points = scratch[: residual_draws(weights, len(ancestors))]
        multinomial_points(key, points)
        residual(weights, points, ancestors)
    else:
        multinomial_points(key, points)
        look_up(weights, points, ancestors)
