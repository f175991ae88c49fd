"""Paths into the future, each fed its own output, from a frozen copy of the one-step model.

Each path has its own noise, its own drift of the level, and its own lasting error, which stands
for that of the weights. Paths come in pairs with opposite draws, so few give a precise mean.
"""

import math
from typing import NamedTuple

from driftline.features import series
from driftline.features.scaling import WILD
from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import keyed
from driftline.numerics.vectors import clip, copy, fill
from driftline.online.experts.collection import Experts, is_sound
from driftline.online.experts.networks import network
from driftline.online.experts.networks.storage import MAX_SLOTS, filter_of
from driftline.online.inputs.places import FIRST_FEATURE

ORIGIN = record_type(
    step=int,  # the first step ahead
    age=int,  # steps taken since
    ready=int,
    centre=float,  # the target's scaler
    scale=float,
    first_location=float,  # the one-step model's own prediction
    first_scale=float,
    noise=float,  # standard deviations in the user's units
    drift=float,
    lasting=float,
    lowest=float,  # of the recent values
    highest=float,
    trend=float,  # their change in a step, unsigned
    surge=float,  # the same over the last few steps, if a trend is breaking new ground
    mean=float,
)
MEMBER = record_type(hidden=int, saturating=int, slots=int, weight=float, columns=(int, MAX_SLOTS))

_SMALLEST_WEIGHT = 0.02
_LASTING_SHARE = 0.2  # Most of the weights' error varies with the inputs, and acts as noise.
_SURGE_STEPS = 20
_MARGIN = 0.05  # of the range


class Sketch(NamedTuple):
    """What paths need of the model, as it was at their origin."""

    origin: Records
    members: Records  # the experts
    weights: Floats  # (experts, weights)
    scales: Floats  # (2, features): centres and inverse scales


class Paths(NamedTuple):
    values: Floats  # (paths, steps)
    levels: Floats  # each path's lasting error and drift so far
    work: Floats  # (3, more than features, slots and weights)


@kernel
def _freeze_experts(sketch: Sketch, experts: Experts, shares: Floats) -> None:
    total = 0.0
    for number in range(len(sketch.members)):
        expert, member = experts.networks.experts[number], sketch.members[number]
        used = shares[number] >= _SMALLEST_WEIGHT and is_sound(experts.predictions[number])
        member.hidden, member.saturating = expert.spec.hidden, expert.spec.saturating
        member.slots, member.weight = expert.selection.slots, shares[number] * used
        total += member.weight
        for slot in range(expert.selection.slots):
            member.columns[slot] = (expert.selection.places[slot] - FIRST_FEATURE) // 2
        fill(sketch.weights[number], 0.0)
        mean = filter_of(experts.networks, expert).belief.mean
        copy(sketch.weights[number][: len(mean)], mean)
    for number in range(len(sketch.members)):
        sketch.members[number].weight /= total or 1.0


@kernel
def _note_range(origin: Record, ring: Floats, window: int) -> None:
    half = min(window, origin.step) // 2
    origin.lowest, origin.highest = math.inf, -math.inf
    newer = older = 0.0
    for back in range(1, 2 * half + 1):
        value = series.value_at(ring, origin.step - back)
        if math.isnan(value):
            value = origin.centre
        origin.lowest, origin.highest = min(origin.lowest, value), max(origin.highest, value)
        newer += (value - origin.centre) * (back <= half)
        older += (value - origin.centre) * (back > half)
    origin.trend = abs(newer - older) / (half * half)
    origin.mean = origin.centre + (newer + older) / (2 * half)
    back = min(_SURGE_STEPS, 2 * half - 1)
    last = series.value_at(ring, origin.step - 1)
    slope = abs(last - series.value_at(ring, origin.step - 1 - back)) / back
    at_edge = min(last - origin.lowest, origin.highest - last) <= slope
    trending = origin.trend * half > 0.1 * (origin.highest - origin.lowest)
    origin.surge = slope if at_edge and trending else 0.0


@kernel
def freeze(
    sketch: Sketch, experts: Experts, pending: Record, averages: Record, ring: Floats, window: int
) -> None:
    """Start from the step that `pending` predicts. `averages` holds the model's usual figures."""
    origin, target = sketch.origin[0], experts.target[0]
    origin.step, origin.age, origin.ready = averages.steps, 0, pending.ready > 0.0
    origin.first_location, origin.first_scale = pending.location, pending.scale
    if not origin.ready:
        return
    origin.centre, origin.scale = target.centre, target.scale
    usual = averages.error if averages.error > 0.0 else pending.scale
    lasting = _LASTING_SHARE * averages.uncertainty
    origin.drift, origin.lasting = usual * math.sqrt(averages.drift), usual * math.sqrt(lasting)
    origin.noise = usual * math.sqrt(1.0 - lasting)
    _note_range(origin, ring, window)
    _freeze_experts(sketch, experts, averages.shares if averages.error > 0.0 else pending.weights)
    for feature in range(len(experts.scalers)):
        scaler = experts.scalers[feature]
        sketch.scales[0, feature] = scaler.centre
        sketch.scales[1, feature] = 1.0 / scaler.scale if scaler.scale > 0.0 else 0.0


