"""A call's rows as columns, where one pass over them gives what taking each alone would."""

from collections.abc import Sequence

import numpy as np

from driftline.runs.live.parsing import Row
from driftline.streams.fleets.ledger import BEFORE_ALL, Account
from driftline.streams.job import SeriesRows
from driftline.streams.log.doubt import is_far, longest_gap_after
from driftline.streams.predictions.series import PredictSeries


def add_in_bulk(
    series: PredictSeries, account: Account, rows: Sequence[Row], before: int, *, is_calendar: bool
) -> bool:
    """Rows of one series, after `before` rows of all. False if they have to go one by one."""
    job, known = series.job, series.log.features
    names = {name: type(value) for row in rows for name, value in row.features.items()}
    if not (
        account.far_instant == BEFORE_ALL
        and all(row.features or not names for row in rows)
        and all(
            name in (known.texts if names[name] is str else known.numeric)
            for name in names
            if name != job.weight
        )
    ):
        return False
    instant, tie, gap, places = account.instant, account.tie, account.longest_gap, []
    for row in rows:
        step = row.instant - instant if job.time else 1
        if job.time and is_far(step, gap):
            return False
        gap = longest_gap_after(step, gap) if job.time else gap
        instant, tie = instant + step, 0 if step else tie + 1
        places.append((instant, tie, row.offset))
    instants, ties, offsets = np.array(places, np.int64).T.copy()
    features = {
        name: np.array([row.features.get(name) for row in rows], object if kind is str else float)
        for name, kind in names.items()
    }
    targets, ids = (
        np.array([row.target for row in rows]),
        np.array([row.id for row in rows], object),
    )
    numbers = before + 1 + np.arange(len(rows))
    series.add_rows(
        SeriesRows(instants, ties, offsets, targets, features, is_calendar, numbers, ids)
    )
    account.instant, account.tie, account.longest_gap = instant, tie, gap
    account.total_rows += len(rows)
    account.run_rows += len(rows)
    return True
