"""Experts that see only the labels: their shares, their transitions, and how they recur.

A label's *recency* is how many other classes have come since it last did, so a repeat has 0.
Counts of recencies hold for all classes at once, and so serve a class from its second row on.
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Integers, Record
from driftline.numerics.jit import kernel
from driftline.online.inputs import recent
from driftline.online.inputs.recent import History

# With each one's first weight in the pool. Only the first needs no memory.
EXPERTS = {"shares": 0.0, "recent shares": 0.0, "transitions": 0.0, "runs": 0.0, "turns": 0.0}

_KEEP, _KEEP_RECENT, _KEEP_IN_CONTEXT = 0.999, 0.95, 0.998
_RANKS = 8  # The last stands for any more.
_LOOK_BACK = 64
_LONGEST_RUN, _TURNS, _OVERDUE = 32, 4, 8
# The rows of the table of recencies: one for all contexts, then those of each kind.
_ANY, _BY_RUN = 0, 1
_BY_TURNS = _BY_RUN + _LONGEST_RUN
_BY_OVERDUE = _BY_TURNS + _TURNS**2
_PRIOR_ROWS = 3.0


class Sequence(NamedTuple):
    shares: Floats  # (2, classes): slow and recent counts
    transitions: Floats  # (classes, classes)
    recencies: Floats  # (contexts, ranks)
    order: Integers  # scratch


def new_sequence(classes: int) -> Sequence:
    return Sequence(
        np.zeros((2, classes)),
        np.zeros((classes, classes)),
        np.zeros((_BY_OVERDUE + _OVERDUE, _RANKS)),
        np.zeros(_RANKS - 1, np.int64),
    )


@kernel
def label_before(history: History, seen: int, back: int) -> int:
    """The last of the first `seen` labels, or one further `back`; −1 if it is not held."""
    label = recent.last_target(history, seen - back)
    return -1 if math.isnan(label) else int(label)


@kernel
def overdue(history: History, row: Record) -> float:
    """How many usual gaps older than usual the last label is."""
    gap = history.clock[0].usual_gap
    if gap == 0.0 or not recent.holds(history, row.seen - 1):
        return 0.0
    return max(0.0, abs(row.time - recent.past_row(history, row.seen - 1).time) / gap - 2.0)


@kernel
def _place(order: Integers, label: int) -> int:
    for rank in range(len(order)):
        if order[rank] == label:
            return rank
    return _RANKS - 1


@kernel
def _latest(history: History, seen: int, order: Integers) -> Integers:
    """The classes that came last, the most recent first, in the start of `order`."""
    count = 0
    for back in range(_LOOK_BACK):
        label = label_before(history, seen, back)
        if label < 0 or count == len(order):
            break
        if _place(order[:count], label) == _RANKS - 1:
            order[count] = label
            count += 1
    return order[:count]


@kernel
def _contexts(history: History, row: Record, order: Integers) -> tuple[int, int]:
    """By the length of the present run, and by the recencies of the last two labels."""
    late = overdue(history, row)
    if late > 0.0:
        context = _BY_OVERDUE + min(int(1.5 * math.log1p(late)), _OVERDUE - 1)
        return context, context
    last, run, turns = label_before(history, row.seen, 0), 1, 0
    while run < _LONGEST_RUN and label_before(history, row.seen, run) == last:
        run += 1
    for back in range(2):
        earlier = _latest(history, row.seen - back - 1, order[: _TURNS - 1])
        rank = _place(earlier, label_before(history, row.seen, back))
        turns = _TURNS * turns + min(rank, _TURNS - 1)
    return _BY_RUN + run - 1, _BY_TURNS + turns


@kernel
def _total(counts: Floats) -> float:
    total = 0.0
    for count in counts:
        total += count
    return total


@kernel
def _by_recency(own: Sequence, context: int, latest: Integers, masses: Floats, at: int) -> None:
    """Classes that have not come lately divide the last rank by their shares, in column 0."""
    usual, elsewhere = own.recencies[_ANY], 1e-300
    prior = _PRIOR_ROWS / (_total(usual) + 0.1 * _RANKS)
    for label in range(len(masses)):
        elsewhere += masses[label, 0] if _place(latest, label) == _RANKS - 1 else 0.0
    for label in range(len(masses)):
        rank = _place(latest, label)
        mass = own.recencies[context, rank] + prior * (usual[rank] + 0.1)
        masses[label, at] = mass * (masses[label, 0] / elsewhere if rank == _RANKS - 1 else 1.0)


@kernel
def predict(own: Sequence, history: History, row: Record, masses: Floats, memory: bool) -> None:
    """Fill the first columns of `masses` (classes, experts), in the order of `EXPERTS`."""
    classes = len(masses)
    total = _total(own.shares[0, :classes]) + 0.5 * classes
    for label in range(classes):
        masses[label, 0] = (own.shares[0, label] + 0.5) / total
    if not memory:
        return
    by_run, by_turns = _contexts(history, row, own.order[:classes])
    latest = _latest(history, row.seen, own.order[:classes])
    _by_recency(own, by_run, latest, masses, 3)
    _by_recency(own, by_turns, latest, masses, 4)
    is_fresh = len(latest) > 0 and by_run < _BY_OVERDUE
    prior = _PRIOR_ROWS / (_total(own.recencies[by_run]) + _PRIOR_ROWS)
    for label in range(classes):
        masses[label, 1] = own.shares[1, label] + 0.5 * masses[label, 0]
        followed = own.transitions[latest[0], label] if is_fresh else 0.0
        masses[label, 2] = followed + prior * masses[label, 3]


@kernel
def _count(counts: Floats, keep: float, at: int, weight: float) -> None:
    for i in range(len(counts)):
        counts[i] *= keep
    counts[at] += weight


@kernel
def learn(own: Sequence, history: History, row: Record, classes: int, weight: float) -> None:
    """Against the labels that were known when the row was predicted."""
    label = int(row.target)
    _count(own.shares[0, :classes], _KEEP, label, weight)
    _count(own.shares[1, :classes], _KEEP_RECENT, label, weight)
    by_run, by_turns = _contexts(history, row, own.order[:classes])
    latest = _latest(history, row.seen, own.order[:classes])
    if not len(latest):
        return
    rank = _place(latest, label)
    _count(own.recencies[by_run], _KEEP_IN_CONTEXT, rank, weight)
    if by_run < _BY_OVERDUE:
        _count(own.recencies[by_turns], _KEEP_IN_CONTEXT, rank, weight)
        _count(own.recencies[_ANY], _KEEP, rank, weight)
        _count(own.transitions[latest[0], :classes], _KEEP_IN_CONTEXT, label, weight)
