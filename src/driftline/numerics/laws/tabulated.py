"""A law given by a table of its quantiles at `CHANCES`.

Between and beyond them it is linear in the quantiles of Student's t with four degrees of freedom,
so its tails are heavy and its moments elementary. Equal neighbours make an atom.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import entry, kernel
from driftline.numerics.laws import student
from driftline.numerics.vectors import clip

_LOWER_HALF = np.array([0.0005, 0.002, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4])
CHANCES = np.concatenate([_LOWER_HALF, [0.5], 1 - _LOWER_HALF[::-1]])
MIDDLE = len(_LOWER_HALF)
NORMAL_SCORES = np.array([NormalDist().inv_cdf(p) for p in CHANCES])
_SCORES = np.array([student.quantile.py_func(p) for p in CHANCES])  # type: ignore[attr-defined]
_SEGMENTS = len(CHANCES) - 1

CDF, QUANTILE, LOG_DENSITY = range(3)


@kernel
def _segment(table: Floats, value: float) -> int:
    index = 0
    for edge in range(1, _SEGMENTS):
        index += table[edge] <= value
    return index


@kernel
def _slope(table: Floats, index: int) -> float:
    return (table[index + 1] - table[index]) / (_SCORES[index + 1] - _SCORES[index])


@kernel
def _score(table: Floats, value: float) -> float:
    index = _segment(table, value)
    slope = _slope(table, index)
    if not slope > 0.0:
        return -student.FAR if value < table[index] else student.FAR
    return clip(_SCORES[index] + (value - table[index]) / slope, -student.FAR, student.FAR)


@kernel
def _quantile(table: Floats, p: float) -> float:
    index = _segment(CHANCES, p)
    return table[index] + _slope(table, index) * (student.quantile(p) - _SCORES[index])


@kernel
def _log_density(table: Floats, value: float) -> float:
    slope = _slope(table, _segment(table, value))
    return student.log_density(_score(table, value)) - math.log(slope) if slope else -math.inf


@entry
def apply(function: int, tables: Floats, arguments: Floats, results: Floats) -> None:
    """One of the three functions, of each table at its own row of the arguments."""
    for row in range(len(tables)):
        for i in range(arguments.shape[1]):
            if function == CDF:
                results[row, i] = student.cdf(_score(tables[row], arguments[row, i]))
            elif function == QUANTILE:
                results[row, i] = _quantile(tables[row], arguments[row, i])
            else:
                results[row, i] = _log_density(tables[row], arguments[row, i])


@kernel
def _moments(table: Floats, lower: float, upper: float) -> tuple[float, float]:
    origin, low, high = (
        clip(table[MIDDLE], lower, upper),
        _score(table, lower),
        _score(table, upper),
    )
    unit = (table[_SEGMENTS] - table[0]) or 1.0  # so that no square overflows or vanishes
    first = second = 0.0
    for bound, score, side in ((lower, low, 1.0), (upper, high, -1.0)):
        if side * score > -student.FAR:
            mass, gap = student.cdf(side * score), (bound - origin) / unit
            first, second = first + mass * gap, second + mass * gap * gap
    start = low
    for index in range(_SEGMENTS):
        end = high if index == _SEGMENTS - 1 else clip(_SCORES[index + 1], low, high)
        slope = _slope(table, index) / unit
        base = (table[index] - origin) / unit - slope * _SCORES[index]
        before, after = student.partial_moments(start), student.partial_moments(end)
        mass, linear = student.cdf(end) - student.cdf(start), after[0] - before[0]
        first += base * mass + slope * linear
        second += base * (base * mass + 2.0 * slope * linear) + slope**2 * (after[1] - before[1])
        start = end
    mean = clip(origin + unit * first, lower, upper)
    return mean, unit * math.sqrt(max(second - first * first, 0.0))


@entry
def _each_moments(tables: Floats, lower: float, upper: float, results: Floats) -> None:
    for row in range(len(tables)):
        results[0, row], results[1, row] = _moments(tables[row], lower, upper)


class TabulatedLaw(NamedTuple):
    table: Floats

    def cdf(self, values: Floats) -> Floats:
        return TabulatedLaws(self.table[None]).each(CDF, values[None])[0]

    def quantile(self, probabilities: Floats) -> Floats:
        return TabulatedLaws(self.table[None]).each(QUANTILE, probabilities[None])[0]

    def logpdf(self, values: Floats) -> Floats:
        found = TabulatedLaws(self.table[None]).each(LOG_DENSITY, values[None])[0]
        return np.where(np.isnan(values), np.nan, found)

    def moments(self, lower: float, upper: float) -> tuple[float, float]:
        mean, std = TabulatedLaws(self.table[None]).moments(lower, upper)[:, 0].tolist()
        return mean, std


class TabulatedLaws(NamedTuple):
    """Many laws at once. Arguments have a row for each."""

    tables: Floats

    def apart(self) -> list[TabulatedLaw]:
        return list(map(TabulatedLaw, self.tables))

    def each(self, function: int, arguments: Floats) -> Floats:
        results = np.empty(arguments.shape)
        apply(function, self.tables, np.array(arguments, order="C"), results)
        return results

    def quantiles(self, probabilities: Floats) -> Floats:
        return self.each(QUANTILE, probabilities)

    def moments(self, lower: float, upper: float) -> Floats:
        """The means and the standard deviations."""
        results = np.empty((2, len(self.tables)))
        _each_moments(self.tables, lower, upper, results)
        return results
