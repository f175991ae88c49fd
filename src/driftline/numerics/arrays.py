"""Names for the array types that the stages pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
# One element of a structured array, and such an array. Kernels reach its fields as attributes.
Record = Any
Records = Any


def record_type(**fields: type | int | tuple[int, ...]) -> np.dtype:
    """A structured dtype. A field is `float`, `int`, or the shape of an array of floats."""
    scalars = {float: "<f8", int: "<i8"}
    return np.dtype(
        [
            (name, scalars[kind]) if isinstance(kind, type) else (name, "<f8", kind)
            for name, kind in fields.items()
        ]
    )
