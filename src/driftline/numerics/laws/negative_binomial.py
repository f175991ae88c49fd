"""The negative binomial law on 0, 1, 2, …, and mixtures of it.

One law has a mean μ > 0 and a dispersion α ≥ 0, and its variance is μ + αμ². At α = 0 it is
Poisson's. A mixture is an array (3, laws) of weights that sum to 1, means and dispersions.
"""

import math

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel

WEIGHT, MEAN, DISPERSION = range(3)
LARGEST = 2.0**52  # Doubles hold each whole number up to here.

_LEAST_DISPERSION = 1e-8  # Poisson's law in all but name. Less would cost lgamma its digits.
_MOST_TERMS = 100_000
_TINY = 1e-300
_NO_MASS = 1e-9
_MOST_PANELS = 512


@kernel
def log_mass(count: float, mean: float, dispersion: float) -> float:
    size = 1.0 / max(dispersion, _LEAST_DISPERSION)
    ways = math.lgamma(count + size) - math.lgamma(size) - math.lgamma(count + 1.0)
    successes = count * math.log1p(size / mean) if count else 0.0
    return ways - size * math.log1p(mean / size) - successes


@kernel
def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method."""
    value, upper, lower = 1.0, 1.0 / _TINY, 1.0
    for term in range(1, _MOST_TERMS):
        m = term // 2
        above = -(a + m) * (a + b + m) if term % 2 else m * (b - m)
        coefficient = above * x / ((a + term - 1.0) * (a + term))
        lower = 1.0 / ((1.0 + coefficient * lower) or _TINY)
        upper = (1.0 + coefficient / upper) or _TINY
        value *= upper * lower
        if term % 2 and not abs(upper * lower - 1.0) > 1e-14:
            break
    return value


@kernel
def cdf(count: float, mean: float, dispersion: float) -> float:
    """The probability of at most `count`, which need not be whole."""
    if not 0.0 <= count < LARGEST:
        return 0.0 if count < 0.0 else 1.0
    count, size = float(math.floor(count)), 1.0 / max(dispersion, _LEAST_DISPERSION)
    success = mean / (size + mean)
    front = math.exp(log_mass(count, mean, dispersion)) * (count + size) * success
    if success > (count + 2.0) / (size + count + 3.0):
        return front / size * _beta_fraction(size, count + 1.0, size / (size + mean))
    return 1.0 - front / (count + 1.0) * _beta_fraction(count + 1.0, size, success)


@kernel
def mixture_cdf(mixture: Floats, count: float) -> float:
    total = 0.0
    for i in range(mixture.shape[1]):
        total += mixture[WEIGHT, i] * cdf(count, mixture[MEAN, i], mixture[DISPERSION, i])
    return min(total, 1.0)


@kernel
def mixture_log_mass(mixture: Floats, count: float) -> float:
    """Minus infinity for what is no count."""
    if not 0.0 <= count < LARGEST or count != math.floor(count):
        return -math.inf
    largest, total = -math.inf, 0.0
    for i in range(mixture.shape[1]):
        term = log_mass(count, mixture[MEAN, i], mixture[DISPERSION, i])
        term += math.log(mixture[WEIGHT, i])
        if term > largest:
            largest, total = term, total * math.exp(largest - term) + 1.0
        elif term > -math.inf:
            total += math.exp(term - largest)
    return largest + math.log(total)


@kernel
def mixture_moments(mixture: Floats) -> tuple[float, float]:
    """The mean and standard deviation."""
    mean = variance = 0.0
    for i in range(mixture.shape[1]):
        mean += mixture[WEIGHT, i] * mixture[MEAN, i]
    for i in range(mixture.shape[1]):
        own = mixture[MEAN, i]
        variance += mixture[WEIGHT, i] * (own + mixture[DISPERSION, i] * own**2 + (own - mean) ** 2)
    return mean, math.sqrt(variance)


@kernel
def mixture_quantile(mixture: Floats, p: float) -> float:
    """The least count whose distribution function reaches `p`."""
    mean, std = mixture_moments(mixture)
    # Cantelli's inequality brackets it.
    low = max(float(math.floor(mean - std * math.sqrt((1.0 - p) / p))), 0.0) - 1.0
    high = float(math.ceil(min(mean + std * math.sqrt(p / (1.0 - p)), LARGEST)))
    while high - low > 1.0:
        middle = float(math.floor(0.5 * (low + high)))
        low, high = (low, middle) if mixture_cdf(mixture, middle) >= p else (middle, high)
    return high


@kernel
def _panels(mixture: Floats, lower: float, upper: float) -> tuple[float, float, float]:
    """The counts that hold the mass between whole bounds, and a stride that crosses them soon."""
    first = min(max(mixture_quantile(mixture, _NO_MASS), lower), upper)
    last = min(max(mixture_quantile(mixture, 1.0 - _NO_MASS), lower), upper)
    return first, last, max(1.0, float(math.ceil((last - first) / _MOST_PANELS)))


@kernel
def censored_moments(mixture: Floats, lower: float, upper: float) -> tuple[float, float]:
    """The mean and standard deviation when counts beyond whole bounds are moved onto them."""
    if lower <= 0.0 and upper == math.inf:
        return mixture_moments(mixture)
    first, last, stride = _panels(mixture, lower, upper)
    count, mean, square = first, 0.0, 0.0
    while count < last:
        width = min(stride, last - count)
        beyond = width * (1.0 - mixture_cdf(mixture, count + 0.5 * (width - 1.0)))
        mean, square = mean + beyond, square + beyond * (2.0 * (count - first) + width)
        count += width
    return first + mean, math.sqrt(max(square - mean * mean, 0.0))


@kernel
def _squared_gaps(mixture: Floats, start: float, stop: float, stride: float, goal: float) -> float:
    total = 0.0
    while start < stop:
        width = min(stride, stop - start)
        total += width * (mixture_cdf(mixture, start + 0.5 * (width - 1.0)) - goal) ** 2
        start += width
    return total


@kernel
def crps(mixture: Floats, actual: float, lower: float, upper: float) -> float:
    """The ranked probability score of a count, under whole bounds. Wide laws are thinned."""
    first, last, stride = _panels(mixture, lower, upper)
    inside = min(max(actual, first), last)
    below = _squared_gaps(mixture, first, inside, stride, 0.0)
    return below + _squared_gaps(mixture, inside, last, stride, 1.0) + abs(actual - inside)
