"""The slope of the prediction in each feature, and how well it is known."""

import math

from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import entry, kernel
from driftline.numerics.vectors import add_multiple, copy, fill
from driftline.online.experts import collection, regression
from driftline.online.experts.collection import Experts
from driftline.online.experts.networks import kalman, link, network, selection
from driftline.online.experts.networks.storage import Filter, filter_of
from driftline.online.inputs import places

_STEP = 1e-3  # standard deviations of the feature
# Filters work with the scale of t(4), which for normal noise is this much less than the variance.
_VARIANCE_PER_SCALE = 1.45
_LEAST_ROOM = 0.01  # between 1 and the slope in the last target


@kernel
def _fill_direction(experts: Experts, expert: Record, feature: int, direction: Floats) -> bool:
    """How each of the expert's inputs moves with the feature. False if none does."""
    moves = False
    for slot in range(expert.selection.slots):
        place = expert.selection.places[slot]
        direction[slot] = 0.0
        if place == places.PROJECTION and len(experts.projection.means):
            direction[slot] = experts.projection.means[1 + feature]
            if expert.spec.linked:
                direction[slot] *= link.slope(expert.link, experts.inputs.values[place])
        elif places.place_of(feature) <= place < places.place_of(feature + 1):
            direction[slot] = 1.0
        moves = moves or direction[slot] != 0.0
    return moves


@kernel
def _slope(own: Filter, expert: Record, direction: Floats) -> tuple[float, float]:
    """A central difference, and its variance from the same difference of the gradient."""
    belief, values = own.belief, own.values
    add_multiple(values, -_STEP, direction)
    below = network.evaluate(expert.spec, belief.mean, values, belief.gradient)
    copy(belief.gain, belief.gradient)
    add_multiple(values, 2.0 * _STEP, direction)
    above = network.evaluate(expert.spec, belief.mean, values, belief.gradient)
    add_multiple(values, -_STEP, direction)
    add_multiple(belief.gradient, -1.0, belief.gain)
    fill(belief.growth, 0.0)
    return (above - below) / (2.0 * _STEP), max(kalman.project(belief)[0], 0.0) / (2.0 * _STEP) ** 2


@kernel
def _expert_moments(experts: Experts, number: int, feature: int) -> tuple[float, float]:
    """The mean and the mean square of one expert's slope, in standard units."""
    expert, direction = experts.networks.experts[number], experts.scratch
    # What an expert's tests of relevance could have missed.
    unseen = experts.predictions[number].variance / min(expert.age + 1.0, selection.MEMORY)
    if not _fill_direction(experts, expert, feature, direction):
        return 0.0, _VARIANCE_PER_SCALE * unseen
    stretch = (
        1.0 / link.slope(expert.link, experts.predictions[number].mean)
        if expert.spec.linked
        else 1.0
    )
    slope, variance = _slope(filter_of(experts.networks, expert), expert, direction)
    variance /= regression.caution_factor(expert)
    slope, variance = stretch * slope, stretch**2 * variance
    return slope, slope * slope + _VARIANCE_PER_SCALE * max(variance, unseen)


@entry
def slopes(experts: Experts, pending_rows: Records, table: Floats) -> None:
    """For the row just predicted: each feature's slope, its standard deviation, and its scale."""
    pending = pending_rows[0]
    for feature in range(len(table)):
        scale = experts.scalers[feature].scale
        table[feature, 0], table[feature, 1], table[feature, 2] = 0.0, math.inf, scale
        if not pending.ready or scale == 0.0:
            continue
        mean = square = 0.0
        for number in range(len(experts.predictions)):
            if collection.is_sound(experts.predictions[number]):
                own_mean, own_square = _expert_moments(experts, number, feature)
                mean += pending.weights[number] * own_mean
                square += pending.weights[number] * own_square
        units = experts.target[0].scale / scale
        table[feature, 0] = units * mean
        table[feature, 1] = units * math.sqrt(max(square - mean * mean, 0.0))


@kernel
def _slope_along(experts: Experts, expert: Record, moves: Floats) -> tuple[float, float]:
    """As `_slope`, when each place moves by its entry of `moves`."""
    direction, weights = experts.scratch, experts.projection.means
    for slot in range(expert.selection.slots):
        place = expert.selection.places[slot]
        direction[slot] = moves[place]
        if place == places.PROJECTION and len(weights):
            for feature in range(len(experts.scalers)):
                direction[slot] += weights[1 + feature] * moves[places.place_of(feature)]
            if expert.spec.linked:
                direction[slot] *= link.slope(expert.link, experts.inputs.values[place])
    return _slope(filter_of(experts.networks, expert), expert, direction)


@kernel
def _expert_gain(experts: Experts, number: int, moves: Floats) -> tuple[float, float, float]:
    """The gain b / (1 − a), with a the slope in the last target; its variance; and its trust."""
    expert, prediction = experts.networks.experts[number], experts.predictions[number]
    direct = _slope_along(experts, expert, moves)[0]
    moves[places.LAST_TARGET] = 1.0
    room = 1.0 - (_slope_along(experts, expert, moves)[0] - direct)
    gain = moves[places.LAST_TARGET] = direct / max(room, _LEAST_ROOM)
    variance = _slope_along(experts, expert, moves)[1]
    moves[places.LAST_TARGET] = 0.0
    unseen = prediction.variance / min(expert.age + 1.0, selection.MEMORY)
    stretch = 1.0 / link.slope(expert.link, prediction.mean) if expert.spec.linked else 1.0
    variance = max(stretch**2 * variance, unseen) / max(room, _LEAST_ROOM) ** 2
    # An expert that carries the last target over whole says nothing of where it settles.
    trust = max(0.0, room) ** 4 / (room**4 + (2.0 * _LEAST_ROOM) ** 4)
    return stretch * gain, _VARIANCE_PER_SCALE * variance, trust


@entry
def settled_gain(experts: Experts, pending_rows: Records, moves: Floats) -> tuple[float, float]:
    """For the row just predicted: the target's lasting move and its doubt, in standard units."""
    total = mean = square = 0.0
    for number in range(len(experts.predictions)):
        if collection.is_sound(experts.predictions[number]):
            gain, variance, trust = _expert_gain(experts, number, moves)
            # An expert without memory sees only the first part of a slow response, and lags behind.
            weight = trust * pending_rows[0].weights[number] ** 2
            total += weight
            mean += weight * gain
            square += weight * (gain * gain + variance)
    if total == 0.0:
        return 0.0, math.inf
    return mean / total, math.sqrt(max(square / total - (mean / total) ** 2, 0.0))
