"""Normal draws in bulk: one xoshiro128+ generator (Blackman and Vigna 2021) per vector lane.

The lanes are seeded from a key, so a whole batch of draws is a pure function of that key. This
generator's lowest bits are weak, and rounding to single precision all but discards them.
"""

import math

import numpy as np
from numpy.typing import NDArray

from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.keyed import Key, derive
from driftline.numerics.polynomial import log32, sine_cosine32

Words = NDArray[np.uint32]
Singles = NDArray[np.float32]
_State = tuple[np.uint32, np.uint32, np.uint32, np.uint32]

LANES = 64
BLOCK = 2 * LANES
_SIGN = np.uint32(1 << 31)


def new_lanes() -> Words:
    """Room for the generators: word w of a lane is at w × LANES + lane."""
    return np.zeros(4 * LANES, np.uint32)


def whole_blocks(count: int) -> int:
    """The least length, of at least `count`, that `fill_words` and `fill_normal` can fill."""
    return -(-count // BLOCK) * BLOCK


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
    for block in range(len(words) // BLOCK):
        out = words[block * BLOCK :]
        for lane in range(LANES):
            second, third, fourth = lane + LANES, lane + 2 * LANES, lane + 3 * LANES
            state = lanes[lane], lanes[second], lanes[third], lanes[fourth]
            out[lane], state = _next(state)
            out[second], state = _next(state)
            lanes[lane], lanes[second], lanes[third], lanes[fourth] = state


@vector_kernel
def box_muller(words: Words, normals: Singles) -> None:
    """Standard normals, within 3e-6 of the exact transform of the single-precision uniforms.

    The first half of the words give radii, from 31 bits, so no draw passes 6.56 (a mass of 5e-11).
    The second half give angles over half a turn, and a radius's top bit chooses the half.
    """
    half = len(normals) // 2
    angular, second = words[half:], normals[half:]
    # Two short loops overlap better in the processor than one long chain of dependent steps.
    for index in range(half):
        odd = np.int32(words[index] & ~_SIGN | np.uint32(1))
        normals[index] = np.float32(-2) * log32(np.float32(odd) * np.float32(2.0**-31))
    for index in range(half):
        magnitude = np.float32(np.sqrt(normals[index])).view(np.uint32)
        radius = np.uint32(magnitude ^ (words[index] & _SIGN)).view(np.float32)
        angle = np.float32(np.int32(angular[index])) * np.float32(math.pi * 2.0**-32)
        sine, cosine = sine_cosine32(angle)
        normals[index], second[index] = radius * sine, radius * cosine


@kernel
def fill_normal(lanes: Words, words: Words, normals: Singles) -> None:
    """Standard normal draws. `words` is scratch of the same length."""
    fill_words(lanes, words)
    box_muller(words, normals)
