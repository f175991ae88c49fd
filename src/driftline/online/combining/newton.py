"""Online Newton steps for a small regression whose coefficients drift: a Kalman filter on them."""

from driftline.numerics.arrays import Floats, Record
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import add_multiple, dot


@kernel
def step(regression: Record, covariates: Floats, score: float, information: float) -> None:
    """`score` and `information` are the log likelihood's slope and curvature in the prediction."""
    size, gain, covariance = len(covariates), regression.gain, regression.covariance
    for i in range(size):
        gain[i] = dot(covariates, covariance[i * size :])
    total = 1.0 + information * dot(covariates, gain)
    add_multiple(regression.coefficients, score / total, gain)
    for i in range(size):
        add_multiple(covariance[i * size : (i + 1) * size], -gain[i] * information / total, gain)


@kernel
def drift(regression: Record, prior: float, rate: float) -> None:
    size = len(regression.coefficients)
    for i in range(size):
        if regression.covariance[i * size + i] < prior:
            regression.covariance[i * size + i] += rate
