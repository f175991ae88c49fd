"""Rows held as named arrays of one length: numbers as floats, text as objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

RowArrays = dict[str, np.ndarray]


def take(columns: RowArrays, rows: Any) -> RowArrays:
    """The rows that a slice, a mask or an array of indices selects."""
    return {name: values[rows] for name, values in columns.items()}


def blank_like(values: np.ndarray, count: int) -> np.ndarray:
    """`count` missing values that can stand beside `values`; zeros, if those are integers."""
    if values.dtype.kind == "i":
        return np.zeros(count, values.dtype)
    if values.dtype.kind == "f":
        return np.full((count, *values.shape[1:]), np.nan)
    return np.full(count, None, dtype=object)


def is_missing(values: np.ndarray) -> np.ndarray:
    return np.isnan(values) if values.dtype.kind == "f" else values == np.array(None)


def join(parts: Sequence[RowArrays], lengths: Sequence[int]) -> RowArrays:
    """The parts end to end. A column is missing in the parts that lack it."""
    examples = {name: values for part in parts for name, values in part.items()}
    return {
        name: np.concatenate(
            [
                _as_kind_of(example, part.get(name), length)
                for part, length in zip(parts, lengths, strict=True)
            ]
        )
        for name, example in examples.items()
    }


def _as_kind_of(example: np.ndarray, values: np.ndarray | None, length: int) -> np.ndarray:
    # A column that was empty so far has been held as numbers, and may now turn out to be text.
    if values is None or (values.dtype != example.dtype and is_missing(values).all()):
        return blank_like(example, length)
    return values


def to_tree(columns: RowArrays) -> dict[str, Any]:
    return {
        name: values.tolist() if values.dtype == object else values
        for name, values in columns.items()
    }


def from_tree(tree: dict[str, Any]) -> RowArrays:
    return {
        name: np.array(values, dtype=object) if isinstance(values, list) else values
        for name, values in tree.items()
    }
