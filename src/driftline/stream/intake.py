"""From a table's blocks to parsed rows, each known by its series and as new, seen or refused.

With one series a bad row raises its error. In a fleet it is refused, and the rest go on.
"""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.storage.cells import quoted
from driftline.storage.stamps import StampFormat
from driftline.storage.tables import Block, Table
from driftline.stream.columns import Columns, join, take
from driftline.stream.fingerprint import Fingerprint, Recognizer
from driftline.stream.job import Job
from driftline.stream.last_line import KeptLine, LastLine
from driftline.stream.ledger import AFTER_ALL, Account, Ledger
from driftline.stream.placing import NEW, REFUSED, SEEN, SKIPPED, Placer
from driftline.stream.roles import Problems, Roles, read_leniently, read_numbers


@dataclass
class Batch:
    """`facts` has each row's series, status, place and target; `labels`, the cells to copy out."""

    facts: Columns
    features: Columns
    labels: Columns

    def __len__(self) -> int:
        return len(self.facts["status"])

    @classmethod
    def of(cls, parts: list["Batch"]) -> "Batch":
        lengths = [len(part) for part in parts]
        groups = zip(*((part.facts, part.features, part.labels) for part in parts), strict=True)
        return parts[0] if len(parts) == 1 else cls(*(join(group, lengths) for group in groups))


