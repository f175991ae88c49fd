"""What the nearest rows say of a number: their targets, the blend's errors, and the sizes of both.

A row's point is the blend, the last target and its step, and the features that the linear expert
uses. Those are all of them, or the relevant ones among many.
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Record
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip
from driftline.online.experts.neighbours import search, window
from driftline.online.experts.neighbours.search import Search
from driftline.online.experts.neighbours.window import Singles, Window
from driftline.online.inputs.assembly import Inputs
from driftline.online.inputs.places import FIRST_FEATURE, LAST_STEP, LAST_TARGET
from driftline.online.pending import NEAR_ERROR, NEAR_MISS, NEAR_SIZE, NEAR_SPREAD, NEAR_TARGET

MOST_FEATURES = 32
_BLEND, _LAST, _STEP, _FIRST = range(4)
_NEAREST = 30
_BEYOND_LAST = 1.0001
_BLEND_EMPHASIS = 3.0
_RATE = 0.1
_LARGEST_MISS, _FURTHEST_SHIFT = 10.0, 5.0  # scales


class Neighbours(NamedTuple):
    window: Window
    search: Search
    errors: Floats  # of the blend at each row of the window, in the user's units
    misses: Singles  # their sizes, in the blend's scale
    votes: Floats  # scratch


def new_neighbours(features: int, rows: int) -> Neighbours:
    """With no rows they are never asked."""
    own = window.new_window(_FIRST + min(features, MOST_FEATURES), rows)
    rings = np.zeros(rows), np.zeros(rows, np.float32)
    return Neighbours(own, search.new_search(own, _NEAREST), *rings, np.zeros(_NEAREST))


def widened_neighbours(old: Neighbours, features: int) -> Neighbours:
    own = window.widened_window(old.window, _FIRST + min(features, MOST_FEATURES))
    return old._replace(window=own, search=search.new_search(own, _NEAREST, old.search))


@kernel
def _set_column(own: Search, column: int, value: float, doubt: float, emphasis: float) -> float:
    """Returns the column's weight before its doubt."""
    weight = emphasis * math.exp(own.log_weights[column])
    own.point[column], own.weights[column] = value, weight / (1.0 + 4.0 * doubt)
    return weight


@kernel
def _ask(own: Search, inputs: Inputs, selection: Record, blend: float, has_memory: bool) -> None:
    total = _set_column(own, _BLEND, blend, 0.0, _BLEND_EMPHASIS)
    for column in range(_LAST, len(own.point)):
        place, used = LAST_TARGET if column == _LAST else LAST_STEP, has_memory
        if column >= _FIRST:
            place, used = selection.places[column - _FIRST], column - _FIRST < selection.slots
        value = inputs.values[place] if used else 0.0
        total += _set_column(own, column, value, inputs.doubts[place], 1.0 * used)
    for column in range(len(own.point)):
        own.weights[column] /= total


@kernel
def follow(rows: Window, selection: Record, scalers: Record, target: Record) -> None:
    """Keep the window in the scalers' units. A step has no centre, and is left to wash out."""
    window.follow(rows, _BLEND, target)
    window.follow(rows, _LAST, target)
    for slot in range(min(selection.slots, len(rows.units) - _FIRST)):
        feature = (selection.places[slot] - FIRST_FEATURE) // 2
        window.follow(rows, _FIRST + slot, scalers[feature] if feature >= 0 else target)


@kernel
def look_up(
    near: Neighbours, inputs: Inputs, selection: Record, blend: float, has_memory: bool
) -> None:
    """Find the nearest rows to one whose `blend` is in standard units, and give each its vote."""
    own, votes, total = near.search, near.votes, 0.0
    _ask(own, inputs, selection, blend, has_memory)
    if near.window.count[0] >= _NEAREST:
        search.look_up(own, near.window)
        # A vote falls to nothing at the last rank, so that no prediction jumps when two rows swap.
        least = (_BEYOND_LAST * own.nearest[-1]) ** -2
        for rank in range(_NEAREST):
            weight = min(near.window.weights[own.places[rank]], 1.0)
            votes[rank] = weight * (own.nearest[rank] ** -2 - least)
            total += votes[rank]
        for rank in range(_NEAREST):
            votes[rank] /= total


@kernel
def _mean_target(near: Neighbours, origin: float) -> float:
    offset = 0.0
    for rank in range(_NEAREST):
        offset += near.votes[rank] * (near.window.targets[near.search.places[rank]] - origin)
    return offset


@kernel
def _fading(shift: float, reach: float) -> float:
    return shift if abs(shift) <= reach else reach * (reach / shift)


@kernel
def propose(near: Neighbours, pending: Record, scale: float) -> None:
    """Leave two shifts of the location, and three signs of the error's size, in `pending`."""
    if near.window.count[0] < _NEAREST:
        return
    offset = _mean_target(near, pending.blend)
    error = size = spread = miss = 0.0
    for rank in range(_NEAREST):
        at, vote = near.search.places[rank], near.votes[rank]
        error += vote * near.errors[at]
        size += vote * abs(near.errors[at])
        spread += vote * abs(near.window.targets[at] - pending.blend - offset)
        miss += vote * near.misses[at]
    # Rows whose targets lie far off are from before a change, or are not near at all.
    reach = _FURTHEST_SHIFT * math.hypot(pending.blend_scale, pending.disagreement)
    pending.shifts[NEAR_TARGET] = _fading(offset, reach)
    pending.shifts[NEAR_ERROR] = _fading(error, reach)
    pending.signs[NEAR_SIZE] = math.log(0.1 + size / scale)
    pending.signs[NEAR_SPREAD] = math.log(0.3 + spread / scale)
    pending.signs[NEAR_MISS] = math.log(0.1 + miss)


@kernel
def _learn_distance(near: Neighbours, target: float, blend: float) -> None:
    """Rows whose targets lie on the true side of the neighbours' mean should have been nearer."""
    own, offset = near.search, _mean_target(near, blend)
    error = target - blend - offset
    size = abs(error)
    for rank in range(_NEAREST):
        own.pulls[rank] = near.window.targets[own.places[rank]] - blend - offset
        size += near.votes[rank] * abs(own.pulls[rank])
    if size > 0.0:
        for rank in range(_NEAREST):
            own.pulls[rank] *= -8.0 * near.votes[rank] * (error / size) / size
        search.learn(own, near.window, _NEAREST, _RATE * math.sqrt(len(own.point)))


@kernel
def learn(near: Neighbours, pending: Record, target: float, precision: float) -> None:
    """Take in the row last looked up."""
    if near.window.count[0] >= _NEAREST:
        _learn_distance(near, target, pending.blend)
    at = window.add(near.window, near.search.point, target, precision)
    reach = _LARGEST_MISS * max(pending.scale, pending.blend_scale)
    near.errors[at] = clip(target - pending.blend, -reach, reach)
    near.misses[at] = min(abs(near.errors[at]) / pending.blend_scale, _LARGEST_MISS)
