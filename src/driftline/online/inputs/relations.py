"""How far each feature lies from what the others foretell of it, by linear regression.

Features are related within blocks of neighbouring columns, so the cost is linear in their number.
All the regressions of a block come from the inverse of its correlation matrix.
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import add_multiple, copy, dot

BLOCK = 32
_RIDGE = 2e-3  # No feature is taken to be foretold better than this share of its variance.


class Relations(NamedTuple):
    """Row f holds feature f against each feature of its block."""

    covariance: Floats
    precision: Floats  # of the standardised features
    work: Floats


def new_relations(features: int) -> Relations:
    width = min(features, BLOCK)
    covariance, precision = np.zeros((2, features, width))
    return Relations(covariance, precision, np.zeros((width, width)))


@kernel
def block_of(relations: Relations, first: int) -> Relations:
    last = first + BLOCK
    return Relations(
        relations.covariance[first:last], relations.precision[first:last], relations.work
    )


@kernel
def learn(block: Relations, deviations: Floats, rate: float) -> None:
    for feature in range(len(deviations)):
        row, own = block.covariance[feature], deviations[feature]
        for other in range(len(deviations)):
            row[other] += rate * (own * deviations[other] - row[other])


@kernel
def forget(block: Relations, feature: int) -> None:
    for other in range(len(block.covariance)):
        block.covariance[feature, other] = block.covariance[other, feature] = 0.0


@kernel
def invert(block: Relations, scales: Floats) -> None:
    """Renew the precision, by Gauss–Jordan elimination, and give the scales that it is for."""
    size, matrix = len(scales), block.precision
    for i in range(size):
        scales[i] = math.sqrt(max(block.covariance[i, i], 0.0))
    for i in range(size):
        for j in range(size):
            product = scales[i] * scales[j]
            matrix[i, j] = block.covariance[i, j] / product if product > 0.0 else 0.0
        matrix[i, i] = 1.0 + _RIDGE
    for pivot in range(size):
        share, matrix[pivot, pivot] = 1.0 / max(matrix[pivot, pivot], _RIDGE), 1.0
        for j in range(size):
            matrix[pivot, j] *= share
        for i in range(size):
            if i != pivot:
                factor, matrix[i, pivot] = matrix[i, pivot], 0.0
                add_multiple(matrix[i][:size], -factor, matrix[pivot])


@kernel
def _residual(matrix: Floats, feature: int, standard: Floats) -> float:
    return dot(standard, matrix[feature]) / math.sqrt(max(matrix[feature, feature], 0.5))


@kernel
def residuals(block: Relations, standard: Floats, is_out: Floats, results: Floats) -> None:
    """In deviations of each regression. A feature that `is_out` foretells nothing of later ones."""
    size, matrix = len(standard), block.precision
    if dot(is_out, is_out) > 0.0:
        matrix = block.work
        for i in range(size):
            copy(matrix[i][:size], block.precision[i])
        for out in range(size):
            if is_out[out]:
                results[out] = _residual(matrix, out, standard)
                for i in range(size):
                    if i != out:
                        factor = matrix[i, out] / max(matrix[out, out], 0.5)
                        add_multiple(matrix[i][:size], -factor, matrix[out])
    for feature in range(size):
        if not is_out[feature]:
            results[feature] = _residual(matrix, feature, standard)
