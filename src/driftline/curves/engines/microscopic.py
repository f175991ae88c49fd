"""The microscopic simulator: the paper's model with every coordinate, at O(NK) a step.

The weights are two rows, teacher B and student J. A family is its parent ξ and one bit for each
input and coordinate, set where the input's sign opposes the parent's. One byte holds a
coordinate's bits for eight inputs, so every loop runs along the coordinates and vectorises.

Sums over those bits are in single precision. To keep the smallest angles exact all the same, the
student's field is summed from its part across the teacher; the weights are in double precision.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftline.curves.engines.draws import Words, fill_normals, toss, whole_lanes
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

Singles = NDArray[np.float32]
Bytes = NDArray[np.uint8]
Four = tuple[np.float32, np.float32, np.float32, np.float32]

_EACH_BYTE = np.uint64(0x0101010101010101)
_EVERYDAY = 1e15
_ROWS_A_COUNT = 31  # Of eight inputs each, before a byte could overflow.


class _MicroscopicScratch(NamedTuple):
    """Rows are padded to whole lanes, and the padding of `along` and `across` stays zero."""

    parent: Floats
    words: Words
    flips: Bytes  # (inputs / 8, coordinates)
    flip_words: Words  # The same memory.
    along: Singles  # Each coordinate's term in the parent's field on the teacher,
    across: Singles  # and in its field on the rest of the student.
    flipped: Singles  # Each coordinate's sum of responses over the inputs that flip it.
    counts: Bytes  # Part of that sum, where the responses are signs.
    count_words: Words  # The same memory.
    change: Floats  # Σ f x √N over the batch so far.


def _start(dimension: int, random: np.random.Generator) -> Floats:
    weights = random.standard_normal((2, dimension))
    weights[0] /= math.sqrt(np.mean(weights[0] ** 2))
    return weights


def _new_scratch(constants: Constants) -> _MicroscopicScratch:
    width, rows = whole_lanes(constants.dimension), -(-constants.copies // 8)
    flip_words = np.zeros(whole_lanes(rows * width // 8), np.uint64)
    flips = flip_words.view(np.uint8)[: rows * width].reshape(rows, width)
    along, across, flipped = np.zeros((3, width), np.float32)
    words = np.zeros(width, np.uint64)
    counts = np.zeros(width // 8, np.uint64)
    return _MicroscopicScratch(
        np.zeros(width),
        words,
        flips,
        flip_words,
        along,
        across,
        flipped,
        counts.view(np.uint8),
        counts,
        np.zeros(width),
    )


@vector_kernel
def _mean_product(first: Floats, second: Floats) -> float:
    total = 0.0
    for index in range(first.size):
        total += first[index] * second[index]
    return total / first.size


@vector_kernel
def _parent_terms(
    weights: Floats, scratch: _MicroscopicScratch, state: Floats
) -> tuple[float, float]:
    """Fill `along`, `across` and the student's `state`. Returns the sums of the first two."""
    teacher, student = weights[0], weights[1]
    shrink = 1.0 / math.sqrt(_mean_product(student, student))
    overlap = _mean_product(teacher, student) * shrink
    scale = 1.0 / math.sqrt(teacher.size)
    along_sum = across_sum = squares = 0.0
    for index in range(teacher.size):
        coordinate = scratch.parent[index] * scale
        along = teacher[index] * coordinate
        rest = student[index] * shrink - overlap * teacher[index]
        across = rest * coordinate
        squares += rest * rest
        scratch.along[index], scratch.across[index] = along, across
        along_sum += along
        across_sum += across
    state[LENGTH], state[OVERLAP], state[SINE] = 1.0 / shrink, overlap, scale * math.sqrt(squares)
    return along_sum, across_sum


@kernel
def _masked(byte: np.uint8, mask: int) -> np.float32:
    """A bit as 0 or its place value, which is cheaper to divide out once than in each term."""
    return np.float32(np.int32(byte) & np.int32(mask))


