"""The stages after the experts: blend → corrections → scale → tilt → calibrator → guards."""

import math
from typing import NamedTuple

import numpy as np

from driftline.features import scaling
from driftline.numerics import monitor
from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import kernel
from driftline.numerics.laws import warped
from driftline.numerics.vectors import clip, fill
from driftline.online.combining import (
    autoregression,
    blend,
    calibrator,
    corrections,
    guard,
    offer,
    offsets,
    scale,
    tilt,
)
from driftline.online.combining.autoregression import limited, steps_between
from driftline.online.experts.collection import Experts, shares_of_variance
from driftline.online.experts.neighbours import numbers
from driftline.online.experts.neighbours.numbers import Neighbours
from driftline.online.inputs import recent
from driftline.online.inputs.places import LAST_STEP
from driftline.online.pending import AGE, FROM_ABOVE, FROM_BELOW, LAST_LEAP, LEAP, LEVEL, surprise

_WIDEST = 2.0  # the 90% interval, over the range of past targets
_FURTHEST_SHIFT = 10.0  # scales
_ROUGH = 1.5  # usual errors
_FEW_TARGETS = 16.0  # So few show only part of the range.


class Stages(NamedTuple):
    blend: Records
    autoregression: Records  # none in a model without memory
    offsets: Records  # likewise
    neighbours: Neighbours
    guide: int  # the expert whose features the neighbours use
    corrections: Records
    scale: Records
    tilt: Records
    offer: Records
    calibrator: Floats
    guards: Records  # one for each baseline that the model may use
    monitor: Records
    warp: Floats


def new_stages(experts: list[str], *, memory: bool, window: int, false_alarm_rate: float) -> Stages:
    scores = np.zeros(1, blend.BLEND)
    scores["experts"], scores["squares"] = len(experts) + memory, 1.0
    return Stages(
        blend=scores,
        autoregression=np.zeros(int(memory), autoregression.AUTOREGRESSION),
        offsets=np.zeros(0, offsets.OFFSETS),
        neighbours=numbers.new_neighbours(0, window),
        guide=experts.index("linear") if "linear" in experts else 0,
        corrections=corrections.new_corrections(),
        scale=scale.new_scale(),
        tilt=tilt.new_tilt(),
        offer=np.zeros(1, offer.OFFER),
        calibrator=np.zeros(warped.BINS),
        guards=np.zeros(1 + memory, guard.GUARD),
        monitor=monitor.new_monitor(false_alarm_rate),
        warp=np.zeros(warped.BINS + 1),
    )


def widened_stages(old: Stages, features: int) -> Stages:
    count = min(features, offsets.MOST_FEATURES) if len(old.autoregression) else 0
    tables = np.zeros(count, offsets.OFFSETS)
    tables[: len(old.offsets)] = old.offsets
    neighbours = numbers.widened_neighbours(old.neighbours, features)
    return old._replace(offsets=tables, neighbours=neighbours)


@kernel
def _lead(pending: Record) -> int:
    return steps_between(pending.time - pending.ahead, pending.time)


@kernel
def look_up(stages: Stages, experts: Experts, pending: Record) -> None:
    """Find the neighbours of the row whose inputs were last assembled."""
    near, target = stages.neighbours, experts.target[0]
    if len(near.errors):
        selection = experts.networks.experts[stages.guide].selection
        level = scaling.standardise(target, pending.blend)
        numbers.look_up(near, experts.inputs, selection, level, len(stages.autoregression) > 0)


@kernel
def follow_scales(stages: Stages, experts: Experts) -> None:
    if len(stages.neighbours.errors):
        selection = experts.networks.experts[stages.guide].selection
        numbers.follow(stages.neighbours.window, selection, experts.scalers, experts.target[0])


@kernel
def _use_the_past(stages: Stages, experts: Experts, pending: Record, features: Floats) -> None:
    expected = autoregression.predict(stages.autoregression[0], _lead(pending))
    # What makes a row rough is new, and no repeat.
    expected *= min(pending.blend_scale, _ROUGH * stages.blend[0].error)
    pending.repeated = expected + pending.blend_scale * offsets.predict(stages.offsets, features)
    pending.baselines[1] = last = pending.means[len(experts.predictions)]
    step = experts.inputs.values[LAST_STEP] * experts.target[0].scale
    pending.signs[LEAP] = scale.log_excess(pending.blend - last, pending.blend_scale)
    pending.signs[LAST_LEAP] = scale.log_excess(step, pending.blend_scale)


