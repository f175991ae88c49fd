"""A state as its journal would leave it, without a lock and without a change to any file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

from driftline.runs.live.desk import Desk
from driftline.runs.live.journal import journal_path, read_journal
from driftline.runs.run_options import RunOptions
from driftline.state.container import reading
from driftline.streams.fleets.store import Restore, Store, Tree, read_head, read_series
from driftline.streams.job import Series
from driftline.streams.predictions.job import PredictJob
from driftline.tables.format import TableFormat


def unsaved_entries(path: Path, head: Tree) -> list[Any]:
    try:
        return [] if head["journal"] is None else list(read_journal(path, head["journal"]))
    except FileNotFoundError:
        return []


class OvertakenError(Exception):
    """A fleet was saved again while it was read, so its series may be ahead of the entries."""


@contextmanager
def preview(entries: list[Any], path: Path, head: Tree) -> Iterator[Desk]:
    job, form = PredictJob.from_tree(head["settings"]), TableFormat.from_tree(head["format"])
    try:
        with ExitStack() as cleanup:
            desk = Desk(job, form.options, head, RunOptions(), cleanup)
            desk.store = cast(Store, _Overlay(desk.store, path, head, job.restore))
            with reading(journal_path(path)):
                for entry in entries:
                    desk.apply(entry)
            yield desk
    finally:
        if job.by is not None and (read_head(path) or {}).get("journal") != head["journal"]:
            raise OvertakenError


class _Overlay:
    """A store that reads each series from the state, and keeps it in `scratch` from then on."""

    def __init__(self, scratch: Store, path: Path, head: Tree, restore: Restore) -> None:
        self._scratch, self._saved, self._restore = scratch, (path, head), restore
        self._kept: set[int] = set()

    def check_out(self, number: int) -> Series:
        if number in self._kept:
            return self._scratch.check_out(number)
        return read_series(*self._saved, number, self._restore)

    def check_in(self, number: int, series: Series) -> None:
        self._kept.add(number)
        self._scratch.check_in(number, series)

    def index_ids(self, *_: object) -> None:
        """A journal knows its rows by their places."""
