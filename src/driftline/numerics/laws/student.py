"""Student's t with four degrees of freedom, the heavy-tailed law whose integrals are elementary.

With r = √(z² + 4), its density is f = 12/r⁵ and its distribution function T = ½ + ¾w − ¼w³,
where w = z/r.
"""

import math

from driftline.numerics.jit import kernel

FREEDOM = 4.0
# Stands for infinity: T is 0 or 1 there, and no power of z overflows.
FAR = 1e60


@kernel
def log_density(z: float) -> float:
    return math.log(12.0) - 5.0 * math.log(math.hypot(z, 2.0))


@kernel
def cdf(z: float) -> float:
    size = min(abs(z), FAR)
    r = math.sqrt(size * size + 4.0)
    gap = 4.0 / (r * (r + size))  # 1 − |w|, without cancellation
    tail = gap * gap * (3.0 - gap) / 4.0
    return tail if z < 0.0 else 1.0 - tail


@kernel
def quantile(p: float) -> float:
    """The root of the cubic in w, in the form that keeps its digits at this p."""
    if abs(p - 0.5) < 0.4:
        w = 2.0 * math.sin(math.asin(2.0 * p - 1.0) / 3.0)
        return 2.0 * w / math.sqrt(1.0 - w * w)
    root = math.sqrt(4.0 * p * (1.0 - p))
    return math.copysign(2.0 * math.sqrt(math.cos(math.acos(root) / 3.0) / root - 1.0), p - 0.5)


@kernel
def partial_moments(z: float) -> tuple[float, float]:
    """Antiderivatives of z·f and z²·f."""
    inverse = 1.0 / math.sqrt(z * z + 4.0)
    return -4.0 * inverse**3, (z * inverse) ** 3


@kernel
def partial_rank_moment(z: float) -> float:
    """An antiderivative of z·T·f: by parts, with z = 2 tan θ, it leaves ⅜ ∫cos⁶θ dθ."""
    inverse = 1.0 / math.sqrt(z * z + 4.0)
    sine, cosine = z * inverse, 2.0 * inverse
    powers = sine * cosine * (5.0 / 16.0 + cosine**2 * (5.0 / 24.0 + cosine**2 / 6.0))
    return -4.0 * cdf(z) * inverse**3 + 0.375 * (5.0 / 16.0 * math.atan(0.5 * z) + powers)
