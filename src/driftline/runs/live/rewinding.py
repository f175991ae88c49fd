"""What a rewind changes besides the series: their accounts, and the memory of the last table."""

import numpy as np

from driftline.runs.intake.fingerprint import Fingerprint
from driftline.streams.fleets.ledger import BEFORE_ALL, Account
from driftline.streams.fleets.store import Tree
from driftline.streams.predictions.series import PredictSeries


def rewind_series(
    series: PredictSeries, account: Account, rows: int, last_row: int | None, is_calendar: bool
) -> None:
    """Keep the series' first `rows`. `last_row` is the number that the user named, if any."""
    account.total_rows -= series.log.end - rows
    series.rewind(rows, is_calendar=is_calendar)
    job, log, account.far_instant = series.job, series.log, BEFORE_ALL
    account.instant = log.column("instant").item(-1) if len(log) else BEFORE_ALL
    account.tie = log.column("tie").item(-1) if len(log) else 0
    if len(log):
        account.origin = min(account.origin, account.instant) if job.time else account.origin
        account.longest_gap = int(np.diff(log.column("instant")).max(initial=0))
    if job.by is None:  # Rows that were refused have numbers too.
        account.total_rows = last_row or (log.column("number").item(-1) if len(log) else 0)


def rewind_intake(intake: Tree, forgotten: int) -> None:
    intake |= {"recent": None, "far_rows": [], "last_line": intake["last_line"] | {"kept": None}}
    intake["refused"] = np.empty(0, np.int64)
    if intake["fingerprint"] is not None:
        shorter = Fingerprint(**intake["fingerprint"]).without_last(forgotten)
        intake["fingerprint"] = shorter and shorter.to_tree()
