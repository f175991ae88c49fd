"""The arrays of one compiled pass over rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from driftline._checks import real_number
from driftline.features.row_record import new_rows
from driftline.features.rows import numbers
from driftline.numerics.arrays import Floats, Integers, Records
from driftline.numerics.report import FIRST_QUANTILE

MAX_ELAPSED = 1e12
MAX_WEIGHT = 1e100
NO_SCRIPT = np.empty((0, 2), np.int64)


class Batch(NamedTuple):
    features: Floats  # (rows, columns), NaN where missing
    rows: Records
    pending_rows: Floats  # (rows, pending width), or one row that is reused
    probabilities: Floats
    report: Floats  # (rows, FIRST_QUANTILE + probabilities), filled by the pass
    # To mix new rows with late targets: each row's action, and its place in `pending_rows`.
    script: Integers = NO_SCRIPT

    @classmethod
    def of(
        cls,
        features: Floats,
        targets: Floats,
        elapsed: Floats,
        pending_rows: Floats,
        probabilities: tuple[float, ...] = (),
    ) -> "Batch":
        report = np.full((len(targets), FIRST_QUANTILE + len(probabilities)), math.nan)
        return cls(
            features,
            new_rows(targets, elapsed),
            pending_rows,
            np.array(probabilities, float),
            report,
        )

    def part(self, features: Floats, rows: slice) -> "Batch":
        """Some of the rows, with their features. It shares its report with the whole."""
        is_shared = len(self.pending_rows) <= 1 or len(self.script)
        return Batch(
            features,
            self.rows[rows],
            self.pending_rows if is_shared else self.pending_rows[rows],
            self.probabilities,
            self.report[rows],
            self.script[rows],
        )


def checked_elapsed(elapsed: Any) -> float:
    return _checked("elapsed", elapsed, MAX_ELAPSED)


def checked_weight(weight: Any) -> float:
    return _checked("weight", weight, MAX_WEIGHT)


def elapsed_of_rows(elapsed: Any, size: int) -> Floats:
    return _of_rows("elapsed", elapsed, size, MAX_ELAPSED)


def weights_of_rows(weight: Any, size: int) -> Floats:
    return _of_rows("weight", weight, size, MAX_WEIGHT)


def _checked(name: str, value: Any, most: float) -> float:
    if type(value) is float and 0.0 <= value <= most:
        return value
    return real_number(name, value, least=0.0, most=most)


def _of_rows(name: str, given: Any, size: int, most: float) -> Floats:
    """From one number, or one for each row."""
    if np.ndim(given) == 0:
        return np.full(size, _checked(name, given, most))
    values = numbers(name, given)
    if len(values) != size:
        raise ValueError(f"X has {size} rows, but {name} has {len(values)}")
    for row in np.flatnonzero(~((values >= 0.0) & (values <= most)))[:1]:
        _checked(f"{name} in row {row}", values[row], most)
    return values
