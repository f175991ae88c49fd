"""Sheets of xlsx workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from typing import IO, Any

from driftline._checks import suggestion
from driftline._extras import require
from driftline._text import listed
from driftline.tables.cells.kinds import is_value
from driftline.tables.cells.typed import as_cell
from driftline.tables.format import TableFormat
from driftline.tables.header import Record, filled, find_heading
from driftline.tables.limits import LAYOUT_LINES, check_width
from driftline.tables.records import Body, RowReader
from driftline.tables.sources.formulas import may_be_uncalculated, without_uncalculated


def read_workbook(
    name: str, file: IO[bytes], form: TableFormat, saved: TableFormat | None, cleanup: ExitStack
) -> RowReader:
    openpyxl = require("openpyxl", extra="xlsx", purpose="Reading xlsx")

    def load(*, data_only: bool) -> Any:
        with _reading(name):
            book = openpyxl.load_workbook(
                file, read_only=True, data_only=data_only, keep_links=False
            )
        return cleanup.enter_context(closing(book))

    sheet = _choose_sheet(name, load(data_only=True).worksheets, form)
    rows = _rows(sheet)
    with _reading(name):
        has_doubts = may_be_uncalculated(file)
    if has_doubts:
        formulas = _rows(load(data_only=False)[sheet.title], values_only=False)
        rows = without_uncalculated(rows, formulas, form)
    line = form.options.header
    records = cleanup.enter_context(closing(_records(name, rows)))
    head = list(islice(records, (line or 0) + LAYOUT_LINES))
    if (line or 0) > len(head):
        raise ValueError(f"`header={line}`: {name} has only {len(head)} rows")
    width = max(map(len, head), default=0)
    check_width(name, width)
    head = [[*record, *[""] * (width - len(record))] for record in head]
    named = False if line == 0 or (saved and not saved.has_header) else None
    heading = find_heading(head, header=line - 1 if line else None, named=named)
    if above := heading.start if heading.header is None else heading.header:
        form.notes["above"] = f"{above:,} row{'s' * (above > 1)} above the table skipped"
    body = Body(name, head, heading, form)
    return RowReader(body.names, body.rows(chain(head[heading.start :], records)))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """openpyxl warns of styles that it drops, and meets damage with errors of many types."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        try:
            yield
        except Exception as error:
            raise ValueError(
                f"{name} is not a whole xlsx workbook ({error}); if it is a zip archive, unpack it"
            ) from None


def _choose_sheet(name: str, sheets: list[Any], form: TableFormat) -> Any:
    """The sheet asked for, or else the first visible one that holds rows of values."""
    by_title = {sheet.title: sheet for sheet in sheets}
    wanted = form.options.sheet
    if wanted is not None and wanted not in by_title:
        hint = suggestion(wanted, by_title) or f"; it has {listed(by_title)}"
        raise ValueError(f"`sheet`: {name} has no sheet {wanted!r}{hint}")
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if wanted is None and not visible:
        raise ValueError(f"{name} holds no table")
    if wanted is not None:
        return by_title[wanted]
    if len(visible) == 1:
        return visible[0]
    chosen = next((sheet for sheet in visible if _holds_values(name, sheet)), visible[0])
    others = listed([sheet.title for sheet in visible if sheet is not chosen])
    form.notes["sheet"] = f"sheet {chosen.title!r} was read; pass `sheet` for {others}"
    return chosen


def _holds_values(name: str, sheet: Any) -> bool:
    with closing(_records(name, _rows(sheet))) as records:
        head = list(islice(records, LAYOUT_LINES))
    rows = [record for record in head if filled(record)]
    return sum(any(map(is_value, record)) for record in rows) > max(1, len(rows) // 2)


def _rows(sheet: Any, *, values_only: bool = True) -> Iterator[Any]:
    # Some programs record a sheet's size wrongly, which would cut it short.
    sheet.reset_dimensions()
    return iter(sheet.iter_rows(values_only=values_only))


def _records(name: str, rows: Iterator[Any]) -> Any:
    while True:
        with _reading(name):
            batch = list(islice(rows, LAYOUT_LINES))
        if not batch:
            return
        yield from map(_trimmed, batch)


def _trimmed(values: tuple[Any, ...]) -> Record:
    """A row without the formatted but empty cells at its end."""
    end = len(values)
    while end and values[end - 1] is None:
        end -= 1
    return [as_cell(value) for value in values[:end]]
