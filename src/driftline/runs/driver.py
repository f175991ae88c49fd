"""One run of a job over a table: read, answer, write, and save now and then.

    with open_run(PredictJob, {"target": "y"}, "plant.csv", options, Operation()) as run:
        run.send_to("rows.csv", run.output_names)
        for answers in run.answers():
            run.write(answers)

Leaving the block without an error saves the state and completes the output.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from driftline._checks import real_number, whole_number
from driftline.parallel.mapping import MAX_WORKERS, open_mapper
from driftline.runs.audit import Audit
from driftline.runs.delivery import Delivery
from driftline.runs.fleet import Fleet
from driftline.runs.intake.positions import NEW
from driftline.runs.intake.reading import Batch, Intake
from driftline.runs.intake.resume import ResumableIntake
from driftline.runs.intake.roles import as_in_header
from driftline.runs.stopping import Stop
from driftline.state.lock import locked
from driftline.streams.fleets.ledger import Ledger
from driftline.streams.fleets.store import (
    SingleStore,
    Store,
    Tree,
    open_fleet,
    read_head,
    read_series,
)
from driftline.streams.job import Job
from driftline.streams.row_arrays import Columns, take
from driftline.tables.opening import ReadOptions, Table, TableFormat, frame_table, open_table

_BLOCK_ROWS = 1024
_FLEET_BLOCK_ROWS = 16_384
# A fleet's batch grows until a series has rows enough to repay fetching it.
_ROWS_A_SERIES = 256
_BYTES_A_ROW, _BYTES_A_FEATURE = 300, 16
# However long a save takes, saving takes at most this share of the time.
_SAVING_SHARE = 0.1


@dataclass(frozen=True, kw_only=True)
class Operation:
    """How a job is run. None of this changes a prediction."""

    state: Path | None = None
    workers: int | None = None
    cluster: str | None = None
    max_memory: float = 1000.0
    """Megabytes for a fleet's models, and half as much again for the rows in hand."""
    save_every: float | None = 30.0
    signals: bool = False

    def __post_init__(self) -> None:
        if self.workers is not None:
            whole_number("--workers", self.workers, least=1, most=MAX_WORKERS)
            if self.cluster is not None:
                raise ValueError("--workers counts threads here; leave it out with --cluster")
        real_number("--max-memory", self.max_memory, least=1)
        if self.save_every is not None:
            real_number("--save-every", self.save_every, least=0)


