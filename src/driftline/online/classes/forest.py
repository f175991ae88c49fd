"""A random forest (Breiman 2001), whose trees are grown in turn on the window.

It finds the thresholds and the codes that networks and distances blur. Between regrowths a
tree's nodes go on counting the rows that reach them.
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Integers, Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import keyed
from driftline.numerics.vectors import clip, fill
from driftline.online.experts.neighbours import window
from driftline.online.experts.neighbours.window import Singles, Window

NODES = 255
# A row goes to `child`, or to the node after it if its value, in the user's units, is above the
# threshold. A leaf's child is 0.
NODE = record_type(column=np.dtype(np.int16), child=np.dtype(np.int16), threshold=float)

_PERIOD = 64  # rows between regrowths
_FEWEST = 6  # rows in a node that may be split
_SAMPLE = 192  # rows on which a split is judged
_BINS = 16
_RANGE_FROM = 12  # rows, so that a rare wild value seldom stretches the bins
_MOST_TRIES = 20  # columns
_SHRINKAGE = 1.5  # rows' worth of a node's estimate that its children start from


class Forest(NamedTuple):
    nodes: Records  # (trees, nodes)
    counts: Singles  # (trees, nodes, classes). The rest is scratch:
    order: Integers  # the window's rows, those of each node together
    spans: Integers  # (nodes, 2): where each node's lie in it
    bins: Floats  # (classes, bins)
    chances: Floats


def new_forest(trees: int, classes: int, rows: int) -> Forest:
    return Forest(
        np.zeros((trees, NODES), NODE),
        np.zeros((trees, NODES, classes), np.float32),
        np.zeros(rows, np.int64),
        np.zeros((NODES, 2), np.int64),
        np.zeros((classes, _BINS)),
        np.zeros(classes),
    )


@kernel
def _next(node: Record, rows: Window, point: Floats) -> int:
    units = rows.units[node.column]
    return node.child + (units.centre + units.scale * point[node.column] > node.threshold)


@kernel
def predict(forest: Forest, rows: Window, point: Floats, masses: Floats, column: int) -> None:
    """Add each tree's probabilities to a column of `masses` (classes, experts)."""
    chances = forest.chances[: len(masses)]
    for tree in range(len(forest.nodes)):
        fill(chances, 1.0 / len(chances))
        at = 0
        while True:
            counts, total = forest.counts[tree, at], _SHRINKAGE
            for label in range(len(chances)):
                total += counts[label]
            for label in range(len(chances)):
                chances[label] = (counts[label] + _SHRINKAGE * chances[label]) * (1.0 / total)
            if not forest.nodes[tree, at].child:
                break
            at = _next(forest.nodes[tree, at], rows, point)
        for label in range(len(chances)):
            masses[label, column] += chances[label]


@kernel
def _range(values: Singles, places: Integers) -> tuple[float, float]:
    """Of the first few rows, or of as many as it takes to find two values."""
    low = high = np.float64(values[places[0]])
    for i in range(1, len(places)):
        if i >= _RANGE_FROM and low < high:
            break
        low, high = min(low, values[places[i]]), max(high, values[places[i]])
    return low, high


@kernel
def _purest_cut(bins: Floats) -> tuple[int, float]:
    """The bin after which to cut, and Gini's purity there, which is 0 if no cut parts the rows."""
    best, most = 0, 0.0
    for label in range(len(bins)):
        for at in range(1, _BINS):
            bins[label, at] += bins[label, at - 1]
    for at in range(_BINS - 1):
        below = above = below_squares = above_squares = 0.0
        for label in range(len(bins)):
            own, others = bins[label, at], bins[label, _BINS - 1] - bins[label, at]
            below, below_squares = below + own, below_squares + own * own
            above, above_squares = above + others, above_squares + others * others
        if below > 0.0 and above > 0.0:
            purity = below_squares / below + above_squares / above
            best, most = (at, purity) if purity > most else (best, most)
    return best, most


