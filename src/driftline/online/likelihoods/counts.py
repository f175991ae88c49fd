"""A count as the target: the expert's output gives the log of its mean μ.

Only the variance, μ + αμ², is assumed of its law, so the mean is right whatever the true shape.
"""

import math

from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip
from driftline.online.likelihoods.update import Update

LOG_MEAN_RANGE = (-12.0, 36.0)
FAR = 6.0  # standard deviations

_MOST_DOUBT = 1.0  # variance of the log mean that is allowed to raise the mean
_RARE = 8.0  # counts: where the mean is tiny, a few are many deviations and no outlier


@kernel
def log_mean(output: float, variance: float) -> float:
    return clip(output + 0.5 * min(variance, _MOST_DOUBT), LOG_MEAN_RANGE[0], LOG_MEAN_RANGE[1])


@kernel
def limited(count: float, mean: float, dispersion: float) -> float:
    """The count, or the most that one row may count for."""
    return min(count, mean + FAR * math.sqrt(mean + dispersion * mean * mean) + _RARE)


@kernel
def deviance(count: float, mean: float, dispersion: float) -> float:
    """Twice the log likelihood that this mean loses to the count itself."""
    size = 1.0 / dispersion
    own = count * math.log(count / mean) if count > 0.0 else 0.0
    return max(0.0, 2.0 * (own - (count + size) * math.log1p((count - mean) / (mean + size))))


@kernel
def update(
    mean: float, uncertainty: float, dispersion: float, count: float, weight: float
) -> Update:
    """The mean's prior is taken as a gamma law (West, Harrison and Migon 1985)."""
    spread = dispersion + uncertainty
    surprise = math.copysign(math.sqrt(deviance(count, mean, spread)), count - mean)
    count, worth = limited(count, mean, spread), weight / (1.0 + dispersion * mean)
    doubt = min(uncertainty, 4.0 * _MOST_DOUBT)
    ratio = (1.0 + doubt * worth * count) / (1.0 + doubt * worth * mean)
    noise = 1.0 / (worth * mean * ratio)
    variance = noise + uncertainty
    # The output rises by what its variance no longer adds to the mean.
    freed = min(uncertainty, _MOST_DOUBT) - min(uncertainty * noise / variance, _MOST_DOUBT)
    error = (math.log(ratio) + 0.5 * freed) * variance / uncertainty
    pearson = weight * (count - mean) / math.sqrt(mean + spread * mean * mean)
    return Update(error, variance, noise, surprise, clip(pearson, -3.0, 3.0))
