"""The reduced simulator: a Markov chain on the student's parts along and across the teacher.

For Gaussian inputs x = (aξ + √(1 − a²) z)/√N the chain is exact in law at any N ≥ 3, and a step
costs O(K). Its weights are the pair (l cos θ, l sin θ).
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.curves.engines.draws import Words, chi_square, fill_normals, next_key, whole_lanes
from driftline.curves.engines.engine import Constants, Fields, Simulator, corrupt_labels
from driftline.curves.rules import respond
from driftline.numerics.arrays import Floats
from driftline.numerics.jit import entry, kernel, vector_kernel


class _ReducedScratch(NamedTuple):
    # The inputs' K components along the teacher, their K across it, the parent's two, and one
    # normal for the teacher's move.
    normals: Floats
    words: Words


def _start(dimension: int, random: np.random.Generator) -> Floats:
    parts = [random.standard_normal(), math.sqrt(random.chisquare(dimension - 1))]
    return np.array(parts) / math.sqrt(dimension)


def _new_scratch(constants: Constants) -> _ReducedScratch:
    size = whole_lanes(2 * constants.batch + 3)
    return _ReducedScratch(np.zeros(size), np.zeros(size, np.uint64))


@vector_kernel
def _mix_in_parent(similarity: float, parent: float, components: Floats) -> None:
    own = math.sqrt(1.0 - similarity**2)
    for index in range(components.size):
        components[index] = similarity * parent + own * components[index]


@entry
def _present(
    constants: Constants, stream: Words, weights: Floats, fields: Fields, scratch: _ReducedScratch
) -> None:
    batch, normals = constants.batch, scratch.normals
    fill_normals(stream, scratch.words, normals)
    along, across = normals[:batch], normals[batch : 2 * batch]
    _mix_in_parent(constants.similarity, normals[2 * batch], along)
    _mix_in_parent(constants.similarity, normals[2 * batch + 1], across)
    length = math.hypot(weights[0], weights[1])
    overlap, sine = weights[0] / length, weights[1] / length
    for index in range(batch):
        fields.teacher[index] = along[index]
        fields.student[index] = overlap * along[index] + sine * across[index]
    corrupt_labels(constants, stream, fields)


@vector_kernel
def _sums(responses: Floats, along: Floats, across: Floats) -> tuple[float, float, float, float]:
    total = squares = pull_along = pull_across = 0.0
    for index in range(responses.size):
        total += responses[index]
        squares += responses[index] ** 2
        pull_along += responses[index] * along[index]
        pull_across += responses[index] * across[index]
    return total, squares, pull_along, pull_across


@kernel
def _move_teacher(constants: Constants, stream: Words, normal: float, weights: Floats) -> None:
    """Turn the teacher by a fixed small angle in a random direction."""
    cosine = math.exp(-constants.drift / constants.dimension)
    sine = math.sqrt(-math.expm1(-2.0 * constants.drift / constants.dimension))
    # The cosine of that direction to the student's part across the teacher.
    heading = normal / math.sqrt(normal**2 + chi_square(next_key(stream), constants.dimension - 2))
    along, across = weights[0], weights[1]
    weights[0] = cosine * along + sine * heading * across
    weights[1] = math.hypot(
        cosine * heading * across - sine * along, math.sqrt(1.0 - heading**2) * across
    )


@entry
def _update(
    constants: Constants,
    stream: Words,
    weights: Floats,
    fields: Fields,
    scratch: _ReducedScratch,
    rate: float,
) -> None:
    batch, dimension, normals = constants.batch, constants.dimension, scratch.normals
    total, squares, pull_along, pull_across = _sums(
        fields.responses, normals[:batch], normals[batch : 2 * batch]
    )
    shared = constants.similarity**2
    # The update's squared length in the N − 2 directions that neither vector has a part in.
    elsewhere = shared * total**2 + (1.0 - shared) * squares
    elsewhere *= chi_square(next_key(stream), dimension - 2)
    kept, gain = 1.0 - constants.decay / dimension, rate / dimension
    weights[0] = kept * weights[0] + gain * pull_along
    weights[1] = math.hypot(kept * weights[1] + gain * pull_across, gain * math.sqrt(elsewhere))
    if constants.drift > 0.0:
        _move_teacher(constants, stream, normals[2 * batch + 2], weights)


@entry
def _learn(
    constants: Constants,
    stream: Words,
    weights: Floats,
    fields: Fields,
    scratch: _ReducedScratch,
    rates: Floats,
) -> None:
    for rate in rates:
        _present(constants, stream, weights, fields, scratch)
        respond(constants.rule, fields.student, fields.teacher, fields.responses)
        _update(constants, stream, weights, fields, scratch, rate)


def _position(weights: Floats) -> tuple[float, float]:
    return float(weights[0]), float(weights[1])


def _work(constants: Constants) -> float:
    return 200 + 4 * constants.batch


ENGINE = Simulator(_start, _new_scratch, _present, _update, _learn, _position, _work)
