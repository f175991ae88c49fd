"""From a table's blocks to parsed rows, each known by its series and as new, seen or refused.

With one series a bad row raises its error, unless bad rows are skipped. In a fleet it is refused,
and the rest go on.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from driftline._text import listed
from driftline.numerics.arrays import Integers
from driftline.runs.intake.bad_rows import BadRows
from driftline.runs.intake.far_stamps import FarStamps
from driftline.runs.intake.lines import BlockLines, IdIndex
from driftline.runs.intake.positions import NEW, SEEN, SKIPPED, PositionTracker
from driftline.runs.intake.roles import Problems, Roles, faults, read_leniently
from driftline.runs.intake.targets import read_targets, read_weights
from driftline.streams.fleets.ledger import Account, Ledger
from driftline.streams.fleets.store import Store
from driftline.streams.job import Job
from driftline.streams.keys import join_key
from driftline.tables.opening import Block, Table
from driftline.tables.row_arrays import RowArrays, join, take
from driftline.tables.times.stamps import StampFormat


@dataclass
class ParsedRows:
    """`facts` has each row's series, status, place and target; `labels`, the cells to copy out."""

    facts: RowArrays
    features: RowArrays
    labels: RowArrays

    def __len__(self) -> int:
        return len(self.facts["status"])

    def __getitem__(self, rows: slice) -> "ParsedRows":
        return ParsedRows(*(take(own, rows) for own in (self.facts, self.features, self.labels)))

    @classmethod
    def of(cls, parts: list["ParsedRows"]) -> "ParsedRows":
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
        store: Store,
        known_columns: tuple[str, ...] = (),
        known_stamps: StampFormat | None = None,
        refused: Integers | None = None,
        *,
        begins_alike: bool = False,
    ) -> None:
        self._job, self._table, self._ledger = job, table, ledger
        self.roles = Roles(job, table, known_columns)
        self.stamps = stamp_format(job, table, known_stamps) if job.time else None
        self.is_calendar = self.stamps is not None and self.stamps.is_calendar
        job.check_table(is_calendar=self.is_calendar, features=self.roles.features)
        self.skipped, self.answers_rows = 0, job.answers_rows
        is_fleet, by_id = job.by is not None, job.id_column is not None
        self._tracker = PositionTracker(
            self.stamps, is_fleet=is_fleet, begins_alike=begins_alike, by_id=by_id
        )
        self.ids = IdIndex(ledger, store)
        self.bad_rows = BadRows(
            np.empty(0, np.int64) if refused is None else refused,
            is_fleet=is_fleet,
            skips=table.format.options.skip_bad_lines,
        )
        self._far = FarStamps(self._tracker, self._accounts, job.time)
        self._old_rows = 0

    def batches(self, size: int, stop: Callable[[], bool]) -> Iterator[ParsedRows]:
        """One batch for each block, without the rows that no series needs."""
        for block in self._table.blocks(size, stop=stop):
            yield self._take_in(*self._sifted(block), self._tracker)
            if stop():
                break
        if (held := self._far.release()) is not None:
            yield self._take_in(held, self._accounts(held), {}, self._tracker)

    def warnings(self) -> list[str]:
        warnings = self.bad_rows.warnings() + self._far.warnings + self._far.held_warnings()
        if (stamps := self.roles.unused_stamps) and not self._job.time:
            warnings.append(
                f"the times in {listed(stamps)} are not used; for gaps and calendar terms, "
                f"pass `time={list(stamps[:2])}`"
            )
        return warnings

    def _keys(self, block: Block) -> list[str]:
        columns = [map(str.strip, block.cells(name)) for name in self._job.keys]
        return list(map(cache(join_key), zip(*columns, strict=True))) or [""] * len(block)

    def _accounts(self, block: Block) -> list[Account]:
        keys, accounts = self._keys(block), self._ledger.accounts
        if (
            self._job.keys
            and (self._table.format.bad_rows or self._job.id_column)
            and (accounts or any(keys))
        ):
            # A torn line has no key, and a label's line needs none. Neither opens a series.
            torn, ids = self._table.format.bad_rows, self._job.id_column
            names = block.cells(ids) if ids else [""] * len(block)
            stand_in = accounts[0].key if accounts else next(filter(None, keys))
            for at, (row, name) in enumerate(zip(block.rows.tolist(), names, strict=True)):
                if not keys[at] and (row in torn or name):
                    keys[at] = stand_in
        return list(map(self._ledger.account, keys))

    def _sifted(self, block: Block) -> tuple[Block, list[Account], Problems]:
        accounts = self._accounts(block)
        if self.stamps is None:
            return block, accounts, {}
        sifted, strays = self._far.sifted(block, accounts)
        return sifted, accounts if sifted is block else self._accounts(sifted), strays

    def _take_in(
        self, block: Block, accounts: list[Account], problems: Problems, tracker: PositionTracker
    ) -> ParsedRows:
        job, torn = self._job, self._table.format.bad_rows
        if torn:
            problems |= {
                at: torn.pop(row) for at, row in enumerate(block.rows.tolist()) if row in torn
            }
        context = job, block, self.roles.features, accounts, problems, self.ids
        lines = BlockLines(*context, is_live=self._table.live, old_rows=self._old_rows)
        facts = tracker.place(block, accounts, problems, lines)
        status = facts["status"]
        readable = np.flatnonzero((status == SEEN) | (status == NEW))
        readable = np.setdiff1d(readable, list(problems)) if problems else readable
        values = read_leniently(block, readable, self._values, problems)
        self.bad_rows.settle(block, accounts, status, problems)
        if job.id_column is not None:
            facts["id"] = lines.as_array()
        facts["target"] = values.pop(job.target)
        facts["series"] = np.array([account.number for account in accounts], np.int64)
        facts["table_row"] = block.rows
        labels = {
            name: np.array(block.cells(name), dtype=object)
            for name in (*job.label_columns, *job.copied_columns)
        }
        return ParsedRows(*(take(group, status != SKIPPED) for group in (facts, values, labels)))

    def _values(self, block: Block) -> RowArrays:
        """A row's weight and further targets travel among its features, as far as its series."""
        job = self._job
        features = {name: self.roles.read_feature(block, name) for name in self.roles.features}
        if job.weight_column is not None:
            features[job.weight_column] = read_weights(block, job.weight_column)
        return {
            each.target: read_targets(each, block, each.target) for each in job.members
        } | features


def stamp_format(job: Job, table: Table, known: StampFormat | None) -> StampFormat:
    """The `known` format stands, unless `time_format` names another for times it cannot read."""
    if table.stamps is not None:
        return table.stamps
    if known is None:
        return _decide_stamps(job, table)
    if job.time_format in (None, known.style):
        return known
    found = _decide_stamps(job, table)
    if not faults(table.sample, known.parse) or not found.counts_like(known):
        raise ValueError(
            f"`time_format={job.time_format!r}` contradicts the state, which has "
            f"{known.describe()[0]}; leave it out, or start a new state file"
        )
    return found


def _decide_stamps(job: Job, table: Table) -> StampFormat:
    sample = table.sample
    if 1 < len(sample) == table.unended_row:
        sample = sample.take(slice(-1))

    def decide(block: Block) -> StampFormat:
        return StampFormat.decide(block, job.time, job.time_format, job.time_zone)

    try:
        return decide(sample)
    except ValueError:
        # In a fleet, the rows before one series' bad stamp may settle the format.
        while (job.by is not None or table.format.options.skip_bad_lines) and len(sample) > 1:
            sample = sample.take(slice(len(sample) // 2))
            with suppress(ValueError):
                return decide(sample)
        raise
