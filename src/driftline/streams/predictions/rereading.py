"""Lines of a table that are about earlier rows: late labels, corrections, and rows too late."""

import math

import numpy as np

from driftline.numerics.arrays import Integers
from driftline.streams.job import NEAREST, SeriesRows
from driftline.streams.log.events import EventLog, Status
from driftline.streams.predictions.predictor import Predictor
from driftline.tables.row_arrays import RowArrays, is_missing, take

_NONE = -1


def look_again(series: Predictor, seen: SeriesRows, complete_after: int) -> None:
    """Take the labels that a table gives for the first time, or gives otherwise than before.

    The log has all rows after the instant `complete_after`, so any other there has come late.
    """
    log, counts = series.log, series.outcomes.counts
    found, is_line, has_label = _find(series, seen), seen.ties == NEAREST, ~np.isnan(seen.targets)
    is_own = (found != _NONE) & ~is_line
    is_other = np.zeros(len(seen), bool)
    is_other[is_own] = differ(log, found[is_own], take(seen.features, is_own))
    is_near = (found == _NONE) & (has_label | is_line)
    found[is_near] = _nearest(series, seen[is_near])
    is_lost = (found == _NONE) & (seen.instants > complete_after)
    counts["late"] += int((is_lost & ~is_line).sum())
    counts["unmatched"] += int((is_lost & is_line & has_label).sum())
    counts["conflicting"] += int(is_other.sum())
    labels: dict[int, float] = {}
    offers: list[tuple[str, int, float]] = []
    sources = {"offered": is_own & has_label & ~is_other, "joined": (found != _NONE) & ~is_own}
    for fact, is_source in sources.items():
        lines = np.flatnonzero(is_source)
        # The last line for a row stands, and a value outranks a blank.
        lines = lines[np.argsort(has_label[lines], kind="stable")]
        for at, line in dict(zip(found[lines].tolist(), lines.tolist(), strict=True)).items():
            value, before = seen.targets.item(line), log.facts[fact].item(at)
            if value != before and not (math.isnan(value) and math.isnan(before)):
                labels[at] = value
                offers.append((fact, at, value))
                if fact == "offered" and log.facts["status"][at] == Status.OPEN:
                    _complete_features(series, at, take(seen.features, [line]))
    is_open = {at: bool(log.facts["status"][at] == Status.OPEN) for at in labels}
    counts["back_filled"] += sum(is_open[at] and not math.isnan(labels[at]) for at in labels)
    # Corrections first, so that they share one replay, and no new label is judged by a wrong one.
    series.label(
        (log.first + at, labels[at]) for at in sorted(labels, key=lambda at: (is_open[at], at))
    )
    for fact, at, value in offers:
        log.facts[fact][at] = value


def differ(log: EventLog, indices: Integers, features: RowArrays) -> np.ndarray:
    """Whether most of each row's numbers are others than the log has, which makes it another row.

    One may differ in a row without a label, as a last line may have been half written.
    """
    compared, others = np.zeros((2, len(indices)))
    for name, values in features.items():
        if values.dtype != object and name in log.features.numeric:
            logged = log.features.column(name)[indices]
            compared += ~np.isnan(values - logged)
            others += np.abs(values - logged) > 1e-3 * np.abs(logged)  # An export may round them.
    return (2 * others > compared) & (others > (log.facts["status"][indices] == Status.OPEN))


def _complete_features(series: Predictor, at: int, features: RowArrays) -> None:
    for name, values in features.items():
        if is_missing(values)[0]:
            continue
        if name == series.job.weight:
            series.log.facts["weight"][at] = values[0]
        else:
            named = series.feature_name(name, values.dtype == object)
            series.log.features.put_many(slice(at, at + 1), {named: values})


def _find(series: Predictor, seen: SeriesRows) -> Integers:
    """The log's index of each row that is within the window, by its place or its id."""
    log = series.log
    instants, ties, found = log.column("instant"), log.column("tie"), np.full(len(seen), _NONE)
    low = np.searchsorted(instants, seen.instants).clip(series.history.floor - log.first)
    high = np.searchsorted(instants, seen.instants, side="right")
    alone = np.flatnonzero(high - low == 1)
    found[alone] = np.where(ties[low[alone]] == seen.ties[alone], low[alone], _NONE)
    for line in np.flatnonzero(high - low > 1).tolist():
        for at in np.flatnonzero(ties[low[line] : high[line]] == seen.ties[line])[:1]:
            found[line] = low[line] + at
    for line in np.flatnonzero(seen.ties == NEAREST).tolist():
        name = None if seen.ids is None else seen.ids[line]
        row = None if name is None else series.row_named(name, by_number=False)
        found[line] = _NONE if row is None else row - log.first
    return found


def _nearest(series: Predictor, labels: SeriesRows) -> Integers:
    """The log's index of the row within half a step of each. A whole row needs one that is free."""
    log = series.log
    rows = np.flatnonzero(log.column("status") != Status.FORGOTTEN)
    rows = rows[rows >= series.history.floor - log.first]
    if not len(rows):
        return np.full(len(labels), _NONE)
    instants = log.facts["instant"][rows]
    later = np.searchsorted(instants, labels.instants, side="right")
    pair = np.stack([later - 1, later]).clip(0, len(rows) - 1)
    distances = np.abs(instants[pair] - labels.instants)
    found = rows[np.take_along_axis(pair, distances.argmin(axis=0)[None], axis=0)[0]]
    is_free = np.isnan(log.facts["offered"][found]) | (labels.ties == NEAREST)
    is_near = distances.min(axis=0) <= series.timeline.clock.step // 2
    if labels.ids is not None:  # A line with an id is about no other row.
        is_near &= is_missing(labels.ids)
    return np.where(is_free & is_near, found, _NONE)
