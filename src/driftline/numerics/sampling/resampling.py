"""Particle weights, and four unbiased ways to draw ancestors from them.

A scheme draws points in [0, 1] and looks them up in the cumulative weights. There may be more or
fewer ancestors than weights. The weights may have any positive sum, and a weight of zero is never
drawn.
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Integers
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.polynomial import squared_radius32
from driftline.numerics.sampling.inlining import keep_apart
from driftline.numerics.sampling.keyed import Key, derive, uniform

SCHEMES = ("multinomial", "systematic", "stratified", "residual")
MULTINOMIAL, SYSTEMATIC, STRATIFIED, RESIDUAL = range(len(SCHEMES))
_AHEAD, _BLOCK = 4, 16  # the particles and the points that a search tests at once


class Scratch(NamedTuple):
    points: Floats
    cumulative: Floats


def new_scratch(count: int) -> Scratch:
    """Room to resample with up to `count` weights and ancestors."""
    return Scratch(np.empty(count + 1), np.empty(count + _AHEAD))


@vector_kernel
def _total(weights: Floats) -> float:
    total = 0.0
    for index in range(len(weights)):
        total += weights[index]
    return total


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


@kernel
def _last_positive(weights: Floats) -> int:
    """Where a search must stop, as rounding can leave a point beyond the cumulative sum."""
    last = len(weights) - 1
    while last > 0 and not weights[last] > 0.0:
        last -= 1
    return last


@kernel
def _accumulate(weights: Floats, cumulative: Floats) -> None:
    """Where each particle's share of [0, 1] ends. The two arrays may be one."""
    last, scale, position = _last_positive(weights), 1.0 / _total(weights), 0.0
    for particle in range(last):
        position += weights[particle]
        cumulative[particle] = position * scale
    cumulative[last : last + _AHEAD] = math.inf


@kernel
def _look_up_block(ends: Floats, first: int, points: Floats, ancestors: Integers) -> None:
    """Count the shares that end before each point. All are tested at once, with no branch."""
    keep_apart()
    for slot in range(len(points)):
        ancestors[slot] = first
    while ends[first] <= points[-1]:
        one, two, three, four = ends[first], ends[first + 1], ends[first + 2], ends[first + 3]
        for slot in range(len(points)):
            at = points[slot]
            ancestors[slot] += int(one <= at) + int(two <= at) + int(three <= at) + int(four <= at)
        first += _AHEAD


@kernel
def look_up(weights: Floats, points: Floats, ancestors: Integers, scratch: Scratch) -> None:
    """The particle in whose share of [0, 1] each point falls. The points must ascend."""
    _accumulate(weights, scratch.cumulative)
    for start in range(0, len(ancestors), _BLOCK):
        stop, first = min(start + _BLOCK, len(ancestors)), ancestors[start - 1] if start else 0
        _look_up_block(scratch.cumulative, first, points[start:stop], ancestors[start:stop])


@kernel
def systematic(weights: Floats, offset: float, ancestors: Integers) -> None:
    """Evenly spaced points, the first at `offset` (from 0 to 1) of a space. Ancestors ascend."""
    spacing, last = _total(weights) / len(ancestors), _last_positive(weights)
    particle, cumulative = 0, weights[0]
    for slot in range(len(ancestors)):
        while cumulative <= (slot + offset) * spacing and particle < last:
            particle += 1
            cumulative += weights[particle]
        ancestors[slot] = particle


@kernel
def stratified(weights: Floats, key: Key, ancestors: Integers, scratch: Scratch) -> None:
    """One uniform point in each of as many equal parts of [0, 1]."""
    for slot in range(len(ancestors)):
        scratch.points[slot] = (slot + uniform(key, slot)) / len(ancestors)
    look_up(weights, scratch.points, ancestors, scratch)


@kernel
def multinomial(weights: Floats, key: Key, ancestors: Integers, scratch: Scratch) -> None:
    """Independent uniform points, drawn in ascending order: their gaps are exponential.

    A gap is within a relative 2e-5 of the exact transform.
    """
    points, position = scratch.points[: len(ancestors) + 1], 0.0
    # Drawn within the sum, which stays scalar: AVX2 cannot multiply the key's 64-bit words.
    for slot in range(len(points)):
        odd = np.int32(derive(key, slot) >> np.uint64(33) | np.uint64(1))
        position += np.float64(squared_radius32(np.float32(odd)))
        points[slot] = position
    scale = 1.0 / max(position, 1e-30)
    for slot in range(len(ancestors)):
        points[slot] *= scale
    look_up(weights, points, ancestors, scratch)


@kernel
def residual(weights: Floats, key: Key, ancestors: Integers, scratch: Scratch) -> None:
    """⌊Nw⌋ copies of each particle, and the rest drawn multinomially from what remains."""
    scale, slot = len(ancestors) / _total(weights), 0
    remainders = scratch.cumulative[: len(weights)]  # The look-up sums them in place.
    for particle in range(len(weights)):
        copies = int(weights[particle] * scale)
        remainders[particle] = weights[particle] * scale - copies
        for _ in range(copies):
            ancestors[slot] = particle
            slot += 1
    if slot < len(ancestors):
        multinomial(remainders, key, ancestors[slot:], scratch)


@kernel
def resample(scheme: int, weights: Floats, key: Key, ancestors: Integers, scratch: Scratch) -> None:
    """Fill `ancestors` by the scheme at that index of `SCHEMES`."""
    if scheme == SYSTEMATIC:
        systematic(weights, uniform(key, 0), ancestors)
    elif scheme == STRATIFIED:
        stratified(weights, key, ancestors, scratch)
    elif scheme == RESIDUAL:
        residual(weights, key, ancestors, scratch)
    else:
        multinomial(weights, key, ancestors, scratch)
