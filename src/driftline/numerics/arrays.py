"""Names for the array types that the stages pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
# One element of a structured array, and such an array. Kernels reach its fields as attributes.
Record = Any
Records = Any


def record_type(**fields: type | np.dtype | int | tuple[type, int]) -> np.dtype:
    """A field is `float`, `int`, a record, a count of floats or (`int`, count)."""
    return np.dtype(
        [(name, (float, kind) if isinstance(kind, int) else kind) for name, kind in fields.items()]
    )
