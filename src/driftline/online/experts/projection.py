"""A learned projection of many features onto one input, at a cost linear in their number.

Tests of relevance find the few features that matter much, and miss the many that each matter a
little. Those reach the experts through this linear model of all features, a Kalman filter whose
covariance is kept only within blocks (the decoupled filter of Puskorius and Feldkamp 1991).
"""

import math
from typing import NamedTuple

from driftline.numerics import triangle
from driftline.numerics.arrays import Floats, Records, record_type
from driftline.numerics.jit import entry, kernel
from driftline.numerics.vectors import clip, dot, fill
from driftline.online.experts.networks import kalman
from driftline.online.experts.networks.kalman import Belief
from driftline.online.inputs.assembly import Inputs
from driftline.online.inputs.places import place_of
from driftline.online.likelihoods import student

NEEDED_FROM = 13  # features
BLOCK = 128
SUMMARY = record_type(log_noise=float, rows=int)

_DRIFT = 1e-4  # of the noise's variance in a row, shared out over the weights
_RATE = 0.03
_REACH = 8.0
_LEAST_LOG_NOISE = -20.0


class Projection(NamedTuple):
    """Its weights are a bias and then one for each feature. With few features it has none."""

    summary: Records
    means: Floats
    covariances: Floats  # the blocks' triangles, one after another
    work: Floats  # (3, weights)


@kernel
def _blocks(projection: Projection) -> int:
    return (len(projection.means) + BLOCK - 1) // BLOCK


@kernel
def _block(projection: Projection, index: int) -> Belief:
    first, last, work = index * BLOCK, (index + 1) * BLOCK, projection.work
    return Belief(
        projection.means[first:last],
        projection.covariances[index * triangle.entries(BLOCK) :],
        work[0][first:last],
        work[1][first:last],
        work[2][first:last],
    )


@kernel
def _diagonal(weight: int) -> int:
    return weight // BLOCK * triangle.entries(BLOCK) + triangle.diagonal(weight % BLOCK)


@entry
def start(projection: Projection) -> None:
    projection.summary[0].log_noise, projection.summary[0].rows = -1.0, 0
    fill(projection.means, 0.0)
    fill(projection.covariances, 0.0)
    for weight in range(len(projection.means)):
        projection.covariances[_diagonal(weight)] = 1.0 / len(projection.means) if weight else 1.0


@kernel
def evaluate(projection: Projection, inputs: Inputs) -> float:
    if len(projection.means) == 0:
        return 0.0
    gradient = projection.work[0]
    gradient[0] = 1.0
    for feature in range(len(inputs.cleaned)):
        gradient[1 + feature] = clip(inputs.values[place_of(feature)], -_REACH, _REACH)
    return dot(gradient, projection.means)


@kernel
def learn(projection: Projection, error: float, precision: float) -> None:
    """Learn the row last evaluated."""
    summary, weights = projection.summary[0], len(projection.means)
    summary.rows += 1
    noise = math.exp(summary.log_noise)
    variance = noise / precision
    for weight in range(weights):
        room = 1.0 / weights - projection.covariances[_diagonal(weight)]
        projection.work[1, weight] = clip(room, 0.0, _DRIFT * noise / weights)
    for index in range(_blocks(projection)):
        variance += kalman.project(_block(projection, index))[0]
    update = student.update(error, variance, 0.0, True)
    for index in range(_blocks(projection)):
        kalman.drift(_block(projection, index))
        kalman.correct(_block(projection, index), error, update.variance)
    step = max(_RATE, 2.0 / (summary.rows + 10.0)) * student.scale_score(update.surprise)
    summary.log_noise = max(summary.log_noise + step, _LEAST_LOG_NOISE)


@kernel
def convert_feature(projection: Projection, feature: int, stretch: float, shift: float) -> None:
    if len(projection.means):
        weight = 1 + feature
        projection.means[0] += shift * projection.means[weight]
        kalman.scale_weight(_block(projection, weight // BLOCK), weight % BLOCK, stretch)


@kernel
def reopen_feature(projection: Projection, feature: int) -> None:
    if len(projection.means):
        projection.covariances[_diagonal(1 + feature)] = 1.0 / len(projection.means)


@kernel
def convert_output(projection: Projection, stretch: float, shift: float) -> None:
    if len(projection.means):
        projection.means[0] -= shift
        projection.summary[0].log_noise -= 2.0 * math.log(stretch)
    for weight in range(len(projection.means)):
        kalman.scale_weight(_block(projection, weight // BLOCK), weight % BLOCK, 1.0 / stretch)
