"""The predictive scale, corrected by a regression on covariates to the size of the error.

The experts' own scales hold for one step and for a model that is right. This stage sees the
errors of the predictions really issued. It learns by online Newton steps on Student's likelihood.
"""

import math

import numpy as np

from driftline.numerics.arrays import Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import add_multiple, clip, dot
from driftline.online.likelihoods import student
from driftline.online.pending import COVARIATES

SCALE_REGRESSION = record_type(
    rows=int,
    recent_error=float,  # running means of the absolute error, in the user's units
    usual_error=float,
    coefficients=COVARIATES,
    covariance=COVARIATES * COVARIATES,
    gain=COVARIATES,
)

_PRIORS = (0.05, 0.02, 0.02, 0.02, 0.02)
_DRIFT = 3e-7
_RECENT_RATE, _USUAL_RATE = 0.25, 0.03
_LARGEST_ERROR = 10.0  # scales
_LARGEST_COVARIATE = 3.0


def new_scale_regression(count: int) -> Records:
    regressions = np.zeros(count, SCALE_REGRESSION)
    regressions["covariance"] = np.diag(_PRIORS).ravel()
    return regressions


@kernel
def _corrected_scale(regression: Record, pending: Record) -> float:
    return pending.blend_scale * math.exp(dot(pending.covariates, regression.coefficients))


@kernel
def set_scale(regression: Record, pending: Record, level: float) -> None:
    """`level` is the blend in the target's standard units."""
    scale, covariates = pending.blend_scale, pending.covariates
    covariates[0] = 1.0
    covariates[1] = math.log(0.2 + regression.recent_error / scale) if regression.rows else 0.0
    covariates[2] = math.log(0.1 + regression.usual_error / scale) if regression.rows else 0.0
    covariates[3] = math.log(math.hypot(1.0, pending.disagreement / scale))
    covariates[4] = level
    for i in range(COVARIATES):
        covariates[i] = clip(covariates[i], -_LARGEST_COVARIATE, _LARGEST_COVARIATE)
    pending.scale = _corrected_scale(regression, pending)


@kernel
def _newton_step(regression: Record, pending: Record, score: float) -> None:
    gain = regression.gain
    for i in range(COVARIATES):
        gain[i] = dot(pending.covariates, regression.covariance[i * COVARIATES :])
    total = 1.0 + student.SCALE_INFORMATION * dot(pending.covariates, gain)
    add_multiple(regression.coefficients, score / total, gain)
    for i in range(COVARIATES):
        for j in range(COVARIATES):
            regression.covariance[i * COVARIATES + j] -= (
                gain[i] * gain[j] * student.SCALE_INFORMATION / total
            )
        if regression.covariance[i * COVARIATES + i] < _PRIORS[i]:
            regression.covariance[i * COVARIATES + i] += _DRIFT


@kernel
def learn(regression: Record, pending: Record, target: float) -> None:
    # Scored by today's coefficients: a late target would repeat corrections already made.
    scale = _corrected_scale(regression, pending)
    z = (target - pending.location) / scale
    _newton_step(regression, pending, student.scale_score(z))
    regression.rows += 1
    error = scale * min(abs(z), _LARGEST_ERROR)
    regression.recent_error += max(_RECENT_RATE, 1.0 / regression.rows) * (
        error - regression.recent_error
    )
    regression.usual_error += max(_USUAL_RATE, 1.0 / regression.rows) * (
        error - regression.usual_error
    )
