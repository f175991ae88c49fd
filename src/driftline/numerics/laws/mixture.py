"""A mixture of equally weighted Gaussians, given by arrays of their means and standard deviations.

Every function costs a few vectorised passes over the components, and `crps` about twenty.
"""

import math

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.polynomial import normal_tail
from driftline.numerics.sampling.resampling import normalise
from driftline.numerics.vectors import clip

_FAR = 1e150  # Stands for an infinite bound; its square is finite.
_NO_MASS = 39.0  # standard deviations beyond which a double holds no mass
_LITTLE_MASS = 6.0
_LEAST_DENSITY = 1e-200
_MOST_STEPS = 2000
_PANEL_TOLERANCE = 5e-4


@vector_kernel
def _tail(means: Floats, spreads: Floats, value: float, side: float) -> tuple[float, float, float]:
    """The distribution function of side × X at side × `value`, and its first two derivatives."""
    mass = density = slope = 0.0
    for index in range(len(means)):
        inverse = 1.0 / spreads[index]
        z = side * (value - means[index]) * inverse
        beyond, height = normal_tail(abs(z))
        mass += beyond if z < 0.0 else 1.0 - beyond
        density += height * inverse
        slope -= height * z * inverse * inverse
    return mass / len(means), density / len(means), slope / len(means)


@vector_kernel
def _densities(means: Floats, spreads: Floats, value: float, out: Floats) -> tuple[float, float]:
    mass = total = 0.0
    for index in range(len(means)):
        inverse = 1.0 / spreads[index]
        z = (value - means[index]) * inverse
        beyond, height = normal_tail(abs(z))
        mass += beyond if z < 0.0 else 1.0 - beyond
        out[index] = height * inverse
        total += height * inverse
    return mass, total


@vector_kernel
def _multiply(values: Floats, factor: float) -> None:
    for index in range(len(values)):
        values[index] *= factor


@kernel
def weigh(means: Floats, spreads: Floats, value: float, weights: Floats) -> tuple[float, float]:
    """The distribution function and log density at `value`.

    `weights` get each component's share of that density, even if it underflows.
    """
    count = len(means)
    mass, total = _densities(means, spreads, value, weights)
    if total * spreads[0] > _LEAST_DENSITY:
        _multiply(weights, 1.0 / total)
        return mass / count, math.log(total / count)
    for index in range(count):
        z = (value - means[index]) / spreads[index]
        weights[index] = -0.5 * z * z - math.log(spreads[index] * math.sqrt(2 * math.pi))
    return mass / count, normalise(weights, weights) - math.log(count)


@vector_kernel
def _plain_moments(means: Floats, spreads: Floats) -> tuple[float, float]:
    # Sums about one of the means keep their digits under a large offset.
    anchor, first, second = means[0], 0.0, 0.0
    for index in range(len(means)):
        first += means[index] - anchor
    mean = anchor + first / len(means)
    for index in range(len(means)):
        second += (means[index] - mean) ** 2 + spreads[index] ** 2
    return mean, math.sqrt(second / len(means))


@kernel
def _censored_powers(mean: float, spread: float, lower: float, upper: float) -> tuple[float, float]:
    """The first two moments about zero of one censored Gaussian."""
    low, high = (lower - mean) / spread, (upper - mean) / spread
    low_tail, low_height = normal_tail(abs(low))
    high_tail, high_height = normal_tail(abs(high))
    below = low_tail if low < 0.0 else 1.0 - low_tail
    above = high_tail if high > 0.0 else 1.0 - high_tail
    inside = 1.0 - below - above if low < 0.0 < high else abs(low_tail - high_tail)
    first = lower * below + upper * above + mean * inside + spread * (low_height - high_height)
    second = lower * lower * below + upper * upper * above + (mean**2 + spread**2) * inside
    return first, second + spread * ((lower + mean) * low_height - (upper + mean) * high_height)


@kernel
def moments(means: Floats, spreads: Floats, lower: float, upper: float) -> tuple[float, float]:
    """The mean and standard deviation when values beyond the bounds are moved onto them."""
    mean, std = _plain_moments(means, spreads)
    if lower == -math.inf and upper == math.inf:
        return mean, std
    origin = clip(mean, lower, upper)
    low, high = max(lower - origin, -_FAR), min(upper - origin, _FAR)
    first = second = 0.0
    for index in range(len(means)):
        powers = _censored_powers(means[index] - origin, spreads[index], low, high)
        first += powers[0]
        second += powers[1]
    first, second = first / len(means), second / len(means)
    return clip(origin + first, lower, upper), math.sqrt(max(second - first * first, 0.0))


