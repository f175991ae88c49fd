"""What a compiled pass over rows is asked to do, and the table in which it answers."""

import math

from driftline.numerics.arrays import Floats, Integers
from driftline.numerics.jit import kernel

# What a pass does with each row. `LEARN` alone settles a prediction that was issued earlier.
PREDICT = 1
LEARN = 2
DESCRIBE = 4  # Fill the whole report; without this only MEAN, STD and CHANGE are needed.
REPEAT = 8  # The last pass predicted this very row, so a model may reuse that work.
WITHHELD = 16  # The target is not known yet, and serves only to describe the prediction.

# The columns of a report. The quantiles asked for follow them.
MEAN, STD, NOISE, DRIFT, TAIL, CRPS, CHANGE, EVIDENCE, EFFECTIVE_SIZE = range(9)
FIRST_QUANTILE = 9


@kernel
def turn(action: int, script: Integers, row: int, pending_rows: int) -> tuple[int, int]:
    """What to do with a row, and the index of its pending prediction. A script overrules both."""
    return (script[row, 0], script[row, 1]) if len(script) else (action, row % pending_rows)


@kernel
def two_sided_tail(probability: float, actual: float, bounds: Floats) -> float:
    """Twice the smaller tail at `actual`, where the uncensored law has this cumulative value."""
    if math.isnan(actual):
        return math.nan
    if actual < bounds[0] or actual > bounds[1]:
        return 0.0
    at_most = 1.0 if actual == bounds[1] else probability
    at_least = 1.0 if actual == bounds[0] else 1.0 - probability
    return min(1.0, 2.0 * at_most, 2.0 * at_least)
