"""The forecasts of all a run's series, and what they add up to."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.runs.driver import Run
from driftline.runs.summary import MOST_LISTED, Summary, describe_run
from driftline.streams.forecasts.backtest import METHODS, read_scores
from driftline.streams.forecasts.job import ForecastJob
from driftline.streams.forecasts.outlook import Outlook, look_ahead
from driftline.streams.forecasts.settings import sum_counts
from driftline.streams.keys import split_key
from driftline.tables.row_arrays import RowArrays

MOST_DRAWN = 12
_FIGURES = ("rmse", "crps", "coverage")


class Forecasts:
    """Made after the run's rows were read. `shown` are the worst series, or else the first."""

    def __init__(self, run: Run) -> None:
        assert isinstance(run.job, ForecastJob)
        self._run, self._job = run, run.job
        self.shown: list[tuple[str, Outlook]] = []
        self.count = 0
        self._written = self._origins = self._tested = self._open = 0
        self._scores: Floats = np.zeros(1)
        self._warnings: list[tuple[str, str]] = []

    @property
    def names(self) -> tuple[str, ...]:
        return (*map(self._job.label_name, self._job.label_columns), *self._job.outputs)

    def rows(self, *, append: bool) -> Iterator[RowArrays]:
        """Each series' forecast. To `append` leaves out those whose origin was appended before."""
        run, job = self._run, self._job
        for account, outlook in run.fleet.visit(partial(look_ahead, run.intake.stamps)):
            if isinstance(outlook, ValueError):
                account.refuse(str(outlook), rows=0)
            elif not account.stopped:
                self._note(account.key, outlook)
                if append:
                    if outlook.origin <= account.appended_at:
                        continue
                    account.appended_at = outlook.origin
                self._written += job.horizon
                cells = split_key(account.key, len(job.keys)) if job.keys else ()
                yield outlook.rows | {
                    job.label_name(name): np.full(job.horizon, cell, dtype=object)
                    for name, cell in zip(job.keys, cells, strict=True)
                }
        if not self.count:
            raise self._refusal()

    def summary(self) -> Summary:
        job, accounts = self._job, self._run.ledger.accounts
        summary = describe_run(self._run)
        summary |= sum_counts([each.run_sums for each in accounts])
        summary |= {"horizon": job.horizon, "level": job.level, "lags": list(job.lags)}
        summary |= {"forecasts": self.count, "written": self._written, "open": self._open}
        if job.by is not None:
            pooled = {"origins": self._origins, "series": self._tested}
            summary["backtest"] = read_scores(self._scores) | pooled if self._tested else None
            summary["worst"] = [_scores_of(*each) for each in self.shown[: self._tested]]
            del summary["worst"][MOST_LISTED:]
        elif self.shown:
            outlook = self.shown[0][1]
            cells = zip(*(outlook.rows[name].tolist() for name in self.names), strict=True)
            summary |= outlook.details
            summary["forecast"] = [dict(zip(self.names, row, strict=True)) for row in cells]
        own = (summary.get("backtest") or {}).get(METHODS[0]) or {}
        summary["warnings"] += self._all_warnings()
        return summary | {name: own.get(name, math.nan) for name in _FIGURES}

    def _note(self, key: str, outlook: Outlook) -> None:
        self.count += 1
        self._open += outlook.details["open"]
        self._warnings += [(key, warning) for warning in outlook.warnings]
        if outlook.scores is not None:
            self._scores = self._scores + outlook.scores
            self._origins += outlook.details["backtest"]["origins"]
            self._tested += 1
        self.shown.append((key, outlook))
        self.shown.sort(key=lambda each: -_ratio(each[1]))
        del self.shown[MOST_DRAWN:]

    def _all_warnings(self) -> list[str]:
        job = self._job
        warnings = [
            warning if job.by is None else f"series {key!r}: {warning}"
            for key, warning in self._warnings[:MOST_LISTED]
        ]
        if (more := len(self._warnings) - MOST_LISTED) > 0:
            warnings.append(f"{more:,} more warnings like these")
        if job.backtest and (untested := self.count - self._tested):
            whose = "" if job.by is None else f" in {untested:,} series"
            warnings.append(
                f"`backtest` scored nothing{whose}: it needs enough rows for a forecast, and then "
                f"more than {job.horizon:,} to score it on"
            )
        return warnings

    def _refusal(self) -> ValueError:
        accounts = self._run.ledger.accounts
        if not accounts:
            return ValueError(f"{self._run.table.name} has no rows to forecast from")
        first = accounts[0]
        whose = "" if self._job.by is None else f"no series can be forecast; {first.key!r}: "
        return ValueError(f"{whose}{first.problem}")


def _ratio(outlook: Outlook) -> float:
    """The backtest's RMSE over that of the better baseline, or −1 without a backtest."""
    scores = outlook.details["backtest"]
    if scores is None or scores[METHODS[0]] is None:
        return -1.0
    own, *baselines = (scores[method]["rmse"] for method in METHODS if scores[method])
    return own / min(baselines) if min(baselines) else math.inf if own else 1.0


def _scores_of(key: str, outlook: Outlook) -> dict[str, Any]:
    own = outlook.details["backtest"][METHODS[0]]
    return {"key": key, **{name: own[name] for name in _FIGURES}, "ratio": _ratio(outlook)}
