"""Checked reading of a saved tree.

A checksum proves only that a file is as it was written, not by whom. Kernels check no index, so
each value is read as the type, shape and range that its reader expects, or not at all.
"""

import math
import reprlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

# Counters stay far enough from 2⁶³ that no sum of a few overflows.
MOST_COUNT = 2**53

# The least and the greatest value of a record's fields, by name. NaN lies in no range.
Limits = Mapping[str, tuple[float, float]]


class DamagedStateError(ValueError):
    """A saved value is missing, or is not what the format allows."""


class Saved:
    """A value from a saved tree, which knows its own path and gives itself up only checked."""

    __slots__ = ("_key", "_parent", "value")

    def __init__(self, value: Any, path: str | int = "", parent: "Saved | None" = None) -> None:
        self.value, self._key, self._parent = value, path, parent

    @property
    def path(self) -> str:
        """Spelt out only for a message, as a fleet's run checks millions of values."""
        if self._parent is None:
            return str(self._key)
        step = self._key if str(self._key).isidentifier() else reprlib.repr(self._key)
        return f"{before}.{step}" if (before := self._parent.path) else str(step)

    def damaged(self, fault: str) -> DamagedStateError:
        return DamagedStateError(f"the saved {self.path or 'state'} {fault}")

    def require(self, condition: object, fault: str) -> None:
        if not condition:
            raise self.damaged(fault)

    def __getitem__(self, key: str) -> "Saved":
        if key not in self._of(dict, "a mapping"):
            raise self.damaged(f"lacks {key!r}")
        return Saved(self.value[key], key, self)

    def get(self, key: str) -> "Saved | None":
        """None if the key is absent or null."""
        return None if self._of(dict, "a mapping").get(key) is None else self[key]

    def entries(self) -> dict[str, "Saved"]:
        return {key: Saved(value, key, self) for key, value in self._of(dict, "a mapping").items()}

    def items(self, length: int | None = None, *, most: int = MOST_COUNT) -> list["Saved"]:
        values = self._of(list | tuple, "a list")
        self.require(length in (None, len(values)), f"has {len(values)} items, not {length}")
        self.require(len(values) <= most, f"has more than {most:,} items")
        return [Saved(value, index, self) for index, value in enumerate(values)]

    def flag(self) -> bool:
        return self._of(bool, "true or false")

    def text(self, choices: Collection[str] | None = None) -> str:
        text = self._of(str, "text")
        if choices is not None and text not in choices:
            raise self.damaged(f"cannot be {reprlib.repr(text)}")
        return text

    def integer(self, least: int = 0, most: int = MOST_COUNT) -> int:
        self.require(not isinstance(self.value, bool), "is not a whole number")
        number = self._of(int, "a whole number")
        if not least <= number <= most:
            raise self.damaged(f"is not between {least:,} and {most:,}")
        return number

    def number(self, least: float | None = None, most: float | None = None) -> float:
        """Any float, even NaN, unless a limit is given."""
        if not isinstance(self.value, float):
            self.integer(-(2**63), 2**63)
        if least is not None or most is not None:
            self._within(self.value, -math.inf if least is None else least, most)
        return float(self.value)

    def array(
        self, dtype: Any, *shape: int | None, within: tuple[float, float] | None = None
    ) -> np.ndarray:
        """A copy. A length of None in the shape stands for any."""
        array = self._shaped(shape)
        if array.dtype != dtype:
            raise self.damaged(f"is not an array of {np.dtype(dtype)}")
        if within is not None:
            self._within(array, *within)
        return array.copy()

    def fill(self, target: np.ndarray, limits: Limits | None = None, name: str = "") -> None:
        """Copy into an array of the same shape; if it holds records, field by field, by name.

        A field that was not saved keeps its value, and one that is no longer known is passed
        over. Integers must be counts, from 0, unless `limits` gives their range. An array
        of plain numbers is found there by `name`.
        """
        self._fill(target, self._shaped(target.shape), limits or {}, name)

    def _fill(self, target: np.ndarray, source: np.ndarray, limits: Limits, name: str) -> None:
        if target.dtype.names is not None:
            self.require(source.dtype.names, "is not an array of records")
            for field in target.dtype.names:
                if field in (source.dtype.names or ()):
                    Saved(None, field, self)._fill(target[field], source[field], limits, field)
            return
        if (source.shape, source.dtype) != (target.shape, target.dtype):
            raise self.damaged(f"is not an array of {target.dtype} with the shape {target.shape}")
        if name in limits or target.dtype.kind == "i":
            self._within(source, *limits.get(name, (0, MOST_COUNT)))
        target[...] = source

    def _shaped(self, shape: tuple[int | None, ...]) -> np.ndarray:
        array = self._of(np.ndarray, "an array")
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        if not fits:
            raise self.damaged(f"has the shape {array.shape}, which does not fit the rest")
        return array

    def _within(self, values: Any, least: float, most: float | None) -> None:
        most = math.inf if most is None else most
        if not np.all((values >= least) & (values <= most)):
            raise self.damaged(f"is not between {least:g} and {most:g}")

    def _of(self, kind: Any, described: str) -> Any:
        if not isinstance(self.value, kind):
            raise self.damaged(f"is not {described}")
        return self.value


@contextmanager
def as_damage(what: str) -> Iterator[None]:
    """Around plain Python that is given saved values, such as a constructor with its own checks."""
    try:
        yield
    except DamagedStateError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise DamagedStateError(f"the saved {what} cannot be used ({error!r})") from error
