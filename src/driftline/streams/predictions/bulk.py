"""Many rows, and the labels that arrive among them, in one compiled pass.

The numbers are those of `Learner.predict` and `take_label`. No label may be held at the start.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from driftline.features.batch import MAX_ELAPSED
from driftline.models import persist
from driftline.numerics.arrays import Floats, Integers
from driftline.numerics.report import DESCRIBE, LEARN, PREDICT, WITHHELD
from driftline.streams.log.events import EventLog, Status
from driftline.streams.predictions.learner import Learner
from driftline.streams.scores import LastValue
from driftline.tables.row_arrays import RowArrays

Arrival = tuple[int, int]  # the rows that came before a label, and its own row


class Passed(NamedTuple):
    trace: Any
    baseline: RowArrays
    arrivals: list[Arrival]
    changes: list[Arrival]  # those of them that reveal a change which the trace does not show


def pass_in_bulk(
    learner: Learner, log: EventLog, start: int, stop: int, arrivals: list[Arrival], *, scores: bool
) -> Passed:
    """It ends before the row after which a label is to be held, so the trace may be shorter.

    With `scores`, a row is set against its label even if that has to wait.
    """
    learner.pass_until(log, start)
    rows, facts = slice(start - log.first, stop - log.first), log.facts
    baseline, lagged, issued = _follow_labels(learner, log, start, stop, arrivals)
    may_doubt = arrivals and not learner.job.has_classes
    before = persist.to_tree(learner.model) if may_doubt else {}
    trace, pending, changes = _run_model(learner, log, start, stop, arrivals, scores)
    facts["expected"][rows], facts["spread"][rows] = (
        getattr(trace, name) for name in learner.by_row.names[:2]
    )
    labelled = np.array([row for _, row in arrivals], np.int64) - log.first
    if may_doubt and (doubted := _first_doubted(learner, log, labelled)) is not None:
        learner.model.__setstate__(before)
        stop = arrivals[doubted][0] - 1
        earlier = [each for each in arrivals if each[0] <= stop]
        return pass_in_bulk(learner, log, start, stop, earlier, scores=scores)
    facts["status"][labelled] = Status.LEARNED
    for row in np.setdiff1d(np.arange(start, stop), labelled + log.first).tolist():
        log.pending[row] = pending[row - start].tobytes()
    learner.baseline, learner.lagged, learner.passed = baseline, lagged, stop
    learner.position = int(facts["position"][rows].max(initial=learner.position))
    return Passed(trace, issued, arrivals, changes)


def _follow_labels(
    learner: Learner, log: EventLog, start: int, stop: int, arrivals: list[Arrival]
) -> tuple[LastValue, dict[int, float], RowArrays]:
    """Fill in the rows' lags. Gives the baseline and the lags at the end, and the former's rows."""
    baseline, lagged, facts = replace(learner.baseline), dict(learner.lagged), log.facts
    lags = [(log.features.column(name), lag) for name, lag in learner.lags.items()]
    labels, positions, last_values = facts["label"], facts["position"], facts["last_value"]
    coming, stds = arrivals[::-1], []
    for row in range(start, stop):
        at = row - log.first
        last_values[at] = baseline.value
        stds.append(baseline.std)
        for column, lag in lags:
            column[at] = lagged.get(positions.item(at) - lag, math.nan)
        while coming and coming[-1][0] == row + 1:
            at = coming.pop()[1] - log.first
            baseline.learn(labels.item(at), positions.item(at), last_values.item(at))
            if lags:
                lagged[positions.item(at)] = labels.item(at)
    values = last_values[start - log.first : stop - log.first].copy()
    return baseline, lagged, {"baseline": values, "baseline_std": np.array(stds)}


def _run_model(
    learner: Learner, log: EventLog, start: int, stop: int, arrivals: list[Arrival], scores: bool
) -> tuple[Any, Floats, list[Arrival]]:
    """The rows' trace and pending predictions, and the changes that the trace does not show."""
    rows, facts = slice(start - log.first, stop - log.first), log.facts
    after, labelled = np.array(arrivals, np.int64).reshape(-1, 2).T
    # A row has passed once another's label has come after it.
    is_prompt = (after == labelled + 1) & (np.diff(after, prepend=-1) > 0)
    is_taught = np.isin(np.arange(start, stop), labelled[is_prompt])
    elapsed = np.diff(facts["position"][rows], prepend=learner.position).clip(max=MAX_ELAPSED)
    if start == stop or (is_prompt.all() and not scores):
        labels, weights = np.where(is_taught, facts["label"][rows], np.nan), facts["weight"][rows]
        features = log.features.take(rows)
        return *learner.by_row.run(features, labels, elapsed=elapsed, weight=weights), []

    # The turns are the new rows and then the late labels, until they are put in order.
    late = labelled[~is_prompt]
    order = np.argsort(np.r_[np.arange(start, stop) + 1, after[~is_prompt]], kind="stable")
    turns = np.r_[np.arange(start, stop), late]
    actions = np.r_[PREDICT | DESCRIBE | LEARN | WITHHELD * ~is_taught, np.full(len(late), LEARN)]
    pending, places = _pending_rows(learner, log, start, stop, turns)
    at = turns[order] - log.first
    trace, changed = learner.by_row.run_with_late(
        log.features.take(at),
        facts["label"][at],
        np.column_stack([actions, places])[order],
        pending,
        np.r_[elapsed, np.zeros(len(late))][order],
        facts["weight"][at],
    )
    revealing = set(turns[order][changed].tolist())
    return trace, pending, [each for each in arrivals if each[1] in revealing]


def _pending_rows(
    learner: Learner, log: EventLog, start: int, stop: int, turns: Integers
) -> tuple[Floats, Integers]:
    """Room for the new rows' pending predictions, then those of earlier rows; each turn's place."""
    earlier, places = turns[turns < start].tolist(), turns - start
    places[turns < start] = stop - start + np.arange(len(earlier))
    pending = np.zeros((stop - start + len(earlier), learner.model._PENDING_WIDTH))
    for place, row in enumerate(earlier, stop - start):
        pending[place] = np.frombuffer(log.pending[row])
    return pending, places


def _first_doubted(learner: Learner, log: EventLog, labelled: Integers) -> int | None:
    """Its place among the labels. If there is none, they are all believed."""
    facts, before = log.facts, replace(learner.doubt)
    errors = (facts["label"][labelled] - facts["expected"][labelled]).tolist()
    each = zip(
        (labelled + log.first).tolist(), errors, facts["spread"][labelled].tolist(), strict=True
    )
    for place, (row, error, spread) in enumerate(each):
        if learner.doubts(log, row, error, spread):
            learner.doubt = before
            return place
        learner.doubt.believe(error)
    return None
