"""The arrays of one compiled pass over rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from driftline._checks import real_number
from driftline.features.row_record import new_rows
from driftline.features.rows import numbers
from driftline.numerics.arrays import Floats, Records
from driftline.numerics.report import FIRST_QUANTILE

MAX_ELAPSED = 1e12


class Batch(NamedTuple):
    features: Floats  # (rows, columns), NaN where missing
    rows: Records
    pending_rows: Floats  # (rows, pending width), or one row that is reused
    probabilities: Floats
    report: Floats  # (rows, FIRST_QUANTILE + probabilities), filled by the pass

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
        return Batch(
            features,
            self.rows[rows],
            self.pending_rows[rows] if len(self.pending_rows) > 1 else self.pending_rows,
            self.probabilities,
            self.report[rows],
        )


def checked_elapsed(elapsed: Any) -> float:
    if type(elapsed) is float and 0.0 <= elapsed <= MAX_ELAPSED:
        return elapsed
    return real_number("elapsed", elapsed, least=0.0, most=MAX_ELAPSED)


def elapsed_of_rows(elapsed: Any, size: int) -> Floats:
    """From one number, or one for each row."""
    if np.ndim(elapsed) == 0:
        return np.full(size, checked_elapsed(elapsed))
    steps = numbers("elapsed", elapsed)
    if len(steps) != size:
        raise ValueError(f"X has {size} rows, but elapsed has {len(steps)}")
    for extreme in (steps.min(initial=0.0), steps.max(initial=0.0)):
        checked_elapsed(extreme)
    return steps
