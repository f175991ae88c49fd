"""How much of each proposed shift of the blend comes true: a regression with shares in [0, 1]."""

import numpy as np

from driftline.numerics.arrays import Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip, dot
from driftline.online.combining import newton
from driftline.online.likelihoods import student
from driftline.online.pending import SHIFTS

CORRECTIONS = record_type(
    coefficients=SHIFTS, covariance=SHIFTS * SHIFTS, gain=SHIFTS, standard=SHIFTS
)

_PRIOR, _DRIFT = 0.05, 1e-6
_REACH = 10.0  # scales; a larger shift teaches no more than one of this size


def new_corrections() -> Records:
    regression = np.zeros(1, CORRECTIONS)
    regression["covariance"] = _PRIOR * np.eye(SHIFTS).ravel()
    return regression


@kernel
def total(regression: Record, pending: Record) -> float:
    return dot(pending.shifts, regression.coefficients)


@kernel
def learn(regression: Record, pending: Record, error: float, scale: float) -> None:
    """`error` is that of the location without any of the shifts."""
    standard = regression.standard
    for i in range(SHIFTS):
        scale = max(scale, abs(pending.shifts[i]) / _REACH)
    for i in range(SHIFTS):
        standard[i] = pending.shifts[i] / scale
    score = student.location_score((error - total(regression, pending)) / scale)
    newton.step(regression, standard, score, student.LOCATION_INFORMATION)
    newton.drift(regression, _PRIOR, _DRIFT)
    for i in range(SHIFTS):
        regression.coefficients[i] = clip(regression.coefficients[i], 0.0, 1.0)
