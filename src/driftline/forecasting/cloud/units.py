"""Box and Cox's transforms of power 1, ½ and 0, each with a slope of 1 at the series' centre.

Values are first counted in spreads from the centre, so that no number depends on the user's units.
"""

import math

from driftline.numerics import polynomial
from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel

UNITS = record_type(
    centre=float,
    spread=float,
    depth=float,  # how many spreads below the centre the root and the log have their origin
    top=float,  # the highest value so far, in spreads
)

_FARTHEST = 1e60
_GROWTH = 4.0


@kernel
def forward(units: Record, value: float) -> tuple[float, float, float, float]:
    """The value under the powers 1, ½ and 0, and the log of its ratio to the centre."""
    plain = min(max((value - units.centre) / units.spread, -_FARTHEST), _FARTHEST)
    log_ratio = math.log1p(max(plain / units.depth, -1.0 + 1e-15))
    root = 2.0 * units.depth * math.expm1(0.5 * log_ratio)
    return plain, root, units.depth * log_ratio, log_ratio


@kernel
def backward(units: Record, power: float, z: float) -> float:
    """In spreads. Far above all values so far, the exponential goes on as a line."""
    if power == 1.0:
        return z
    if power == 0.5:
        z = max(z, -2.0 * units.depth)
        return z + 0.25 * z * z / units.depth
    exponent, knee = z / units.depth, _GROWTH * (1.0 + units.top / units.depth)
    if abs(exponent) < 1e-4:
        return z * (1.0 + exponent * (0.5 + exponent / 6.0))
    ratio = polynomial.exp(exponent)
    if ratio > knee:
        ratio = knee * (1.0 + exponent - math.log(knee))
    return units.depth * (ratio - 1.0)
