"""The forecasts of all a run's series, and what they add up to."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.runs.driver import Run
from driftline.runs.forecasts.rollup import Rollup
from driftline.runs.forecasts.sharing import Sharing
from driftline.runs.summary import MOST_LISTED, Summary, describe_run
from driftline.streams.fleets.ledger import AFTER_ALL, Account
from driftline.streams.forecasts.backtest import METHODS, read_scores
from driftline.streams.forecasts.job import ForecastJob
from driftline.streams.forecasts.outlook import Outlook, look_ahead
from driftline.streams.forecasts.rollup.hierarchy import Key
from driftline.streams.forecasts.settings import sum_counts
from driftline.streams.keys import join_key, split_key
from driftline.tables.row_arrays import RowArrays

MOST_DRAWN = 12
# Beside the output's columns: each row's time and its origin's, in microseconds.
INSTANTS, WALLS = " instants", " walls"
_FIGURES = ("rmse", "crps", "coverage")
_ROWS_AT_ONCE = 4096


class Forecasts:
    """Made after the run's rows were read.

    `shown` are the worst series, or else the first; of a rollup, the highest totals.
    """

    def __init__(self, run: Run) -> None:
        assert isinstance(run.job, ForecastJob)
        self._run, self._job = run, run.job
        self._rollup = Rollup(run, run.job) if run.job.rollup else None
        self.shown: list[tuple[str, Outlook]] = []
        self.count = 0
        self._worst: list[tuple[float, str, Outlook]] = []
        self._written = self._origins = self._tested = self._open = self._series = 0
        self._borrowers = 0
        self._scores: Floats = np.zeros(1)
        self._warnings: list[tuple[str, str]] = []

    @property
    def names(self) -> tuple[str, ...]:
        return (*map(self._job.label_name, self._job.label_columns), *self._job.outputs)

    @property
    def part_names(self) -> tuple[str, ...]:
        return self._job.part_names

    def deliver(self, out: Any, *, append: bool) -> Iterator[RowArrays]:
        """The forecasts, some series at a time, each part after it has been written to `out`.

        To `append` leaves out those whose origin was appended before. The output is opened only
        once there is a forecast, so a refusal leaves it as it was.
        """
        due = self._due(append=append)
        while part := list(islice(due, max(1, _ROWS_AT_ONCE // self._job.horizon))):
            if out is not None and not self._written:
                self._run.send_to(out, self.names, append=append)
            rows = self._columns([(key, outlook) for key, _, outlook in part])
            self._run.write(rows)
            self._written += len(rows["step"])
            for _, account, outlook in part:
                if append and account is not None:
                    account.appended_at = outlook.origin
            yield rows
        if not self.count:
            raise self._refusal()

    def _due(self, *, append: bool) -> Iterator[tuple[Key, Account | None, Outlook]]:
        latest = max((each.appended_at for each in self._run.ledger.accounts), default=0)
        outlooks = self._rollup.outlooks() if self._rollup else self._outlooks(append=append)
        for key, account, outlook in outlooks:
            self._note(join_key(key), outlook, is_total=account is None)
            appended_at = latest if account is None or self._rollup else account.appended_at
            if not append or outlook.origin > appended_at:
                yield key, account, outlook

    def _outlooks(self, *, append: bool) -> Iterator[tuple[Key, Account, Outlook]]:
        run, width = self._run, len(self._job.keys)
        visit, sharing = partial(look_ahead, run.intake.stamps), Sharing(run, self._job)
        among = run.ledger.accounts
        if append and not (self._job.backtest or self._job.share):
            # Of a forecast that was appended before, only a plot has any use.
            among = [each for each in among if each.number < MOST_DRAWN or not _is_appended(each)]
            self.count += len(run.ledger.accounts) - len(among)
        for account, outlook in run.fleet.visit(
            visit, given=lambda each: (sharing.credit(each),), among=among, is_last=True
        ):
            if isinstance(outlook, ValueError):
                account.refuse(str(outlook), rows=0)
            elif not account.stopped:
                yield split_key(account.key, width) if width else (), account, outlook

    def _columns(self, part: list[tuple[Key, Outlook]]) -> RowArrays:
        job = self._job
        each = [outlook.columns(self._run.intake.stamps) for _, outlook in part]
        rows = {name: np.concatenate([own[name] for own in each]) for name in each[0]}
        for place, name in enumerate(job.keys):
            cells = np.array([key[place] for key, _ in part], dtype=object)
            rows[job.label_name(name)] = cells.repeat(job.horizon)
        instants, offsets = np.hstack([outlook.upcoming[1:] for _, outlook in part])
        origins = np.repeat([(own.origin, own.grid.origin) for _, own in part], job.horizon, axis=0)
        rows[INSTANTS] = np.column_stack([instants, origins[:, 0]])
        rows[WALLS] = np.column_stack([instants + offsets, origins[:, 1]])
        return rows

    def summary(self) -> Summary:
        job, accounts = self._job, self._run.ledger.accounts
        summary = describe_run(self._run)
        summary |= sum_counts([each.run_sums for each in accounts])
        summary |= {"horizon": job.horizon, "level": job.level, "lags": list(job.lags)}
        summary |= {"forecasts": self.count, "written": self._written, "open": self._open}
        if job.share:
            summary["borrowers"] = self._borrowers
        if self._rollup is not None:
            summary["levels"] = self._rollup.levels
            summary["warnings"] += self._rollup.warnings
        if job.by is not None:
            pooled = {"origins": self._origins, "series": self._tested}
            summary["backtest"] = read_scores(self._scores) | pooled if self._tested else None
            summary["worst"] = [_scores_of(*each[1:]) for each in self._worst[:MOST_LISTED]]
        elif self.shown:
            outlook = self.shown[0][1]
            rows = outlook.columns(self._run.intake.stamps)
            cells = zip(*(rows[name].tolist() for name in self.names), strict=True)
            summary |= outlook.details
            summary["forecast"] = [dict(zip(self.names, row, strict=True)) for row in cells]
        own = (summary.get("backtest") or {}).get(METHODS[0]) or {}
        summary["warnings"] += self._all_warnings()
        return summary | {name: own.get(name, math.nan) for name in _FIGURES}

    def _note(self, key: str, outlook: Outlook, *, is_total: bool) -> None:
        self.count += 1
        self._series += not is_total
        self._borrowers += bool(outlook.details.get("shared"))
        self._open += outlook.details["open"]
        self._warnings += [(key, warning) for warning in outlook.warnings]
        if len(self.shown) < MOST_DRAWN:
            self.shown.append((key, outlook))
        if outlook.scores is not None and not is_total:
            self._scores = self._scores + outlook.scores
            self._origins += outlook.details["backtest"]["origins"]
            self._tested += 1
            self._worst.append((_ratio(outlook), key, outlook))
            self._worst.sort(key=lambda each: -each[0])
            del self._worst[MOST_DRAWN:]
            if self._rollup is None:
                self.shown = [each[1:] for each in self._worst]

    def _all_warnings(self) -> list[str]:
        job = self._job
        warnings = [
            warning if job.by is None else f"series {key!r}: {warning}"
            for key, warning in self._warnings[:MOST_LISTED]
        ]
        if (more := len(self._warnings) - MOST_LISTED) > 0:
            warnings.append(f"{more:,} more warnings like these")
        if job.backtest and (untested := self._series - self._tested):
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


def _is_appended(account: Account) -> bool:
    """Whether the series' last row, of an earlier run, is the origin of an appended forecast."""
    is_idle = account.started and not account.run_rows and account.open_since == AFTER_ALL
    return is_idle and account.appended_at >= account.instant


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
