"""A last line without a line end, which may be whole or half written: 12.3 could become 12.345.

A state must never learn such a line wrongly. Its row is answered as if its target were still
empty, and so is learned from a later table that has it whole.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from driftline.storage.lines import unread_line_note
from driftline.storage.tables import Block, Table
from driftline.stream.job import Job
from driftline.stream.ledger import Ledger
from driftline.stream.roles import faults


class LastLine:
    """Only its last cell is in doubt, as the reader skips a line that lacks cells."""

    def __init__(self, job: Job, table: Table, features: tuple[str, ...], ledger: Ledger) -> None:
        self._job, self._table, self._ledger = job, table, ledger
        self._column = table.columns[-1]
        self._matters = self._column in (job.target, *features, *job.label_columns)
        self._row: Block | None = None
        self._cell_above = ""
        self.warnings: list[str] = []

    def without(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """The rows whose lines have ended."""
        for block in blocks:
            whole = block
            if block.rows[-1] == self._table.unended_row:
                whole, self._row = block.take(slice(-1)), block.take([-1])
            if len(whole):
                self._cell_above = whole.take([-1]).cells(self._column)[0]
                yield whole

    def made_safe(self, read: Callable[[Block], Any]) -> Iterator[Block]:
        """The row that `without` held back, unless `read` refuses it or its place is in doubt."""
        row, target = self._row, self._job.target
        if row is None:
            return
        if not self._matters:
            yield row
            return
        blanked = replace(row, data=row.data | {target: np.array([""], dtype=object)})
        cell = row.cells(self._column)[0]
        if self._may_be_misplaced(cell) or faults(blanked, read):
            line = (row.format.separator or ",").join(row.cells(name)[0] for name in row.data)
            row.format.notes["last line"] = unread_line_note(line, may_be_whole=True)
            return
        row.format.notes.pop("last line", None)
        if not row.format.missing.covers(row.cells(target)[0]):
            self.warnings.append(
                f"the last line has no line end and may be half written, so its {target!r} is "
                "not learned yet; if it is whole, add a line end and run again"
            )
        yield blanked

    def _may_be_misplaced(self, cell: str) -> bool:
        if self._column == self._job.by:
            key = cell.strip()
            return [each.key for each in self._ledger.accounts if each.key.startswith(key)] != [key]
        return self._column in self._job.time and len(cell) < len(self._cell_above)
