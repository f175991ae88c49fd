"""What must hold for any bytes at all. The fuzzer searches for a break, and the tests replay some.

A reader may refuse its input, but only with a ValueError of its own, in one line.
"""

import io
import json
import math
import sys
import traceback
import warnings
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest import mock

import numpy as np

from driftline.runs.shaping.stage import shaped
from driftline.streams.predictions.job import PredictJob
from driftline.tables.cells.column_format import ColumnFormat, Missing
from driftline.tables.opening import Block, ReadOptions, TableFormat, open_table
from driftline.tables.times.stamps import StampFormat

SHAPES = (
    {},
    {"sort": True},
    {"aggregate": "sum"},
    {"aggregate": "last", "gaps": "zero", "sort": True},
    {"long": ("k", "v")},
    {"long": ("k", "v"), "aggregate": "mean", "skip_bad_lines": True},
    {"wide": True},
    {"aggregate": "count", "skip_bad_lines": True},
)


@contextmanager
def may_be_refused():
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        try:
            yield
        except ValueError as error:
            origin = traceback.extract_tb(error.__traceback__)[-1]
            assert "driftline" in origin.filename, error
            assert origin.line.startswith("raise"), error
            assert "\n" not in str(error), error


@contextmanager
def opened(data, saved=None, **options):
    with (
        mock.patch.object(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(data))),
        open_table("-", ReadOptions(**options), saved) as table,
    ):
        yield table


def read_all(table, size):
    rows = []
    for block in table.blocks(size):
        for name, kind in table.format.kinds.items():
            (block.numbers if kind in ("number", "empty") else block.texts)(name)
        rows += zip(*map(block.cells, table.columns), strict=True)
    return rows


def table(data):
    """The rows do not depend on the size of a block, and the format can be saved."""
    with may_be_refused(), opened(data) as first, opened(data) as second:
        assert read_all(first, 2) == read_all(second, 1000)
        tree = json.loads(json.dumps(first.format.to_tree()))
        assert TableFormat.from_tree(tree) == first.format


def numbers(data):
    """The quick way through a column gives what the careful one gives for each cell."""
    cells = data.decode(errors="replace").split("\n")
    column = ColumnFormat.decide(np.array(cells, dtype=object), Missing())
    quick = column.plain_numbers(cells)
    with may_be_refused():
        careful = [column.number(cell, Missing(), "x") for cell in cells]
        for own, other in zip(careful, careful if quick is None else quick, strict=True):
            assert own == other or (math.isnan(own) and math.isnan(other))


def times(data):
    """A time that was read can be written, and then reads as the same time."""
    names, *rows = (line.split(";") for line in data.decode(errors="replace").split("\n"))
    if not rows or {len(row) for row in rows} != {len(set(names))} or len(set(names)) < len(names):
        return
    sample = block_of(names, rows)
    with may_be_refused():
        form = StampFormat.decide(sample, tuple(names))
        instants, offsets, _ = form.parse(sample)
        written = form.of_steps(1)
        again = block_of(form.columns, list(map(written.cells, instants, offsets)))
        if len(names) == 1 and form.is_calendar:
            assert written.parse(again).instants.tolist() == instants.tolist()


def block_of(names, rows):
    data = dict(zip(names, np.array(rows, dtype=object).T, strict=True))
    form = TableFormat("text", ReadOptions())
    form.decide_columns(data, None)
    return Block("cells", form, np.arange(1, len(rows) + 1), data)


def shaping(data):
    """The first byte chooses the shape. What a first run saves, a second can go on from."""
    choice = data[0] if data else 0
    options = SHAPES[choice % len(SHAPES)]
    names = {"target": "value"} if "wide" in options else {"target": "y", "time": ("t",)}
    job = PredictJob(**names, by="s" if choice & 8 else None)
    saved = form = None
    for _ in range(2):
        with may_be_refused(), ExitStack() as cleanup:
            source = cleanup.enter_context(opened(data[1:], form, **options))
            result, job = shaped(source, job, saved, cleanup, resumable=bool(choice & 16))
            read_all(result, 1000)
            saved = {"format": result.format.to_tree(), "intake": {"stamps": None}}
            form = TableFormat.from_tree(saved["format"])


PROPERTIES = {each.__name__: each for each in (table, numbers, times, shaping)}

_RECEIPTS = b"t,s,y\n2024-04-01,a,1\n2024-04-01,b,2\n2024-04-02,a,3\n2024-04-05,a,4\n"
_TAGS = b"t,s,k,v\n1,a,x,1\n1,a,y,2\n2,a,x,on\n3,a,y,4\n4,a,y,5\n"
SEEDS = {
    "table": [
        b'Export\n\nwhen;flow;note\n;m3/h;\n01.02.2024;1,5;"a\nb"\n02.02.2024;2,5;c\nTotal;4;\n',
        b"# x y\n1 2\n3 4\n5 6",
        b'{"a": 1, "b": "x"}\n{"a": null, "c": [1]}\n',
        "a\tb\r\n1\té\r\n".encode("utf-16"),
        b"Area,2001,2002,2003\nA,1,2,3\n",
    ],
    "numbers": [b"1.5\n-2e3\n", b"1.234,5\n(7)\nNA", b"$1.2M\n$300K", b"12 kg\n5 kg"],
    "times": [
        b"t\n2024-01-31T18:30:00.5+01:00\n2024-02-01 00:00Z",
        b"t\n31/01/24 6:30 PM\n1/2/24",
        b"week\n2020-W53\nKW 1/2021",
        b"t\nJan-16\nFeb-16",
        b"t\n202352\n202401",
        b"t\n1706725800\n1706725860.5",
        b"d;h\n5.2.2024;00:00 - 01:00\n5.2.2024;01:00 - 02:00",
        b"year;month;day;hour\n2016;3;5;7",
    ],
    "shaping": [
        bytes([choice]) + (b"s,2001,2002,2003\na,1,2,3\n" if "wide" in shape else rows)
        for choice, shape in enumerate(SHAPES * 4)
        for rows in [_TAGS if "long" in shape else _RECEIPTS]
    ],
}
