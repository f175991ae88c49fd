"""Sobol's points, which fill a cube more evenly than random ones do."""

from functools import cache

import numpy as np

from driftline.numerics.arrays import Floats, Integers

_BITS = 16
# Each dimension after the first: a primitive polynomial as bits, and the first direction numbers.
_POLYNOMIALS = (
    (3, (1,)),
    (7, (1, 3)),
    (11, (1, 3, 1)),
    (13, (1, 1, 1)),
    (19, (1, 1, 3, 3)),
    (25, (1, 3, 5, 13)),
    (37, (1, 1, 5, 5, 17)),
    (41, (1, 1, 5, 5, 5)),
    (47, (1, 1, 7, 11, 19)),
    (55, (1, 1, 5, 1, 1)),
    (59, (1, 1, 1, 3, 11)),
    (61, (1, 3, 5, 5, 31)),
    (67, (1, 3, 3, 9, 7, 49)),
    (91, (1, 1, 1, 15, 21, 21)),
    (97, (1, 3, 1, 13, 27, 49)),
    (103, (1, 1, 1, 15, 7, 5)),
    (109, (1, 3, 1, 15, 13, 25)),
    (115, (1, 1, 5, 5, 19, 61)),
    (131, (1, 3, 7, 11, 23, 15, 103)),
    (137, (1, 3, 7, 13, 13, 15, 69)),
)


@cache
def _directions() -> Integers:
    """The recurrence of Bratley and Fox (1988), from the numbers of Joe and Kuo (2008)."""
    rows = [[1] * _BITS]
    for polynomial, first in _POLYNOMIALS:
        numbers, degree = list(first), len(first)
        while len(numbers) < _BITS:
            number = numbers[-degree]
            for back in range(1, degree + 1):
                number ^= (polynomial >> (degree - back) & 1) * (numbers[-back] << back)
            numbers.append(number)
        rows.append(numbers)
    return np.array(rows) << np.arange(_BITS)[::-1]


def points(dimensions: int, count: int, seed: int) -> Floats:
    """An array (dimensions, count) in (0, 1). The seed shifts the digits, which keeps it even."""
    bits = np.arange(count)[:, None] >> np.arange(_BITS) & 1
    digits = np.bitwise_xor.reduce(_directions()[:dimensions, None] * bits, axis=2)
    digits ^= np.random.default_rng(seed).integers(2**_BITS, size=(dimensions, 1))
    return (digits + 0.5) / 2**_BITS
