"""A forecast's rows on their way to the grid."""

import numpy as np

from driftline.numerics.arrays import Floats, Integers
from driftline.streams.job import SeriesRows
from driftline.streams.row_buffer import RowBuffer
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays


def through_last_value(rows: RowBuffer) -> int:
    """How many rows there are up to the last that has a value."""
    return int(np.flatnonzero(~np.isnan(rows.facts["target"])).max(initial=-1)) + 1


def buffered(rows: SeriesRows) -> RowBuffer:
    facts = {"instant": rows.instants, "tie": rows.ties, "offset": rows.offsets}
    return RowBuffer(facts | {"target": rows.targets}, rows.features)


def merged(ahead: RowBuffer, seen: RowBuffer, new: RowBuffer) -> RowBuffer:
    """The rows in order. One that is seen again replaces the one held, inputs and all."""
    rows = ahead.followed_by(seen).followed_by(new)
    if not len(seen):
        return rows
    places = np.column_stack([rows.facts["instant"], rows.facts["tie"]])
    return rows[len(rows) - 1 - np.unique(places[::-1], axis=0, return_index=True)[1]]


def on_grid(rows: RowBuffer, positions: Integers, size: int) -> tuple[Floats, RowArrays]:
    """The values and inputs of steps 0 to `size` − 1, each from its first row that has a value."""
    targets = rows.facts["target"]
    if len(positions) == size and (positions == np.arange(size)).all():
        return targets, dict(rows.features)
    inside = np.flatnonzero((positions >= 0) & (positions < size))
    inside = inside[np.argsort(np.isnan(targets[inside]), kind="stable")]
    places, firsts = np.unique(positions[inside], return_index=True)

    def spread(values: np.ndarray) -> np.ndarray:
        grid = row_arrays.blank_like(values, size)
        grid[places] = values[inside[firsts]]
        return grid

    return spread(targets), {name: spread(values) for name, values in rows.features.items()}
