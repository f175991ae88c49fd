"""Random words, normals and biased bits in bulk, for the simulators.

A stream is `LANES` copies of Doty-Humphrey's SFC64 generator, which needs no multiplication,
stepped side by side so that the loop vectorises. Buffers hold a whole number of lanes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.sampling import keyed

Words = NDArray[np.uint64]

LANES = 64

_ONE = np.uint64(0x3FF0000000000000)
_ROOT_HALF = np.uint64(0x3FE6A09E667F3BCD)
_MANTISSA = np.uint64(2**52 - 1)
# Taylor coefficients in the square of the argument, highest first; each series is good to 1e-12.
_ATANH = tuple(1 / (2 * n + 1) for n in reversed(range(8)))
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(7)))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in reversed(range(7)))
# Setting one bit on its own takes as long as one random word for each of this many bits.
_COST_OF_A_SINGLE_BIT = 1500
_DIGITS_A_PASS = 4


def new_stream(seed: np.random.SeedSequence) -> Words:
    """The generators' four state words, one row of lanes after another."""
    return np.asarray(seed.generate_state(4 * LANES, np.uint64), np.uint64)


def whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES


@kernel
def _next_word(stream: Words, lane: int) -> np.uint64:
    second, third, counter = (
        stream[LANES + lane],
        stream[2 * LANES + lane],
        stream[3 * LANES + lane],
    )
    word = stream[lane] + second + counter
    stream[lane] = second ^ (second >> np.uint64(11))
    stream[LANES + lane] = third + (third << np.uint64(3))
    stream[2 * LANES + lane] = ((third << np.uint64(24)) | (third >> np.uint64(40))) + word
    stream[3 * LANES + lane] = counter + np.uint64(1)
    return word


@kernel
def next_key(stream: Words) -> np.uint64:
    """A key for the few draws of a step that are made one at a time."""
    return _next_word(stream, 0)


@kernel
def fill_words(stream: Words, words: Words) -> None:
    for start in range(0, words.size, LANES):
        block = words[start : start + LANES]
        for lane in range(LANES):
            block[lane] = _next_word(stream, lane)


@vector_kernel
def _series(coefficients: tuple[float, ...], square: float) -> float:
    total = 0.0
    for index in range(len(coefficients)):
        total = total * square + coefficients[index]
    return total


@kernel
def _unit(word: np.uint64) -> float:
    """A uniform number in (0, 1]."""
    return 2.0 - np.uint64((word >> np.uint64(12)) | _ONE).view(np.float64)


@vector_kernel
def _logarithm(value: float) -> float:
    """ln of a normal positive number, without the library call that would keep a loop scalar."""
    shifted = np.float64(value).view(np.uint64) + (_ONE - _ROOT_HALF)
    exponent = np.int32(np.int32(shifted >> np.uint64(52)) - 1023)
    mantissa = np.uint64((shifted & _MANTISSA) + _ROOT_HALF).view(np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return float(exponent) * math.log(2.0) + 2.0 * ratio * _series(_ATANH, ratio * ratio)


@vector_kernel
def _radii(words: Words, radii: Floats) -> None:
    for index in range(radii.size):
        radii[index] = math.sqrt(abs(2.0 * _logarithm(_unit(words[index]))))


@vector_kernel
def _turn(words: Words, first: Floats, second: Floats) -> None:
    """Turn each radius in `first` by a uniform angle, got by doubling a quarter of it twice."""
    for index in range(first.size):
        quarter = (_unit(words[index]) - 0.5) * (math.pi / 2)
        sine = quarter * _series(_SINE, quarter * quarter)
        cosine = _series(_COSINE, quarter * quarter)
        sine, cosine = 2.0 * sine * cosine, 1.0 - 2.0 * sine * sine
        second[index] = first[index] * 2.0 * sine * cosine
        first[index] *= 1.0 - 2.0 * sine * sine


@kernel
def fill_normals(stream: Words, words: Words, normals: Floats) -> None:
    """Standard normals by Box and Muller's transform. `words` is scratch of the same size."""
    half = normals.size // 2
    fill_words(stream, words)
    _radii(words[:half], normals[:half])
    _turn(words[half:], normals[:half], normals[half:])


@kernel
def chi_square(key: keyed.Key, freedom: int) -> float:
    """A χ² draw, by the gamma method of Marsaglia and Tsang (2000)."""
    if freedom == 1:
        return keyed.normal(key, 0) ** 2
    shape = freedom / 2 - 1 / 3
    draw = 0
    while True:
        normal = keyed.normal(key, draw)
        cube = (1.0 + normal / math.sqrt(9.0 * shape)) ** 3
        uniform = keyed.uniform(key, draw + 1)
        if cube > 0.0 and (
            uniform < 1.0 - 0.0331 * normal**4
            or math.log(uniform) < normal**2 / 2 + shape * (1.0 - cube + math.log(cube))
        ):
            return 2.0 * shape * cube
        draw += 2


class Coin(NamedTuple):
    """A chance split into numerator / 2**digits, met a word at a time, and a sparse remainder."""

    numerator: int
    digits: int
    mean_gap: float  # Between the remainder's bits, as an exponential scale; 0 if there are none.


def make_coin(chance: float) -> Coin:
    """The quickest exact split of a chance of at most one half."""

    def remainder(digits: int) -> float:
        coarse = math.floor(chance * 2**digits) / 2**digits
        return (chance - coarse) / (1 - coarse)

    choices = range(0, 17, _DIGITS_A_PASS)
    digits = min(choices, key=lambda digits: digits + _COST_OF_A_SINGLE_BIT * remainder(digits))
    mean_gap = -1 / math.log1p(-remainder(digits)) if remainder(digits) else 0.0
    return Coin(math.floor(chance * 2**digits), digits, mean_gap)


@kernel
def _prepend_digit(bits: np.uint64, one: np.uint64, word: np.uint64) -> np.uint64:
    """Take the bits' chance p to (1 + p)/2 by OR if `one` is all ones, or to p/2 by AND if zero."""
    return (bits & (word | one)) | (word & one)


@kernel
def toss(stream: Words, coin: Coin, words: Words) -> None:
    """Set each bit of `words` independently with the coin's chance."""
    for start in range(0, words.size, LANES):
        block = words[start : start + LANES]
        for lane in range(LANES):
            block[lane] = 0
        # Four digits a pass, as storing the generators' state costs more than stepping them.
        for last in range(0, coin.digits, _DIGITS_A_PASS):
            for lane in range(LANES):
                bits = block[lane]
                for digit in range(_DIGITS_A_PASS):
                    one = np.uint64(-((coin.numerator >> (last + digit)) & 1))
                    bits = _prepend_digit(bits, one, _next_word(stream, lane))
                block[lane] = bits
    if coin.mean_gap > 0.0:
        _sprinkle(next_key(stream), coin.mean_gap, words)


@kernel
def _sprinkle(key: keyed.Key, mean_gap: float, words: Words) -> None:
    """Set bits at geometric distances from each other."""
    position, draw = -1, 0
    while True:
        gap = -mean_gap * _logarithm(keyed.uniform(key, draw))
        if gap >= 64 * words.size - 1 - position:
            return
        position += 1 + int(gap)
        words[position >> 6] |= np.uint64(1) << np.uint64(position & 63)
        draw += 1


@kernel
def flip_signs(stream: Words, chance: float, words: Words, values: Floats) -> None:
    """Negate each value independently with a chance of at most one half."""
    fill_words(stream, words)
    for index in range(values.size):
        values[index] = -values[index] if _unit(words[index]) <= chance else values[index]
