"""Columns of numbers or text that come and go, quick both by row and in bulk."""

from typing import Any

import numpy as np

from driftline.state.checked import Saved
from driftline.tables.row_arrays import RowArrays


class NamedColumns:
    """A cell that was never put is missing. Text under a name hides any numbers under it."""

    def __init__(self, capacity: int = 0) -> None:
        self.numeric: dict[Any, int] = {}
        self.matrix = np.empty((capacity, 0))
        self.texts: dict[Any, np.ndarray] = {}
        self._all_names: tuple[tuple[Any, ...], int] | None = None

    def put(self, at: int, cells: dict[Any, Any]) -> None:
        """Floats, and text. None is passed over."""
        values = [*cells.values()]
        if not self.texts and [*cells] == [*self.numeric] and str not in map(type, values):
            self.matrix[at] = values
            return
        for name, value in cells.items():
            if value is not None:
                self.column(name, is_text=isinstance(value, str))[at] = value

    def put_like(self, at: int, names: tuple[Any, ...], values: list[Any]) -> None:
        """`put`, for a caller whose names always have values of the same types."""
        if self._all_names == (names, len(self.numeric)):
            self.matrix[at] = values
            return
        self.put(at, dict(zip(names, values, strict=True)))
        if names == tuple(self.numeric):
            self._all_names = names, len(names)

    def put_many(self, rows: slice, columns: RowArrays) -> None:
        for name, values in columns.items():
            self.column(name, is_text=values.dtype == object)[rows] = values

    def get(self, at: int) -> dict[Any, Any]:
        cells = dict(zip(self.numeric, self.matrix[at].tolist(), strict=True))
        for name, texts in self.texts.items():
            cells[name] = texts[at]
        return cells

    def take(self, rows: Any) -> RowArrays:
        columns = {name: self.matrix[rows, at] for name, at in self.numeric.items()}
        return columns | {name: texts[rows] for name, texts in self.texts.items()}

    def column(self, name: Any, *, is_text: bool = False) -> np.ndarray:
        """A view of one column, which is added if it is new."""
        if is_text:
            if name not in self.texts:
                self.texts[name] = np.full(len(self.matrix), None, object)
            return self.texts[name]
        if name not in self.numeric:
            self.numeric[name] = len(self.numeric)
            self.matrix = np.column_stack([self.matrix, np.full(len(self.matrix), np.nan)])
        return self.matrix[:, self.numeric[name]]

    def reserve(self, names: list[Any]) -> None:
        """Add many columns of numbers at once."""
        if new := [name for name in names if name not in self.numeric]:
            self.numeric |= {name: len(self.numeric) + at for at, name in enumerate(new)}
            self.matrix = np.hstack([self.matrix, np.full((len(self.matrix), len(new)), np.nan)])

    def keep(self, rows: slice, capacity: int) -> None:
        """Move these rows to the front, and drop the others."""
        self.matrix = _padded(self.matrix[rows], capacity, np.nan)
        self.texts = {
            name: _padded(texts[rows], capacity, None) for name, texts in self.texts.items()
        }

    @property
    def nbytes(self) -> int:
        return self.matrix.nbytes + 8 * len(self.matrix) * len(self.texts)

    def to_tree(self, count: int) -> dict[str, Any]:
        return {
            "names": list(self.numeric),
            "numbers": self.matrix[:count].copy(),
            "texts": [[name, texts[:count].tolist()] for name, texts in self.texts.items()],
        }

    @classmethod
    def read(cls, saved: Saved, count: int) -> "NamedColumns":
        columns = cls()
        names = [_name(name) for name in saved["names"].items()]
        columns.numeric = {name: at for at, name in enumerate(names)}
        columns.matrix = saved["numbers"].array(np.float64, count, len(columns.numeric))
        for entry in saved["texts"].items():
            name, cells = entry.items(2)
            is_text = isinstance(cells.value, list) and len(cells.value) == count
            cells.require(
                is_text and set(map(type, cells.value)) <= {str, type(None)}, "is no text"
            )
            columns.texts[_name(name)] = np.array(cells.value, object)
        return columns


def _name(saved: Saved) -> str | int:
    saved.require(isinstance(saved.value, str | int), "is no name")
    return saved.value


def _padded(values: np.ndarray, length: int, blank: Any) -> np.ndarray:
    padded = np.full((length, *values.shape[1:]), blank, values.dtype)
    padded[: len(values)] = values
    return padded
