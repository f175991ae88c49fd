"""From a table's blocks to parsed rows, each known by its series and as new, seen or refused.

With one series a bad row raises its error. In a fleet it is refused, and the rest go on.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from driftline._text import listed
from driftline.runs.intake.positions import NEW, REFUSED, SEEN, SKIPPED, PositionTracker
from driftline.runs.intake.roles import Problems, Roles, faults, read_leniently, read_numbers
from driftline.streams.fleets.ledger import Ledger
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
        known_columns: tuple[str, ...] = (),
        known_stamps: StampFormat | None = None,
    ) -> None:
        self._job, self._table, self._ledger = job, table, ledger
        self.roles = Roles(job, table, known_columns)
        self.stamps = stamp_format(job, table, known_stamps) if job.time else None
        self.is_calendar = self.stamps is not None and self.stamps.is_calendar
        job.check_table(is_calendar=self.is_calendar, features=self.roles.features)
        self.skipped, self.answers_rows = 0, job.answers_rows
        self._tracker = PositionTracker(self.stamps, is_fleet=job.by is not None)

    def batches(self, size: int, stop: Callable[[], bool]) -> Iterator[ParsedRows]:
        """One batch for each block, without the rows that no series needs."""
        for block in self._table.blocks(size, stop=stop):
            yield self._take_in(block, self._tracker)
            if stop():
                return

    def warnings(self) -> list[str]:
        stamps = self.roles.unused_stamps
        if not stamps or self._job.time:
            return []
        return [
            f"the times in {listed(stamps)} are not used; for gaps and calendar terms, "
            f"pass `time={list(stamps[:2])}`"
        ]

    def _keys(self, block: Block) -> list[str]:
        columns = [map(str.strip, block.cells(name)) for name in self._job.keys]
        return list(map(cache(join_key), zip(*columns, strict=True))) or [""] * len(block)

    def _take_in(self, block: Block, tracker: PositionTracker) -> ParsedRows:
        job, accounts = self._job, list(map(self._ledger.account, self._keys(block)))
        problems: Problems = {}
        facts = tracker.place(block, accounts, problems)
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
        return ParsedRows(*(take(group, status != SKIPPED) for group in (facts, values, labels)))

    def _values(self, block: Block) -> RowArrays:
        targets = read_numbers(block, self._job.target)
        features = {name: self.roles.read_feature(block, name) for name in self.roles.features}
        return {self._job.target: targets, **features}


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
