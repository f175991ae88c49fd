"""Snapshots of a series, from which its log is played again after a correction or a rewind."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftline.state.checked import Saved, as_damage
from driftline.streams.log.doubt import ORDINARY_ROWS
from driftline.streams.log.events import Status
from driftline.streams.predictions.learner import Learner
from driftline.streams.predictions.playing import Player
from driftline.streams.predictions.timeline import Timeline

Tree = dict[str, Any]

_SPACING = 1000


@dataclass
class Snapshot:
    """A series after so many rows and labels. One that had no rows has no trees."""

    rows: int
    labels: int
    learner: Tree | None
    timeline: Tree | None
    is_saved: bool = True


class History:
    """Keeps the last `window` rows within reach, and lets older ones go.

    Saved snapshots lie a window apart, so there are at most two, and a series younger than its
    window needs none. A single series also keeps its two latest in memory, to replay less.
    A series without any snapshot takes late labels, but no corrections.
    """

    def __init__(self, player: Player, window: int, snapshots: list[Snapshot], floor: int) -> None:
        self._player, self._log = player, player.log
        self.window, self.snapshots, self._floor = window, snapshots, floor
        self.spacing = min(window or _SPACING, _SPACING)
        player.snapshot_rows = snapshots[-1].rows if snapshots else 0

    @property
    def floor(self) -> int:
        """The oldest row that may still be labelled or corrected."""
        return max(self._floor, self._log.end - self.window, self._log.first)

    @property
    def oldest_rewind(self) -> int:
        """The fewest rows that a rewind can keep."""
        return max(self.floor, self.snapshots[0].rows)

    def keep_up(self, timeline: Timeline) -> None:
        """At each multiple of `spacing`, before the next row."""
        self._floor, rows = self.floor, self._log.end
        if self.snapshots and rows > self.snapshots[-1].rows:
            saved = [each for each in self.snapshots if each.is_saved]
            is_saved = rows - saved[-1].rows >= self.window
            if is_saved or self._player.learner.job.by is None:
                base = max((each.rows for each in saved if each.rows <= self._floor), default=0)
                kept = (each for each in self.snapshots if each.rows >= base)
                self.snapshots = [s for s in kept if s.is_saved or s is self.snapshots[-1]]
                self.take_snapshot(timeline, is_saved=is_saved)
        self._let_go()

    def take_snapshot(self, timeline: Timeline, *, is_saved: bool = True) -> None:
        trees = self._player.learner.to_tree(), timeline.to_tree()
        self.snapshots.append(Snapshot(self._log.end, self._log.labels, *trees, is_saved))
        self._player.snapshot_rows = self._log.end

    def replay(self, order: int, judged: Collection[int] = ()) -> None:
        """Learn again all that has come since the label of this `order`, which has changed."""
        start = max(at for at, each in enumerate(self.snapshots) if each.labels <= order)
        self._replay_from(start, judged)

    def rewind(self, rows: int) -> Timeline:
        """Forget all but the first `rows`, once their later labels have been taken back."""
        log, job = self._log, self._player.learner.job
        self._floor = self.floor
        self.snapshots = [each for each in self.snapshots if each.rows <= rows]
        log.keep(log.first, rows)
        self._replay_from(len(self.snapshots) - 1, ())
        start = self.snapshots[-1]
        if start.timeline is None:
            return Timeline.start(job)
        with as_damage("snapshot"):
            return Timeline.read(Saved(start.timeline, "snapshot"))

    def _replay_from(self, start: int, judged: Collection[int]) -> None:
        player, log, snapshot = self._player, self._log, self.snapshots[start]
        job = player.learner.job
        if snapshot.learner is None:
            player.learner = Learner(job, job.new_model())
        else:
            player.learner = Learner.read(job, Saved(snapshot.learner, "snapshot"))
        arrivals = log.arrivals(snapshot.labels)
        if (held := player.learner.doubt.held) is not None:
            log.facts["status"][held - log.first] = Status.HELD
        for later in [*self.snapshots[start + 1 :], None]:
            rest = len(log.arrivals(later.labels)) if later else 0
            own, arrivals = arrivals[: len(arrivals) - rest], arrivals[len(arrivals) - rest :]
            player.snapshot_rows, stop = snapshot.rows, later.rows if later else log.end
            player.play(snapshot.rows, stop, own, issuing=False, judged=judged)
            if later is not None:
                later.learner, snapshot = player.learner.to_tree(), later

    def _let_go(self) -> None:
        log, learner = self._log, self._player.learner
        learner.forget_old_lags()
        status = log.column("status")
        is_needed = (status == Status.WAITING) | (status == Status.HELD)
        needed = [self._floor, learner.passed]
        if self.snapshots:
            base = self.snapshots[0]
            is_needed |= log.column("order") >= base.labels
            if base.learner is None:
                return
            needed += base.learner["passed"], base.learner["doubt"]["held"] or base.rows
        needed += (log.first + np.flatnonzero(is_needed)[:1]).tolist()
        log.keep(max(log.first, min(needed) - ORDINARY_ROWS), log.end)
        expired = log.column("status")[: max(0, self._floor - log.first)] == Status.OPEN
        for row in (log.first + np.flatnonzero(expired)).tolist():
            log.pending.pop(row, None)

    def to_tree(self) -> Tree:
        saved = [each for each in self.snapshots if each.is_saved]
        names = ("rows", "labels", "learner", "timeline")
        snapshots = [{name: getattr(each, name) for name in names} for each in saved]
        return {"floor": self.floor, "snapshots": snapshots}

    @classmethod
    def read(cls, saved: Saved, player: Player, window: int) -> "History":
        log = player.log
        snapshots: list[Snapshot] = []
        for each in saved["snapshots"].items():
            least = snapshots[-1] if snapshots else Snapshot(log.first, 0, None, None)
            rows = each["rows"].integer(least.rows, log.end)
            labels = each["labels"].integer(least.labels, log.labels)
            trees = each["learner"].value, each["timeline"].value
            if rows or labels or trees != (None, None):
                each["learner"]["passed"].integer(log.first, rows)
                if held := each["learner"]["doubt"].get("held"):
                    held.integer(log.first, rows - 1)
            snapshots.append(Snapshot(rows, labels, *trees))
        return cls(player, window, snapshots, saved["floor"].integer(0, log.end))

    def move_times(self, move: Callable[[Timeline], None]) -> None:
        for each in self.snapshots:
            if each.timeline is not None:
                move(timeline := Timeline.read(Saved(each.timeline, "snapshot")))
                each.timeline = timeline.to_tree()
