"""Random numbers as pure functions of a key, so that looking at a draw does not use it up.

A key is derived from a seed by naming a path, such as (row, particle). The mixing function is
the finaliser of SplitMix64 (Steele, Lea and Flood 2014).
"""

import math

import numpy as np

from driftline.numerics.jit import kernel

Key = np.uint64 | np.int64 | int

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def derive(key: Key, index: int) -> np.uint64:
    """The `index`-th child of `key`: 64 random bits, which serve as a key in turn."""
    return _mix(_mix(np.uint64(key) + _GOLDEN) + np.uint64(index) * _GOLDEN)


@kernel
def uniform(key: Key, index: int) -> float:
    """The `index`-th draw of `key` from the open interval (0, 1)."""
    return (float(derive(key, index) >> np.uint64(12)) + 0.5) * 2.0**-52


@kernel
def normal(key: Key, index: int) -> float:
    """The `index`-th standard normal draw of `key`, by Box and Muller's transform."""
    child = derive(key, index)
    radius = math.sqrt(-2.0 * math.log(uniform(child, 0)))
    return radius * math.cos(2.0 * math.pi * uniform(child, 1))