@vector_kernel
def _four_inputs(flips: Bytes, mask: int, along: Singles, across: Singles) -> tuple[Four, Four]:
    """The sums of flipped terms for the inputs at bit `mask` and the three bits above it."""
    along0 = along1 = along2 = along3 = across0 = across1 = across2 = across3 = np.float32(0)
    for index in range(flips.size):
        byte = flips[index]
        bit0, bit1 = _masked(byte, mask), _masked(byte, 2 * mask)
        bit2, bit3 = _masked(byte, 4 * mask), _masked(byte, 8 * mask)
        along0 += bit0 * along[index]
        along1 += bit1 * along[index]
        along2 += bit2 * along[index]
        along3 += bit3 * along[index]
        across0 += bit0 * across[index]
        across1 += bit1 * across[index]
        across2 += bit2 * across[index]
        across3 += bit3 * across[index]
    return (along0, along1, along2, along3), (across0, across1, across2, across3)


@entry
def _present(
    constants: Constants,
    stream: Words,
    weights: Floats,
    fields: Fields,
    scratch: _MicroscopicScratch,
) -> None:
    fill_normals(stream, scratch.words, scratch.parent)
    toss(stream, constants.flip, scratch.flip_words)
    along_sum, across_sum = _parent_terms(weights, scratch, fields.state)
    overlap = fields.state[OVERLAP]
    for first in range(0, constants.copies, 4):
        mask = 1 << (first % 8)
        along, across = _four_inputs(scratch.flips[first // 8], mask, scratch.along, scratch.across)
        for offset in range(min(4, constants.copies - first)):
            twice = 2.0 / (mask << offset)
            field = along_sum - twice * along[offset]
            fields.teacher[first + offset] = field
            fields.student[first + offset] = overlap * field + across_sum - twice * across[offset]
    give_labels(constants, stream, along_sum, fields)


@kernel
def _share(responses: Floats, member: int) -> np.float32:
    """An input's response over its bit's place value, and zero past the family's end."""
    return np.float32(responses[member] / (1 << (member % 8)) if member < responses.size else 0.0)


@vector_kernel
def _add_four_inputs(responses: Floats, first: int, scratch: _MicroscopicScratch) -> None:
    share0, share1 = _share(responses, first), _share(responses, first + 1)
    share2, share3 = _share(responses, first + 2), _share(responses, first + 3)
    if share0 == share1 == share2 == share3 == 0.0:
        return
    flips, mask, flipped = scratch.flips[first // 8], 1 << (first % 8), scratch.flipped
    for index in range(flips.size):
        byte = flips[index]
        flipped[index] += (
            _masked(byte, mask) * share0
            + _masked(byte, 2 * mask) * share1
            + _masked(byte, 4 * mask) * share2
            + _masked(byte, 8 * mask) * share3
        )


@kernel
def _bits_in_each_byte(word: np.uint64) -> np.uint64:
    pairs, nibbles = _EACH_BYTE * np.uint64(0x55), _EACH_BYTE * np.uint64(0x33)
    word -= (word >> np.uint64(1)) & pairs
    word = (word & nibbles) + ((word >> np.uint64(2)) & nibbles)
    return (word + (word >> np.uint64(4))) & (_EACH_BYTE * np.uint64(0x0F))


@kernel
def _count_eight_inputs(signs: Floats, words: Words, counts: Words) -> int:
    """Add Σ sign × flip, plus the number of negative signs, which it returns, to each count."""
    active = negative = negatives = 0
    for bit in range(signs.size):
        active |= int(signs[bit] != 0.0) << bit
        negative |= int(signs[bit] < 0.0) << bit
        negatives += int(signs[bit] < 0.0)
    chosen, inverted = np.uint64(active) * _EACH_BYTE, np.uint64(negative) * _EACH_BYTE
    for index in range(counts.size if active else 0):
        counts[index] += _bits_in_each_byte((words[index] ^ inverted) & chosen)
    return negatives


@vector_kernel
def _add_signs(signs: Floats, scratch: _MicroscopicScratch) -> None:
    """For responses of −1, 0 and 1 the sums are counts of bits, eight coordinates a word."""
    counts, size, rows = scratch.count_words, scratch.count_words.size, len(scratch.flips)
    for first in range(0, rows, _ROWS_A_COUNT):
        negatives = 0
        for row in range(first, min(first + _ROWS_A_COUNT, rows)):
            words = scratch.flip_words[row * size : (row + 1) * size]
            negatives += _count_eight_inputs(signs[8 * row : 8 * row + 8], words, counts)
        for index in range(scratch.flipped.size):
            scratch.flipped[index] += np.float32(scratch.counts[index]) - np.float32(negatives)
        for index in range(size):
            counts[index] = 0


@vector_kernel
def _move_teacher(
    constants: Constants, stream: Words, teacher: Floats, scratch: _MicroscopicScratch
) -> None:
    fill_normals(stream, scratch.words, scratch.parent)
    stride = math.sqrt(2.0 * constants.drift / constants.dimension)
    for index in range(teacher.size):
        teacher[index] += stride * scratch.parent[index]
    shrink = 1.0 / math.sqrt(_mean_product(teacher, teacher))
    for index in range(teacher.size):
        teacher[index] *= shrink


@kernel
def _in_own_unit(responses: Floats) -> float:
    """Divide the responses by a power of 2, and return it, so that single precision holds them."""
    largest = 0.0
    for response in responses:
        largest = max(largest, abs(response))
    if largest == 0.0 or _EVERYDAY > largest > 1 / _EVERYDAY:
        return 1.0
    unit = 2.0 ** np.floor(math.log2(largest))
    for index in range(responses.size):
        responses[index] /= unit
    return unit


@entry
def _gather(
    constants: Constants,
    stream: Words,
    weights: Floats,
    fields: Fields,
    scratch: _MicroscopicScratch,
    parent: int,
) -> None:
    ignore_spare_copy(constants, parent, fields)
    flipped = scratch.flipped
    for index in range(flipped.size):
        flipped[index] = 0.0
    unit, total, only_signs = _in_own_unit(fields.responses), 0.0, True
    for response in fields.responses:
        total += response
        only_signs &= (response == 0.0) | (abs(response) == 1.0)
    if only_signs:
        _add_signs(fields.responses, scratch)
    else:
        for first in range(0, constants.copies, 4):
            _add_four_inputs(fields.responses, first, scratch)
    for index in range(flipped.size):
        scratch.change[index] += unit * scratch.parent[index] * (total - 2.0 * flipped[index])


@entry
def _update(
    constants: Constants,
    stream: Words,
    weights: Floats,
    fields: Fields,
    scratch: _MicroscopicScratch,
    rate: float,
) -> None:
    student, change = weights[1], scratch.change
    kept = 1.0 - constants.decay / constants.dimension
    gain = rate / math.sqrt(constants.dimension)
    for index in range(student.size):
        student[index] = kept * student[index] + gain * change[index]
        change[index] = 0.0
    if constants.drift > 0.0:
        _move_teacher(constants, stream, weights[0], scratch)


@entry
def _learn(
    constants: Constants,
    stream: Words,
    weights: Floats,
    fields: Fields,
    scratch: _MicroscopicScratch,
    rates: Floats,
) -> None:
    for rate in rates:
        for parent in range(constants.parents):
            _present(constants, stream, weights, fields, scratch)
            apply_named_rule(constants, fields)
            _gather(constants, stream, weights, fields, scratch, parent)
        _update(constants, stream, weights, fields, scratch, rate)


def _position(weights: Floats) -> tuple[float, float]:
    teacher, student = weights
    along = float(np.mean(teacher * student))
    return along, math.sqrt(np.mean((student - along * teacher) ** 2))


def _place(weights: Floats, along: float, across: float) -> None:
    (teacher, student), (now_along, now_across) = weights, _position(weights)
    student[:] = along * teacher + across / now_across * (student - now_along * teacher)


def _work(constants: Constants) -> float:
    return constants.parents * (500 + constants.dimension * (3 + constants.copies / 8))


ENGINE = Simulator(
    _start, _new_scratch, _present, _gather, _update, _learn, _position, _place, _work
)
