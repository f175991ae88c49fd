"""Calling compiled code without Numba's look at every argument's type."""

from collections.abc import Callable
from typing import Any

import numba


class FixedTypes:
    """An entry point whose caller promises the types and layouts of its first call for good.

    Working out the types of nested records takes longer than a small model's whole row.
    """

    def __init__(self, entry: Any) -> None:
        self._entry = entry
        self._compiled: Callable[..., None] | None = None

    def __call__(self, *arguments: Any) -> None:
        if self._compiled is None:
            self._compiled = self._entry.for_python.compile(tuple(map(numba.typeof, arguments)))
        self._compiled(*arguments)
