"""Student's t seen through an increasing map of probabilities: the law of a calibrated prediction.

The map is linear between the fixed probabilities `GRID`. A *warp* holds its values there, from
0 to 1. All functions work in standard units, where the t has location 0 and scale 1.
"""

import math

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import entry, kernel
from driftline.numerics.laws import student
from driftline.numerics.vectors import clip

_LOWER_HALF = np.array(
    [0, 1e-5, 1e-4, 5e-4, 0.002, 0.006, 0.015, 0.03, 0.06, 0.11, 0.18, 0.27, 0.38]
)
GRID = np.concatenate([_LOWER_HALF, [0.5], 1 - _LOWER_HALF[::-1]])
_ROUNDING = 1e-12
BINS = len(GRID) - 1
EDGES = np.array(
    [-student.FAR, *(student.quantile.py_func(p) for p in GRID[1:-1]), student.FAR]  # type: ignore[attr-defined]
)


@kernel
def _bin_among(edges: Floats, value: float) -> int:
    index = 0
    for edge in range(1, BINS):
        index += edges[edge] <= value
    return index


@kernel
def bin_of(z: float) -> int:
    return _bin_among(EDGES, z)


@kernel
def _slope(warp: Floats, index: int) -> float:
    return (warp[index + 1] - warp[index]) / (GRID[index + 1] - GRID[index])


@kernel
def cdf(warp: Floats, z: float) -> float:
    index = bin_of(z)
    return min(1.0, warp[index] + _slope(warp, index) * (student.cdf(z) - GRID[index]))


@kernel
def quantile(warp: Floats, p: float) -> float:
    index = _bin_among(warp, p)
    if index == BINS - 1:  # Measured from the far end, so that a p just under 1 stays finite.
        return -student.quantile((1.0 - p) / _slope(warp, index))
    return student.quantile(GRID[index] + (p - warp[index]) / _slope(warp, index))


@kernel
def log_density(warp: Floats, z: float) -> float:
    return math.log(_slope(warp, bin_of(z))) + student.log_density(z)


@kernel
def moments(warp: Floats, lower: float, upper: float) -> tuple[float, float]:
    """The mean and standard deviation when values beyond the bounds are moved onto them."""
    lower, upper = clip(lower, -student.FAR, student.FAR), clip(upper, -student.FAR, student.FAR)
    first = second = 0.0
    start_first, start_second = student.partial_moments(lower)
    for index in range(BINS):
        end_first, end_second = student.partial_moments(clip(EDGES[index + 1], lower, upper))
        first += _slope(warp, index) * (end_first - start_first)
        second += _slope(warp, index) * (end_second - start_second)
        start_first, start_second = end_first, end_second
    below, above = cdf(warp, lower), 1.0 - cdf(warp, upper)
    if upper == student.FAR:
        above = 0.0
    first += below * lower + above * upper
    if abs(first) < _ROUNDING:  # So that a symmetric law's mean is exactly its location.
        first = 0.0
    second += below * lower * lower + above * upper * upper
    return first, math.sqrt(max(second - first * first, 0.0))


@kernel
def _integrals(z: float) -> tuple[float, float, float]:
    return student.cdf(z), student.partial_moments(z)[0], student.partial_rank_moment(z)


@kernel
def _pinball_between(warp: Floats, start: float, end: float, actual: float, above: float) -> float:
    """∫(above − F)(z − actual) dF from start to end, which lie on one side of `actual`."""
    total = 0.0
    rank, moment, cross = _integrals(start)
    for index in range(bin_of(start), bin_of(end) + 1):
        next_rank, next_moment, next_cross = _integrals(min(EDGES[index + 1], end))
        slope = _slope(warp, index)
        offset = above - warp[index] + slope * GRID[index]
        plain = next_moment - moment - actual * (next_rank - rank)
        ranked = next_cross - cross - actual * (next_rank**2 - rank**2) / 2.0
        total += slope * (offset * plain - slope * ranked)
        rank, moment, cross = next_rank, next_moment, next_cross
    return total


@kernel
def crps(warp: Floats, actual: float, lower: float, upper: float) -> float:
    """The continuous ranked probability score: twice the pinball loss over all quantiles."""
    lower, upper = clip(lower, -student.FAR, student.FAR), clip(upper, -student.FAR, student.FAR)
    inside = clip(actual, lower, upper)
    on_bounds = cdf(warp, lower) ** 2 * (inside - lower)
    if upper < student.FAR:
        on_bounds += (1.0 - cdf(warp, upper)) ** 2 * (upper - inside)
    between = _pinball_between(warp, lower, inside, inside, 0.0)
    between += _pinball_between(warp, inside, upper, inside, 1.0)
    return 2.0 * between + on_bounds + abs(actual - inside)


@entry
def censored_moments(
    warp: Floats, location: float, scale: float, lower: float, upper: float
) -> tuple[float, float]:
    """`moments` in the user's units."""
    mean, std = moments(warp, (lower - location) / scale, (upper - location) / scale)
    return clip(location + scale * mean, lower, upper), scale * std


CDF, QUANTILE, LOG_DENSITY = range(3)


@entry
def apply(function: int, warp: Floats, arguments: Floats, results: Floats) -> None:
    """One of the three functions above at each of the arguments."""
    for i in range(len(arguments)):
        if function == CDF:
            results[i] = cdf(warp, arguments[i])
        elif function == QUANTILE:
            results[i] = quantile(warp, arguments[i])
        else:
            results[i] = log_density(warp, arguments[i])
