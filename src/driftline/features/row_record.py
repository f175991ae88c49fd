"""All that a compiled pass knows of a row, besides its features."""

import numpy as np

from driftline.numerics.arrays import Floats, Records, record_type

ROW = record_type(
    target=float,  # NaN if unknown
    elapsed=float,  # steps since the model's clock last moved
    weight=float,  # the precision of its noise, in any unit
    # The pass fills these in:
    time=float,  # steps since the first row
    seen=int,  # targets that were known when the row was predicted
    precision=float,  # the weight over the usual one
)


def new_rows(targets: Floats, elapsed: Floats | float, weights: Floats | float = 1.0) -> Records:
    rows = np.zeros(len(targets), ROW)
    rows["target"], rows["elapsed"] = targets, elapsed
    rows["weight"], rows["precision"] = weights, 1.0
    return rows
