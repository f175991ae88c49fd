"""A database's table that moves in step with the state, so that a crash loses and doubles no row.

Rows are committed before the state is saved, so a crash can only leave too many. The next run
deletes the predictions whose `row` the state has not reached, and writes a forecast over the one
from the same series and origin.
"""

from contextlib import ExitStack, closing, suppress
from typing import Any

import numpy as np

from driftline.streams.forecasts.settings import ForecastSettings
from driftline.streams.job import Job
from driftline.tables.databases.out_table import OutTable, Transaction
from driftline.tables.databases.query import Batches
from driftline.tables.row_arrays import RowArrays, join

_ROWS_AT_ONCE = 4096
_OWN_TYPES = {"row": "integer", "step": "integer", "alarm": "text", "target": "text"}


def output_types(job: Job, source_types: dict[str, str], names: tuple[str, ...]) -> dict[str, str]:
    """The types that an output's first rows may not show. A copied column keeps a query's type."""
    types = {
        job.label_name(name): source_types.get(name, "text")
        for name in (*job.label_columns, *job.copied_columns)
    }
    if isinstance(job, ForecastSettings) and job.rollup:  # A total's key is no number.
        types |= {job.label_name(name): "text" for name in job.keys}
    if len(job.time) == 1:
        types.setdefault("origin", source_types.get(job.time[0], "text"))
    if "predicted" in job.outputs:
        types |= dict.fromkeys(("actual", "predicted", "set"), "text")
    return {name: each for name, each in (_OWN_TYPES | types).items() if name in names}


class TableDelivery:
    """Rows wait in a temporary file, so that each transaction is short.

    `earlier_rows` are those that the state has answered, or None if there is no state.
    """

    def __init__(
        self,
        out: OutTable,
        cleanup: ExitStack,
        job: Job,
        names: tuple[str, ...],
        *,
        types: dict[str, str],
        is_live: bool,
        append: bool,
        earlier_rows: int | None,
        saved: dict[str, Any] | None,
    ) -> None:
        cleanup.enter_context(closing(out.database))
        self._out, self._names, self._types = out, names, types
        self._batches = Batches(cleanup)
        self._parts: list[RowArrays] = []
        self._part_rows = 0
        self._is_started = False
        is_resumable = earlier_rows is not None
        self._is_numbered = is_resumable and job.answers_rows
        keys = [job.label_name(name) for name in job.label_columns if name not in job.time]
        self._forecast_key = ("origin", *keys) if is_resumable and not job.answers_rows else None
        # A state never gives a row again, so its table is replaced only at the very start.
        self._replaces = not append and not (self._is_numbered and earlier_rows)
        self._last_row = self._saved_row = earlier_rows or 0
        with out.transaction(names) as transaction:
            last_row = transaction.greatest("row") if self._is_numbered else None
        self.needs_mark = self._is_numbered and not self._replaces
        if self.needs_mark and saved is not None and saved["target"] == out.identity:
            self.needs_mark = False
            self._check_whole(last_row, min(saved["length"], self._saved_row))
        elif self.needs_mark:
            self._check_unused(last_row)
        self._table_row = last_row or 0
        # Rows that are to be replaced stay until a save, in case the run fails before it.
        self._is_prompt = is_live or (self._is_numbered and not (self._replaces and last_row))
        cleanup.push(self._undo_on_error)

    def write(self, columns: RowArrays) -> None:
        if count := len(columns[self._names[0]]):
            self._parts.append(columns)
            self._part_rows += count
            if self._is_numbered:
                self._last_row = int(columns["row"][-1])
            if self._is_prompt:
                self._commit()
            elif self._part_rows >= _ROWS_AT_ONCE:
                self._set_aside()

    def mark(self) -> dict[str, Any]:
        """Commit the rows so far. A later error takes back only the rows after them."""
        if self._parts or len(self._batches):
            self._commit()
        self._saved_row = self._last_row
        name, length = self._out.identity, min(self._table_row, self._last_row)
        return {"target": name, "file": name, "length": length, "tail": ""}

    def publish(self) -> None:
        """A run without rows still leaves a table."""
        if not self._is_started:
            self._commit()

    def _set_aside(self) -> None:
        if self._parts:
            lengths = [len(part[self._names[0]]) for part in self._parts]
            self._batches.add(join(self._parts, lengths))
            self._parts, self._part_rows = [], 0

    def _commit(self) -> None:
        self._set_aside()
        has_rows = len(self._batches) > 0
        with self._out.transaction(self._names) as transaction:
            if transaction.exists and not self._is_started:
                self._make_room(transaction)
            for columns in self._batches.drain():
                if not transaction.exists:
                    self._create(transaction, columns)
                if self._forecast_key and not self._replaces:
                    transaction.delete_like(columns, self._forecast_key)
                transaction.insert(columns)
            if not transaction.exists:
                self._create(transaction, dict.fromkeys(self._names, np.empty(0)))
        self._is_started = True
        if has_rows and self._is_numbered:
            self._table_row = self._last_row

    def _create(self, transaction: Transaction, example: RowArrays) -> None:
        indexed = "row" if "row" in self._names else "origin"
        transaction.create(self._types, example, indexed=indexed)

    def _make_room(self, transaction: Transaction) -> None:
        if self._replaces:
            transaction.delete_all()
        elif self._is_numbered:
            transaction.delete_beyond("row", self._saved_row)

    def _check_whole(self, last_row: int | None, expected: int) -> None:
        """An empty table has been archived, and starts again."""
        if last_row is not None and last_row < expected:
            raise ValueError(
                f"{self._out.name} ends at row {last_row:,}, but the last run left it at "
                f"{expected:,}; restore it, empty it, or name another table"
            )

    def _check_unused(self, last_row: int | None) -> None:
        if last_row is not None and last_row > self._saved_row:
            raise ValueError(
                f"{self._out.name} holds rows after row {self._saved_row:,} that are not known to "
                "be this state's; delete them, or name another table"
            )

    def _undo_on_error(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None and self._is_started and self._is_numbered:
            with suppress(ValueError), self._out.transaction(self._names) as transaction:
                transaction.delete_beyond("row", self._saved_row)
