"""Plain aligned tables for the terminal."""

import math
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from numbers import Integral, Real

from rich.cells import cell_len

from driftline._text import printable

_GAP = "  "
_NARROWEST_WRAPPED = 24


def format_cell(value: object) -> str:
    """Whole numbers in full, others to four significant digits, and a dash for what is missing."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return "-"
    if not _is_number(value):
        return printable(str(value))
    if isinstance(value, Integral):
        return f"{int(value):,}"
    assert isinstance(value, Real)
    number = float(value)
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e12 else f"{number:.4g}"


def format_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, width: int | None = None
) -> str:
    """Columns of numbers go right and others left. Long text wraps to fit `width` if it can."""
    values = list(rows)
    numeric = [any(_is_number(row[column]) for row in values) for column in range(len(headings))]
    cells = [[format_cell(value) for value in row] for row in (headings, *values)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    if width is not None:
        _narrow(widths, numeric, width)
    cells.insert(1, ["-" * size for size in widths])
    return "\n".join(line for row in cells for line in _lines(row, widths, numeric))


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, to_stderr: bool = False
) -> None:
    """Print a table, wrapped on a terminal and one line a row elsewhere."""
    stream = sys.stderr if to_stderr else sys.stdout
    width = shutil.get_terminal_size().columns if stream.isatty() else None
    print(format_table(headings, rows, width=width), file=stream)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _narrow(widths: list[int], numeric: list[bool], width: int) -> None:
    text_columns = [column for column in range(len(widths)) if not numeric[column]]
    while text_columns and sum(widths) + len(_GAP) * (len(widths) - 1) > width:
        widest = max(text_columns, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST_WRAPPED:
            return
        widths[widest] -= 1


def _lines(row: list[str], widths: list[int], numeric: list[bool]) -> Iterable[str]:
    wrapped = [
        [cell] if cell_len(cell) <= size else textwrap.wrap(cell, size)
        for cell, size in zip(row, widths, strict=True)
    ]
    for pieces in zip_longest(*wrapped, fillvalue=""):
        yield _GAP.join(map(_pad, pieces, widths, numeric)).rstrip()


def _pad(text: str, size: int, right: bool) -> str:
    spaces = " " * (size - cell_len(text))
    return spaces + text if right else text + spaces
