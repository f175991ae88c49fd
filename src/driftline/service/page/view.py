"""What the page and the metrics are told of a state, whether it is live or in a file."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.runs.checkpoints import read_saved
from driftline.runs.summary import RECENT_LABELS, series_scores
from driftline.streams.fleets.ledger import Account, Ledger
from driftline.streams.fleets.store import read_series
from driftline.streams.log.events import ALARMS, Status
from driftline.streams.predictions.job import PredictJob
from driftline.streams.predictions.outcomes import label_terms
from driftline.streams.scores import read_scores
from driftline.tables.times.stamps import StampFormat

View = dict[str, Any]

MOST_ROWS = 10_000
MOST_LISTED = 50
_MOST_EFFECTS = 8
_ISSUED = ("mean", "lower", "upper", "baseline", "noise", "drift")


@dataclass
class Source:
    job: PredictJob
    ledger: Ledger
    stamps: StampFormat | None
    series_of: Callable[[Account], Any]

    @classmethod
    def read(cls, path: Path) -> "Source":
        """As it was last saved. The file is not locked, so a service may be running on it."""
        path.stat()  # A missing file is an error here, and no new state.
        if (head := read_saved(path, PredictJob)) is None:
            raise ValueError(f"{path} is a fleet's state that has not been saved yet")
        job, stamps = PredictJob.from_tree(head["settings"]), head["intake"]["stamps"]
        return cls(
            job,
            Ledger.from_tree(head["ledger"], job.terms),
            StampFormat.from_tree(stamps) if stamps else None,
            lambda account: read_series(path, head, account.number, job.restore),
        )

    def __post_init__(self) -> None:
        if self.job.others:
            raise ValueError("the service and its page take a state with one `target`")

    def view(self, key: str | None = None, search: str = "", most: int = MOST_LISTED) -> View:
        """In a fleet, the series shown is that of `key`, or else the worst."""
        job, fleet = self.job, None
        if job.has_classes:
            raise ValueError(
                "the page shows numbers and counts; for classes, use driftline inspect"
            )
        if job.by is not None:
            fleet = self.ranking(search, most)
            if key is None or self.ledger.get(key) is None:
                key = next((each["key"] for each in fleet["series"]), None)
        return {
            "target": job.target,
            "level": job.level,
            "time": job.time,
            "by": job.keys,
            "totals": self.totals() | {"waiting": self.waiting()},
            "fleet": fleet,
            "series": self.series(key or "" if fleet else ""),
        }

    def sums(self) -> Floats:
        with np.errstate(over="ignore"):
            own = (account.total_sums for account in self.ledger.accounts)
            return sum(own, np.zeros(len(self.job.terms)))

    def totals(self) -> View:
        accounts = self.ledger.accounts
        return read_scores(self.sums()) | {
            "rows": sum(account.total_rows for account in accounts),
            "held": sum(account.doubted for account in accounts),
        }

    def waiting(self) -> int:
        """Rows whose label has not come, or waits for the delay. A fleet's are not loaded."""
        if self.job.by is not None:
            totals = self.totals()
            return max(0, totals["rows"] - totals["learned"] - totals["expired"] - totals["held"])
        if (series := self._series("")) is None:
            return 0
        status = series.log.column("status")[series.history.floor - series.log.first :]
        return int(np.isin(status, (Status.OPEN, Status.WAITING)).sum())

    def recent_sums(self) -> Floats:
        """Of the last labels of the only series."""
        if (series := self._series("")) is None:
            return self.sums()
        labelled = np.flatnonzero(~np.isnan(series.log.column("label")))[-RECENT_LABELS:]
        with np.errstate(over="ignore"):
            return label_terms(series.log, labelled, self.job.level).sum(axis=0)

    def ranking(self, search: str, most: int) -> View:
        """The series whose keys hold `search`, by their error over the baseline's."""
        wanted, started = search.casefold(), [each for each in self.ledger.accounts if each.started]
        accounts = [each for each in started if wanted in each.key.casefold()]
        rows = [
            scores | {"held": account.doubted}
            for account, scores in zip(accounts, series_scores(accounts, total=True), strict=True)
        ]
        rows.sort(key=lambda row: math.inf if math.isnan(row["ratio"]) else -row["ratio"])
        return {"count": len(started), "matching": len(rows), "series": rows[:most]}

    def series(self, key: str = "") -> View | None:
        if (series := self._series(key)) is None:
            return None
        account, log, model = self.ledger.find(key), series.log, series.model
        window = np.arange(series.history.floor - log.first, len(log))
        window = window[log.facts["status"][window] != Status.FORGOTTEN]
        doubted = window[np.isin(log.facts["status"][window], (Status.HELD, Status.REFUTED))]
        faults = model.faulty_inputs() if hasattr(model, "faulty_inputs") else {}
        return {
            "key": key,
            "totals": read_scores(account.total_sums) | {"rows": account.total_rows},
            "axis": self._axis(),
            "rows": self._rows(log, window[-MOST_ROWS:]),
            "effects": self._effects(series),
            "faults": [{"feature": name, "kind": kind} for name, kind in faults.items()],
            "held_count": len(doubted),
            "held": [self._held(log, at) for at in doubted[::-1][:MOST_LISTED].tolist()],
        }

    def _series(self, key: str) -> Any:
        account = self.ledger.get(key)
        return self.series_of(account) if account is not None and account.started else None

    def _axis(self) -> str:
        return "row" if self.stamps is None else "date" if self.stamps.is_calendar else "number"

    def _rows(self, log: Any, at: np.ndarray) -> View:
        facts, issued = log.facts, log.issued.take(at)
        places = {
            "row": facts["number"][at],
            # Milliseconds on the rows' present wall clock, which never steps back.
            "date": (facts["instant"][at] + facts["offset"][at[-1:]]) / 1e3,
            "number": facts["instant"][at] / 1e6,
        }
        raised = np.nan_to_num(issued.get("alarm", np.zeros(len(at)))).astype(int)
        # A change is issued on one row, and may be noted again on the label that revealed it.
        is_own = facts["alarm"][at] == ALARMS.index("outlier")
        alarms = np.where(is_own, facts["alarm"][at], raised * (raised != ALARMS.index("outlier")))
        return {
            "x": places[self._axis()].tolist(),
            "actual": facts["label"][at].tolist(),
            **{name: issued[name].tolist() for name in _ISSUED if name in issued},
            "alarms": [[index, ALARMS[alarms[index]]] for index in np.flatnonzero(alarms).tolist()],
        }

    def _effects(self, series: Any) -> list[View]:
        """The calendar's terms count as one input, which has no direction."""
        calendar = series.timeline.derived(self.job, np.zeros(1, np.int64))
        found = series.model.importance() if series.model.rows_learned else []
        effects = [each._asdict() for each in found if each.feature not in calendar]
        size = math.hypot(*(each.size for each in found if each.feature in calendar))
        effects.append({"feature": "time of day, week or year", "slope": None, "size": size})
        effects.sort(key=lambda effect: -effect["size"])
        return [effect for effect in effects[:_MOST_EFFECTS] if effect["size"] > 0]

    def _held(self, log: Any, at: int) -> View:
        facts, issued = log.facts, log.issued.get(at)
        number, stamps = facts["number"].item(at), self.stamps
        return {
            "id": log.ids[at] or str(number),
            "time": stamps and stamps.render(facts["instant"][at], facts["offset"][at]),
            "actual": facts["label"].item(at),
            **{name: issued.get(name) for name in ("mean", "lower", "upper")},
            "status": Status(facts["status"][at]).name.lower(),
        }