@kernel
def _standard(sketch: Sketch, column: int, value: float) -> float:
    z = (value - sketch.scales[0, column]) * sketch.scales[1, column]
    return 0.0 if math.isnan(z) else z


@kernel
def _blend(sketch: Sketch, features: Floats, work: Floats) -> tuple[float, float]:
    """The experts' mean and their variance about it, in standard units."""
    mean = square = 0.0
    for number in range(len(sketch.members)):
        member = sketch.members[number]
        if member.weight > 0.0:
            inputs = work[1][: member.slots]
            for slot in range(member.slots):
                inputs[slot] = features[member.columns[slot]]
            output = network.evaluate(member, sketch.weights[number], inputs, work[2])
            mean += member.weight * output
            square += member.weight * output * output
    return mean, max(square - mean * mean, 0.0)


@kernel
def _margin(origin: Record, steps: int) -> float:
    span = origin.highest - origin.lowest
    wander = min(4.0 * origin.noise * math.sqrt(steps), 0.5 * span + 2.0 * origin.noise)
    growth = 3.0 * origin.trend * steps + min(3.0 * origin.surge * steps, span)
    return _MARGIN * span + growth + wander


@kernel
def width(origin: Record, steps: int) -> float:
    """Of the range in which paths stay."""
    return origin.highest - origin.lowest + 2.0 * _margin(origin, steps)


@kernel
def _held(origin: Record, value: float) -> float:
    """A network fed its own output can run away, so paths stay near where the series has been."""
    margin = _margin(origin, origin.age + 1)
    if math.isnan(value):
        return origin.mean
    return clip(value, origin.lowest - margin, origin.highest + margin)


@kernel
def _draw(key: keyed.Key, path: int, which: int, size: float) -> float:
    return (size if path % 2 else -size) * keyed.normal(key, 3 * (path // 2) + which)


@kernel
def advance(
    sketch: Sketch,
    paths: Paths,
    terms: Records,
    ring: Floats,
    outside: Floats,
    seed: keyed.Key,
    shake: float,
) -> None:
    """Take every path one step further. `shake` scales all that is random: 1, or 0 for none."""
    origin, features = sketch.origin[0], paths.work[0]
    age, key = origin.age, keyed.derive(keyed.derive(seed, origin.step), origin.age)
    series.fill_terms(terms, ring, origin.step + age, features)
    copy(features[len(terms) :][: len(outside)], outside)
    for column in range(len(terms) + len(outside)):
        features[column] = _standard(sketch, column, features[column])
        if column >= len(terms):
            features[column] = clip(features[column], -WILD, WILD)
    for path in range(len(paths.values)):
        own = paths.values[path]
        if age == 0:
            paths.levels[path] = _draw(key, path, 1, shake * origin.lasting)
            noise = _draw(key, path, 0, shake * origin.noise)
            own[0] = origin.first_location + paths.levels[path] + noise
            continue
        for column in range(len(terms)):
            if 0 < terms[column].lag <= age:
                features[column] = _standard(sketch, column, own[age - terms[column].lag])
        mean, disagreement = _blend(sketch, features, paths.work)
        paths.levels[path] += _draw(key, path, 2, shake * origin.drift)
        noise = _draw(
            key, path, 0, shake * math.hypot(origin.noise, origin.scale * math.sqrt(disagreement))
        )
        own[age] = _held(origin, origin.centre + origin.scale * mean + paths.levels[path] + noise)
    origin.age += 1


@kernel
def moments(paths: Paths, age: int) -> tuple[float, float]:
    """The mean and standard deviation of the paths at one step."""
    count, mean, variance = len(paths.values), 0.0, 0.0
    for path in range(count):
        mean += (paths.values[path, age] - mean) / (path + 1)
    for path in range(count):
        variance += (paths.values[path, age] - mean) ** 2 / count
    return mean, math.sqrt(variance)


@kernel
def wander(origin: Record, paths: Paths, age: int, key: keyed.Key, shake: float) -> None:
    """One step of a random walk, which is all there is to say of a series that has not varied."""
    for path in range(len(paths.values)):
        before = paths.values[path, age - 1] if age else origin.first_location
        paths.values[path, age] = before + _draw(key, path, 0, shake * origin.first_scale)
