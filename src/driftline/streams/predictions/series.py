"""A `Predictor` as a table's driver uses it, and as it is saved."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from driftline.models import late
from driftline.models.base import OnlineRegressor
from driftline.models.row_by_row import RowByRow
from driftline.numerics.arrays import Floats
from driftline.state.checked import Saved
from driftline.state.shapes import FARTHEST
from driftline.streams.job import Answer, SeriesRows
from driftline.streams.log.events import EventLog, Status
from driftline.streams.predictions.history import History, Snapshot
from driftline.streams.predictions.learner import Learner
from driftline.streams.predictions.playing import Player
from driftline.streams.predictions.predictor import Predictor
from driftline.streams.predictions.rereading import differ, look_again
from driftline.streams.predictions.settings import PredictSettings
from driftline.streams.predictions.timeline import Timeline
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays
from driftline.tables.times.zones import to_instants

Tree = dict[str, Any]


class PredictSeries(Predictor):
    """The log has every row after the instant `complete_after`; format 1 kept only some."""

    complete_after = -FARTHEST

    @classmethod
    def start(
        cls,
        job: PredictSettings,
        *,
        window: int,
        revisable: bool,
        model: OnlineRegressor | None = None,
    ) -> Self:
        player = Player(EventLog(), Learner(job, model or job.new_model()))
        snapshots = [Snapshot(0, 0, None, None)] if revisable else []
        return cls(player, History(player, window, snapshots, 0), Timeline.start(job))

    def adopt(self, rows: list[tuple[int, dict[Any, Any]]], pending: Floats, reached: int) -> None:
        """Begin with rows, each an instant and its features, that the model has predicted already.

        Its clock has `reached` an instant, and a step is 1.
        """
        log, learner = self.log, self.player.learner
        instants = np.array([instant for instant, _ in rows])
        at = log.extend([None] * len(rows))
        positions = self.timeline.clock.place(instants, is_calendar=False)
        log.facts["instant"][at], log.facts["position"][at] = instants, positions
        for row, (_, features) in enumerate(rows):
            log.features.put(row, features)
            log.pending[row] = pending[row].tobytes()
        log.issued.reserve(["baseline", "baseline_std", "alarm", *RowByRow.names])
        learner.passed = int((instants <= reached).sum())
        learner.position = max(-1, reached - int(instants[0]))

    def advance(self, seen: SeriesRows, new: SeriesRows) -> Answer:
        """Labels that stand among the new rows are taken where they stand."""
        ahead = np.zeros(len(seen), np.int64)
        if seen.numbers is not None and new.numbers is not None:
            ahead = np.searchsorted(new.numbers, seen.numbers, side="right")
        parts, done = [], 0
        if not self.log.end and not len(new):
            self.outcomes.counts["unmatched"] += len(seen)
            return self.report()
        for count in [*np.unique(ahead).tolist(), None]:
            if len(rows := new[done:count]):
                parts.append(self.add_rows(rows))
            if count is not None:
                look_again(self, seen[ahead == count], self.complete_after)
                done = count
        return self.report(row_arrays.join(parts, [len(part["actual"]) for part in parts]))

    def open_since(self) -> int | None:
        log, at = self.log, self.history.floor - self.log.first
        if at >= len(log):
            return None
        # Until a row has left the window, a row that comes before them all is late too.
        is_whole = not self.history.floor and self.complete_after == -FARTHEST
        return -FARTHEST if is_whole else log.facts["instant"].item(at)

    def future_since(self) -> None:
        return None

    def places_by_id(self) -> dict[str, tuple[int, int]]:
        log, facts = self.log, self.log.facts
        return {
            name: (facts["instant"].item(row - log.first), facts["tie"].item(row - log.first))
            for name, row in self.named_rows(0)[2]
        }

    def conflicts(self, name: str, features: RowArrays) -> bool:
        """Whether these are not the features of the row with this id."""
        row = self.row_named(name)
        return row is not None and bool(
            differ(self.log, np.array([row - self.log.first]), features)[0]
        )

    def named_rows(self, since: int) -> tuple[int, int, list[tuple[str, int]]]:
        """The window's first row and its end, and the (id, row) pairs from the row `since` on."""
        log, start = self.log, max(since, self.history.floor)
        ids = enumerate(log.ids[start - log.first :], start) if log.rows_by_id else ()
        return self.history.floor, log.end, [(name, row) for row, name in ids if name is not None]

    def move_times(self, offset_of: Callable[[int], int]) -> None:
        """From the wall clock to UTC, given the offset at each wall time."""

        def move(timeline: Timeline) -> None:
            if not self.job.counts_working_days:
                offset = offset_of(timeline.clock.instant)
                timeline.clock.instant -= offset
                timeline.clock.anchor -= offset

        walls = self.log.column("instant").copy()
        self.log.column("instant")[:] = to_instants(walls, offset_of)
        self.log.column("offset")[:] = walls - self.log.column("instant")
        if self.complete_after != -FARTHEST:
            self.complete_after -= offset_of(self.complete_after)
        move(self.timeline)
        self.history.move_times(move)

    def to_tree(self) -> Tree:
        log, learner = self.log, self.player.learner.to_tree()
        pending = None
        if rows := sorted(log.pending):
            floats = np.frombuffer(b"".join(map(log.pending.__getitem__, rows)))
            floats = floats.reshape(len(rows), self.model._PENDING_WIDTH)
            pending = late.pending_to_tree(self.model, floats.copy())
        return {
            "model": learner.pop("model"),
            "learner": learner,
            "timeline": self.timeline.to_tree(),
            "log": log.to_tree(),
            "pending_rows": np.array(rows, np.int64),
            "pending": pending,
            "history": self.history.to_tree(),
            "change_to_report": self.player.change_to_report,
            "complete_after": self.complete_after,
        }

    @classmethod
    def read(cls, job: PredictSettings, tree: Tree, *, revisable: bool = True) -> Self:
        saved = Saved(tree)
        saved["learner"].entries()
        learner = Learner.read(job, Saved(tree["learner"] | {"model": saved["model"].value}))
        log, timeline = EventLog.read(saved["log"]), Timeline.read(saved["timeline"])
        rows = saved["pending_rows"].array(np.int64, None, within=(log.first, log.end - 1))
        if len(rows):
            floats = late.pending_from_tree(learner.model, saved["pending"], len(rows))
            log.pending = dict(zip(rows.tolist(), map(np.ndarray.tobytes, floats), strict=True))
        player = Player(log, learner, change_to_report=saved["change_to_report"].flag())
        series = cls(player, History.read(saved["history"], player, job.window), timeline)
        series.complete_after = saved["complete_after"].integer(-FARTHEST, FARTHEST)
        series._check(saved)
        if revisable and not series.history.snapshots:
            series.history.take_snapshot(timeline)
        return series

    def _check(self, saved: Saved) -> None:
        log, learner, clock = self.log, self.player.learner, self.timeline.clock
        saved["learner"]["passed"].integer(log.first, log.end)
        positions = log.column("position")[learner.passed - log.first :]
        steps = np.diff(positions, prepend=learner.position, append=clock.position)
        saved["learner"]["position"].require((steps >= 0).all(), "is ahead of the clock")
        held = [] if learner.doubt.held is None else [learner.doubt.held]
        saved["learner"].require(self.rows_with(Status.HELD) == held, "holds no such label")
        awaited = [row for row in self.rows_with(Status.OPEN) if row >= self.history.floor]
        is_whole = log.pending.keys() >= {*awaited, *held, *self.rows_with(Status.WAITING)}
        saved["pending_rows"].require(is_whole, "lack a row")
        issued = {*self.job.prediction_names, "baseline", "baseline_std"}
        present = {*log.issued.numeric, *log.issued.texts}
        saved["log"].require(not len(log) or issued <= present, "lacks a column")
        if self.job.has_classes and len(log):
            sets = "".join(filter(None, log.issued.column("set", is_text=True)))
            codes = [*log.column("label"), *log.issued.column("predicted"), *map(ord, set(sets))]
            is_named = np.isnan(codes) | np.isin(codes, range(len(self.job.classes)))
            saved["log"].require(is_named.all(), "holds an unknown class")

    def __reduce__(self) -> tuple[Any, ...]:
        job = replace(self.job, window=self.history.window or 1)
        return _unpickled, (job, self.to_tree(), self.history.window, bool(self.history.snapshots))


def _unpickled(job: PredictSettings, tree: Tree, window: int, revisable: bool) -> PredictSeries:
    series = PredictSeries.read(job, tree, revisable=revisable)
    series.history = History.read(Saved(tree["history"]), series.player, window)
    return series
