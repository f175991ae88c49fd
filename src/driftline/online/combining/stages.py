"""The stages after the experts, in order: blend → scale → corrections → calibrator → monitor."""

from typing import NamedTuple

import numpy as np

from driftline.features import scaling
from driftline.numerics import monitor
from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import kernel
from driftline.numerics.laws import warped
from driftline.online.combining import (
    autoregression,
    blend,
    calibrator,
    offer,
    offsets,
    scale_regression,
)
from driftline.online.combining.autoregression import limited, steps_between
from driftline.online.pending import surprise


class Stages(NamedTuple):
    blend: Records
    scale_regression: Records
    autoregression: Records  # none in a model without memory
    offsets: Records  # likewise
    offer: Records
    calibrator: Floats
    monitor: Records
    warp: Floats


def new_stages(experts: int, *, memory: bool, false_alarm_rate: float) -> Stages:
    scores = np.zeros(1, blend.BLEND)
    scores["experts"] = experts + memory
    return Stages(
        scores,
        scale_regression.new_scale_regression(1),
        np.zeros(int(memory), autoregression.AUTOREGRESSION),
        np.zeros(0, offsets.OFFSETS),
        np.zeros(1, offer.OFFER),
        np.zeros(warped.BINS),
        monitor.new_monitor(false_alarm_rate),
        np.zeros(warped.BINS + 1),
    )


def widened_stages(old: Stages, features: int) -> Stages:
    count = min(features, offsets.MOST_FEATURES) if len(old.autoregression) else 0
    tables = np.zeros(count, offsets.OFFSETS)
    tables[: len(old.offsets)] = old.offsets
    return old._replace(offsets=tables)


@kernel
def _lead(pending: Record) -> int:
    return steps_between(pending.time - pending.ahead, pending.time)


@kernel
def combine(stages: Stages, pending: Record, target: Record, features: Floats) -> None:
    """From the experts' forecasts to one location and scale."""
    has_memory = len(stages.autoregression) > 0
    blend.combine(stages.blend[0], pending, has_memory and scaling.expects_to_last(target))
    level = (pending.blend - target.centre) / target.scale
    scale_regression.set_scale(stages.scale_regression[0], pending, level)
    pending.location = pending.blend
    if has_memory:
        expected = autoregression.predict(stages.autoregression[0], _lead(pending))
        expected += offsets.predict(stages.offsets, features)
        pending.location += pending.blend_scale * expected
    offer.mix(stages.offer[0], pending)


@kernel
def pass_time(stages: Stages, time: float, elapsed: float) -> None:
    if len(stages.autoregression):
        autoregression.advance(stages.autoregression[0], steps_between(time, time + elapsed))


@kernel
def learn(stages: Stages, pending: Record, features: Floats, actual: float, clock: Record) -> bool:
    """Let each stage learn from the prediction that was issued. True when a change begins."""
    z = surprise(pending, actual)
    calibrator.fill_warp(stages.calibrator, stages.warp)
    overlap = 1.0 + clock.targets - pending.seen
    changed = monitor.watch(stages.monitor[0], warped.cdf(stages.warp, z), overlap)
    blend.learn(stages.blend[0], pending, actual)
    scale_regression.learn(stages.scale_regression[0], pending, actual)
    if len(stages.autoregression):
        error = limited((actual - pending.blend) / pending.blend_scale)
        left = limited(error - (pending.unmixed - pending.blend) / pending.blend_scale)
        age = steps_between(pending.time, clock.time)
        autoregression.learn(stages.autoregression[0], _lead(pending), age, error, left)
        if overlap == 1.0:  # Otherwise it knows errors now that it did not when it predicted.
            offsets.learn(stages.offsets, features, error, left, clock.targets)
    offer.learn(stages.offer[0], pending, actual)
    calibrator.learn(stages.calibrator, z)
    return changed
