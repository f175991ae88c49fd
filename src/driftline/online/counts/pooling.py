"""From the experts' log means to one: a blend by merit and confidence, then a linear correction."""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import resampling
from driftline.numerics.vectors import clip, dot
from driftline.online.combining import tracker
from driftline.online.likelihoods import counts

_PRIOR, _GROWTH = 0.02, 2e-6
_MERIT_RATE, _MERIT_KEEP = 0.05, 0.995
_WORST_DEVIANCE = 16.0
FURTHEST_BEHIND = 8.0
_REACH = 1.0  # in the log mean


class Pool(NamedTuple):
    trackers: Records
    merits: Floats
    weights: Floats  # scratch
    terms: Floats  # scratch: 1, and how far each expert is from the blend


def new_pool(experts: int) -> Pool:
    trackers = tracker.new_trackers([], _PRIOR, [_GROWTH])
    return Pool(trackers, np.zeros(experts), np.zeros(experts), np.ones(1 + experts))


@kernel
def _corrected(pool: Pool, pending: Record) -> float:
    for expert in range(len(pool.merits)):
        pool.terms[1 + expert] = clip(pending.log_means[expert] - pending.blend, -_REACH, _REACH)
    correction = clip(dot(pool.terms, pool.trackers[0].mean), -_REACH, _REACH)
    return counts.log_mean(pending.blend + correction, 0.0)


@kernel
def combine(pool: Pool, pending: Record, variances: Floats, noise: float) -> None:
    """`variances` are those of the experts' log means, and `noise` that of a count's log."""
    weights, log_means = pool.weights, pending.log_means
    for expert in range(len(weights)):
        weights[expert] = pool.merits[expert] - math.log(min(noise, 0.25) + variances[expert])
    resampling.normalise(weights, weights)
    pending.blend, pending.doubt = dot(weights, log_means), dot(weights, variances)
    for expert in range(len(weights)):
        pending.doubt += weights[expert] * (log_means[expert] - pending.blend) ** 2
    pending.effective_size = 1.0 / dot(weights, weights)
    pending.log_mean = _corrected(pool, pending)


@kernel
def learn(pool: Pool, pending: Record, count: float, dispersion: float, weight: float) -> None:
    mean, best = math.exp(_corrected(pool, pending)), -math.inf
    worth = weight / (1.0 + dispersion * mean)
    tracker.drift(pool.trackers[0], len(pool.terms))
    error = counts.limited(count, mean, dispersion) - mean
    tracker.inform(pool.trackers[0], pool.terms, worth * (mean + 0.5 * max(error, 0.0)))
    tracker.step(pool.trackers[0], pool.terms, worth * error)
    # The worst that counts is measured from the blend, so that a shock still ranks the experts.
    scale = max(1.0, counts.deviance(count, mean, dispersion) / _WORST_DEVIANCE)
    for expert in range(len(pool.merits)):
        deviance = counts.deviance(count, math.exp(pending.log_means[expert]), dispersion) / scale
        pool.merits[expert] *= _MERIT_KEEP
        pool.merits[expert] -= _MERIT_RATE * min(weight, 10.0) * deviance
        best = max(best, pool.merits[expert])
    for expert in range(len(pool.merits)):
        pool.merits[expert] = max(pool.merits[expert] - best, -FURTHEST_BEHIND)
