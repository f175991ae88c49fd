"""A number as the target: the expert's output plus noise from Student's t."""

import math

from driftline.numerics.jit import kernel
from driftline.numerics.laws import student
from driftline.numerics.laws.student import FREEDOM
from driftline.online.likelihoods.update import Update

# Fisher's information on the location, in scales, and on the log of the scale.
LOCATION_INFORMATION, SCALE_INFORMATION = 5.0 / 7.0, 8.0 / 7.0


@kernel
def log_likelihood(surprise: float) -> float:
    """Of an error in its own scale."""
    return student.log_density(surprise)


@kernel
def scale_score(surprise: float) -> float:
    """The derivative of the log likelihood in the log of the scale: from −1 at 0 up to 4."""
    return FREEDOM - (FREEDOM + 1.0) * FREEDOM / (FREEDOM + surprise * surprise)


@kernel
def location_score(surprise: float) -> float:
    """The derivative of the log likelihood in the location, which falls off for far values."""
    return (FREEDOM + 1.0) * surprise / (FREEDOM + surprise * surprise)


@kernel
def update(
    error: float, noise: float, uncertainty: float, is_linear: bool, floor: float = 0.0
) -> Update:
    """Under heavy tails a far target counts as one of more noise.

    In a network's unexplored regions it is more likely news, so there the weights' own
    `uncertainty` keeps more of its say. The `floor` is noise that only slows the learning.
    """
    surprise = error / math.sqrt(noise + uncertainty)
    excess = max(1.0, (FREEDOM + surprise * surprise) / (FREEDOM + 1.0))
    variance = noise * excess + floor + uncertainty * (excess if is_linear else math.sqrt(excess))
    return Update(error, variance, noise + floor, surprise, surprise / excess)


@kernel
def widening(noise_share: float, precision: float) -> float:
    """The factor on a predictive scale for a row whose noise has this relative precision."""
    return math.sqrt(1.0 + min(noise_share, 1.0) * (1.0 / precision - 1.0))
