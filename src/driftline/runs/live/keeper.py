"""Keeps an open state on the disk: each event in its journal at once, and a save now and then."""

import secrets
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from driftline.runs.checkpoints import read_saved
from driftline.runs.live.desk import Desk
from driftline.runs.live.journal import Journal, journal_path, read_journal
from driftline.runs.run_options import RunOptions
from driftline.state.container import reading
from driftline.streams.predictions.job import PredictJob
from driftline.tables.format import TableFormat

# A crash's recovery takes in at most so many events again.
_EVENTS_BETWEEN_SAVES = 20_000


class Keeper:
    """It does nothing for a desk without a path."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._unsaved = desk, 0
        self._journal: Journal | None = None

    @property
    def has_lost_journal(self) -> bool:
        """Whether there are events that only a save can put on the disk."""
        return self._journal is None and self._unsaved > 0

    def write(self, entry: list[Any], events: int) -> None:
        """Before the desk applies the entry."""
        if (path := self._desk.path) is None:
            return
        if self._journal is None or self._unsaved >= _EVENTS_BETWEEN_SAVES:
            self._save(token := secrets.token_hex(8))
            self._journal = Journal(path, token)
        self._journal.write(entry)
        self._unsaved += events

    def sync(self) -> None:
        if self._journal is not None:
            self._journal.sync()

    def save(self) -> None:
        """Leave the state as one file."""
        if self._desk.path is not None:
            self._save(None)
            journal_path(self._desk.path).unlink(missing_ok=True)

    def drop_journal(self) -> None:
        """The next event starts another, after a save."""
        if self._journal is not None:
            self._journal.close()
        self._journal = None

    def _save(self, token: str | None) -> None:
        try:
            self._desk.save(token)
        finally:  # After a failure it is not sure which journal the file names.
            self.drop_journal()
        self._unsaved = 0


def recover(path: Path) -> None:
    """Bring a locked state up to the last event that a killed process had written down."""
    if not journal_path(path).exists():
        return
    if (saved := read_saved(path, PredictJob)) is not None and saved["journal"] is not None:
        with ExitStack() as cleanup:
            job = PredictJob.from_tree(saved["settings"])
            options = TableFormat.from_tree(saved["format"]).options
            desk = Desk(job, options, saved, RunOptions(state=path), cleanup)
            with reading(journal_path(path)):
                for entry in read_journal(path, saved["journal"]):
                    desk.apply(entry)
            desk.save(None)
    journal_path(path).unlink()
