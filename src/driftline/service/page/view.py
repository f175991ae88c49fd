"""What the page and the metrics are told of a state, whether it is live or in a file."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.runs.checkpoints import read_saved
from driftline.runs.live.desk import Desk
from driftline.runs.live.preview import OvertakenError, preview, unsaved_entries
from driftline.runs.summary import accounts_of, recent_sums, series_scores
from driftline.service.page.series import MOST_LISTED, View, series_view
from driftline.streams.fleets.ledger import Account, Ledger
from driftline.streams.fleets.store import read_series
from driftline.streams.log.events import Status
from driftline.streams.predictions.job import PredictJob
from driftline.streams.predictions.series import PredictSeries
from driftline.streams.predictions.several import members_of
from driftline.streams.scores import read_scores
from driftline.tables.times.stamps import StampFormat

MOST_REPORTED = 12


@dataclass
class Source:
    """A state as it is at one moment."""

    job: PredictJob
    ledger: Ledger
    stamps: StampFormat | None
    series_of: Callable[[Account], Any]

    @classmethod
    def of_desk(cls, desk: Desk) -> "Source":
        desk.put_back()
        return cls(desk.job, desk.ledger, desk.stamps, desk.series)

    @cached_property
    def targets(self) -> dict[str, "Target"]:
        return {name: Target(self, index) for index, name in enumerate(self.job.targets)}

    def view(
        self,
        target: str | None = None,
        key: str | None = None,
        search: str = "",
        most: int = MOST_LISTED,
    ) -> View:
        """Of `target`, or else the first. In a fleet, of the series `key`, or else the worst."""
        job, fleet = self.job, None
        shown = self.targets.get(target or "") or self.targets[job.target]
        if job.by is not None:
            fleet = shown.ranking(search, most)
            if key is None or self.ledger.get(key) is None:
                key = next((each["key"] for each in fleet["series"]), None)
        return {
            "target": shown.job.target,
            "targets": job.targets,
            "kind": shown.job.kind,
            "classes": job.classes if shown.job.has_classes else [],
            "level": job.level,
            "time": job.time,
            "by": job.keys,
            "counts": self.counts() | {"waiting": self.waiting()},
            "totals": shown.totals,
            "fleet": fleet,
            "series": shown.series(key or "" if fleet else ""),
        }

    def counts(self) -> dict[str, int]:
        """The labels are those of all targets."""
        accounts = self.ledger.accounts
        return {
            "rows": sum(account.total_rows for account in accounts),
            "learned": sum(each.totals["learned"] for each in self.targets.values()),
            "held": sum(account.doubted for account in accounts),
        }

    def waiting(self) -> int:
        """Labels that have not come, or wait for the delay. A fleet's series are not loaded."""
        if self.job.by is not None:
            counts = self.counts()
            due = sum(counts["rows"] - each.totals["expired"] for each in self.targets.values())
            return max(0, due - counts["learned"] - counts["held"])
        statuses = (
            series.log.column("status")[series.history.floor - series.log.first :]
            for series in self.members("")
        )
        return sum(int(np.isin(each, (Status.OPEN, Status.WAITING)).sum()) for each in statuses)

    def members(self, key: str) -> list[PredictSeries]:
        """One for each target, or none if the series has had no row."""
        account = self.ledger.get(key)
        return members_of(self.series_of(account)) if account and account.started else []


def look_at_file(
    path: Path, look: Callable[[Source], View], *, follows_journal: bool = True
) -> View:
    """The file is not locked, so a service may be running on it."""
    path.stat()  # A missing file is an error here, and no new state.
    if (head := read_saved(path, PredictJob)) is None:
        raise ValueError(f"{path} is a fleet's state that has not been saved yet")
    if follows_journal and (entries := unsaved_entries(path, head)):
        with suppress(OvertakenError), preview(entries, path, head) as desk:
            return look(Source.of_desk(desk))
        return look_at_file(path, look, follows_journal=False)
    job, stamps = PredictJob.from_tree(head["settings"]), head["intake"]["stamps"]
    ledger = Ledger.from_tree(head["ledger"], job.terms)
    read = lru_cache(MOST_REPORTED)(lambda number: read_series(path, head, number, job.restore))
    stamps = StampFormat.from_tree(stamps) if stamps else None
    return look(Source(job, ledger, stamps, lambda account: read(account.number)))


class Target:
    """One of a state's targets."""

    def __init__(self, source: Source, index: int) -> None:
        self._source, self._index, self.job = source, index, source.job.members[index]
        self._accounts = accounts_of(source.job, index, source.ledger.accounts)
        with np.errstate(over="ignore"):
            own = (account.total_sums for account in self._accounts)
            self.sums: Floats = sum(own, np.zeros(len(self.job.terms)))
        self.totals = read_scores(self.sums)

    def recent_sums(self) -> Floats:
        """Of the last labels of the only series."""
        members = self._source.members("")
        return recent_sums(members[self._index]) if members else self.sums

    def ranking(self, search: str, most: int) -> View:
        """The series whose keys hold `search`, by their error over the baseline's."""
        wanted, started = search.casefold(), [each for each in self._accounts if each.started]
        accounts = [each for each in started if wanted in each.key.casefold()]
        rows = [
            scores | {"held": account.doubted}
            for account, scores in zip(accounts, series_scores(accounts, total=True), strict=True)
        ]
        rows.sort(key=lambda row: math.inf if math.isnan(row["ratio"]) else -row["ratio"])
        return {"count": len(started), "matching": len(rows), "series": rows[:most]}

    def series(self, key: str) -> View | None:
        if not (members := self._source.members(key)):
            return None
        account = self._accounts[self._source.ledger.find(key).number]
        totals = read_scores(account.total_sums) | {"rows": account.total_rows}
        view = series_view(members[self._index], self._source.stamps)
        return {"key": key, "totals": totals} | view
