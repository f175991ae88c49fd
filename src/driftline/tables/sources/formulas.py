"""Formulas that no spreadsheet has calculated, as XlsxWriter saves them: each holds 0."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from driftline.tables.format import TableFormat
from driftline.tables.limits import LAYOUT_LINES

Row = tuple[Any, ...]

_ASKS_FOR_CALCULATION = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
_FORMULA = re.compile(rb"<(\w+:)?f[ >]")


def may_be_uncalculated(file: IO[bytes]) -> bool:
    """Whether the workbook has formulas, and asks whoever opens it to calculate them."""
    with zipfile.ZipFile(file) as archive:
        parts = archive.namelist()

        def holds(folder: str, mark: re.Pattern[bytes]) -> bool:
            return any(_holds(archive, part, mark) for part in parts if part.startswith(folder))

        return holds("xl/workbook", _ASKS_FOR_CALCULATION) and holds("xl/worksheets/", _FORMULA)


def _holds(archive: zipfile.ZipFile, part: str, mark: re.Pattern[bytes]) -> bool:
    with archive.open(part) as stream:
        before = b""
        while chunk := stream.read(1 << 20):
            if mark.search(before + chunk):
                return True
            before = chunk[-32:]
    return False


def without_uncalculated(
    values: Iterable[Row], formulas: Iterable[Row], form: TableFormat
) -> Iterator[Row]:
    """A formula's 0 is missing, unless others in its column show that values were saved."""
    rows = zip(values, formulas, strict=False)
    head = list(islice(rows, LAYOUT_LINES))
    calculated = {at for row, written in head for at in _formulas(written) if row[at]}
    count = 0
    for row, written in chain(head, rows):
        places = _formulas(written)
        calculated.update(at for at in places if row[at])
        if blank := {at for at in places if at not in calculated or row[at] is None}:
            count += len(blank)
            form.warnings["formulas"] = (
                f"formulas read as missing, as they were never calculated: {count:,}; open the "
                "workbook in a spreadsheet and save it"
            )
            row = tuple(None if at in blank else value for at, value in enumerate(row))
        yield row


def _formulas(row: Row) -> list[int]:
    return [at for at, cell in enumerate(row) if cell.data_type == "f"]
