"""How particles meet a value, and how they are resampled and moved."""

import math

from driftline.forecasting.cloud import kalman as k
from driftline.forecasting.cloud.kalman import Particles, Work
from driftline.numerics.arrays import Floats, Integers
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import keyed, resampling
from driftline.numerics.vectors import clip

_FORGETTING = 0.999
_WORST_SCORE = 10.0  # below the best particle's
_VARIANCE_MOVE, _MEMORY_MOVE = 0.7, 0.4  # standard deviations of a log
_LEAST_EFFECTIVE = 0.5  # of the particles
_OUTLIER = 3.0  # scales
_LARGEST_LONE_JUMP = 100.0  # This and the next are variances, over that of the prediction.
_LARGEST_JUMP = 1e8
_LEAST_SQUARE = 1e-24


@kernel
def squared_scale(traits: Floats, i: int) -> float:
    return traits[k.SQUARES, i] / max(traits[k.ERRORS, i], 0.5) + _LEAST_SQUARE


@kernel
def _absorb_outlier(particles: Particles, work: Work, i: int, excess: float) -> None:
    """A surprise beyond the limit is extra variance, of the level, the fast term or the noise.

    A lone wild value is all noise. One that repeats moves the level.
    """
    traits, variance = particles.traits, work.rows[k.VARIANCE, i]
    run = abs(traits[k.RUN, i])
    extra = variance * (min(excess, _LARGEST_JUMP) if run > 1.0 else excess)
    believed = extra if run > 1.0 else min(extra, _LARGEST_LONE_JUMP * variance)
    share = traits[k.LEVEL_JUMP, i] ** (1.0 / run**2)
    for state, part in ((k.LEVEL, share), (k.FAST, (1.0 - share) * traits[k.FAST_JUMP, i])):
        particles.covariances[k.place(state, state), i] += part * believed
        work.gains[state, i] += part * believed
    work.rows[k.VARIANCE, i] += extra


@kernel
def _error(traits: Floats, work: Work, i: int, value: tuple[float, ...]) -> float:
    power = traits[k.POWER, i]
    z = value[0] if power == 1.0 else value[1] if power == 0.5 else value[2]
    return z - work.rows[k.PREDICTED, i]


@kernel
def weigh(
    traits: Floats, work: Work, value: tuple[float, ...], freedom: float, temper: float
) -> None:
    """Add a share of the value's log density under each particle's prediction, a Student's t."""
    scores, best = work.rows[k.SPARE], -math.inf
    for i in range(len(scores)):
        variance = work.rows[k.VARIANCE, i] * squared_scale(traits, i)
        surprise = 1.0 + _error(traits, work, i, value) ** 2 / (variance * freedom)
        scores[i] = (traits[k.POWER, i] - 1.0) * value[3] - 0.5 * math.log(variance)
        scores[i] -= 0.5 * (freedom + 1.0) * math.log(surprise)
        best = max(best, scores[i])
    for i in range(len(scores)):
        # No one value may rule a particle out.
        score = temper * max(scores[i] - best, -_WORST_SCORE)
        traits[k.LOG_WEIGHT, i] = _FORGETTING * traits[k.LOG_WEIGHT, i] + score


@kernel
def meet(particles: Particles, work: Work, value: tuple[float, ...], seen: int) -> None:
    """Set each particle's error, and update its scale."""
    traits = particles.traits
    for i in range(traits.shape[1]):
        error = work.rows[k.ERROR, i] = _error(traits, work, i, value)
        scale, run = squared_scale(traits, i), traits[k.RUN, i]
        square = error * error / work.rows[k.VARIANCE, i]
        limit, traits[k.RUN, i] = _OUTLIER**2 * scale, 0.0
        if square > limit and seen >= traits[k.TRUSTED, i]:
            traits[k.RUN, i] = math.copysign(1.0, error) + (run if run * error > 0.0 else 0.0)
            _absorb_outlier(particles, work, i, square / limit - 1.0)
            # One outlier raises the scale little, and a run of them faster and faster.
            square = min(square, limit * (1.0 + 0.5 * math.log(square / limit)) ** (1.0 + abs(run)))
        if seen:
            traits[k.SQUARES, i] = traits[k.DISCOUNT, i] * traits[k.SQUARES, i] + square
            traits[k.ERRORS, i] = traits[k.DISCOUNT, i] * traits[k.ERRORS, i] + 1.0


@kernel
def _move(traits: Floats, i: int, key: keyed.Key) -> None:
    """A random step in the log of each variance and of each rate of forgetting."""
    total = 0.0
    for trait in range(k.DAMPING):
        traits[trait, i] *= math.exp(_VARIANCE_MOVE * keyed.normal(key, trait))
        total += traits[trait, i] * (trait < k.LONG_SEASON_STEP)
    for trait in range(k.DAMPING):
        traits[trait, i] = clip(traits[trait, i] / total, 1e-8, 1.0)
    for trait in (k.DAMPING, k.FAST_MEMORY, k.SLOW_MEMORY):
        rate = (1.0 - traits[trait, i]) * math.exp(_MEMORY_MOVE * keyed.normal(key, trait))
        traits[trait, i] = 1.0 - clip(rate, 0.002, 1.0)


@kernel
def renew(
    particles: Particles, ahead: Particles, work: Work, ancestors: Integers, key: keyed.Key
) -> None:
    """Once few particles hold the weight: resample, and move each copy but the first."""
    weights = work.rows[k.SPARE]
    resampling.normalise(particles.traits[k.LOG_WEIGHT], weights)
    if resampling.effective_size(weights) > _LEAST_EFFECTIVE * len(weights):
        return
    resampling.systematic(weights, keyed.uniform(key, -1), ancestors)
    k.gather(particles, ancestors, particles, 0, weights)
    k.gather(ahead, ancestors, ahead, 0, weights)
    for i in range(len(ancestors)):
        particles.traits[k.LOG_WEIGHT, i] = 0.0
        if i and ancestors[i] == ancestors[i - 1]:
            _move(particles.traits, i, keyed.derive(key, i))
