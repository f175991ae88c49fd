"""What a `Stream` holds: its locked state, and what its parser has decided about the rows."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from driftline.runs.checkpoints import check_kind, has_rows, read_saved
from driftline.runs.keywords import predict_settings, read_options
from driftline.runs.live.checking import (
    brings_words,
)
from driftline.runs.live.desk import Desk
from driftline.runs.live.keeper import Keeper, recover
from driftline.runs.live.parsing import Row, RowParser
from driftline.runs.run_options import RunOptions
from driftline.state.lock import locked
from driftline.streams.predictions.job import PredictJob


class OpenState:
    def __init__(self, keywords: dict[str, Any]) -> None:
        target, kind, state = (keywords[name] for name in ("target", "kind", "state"))
        given, path = predict_settings(keywords), None if state is None else Path(state)
        with ExitStack() as cleanup:
            saved = None
            if path is not None:
                cleanup.enter_context(locked(path))
                recover(path)
                saved = read_saved(path, PredictJob)
            if saved is not None and (has_rows(saved) or target is None):
                job = PredictJob.from_tree(saved["settings"]).continued(given, str(path))
            elif target is None:
                raise TypeError("a Stream needs a `target`, or a `state` that exists")
            else:
                job = PredictJob(**given)
            check_kind(path, saved, job)
            run_options = RunOptions(state=path, max_memory=keywords["max_memory"])
            self._desk = Desk(job, read_options(keywords), saved, run_options, cleanup)
            if self._desk.stamps is not None or not job.time:
                job.check_table(is_calendar=self._desk.is_calendar, features=())
            self._cleanup: ExitStack | None = cleanup.pop_all()
        self._parser: RowParser | None = None
        self._finds_kind = kind is None and not has_rows(saved)
        self._keeper = Keeper(self._desk)
        self._lock = threading.RLock()

    def _take_parser(self, rows: Sequence[Any] = ()) -> RowParser:
        """A call that is refused takes with it all that its parser has decided."""
        desk = self._desk
        targets = desk.job.targets if rows and self._finds_kind and not desk.rows else ()
        if targets and any(worded := [brings_words(desk, rows, name) for name in targets]):
            self._keeper.drop_journal()  # The state that it continues has the other kind.
            desk.expect_classes(worded)
            self._parser = None
        parser, self._parser = self._parser or self._new_parser(), None
        return parser

    def _admit(self, parser: RowParser, new: Sequence[Row] = ()) -> None:
        """Write down the call's new rows, and keep what its parser has decided."""
        desk = self._desk
        self._adopt_classes(parser)
        if new:
            decided = parser.stamps if desk.stamps is None else None
            self._keeper.write(["rows", decided and decided.to_tree(), new], len(new))
            desk.stamps = parser.stamps
        self._parser = parser

    def _adopt_classes(self, parser: RowParser) -> None:
        if len(parser.classes) > len(self._desk.job.classes):
            self._keeper.write(entry := ["classes", parser.classes], 1)
            self._desk.apply(entry)

    def _open_desk(self) -> Desk:
        if self._cleanup is None:
            raise ValueError("the Stream is closed")
        if not self._desk.is_whole:
            raise RuntimeError(
                "the Stream was interrupted within an event; close it and open it again"
            )
        return self._desk

    def _new_parser(self) -> RowParser:
        return RowParser(self._desk.job, self._desk.format, self._desk.stamps)
