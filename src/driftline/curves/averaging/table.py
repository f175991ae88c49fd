"""Averages that are slow to compute, interpolated on panels that are made when first needed."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from driftline.curves.closed_forms import Moments
from driftline.numerics.arrays import Floats

_DEGREE = 6
_NODES = ((chebyshev.chebpts2(_DEGREE + 1) + 1) / 2).tolist()
_BARYCENTRIC = [(-1) ** node / (1 + (node in (0, _DEGREE))) for node in range(_DEGREE + 1)]
_HIGHEST_TERM = np.array(_BARYCENTRIC) / _DEGREE  # Takes values to their last Chebyshev term.
_STEEPEST_POWER = 4
_SHORTEST_OCTAVE = -12
_ROUGH, _NARROWEST = 3e-5, 2.0**-12


def angle_of(tilt: float) -> float:
    """θ from the tilt ln tan(θ/2), a coordinate that resolves both ends of its range."""
    return 2 * math.atan(math.exp(tilt))


def tilt_of(angle: float) -> float:
    return math.log(math.tan(angle / 2))


def _lagrange(place: float) -> list[float]:
    """Each node's weight at a place from 0 to 1. A tiny value at a node keeps its digits nearby."""
    terms = [
        weight / ((place - node) or 1e-300)
        for weight, node in zip(_BARYCENTRIC, _NODES, strict=False)
    ]
    scale = 1 / sum(terms)
    return [term * scale for term in terms]


def _powers(low: Floats, high: Floats, base: float) -> Floats:
    """The whole power that takes each average's size from one end of a panel to the other."""
    sizes = [np.log(np.abs(end).max(axis=1) + 1e-300) for end in (low, high)]
    return np.clip(np.round((sizes[1] - sizes[0]) / base), -_STEEPEST_POWER, _STEEPEST_POWER)


class _Panel(NamedTuple):
    level: Floats  # (averages, lengths, tilts), with the power of θ divided out.
    tilt_powers: Floats
    length_powers: Floats
    rough: bool


class Table:
    """Polynomials in the tilt over a width of 1 and, `by_length`, in the length over an octave.

    Near θ = 0 an average is a power of θ, which is divided out before fitting. Beyond the
    `deepest` tilt and the `longest` octave it goes on as a power. A `refined` table halves a panel
    that its polynomial fits badly, as a rule that sees the overlap may have a pole in it.
    """

    def __init__(
        self,
        direct: Callable[[float, float], Moments],
        deepest: int,
        longest: int,
        *,
        by_length: bool = False,
        refined: bool = False,
    ) -> None:
        self._at = cache(lambda tilt, length: direct(angle_of(tilt), length))
        self._panel = cache(self._fit)
        self._deepest, self._longest = deepest, longest
        self._by_length, self._refined = by_length, refined

    def __call__(self, tilt: float, length: float) -> Moments:
        start, width = float(min(max(math.ceil(tilt) - 1, -self._deepest), self._deepest)), 1.0
        octave = min(max(math.frexp(length)[1] - 1, _SHORTEST_OCTAVE), self._longest)
        octave *= self._by_length
        while (panel := self._panel(start, width, octave)).rough:
            width /= 2
            start += width * (tilt > start + width)
        offset = min(tilt - start, width)
        fitted = panel.level @ _lagrange(max(offset, 0.0) / width)
        growth = panel.tilt_powers * offset
        if not self._by_length:
            return Moments(*(fitted[:, 0] * np.exp(growth)).tolist())
        ratio = math.ldexp(length, -octave)
        inside = min(max(ratio, 1.0), 2.0)
        if inside != ratio:
            growth += panel.length_powers * math.log(ratio / inside)
        return Moments(*(fitted @ _lagrange(inside - 1) * np.exp(growth)).tolist())

    def _fit(self, start: float, width: float, octave: int) -> _Panel:
        offsets = [width * node for node in _NODES]
        lengths = [math.ldexp(1 + node, octave) for node in (_NODES if self._by_length else [0])]
        if self._refined and width > _NARROWEST:
            # One length shows whether the panel must be halved, at a fraction of the cost.
            line = np.array([self._at(start + offset, lengths[0]) for offset in offsets])
            terms = np.abs(_HIGHEST_TERM @ _levelled(line.T[:, None], offsets)[0][:, 0].T)
            sizes = np.abs(line).max(axis=0)
            if terms[0] > _ROUGH * sizes[0] or terms[2] > _ROUGH * sizes[2]:
                return _Panel(line, line, line, rough=True)
        grid = [[self._at(start + offset, length) for offset in offsets] for length in lengths]
        values = np.array(grid).transpose(2, 0, 1)
        length_powers = _powers(values[:, 0], values[:, -1], math.log(2))
        return _Panel(*_levelled(values, offsets), length_powers, rough=False)


def _levelled(values: Floats, offsets: list[float]) -> tuple[Floats, Floats]:
    powers = _powers(values[..., 0], values[..., -1], offsets[-1]).clip(min=0)
    return values * np.exp(-np.outer(powers, offsets))[:, None], powers
