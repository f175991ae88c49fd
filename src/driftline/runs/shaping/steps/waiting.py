"""The rows of a step that is still filling, which the next table may repeat or go on from."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftline.runs.shaping.carried import Carried, WaitingRow
from driftline.runs.shaping.table import joined
from driftline.tables import row_arrays
from driftline.tables.opening import Block, Table
from driftline.tables.row_arrays import RowArrays

# A row's age: it is from this table, from the last one that added to its step, or older.
NOW, RECENT, OLDER = range(3)
# So many rows alike, one after another, are no coincidence.
_SURE_RUN = 8


@dataclass(frozen=True)
class TimedRows:
    """`facts` has each row's series, step, instant, offset and age, and if its line was unended."""

    block: Block
    facts: RowArrays

    def __len__(self) -> int:
        return len(self.block)

    def take(self, which: Any) -> "TimedRows":
        return TimedRows(self.block.take(which), row_arrays.take(self.facts, which))

    def followed_by(self, later: "TimedRows") -> "TimedRows":
        facts = {name: np.append(own, later.facts[name]) for name, own in self.facts.items()}
        return TimedRows(joined([self.block, later.block]), facts)


def restored(carried: Carried, table: Table, numbers: dict[str, int]) -> TimedRows:
    rows = carried.waiting
    cells = dict(zip(carried.names, zip(*(row.cells for row in rows), strict=True), strict=False))
    data = {
        name: _like(table.sample.data[name], cells.get(name, [""] * len(rows)))
        for name in table.columns
    }
    facts = {
        "series": [numbers[row.key] for row in rows],
        "step": [carried.series[row.key].next_step for row in rows],
        "instant": [row.instant for row in rows],
        "offset": [row.offset for row in rows],
        "age": [RECENT if row.is_recent else OLDER for row in rows],
        "unended": [row.is_unended for row in rows],
    }
    block = Block(table.name, table.format, np.array([row.number for row in rows], int), data)
    return TimedRows(block, {name: np.array(values, np.int64) for name, values in facts.items()})


def to_carry(rows: TimedRows, keys: Sequence[str]) -> list[WaitingRow]:
    series, ages = rows.facts["series"], rows.facts["age"]
    is_recent = ages == np.where(np.isin(series, series[ages == NOW]), NOW, RECENT)
    columns = (
        rows.block.rows,
        rows.facts["instant"],
        rows.facts["offset"],
        is_recent,
        rows.facts["unended"] > 0,
    )
    return list(
        map(
            WaitingRow,
            [keys[number] for number in series.tolist()],
            *(column.tolist() for column in columns),
            map(list, _cells(rows.block)),
        )
    )


def without_repeats(rows: TimedRows, firsts: Sequence[int | None]) -> TimedRows:
    """Rows of this table replace those that waited with the same time.

    Only at a series' first instant in the table, of `firsts`, may they be further rows instead,
    as when receipts bear just a date. There the cells decide.
    """
    ages = rows.facts["age"]
    if ages.all() or not ages.any():
        return rows
    places: dict[tuple[int, int], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    facts = (rows.facts[name].tolist() for name in ("series", "instant", "age"))
    for index, (series, instant, age) in enumerate(zip(*facts, strict=True)):
        places[series, instant][age == NOW].append(index)
    kept = np.ones(len(rows), bool)
    order = np.arange(len(rows))
    for (series, instant), (old, new) in places.items():
        if not old or not new:
            continue
        start = 0
        if instant == firsts[series]:
            before, now = (_cells(rows.block.take(each)) for each in (old, new))
            unended = len(old) - 1 if rows.facts["unended"][old[-1]] else -1
            start = _repeat_start(
                before, now, recent=int((ages[old] == OLDER).sum()), unended=unended
            )
        kept[old[start : start + len(new)]] = False
        order[old[start + len(new) :]] += len(rows)
    return rows.take(np.flatnonzero(kept)[np.argsort(order[kept])])


def _repeat_start(
    old: list[tuple[str, ...]], new: list[tuple[str, ...]], *, recent: int, unended: int
) -> int:
    """Which of the `old` rows the `new` begin with; `len(old)` if they follow them all."""
    for start in range(len(old)):
        shared = min(len(old) - start, len(new))
        is_whole = start in (0, recent) and shared == len(old) - start
        if (is_whole or shared >= _SURE_RUN) and all(
            _is_same(old[start + at], new[at], may_be_cut=start + at == unended)
            for at in range(shared)
        ):
            return start
    return len(old)


def _is_same(old: tuple[str, ...], new: tuple[str, ...], *, may_be_cut: bool) -> bool:
    return old == new or (may_be_cut and old[:-1] == new[:-1] and new[-1].startswith(old[-1]))


def _cells(block: Block) -> list[tuple[str, ...]]:
    return list(zip(*map(block.cells, block.data), strict=True))


def _like(example: np.ndarray, cells: Sequence[str]) -> np.ndarray:
    """In the type of the table's own column, if they fit it."""
    if example.dtype != object:
        with suppress(ValueError, OverflowError):
            return np.array([cell or "nan" for cell in cells]).astype(example.dtype)
    return np.array(cells, dtype=object)
