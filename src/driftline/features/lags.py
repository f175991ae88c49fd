"""Earlier targets as features, counted in steps of the clock and hidden until they are known."""

from dataclasses import dataclass, field

import numpy as np

from driftline.numerics.arrays import Floats, Integers

MAX_LAG = 100_000
MAX_LAGS = 500


def lag_name(target: str, lag: int) -> str:
    return f"{target}[-{lag}]"


@dataclass
class LagHistory:
    """The last target of each recent step, with the moment from which it may be used."""

    positions: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    values: Floats = field(default_factory=lambda: np.empty(0))
    known_from: Integers = field(default_factory=lambda: np.empty(0, np.int64))

    def record(self, positions: Integers, values: Floats, known_from: Integers) -> None:
        """Add targets, in any order. A missing one is left out."""
        present = ~np.isnan(values)
        positions = np.concatenate([self.positions, positions[present]])
        order = np.argsort(positions, kind="stable")
        order = order[np.diff(positions[order], append=np.iinfo(np.int64).max) != 0]
        self.positions = positions[order]
        self.values = np.concatenate([self.values, values[present]])[order]
        self.known_from = np.concatenate([self.known_from, known_from[present]])[order]

    def look_up(self, positions: Integers, moments: Integers) -> Floats:
        """The targets at `positions` as seen at `moments`: NaN in a gap, or if not yet known."""
        if not len(self.positions):
            return np.full(len(positions), np.nan)
        found = np.minimum(np.searchsorted(self.positions, positions), len(self.positions) - 1)
        usable = (self.positions[found] == positions) & (self.known_from[found] <= moments)
        return np.where(usable, self.values[found], np.nan)

    def forget_before(self, position: int) -> None:
        first = np.searchsorted(self.positions, position)
        self.positions = self.positions[first:].copy()
        self.values = self.values[first:].copy()
        self.known_from = self.known_from[first:].copy()
