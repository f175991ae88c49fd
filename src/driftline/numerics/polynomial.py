"""Elementary functions as polynomials, which the compiler can spread over vector lanes.

A call to the C library's `exp` or `log` keeps a loop scalar. Each function states its error bound,
and a test holds it to that. Those that end in 32 work in single precision, at twice the lanes.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from driftline.numerics.jit import vector_kernel

_LOG_2 = math.log(2.0)
_ROOT_HALF = math.sqrt(0.5)
_ROOT_HALF_BITS = int(np.float32(_ROOT_HALF).view(np.int32))
# Adding this leaves a whole number in the low bits of a double.
_SHIFTER = 1.5 * 2.0**52
_FARTHEST_TAIL = 37.0
_TAIL_PIVOT = 5.0


def _interpolate(
    function: Callable[[float], float], low: float, high: float, degree: int, kind: type
) -> tuple[Any, ...]:
    """Coefficients, highest first, of the nearly minimax polynomial through Chebyshev's nodes."""
    series = Chebyshev.interpolate(np.vectorize(function), degree, domain=(low, high))
    return tuple(map(kind, series.convert(kind=Polynomial).coef[::-1]))


def _scaled_tail(nearness: float) -> float:
    """Mills's ratio over the nearness, which is smooth enough for a short polynomial."""
    distance = _TAIL_PIVOT / nearness - _TAIL_PIVOT
    return (
        math.erfc(distance * _ROOT_HALF)
        * math.exp(distance**2 / 2)
        * math.sqrt(math.pi / 2)
        / nearness
    )


_EXP = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_TAIL = _interpolate(
    lambda centred: _scaled_tail(centred + 0.5),
    _TAIL_PIVOT / (_TAIL_PIVOT + _FARTHEST_TAIL) - 0.5,
    0.5,
    15,
    float,
)
_EXP2_32 = _interpolate(lambda x: 2.0**x, 0, 1, 5, np.float32)
_RADIUS32 = _interpolate(
    lambda x: -2 * math.log1p(x) / x, _ROOT_HALF - 1, 2 * _ROOT_HALF - 1, 5, np.float32
)
_SINE32 = _interpolate(lambda x: math.sin(x**0.5) / x**0.5, 0, (math.pi / 2) ** 2, 3, np.float32)
_COSINE32 = _interpolate(lambda x: math.cos(x**0.5), 0, (math.pi / 2) ** 2, 3, np.float32)


@vector_kernel
def _horner(coefficients: tuple[Any, ...], x: Any) -> Any:
    value = coefficients[0]
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value


@vector_kernel
def _long_horner(coefficients: tuple[Any, ...], x: Any) -> Any:
    """For an even number of coefficients: in pairs, which halves the chain of dependent steps."""
    square, value = x * x, coefficients[0] * x + coefficients[1]
    for index in range(2, len(coefficients), 2):
        value = value * square + (coefficients[index] * x + coefficients[index + 1])
    return value


@vector_kernel
def exp(x: float) -> float:
    """eˣ within a relative 1e-13 for |x| ≤ 708. It is 0 below that and for NaN, and flat above."""
    bounded = x if x < 708.0 else 708.0
    exponent = np.rint(bounded / _LOG_2)
    bits = (np.float64(exponent + _SHIFTER).view(np.int64) + 1023) << 52
    value = _long_horner(_EXP, bounded - exponent * _LOG_2) * np.int64(bits).view(np.float64)
    return value if x >= -708.0 else 0.0


@vector_kernel
def normal_tail(distance: float) -> tuple[float, float]:
    """The standard normal's mass beyond `distance` ≥ 0, and its density there.

    Both are within a relative 1e-11 up to a distance of 37, and below 1e-297 past it.
    """
    nearness = _TAIL_PIVOT / (_TAIL_PIVOT + distance)
    density = exp(-0.5 * distance * distance) / math.sqrt(2 * math.pi)
    return density * nearness * _long_horner(_TAIL, nearness - 0.5), density


@vector_kernel
def exp32(x: np.float32) -> np.float32:
    """eˣ within a relative 3e-7 × (1 + |x|) for |x| ≤ 80, and flat beyond."""
    limit = np.float32(80 / _LOG_2)
    power = x * np.float32(1 / _LOG_2)
    power = power if power < limit else limit
    power = power if power > -limit else -limit
    whole = np.floor(power)
    bits = np.float32(_long_horner(_EXP2_32, power - whole)).view(np.int32)
    return np.int32(bits + np.int32(np.int32(whole) << 23)).view(np.float32)


@vector_kernel
def squared_radius32(count: np.float32) -> np.float32:
    """−2 log(count / 2³¹) within a relative 2e-5, for a count from 1 to 2³¹."""
    bits = np.int32(np.float32(count).view(np.int32) - (_ROOT_HALF_BITS + (31 << 23)))
    excess = np.int32(np.int32(bits & 0x7FFFFF) + _ROOT_HALF_BITS).view(np.float32) - np.float32(1)
    exponent = np.float32(np.int32(bits >> 23))
    return excess * _long_horner(_RADIUS32, excess) + exponent * np.float32(-2 * _LOG_2)


@vector_kernel
def sine_cosine32(angle: np.float32) -> tuple[np.float32, np.float32]:
    """The sine and cosine of an angle from −π/2 to π/2, each within 1e-5."""
    square = angle * angle
    return angle * _horner(_SINE32, square), _horner(_COSINE32, square)
