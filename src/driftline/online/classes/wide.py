"""A linear expert on all features at once, for tables in which very many matter a little.

A network's full covariance limits it to a few dozen inputs. Here each weight has its own variance
and no more, so the cost is in proportion to the features.
"""

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel, vector_kernel
from driftline.online.likelihoods import bernoulli

MEAN, VARIANCE = 0, 1
PRIOR = 0.03
_BIAS_PRIOR = 1.0
_GROWTH = 1e-5  # of a variance in a row, over the prior
_REACH = 4.0


def new_weights(classes: int, features: int, old: Floats | None = None) -> Floats:
    """(classes, 2, 1 + features), with each class's bias first."""
    weights = np.zeros((classes, 2, 1 + features))
    weights[:, VARIANCE], weights[:, VARIANCE, 0] = PRIOR, _BIAS_PRIOR
    if old is not None:
        weights[: len(old), :, : old.shape[2]] = old
    return weights


@vector_kernel
def _forecast(own: Floats, point: Floats) -> tuple[float, float]:
    mean, variance = own[MEAN, 0], own[VARIANCE, 0]
    for i in range(len(point)):
        value = min(max(point[i], -_REACH), _REACH)
        mean += own[MEAN, 1 + i] * value
        variance += own[VARIANCE, 1 + i] * value * value
    return mean, variance


@kernel
def predict(weights: Floats, point: Floats, masses: Floats, column: int) -> None:
    for label in range(len(masses)):
        mean, variance = _forecast(weights[label], point)
        masses[label, column] = bernoulli.probability(mean, variance)


@kernel
def learn(weights: Floats, point: Floats, true: int, weight: float) -> None:
    for label in range(len(weights)):
        own = weights[label]
        mean, variance = _forecast(own, point)
        update = bernoulli.update(mean, variance, 0.0, label == true, weight)
        for i in range(1 + len(point)):
            gain = own[VARIANCE, i] * (min(max(point[i - 1], -_REACH), _REACH) if i else 1.0)
            own[MEAN, i] += gain * update.error / update.variance
            own[VARIANCE, i] -= gain * gain / update.variance
            if gain != 0.0 and own[VARIANCE, i] < PRIOR:
                own[VARIANCE, i] += _GROWTH * PRIOR
