"""Calling compiled code without a fresh look at every part of a model's state."""

from collections.abc import Callable
from itertools import takewhile
from operator import is_
from typing import Any

import numba
from numba._dispatcher import compute_fingerprint


class FixedTypes:
    """An entry point whose first arguments are tuples of arrays that last from call to call.

    Working out the types of nested records takes as long as a small model's whole row. So leading
    tuples are checked only when they are other objects than last time, and the rest always.
    """

    def __init__(self, entry: Any) -> None:
        self._entry = entry
        self._by_fingerprint: dict[bytes, Callable[..., Any]] = {}
        # One attribute, so that another thread sees all of a change or none.
        self._last: tuple[tuple[Any, ...], bytes, Any] = ((), b"", None)

    def __call__(self, *arguments: Any) -> Any:
        return self.select(arguments)(*arguments)

    def select(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        """The code for these arguments, which itself checks nothing."""
        lasting, others, compiled = self._last
        if others != compute_fingerprint(arguments[len(lasting) :]) or not all(
            map(is_, lasting, arguments)
        ):
            compiled = self._look_up(arguments)
        return compiled

    def _look_up(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        whole = compute_fingerprint(arguments)
        if whole not in self._by_fingerprint:
            signature = tuple(map(numba.typeof, arguments))
            code = self._entry.for_python.compile(signature)
            # Models keep this. What sizes an object, as river does, stops at a plain function,
            # and would otherwise walk on through all of Numba.
            self._by_fingerprint[whole] = lambda *given: code(*given)
        compiled = self._by_fingerprint[whole]
        lasting = tuple(takewhile(lambda argument: isinstance(argument, tuple), arguments))
        self._last = lasting, compute_fingerprint(arguments[len(lasting) :]), compiled
        return compiled
