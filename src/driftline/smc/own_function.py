"""A user's own model function f(x, w), evaluated for every particle."""

import inspect
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from driftline.features.columns import Columns
from driftline.features.rows import Rows
from driftline.numerics.arrays import Floats

_TRIED = 7  # Particles on which the call with arrays must agree with one call each.


@numba.njit(nogil=True)
def _for_each(function: Any, x: Floats, particles: Floats, outputs: Floats) -> None:
    for particle in range(len(outputs)):
        outputs[particle] = function(x, particles[particle])


def fix_features(columns: Columns, rows: Rows, on_growth: Callable[[], None]) -> None:
    """A function takes its features by place, so they are those of the first call for ever."""
    known = columns.names
    for name, column in columns.check(rows).columns.items():
        if isinstance(column, list) or (known and name not in known):
            kind = "is text" if isinstance(column, list) else "was not in the first row"
            raise ValueError(f"feature {name!r} {kind}, so the function has no place for it")
    if rows.columns and not known:
        present = Rows(1, dict.fromkeys(rows.columns, np.zeros(1)), rows.positional)
        list(columns.parts(present, on_growth=on_growth))


class OwnFunction:
    """The first call finds the quickest `way` that works: "compiled", "arrays" or "python"."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"function must be a function f(x, w), not {function!r}")
        self._plain = getattr(function, "py_func", function)
        self.name = f"function {getattr(self._plain, '__name__', 'f')}(x, w)"
        try:
            inspect.signature(self._plain).bind("x", "w")
        except TypeError as error:
            raise TypeError(f"{self.name} cannot be called so: {error}") from None
        except ValueError:  # Some built-in functions have no signature.
            pass
        self._compiled: Any = function if is_jitted(function) else None
        self.way: str | None = None

    def __call__(self, x: Floats, weights: Floats) -> Floats:
        """The output of each particle, whose weights are a column of `weights`."""
        try:
            with np.errstate(all="ignore"):
                self.way = self.way or self._choose(x, weights[:, :_TRIED])
                return self._evaluate(self.way, x, weights)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise ValueError(
                f"{self.name} failed on {len(x)} features and {len(weights)} parameters: {error}"
            ) from error

    def checked(self, x: Floats, weights: Floats) -> Floats:
        outputs = self(x, weights)
        if not np.isfinite(outputs).all():
            first = int(np.argmin(np.isfinite(outputs)))
            raise ValueError(
                f"{self.name} returned {'NaN' if np.isnan(outputs[first]) else outputs[first]} "
                f"at x = {x}, w = {weights[:, first]}; it must be finite for any w"
            )
        return outputs

    def _choose(self, x: Floats, weights: Floats) -> str:
        expected = self._evaluate("python", x, weights)
        for way in ("compiled", "arrays"):
            try:
                if np.allclose(self._evaluate(way, x, weights), expected, 1e-9, 0, equal_nan=True):
                    return way
            except Exception:  # It works in Python, so a failure only rules out this way.
                continue
        return "python"

    def _evaluate(self, way: str, x: Floats, weights: Floats) -> Floats:
        # Copies throughout, in case the function works in place.
        if way == "arrays":
            outputs = self._plain(x.copy(), weights.copy())
            return np.asarray(outputs, float).reshape(weights.shape[1])
        particles = np.array(weights.T, float, order="C")
        if way == "python":
            outputs = [self._plain(x.copy(), each) for each in particles]
            return np.asarray(outputs, float).reshape(len(particles))
        if self._compiled is None:
            self._compiled = numba.njit(self._plain, boundscheck=True, error_model="numpy")
        outputs = np.empty(len(particles))
        _for_each(self._compiled, x.copy(), particles, outputs)
        return outputs

    def sensitivities(self, x: Floats, weights: Floats, outputs: Floats, signs: Floats) -> Floats:
        """Estimates of |∇f|² in w, each from one step along a particle's random `signs`."""
        step = 1e-6
        return np.nan_to_num(((self(x, weights + step * signs) - outputs) / step) ** 2)

    def input_slopes(self, x: Floats, weights: Floats) -> Floats:
        """By central differences: an array (inputs, particles)."""
        slopes = np.empty((len(x), weights.shape[1]))
        for index, step in enumerate(np.diag(1e-6 * np.maximum(np.abs(x), 1e-3))):
            slopes[index] = (self(x + step, weights) - self(x - step, weights)) / (2 * step[index])
        return slopes
