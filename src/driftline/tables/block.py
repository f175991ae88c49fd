"""Some rows of a table, whose columns are parsed when they are asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftline._checks import suggestion
from driftline.tables.cells.kinds import as_written, quoted
from driftline.tables.format import TableFormat


@dataclass(frozen=True, eq=False)
class Block:
    """`rows` are the data rows' numbers, from 1. `data` holds numeric arrays or arrays of cells."""

    name: str
    format: TableFormat
    rows: np.ndarray
    data: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.rows)

    def numbers(self, column: str) -> np.ndarray:
        """Floats, with NaN where a value is missing. Anything else raises a ValueError."""
        cells = self._column(column)
        form = self.format.columns[column]
        values = (
            form.plain_numbers(cells.tolist()) if cells.dtype == object else cells.astype(float)
        )
        if values is None:
            values = np.array(self._each(column, form.number), dtype=float)
        missing = self.format.missing
        for sentinel in missing.numbers(form.mark):
            values[values == sentinel] = np.nan
        for index in np.flatnonzero(np.isinf(values)).tolist():
            written = as_written(cells.item(index)).strip()
            if not missing.covers(written):
                cause = (
                    f"{quoted(written)} is not finite; pass `missing={written[:60]!r}` to skip it"
                )
                raise self.error(index, column, cause)
            values[index] = np.nan
        return values

    def texts(self, column: str) -> list[str | None]:
        """Tidied text, with None where a value is missing. Booleans are "true" and "false"."""
        self._column(column)
        return self._each(column, self.format.columns[column].text)

    def cells(self, column: str) -> list[str]:
        """The cells as they were written."""
        cells = self._column(column).tolist()
        return [c if type(c) is str else "" if c != c else as_written(c) for c in cells]

    def take(self, which: slice | Sequence[int] | np.ndarray) -> "Block":
        if not isinstance(which, slice | np.ndarray):
            which = np.array(which, dtype=None if len(which) else int)
        data = {name: cells[which] for name, cells in self.data.items()}
        return Block(self.name, self.format, self.rows[which], data)

    def error(self, index: int, column: str, cause: str) -> ValueError:
        return ValueError(f"{self.name}, row {self.rows[index]}, column {column!r}: {cause}")

    def _column(self, column: str) -> np.ndarray:
        if column not in self.data:
            raise ValueError(f"{self.name} has no column {column!r}{suggestion(column, self.data)}")
        return self.data[column]

    def _each(self, column: str, read: Callable[..., Any]) -> list[Any]:
        """`read` of every cell, called once for each distinct text."""
        missing = self.format.missing
        known: dict[str, Any] = {}
        values = []
        try:
            for cell in self.data[column].tolist():
                if type(cell) is not str:
                    values.append(read(cell, missing, column))
                    continue
                if cell not in known:
                    known[cell] = read(cell, missing, column)
                values.append(known[cell])
        except ValueError as error:
            raise self.error(len(values), column, str(error)) from None
        return values
