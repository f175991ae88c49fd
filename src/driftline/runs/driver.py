"""One run of a job over a table: read, answer, write, and save now and then."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from driftline.parallel.workers import open_mapper
from driftline.runs.audit import Audit
from driftline.runs.checkpoints import Checkpoints, has_rows
from driftline.runs.delivery import Delivery, Mark, Tally, publish_leftover
from driftline.runs.fleet import Fleet, id_warnings
from driftline.runs.intake.batching import batches
from driftline.runs.intake.positions import NEW
from driftline.runs.intake.reading import Intake, ParsedRows
from driftline.runs.intake.resume import ResumableIntake
from driftline.runs.labels.joining import LabelJoiner
from driftline.runs.labels.reading import LabelTable
from driftline.runs.labels.record import record_names, record_rows
from driftline.runs.run_options import RunOptions
from driftline.runs.stopping import Stop, never_stop
from driftline.runs.table_delivery import TableDelivery, output_types
from driftline.runs.zones import adopt_zone
from driftline.streams.fleets.ledger import Ledger
from driftline.streams.fleets.store import Tree
from driftline.streams.job import Job
from driftline.streams.predictions.settings import PredictSettings
from driftline.streams.predictions.several import row_for_each_target
from driftline.streams.predictions.sharing.pool import open_pool
from driftline.tables.databases.out_table import OutTable
from driftline.tables.opening import Table
from driftline.tables.row_arrays import RowArrays, is_missing, take
from driftline.tables.times.stamps import StampFormat

_MOST_NOTES = 20
_ROWS_A_PART = 32_768


class Run:
    def __init__(
        self,
        job: Job,
        table: Table,
        saved: Tree | None,
        run_options: RunOptions,
        cleanup: ExitStack,
        unzoned: StampFormat | None = None,
        absent: tuple[str, ...] = (),
    ) -> None:
        """`unzoned` is the saved format of the times, if only this run gives them a zone.

        The `absent` targets have no column in the table.
        """
        self.job, self.table, self.run_options = job, table, run_options
        resumable = run_options.state is not None
        resumed = saved if has_rows(saved) else None
        self.ledger = (
            Ledger.from_tree(resumed["ledger"], job.terms) if resumed else Ledger(job.terms)
        )
        self._checkpoints = Checkpoints(job, saved, run_options, cleanup)
        store = self._checkpoints.store
        if unzoned is not None:
            adopt_zone(job, unzoned, self.ledger, store)
        self.intake = (
            ResumableIntake(job, table, self.ledger, store, resumed["intake"] if resumed else {})
            if resumable
            else Intake(job, table, self.ledger, store)
        )
        self._joiner = None
        if run_options.labels is not None:
            reading = self.intake.stamps, table.format.options, () if resumed else absent
            labels = LabelTable(run_options.labels, job, *reading)
            self._joiner = LabelJoiner(labels, self.ledger, self.intake.ids, job)
        self._audits = [Audit(each.target, each.bounds) for each in job.members]
        self.stop = Stop()
        self.rows = 0
        self.source_types: dict[str, str] = {}
        self.earlier_rows = sum(account.total_rows for account in self.ledger.accounts)
        self._cleanup = cleanup
        self._mark = saved["output"] if saved else None
        self._delivery: Delivery | TableDelivery | None = None
        self._names: tuple[str, ...] = ()
        self._record: Delivery | None = None
        self._record_mark = saved["labels_output"] if saved else None
        self._notes: list[str] = []
        workers = run_options.workers if job.by is not None else 1
        self._id_warnings: list[str] = []
        # A pipe's rows cannot be read again, so those in hand are always finished.
        check = never_stop if table.live else self.stop.check
        self._check_stop = check if job.by is not None else never_stop
        mapper = cleanup.enter_context(
            open_mapper(workers=workers, cluster=run_options.cluster, check=check)
        )
        self.fleet = Fleet(
            job,
            self.ledger,
            self._checkpoints.store,
            mapper,
            resumable=resumable or (job.answers_rows and (table.live or self._joiner is not None)),
            is_calendar=self.intake.is_calendar,
            is_live=table.live,
            stays_put=resumable and job.by is not None and run_options.cluster is not None,
            pool=open_pool(job, resumed, run_options.state),
            check=self._check_stop,
        )
        if len(job.targets) > 1 and job.by is None and run_options.cluster is None:
            threads = open_mapper(workers=run_options.workers)
            self.fleet.targets_mapper = cleanup.enter_context(threads)
        if run_options.signals:
            cleanup.enter_context(self.stop.on_signals())

    @property
    def output_names(self) -> tuple[str, ...]:
        job = self.job
        copied = map(job.label_name, job.copied_columns)
        return ("row", *map(job.label_name, job.label_columns), *job.outputs, *copied)

    def warnings(self) -> list[str]:
        """What has looked wrong in the table so far."""
        return [
            *self.table.format.warnings.values(),
            *self._id_warnings,
            *self.fleet.dispatcher.warnings,
            *dict.fromkeys(warning for audit in self._audits for warning in audit.warnings()),
            *self.intake.warnings(),
            *(self._joiner.warnings() if self._joiner and not self.table.live else ()),
            *self._notes,
        ]

    def news(self) -> list[str]:
        """The warnings that are about single rows, and quick to give."""
        return self.intake.bad_rows.warnings() + self._notes

    def send_to(
        self, out: str | Path | OutTable, names: tuple[str, ...], *, append: bool = False
    ) -> None:
        """Open the output, to which `write` adds the columns `names`."""
        earlier_rows = None if self.run_options.state is None else self.earlier_rows
        if isinstance(out, OutTable):
            self._delivery = TableDelivery(
                out,
                self._cleanup,
                self.job,
                names,
                types=output_types(self.job, self.source_types, names),
                is_live=self.table.live,
                append=append,
                earlier_rows=earlier_rows,
                saved=self._mark,
            )
        else:
            is_staged = earlier_rows is not None and self.job.answers_rows
            staging = str(earlier_rows) if is_staged else None
            self._delivery = self._open_file(out, "rows", self._mark, staging, append=append)
        self._names = names
        if self._delivery.needs_mark and self.run_options.state is not None:
            self._save()
        self.write({name: np.empty(0) for name in names})

    def record_labels_to(self, out: str | Path, *, append: bool = False) -> None:
        """Open a second output, for what becomes of each label."""
        self.fleet.records_labels = True
        staging = None if self.run_options.state is None else str(self.earlier_rows)
        self._record = self._open_file(out, "labels", self._record_mark, staging, append=append)
        if self._record.needs_mark and staging is not None:
            self._save()
        self._record.write({name: np.empty(0) for name in record_names(self.job)})

    def _open_file(
        self, out: str | Path, role: str, mark: Mark | None, staging: str | None, *, append: bool
    ) -> Delivery:
        state = self.run_options.state
        tally = None if state is None else Tally(state, role)
        notes = self._notes
        return Delivery(
            out, self._cleanup, notes, tally, append=append, staging=staging, saved=mark
        )

    def write(self, columns: RowArrays) -> None:
        if self._delivery is not None:
            self._delivery.write({name: columns[name] for name in self._names})

    def answers(
        self,
        progress: Callable[[float | None], None] = lambda done: None,
        warn: Callable[[list[str]], None] = lambda warnings: None,
    ) -> Iterator[RowArrays]:
        """The new rows' `output_names`, `table_row` and `wall_time`, and whatever the series add.

        The state may be saved as soon as the next part is asked for, so write each part first.
        `warn` hears at once of what would make the run very long.
        """
        start = 0.0
        is_fleet, is_live = self.job.by is not None, self.table.live
        for mark, delivery in ((self._mark, self._delivery), (self._record_mark, self._record)):
            if not isinstance(delivery, Delivery):
                publish_leftover(mark, self._notes)
        read = batches(self.job, self.intake, self.run_options, self.stop, is_live=is_live)
        for batch in (
            read if self._joiner is None else map(self._joiner.joined, chain(read, [None]))
        ):
            if batch is None:
                continue
            end = self.table.progress()
            fresh = batch.facts["status"] >= NEW
            batch.facts["number"] = self.earlier_rows + self.rows + np.cumsum(fresh)
            if is_fleet and not self._id_warnings:
                rows = self.earlier_rows + self.rows + int(fresh.sum())
                self._id_warnings = id_warnings(self.job, self.ledger, rows, is_live=is_live)
                warn(self._id_warnings)
            answers = self.fleet.advance(batch, partial(_report, progress, start, end))
            start = end or 0.0
            self.intake.ids.tidy()
            if self._record is not None and self.fleet.label_records:
                records = record_rows(self.job, self.intake.stamps, self.fleet.label_records)
                self._record.write({name: records[name] for name in record_names(self.job)})
            yield from self._in_parts(batch, answers, fresh)
            del batch, answers  # before the next batch is gathered
            if self._checkpoints.is_due(is_live=is_live):
                self._save()

    def finish(self) -> None:
        if self.stop() and self.run_options.state is None and not self.table.live:
            raise InterruptedError(f"stopped by {self.stop.signal}")
        self._save()
        for delivery in filter(None, (self._delivery, self._record)):
            delivery.publish()

    def _in_parts(
        self, batch: ParsedRows, answers: RowArrays, fresh: np.ndarray
    ) -> Iterator[RowArrays]:
        """A fleet's batch may have millions of rows, which take far too long to write in one go."""
        numbers, counts = np.unique(batch.facts["series"][fresh], return_counts=True)
        for number, count in zip(numbers.tolist(), counts.tolist(), strict=True):
            self.ledger.accounts[number].run_rows += count
            self.ledger.accounts[number].total_rows += count
        self.rows += int(counts.sum())
        for start in range(0, len(batch), _ROWS_A_PART):
            if start:
                self._check_stop()
            if fresh[part := slice(start, start + _ROWS_A_PART)].any():
                yield self._labelled(batch[part], take(answers, part), fresh[part])

    def _labelled(self, batch: ParsedRows, answers: RowArrays, fresh: np.ndarray) -> RowArrays:
        facts = batch.facts
        new = facts["status"] == NEW
        self._audit(batch, new)
        labels = {self.job.label_name(name): cells for name, cells in batch.labels.items()}
        places = {"table_row": facts["table_row"], "wall_time": facts["instant"] + facts["offset"]}
        columns = answers | places | labels | {"row": facts["number"]}
        if "fault" in answers:
            self._note_faults(facts, answers["fault"])
        columns = columns if fresh.all() else take(columns, fresh)
        if isinstance(self.job, PredictSettings) and self.job.others:
            return row_for_each_target(self.job, columns, new[fresh])
        return columns

    def _audit(self, batch: ParsedRows, new: np.ndarray) -> None:
        facts, columns = take(batch.facts, new), take(batch.features, new)
        features = {k: v for k, v in columns.items() if k in self.intake.roles.features}
        columns[self.job.target] = facts["target"]
        for index, (name, audit) in enumerate(zip(self.job.targets, self._audits, strict=True)):
            joined = facts["joined"][:, index] if "joined" in facts else columns[name]
            targets = np.where(np.isnan(joined), columns[name], joined)
            audit.watch(facts["series"], targets, features)

    def _note_faults(self, facts: RowArrays, faults: np.ndarray) -> None:
        for at in np.flatnonzero(~is_missing(faults)).tolist():
            if self.table.live or len(self._notes) < _MOST_NOTES:
                key = self.ledger.accounts[facts["series"][at]].key
                whose = "" if self.job.by is None else f" of series {key!r}"
                self._notes.append(f"at row {facts['number'][at]}{whose}, the input {faults[at]}")
        del self._notes[:-_MOST_NOTES]

    def _save(self) -> None:
        self.ledger.check_most_are_sound()
        with self._checkpoints.timed():
            if self._delivery is not None:
                self._mark = self._delivery.mark() or self._mark
            if self._record is not None:
                self._record_mark = self._record.mark() or self._record_mark
            if isinstance(self.intake, ResumableIntake):
                self._checkpoints.save(
                    {
                        "command": self.job.command,
                        "settings": self.job.to_tree(),
                        "format": self.table.format.to_tree(),
                        "intake": self.intake.to_tree(),
                        "ledger": self.ledger.to_tree(),
                        "output": self._mark,
                        "labels_output": self._record_mark,
                        "journal": None,
                        "pool": self.fleet.pool and self.fleet.pool.to_tree(),
                    }
                )
            for delivery in (self._delivery, self._record):
                if isinstance(delivery, Delivery):
                    delivery.confirm()


def _report(
    progress: Callable[[float | None], None], start: float, end: float | None, done: float
) -> None:
    progress(None if end is None else start + done * (end - start))
