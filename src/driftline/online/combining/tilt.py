"""The tilt: small weights of either sign on the experts' departures from the blend.

A convex blend cannot go past its boldest expert, or use a slow one to tell which way the target
is heading. These weights can. They learn by least squares, which the robust blend does not.
"""

import numpy as np

from driftline.numerics.arrays import Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip, dot
from driftline.online.combining import newton
from driftline.online.pending import MAX_EXPERTS

TILT = record_type(
    coefficients=MAX_EXPERTS, covariance=MAX_EXPERTS**2, gain=MAX_EXPERTS, departures=MAX_EXPERTS
)

_PRIOR, _DRIFT = 0.002, 6e-7
_REACH = 4.0  # scales, for a departure and for an error


def new_tilt() -> Records:
    regression = np.zeros(1, TILT)
    regression["covariance"] = _PRIOR * np.eye(MAX_EXPERTS).ravel()
    return regression


@kernel
def _shift(regression: Record, pending: Record, experts: int, unit: float) -> float:
    reach = _REACH * pending.scale
    for expert in range(experts):
        departure = clip(pending.means[expert] - pending.blend, -reach, reach)
        regression.departures[expert] = departure / unit
    return dot(regression.departures, regression.coefficients)


@kernel
def apply(regression: Record, pending: Record, experts: int) -> None:
    pending.untilted = pending.location
    pending.location += pending.scale * _shift(regression, pending, experts, pending.scale)


@kernel
def learn(regression: Record, pending: Record, experts: int, target: float, unit: float) -> None:
    """`unit` weighs the row, and lies between its own scale and the usual one."""
    unit = max(unit, pending.scale / _REACH)
    error = (target - pending.untilted) / unit - _shift(regression, pending, experts, unit)
    newton.step(regression, regression.departures, clip(error, -_REACH, _REACH), 1.0)
    newton.drift(regression, _PRIOR, _DRIFT)
