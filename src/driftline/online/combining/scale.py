"""The predictive scale: the experts' own, corrected by a regression on signs of a large error.

The experts' scales hold for one step and for a model that is right. This stage sees the errors
of the predictions really issued, and learns on Student's likelihood.
"""

import math

import numpy as np

from driftline.numerics.arrays import Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip, dot
from driftline.online.combining import newton
from driftline.online.likelihoods import student
from driftline.online.pending import AGE, CONSTANT, DISAGREEMENT, RECENT_ERROR, SIGNS, USUAL_ERROR

SCALE = record_type(
    rows=int,
    recent_error=float,  # running means of the absolute error, in the user's units
    usual_error=float,
    recent_scale=float,  # and of the blend's scale
    coefficients=SIGNS,
    covariance=SIGNS * SIGNS,
    gain=SIGNS,
)

_PRIOR, _DRIFT = 0.02, 3e-7
# Targets that come at a fixed interval are all equally old, and so can never teach this.
_FIRST_AGE_EFFECT = 0.25
_RECENT_RATE, _USUAL_RATE = 0.25, 0.03
_LARGEST_ERROR = 10.0  # scales
_LARGEST_SIGN = 3.0


def new_scale() -> Records:
    regression = np.zeros(1, SCALE)
    regression["covariance"] = _PRIOR * np.eye(SIGNS).ravel()
    regression["coefficients"][0, AGE] = _FIRST_AGE_EFFECT
    return regression


@kernel
def log_excess(size: float, scale: float) -> float:
    """Near 0 for a size well within the scale, and the log of their ratio for a large one."""
    return math.log(math.hypot(1.0, size / scale))


@kernel
def _corrected(regression: Record, pending: Record) -> float:
    return pending.blend_scale * math.exp(dot(pending.signs, regression.coefficients))


@kernel
def unaged_scale(regression: Record, pending: Record, age: float) -> float:
    """The blend's scale, less what it owes to a last target that is `age` times as old as usual.

    Past errors are set against this, or they would take back what the age has added.
    """
    growth = pending.blend_scale / (regression.recent_scale or pending.blend_scale)
    return pending.blend_scale / clip(growth, 1.0, math.sqrt(max(age, 1.0)))


@kernel
def set_scale(regression: Record, pending: Record, scale: float) -> None:
    """`scale` is the unaged one. The other stages have left their signs in `pending`."""
    signs = pending.signs
    signs[CONSTANT] = 1.5
    signs[DISAGREEMENT] = log_excess(pending.disagreement, pending.blend_scale)
    if regression.rows:
        signs[RECENT_ERROR] = math.log(0.2 + regression.recent_error / scale)
        signs[USUAL_ERROR] = math.log(0.1 + regression.usual_error / scale)
    for i in range(SIGNS):
        signs[i] = clip(signs[i], -_LARGEST_SIGN, _LARGEST_SIGN)
    pending.scale = _corrected(regression, pending)


@kernel
def learn(regression: Record, pending: Record, target: float) -> None:
    # Scored by today's coefficients: a late target would repeat corrections already made.
    scale = _corrected(regression, pending)
    z = (target - pending.centre) / scale
    newton.step(regression, pending.signs, student.scale_score(z), student.SCALE_INFORMATION)
    newton.drift(regression, _PRIOR, _DRIFT)
    regression.rows += 1
    error, least_rate = scale * min(abs(z), _LARGEST_ERROR), 1.0 / regression.rows
    regression.recent_error += max(_RECENT_RATE, least_rate) * (error - regression.recent_error)
    step = pending.blend_scale - regression.recent_scale
    regression.recent_scale += max(_RECENT_RATE, least_rate) * step
    regression.usual_error += max(_USUAL_RATE, least_rate) * (error - regression.usual_error)
