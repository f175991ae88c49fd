"""Experts that average counts: those of the recent rows, and those of the neighbours."""

import math

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip
from driftline.online.counts.networks import as_count, as_held
from driftline.online.experts.neighbours import search, window
from driftline.online.experts.neighbours.search import Search
from driftline.online.experts.neighbours.window import Window
from driftline.online.likelihoods import counts

NEIGHBOURS = ("close neighbours", "neighbours")
RUNNING = ("usual mean", "recent mean", "latest mean")  # Only the first needs no memory.
TOTAL, WEIGHT = 0, 1

_KEEP = np.array([0.998, 0.95, 0.6])
_POWERS = (4.0, 1.0)
_RATE = 0.03


def new_sums() -> Floats:
    return np.zeros((len(RUNNING), 2))


@kernel
def usual_mean(sums: Floats) -> float:
    return (sums[0, TOTAL] + 0.5) / max(sums[0, WEIGHT], 0.5)


@kernel
def _estimate(total: float, rows: float, usual: float, dispersion: float) -> tuple[float, float]:
    """The log mean and its variance, with half a count's worth of the usual mean as a prior."""
    prior_rows = 0.5 / usual
    mean = (total + prior_rows * usual) / (rows + prior_rows)
    return counts.log_mean(math.log(mean), 0.0), min(1.0, (1.0 / mean + dispersion) / (rows + 1.0))


@kernel
def _vote(own: Search, rows: Window, rank: int, power: float) -> float:
    return rows.weights[own.places[rank]] * (own.nearest[0] / own.nearest[rank]) ** power


@kernel
def predict(
    own: Search, rows: Window, sums: Floats, dispersion: float, log_means: Floats, variances: Floats
) -> None:
    """In the order of `NEIGHBOURS`, and then of as many of `RUNNING` as there is room for."""
    found, usual = search.look_up(own, rows), usual_mean(sums)
    for expert in range(len(variances)):
        total = weight = 0.0
        if expert < len(_POWERS):
            for rank in range(found):
                vote = _vote(own, rows, rank, _POWERS[expert])
                total += vote * as_count(rows.targets[own.places[rank]])
                weight += vote
        else:
            total, weight = sums[expert - len(_POWERS), TOTAL], sums[expert - len(_POWERS), WEIGHT]
        log_means[expert], variances[expert] = _estimate(total, weight, usual, dispersion)


@kernel
def _learn_distance(own: Search, rows: Window, count: float, weight: float) -> None:
    found, total, mean = min(len(own.places), rows.count[0]), 1e-300, 0.0
    for rank in range(found):
        own.pulls[rank] = _vote(own, rows, rank, _POWERS[0])
        total += own.pulls[rank]
        mean += own.pulls[rank] * rows.targets[own.places[rank]]
    mean, error = mean / total, as_held(count) - mean / total
    spread = 1e-12 + error * error
    for rank in range(found):
        spread += (rows.targets[own.places[rank]] - mean) ** 2 / found
    for rank in range(found):
        pull = error * (rows.targets[own.places[rank]] - mean) / spread
        own.pulls[rank] *= -_POWERS[0] * clip(pull, -3.0, 3.0) / total
    search.learn(own, rows, found, _RATE * weight * search.rate_for(rows))


@kernel
def learn(own: Search, rows: Window, sums: Floats, count: float, weight: float) -> None:
    _learn_distance(own, rows, count, weight)
    window.add(rows, own.point, as_held(count), weight)
    for i in range(len(_KEEP)):
        sums[i, TOTAL] = _KEEP[i] * sums[i, TOTAL] + weight * count
        sums[i, WEIGHT] = _KEEP[i] * sums[i, WEIGHT] + weight
