"""Yes or no as the target: the expert's output gives the log odds."""

import math

from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip
from driftline.online.likelihoods.update import Update

# Log odds for each unit of output, so that a network's priors suit them as they suit a number.
GAIN = 2.5

_FURTHEST = 20.0  # log odds
_MOST_LEARNED = 0.95  # of the output's variance, from one row
_OVERSHOOT = 4.0  # log odds


@kernel
def _moderation(variance: float) -> float:
    """κ, with which σ(κf) is the mean of σ over a normal f (MacKay 1992)."""
    return 1.0 / math.sqrt(1.0 + math.pi * GAIN**2 * variance / 8.0)


@kernel
def probability(mean: float, variance: float) -> float:
    log_odds = clip(_moderation(variance) * GAIN * mean, -_FURTHEST, _FURTHEST)
    return 1.0 / (1.0 + math.exp(-log_odds))


@kernel
def update(mean: float, uncertainty: float, borrowed: float, yes: bool, weight: float) -> Update:
    """The normal observation that moves the output's mean and variance as this answer does."""
    chance = probability(mean, uncertainty + borrowed)
    slope = _moderation(uncertainty + borrowed) * GAIN
    information = slope * slope * chance * (1.0 - chance)
    whole = max(1.0 / information, uncertainty / _MOST_LEARNED)
    noise = (whole - uncertainty) / weight
    variance = noise + uncertainty
    # A heavy row against long odds would otherwise be followed far past even ones.
    reach = (abs(mean) + _OVERSHOOT / GAIN) * variance / uncertainty
    error = clip(slope * (yes - chance) * whole, -reach, reach)
    surprise = 2.0 * weight * (yes - chance)
    return Update(error, variance, noise, surprise, clip(surprise, -2.0, 2.0))