@kernel
def _span(means: Floats, spreads: Floats, reach: float) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for index in range(len(means)):
        low = min(low, means[index] - reach * spreads[index])
        high = max(high, means[index] + reach * spreads[index])
    return low, high


@kernel
def quantile(means: Floats, spreads: Floats, p: float) -> float:
    """The value whose nearer tail is that of `p` within a relative 1e-9, for 1e-290 < p < 1.

    Halley's steps on the log of that tail, with bisection whenever one leaves the bracket.
    """
    side, wanted = (1.0, p) if p <= 0.5 else (-1.0, 1.0 - p)
    low, high = _span(means, spreads, _NO_MASS)
    mean, std = _plain_moments(means, spreads)
    value = mean + std * 4.91 * (p**0.14 - (1.0 - p) ** 0.14)  # Tukey's lambda, nearly normal
    for _ in range(_MOST_STEPS):
        if not low < value < high:
            value = 0.5 * (low + high)
            if not low < value < high:
                break
        mass, density, slope = _tail(means, spreads, value, side)
        excess = math.log(mass / wanted)
        if abs(excess) < 1e-10:
            break
        low, high = (low, value) if side * excess > 0.0 else (value, high)
        newton = excess * mass / density
        bend = 0.5 * (newton * slope / density - excess)
        value -= side * newton / (1.0 - clip(bend, -0.5, 0.5))
    return value


@vector_kernel
def _mean_excess(means: Floats, spreads: Floats, value: float, side: float) -> float:
    """The mean of max(0, side × (X − value))."""
    total = 0.0
    for index in range(len(means)):
        gap = side * (means[index] - value)
        beyond, height = normal_tail(abs(gap) / spreads[index])
        total += spreads[index] * height + gap * (beyond if gap < 0.0 else 1.0 - beyond)
    return total / len(means)


@kernel
def _integrand(mass: float, density: float, slope: float) -> tuple[float, float, float]:
    """F(1 − F) and its first two derivatives, from those of F."""
    lean = 1.0 - 2.0 * mass
    return mass * (1.0 - mass), density * lean, slope * lean - 2.0 * density * density


@kernel
def _panel(
    left: tuple[float, float, float], right: tuple[float, float, float], width: float
) -> tuple[float, float]:
    """∫F(1 − F) by Hermite's rule of sixth order, and the error of the fourth-order rule.

    That rule must also give the panel's known mass, or a narrow component could hide in it.
    """
    start, end = _integrand(*left), _integrand(*right)
    slopes, bends = width * (start[1] - end[1]), width * (width * (start[2] + end[2]))
    area = width * (0.5 * (start[0] + end[0]) + slopes / 10.0 + bends / 120.0)
    mass = width * (0.5 * (left[1] + right[1]) + width * (left[2] - right[2]) / 12.0)
    return area, width * (abs(slopes / 60.0 + bends / 120.0) + abs(right[0] - left[0] - mass))


@kernel
def _half_mean_difference(means: Floats, spreads: Floats, lower: float, upper: float) -> float:
    """½E|X − X′| = ∫F(1 − F) between the bounds, in panels of adaptive width."""
    low, high = _span(means, spreads, _LITTLE_MASS)
    position, end = max(low, lower), min(high, upper)
    std = _plain_moments(means, spreads)[1]
    tolerance, width, total = _PANEL_TOLERANCE * std, 2.0 * std, 0.0
    left = _tail(means, spreads, position, 1.0)
    for _ in range(_MOST_STEPS):
        reached = min(position + width, end)
        if not reached > position:
            break
        right, width = _tail(means, spreads, reached, 1.0), reached - position
        area, error = _panel(left, right, width)
        if error <= tolerance:
            position, left, total = reached, right, total + area
        width *= clip(0.8 * (tolerance / error) ** 0.2, 0.2, 1.5)
    return total


@kernel
def crps(means: Floats, spreads: Floats, actual: float, lower: float, upper: float) -> float:
    """The continuous ranked probability score under bounds: E|X − y| − ½E|X − X′|.

    The first term is exact. The second is within a thousandth of the uncensored standard
    deviation, where its exact form would cost the square of the number of components.
    """
    inside = clip(actual, lower, upper)
    distance = abs(actual - inside)
    for side, bound in ((-1.0, lower), (1.0, upper)):
        distance += _mean_excess(means, spreads, inside, side)
        if math.isfinite(bound):
            distance -= _mean_excess(means, spreads, bound, side)
    return max(distance - _half_mean_difference(means, spreads, lower, upper), 0.0)
