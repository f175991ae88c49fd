"""Series nested by their keys, and means that add up at every level."""

import re
from dataclasses import dataclass

import numpy as np

from driftline.numerics.arrays import Floats, Integers

ALL = "*"
Key = tuple[str, ...]

_TINY = 1e-12  # of the largest deviation: a series that is certain still takes what no other can
_ROUNDS = 8
_MUCH_WIDER = 2.0  # a ratio of variances


def spelt(key: Key, width: int) -> Key:
    """A key's cells, with `ALL` for those summed over. A cell spelt so gains a backslash."""
    cells = ("\\" + cell if re.fullmatch(r"\\*\*", cell) else cell for cell in key)
    return (*cells, *[ALL] * (width - len(key)))


@dataclass
class Hierarchy:
    """Level 0 is the whole, and the last is the series. `parents[level]` index the level above."""

    keys: list[list[Key]]
    parents: list[Integers]

    @classmethod
    def of(cls, series: list[Key]) -> "Hierarchy":
        keys = [series]
        parents: list[Integers] = []
        for width in reversed(range(len(series[0]))):
            above: dict[Key, int] = {}
            places = [above.setdefault(key[:width], len(above)) for key in keys[0]]
            keys.insert(0, list(above))
            parents.insert(0, np.array(places))
        return cls(keys, [np.empty(0, np.int64), *parents])

    def add_up(self, level: int, values: Floats) -> Floats:
        """From a row for each of a level's keys to one for each of the level above."""
        sums = np.zeros((len(self.keys[level - 1]), *values.shape[1:]))
        np.add.at(sums, self.parents[level], values)
        return sums

    def at_each_level(self, values: Floats) -> list[Floats]:
        """The sums of the series' `values`."""
        levels = [values]
        for level in range(len(self.keys) - 1, 0, -1):
            levels.insert(0, self.add_up(level, levels[0]))
        return levels

    def reconcile(
        self,
        means: list[Floats],
        stds: list[Floats],
        lowest: Floats,
        highest: Floats,
        *,
        has_inputs: bool = False,
    ) -> list[Floats]:
        """Means that add up, from each level's own. The series' stay within their limits.

        Going up, a total's own forecast is averaged with the sum of its parts. Going down, what
        the parts then lack of their total is shared among them by their deviations.
        """
        unit = max(each.max() for each in stds) or 1.0
        stds = [each / unit + _TINY for each in stds]
        lows, highs = self.at_each_level(lowest), self.at_each_level(highest)
        means = list(means)
        for level in range(len(self.keys) - 1, 0, -1):
            own, parts = means[level - 1], self.add_up(level, means[level])
            # Parts that move together err together: their deviations add, not their variances.
            of_parts = self.add_up(level, stds[level]) ** 2
            of_own = stds[level - 1] ** 2
            stds[level - 1] = np.sqrt(np.minimum(of_own, of_parts))
            if not has_inputs:
                # Parts miss a shared trend that their total shows. So it counts once for each of
                # them, as in least squares, unless its spread shows that they know more.
                count = self.add_up(level, np.ones_like(stds[level]))
                of_parts *= np.where(of_own <= _MUCH_WIDER * of_parts, count, 1.0)
            trust = of_parts / (of_parts + of_own)
            means[level - 1] = (parts + trust * (own - parts)).clip(
                lows[level - 1], highs[level - 1]
            )
        for level in range(1, len(self.keys)):
            shares = stds[level]
            for _ in range(_ROUNDS):
                lacking = means[level - 1] - self.add_up(level, means[level])
                each = lacking / self.add_up(level, shares).clip(_TINY)
                moved = means[level] + shares * each[self.parents[level]]
                means[level] = moved.clip(lows[level], highs[level])
                if (means[level] == moved).all():
                    break
                shares = shares * (means[level] == moved)
        return self.at_each_level(means[-1])
