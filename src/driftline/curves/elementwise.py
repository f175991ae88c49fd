"""Calling a user's function, written for numbers or for arrays, on arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from driftline.numerics.arrays import Floats


class Elementwise:
    """A function whose every answer is checked to be a finite number.

    It is called once for each element, unless `try_arrays` has shown that it need not be.
    """

    def __init__(self, name: str, function: Callable[..., Any], labels: tuple[str, ...]) -> None:
        self._name = name
        self._function = function
        self._labels = labels
        self._takes_arrays = False

    def try_arrays(self, *probe: Floats) -> None:
        """Pass whole arrays from now on, if that gives the same answers on these arguments."""
        expected = self(*probe)
        self._takes_arrays = True
        try:
            self._takes_arrays = np.allclose(self(*probe), expected, rtol=1e-12, atol=0)
        except Exception:  # It works on numbers, so any failure means only that it needs them.
            self._takes_arrays = False

    def __call__(self, *arguments: Floats) -> Floats:
        with np.errstate(all="ignore"):
            if self._takes_arrays:
                # Copies, in case the function works in place.
                answers = self._function(*(argument.copy() for argument in arguments))
            else:
                answers = self._one_by_one(arguments)
        try:
            values = np.asarray(answers, dtype=float).reshape(arguments[0].shape)
        except (TypeError, ValueError):
            raise TypeError(f"{self._name} must return one number for each call") from None
        if not np.isfinite(values).all():
            first = int(np.argmin(np.isfinite(values)))
            place = ", ".join(
                f"{label} = {argument.flat[first]:g}"
                for label, argument in zip(self._labels, arguments, strict=True)
            )
            answer = "NaN or None" if np.isnan(values.flat[first]) else values.flat[first]
            raise ValueError(f"{self._name} returned {answer} at {place}; it must be finite")
        return values

    def _one_by_one(self, arguments: tuple[Floats, ...]) -> list[Any]:
        try:
            return list(map(self._function, *(each.ravel().tolist() for each in arguments)))
        except (ArithmeticError, ValueError, TypeError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{self._name}({', '.join(self._labels)}) failed: {error}") from error
