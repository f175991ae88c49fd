"""Keeping a kernel out of its callers.

A vector loop first checks that its arrays do not overlap. Inside a caller's loop over the rows of
a matrix, LLVM may make that check once for all rows, which then do overlap, and so run the loop
one number at a time. It also leaves the loop fewer registers for its constants.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _define(_: Any) -> Any:
    """Call this in a kernel to have it stay a function of its own."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.function.attributes.add("noinline")

    return types.void(), generate


keep_apart: Any = intrinsic(_define)