@kernel
def combine(
    stages: Stages, experts: Experts, pending: Record, row: Record, features: Floats
) -> None:
    """From the experts' forecasts to one location and scale, for the warp in `stages`."""
    clock, target = experts.history.clock[0], experts.target[0]
    has_memory, age = len(stages.autoregression) > 0, recent.relative_age(experts.history, row)
    blend.combine(stages.blend[0], pending, has_memory, scaling.expects_to_last(target))
    fill(pending.signs, 0.0)
    fill(pending.shifts, 0.0)
    pending.repeated, pending.baselines[0] = 0.0, clock.mean
    if has_memory:
        _use_the_past(stages, experts, pending, features)
    look_up(stages, experts, pending)
    unaged = scale.unaged_scale(stages.scale[0], pending, age)
    numbers.propose(stages.neighbours, pending, unaged)
    location = pending.blend + pending.repeated
    reach = _FURTHEST_SHIFT * blend.judging_scale(stages.blend[0], pending)
    back = clip(location, clock.lowest, clock.highest) - location
    pending.shifts[FROM_BELOW if back > 0.0 else FROM_ABOVE] = clip(back, -reach, reach)
    pending.location = location + corrections.total(stages.corrections[0], pending)
    pending.signs[LEVEL] = scaling.standardise(target, pending.blend)
    pending.noise_share = shares_of_variance(experts, pending)[0]
    pending.signs[AGE] = (1.0 - 1.0 / max(age, 0.5)) * (1.0 - pending.noise_share)
    scale.set_scale(stages.scale[0], pending, unaged)
    tilt.apply(stages.tilt[0], pending, stages.blend[0].experts)
    offer.mix(stages.offer[0], pending)
    _limit_scale(stages.warp, pending, clock, target.previous, age)


@kernel
def _limit_scale(warp: Floats, pending: Record, clock: Record, last: float, age: float) -> None:
    """Binds only while the experts are lost. An interval far wider than the range says nothing."""
    lowest, highest = min(clock.lowest, last), max(clock.highest, last)
    beyond = abs(pending.location - clip(pending.location, lowest, highest))
    span = highest - lowest + min(beyond, highest - lowest)
    # A random walk spreads as far again as its range only in a gap as long as its past.
    widest = (
        _WIDEST * span * math.sqrt((1.0 + _FEW_TARGETS / clock.targets) ** 2 + age / clock.targets)
    )
    if 0.0 < widest < 1000.0 * pending.scale:
        width = warped.quantile(warp, 0.95) - warped.quantile(warp, 0.05)
        pending.scale = min(pending.scale, widest / width)


@kernel
def pass_time(stages: Stages, time: float, elapsed: float) -> None:
    if len(stages.autoregression):
        autoregression.advance(stages.autoregression[0], steps_between(time, time + elapsed))


@kernel
def _learn_repeats(
    stages: Stages, pending: Record, features: Floats, actual: float, clock: Record
) -> None:
    error = limited((actual - pending.blend) / pending.blend_scale)
    left = limited(error - pending.repeated / pending.blend_scale)
    age = steps_between(pending.time, clock.time)
    autoregression.learn(stages.autoregression[0], _lead(pending), age, error, left)
    if clock.targets == pending.seen:  # Otherwise it knows errors that it did not then.
        offsets.learn(stages.offsets, features, error, left, clock.targets)


@kernel
def learn(
    stages: Stages, experts: Experts, pending: Record, row: Record, features: Floats, actual: float
) -> bool:
    """Let each stage learn from the prediction that was issued. True when a change begins."""
    clock, target, z = experts.history.clock[0], experts.target[0], surprise(pending, actual)
    calibrator.fill_warp(stages.calibrator, stages.warp)
    overlap = 1.0 + clock.targets - pending.seen
    cleaned = scaling.clean(target, actual)[0]
    changed = monitor.watch(stages.monitor[0], warped.cdf(stages.warp, z), overlap)
    unit = blend.judging_scale(stages.blend[0], pending)
    blend.learn(stages.blend[0], pending, actual)
    if len(stages.autoregression):
        _learn_repeats(stages, pending, features, actual, clock)
    if len(stages.neighbours.errors):
        numbers.learn(stages.neighbours, pending, cleaned, row.precision)
    corrections.learn(
        stages.corrections[0], pending, actual - pending.blend - pending.repeated, unit
    )
    scale.learn(stages.scale[0], pending, actual)
    tilt.learn(stages.tilt[0], pending, stages.blend[0].experts, actual, unit)
    offer.learn(stages.offer[0], pending, actual)
    calibrator.learn(stages.calibrator, (actual - pending.centre) / pending.scale)
    guard.learn_all(stages.guards, pending, actual, cleaned, target.scale, clock.targets)
    return changed
