"""The neighbours as experts on classes."""

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel, vector_kernel
from driftline.online.experts.neighbours import search, window
from driftline.online.experts.neighbours.search import Search
from driftline.online.experts.neighbours.window import WINDOW_ROWS, Singles, Window

# With each one's first weight in the pool. Only the last needs memory.
EXPERTS = {
    "close votes": 0.15,
    "votes": 0.1,
    "even votes": 0.05,
    "nearest of each class": 0.1,
    "recent votes": 0.1,
}

_FEW = 10
# A row's distance is stretched by a low power of its age. From the oldest to the newest:
_AGEING = (np.arange(WINDOW_ROWS, 0, -1) ** 0.15).astype(np.float32)
_RATE = 0.05
_LEAST_CHANCE = 0.1  # So that one hopeless row does not wrench the distance.


@kernel
def _vote(own: Search, rows: Window, rank: int) -> float:
    closeness = own.nearest[0] / own.nearest[rank]
    return rows.weights[own.places[rank]] * (closeness * closeness) ** 2


@vector_kernel
def _age(distances: Singles, count: int) -> None:
    newest = count % WINDOW_ROWS
    for at in range(newest):
        distances[at] *= _AGEING[WINDOW_ROWS - newest + at]
    for at in range(min(count, WINDOW_ROWS) - newest):
        distances[newest + at] *= _AGEING[at]


@kernel
def _nearest_of_each(own: Search, rows: Window, masses: Floats, column: int) -> None:
    """This finds a rare class that the votes pass over."""
    for label in range(len(masses)):
        masses[label, column] = 20.0 * own.nearest[0]
    for at in range(window.held(rows)):
        label = int(rows.targets[at])
        if own.distances[at] < masses[label, column]:
            masses[label, column] = own.distances[at]
    for label in range(len(masses)):
        masses[label, column] = (own.nearest[0] / masses[label, column]) ** 4


@kernel
def predict(own: Search, aged: Search, rows: Window, masses: Floats, at: int, memory: bool) -> None:
    """Add to `masses` (classes, experts) from column `at` on, in the order of `EXPERTS`."""
    found = search.look_up(own, rows)
    for rank in range(found):
        label, vote = int(rows.targets[own.places[rank]]), _vote(own, rows, rank)
        masses[label, at] += vote if rank < _FEW else 0.0
        masses[label, at + 1] += vote
        masses[label, at + 2] += rows.weights[own.places[rank]]
    if found:
        _nearest_of_each(own, rows, masses, at + 3)
    if memory:
        _age(own.distances, rows.count[0])
        found = search.find(own.distances, rows.count[0], aged.places[:_FEW], aged.nearest[:_FEW])
        for rank in range(found):
            masses[int(rows.targets[aged.places[rank]]), at + 4] += _vote(aged, rows, rank)


@kernel
def learn(own: Search, rows: Window, label: float, weight: float) -> None:
    """Draw the neighbours of the row's class closer (Goldberger et al. 2004), and keep the row."""
    found, total, agreeing = min(len(own.places), rows.count[0]), 0.0, 0.0
    for rank in range(found):
        own.pulls[rank] = _vote(own, rows, rank)
        total += own.pulls[rank]
        agreeing += own.pulls[rank] * (rows.targets[own.places[rank]] == label)
    for rank in range(found):
        excess = (rows.targets[own.places[rank]] == label) - agreeing / total
        own.pulls[rank] *= -4.0 * excess / (agreeing + _LEAST_CHANCE * total)
    search.learn(own, rows, found, _RATE * weight * search.rate_for(rows))
    window.add(rows, own.point, label, weight)
