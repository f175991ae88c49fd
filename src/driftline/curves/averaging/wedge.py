"""A rule in coordinates that follow the wedge between the lines u = 0 and v = 0.

The *long* axis bisects the thinner pair of wedges and the *narrow* axis crosses it. Both are
independent standard normals, and the wedge's edges are narrow = ±slope × long.
"""

import math
from typing import TypeVar

from driftline.curves.rules import Response
from driftline.numerics.arrays import Floats

Value = TypeVar("Value", float, Floats)

# Any weight at which the jumps for the two labels do not happen to cancel.
_OTHER_LABEL = 1 / math.pi


class Wedge:
    def __init__(self, rule: Response, angle: float, label_noise: float) -> None:
        self._rule = rule
        self._label_noise = label_noise
        self._cosine, self._sine = math.cos(angle / 2), math.sin(angle / 2)
        self._obtuse = angle > math.pi / 2
        self.slope = self._cosine / self._sine if self._obtuse else self._sine / self._cosine

    def _fields(self, narrow: Floats, long: Floats) -> tuple[Floats, Floats]:
        common, opposed = (long, narrow) if self._obtuse else (narrow, long)
        common, opposed = self._cosine * common, self._sine * opposed
        return common - opposed, common + opposed

    def responses(self, narrow: Floats, long: Floats) -> tuple[Floats, Floats]:
        """The mean of f, and of f², over a right and a wrong label."""
        student, teacher = self._fields(narrow, long)
        right, chance = self._rule(student, teacher), self._label_noise
        if not chance:
            return right, right**2
        wrong = self._rule(student, -teacher)
        return right + chance * (wrong - right), right**2 + chance * (wrong**2 - right**2)

    def signature(self, narrow: Floats, long: Floats) -> Floats:
        """A function that jumps wherever either of the `responses` does."""
        student, teacher = self._fields(narrow, long)
        right = self._rule(student, teacher)
        return right + _OTHER_LABEL * self._rule(student, -teacher) if self._label_noise else right

    def pulls(self, narrow: Value, long: Value) -> tuple[Value, Value]:
        """G and ⟨fu⟩, from the means of f times each coordinate."""
        common, opposed = (long, narrow) if self._obtuse else (narrow, long)
        return (
            self._sine * common + self._cosine * opposed,
            self._cosine * common - self._sine * opposed,
        )
