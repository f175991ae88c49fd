"""The intake of a run with a state, which joins a table to those before it."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from driftline._text import listed
from driftline.numerics.arrays import Floats
from driftline.runs.intake.bad_rows import row_checksum
from driftline.runs.intake.fingerprint import Fingerprint, Recognizer
from driftline.runs.intake.last_line import KEPT_ROW, KeptLine, LastLine
from driftline.runs.intake.overlap import Overlap
from driftline.runs.intake.positions import NEW, PositionTracker
from driftline.runs.intake.reading import Intake, ParsedRows
from driftline.runs.intake.roles import read_leniently
from driftline.runs.intake.targets import class_checksums
from driftline.streams.fleets.ledger import AFTER_ALL, Account, Ledger
from driftline.streams.fleets.store import Store
from driftline.streams.job import Job
from driftline.tables.cells.kinds import quoted
from driftline.tables.opening import Block, Table
from driftline.tables.row_arrays import take
from driftline.tables.times.stamps import StampFormat


class ResumableIntake(Intake):
    def __init__(
        self, job: Job, table: Table, ledger: Ledger, store: Store, saved: dict[str, Any]
    ) -> None:
        """`saved` is an earlier run's `to_tree`, or empty."""
        known = tuple(saved.get("columns", ()))
        stamps = StampFormat.from_tree(saved["stamps"]) if saved.get("stamps") else None
        self._rows_read, first = saved.get("rows_read", 0), saved.get("first_row", 0)
        self._first_row = row_checksum(table.sample.take([0])) if len(table.sample) else first
        earlier = known, stamps, saved.get("refused")
        super().__init__(job, table, ledger, store, *earlier, begins_alike=self._first_row == first)
        self._known = tuple(dict.fromkeys(known + table.columns))
        self._overlap = Overlap(saved.get("recent"))
        for cells in saved.get("far_rows", ()) if self.stamps else ():
            self._far.hold_again(KeptLine(cells, KEPT_ROW, None).as_row_of(table))
        self._line = LastLine(job, table, self.roles.features, ledger, saved.get("last_line"))
        self._recognizer = None if job.time else self._new_recognizer(saved.get("fingerprint"))
        self._rows_hashed = (saved.get("fingerprint") or {}).get("rows", 0)
        self._is_read_whole = False

    def to_tree(self) -> dict[str, Any]:
        fingerprint = self._recognizer and self._recognizer.fingerprint
        return {
            "columns": self._known,
            "stamps": self.stamps and self.stamps.to_tree(),
            "rows_read": self._rows_read,
            "first_row": self._first_row,
            "fingerprint": fingerprint.to_tree() if fingerprint else None,
            "last_line": self._line.to_tree(),
            "refused": self.bad_rows.to_tree(),
            "far_rows": self._far.held_cells(),
            "recent": self._overlap.recent,
        }

    def batches(self, size: int, stop: Callable[[], bool]) -> Iterator[ParsedRows]:
        blocks = self._line.without(self._table.blocks(size, stop=stop))
        if self._recognizer is not None:
            blocks = self._recognizer.blocks(blocks, lambda: self._line.row, stop)
        # Only with the first block is it known whether this is the last table grown.
        leading = list(islice(blocks, 1))
        if len(self._table.sample) and (leading or not stop()):
            yield from self._begin(self._table.sample.take([0]))
        for block in chain(leading, blocks):
            yield self._next_batch(block)
            if stop():
                return
        self._is_read_whole = not stop()
        if self._is_read_whole and self._line.row is not None:
            yield from self._end(self._line.row)

    def warnings(self) -> list[str]:
        warnings = self._line.warnings + super().warnings()
        recognizer = self._recognizer if self._job.id_column is None else None
        if recognizer and (
            recognizer.was_edited or (self._overlap.is_found and not recognizer.is_grown)
        ):
            how = "repeats rows of the table last read but does not begin with them"
            if recognizer.was_edited:
                how = "begins like the table last read but then differs"
            known_by = "`time` or `id`" if self._job.answers_rows else "`time`"
            warnings.append(
                f"{self._table.name} {how}, so all its rows count as new; with {known_by}, each "
                "row is known for itself"
            )
        # An old export, or one wild stamp in the past of the state, would otherwise pass unnoticed.
        behind = list(filter(self._tracker.ends_early, self._ledger.accounts))
        if self.stamps is not None and behind and self._is_read_whole:
            keys = listed(repr(each.key) for each in behind)
            warnings.append(
                f"all rows{'' if self._job.by is None else f' of series {keys}'} were skipped, as "
                f"they end before the state's last time, {self.stamps.render(behind[0].instant)}"
                + "; if that time is wrong, driftline rewind forgets it"
                * self._job.answers_rows
            )
        return warnings

    def _begin(self, first: Block) -> list[ParsedRows]:
        """Join this table to the one before, whose last line it may have left behind."""
        kept, recognizer = self._line.kept, self._recognizer
        is_completed = kept is not None and kept.is_completed_by(first)
        if recognizer is None:
            goes_on = not is_completed and self._tracker.is_new(first, self._account_of(first))
            return self._take_kept() if goes_on else []
        if recognizer.is_grown:
            self._old_rows = self._rows_hashed
        if recognizer.is_grown or (kept is not None and kept.row == 1 and is_completed):
            return []
        batches = self._take_kept()
        for account in self._ledger.accounts:
            account.origin = min(max(account.instant + 1, 0), account.future_since)
        if self._table.unended_row == 1:
            recognizer.fingerprint = None
        return batches

    def _take_kept(self) -> list[ParsedRows]:
        if (kept := self._line.release()) is None:
            return []
        row = kept.as_row_of(self._table)
        is_fleet, by_id = self._job.by is not None, self._job.id_column is not None
        tracker = PositionTracker(self.stamps, is_fleet=is_fleet, begins_alike=True, by_id=by_id)
        try:
            target = self._values(row)[self._job.target][0]
            account = self._ledger.account(self._keys(row)[0])
            if kept.after is not None:
                tracker.last[account.number] = kept.after[0], kept.after[1]
            batch = self._take_in(row, [account], {}, tracker)
        except ValueError:
            cells = quoted(" | ".join(kept.cells.values()))
            self._line.warnings.append(f"the last line of the table before was cut short: {cells}")
            return []
        if not np.isnan(target):
            account.future_since = AFTER_ALL
        return [batch]

    def _end(self, row: Block) -> list[ParsedRows]:
        """Answer what is sure of a last line without an end, and keep it for the next run."""
        account = self._account_of(row)
        after = None if account is None else self._tracker.last.get(account.number)
        safe = self._line.made_safe(row, self._values)
        batches = [] if safe is None else [self._next_batch(safe)]
        cells = {name: row.cells(name)[0] for name in row.data}
        self._line.kept = KeptLine(cells, int(row.rows[0]), None if after is None else list(after))
        return batches

    def _next_batch(self, block: Block) -> ParsedRows:
        self._rows_read = int(block.rows[-1])
        block, accounts, strays = self._sifted(block)
        batch = self._take_in(block, accounts, strays, self._tracker)
        if self._recognizer is not None and self._job.answers_rows:
            columns = {self._job.target: batch.facts["target"]} | batch.features
            self._overlap.watch(take(columns, batch.facts["status"] == NEW))
        new = int((batch.facts["status"] >= NEW).sum())
        self.skipped += len(block) - new
        if new:
            self._line.kept = None
        return batch

    def _account_of(self, row: Block) -> Account | None:
        return self._ledger.get(self._keys(row)[0])

    def _new_recognizer(self, earlier: dict[str, Any] | None) -> Recognizer:
        job = self._job
        unhashed = (*job.targets, job.weight_column, *job.ignore)
        hashed = [name for name in self._table.columns if name not in unhashed]
        return Recognizer(
            # Rows of future inputs are revised from run to run, and are still the same rows.
            hashed if job.answers_rows else list(job.label_columns),
            Fingerprint(**earlier) if earlier else None,
            self._targets_to_hash,
            may_shrink=not job.answers_rows,
        )

    def _targets_to_hash(self, block: Block) -> Floats:
        """A bad target is reported when its row is taken in, not here."""
        name = self._job.target
        if self._job.id_column is not None:  # A corrected target leaves these the same rows.
            return np.zeros(len(block))
        if self._job.has_classes:
            return class_checksums(block, name)
        return read_leniently(
            block, np.arange(len(block)), lambda rows: {name: rows.numbers(name)}, {}
        )[name]
