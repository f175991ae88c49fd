"""A run's state file: what it holds at the start, and when it is saved again."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from driftline.runs.head import check_head
from driftline.runs.run_options import RunOptions
from driftline.state.container import reading
from driftline.streams.fleets.store import (
    SingleStore,
    Store,
    Tree,
    open_fleet,
    read_head,
    read_series,
)
from driftline.streams.job import Job, Series

# However long a save takes, saving takes at most this share of the time.
_SAVING_SHARE = 0.1


class Checkpoints:
    """A run that fails before it has saved a row leaves no new state file behind."""

    def __init__(
        self, job: Job, saved: Tree | None, run_options: RunOptions, cleanup: ExitStack
    ) -> None:
        self._path, self._every = run_options.state, run_options.save_every
        self._saved_at, self._saving_took = time.monotonic(), 0.0
        self._has_rows = has_rows(saved)
        if saved is None:
            cleanup.push(self._remove_unused)
        self.store = open_store(job, saved, run_options, cleanup)

    def is_due(self, *, is_live: bool) -> bool:
        if self._every is None or (self._path is None and not is_live):
            return False
        return not self._every or time.monotonic() - self._saved_at >= max(
            self._every, self._saving_took / _SAVING_SHARE
        )

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Around all the work of a save, which sets when the next one is due."""
        began = time.monotonic()
        yield
        self._saved_at = time.monotonic()
        self._saving_took = self._saved_at - began

    def save(self, head: Tree) -> None:
        self.store.save(head)
        self._has_rows = has_rows(head)

    def _remove_unused(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None and not self._has_rows and self._path is not None:
            self._path.resolve().unlink(missing_ok=True)


def open_store(
    job: Job,
    saved: Tree | None,
    run_options: RunOptions,
    cleanup: ExitStack,
    restore: Callable[[Tree], Series] | None = None,
) -> Store:
    """`restore` stands in for the job's, if the job may change before the first row."""
    path = run_options.state
    if job.by is not None:
        budget = int(run_options.max_memory * 1e6)
        return cleanup.enter_context(open_fleet(path, restore or job.restore, budget))
    if path is None or saved is None or not saved["ledger"]["started"].any():
        return SingleStore(path, None)
    return SingleStore(path, read_series(path, saved, 0, job.restore))


def check_kind(path: Path | None, saved: Tree | None, job: Job) -> None:
    if saved is not None and (saved["kind"] == "fleet") != (job.by is not None):
        raise ValueError(f"{path} differs in its use of `by`; start a new state file")


def read_saved(path: Path, job_type: type[Job]) -> Tree | None:
    saved = read_head(path) if path.exists() else None
    if saved is not None and saved.get("command") != job_type.command:
        maker = f"driftline {saved['command']}" if "command" in saved else "a model's save method"
        raise ValueError(
            f"{path} was written by {maker}, so driftline {job_type.command} cannot go on from it"
        )
    if saved is not None:
        with reading(path):
            check_head(saved, job_type)
    return saved


def has_rows(saved: Tree | None) -> bool:
    """A state without rows has decided nothing yet."""
    return saved is not None and bool(saved["ledger"]["keys"])
