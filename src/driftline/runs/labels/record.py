"""The rows of `labels_out`: each label, against the prediction that was issued for its row."""

import numpy as np

from driftline.streams.fleets.ledger import Account
from driftline.streams.job import Job
from driftline.streams.keys import split_key
from driftline.streams.predictions.settings import PredictSettings
from driftline.tables.row_arrays import RowArrays, join, take
from driftline.tables.times.stamps import StampFormat


def record_names(job: Job) -> tuple[str, ...]:
    return ("row", *_copied(job).values(), *_own(job))


def record_rows(
    job: Job, stamps: StampFormat | None, parts: list[tuple[Account, RowArrays]]
) -> RowArrays:
    """In the order in which they became known."""
    names, tables = _copied(job), []
    for account, records in parts:
        keys = split_key(account.key, len(job.keys)) if job.keys else ()
        cells = {by: [key] * len(records["row"]) for by, key in zip(job.keys, keys, strict=True)}
        if stamps is not None:
            times = map(stamps.render, records["instant"].tolist(), records["offset"].tolist())
            cells[job.time[0]] = list(times)
        if job.id_column is not None:
            cells[job.id_column] = records["id"].tolist()
        tables.append(records | {names[name]: np.array(cells[name], object) for name in names})
    whole = join(tables, [len(table["row"]) for table in tables])
    # Those of another kind of target, if it has had no label.
    whole = {name: np.full(len(whole["row"]), None) for name in _own(job)} | whole
    return take(whole, np.argsort(whole["known_at"], kind="stable"))


def _own(job: Job) -> tuple[str, ...]:
    assert isinstance(job, PredictSettings)
    issued = dict.fromkeys(name for each in job.members for name in each.prediction_names)
    return (*["target"] * bool(job.others), "actual", *issued, "tail", "alarm", "event", "known_at")


def _copied(job: Job) -> dict[str, str]:
    columns = (*job.keys, *job.time[:1], *filter(None, [job.id_column]))
    return {name: f"{name}_input" if name in ("row", *_own(job)) else name for name in columns}
