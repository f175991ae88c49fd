"""All that a compiled pass knows of a row, besides its features."""

import numpy as np

from driftline.numerics.arrays import Floats, Records, record_type

ROW = record_type(
    target=float,  # NaN if unknown
    elapsed=float,  # steps since the model's clock last moved
    # The pass fills these in:
    time=float,  # steps since the first row
    seen=int,  # targets that were known when the row was predicted
)


def new_rows(targets: Floats, elapsed: Floats | float) -> Records:
    rows = np.zeros(len(targets), ROW)
    rows["target"], rows["elapsed"] = targets, elapsed
    return rows