class Run:
    def __init__(
        self,
        job: Job,
        table: Table,
        saved: Tree | None,
        operation: Operation,
        cleanup: ExitStack,
    ) -> None:
        self.job, self.table, self.operation = job, table, operation
        resumable = operation.state is not None
        going_on = saved if _has_rows(saved) else None
        self.ledger = Ledger.from_tree(going_on["ledger"]) if going_on else Ledger(job.term_count)
        self.intake = (
            ResumableIntake(job, table, self.ledger, going_on["intake"] if going_on else {})
            if resumable
            else Intake(job, table, self.ledger)
        )
        self.audit = Audit(job.target, job.bounds)
        self.stop = Stop()
        self.rows = 0
        self.earlier_rows = sum(account.total_rows for account in self.ledger.accounts)
        self._cleanup = cleanup
        self._mark = saved["output"] if saved else None
        self._delivery: Delivery | None = None
        self._names: tuple[str, ...] = ()
        self._saved_at, self._saving_took = time.monotonic(), 0.0
        self._state_has_rows = going_on is not None
        if resumable and saved is None:
            cleanup.push(self._remove_unused_state)
        self._store = self._open_store(going_on)
        workers = operation.workers if job.by is not None else 1
        mapper = cleanup.enter_context(open_mapper(workers=workers, cluster=operation.cluster))
        self.fleet = Fleet(
            job,
            self.ledger,
            self._store,
            mapper,
            resumable=resumable,
            is_calendar=self.intake.is_calendar,
        )
        if operation.signals:
            cleanup.enter_context(self.stop.on_signals())

    @property
    def output_names(self) -> tuple[str, ...]:
        return ("row", *map(self.job.label_name, self.job.label_columns), *self.job.outputs)

    def warnings(self) -> list[str]:
        """What has looked wrong in the table so far."""
        return self.audit.warnings() + self.intake.warnings()

    def send_to(self, out: str | Path, names: tuple[str, ...], *, append: bool = False) -> None:
        """Open the output, to which `write` adds the columns `names`."""
        is_staged = self.operation.state is not None and self.job.answers_rows
        staging = str(self.earlier_rows) if is_staged else None
        self._delivery = Delivery(
            out, self._cleanup, append=append, staging=staging, saved=self._mark
        )
        self._names = names
        if self._delivery.needs_mark and self.operation.state is not None:
            self._save()
        self.write({name: np.empty(0) for name in names})

    def write(self, columns: Columns) -> None:
        if self._delivery is not None:
            self._delivery.write({name: columns[name] for name in self._names})

    def answers(
        self, progress: Callable[[float | None], None] = lambda done: None
    ) -> Iterator[Columns]:
        """The new rows' `output_names`, `table_row` and `wall_time`, and whatever the series add.

        The state may be saved as soon as the next part is asked for, so write each part first.
        """
        start = 0.0
        for batch in self._batches():
            end = self.table.progress()
            answers = self.fleet.advance(batch, partial(_report, progress, start, end))
            start = end or 0.0
            if (fresh := batch.facts["status"] >= NEW).any():
                yield self._labelled(batch, answers, fresh)
            if self._save_is_due():
                self._save()

    def finish(self) -> None:
        if self.stop() and self.operation.state is None and not self.table.live:
            raise InterruptedError(f"stopped by {self.stop.signal}")
        self._save()
        if self._delivery is not None:
            self._delivery.publish()

    def _batches(self) -> Iterator[Batch]:
        if self.job.by is None:
            yield from self.intake.batches(_BLOCK_ROWS, self.stop)
            return
        row_bytes = _BYTES_A_ROW + _BYTES_A_FEATURE * len(self.intake.roles.features)
        most_rows = self.operation.max_memory * 1e6 / 2 / row_bytes
        threads = self.operation.workers or os.cpu_count() or 1
        parts: list[Batch] = []
        present: set[int] = set()
        for part in self.intake.batches(int(min(_FLEET_BLOCK_ROWS, most_rows + 1)), self.stop):
            parts.append(part)
            present.update(part.facts["series"].tolist())
            rows = sum(map(len, parts))
            is_enough = rows >= _ROWS_A_SERIES * len(present) and len(present) >= 2 * threads - 1
            if self.table.live or is_enough or rows >= most_rows:
                batch, parts, present = Batch.of(parts), [], set()
                yield batch
        if parts:
            yield Batch.of(parts)

    def _labelled(self, batch: Batch, answers: Columns, fresh: np.ndarray) -> Columns:
        facts = batch.facts
        new = facts["status"] == NEW
        self.audit.watch(facts["series"][new], facts["target"][new], take(batch.features, new))
        numbers, counts = np.unique(facts["series"][fresh], return_counts=True)
        for number, count in zip(numbers.tolist(), counts.tolist(), strict=True):
            self.ledger.accounts[number].run_rows += count
            self.ledger.accounts[number].total_rows += count
        labels = {self.job.label_name(name): cells for name, cells in batch.labels.items()}
        places = {"table_row": facts["table_row"], "wall_time": facts["instant"] + facts["offset"]}
        columns = answers | places | labels
        first = self.earlier_rows + self.rows + 1
        self.rows += int(counts.sum())
        rows = np.arange(first, self.earlier_rows + self.rows + 1)
        return (columns if fresh.all() else take(columns, fresh)) | {"row": rows}

    def _open_store(self, saved: Tree | None) -> Store:
        path = self.operation.state
        if self.job.by is not None:
            budget = int(self.operation.max_memory * 1e6)
            return self._cleanup.enter_context(open_fleet(path, self.job.restore, budget))
        if path is None or saved is None:
            return SingleStore(path, None)
        return SingleStore(path, self.job.restore(read_series(path, saved, 0)))

    def _save_is_due(self) -> bool:
        every = self.operation.save_every
        if every is None or (self.operation.state is None and not self.table.live):
            return False
        return not every or time.monotonic() - self._saved_at >= max(
            every, self._saving_took / _SAVING_SHARE
        )

    def _save(self) -> None:
        self.ledger.check_most_are_sound()
        began = time.monotonic()
        if self._delivery is not None:
            self._mark = self._delivery.mark() or self._mark
        if isinstance(self.intake, ResumableIntake):
            self._store.save(
                {
                    "command": self.job.command,
                    "settings": self.job.to_tree(),
                    "format": self.table.format.to_tree(),
                    "intake": self.intake.to_tree(),
                    "ledger": self.ledger.to_tree(),
                    "output": self._mark,
                }
            )
            self._state_has_rows = bool(self.ledger.accounts)
        self._saved_at = time.monotonic()
        self._saving_took = self._saved_at - began

    def _remove_unused_state(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None and not self._state_has_rows and self.operation.state is not None:
            self.operation.state.resolve().unlink(missing_ok=True)


@contextmanager
def open_run(
    job_type: type[Job],
    given: dict[str, Any],
    source: Any,
    options: ReadOptions,
    operation: Operation,
) -> Iterator[Run]:
    """A run over a file, "-" or a frame. Settings not `given` are the saved or default ones."""
    with ExitStack() as cleanup:
        saved = None
        if operation.state is not None:
            cleanup.enter_context(locked(operation.state))
            saved = _read_saved(operation.state, job_type)
        if saved is not None and _has_rows(saved):
            form = TableFormat.from_tree(saved["format"])
            given = as_in_header(given, saved["intake"]["columns"])
            job = job_type.from_tree(saved["settings"]).continued(given, str(operation.state))
        else:
            job, form = job_type(**given), None
        if isinstance(source, str | Path):
            table = cleanup.enter_context(open_table(source, options, form))
        else:
            table = frame_table(source, options, form)
        job = job_type.from_tree(as_in_header(job.to_tree(), table.columns))
        if saved is not None and (saved["kind"] == "fleet") != (job.by is not None):
            raise ValueError(
                f"{operation.state} differs in its use of --by; start a new state file"
            )
        run = Run(job, table, saved, operation, cleanup)
        yield run
        run.finish()


def _read_saved(path: Path, job_type: type[Job]) -> Tree | None:
    saved = read_head(path) if path.exists() else None
    if saved is not None and saved.get("command") != job_type.command:
        maker = f"driftline {saved['command']}" if "command" in saved else "a model's save method"
        raise ValueError(
            f"{path} was written by {maker}, so driftline {job_type.command} cannot go on from it"
        )
    return saved


def _has_rows(saved: Tree | None) -> bool:
    """A state without rows has decided nothing yet."""
    return saved is not None and bool(saved["ledger"]["keys"])


def _report(
    progress: Callable[[float | None], None], start: float, end: float | None, done: float
) -> None:
    progress(None if end is None else start + done * (end - start))
