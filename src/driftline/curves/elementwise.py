"""Calling a user's function, written for numbers or for arrays, on arrays."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from driftline._checks import suggestion
from driftline.numerics.arrays import Floats

STATE = ("length", "overlap")


def _state_needed(name: str, function: Callable[..., Any]) -> tuple[str, ...]:
    """The function's keyword-only parameters that have no default."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # Some built-in functions have no signature.
        return ()
    needs = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY and p.default is p.empty]
    for need in needs:
        if need not in STATE:
            raise TypeError(
                f"{name} needs the argument {need!r}, but only {' and '.join(STATE)} "
                f"can be given to it{suggestion(need, STATE)}"
            )
    return tuple(needs)


class Elementwise:
    """A function whose every answer is checked to be a finite number.

    It is called once for each element, unless `try_arrays` has shown that it need not be. Of the
    student's state, it gets the parts that it `needs`, each as one number.
    """

    needs: tuple[str, ...] = ()  # Older pickles lack it.

    def __init__(self, name: str, function: Callable[..., Any], labels: tuple[str, ...]) -> None:
        self._name = name
        self._function = function
        self._labels = labels
        self._takes_arrays = False
        self.needs = _state_needed(name, function)

    @property
    def title(self) -> str | None:
        """The function's own name, if it has one."""
        name = getattr(self._function, "__name__", "")
        return name if name.isidentifier() else None

    def try_arrays(self, *probe: Floats, **state: float) -> None:
        """Pass whole arrays from now on, if that gives the same answers on these arguments."""
        expected = self(*probe, **state)
        self._takes_arrays = True
        try:
            self._takes_arrays = np.allclose(self(*probe, **state), expected, rtol=1e-12, atol=0)
        except Exception:  # It works on numbers, so any failure means only that it needs them.
            self._takes_arrays = False

    def __call__(self, *arguments: Floats, **state: float) -> Floats:
        state = {name: state[name] for name in self.needs}
        with np.errstate(all="ignore"):
            answers = self._answers(arguments, state)
        try:
            values = np.asarray(answers, dtype=float).reshape(arguments[0].shape)
        except (TypeError, ValueError):
            raise TypeError(f"{self._name} must return one number for each call") from None
        if not np.isfinite(values).all():
            first = int(np.argmin(np.isfinite(values)))
            place = dict(zip(self._labels, (each.flat[first] for each in arguments), strict=True))
            answer = "NaN or None" if np.isnan(values.flat[first]) else values.flat[first]
            raise ValueError(
                f"{self._name} returned {answer} at {_listed(place | state)}; it must be finite"
            )
        return values

    def _answers(self, arguments: tuple[Floats, ...], state: dict[str, float]) -> Any:
        function = partial(self._function, **state)
        try:
            if self._takes_arrays:
                # Copies, in case the function works in place.
                return function(*(argument.copy() for argument in arguments))
            return list(map(function, *(each.ravel().tolist() for each in arguments)))
        except (ArithmeticError, ValueError, TypeError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            where = f" at {_listed(state)}" if state else ""
            call = f"{self._name}({', '.join(self._labels)})"
            raise kind(f"{call} failed{where}: {error}") from error


def _listed(values: dict[str, float]) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in values.items())
