"""Without times or ids: whether a table that counts as new repeats the rows last read."""

from collections import Counter

import numpy as np

from driftline.tables.row_arrays import RowArrays, join, take

_ROWS_KEPT = 12
# How many rows must agree, in order: few, unless they could by chance.
_FEW, _MOST = 3, 10


class Overlap:
    def __init__(self, earlier: RowArrays | None) -> None:
        self._earlier, self.recent = earlier or {}, earlier
        self._votes: Counter[int] = Counter()
        self._rows = 0
        self.is_found = False

    def watch(self, columns: RowArrays) -> None:
        """Take the next new rows."""
        numbers = {name: values for name, values in columns.items() if values.dtype.kind == "f"}
        count = len(next(iter(numbers.values())))
        if shared := [name for name in numbers if name in self._earlier]:
            self._compare(_as_rows(self._earlier, shared), _as_rows(numbers, shared))
        self._rows += count
        parts = [self.recent or {}, take(numbers, slice(-_ROWS_KEPT, None))]
        lengths = [len(next(iter(part.values()), ())) for part in parts]
        self.recent = take(join(parts, lengths), slice(-_ROWS_KEPT, None))

    def _compare(self, earlier: np.ndarray, rows: np.ndarray) -> None:
        distinct = len(np.unique(earlier, axis=0))
        is_rich = distinct == len(earlier) and (earlier != np.round(earlier)).any()
        for at, row in enumerate(earlier):
            self._votes.update(
                (np.flatnonzero((rows == row).all(axis=1)) + self._rows - at).tolist()
            )
        most = max(self._votes.values(), default=0)
        self.is_found |= distinct > _FEW and most >= (_FEW if is_rich else _MOST)
        newest = self._rows + len(rows) - _ROWS_KEPT
        self._votes = Counter({start: n for start, n in self._votes.items() if start >= newest})


def _as_rows(columns: RowArrays, names: list[str]) -> np.ndarray:
    return np.nan_to_num(np.column_stack([columns[name] for name in names]))
