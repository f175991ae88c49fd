"""A table of labels, each for the row of an id or for the row nearest a time."""

import math
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from driftline._text import listed
from driftline.runs.intake.roles import Problems, faults, read_leniently
from driftline.runs.intake.targets import read_targets
from driftline.streams.job import Job
from driftline.streams.keys import join_key
from driftline.tables.cells.column_format import ColumnFormat
from driftline.tables.header import header_spelling
from driftline.tables.opening import Block, ReadOptions, Table, frame_table, open_table
from driftline.tables.options import SKIP_ADVICE
from driftline.tables.row_arrays import RowArrays
from driftline.tables.times.stamps import StampFormat

# An id, or a series' key and an instant.
Address = str | tuple[str, int]
# By address, and by the target's place among the job's.
Labels = dict[tuple[Address, int], float]

_BLOCK_ROWS = 16_384


class LabelTable:
    """The last line for an address stands, and an empty one retracts its labels.

    A line that brings one target says nothing of the others. The table must have the columns of
    the `required` targets, and of one at least.
    """

    def __init__(
        self,
        source: Any,
        job: Job,
        stamps: StampFormat | None,
        options: ReadOptions,
        required: tuple[str, ...] = (),
    ) -> None:
        self._source, self._job, self._stamps, self._required = source, job, stamps, required
        self._options = ReadOptions(missing=options.missing, skip_bad_lines=options.skip_bad_lines)
        self._version: tuple[int, int] | None = None
        self._known: Labels = {}
        self.warnings: dict[str, None] = {}

    def news(self) -> Labels:
        """The labels that differ from those last read. A file is read again once it has changed."""
        is_path = isinstance(self._source, str | Path)
        status = Path(self._source).stat() if is_path else None
        version = (status.st_mtime_ns, status.st_size) if status else (0, 0)
        if version == self._version:
            return {}
        with ExitStack() as cleanup:
            if is_path:
                table = cleanup.enter_context(open_table(self._source, self._options))
            else:
                table = frame_table(self._source, self._options)
            labels = self._read(table)
        known, self._known, self._version = self._known, labels, version
        return {k: v for k, v in labels.items() if k not in known or repr(known[k]) != repr(v)}

    def _read(self, table: Table) -> Labels:
        job, labels, targets = self._job, Labels(), self._targets(table)
        name = job.id_column and header_spelling(job.id_column, table.columns)
        by_id = name in table.columns
        if not by_id and self._stamps is None:
            raise ValueError(
                f"`labels` needs `id` or `time`, to name a column that {table.name} shares with "
                f"the rows; it has {listed(table.columns)}"
            )
        stamps = None if by_id or not len(table.sample) else self._stamp_format(table)

        def read(block: Block) -> RowArrays:
            instants = {} if stamps is None else {"instant": stamps.parse(block).instants}
            values = [read_targets(job.members[at], block, name) for at, name in targets.items()]
            return {"values": np.column_stack(values)} | instants

        for block in table.blocks(_BLOCK_ROWS):
            rows = enumerate(block.rows.tolist())
            torn = table.format.bad_rows
            problems: Problems = {at: torn.pop(row) for at, row in rows if row in torn}
            sound = np.setdiff1d(np.arange(len(block)), list(problems))
            columns = read_leniently(block, sound, read, problems)
            addresses: list[Address]
            if by_id:
                addresses = [cell.strip() for cell in block.cells(str(name))]
            else:
                cells = [map(str.strip, block.cells(self._column(table, by))) for by in job.keys]
                keys = list(map(join_key, zip(*cells, strict=True))) or [""] * len(block)
                addresses = list(zip(keys, columns["instant"].tolist(), strict=True))
            for at, values in enumerate(columns["values"].tolist()):
                if at not in problems:
                    line = {(addresses[at], k): v for k, v in zip(targets, values, strict=True)}
                    labels |= {k: v for k, v in line.items() if not math.isnan(v)} or line
                elif self._options.skip_bad_lines:
                    self.warnings[f"skipped {problems[at]}"] = None
                else:
                    raise ValueError(f"{problems[at]}{SKIP_ADVICE}")
        return labels

    def _targets(self, table: Table) -> dict[int, str]:
        """The table's column for each target that it has."""
        spelt = [header_spelling(name, table.columns) for name in self._job.targets]
        found = {index: name for index, name in enumerate(spelt) if name in table.columns}
        for name in self._required if found else self._job.targets:
            self._column(table, name)
        return found

    def _stamp_format(self, table: Table) -> StampFormat:
        """The rows' own format if it reads the labels' times, as few dates may not show theirs."""
        job, own = self._job, self._stamps
        assert own is not None
        columns = tuple(header_spelling(name, table.columns) for name in own.columns)
        if not set(columns) <= set(table.columns):
            timed = [name for name, kind in table.format.kinds.items() if kind == "stamp"]
            columns = (timed[0] if len(timed) == 1 else self._column(table, own.columns[0]),)
        alike = replace(own, columns=columns)
        if 2 * len(faults(table.sample, alike.parse)) < len(table.sample):
            return alike
        found = StampFormat.decide(table.sample, columns, None, job.time_zone)
        if not found.counts_like(own):
            raise ValueError(
                f"`labels`: {table.name} has {found.describe()[0]}, but the rows have "
                f"{own.describe()[0]}; write them alike, or pass `time_zone`"
            )
        return found

    @staticmethod
    def _column(table: Table, name: str) -> str:
        if (spelt := header_spelling(name, table.columns)) not in table.columns:
            raise ValueError(
                f"`labels`: {table.name} has no column {name!r}; it has {listed(table.columns)}"
            )
        return spelt


class WithEmptyTargets:
    """A table without these targets' columns, as if those stood first and were empty."""

    def __init__(self, table: Table, targets: tuple[str, ...]) -> None:
        self._table, self.absent = table, targets
        for target in targets:
            table.format.columns.setdefault(target, ColumnFormat("empty"))
        self.columns, self.sample = (*targets, *table.columns), self._widened(table.sample)

    def blocks(self, size: int, **options: Any) -> Any:
        return map(self._widened, self._table.blocks(size, **options))

    def _widened(self, block: Block) -> Block:
        empty = {target: np.full(len(block), np.nan) for target in self.absent}
        return replace(block, data=empty | block.data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._table, name)
