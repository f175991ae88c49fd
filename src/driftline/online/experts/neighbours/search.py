"""The nearest rows of a window by a weighted L1 distance, whose weights learn from each target."""

import math
from typing import NamedTuple

import numpy as np

from driftline.features import scaling
from driftline.numerics.arrays import Floats, Integers, Records
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.vectors import clip, fill
from driftline.online.experts.neighbours import window
from driftline.online.experts.neighbours.window import Singles, Window
from driftline.online.inputs import recent
from driftline.online.inputs.assembly import Inputs
from driftline.online.inputs.places import place_of
from driftline.online.inputs.recent import History

LOG_WEIGHT_RANGE = (-12.0, 12.0)

_WIDEST = 6.0  # No column adds more to a distance, so one wild value does not hide a neighbour.
_LEAST_DISTANCE = 1e-3
_KEEP = 0.999  # of each log weight, in a row
_LARGEST_STEP = 0.5


class Search(NamedTuple):
    log_weights: Floats  # of the columns. The rest is scratch:
    point: Floats  # the row that is asked about, in standard units
    weights: Floats  # as used for it
    distances: Singles  # to each row of the window
    places: Integers  # of the nearest in the window, the nearest first
    nearest: Floats  # their distances
    pulls: Floats  # for `learn`


def new_search(rows: Window, neighbours: int, old: Search | None = None) -> Search:
    """It keeps the weights that an `old` search has learned for the first columns."""
    columns = len(rows.units)
    search = Search(
        log_weights=np.zeros(columns),
        point=np.zeros(columns),
        weights=np.zeros(columns),
        distances=np.zeros(len(rows.targets), np.float32),
        places=np.zeros(neighbours, np.int64),
        nearest=np.zeros(neighbours),
        pulls=np.zeros(neighbours),
    )
    if old is not None:
        search.log_weights[: len(old.log_weights)] = old.log_weights
    return search


@kernel
def ask_about(search: Search, rows: Window, inputs: Inputs) -> None:
    """Take the point from the features. One counts for less the more it is in doubt."""
    total = 1e-300
    for column in range(len(search.point)):
        weight = math.exp(search.log_weights[column]) if rows.units[column].scale > 0.0 else 0.0
        search.point[column] = inputs.values[place_of(column)]
        search.weights[column] = weight / (1.0 + 4.0 * inputs.doubts[place_of(column)])
        total += weight
    for column in range(len(search.point)):
        search.weights[column] /= total


@kernel
def follow(rows: Window, scalers: Records) -> None:
    for column in range(len(scalers)):
        window.follow(rows, column, scalers[column])


@kernel
def refill(search: Search, rows: Window, scalers: Records, history: History) -> None:
    """Take a young stream's rows afresh, after its scales were refitted."""
    rows.count[0] = 0
    follow(rows, scalers)
    for number in range(history.clock[0].targets):
        row, features = recent.past_row(history, number), recent.past_features(history, number)
        for column in range(len(scalers)):
            search.point[column] = scaling.standardise(scalers[column], features[column])
        if not math.isnan(row.target):
            window.add(rows, search.point, row.target, row.precision)


@vector_kernel
def measure(search: Search, rows: Window) -> None:
    """Fill the distances from the point."""
    distances, widest = search.distances[: window.held(rows)], np.float32(_WIDEST)
    distances[:] = _LEAST_DISTANCE
    for column in range(len(search.point)):
        values, weight = rows.values[column], np.float32(search.weights[column])
        point = np.float32(search.point[column])
        for at in range(len(distances) if weight > 0.0 else 0):
            gap = abs(values[at] - point)
            distances[at] += weight * (gap if gap < widest else widest)


@kernel
def find(distances: Singles, count: int, places: Integers, nearest: Floats) -> int:
    """Of a window that has had `count` rows. The later of two equals wins. Returns how many."""
    found, limit, last = min(len(places), count), math.inf, len(places) - 1
    fill(nearest, math.inf)
    at = count % len(distances)
    for _ in range(min(count, len(distances))):
        at = (at or len(distances)) - 1
        if distances[at] < limit:
            rank = last
            while rank > 0 and nearest[rank - 1] > distances[at]:
                places[rank], nearest[rank] = places[rank - 1], nearest[rank - 1]
                rank -= 1
            places[rank], nearest[rank] = at, distances[at]
            limit = nearest[last]
    return found


@kernel
def look_up(search: Search, rows: Window) -> int:
    """Find the point's nearest rows, and return how many there are."""
    measure(search, rows)
    return find(search.distances, rows.count[0], search.places, search.nearest)


@kernel
def learn(search: Search, rows: Window, found: int, rate: float) -> None:
    """An exponentiated gradient step. `pulls` holds the gain's slope in each log distance."""
    for column in range(len(search.point)):
        values, point, slope = rows.values[column], search.point[column], 0.0
        for rank in range(found):
            gap = min(abs(values[search.places[rank]] - point), _WIDEST)
            slope += search.pulls[rank] * gap / search.nearest[rank]
        step = clip(rate * search.weights[column] * slope, -_LARGEST_STEP, _LARGEST_STEP)
        log_weight = _KEEP * search.log_weights[column] + step
        search.log_weights[column] = clip(log_weight, LOG_WEIGHT_RANGE[0], LOG_WEIGHT_RANGE[1])


@kernel
def rate_for(rows: Window) -> float:
    """The weights' step: larger with more columns, as each then has less of the distance."""
    varied = 0
    for units in rows.units:
        varied += units.scale > 0.0
    return math.sqrt(varied / (1.0 + min(rows.count[0], 10_000) / 1000.0))
