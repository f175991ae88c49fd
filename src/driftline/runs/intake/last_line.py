"""A last line without a line end, which may be whole or half written: 12.3 could become 12.345.

Its target is not learned while a later table may still complete it. The state keeps the line, and
takes it as whole once a table goes on without repeating it.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from driftline.runs.intake.roles import faults
from driftline.streams.fleets.ledger import Ledger
from driftline.streams.job import Job
from driftline.streams.keys import split_key
from driftline.tables.opening import Block, Table
from driftline.tables.sources.lines import unread_line_note

# The `table_row` of a kept line, which is no row of the table in hand.
KEPT_ROW = 0


@dataclass
class KeptLine:
    """`after` is the place of its series' previous row in its table, if there was one."""

    cells: dict[str, str]
    row: int
    after: list[int] | None

    def is_completed_by(self, row: Block) -> bool:
        return all(row.cells(name)[0].startswith(self.cells.get(name, "")) for name in row.data)

    def as_row_of(self, table: Table) -> Block:
        data = {name: np.array([self.cells.get(name, "")], dtype=object) for name in table.columns}
        return Block("the table before", table.format, np.array([KEPT_ROW]), data)


class LastLine:
    """Only its last cell is in doubt, as the reader skips a line that lacks cells."""

    def __init__(
        self,
        job: Job,
        table: Table,
        features: tuple[str, ...],
        ledger: Ledger,
        saved: dict[str, Any] | None,
    ) -> None:
        self._job, self._table, self._ledger = job, table, ledger
        self._column = table.columns[-1]
        self._matters = self._column in (
            *job.targets,
            job.weight_column,
            *features,
            *job.label_columns,
        )
        self._cell_above = ""
        # Once a writer is known to end its lines, one without an end is most likely half written.
        self._ends_lines = bool(saved and saved["ends_lines"])
        self.kept = KeptLine(**saved["kept"]) if saved and saved["kept"] else None
        self.row: Block | None = None
        self.warnings: list[str] = []

    def to_tree(self) -> dict[str, Any]:
        return {"ends_lines": self._ends_lines, "kept": self.kept and asdict(self.kept)}

    def without(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """The rows whose lines have ended. Any other becomes `row`."""
        for block in blocks:
            whole = block
            if block.rows[-1] == self._table.unended_row:
                whole, self.row = block.take(slice(-1)), block.take([-1])
            if len(whole):
                self._cell_above = whole.take([-1]).cells(self._column)[0]
                yield whole
        self._ends_lines |= self._table.ends_line

    def release(self) -> KeptLine | None:
        """Give up the kept line, whose writer has turned out to leave last lines unended."""
        kept, self.kept = self.kept, None
        self._ends_lines &= kept is None
        return kept

    def made_safe(self, row: Block, read: Callable[[Block], Any]) -> Block | None:
        """What can be answered of `row` now: all of it, all but its target, or nothing."""
        if not self._matters:
            return row
        targets = self._job.targets
        blanked = replace(row, data=row.data | dict.fromkeys(targets, np.array([""], dtype=object)))
        is_awaited = self._ends_lines and not self._table.live
        if (
            is_awaited
            or self._may_be_misplaced(row.cells(self._column)[0])
            or faults(blanked, read)
        ):
            line = (row.format.separator or ",").join(row.cells(name)[0] for name in row.data)
            row.format.notes["last line"] = unread_line_note(line, may_be_whole=True)
            return None
        row.format.notes.pop("last line", None)
        if given := [name for name in targets if not row.format.missing.covers(row.cells(name)[0])]:
            self.warnings.append(
                f"the last line has no line end and may be half written, so its {given[-1]!r} is "
                "not learned yet; it will be once the line has ended, or another table follows"
            )
        return blanked

    def _may_be_misplaced(self, cell: str) -> bool:
        if self._column in (names := self._job.keys):
            key, place = cell.strip(), names.index(self._column)
            keys = {split_key(each.key, len(names))[place] for each in self._ledger.accounts}
            return bool(keys) and [each for each in keys if each.startswith(key)] != [key]
        return self._column in self._job.time and len(cell) < len(self._cell_above)