class Intake:
    """Moves each account's place as it gives out rows, so all must be answered before a save."""

    def __init__(
        self,
        job: Job,
        table: Table,
        ledger: Ledger,
        saved: dict[str, Any] | None,
        *,
        resumable: bool,
    ) -> None:
        self._job, self._table, self._ledger = job, table, ledger
        known = tuple(saved["columns"]) if saved else ()
        self._known = tuple(dict.fromkeys(known + table.columns))
        self.roles = Roles(job, table, known)
        self.stamps = self._stamp_format(saved["stamps"] if saved else None)
        self.is_calendar = self.stamps is not None and self.stamps.is_calendar
        job.check_table(is_calendar=self.is_calendar, features=self.roles.features)
        self.skipped = 0
        self._earlier_rows = saved["rows_read"] if saved else 0
        self._rows_read = 0
        earlier_first = saved["first_row"] if saved else 0
        self._first_row = _checksum(table.sample.take([0])) if len(table.sample) else earlier_first
        self.placer = Placer(
            self.stamps,
            is_fleet=job.by is not None,
            earlier_rows=self._earlier_rows,
            begins_alike=self._first_row == earlier_first,
        )
        self.last_line: LastLine | None = None
        if resumable:
            earlier = saved and saved["last_line"]
            self.last_line = LastLine(job, table, self.roles.features, ledger, earlier)
        self.recognizer: Recognizer | None = None
        if resumable and not job.time:
            earlier = saved and saved["fingerprint"]
            hashed = [name for name in table.columns if name not in (job.target, *job.ignore)]
            if not job.answers_rows:
                # Rows of future inputs are revised from run to run, and are still the same rows.
                hashed = list(job.label_columns)
            self.recognizer = Recognizer(
                hashed,
                Fingerprint(**earlier) if earlier else None,
                self._targets_to_hash,
                may_shrink=not job.answers_rows,
            )

    def to_tree(self) -> dict[str, Any]:
        fingerprint = self.recognizer and self.recognizer.fingerprint
        return {
            "columns": self._known,
            "stamps": self.stamps and self.stamps.to_tree(),
            "rows_read": self._rows_read or self._earlier_rows,
            "fingerprint": fingerprint.to_tree() if fingerprint else None,
            "first_row": self._first_row,
            "last_line": self.last_line and self.last_line.to_tree(),
        }

    def batches(self, size: int, stop: Callable[[], bool]) -> Iterator[Batch]:
        """One batch for each block, without the rows that no series needs."""
        blocks = self._table.blocks(size, stop=stop)
        if (line := self.last_line) is not None:
            blocks = line.without(blocks)
            if self.recognizer is not None:
                blocks = self.recognizer.blocks(blocks, lambda: line.row, stop)
        # Only with the first block is it known whether this is the last table grown.
        leading = list(islice(blocks, 1))
        if len(self._table.sample) and (leading or not stop()):
            yield from self._begin(self._table.sample.take([0]))
        for block in chain(leading, blocks):
            yield self._next_batch(block)
            if stop():
                return
        if line is not None and line.row is not None and not stop():
            yield from self._end(line, line.row)

    def _begin(self, first: Block) -> list[Batch]:
        """Join this table to the one before, whose last line it may have left behind."""
        line, recognizer = self.last_line, self.recognizer
        if line is None:
            return []
        kept = line.kept
        is_completed = kept is not None and kept.is_completed_by(first)
        if recognizer is None:
            goes_on = not is_completed and self.placer.is_new(first, self._account_of(first))
            return self._take_kept(line) if goes_on else []
        if recognizer.is_grown or (kept is not None and kept.row == 1 and is_completed):
            return []
        batches = self._take_kept(line)
        for account in self._ledger.accounts:
            account.origin = self._first_free_step(account)
        if self._table.unended_row == 1:
            recognizer.fingerprint = None
        return batches

    def _take_kept(self, line: LastLine) -> list[Batch]:
        if (kept := line.kept) is None:
            return []
        line.release()
        row = kept.as_row_of(self._table)
        placer = Placer(
            self.stamps, is_fleet=self._job.by is not None, earlier_rows=-1, begins_alike=True
        )
        try:
            target = self._values(row)[self._job.target][0]
            (account,) = self._accounts(row)
            if kept.after is not None:
                placer.last[account.number] = kept.after[0], kept.after[1]
            batch = self._take_in(row, placer)
        except ValueError:
            cells = quoted(" | ".join(kept.cells.values()))
            line.warnings.append(f"the half-written last line of the table before is lost: {cells}")
            return []
        if not self._job.answers_rows and not np.isnan(target):
            account.open_since = AFTER_ALL  # No row of future inputs is left to be replaced.
        return [batch]

    def _end(self, line: LastLine, row: Block) -> list[Batch]:
        """Answer what is sure of a last line without an end, and keep it for the next run."""
        account = self._account_of(row)
        after = None if account is None else self.placer.last.get(account.number)
        safe = line.made_safe(row, self._values)
        batches = [] if safe is None else [self._next_batch(safe)]
        cells = {name: row.cells(name)[0] for name in row.data}
        line.kept = KeptLine(cells, int(row.rows[0]), None if after is None else list(after))
        return batches

    def _next_batch(self, block: Block) -> Batch:
        batch = self._take_in(block, self.placer)
        self._rows_read = int(block.rows[-1])
        new = int((batch.facts["status"] >= NEW).sum())
        self.skipped += len(block) - new
        if new and self.last_line is not None:
            self.last_line.kept = None
        return batch

    def _first_free_step(self, account: Account) -> int:
        """Where a table of all new rows begins. It takes the place of rows of future inputs."""
        after = max(account.instant + 1, 0)
        has_future = not self._job.answers_rows and self._job.features
        return min(after, account.open_since) if has_future else after

    def _stamp_format(self, saved: dict[str, Any] | None) -> StampFormat | None:
        if not self._job.time:
            return None
        if saved is not None:
            return StampFormat.from_tree(saved)
        job, sample = self._job, self._table.sample
        if 1 < len(sample) == self._table.unended_row:
            sample = sample.take(slice(-1))

        def decide(block: Block) -> StampFormat:
            return StampFormat.decide(block, job.time, job.time_format, job.time_zone)

        try:
            return decide(sample)
        except ValueError:
            # In a fleet, the rows before one series' bad stamp may settle the format.
            while job.by is not None and len(sample) > 1:
                sample = sample.take(slice(len(sample) // 2))
                with suppress(ValueError):
                    return decide(sample)
            raise

    def _keys(self, block: Block) -> list[str]:
        by = self._job.by
        return [""] * len(block) if by is None else [cell.strip() for cell in block.cells(by)]

    def _accounts(self, block: Block) -> list[Account]:
        return list(map(self._ledger.account, self._keys(block)))

    def _account_of(self, row: Block) -> Account | None:
        return self._ledger.get(self._keys(row)[0])

    def _take_in(self, block: Block, placer: Placer) -> Batch:
        job, accounts = self._job, self._accounts(block)
        problems: Problems = {}
        facts = placer.place(block, accounts, problems)
        status = facts["status"]
        readable = np.flatnonzero((status == SEEN) | (status == NEW))
        values = read_leniently(block, readable, self._values, problems)
        for index, problem in sorted(problems.items()):
            if job.by is None:
                raise problem
            if status[index] >= NEW:
                accounts[index].refuse(str(problem))
            status[index] = REFUSED if status[index] >= NEW else SKIPPED
        facts["target"] = values.pop(job.target)
        facts["series"] = np.array([account.number for account in accounts])
        facts["table_row"] = block.rows
        labels = {name: np.array(block.cells(name), dtype=object) for name in job.label_columns}
        return Batch(*(take(group, status != SKIPPED) for group in (facts, values, labels)))

    def _values(self, block: Block) -> Columns:
        targets = read_numbers(block, self._job.target)
        features = {name: self.roles.read_feature(block, name) for name in self.roles.features}
        return {self._job.target: targets, **features}

    def _targets_to_hash(self, block: Block) -> Floats:
        """A bad target is reported when its row is taken in, not here."""
        name = self._job.target
        return read_leniently(
            block, np.arange(len(block)), lambda rows: {name: rows.numbers(name)}, {}
        )[name]


def _checksum(row: Block) -> int:
    return zlib.crc32(ascii([row.cells(name) for name in row.data]).encode())
