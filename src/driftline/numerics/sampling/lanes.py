"""Normal steps in bulk: one xoshiro128+ generator (Blackman and Vigna 2021) per vector lane.

The lanes are seeded from a key, so a whole batch of draws is a pure function of that key. This
generator's lowest bits are weak, and rounding to single precision all but discards them.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.polynomial import sine_cosine32, squared_radius32
from driftline.numerics.sampling.inlining import keep_apart
from driftline.numerics.sampling.keyed import Key, derive

Words = NDArray[np.uint32]
Singles = NDArray[np.float32]
Pair = tuple[Singles, Singles]
_State = tuple[np.uint32, np.uint32, np.uint32, np.uint32]

LANES = 64
BLOCK = 4 * LANES
_CACHE_LINE = 64
_SIGN = np.uint32(1 << 31)


def aligned(shape: tuple[int, ...], kind: type) -> Any:
    """Zeros that start on a cache line. NumPy's own may not, and then vectors straddle lines."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(kind).reshape(shape)


def new_lanes() -> Words:
    """Room for the generators: word w of a lane is at w × LANES + lane."""
    return aligned((4 * LANES,), np.uint32)


def new_words(pairs: int) -> Words:
    """Room for the words of that many pairs of draws, in whole blocks."""
    return aligned((-(-2 * pairs // BLOCK) * BLOCK,), np.uint32)


@kernel
def seed_lanes(lanes: Words, key: Key) -> None:
    for index in range(2 * LANES):
        bits = derive(key, index)
        lanes[index], lanes[index + 2 * LANES] = np.uint32(bits), np.uint32(bits >> np.uint64(32))


@kernel
def _next(state: _State) -> tuple[np.uint32, _State]:
    # Numba widens every result to 64 bits; the casts let the compiler keep 32-bit lanes.
    a, b, c, d = state
    word = np.uint32(a + d)
    c, d = np.uint32(c ^ a), np.uint32(d ^ b)
    shifted = np.uint32(b << np.uint32(9))
    rotated = np.uint32(np.uint32(d << np.uint32(11)) | (d >> np.uint32(21)))
    return word, (np.uint32(a ^ d), np.uint32(b ^ c), np.uint32(c ^ shifted), rotated)


@kernel
def fill_words(lanes: Words, words: Words) -> None:
    """Random 32-bit words, from each lane in turn."""
    keep_apart()
    for block in range(len(words) // BLOCK):
        out = words[block * BLOCK :]
        for lane in range(LANES):
            second, third, fourth = lane + LANES, lane + 2 * LANES, lane + 3 * LANES
            state = lanes[lane], lanes[second], lanes[third], lanes[fourth]
            out[lane], state = _next(state)
            out[second], state = _next(state)
            out[third], state = _next(state)
            out[fourth], state = _next(state)
            lanes[lane], lanes[second], lanes[third], lanes[fourth] = state


@vector_kernel
def add_normals(
    words: Words, spreads: Singles, kept: np.float32, before: Pair, after: Pair
) -> None:
    """For both rows: after = kept × before + spreads × a standard normal, by Box and Muller.

    The rows of `after` must be apart from those of `before`, and no longer than half the words.
    The first half give radii, from 31 bits, so no draw passes 6.56 (a mass of 5e-11). The second
    half give angles over half a turn, and a radius's top bit chooses the half. A draw is within
    1e-4 of the exact transform.
    """
    keep_apart()
    angular = words[len(words) // 2 :]
    (first, second), (new_first, new_second) = before, after
    # Two short loops overlap better in the processor than one long chain of dependent steps.
    for index in range(len(spreads)):
        odd = np.int32(words[index] & ~_SIGN | np.uint32(1))
        new_first[index] = squared_radius32(np.float32(odd))
    for index in range(len(spreads)):
        size = np.float32(np.sqrt(new_first[index])).view(np.uint32)
        radius = spreads[index] * np.uint32(size ^ (words[index] & _SIGN)).view(np.float32)
        angle = np.float32(np.int32(angular[index])) * np.float32(math.pi * 2.0**-32)
        sine, cosine = sine_cosine32(angle)
        new_first[index] = kept * first[index] + radius * sine
        new_second[index] = kept * second[index] + radius * cosine
