"""The recent steps of a series, from which a member can always be built again."""

import numpy as np

from driftline.numerics.arrays import Floats


class History:
    """Steps `start` to `steps` − 1. An input is NaN at the steps before it first came."""

    def __init__(self) -> None:
        self.start = self.steps = 0
        self._rows = np.empty((0, 1))  # the value and then the inputs, with room to grow

    @property
    def values(self) -> Floats:
        return self._rows[: self.steps - self.start, 0].copy()

    @property
    def inputs(self) -> Floats:
        return self._rows[: self.steps - self.start, 1:]

    def add(self, values: Floats, inputs: Floats) -> None:
        held, (room, width) = self.steps - self.start, self._rows.shape
        needed = held + len(values)
        if needed > room or inputs.shape[1] >= width:
            rows = np.full((max(needed, 2 * held), max(width, 1 + inputs.shape[1])), np.nan)
            rows[:held, :width] = self._rows[:held]
            self._rows = rows
        self._rows[held:needed, 0], self._rows[held:needed, 1:] = values, inputs
        self.steps += len(values)

    def keep_last(self, count: int) -> None:
        dropped = max(self.steps - self.start - count, 0)
        self._rows, self.start = self._rows[dropped:], self.start + dropped
