"""Users' dicts, arrays and data frames, checked and turned into named columns."""

import math
import sys
from collections.abc import Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats

LARGEST_VALUE = 1e100  # Beyond it, a variance could overflow.
LARGEST_COUNT = 1e15  # Doubles hold each whole number up to here.

Name = str | int
# A numeric feature is an array of floats; a categorical one is a list of levels, None if missing.
Column = Floats | list[str | None]


class Rows(NamedTuple):
    """Checked features for a number of rows."""

    size: int
    columns: dict[Name, Column]
    positional: bool  # whether they came as a bare array, whose width is fixed

    def part(self, start: int, stop: int) -> "Rows":
        columns = {name: column[start:stop] for name, column in self.columns.items()}
        return Rows(stop - start, columns, self.positional)


def one_row(x: Any) -> Rows:
    """From a dict, a pandas row or a 1-D array."""
    if hasattr(x, "items"):
        return Rows(
            1, {_name(key): _column(key, _cells([value])) for key, value in x.items()}, False
        )
    values = _cells(x)
    if values.ndim != 1:
        raise TypeError(f"x must be a dict or a 1-D array, not {_describe(x, values)}")
    return many_rows(values[None, :])


def many_rows(table: Any, *, size: int = 0) -> Rows:
    """From a 2-D array, a data frame, a dict of columns or a list of dicts.

    `size` is the number of rows of a dict that has no column to tell it.
    """
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        names = dict.fromkeys(name for row in table for name in row)
        table, size = {name: [row.get(name) for row in table] for name in names}, len(table)
    elif hasattr(table, "columns"):
        table, size = _frame_columns(table), len(table)
    if not isinstance(table, Mapping):
        values = _cells(table)
        if values.ndim != 2:
            raise TypeError(
                f"X must be a 2-D array or a data frame, not {_describe(table, values)}"
            )
        return Rows(len(values), {i: _column(i, cells) for i, cells in enumerate(values.T)}, True)
    columns = {_name(key): _column(key, _cells(cells)) for key, cells in table.items()}
    lengths = {len(column) for column in columns.values()} or {size}
    if len(lengths) > 1:
        raise ValueError(f"the columns of X differ in length: {sorted(lengths)}")
    return Rows(lengths.pop(), columns, False)


def target_cells(label: str, values: Any) -> np.ndarray:
    """A 1-D array, from that or from a single column."""
    cells = _cells(values)
    if cells.ndim == 2 and cells.shape[1] == 1:
        cells = cells[:, 0]
    if cells.ndim != 1:
        raise TypeError(f"{label} must be a 1-D array, not {_describe(values, cells)}")
    return cells


def numbers(label: str, values: Any) -> Floats:
    """A 1-D array of floats, with NaN for what is missing."""
    cells = target_cells(label, values)
    if cells.dtype.kind in "fiub":
        floats = np.array(cells, dtype=np.float64)
    else:
        floats = np.array([number(label, cell) for cell in cells], dtype=np.float64)
    too_large = np.flatnonzero(np.abs(floats) > LARGEST_VALUE)
    if len(too_large):
        where = f" at index {too_large[0]}" if len(floats) > 1 else ""
        number(label + where, floats[too_large[0]])
    return floats


def number(label: str, value: Any) -> float:
    """One float, which is NaN if the value is missing."""
    if not isinstance(value, float | Real | Decimal | np.bool_) or type(value) is np.timedelta64:
        if is_missing(value):
            return math.nan
        raise TypeError(f"{label} must be a number, not {type(value).__name__} {value!r:.40}")
    # A huge integer would overflow a float, and the limit would overflow a float32.
    converted = value if isinstance(value, int) else float(value)
    if abs(converted) > LARGEST_VALUE:
        raise ValueError(
            f"{label} is {value!s:.40}, but must be finite and within ±{LARGEST_VALUE:g}; "
            "pass None or NaN for a missing value"
        )
    return float(converted)


def counts(label: str, values: Any) -> Floats:
    """As `numbers`, each of which must be 0, 1, 2, … or missing."""
    floats = numbers(label, values)
    is_count = (floats >= 0.0) & (floats <= LARGEST_COUNT) & (floats == np.floor(floats))
    for row in np.flatnonzero(~is_count & ~np.isnan(floats))[:1]:
        count(f"{label} in row {row}" if len(floats) > 1 else label, floats[row])
    return floats


def count(label: str, value: Any) -> float:
    found = number(label, value)
    if math.isnan(found) or (0.0 <= found <= LARGEST_COUNT and found.is_integer()):
        return found
    raise ValueError(
        f"{label} is {found:.16g}, but a count must be a whole number from 0 to {LARGEST_COUNT:g}"
    )


def _cells(values: Any) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), None, values.data)  # type: ignore[call-overload]
    # As objects, since NumPy would turn the numbers of a list that also holds text into text.
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return (
        value is None
        or (isinstance(value, float | np.floating | Decimal) and math.isnan(value))
        or (pandas is not None and value is pandas.NA)
    )


def _name(key: Any) -> Name:
    if isinstance(key, str):
        return str(key)
    if isinstance(key, Integral):
        return int(key)
    raise TypeError(f"a feature's name must be a string or an integer, not {key!r}")


def _column(name: Any, cells: np.ndarray) -> Column:
    if cells.ndim != 1:
        raise TypeError(f"feature {name!r} must hold one number or text in each row")
    if cells.dtype.kind not in "OUT" or not any(isinstance(cell, str) for cell in cells):
        return numbers(f"feature {name!r}", cells)
    for cell in cells:
        if not isinstance(cell, str) and not is_missing(cell):
            word = next(str(other) for other in cells if isinstance(other, str))
            raise ValueError(f"feature {name!r} mixes text, such as {word!r}, with {cell!r}")
    return [str(cell) if isinstance(cell, str) else None for cell in cells]


def _frame_columns(frame: Any) -> dict[Any, np.ndarray]:
    import narwhals

    try:
        table = narwhals.from_native(frame, eager_only=True)
    except narwhals.exceptions.DuplicateError:
        raise ValueError("X has two columns of one name") from None
    return {column.name: column.to_numpy() for column in table.iter_columns()}


def _describe(given: Any, cells: np.ndarray) -> str:
    return f"an array of shape {cells.shape}" if cells.ndim else type(given).__name__
