"""The similarity a of a user's own batches, estimated from rows that come in groups."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from driftline.numerics.arrays import Floats

MAX_CELLS = 5 * 10**7  # Groups times columns.


@dataclass(frozen=True)
class Similarity:
    """How alike the rows of a group are, after each column is centred and scaled.

    Attributes
    ----------
    similarity : float
        a = √((within − between) / (1 − between)), or 0 if that would be imaginary.
    within, between : float
        The mean correlation of two rows of one group, and of two different groups. Centring
        pushes `between` below zero when the groups are few; the formula for a allows for that.
    rows, groups, dimension : int
        The counts of rows, groups and columns used. Columns that never vary are left out.
    """

    similarity: float
    within: float
    between: float
    rows: int
    groups: int
    dimension: int


class GroupSums:
    """Sums by group and column, so that a table of any length is read once, block by block."""

    def __init__(self, columns: int) -> None:
        self._places: dict[Hashable, int] = {}
        self._sums = np.zeros((3, 0, columns))  # Of 1, x and x², over the cells that are present.
        self._origin = np.full(columns, np.nan)  # A first value, lest a large mean swamp x².
        self._rows = 0

    def add(self, rows: Floats, groups: Iterable[Hashable]) -> None:
        places = [self._places.setdefault(group, len(self._places)) for group in groups]
        if len(places) != len(rows):
            raise ValueError(
                f"groups must name one for each of {len(rows)} rows, not {len(places)}"
            )
        if np.isinf(rows).any():
            raise ValueError("the rows must hold finite numbers, or NaN where one is missing")
        if not places:
            return
        self._make_room()
        present = ~np.isnan(rows)
        first = rows[present.argmax(axis=0), np.arange(rows.shape[1])]
        self._origin = np.where(np.isnan(self._origin), first, self._origin)
        shifted = np.where(present, rows - self._origin, 0.0)
        for sums, terms in zip(self._sums, (present, shifted, shifted**2), strict=True):
            np.add.at(sums, places, terms)
        self._rows += len(rows)

    def _make_room(self) -> None:
        groups, (_, room, columns) = len(self._places), self._sums.shape
        if groups * columns > MAX_CELLS:
            raise ValueError(f"groups × columns must be at most {MAX_CELLS:,}; pass fewer groups")
        if groups > room:
            self._sums = np.pad(self._sums, [(0, 0), (0, groups + room // 4 - room), (0, 0)])

    def estimate(self) -> Similarity:
        if len(self._places) < 2:
            raise ValueError(f"the rows must form at least 2 groups, not {len(self._places)}")
        counts, sums, squares = self._sums
        count, total, square = self._sums.sum(axis=1)
        # Ordered pairs of rows, and half the sum of their squared differences.
        pairs_within, gaps_within = (
            (counts * (counts - 1)).sum(0),
            (counts * squares - sums**2).sum(0),
        )
        pairs_between = count * (count - 1) - pairs_within
        gaps = count * square - total**2
        if not pairs_within.any():
            raise ValueError("no group has two rows, so there is no similarity to estimate")
        used = (pairs_within > 0) & (pairs_between > 0) & (gaps > 0)
        if not used.any():
            raise ValueError("no column varies, so there is no similarity to estimate")
        variance = gaps[used] / count[used] ** 2
        within = 1 - float(np.mean(gaps_within[used] / pairs_within[used] / variance))
        between = 1 - float(np.mean((gaps - gaps_within)[used] / pairs_between[used] / variance))
        similarity = math.sqrt(min(max((within - between) / (1 - between), 0.0), 1.0))
        return Similarity(
            similarity, within, between, self._rows, len(self._places), int(used.sum())
        )


def estimate_similarity(X: ArrayLike, groups: Iterable[Hashable]) -> Similarity:
    """Estimate a from the rows of `X` and the group, or batch, of each. NaN is missing.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> groups = np.repeat(np.arange(200), 10)
    >>> X = 0.6 * random.normal(size=(200, 50))[groups] + 0.8 * random.normal(size=(2000, 50))
    >>> round(estimate_similarity(X + 100, groups).similarity, 2)
    0.6
    """
    try:
        rows = np.asarray(X, dtype=float)
    except (TypeError, ValueError):
        raise TypeError("X must be an array of numbers") from None
    if rows.ndim != 2:
        raise ValueError(f"X must have shape (rows, columns), not {rows.shape}")
    names = list(groups)
    if any(name is None or (isinstance(name, float) and math.isnan(name)) for name in names):
        raise ValueError("groups must not be missing; leave out the rows that have none")
    sums = GroupSums(rows.shape[1])
    sums.add(rows, names)
    return sums.estimate()
