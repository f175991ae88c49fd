"""The law around a mean: a negative binomial, with a share of extra zeros and a wider tail.

The log of the dispersion, and the log odds of an extra zero, are linear in the log mean. The
dispersion also grows with the doubt about that mean. All three parts together keep the mean.
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import kernel
from driftline.numerics.laws import negative_binomial
from driftline.numerics.laws.negative_binomial import DISPERSION, MEAN, WEIGHT
from driftline.numerics.vectors import clip
from driftline.online.combining import tracker

_SPREAD, _ZEROS = 0, 1  # the trackers
_USUAL, _WIDE, _ZERO = range(3)  # the laws
_PRIOR, _SPREAD_GROWTH, _ZEROS_GROWTH = 1.0, 3e-4, 2e-5
_LEAST_EXCESS = 0.005  # of the variance over Poisson's, so that it can grow again
_MOST_DISPERSION = 100.0
_LOG_ODDS_RANGE = (-14.0, 4.0)
_NO_MEAN = 1e-12
_WIDER = 5.0
WIDE_RANGE = (1e-3, 0.3)
_WIDE_RATE = 0.005
_NUDGE = 0.02
_LARGEST_SCORE = 4.0


class Shape(NamedTuple):
    trackers: Records
    wide_share: Floats  # one number
    terms: Floats  # scratch
    mixture: Floats  # scratch: the law, as `negative_binomial` takes it


def new_shape() -> Shape:
    spread = tracker.new_trackers([-2.0, 0.0, -1.0], _PRIOR, [_SPREAD_GROWTH])
    zeros = tracker.new_trackers([-4.0], _PRIOR, [_ZEROS_GROWTH])
    return Shape(np.concatenate([spread, zeros]), np.full(1, 0.02), np.zeros(3), np.zeros((3, 3)))


@kernel
def _dispersions(shape: Shape, level: float, doubt: float) -> tuple[float, float]:
    """That of the noise, and that which comes from doubt."""
    own = shape.trackers[_SPREAD].mean
    noise = math.exp(clip(own[0] + own[1] * level, -18.0, math.log(_MOST_DISPERSION)))
    return noise, math.exp(clip(own[2], -5.0, 3.0)) * min(doubt, 4.0)


@kernel
def _zero_share(shape: Shape, level: float, after_zero: float) -> float:
    own = shape.trackers[_ZEROS].mean
    log_odds = own[0] + own[1] * level + own[2] * after_zero
    return 1.0 / (1.0 + math.exp(-clip(log_odds, _LOG_ODDS_RANGE[0], _LOG_ODDS_RANGE[1])))


@kernel
def with_zeros(dispersion: float, zero_share: float) -> float:
    """The dispersion of a plain negative binomial with the same variance."""
    return (dispersion + zero_share) / (1.0 - zero_share)


@kernel
def noise_dispersion(shape: Shape, level: float, after_zero: float) -> float:
    """All that would be left if the mean were known."""
    return with_zeros(_dispersions(shape, level, 0.0)[0], _zero_share(shape, level, after_zero))


@kernel
def predict(shape: Shape, pending: Record) -> None:
    noise, doubt = _dispersions(shape, pending.level, pending.doubt)
    pending.dispersion, pending.wide_share = noise + doubt, shape.wide_share[0]
    pending.zero_share = _zero_share(shape, pending.level, pending.after_zero)


@kernel
def fill_mixture(pending: Record, mixture: Floats) -> None:
    counted = 1.0 - pending.zero_share
    mean = math.exp(pending.log_mean) / counted
    mixture[WEIGHT, _USUAL] = counted * (1.0 - pending.wide_share)
    mixture[WEIGHT, _WIDE], mixture[WEIGHT, _ZERO] = counted * pending.wide_share, 1.0 - counted
    mixture[MEAN, _USUAL], mixture[MEAN, _WIDE], mixture[MEAN, _ZERO] = mean, mean, _NO_MEAN
    mixture[DISPERSION, _USUAL], mixture[DISPERSION, _ZERO] = pending.dispersion, 1.0
    mixture[DISPERSION, _WIDE] = _WIDER * pending.dispersion + (_WIDER - 1.0) / (1.0 + mean)


@kernel
def _credit(mixture: Floats, law: int, count: float, log_mass: float) -> float:
    own = negative_binomial.log_mass(count, mixture[MEAN, law], mixture[DISPERSION, law])
    return min(1.0, mixture[WEIGHT, law] * math.exp(own - log_mass))


@kernel
def _learn_spread(shape: Shape, pending: Record, count: float, weight: float) -> None:
    """The score is in the log of the whole dispersion, by a central difference."""
    mixture, own, terms = shape.mixture, shape.trackers[_SPREAD], shape.terms
    dispersion, score = mixture[DISPERSION, _USUAL], 0.0
    for side in (-1.0, 1.0):
        mixture[DISPERSION, _USUAL] = dispersion * (1.0 + side * _NUDGE)
        mixture[DISPERSION, _WIDE] += side * _WIDER * dispersion * _NUDGE
        score += side * negative_binomial.mixture_log_mass(mixture, count) / (2.0 * _NUDGE)
        mixture[DISPERSION, _WIDE] -= side * _WIDER * dispersion * _NUDGE
    mixture[DISPERSION, _USUAL] = dispersion
    score = clip(score, -_LARGEST_SCORE, _LARGEST_SCORE)
    noise, doubt = _dispersions(shape, pending.level, pending.doubt)
    terms[0], terms[2] = noise / (noise + doubt), doubt / (noise + doubt)
    terms[1] = terms[0] * pending.level
    tracker.drift(own, len(terms))
    tracker.inform(own, terms, weight * score * score)
    tracker.step(own, terms, weight * score)
    usual = math.exp(pending.log_mean - pending.level)
    own.mean[0] = clip(own.mean[0], math.log(_LEAST_EXCESS / (1.0 + usual)), 5.0)
    own.mean[1], own.mean[2] = clip(own.mean[1], -2.0, 1.0), clip(own.mean[2], -5.0, 3.0)


@kernel
def _learn_zeros(shape: Shape, pending: Record, count: float, credit: float, weight: float) -> None:
    """More zeros raise the mean of the other rows, which has a score of its own."""
    own, terms, mean = shape.trackers[_ZEROS], shape.terms, shape.mixture[MEAN, _USUAL]
    pull = clip((count - mean) / (1.0 + pending.dispersion * mean), -30.0, 30.0)
    score = credit - pending.zero_share + (1.0 - credit) * pending.zero_share * pull
    terms[0], terms[1], terms[2] = 1.0, pending.level, pending.after_zero
    tracker.drift(own, len(terms))
    tracker.inform(own, terms, weight * score * score)
    tracker.step(own, terms, weight * score)
    for term in range(len(terms)):
        own.mean[term] = clip(own.mean[term], _LOG_ODDS_RANGE[0], -_LOG_ODDS_RANGE[0])


@kernel
def learn(shape: Shape, pending: Record, count: float, weight: float) -> None:
    """From the law that was issued, which `shape.mixture` must hold."""
    log_mass = negative_binomial.mixture_log_mass(shape.mixture, count)
    zero = _credit(shape.mixture, _ZERO, count, log_mass)
    wide = _credit(shape.mixture, _WIDE, count, log_mass)
    step = min(weight * _WIDE_RATE, 0.5) * (wide - (1.0 - zero) * shape.wide_share[0])
    shape.wide_share[0] = clip(shape.wide_share[0] + step, WIDE_RANGE[0], WIDE_RANGE[1])
    _learn_spread(shape, pending, count, weight)
    _learn_zeros(shape, pending, count, zero, weight)
