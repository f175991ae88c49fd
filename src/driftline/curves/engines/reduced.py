"""The reduced simulator: a Markov chain on the student's parts along and across the teacher.

For Gaussian inputs x = (aξ + √(1 − a²) z)/√N the chain is exact in law at any N ≥ 3, and a step
costs O(K). Its weights are the pair (l cos θ, l sin θ).
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.curves.engines.draws import Words, chi_square, fill_normals, next_key, whole_lanes
from driftline.curves.engines.engine import (
    LENGTH,
    OVERLAP,
    SINE,
    Constants,
    Fields,
    Simulator,
    apply_named_rule,
    give_labels,
    ignore_spare_copy,
)
from driftline.numerics.arrays import Floats
from driftline.numerics.jit import entry, kernel, vector_kernel


class _ReducedScratch(NamedTuple):
    # The copies' components along the teacher, theirs across it, the parent's two, and one
    # normal for the teacher's move.
    normals: Floats
    words: Words
    change: Floats  # Of the batch so far: along, across, and its variance in any other direction.


def _start(dimension: int, random: np.random.Generator) -> Floats:
    parts = [random.standard_normal(), math.sqrt(random.chisquare(dimension - 1))]
    return np.array(parts) / math.sqrt(dimension)


def _new_scratch(constants: Constants) -> _ReducedScratch:
    size = whole_lanes(2 * constants.copies + 3)
    return _ReducedScratch(np.zeros(size), np.zeros(size, np.uint64), np.zeros(3))


@vector_kernel
def _mix_in_parent(similarity: float, parent: float, components: Floats) -> None:
    own = math.sqrt(1.0 - similarity**2)
    for index in range(components.size):
        components[index] = similarity * parent + own * components[index]


@entry
def _present(
    constants: Constants, stream: Words, weights: Floats, fields: Fields, scratch: _ReducedScratch
) -> None:
    copies, normals = constants.copies, scratch.normals
    fill_normals(stream, scratch.words, normals)
    along, across = normals[:copies], normals[copies : 2 * copies]
    _mix_in_parent(constants.similarity, normals[2 * copies], along)
    _mix_in_parent(constants.similarity, normals[2 * copies + 1], across)
    length = math.hypot(weights[0], weights[1])
    overlap, sine = weights[0] / length, weights[1] / length
    for index in range(copies):
        fields.teacher[index] = along[index]
        fields.student[index] = overlap * along[index] + sine * across[index]
    fields.state[LENGTH], fields.state[OVERLAP], fields.state[SINE] = length, overlap, sine
    give_labels(constants, stream, normals[2 * copies], fields)


@vector_kernel
def _sums(responses: Floats, along: Floats, across: Floats) -> tuple[float, float, float, float]:
    total = squares = pull_along = pull_across = 0.0
    for index in range(responses.size):
        total += responses[index]
        squares += responses[index] ** 2
        pull_along += responses[index] * along[index]
        pull_across += responses[index] * across[index]
    return total, squares, pull_along, pull_across


@entry
def _gather(
    constants: Constants,
    stream: Words,
    weights: Floats,
    fields: Fields,
    scratch: _ReducedScratch,
    parent: int,
) -> None:
    ignore_spare_copy(constants, parent, fields)
    copies, normals, shared = constants.copies, scratch.normals, constants.similarity**2
    total, squares, pull_along, pull_across = _sums(
        fields.responses, normals[:copies], normals[copies : 2 * copies]
    )
    scratch.change[0] += pull_along
    scratch.change[1] += pull_across
    scratch.change[2] += shared * total**2 + (1.0 - shared) * squares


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
    dimension, change = constants.dimension, scratch.change
    pull_along, pull_across = change[0], change[1]
    # The update's squared length in the N − 2 directions that neither vector has a part in.
    elsewhere = change[2] * chi_square(next_key(stream), dimension - 2)
    change[0] = change[1] = change[2] = 0.0
    kept, gain = 1.0 - constants.decay / dimension, rate / dimension
    weights[0] = kept * weights[0] + gain * pull_along
    weights[1] = math.hypot(kept * weights[1] + gain * pull_across, gain * math.sqrt(elsewhere))
    if constants.drift > 0.0:
        _move_teacher(constants, stream, scratch.normals[2 * constants.copies + 2], weights)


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
        for parent in range(constants.parents):
            _present(constants, stream, weights, fields, scratch)
            apply_named_rule(constants, fields)
            _gather(constants, stream, weights, fields, scratch, parent)
        _update(constants, stream, weights, fields, scratch, rate)


def _position(weights: Floats) -> tuple[float, float]:
    return float(weights[0]), float(weights[1])


def _place(weights: Floats, along: float, across: float) -> None:
    weights[:] = along, across


def _work(constants: Constants) -> float:
    return constants.parents * (200 + 4 * constants.copies)


ENGINE = Simulator(
    _start, _new_scratch, _present, _gather, _update, _learn, _position, _place, _work
)
