"""From the experts' probabilities to one: a softmax of a weighted sum of their logs.

Unlike a mixture, such a pool can be surer than any expert, or undo their overconfidence, so it
also calibrates. The weights are the same for all classes, and a new class needs none of its own.
One pool's weights are steady and another's drift. They are mixed by their recent likelihood.
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import resampling
from driftline.numerics.vectors import add_multiple, copy, dot, fill
from driftline.online.classes.pending import MAX_CLASSES, OUTCOMES, logs_of
from driftline.online.combining import tracker
from driftline.online.experts.latent import normalise

_PRIOR, _GROWTHS = 0.05, [3e-7, 2e-4]
_FLOOR = 0.003  # No expert is surer than this, until the pool has learned to trust it.
_DOUBT = 0.3  # rows' worth of even probabilities in the result
_MIXING_RATE, _LEAST_SHARE = 0.01, 0.01
# The curvature leans this far to the true class, or a sure mistake would take a huge step.
_CAUTION = 0.1
_NEGLIGIBLE = 1e-3


class Pools(NamedTuple):
    trackers: Records
    shares: Floats
    chances: Floats  # scratch, for each class
    terms: Floats  # scratch, (2, experts)


def new_pools(first_weights: list[float]) -> Pools:
    return Pools(
        tracker.new_trackers(first_weights, _PRIOR, _GROWTHS),
        np.full(len(_GROWTHS), 1.0 / len(_GROWTHS)),
        np.zeros(MAX_CLASSES),
        np.zeros((2, len(first_weights))),
    )


@kernel
def _keep_likeliest(pending: Record, logs: Floats, rest: Floats) -> None:
    """`rest` starts as the probabilities. The last outcome has the mean of the rest's logs."""
    classes, experts = logs.shape
    for outcome in range(min(classes, OUTCOMES - 1)):
        best = 0
        for label in range(classes):
            best = label if rest[label] > rest[best] else best
        pending.candidates[outcome], rest[best] = best, 0.0
        copy(logs_of(pending, outcome, experts), logs[best])
    others, pending.rest_entropy = logs_of(pending, OUTCOMES - 1, experts), 0.0
    fill(others, 0.0)
    if classes >= OUTCOMES:
        normalise(rest)
        for label in range(classes):
            if rest[label] > 0.0:
                add_multiple(others, rest[label], logs[label])
                pending.rest_entropy -= rest[label] * math.log(rest[label])


@kernel
def combine(pools: Pools, masses: Floats, pending: Record) -> None:
    """`masses` (classes, experts) holds unscaled probabilities. It is used up."""
    classes, experts = masses.shape
    for expert in range(experts):
        total = 1e-300
        for label in range(classes):
            total += masses[label, expert]
        for label in range(classes):
            masses[label, expert] = math.log(masses[label, expert] / total + _FLOOR)
    doubt = _DOUBT / (pending.seen + 1.0)
    probabilities, chances = pending.probabilities[:classes], pools.chances[:classes]
    fill(probabilities, doubt / classes)
    for pool in range(len(pools.shares)):
        for label in range(classes):
            chances[label] = dot(masses[label], pools.trackers[pool].mean)
        resampling.normalise(chances, chances)
        add_multiple(probabilities, (1.0 - doubt) * pools.shares[pool], chances)
    normalise(probabilities)
    copy(chances, probabilities)
    _keep_likeliest(pending, masses, chances)


@kernel
def _learn_pool(pools: Pools, own: Record, pending: Record, true: int, weight: float) -> float:
    """Returns the probability that the pool gave to the `true` outcome."""
    expected, direction = pools.terms[0], pools.terms[1]
    chances, experts = pools.chances[: min(int(pending.classes), OUTCOMES)], len(expected)
    for outcome in range(len(chances)):
        chances[outcome] = dot(logs_of(pending, outcome, experts), own.mean)
        chances[outcome] += pending.rest_entropy if outcome == OUTCOMES - 1 else 0.0
    resampling.normalise(chances, chances)
    fill(expected, 0.0)
    for outcome in range(len(chances)):
        add_multiple(expected, chances[outcome], logs_of(pending, outcome, experts))
    tracker.drift(own, experts)
    for outcome in range(len(chances)):
        share = (1.0 - _CAUTION) * chances[outcome] + _CAUTION * (outcome == true)
        if share > _NEGLIGIBLE:
            copy(direction, logs_of(pending, outcome, experts))
            add_multiple(direction, -1.0, expected)
            tracker.inform(own, direction, weight * share)
    copy(direction, logs_of(pending, true, experts))
    add_multiple(direction, -1.0, expected)
    tracker.step(own, direction, weight)
    return chances[true]


@kernel
def learn(pools: Pools, pending: Record, label: int, weight: float) -> None:
    """From the prediction that was issued, when its label was a known class."""
    true, credits = OUTCOMES - 1, pools.chances[OUTCOMES : OUTCOMES + len(pools.shares)]
    for outcome in range(min(int(pending.classes), OUTCOMES - 1)):
        true = outcome if pending.candidates[outcome] == label else true
    for pool in range(len(credits)):
        chance = _learn_pool(pools, pools.trackers[pool], pending, true, weight)
        credits[pool] = pools.shares[pool] * chance
    normalise(credits)
    rate = min(0.5, weight * _MIXING_RATE)
    for pool in range(len(credits)):
        share = pools.shares[pool] + rate * (credits[pool] - pools.shares[pool])
        pools.shares[pool] = max(share, _LEAST_SHARE)
    normalise(pools.shares)