@kernel
def _draw(key: keyed.Key, index: int, choices: int) -> int:
    return min(int(keyed.uniform(key, index) * choices), choices - 1)


@kernel
def _best_split(bins: Floats, rows: Window, places: Integers, key: keyed.Key) -> tuple[int, float]:
    """The best cut in a few random columns, or −1 for none. The bins' edges are random too."""
    best, best_cut, most, columns = -1, 0.0, 0.0, len(rows.units)
    for attempt in range(min(columns + 1, _MOST_TRIES)):
        column = _draw(key, 2 * attempt, columns)
        values = rows.values[column]
        low, high = _range(values, places)
        if low == high:
            continue
        density = (_BINS - 1) / (high - low)
        low -= keyed.uniform(key, 2 * attempt + 1) / density
        bins[:] = 0.0
        for at in places:
            own = int(clip((values[at] - low) * density, 0.0, _BINS - 1.0))
            bins[int(rows.targets[at]), own] += rows.weights[at]
        after, purity = _purest_cut(bins)
        if purity > most:
            best, best_cut, most = column, low + (after + 1) / density, purity
    return best, best_cut


@kernel
def _partition(values: Singles, places: Integers, cut: float) -> int:
    """Put first the rows at or below the cut, and return how many they are."""
    below = 0
    for i in range(len(places)):
        at = places[i]
        places[i], places[below] = places[below], at
        below += values[at] <= cut
    return below


@kernel
def _grow(forest: Forest, tree: int, rows: Window, classes: int, key: keyed.Key) -> None:
    """Breadth first, until the nodes run out."""
    nodes, counts, spans, used = forest.nodes[tree], forest.counts[tree], forest.spans, 1
    order = forest.order[: window.held(rows)]
    for i in range(len(order)):  # Shuffled, so that a node's first rows are a sample of it.
        other = _draw(key, i, i + 1)
        order[i] = order[other]
        order[other] = i
    counts[:], spans[0, 0], spans[0, 1] = 0.0, 0, len(order)
    for at in range(len(nodes)):
        node = nodes[at]
        node.column, node.child, node.threshold = 0, 0, 0.0
        if at >= used:
            continue
        places, is_pure = order[spans[at, 0] : spans[at, 1]], True
        for place in places:
            counts[at, int(rows.targets[place])] += rows.weights[place]
            is_pure = is_pure and rows.targets[place] == rows.targets[places[0]]
        if is_pure or len(places) < _FEWEST or used + 2 > len(nodes):
            continue
        bins, sample = forest.bins[:classes], places[:_SAMPLE]
        column, cut = _best_split(bins, rows, sample, keyed.derive(key, at))
        if column >= 0:
            middle = spans[at, 0] + _partition(rows.values[column], places, cut)
            node.column, node.child = column, used
            node.threshold = rows.units[column].centre + rows.units[column].scale * cut
            spans[used, 0], spans[used, 1] = spans[at, 0], middle
            spans[used + 1, 0], spans[used + 1, 1] = middle, spans[at, 1]
            used += 2


@kernel
def learn(
    forest: Forest, rows: Window, point: Floats, label: int, weight: float, classes: int, seed: int
) -> None:
    """After the window has taken the row. A young forest is regrown more often."""
    for tree in range(len(forest.nodes)):
        at = 0
        forest.counts[tree, at, label] += weight
        while forest.nodes[tree, at].child:
            at = _next(forest.nodes[tree, at], rows, point)
            forest.counts[tree, at, label] += weight
    count = rows.count[0]
    period = min(_PERIOD, 1 << int(math.log(1.0 + count / 32.0) / math.log(2.0)))
    if count % period == 0 and len(rows.units):
        key = keyed.derive(keyed.derive(seed, -2), count)
        _grow(forest, count // period % len(forest.nodes), rows, classes, key)
