"""From users' labels to the numbers of classes, in the order in which they first come."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from driftline.features.rows import is_missing, target_cells
from driftline.numerics.arrays import Floats
from driftline.state.checked import Saved

Label = str | bool | int


def checked_label(value: Any, where: str = "") -> Label | None:
    """None if it is missing. A whole float is an integer, as pandas makes one beside a gap."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if is_missing(value):
        return None
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    if is_whole or (isinstance(value, Integral) and not isinstance(value, np.timedelta64)):
        if abs(int(value)) < 2**63:
            return int(value)
        raise ValueError(f"y{where} is too long a number for a label: pass it as text")
    raise (ValueError if isinstance(value, float | np.floating) else TypeError)(
        f"y{where} is {value!r:.40}, but a label must be text, a boolean or an integer; "
        "to predict a number, use Regressor"
    )


def checked_labels(values: Any) -> np.ndarray:
    """As objects, with None for what is missing."""
    cells = target_cells("y", values)
    if cells.dtype.kind in "biU" and cells.dtype != np.uint64:
        return cells.astype(object)
    if cells.dtype.kind in "mM":
        raise TypeError("y holds times, but a label must be text, a boolean or an integer")
    labels = np.empty(len(cells), object)
    labels[:] = [checked_label(cell, f" in row {row}") for row, cell in enumerate(cells.tolist())]
    return labels


class Labels:
    """The classes that a model has learned."""

    def __init__(self, most: int, names: Iterable[Label] = ()) -> None:
        self.most, self.names = most, tuple(names)
        self.numbers: dict[Label | None, float] = {None: math.nan}
        self.numbers |= {name: float(number) for number, name in enumerate(self.names)}

    def with_those_of(self, labels: np.ndarray, teaches: np.ndarray) -> "Labels":
        """A copy that also has the new classes among the rows that teach."""
        names, numbers = list(self.names), dict(self.numbers)
        for row, label in enumerate(labels.tolist()):
            if label in numbers or not teaches[row]:
                continue
            where = f"y in row {row}" if len(labels) > 1 else "y"
            if len(names) == self.most:
                raise ValueError(
                    f"{where} is {label!r:.40}, which would be one class more than the limit of "
                    f"{self.most}; merge rare classes, or use Regressor if y is a number"
                )
            for twin in (name for name in names if str(name) == str(label)):
                raise ValueError(f"{where} is {label!r:.40}, but has been {twin!r:.40}")
            numbers[label] = len(names)
            names.append(label)
        return Labels(self.most, names)

    def encode(self, labels: np.ndarray) -> Floats:
        """NaN if missing, and a number past all classes if unknown."""
        return np.array([self.numbers.get(label, self.most) for label in labels.tolist()], float)

    @classmethod
    def from_saved(cls, saved: Saved, most: int) -> "Labels":
        names = [item.value for item in saved.items(most=most)]
        saved.require(all(isinstance(name, str | int) for name in names), "holds what is no label")
        saved.require(len(set(names)) == len(names), "holds a label twice")
        return cls(most, names)
