"""How particles meet a value, and how they are resampled and moved."""

import math

from driftline.forecasting.cloud import kalman as k
from driftline.forecasting.cloud.kalman import Particles, Work
from driftline.numerics.arrays import Floats, Integers
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import keyed, resampling
from driftline.numerics.vectors import clip

_LEAST_SQUARE = 1e-24
_LARGEST_JUMP = 1e8
_SURE_ERRORS = 3.5  # Fewer cannot tell an outlier.


@kernel
def squared_scale(traits: Floats, i: int) -> float:
    return traits[k.SQUARES, i] / max(traits[k.ERRORS, i], 0.5) + _LEAST_SQUARE


@kernel
def _absorb_outlier(particles: Particles, work: Work, i: int, excess: float, T: Floats) -> None:
    """A surprise beyond the limit is extra variance, of the level, the fast term or the noise.

    A lone wild value is all noise. One that repeats moves the level.
    """
    traits, variance = particles.traits, work.rows[k.VARIANCE, i]
    run = abs(traits[k.RUN, i])
    extra = variance * (min(excess, _LARGEST_JUMP) if run > 1.0 else excess)
    believed = extra if run > 1.0 else min(extra, T[5] * variance)
    share = traits[k.LEVEL_JUMP, i] ** (1.0 / run**2)
    for state, part in ((k.LEVEL, share), (k.FAST, (1.0 - share) * traits[k.FAST_JUMP, i])):
        particles.covariances[k.place(state, state), i] += part * believed
        work.gains[state, i] += part * believed
    work.rows[k.VARIANCE, i] += extra


@kernel
def meet(particles: Particles, work: Work, value: tuple[float, ...], seen: int, T: Floats) -> None:
    """Weigh each particle by its prediction of the transformed value, and update its scale."""
    traits, scores = particles.traits, work.rows[k.SPARE]
    freedom, best = clip(seen - 1.0, 1.0, T[0]), -math.inf
    for i in range(len(scores)):
        power, variance = traits[k.POWER, i], work.rows[k.VARIANCE, i]
        z = value[0] if power == 1.0 else value[1] if power == 0.5 else value[2]
        error = work.rows[k.ERROR, i] = z - work.rows[k.PREDICTED, i]
        scale, run = squared_scale(traits, i), traits[k.RUN, i]
        square = error * error / variance
        scores[i] = (power - 1.0) * value[3] - 0.5 * math.log(variance * scale)
        scores[i] -= 0.5 * (freedom + 1.0) * math.log(1.0 + square / (scale * freedom))
        best = max(best, scores[i])
        limit, traits[k.RUN, i] = T[1] ** 2 * scale, 0.0
        if square > limit and traits[k.ERRORS, i] > _SURE_ERRORS:
            traits[k.RUN, i] = math.copysign(1.0, error) + (run if run * error > 0.0 else 0.0)
            _absorb_outlier(particles, work, i, square / limit - 1.0, T)
            square = min(
                square, limit * (1.0 + T[6] * math.log(square / limit)) ** (1.0 + abs(run))
            )
        if seen:
            traits[k.SQUARES, i] = traits[k.DISCOUNT, i] * traits[k.SQUARES, i] + square
            traits[k.ERRORS, i] = traits[k.DISCOUNT, i] * traits[k.ERRORS, i] + 1.0
    if seen >= 3:
        for i in range(len(scores)):
            # No one value may rule a particle out.
            score = T[2] * max(scores[i] - best, -T[4])
            traits[k.LOG_WEIGHT, i] = T[3] * traits[k.LOG_WEIGHT, i] + score


@kernel
def _move(traits: Floats, i: int, key: keyed.Key, T: Floats) -> None:
    """A random step in the log of each variance and of each rate of forgetting."""
    total = 0.0
    for trait in range(k.DAMPING):
        traits[trait, i] *= math.exp(T[7] * keyed.normal(key, trait))
        total += traits[trait, i] * (trait < k.LONG_SEASON_STEP)
    for trait in range(k.DAMPING):
        traits[trait, i] = clip(traits[trait, i] / total, 1e-8, 1.0)
    for trait in (k.DAMPING, k.FAST_MEMORY, k.SLOW_MEMORY):
        rate = (1.0 - traits[trait, i]) * math.exp(T[8] * keyed.normal(key, trait))
        traits[trait, i] = 1.0 - clip(rate, 0.002, 1.0)


@kernel
def renew(particles: Particles, work: Work, ancestors: Integers, key: keyed.Key, T: Floats) -> None:
    """Once few particles hold the weight: resample, and move each copy but the first."""
    weights = work.rows[k.SPARE]
    resampling.normalise(particles.traits[k.LOG_WEIGHT], weights)
    if resampling.effective_size(weights) > T[9] * len(weights):
        return
    resampling.systematic(weights, keyed.uniform(key, -1), ancestors)
    k.gather(particles, ancestors, particles, 0, weights)
    for i in range(len(ancestors)):
        particles.traits[k.LOG_WEIGHT, i] = 0.0
        if i and ancestors[i] == ancestors[i - 1]:
            _move(particles.traits, i, keyed.derive(key, i), T)
