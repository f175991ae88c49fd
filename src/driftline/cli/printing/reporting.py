"""Plain aligned tables for the terminal."""

import io
import math
import shutil
import sys
from collections.abc import Iterable, Sequence
from numbers import Integral, Real

from driftline._text import printable

_GAP = 2
_NARROWEST_WRAPPED = 24
_UNLIMITED = 1_000_000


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
    from rich.console import Console
    from rich.rule import Rule
    from rich.table import Table
    from rich.text import Text

    values = list(rows)
    cells = [[Text(format_cell(value)) for value in row] for row in (headings, *values)]
    table = Table(box=None, padding=(0, _GAP, 0, 0), pad_edge=False)
    for column, heading in enumerate(cells[0]):
        is_numeric = any(_is_number(row[column]) for row in values)
        table.add_column(
            heading,
            justify="right" if is_numeric else "left",
            min_width=min(_NARROWEST_WRAPPED, max(row[column].cell_len for row in cells)),
            overflow="fold",
        )
    table.add_row(*(Rule(characters="-") for _ in headings))
    for row in cells[1:]:
        table.add_row(*row)
    text = io.StringIO()
    console = Console(
        file=text,
        width=_UNLIMITED,
        color_system=None,
        force_terminal=False,
        force_jupyter=False,
        legacy_windows=False,
    )
    if width is not None:
        # A table too wide for the terminal runs over, as a number must not be cut.
        console.width = max(width, console.measure(table).minimum)
    console.print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, to_stderr: bool = False
) -> None:
    """Print a table, wrapped on a terminal and one line a row elsewhere."""
    stream = sys.stderr if to_stderr else sys.stdout
    width = shutil.get_terminal_size().columns if stream.isatty() else None
    print(format_table(headings, rows, width=width), file=stream)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
