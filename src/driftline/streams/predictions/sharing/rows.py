"""The rows that series lend, and their saved form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any

import numpy as np

from driftline.features.rows import LARGEST_VALUE
from driftline.state.checked import Saved
from driftline.state.shapes import FARTHEST
from driftline.streams.saved_shapes import check_features
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays

Place = tuple[int, int, int]  # a series' number, an instant and a tie

_WHOLE = ("series", "instant", "tie", "step", "known", "serial")
_LABELS = ("label", "offered", "joined")


@dataclass(slots=True)
class LentRow:
    series: int
    instant: int
    tie: int
    step: int  # the instants that its series had had since it began to lend
    known: int  # its series' latest instant when the label could first be used
    serial: int  # labels that had been lent by then
    label: float
    offered: float  # as in the event log
    joined: float
    features: dict[str, Any]  # only those that it has

    @property
    def place(self) -> Place:
        return self.series, self.instant, self.tie


def marked(name: str, *, is_text: bool) -> str:
    """A column that later turns out to be text is another feature."""
    return f"{'text' if is_text else 'number'} {name}"


def cells_at(columns: RowArrays, at: int) -> dict[str, Any]:
    cells = ((name, column.item(at)) for name, column in columns.items())
    return {name: cell for name, cell in cells if cell is not None and cell == cell}


def feature_columns(rows: Sequence[LentRow]) -> RowArrays:
    examples = {name: cell for row in rows for name, cell in row.features.items()}
    return {
        name: np.array(
            [row.features.get(name) for row in rows], object if type(cell) is str else float
        )
        for name, cell in sorted(examples.items())
    }


def rows_to_tree(rows: Sequence[LentRow]) -> dict[str, Any]:
    whole = [[getattr(row, name) for name in _WHOLE] for row in rows]
    labels = [[getattr(row, name) for name in _LABELS] for row in rows]
    return {
        "facts": np.array(whole, np.int64).reshape(-1, len(_WHOLE)),
        "labels": np.array(labels, float).reshape(-1, len(_LABELS)),
        "features": row_arrays.to_tree(feature_columns(rows)),
    }


def read_rows(saved: Saved) -> list[LentRow]:
    facts = saved["facts"].array(np.int64, None, len(_WHOLE), within=(-FARTHEST, FARTHEST)).tolist()
    labels = saved["labels"].array(np.float64, len(facts), len(_LABELS))
    check_features(saved["features"], len(facts))
    columns = row_arrays.from_tree(saved["features"].value)
    for name, column in columns.items():
        kind = marked("", is_text=column.dtype == object)
        saved["features"].require(name.startswith(kind), "are of another kind")
    for values in (labels, *(each for each in columns.values() if each.dtype != object)):
        saved.require(not (np.abs(values) > LARGEST_VALUE).any(), "holds too large a value")
    fields = enumerate(zip(facts, labels.tolist(), strict=True))
    return list(
        starmap(LentRow, ((*whole, *own, cells_at(columns, at)) for at, (whole, own) in fields))
    )


def is_labelled(row: LentRow) -> bool:
    return not math.isnan(row.label)
