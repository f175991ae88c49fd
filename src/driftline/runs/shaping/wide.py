"""`wide`: a column for each date becomes the columns `time` and `value`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from driftline._text import listed
from driftline.runs.shaping.carried import Carried
from driftline.runs.shaping.table import Part, ShapedFormat, ShapedTable
from driftline.tables.limits import SAMPLE_CELLS
from driftline.tables.opening import Block, Table
from driftline.tables.times.headings import time_headings

TIME, VALUE = "time", "value"
_CELLS_AT_ONCE = 16_384


def melted(table: Table, carried: Carried) -> ShapedTable:
    times = time_headings(table.columns)
    if not times:
        raise ValueError(
            f"`wide` needs columns that are named by dates, and {table.name} has "
            f"{listed(table.columns)}; if the names are on another line, pass `header`"
        )
    labels = [name for name in table.columns if name not in times]
    if taken := {TIME, VALUE} & set(labels):
        raise ValueError(f"`wide` makes a column {min(taken)!r}, but {table.name} has one already")
    form = ShapedFormat.over(table.format)
    form.notes["wide"] = f"{len(times):,} columns of dates became {TIME} and {VALUE}"

    def melt(block: Block) -> Block:
        for row in set(table.format.bad_rows).intersection(block.rows.tolist()):
            form.warnings[f"row {row}"] = f"left out: {table.format.bad_rows.pop(row)}"
            block = block.take(block.rows != row)
        data = {name: np.repeat(block.data[name], len(times)) for name in labels}
        data[TIME] = np.tile(np.array(list(times.values()), dtype=object), len(block))
        data[VALUE] = np.array([block.cells(name) for name in times], dtype=object).T.ravel()
        return Block(block.name, form, np.repeat(block.rows, len(times)), data)

    sample = melt(table.sample.take(slice(max(1, SAMPLE_CELLS // 10 // len(times)))))
    form.decide_columns(sample.data, replace(table.format, columns=carried.columns))
    form.columns |= {name: table.format.columns[name] for name in labels}
    carried.columns = {name: form.columns[name] for name in (TIME, VALUE)}
    form.carried = lambda: carried

    def parts(stop: Callable[[], bool]) -> Iterator[Part]:
        for block in table.blocks(max(1, _CELLS_AT_ONCE // len(times)), stop=stop):
            yield melt(block), None

    return ShapedTable(table, form, parts)
