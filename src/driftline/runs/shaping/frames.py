"""The copied columns of a reshaped frame's output, in the types that the frame has."""

from typing import Any

import narwhals as nw
import numpy as np

from driftline.tables.header import column_names
from driftline.tables.opening import Block, Table
from driftline.tables.sources.frames import series_cells, with_index


def label_series(native: Any, table: Table, column: str, cells: np.ndarray) -> Any:
    """A Narwhals series. It holds text if the frame has no type for all these `cells`."""
    frame, _ = with_index(native)
    backend = nw.get_native_namespace(frame)
    texts = nw.new_series(column, cells.tolist(), nw.String, backend=backend)
    places = {
        name: place
        for place, name in column_names(frame.columns, [[0] * len(frame.columns)]).items()
    }
    if column not in places:
        return texts
    own = nw.maybe_reset_index(frame[:, places[column]])
    if table.stamps and table.stamps.columns == (column,) and own.dtype in (nw.Date, nw.Datetime):
        block = Block(table.name, table.format, np.zeros(len(cells), int), {column: cells})
        instants, offsets, _ = table.stamps.parse(block)
        zone = getattr(own.dtype, "time_zone", None)
        moments = (instants if zone else instants + offsets).astype("datetime64[us]")
        times = nw.new_series(column, moments, backend=backend)
        if zone:
            return times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return times.dt.date() if own.dtype == nw.Date else times
    written = Block(table.name, table.format, np.arange(len(own)), {column: series_cells(own)})
    rows = {cell.strip(): row for row, cell in enumerate(written.cells(column))}
    found = [rows.get(cell.strip()) for cell in cells.tolist()]
    return texts if None in found else nw.maybe_reset_index(own[np.array(found, int)])
