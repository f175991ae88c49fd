"""The default model's pass over rows: scaler → filters → ensemble → calibrator → monitor."""

import math
from typing import NamedTuple

from driftline.features import scaling
from driftline.numerics import monitor, report
from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import entry, kernel
from driftline.numerics.laws import warped
from driftline.online import upkeep
from driftline.online.combining import autoregression, blend, calibrator, offsets, scale
from driftline.online.experts import collection
from driftline.online.experts.collection import Panel
from driftline.online.inputs import assembly
from driftline.online.pending import surprise


class Stages(NamedTuple):
    """What follows the filters."""

    ensemble: Records
    spread: Records
    echo: Records  # none in a model without memory
    kins: Records  # likewise
    calibrator: Floats
    monitor: Records
    warp: Floats


@kernel
def _lead(ticket: Record) -> int:
    return autoregression.steps_between(ticket.time - ticket.ahead, ticket.time)


@kernel
def _combine(stages: Stages, ticket: Record, target: Record, features: Floats) -> None:
    """From the experts' forecasts to one location and scale."""
    shocks_last = len(stages.echo) > 0 and scaling.expects_to_last(target)
    blend.blend(stages.ensemble[0], ticket, shocks_last)
    scale.set_scale(stages.spread[0], ticket, (ticket.blend - target.centre) / target.scale)
    ticket.location = ticket.blend
    if len(stages.echo):
        expected = autoregression.predict(stages.echo[0], _lead(ticket)) + offsets.predict(
            stages.kins, features
        )
        ticket.location += ticket.blend_scale * expected


@kernel
def _fit_within(ticket: Record, bounds: Floats) -> None:
    """A guess made without a scale must not spill over a bound, as that would move its mean."""
    ticket.location = min(max(ticket.location, bounds[0]), bounds[1])
    room = min(ticket.location - bounds[0], bounds[1] - ticket.location)
    ticket.scale = min(ticket.scale, room / 4.0 if room > 0.0 else (bounds[1] - bounds[0]) / 4.0)


@kernel
def _settle(stages: Stages, ticket: Record, features: Floats, actual: float, clock: Record) -> bool:
    """Let each stage learn from the prediction on the ticket. True when a change begins."""
    z = surprise(ticket, actual)
    calibrator.fill_warp(stages.calibrator, stages.warp)
    overlap = 1.0 + clock.targets - ticket.seen
    changed = monitor.watch(stages.monitor[0], warped.cdf(stages.warp, z), overlap)
    blend.learn(stages.ensemble[0], ticket, actual)
    scale.learn(stages.spread[0], ticket, actual)
    if len(stages.echo):
        error = autoregression.limited((actual - ticket.blend) / ticket.blend_scale)
        left = autoregression.limited(error - (ticket.location - ticket.blend) / ticket.blend_scale)
        age = autoregression.steps_between(ticket.time, clock.time)
        autoregression.learn(stages.echo[0], _lead(ticket), age, error, left)
        if overlap == 1.0:  # Otherwise it knows errors now that it did not when it predicted.
            offsets.learn(stages.kins, features, error, left, clock.targets)
    calibrator.learn(stages.calibrator, z)
    return changed


@kernel
def _describe(
    warp: Floats, ticket: Record, bounds: Floats, actual: float, probabilities: Floats, row: Floats
) -> None:
    location, scale = ticket.location, ticket.scale
    for i in range(len(probabilities)):
        value = location + scale * warped.quantile(warp, probabilities[i])
        row[report.FIRST_QUANTILE + i] = min(max(value, bounds[0]), bounds[1])
    if not math.isnan(actual):
        z = surprise(ticket, actual)
        lower, upper = (bounds[0] - location) / scale, (bounds[1] - location) / scale
        row[report.TAIL] = report.two_sided_tail(warped.cdf(warp, z), actual, bounds)
        row[report.CRPS] = scale * warped.crps(warp, z, lower, upper)
        row[report.EVIDENCE] = warped.log_density(warp, z) - math.log(scale)


@entry
def process(
    filters: Panel,
    stages: Stages,
    bounds: Floats,
    action: int,
    features: Floats,
    targets: Floats,
    elapsed: Floats,
    tickets: Records,
    probabilities: Floats,
    table: Floats,
) -> None:
    """Do `action` to each row, as `numerics.report` describes it."""
    clock, target = filters.history.clock[0], filters.target[0]
    for i in range(len(targets)):
        ticket, actual, row = tickets[i % len(tickets)], targets[i], table[i]
        assembly.clean_features(filters.inputs, filters.scalers, features[i])
        if action & report.PREDICT and not action & report.REPEAT:
            collection.issue(filters, ticket, elapsed[i])
            if ticket.ready:
                _combine(stages, ticket, target, features[i])
            else:
                _fit_within(ticket, bounds)
            calibrator.fill_warp(stages.calibrator, stages.warp)
            row[report.MEAN], row[report.STD] = warped.censored_moments(
                stages.warp, ticket.location, ticket.scale, bounds[0], bounds[1]
            )
        if action & report.DESCRIBE:
            _describe(stages.warp, ticket, bounds, actual, probabilities, row)
            row[report.NOISE], row[report.DRIFT] = collection.noise_and_drift(
                filters, ticket, row[report.STD]
            )
        if not action & report.LEARN:
            continue
        if len(stages.echo):
            autoregression.advance(
                stages.echo[0], autoregression.steps_between(clock.time, clock.time + elapsed[i])
            )
        clock.time += elapsed[i]
        if assembly.is_idle(filters.history, filters.inputs.cleaned, actual):
            continue
        if math.isnan(actual):
            collection.pass_time(filters, elapsed[i])
        elif target.scale > 0.0:
            if not action & report.PREDICT:
                collection.forecast(filters, int(ticket.seen), ticket.time, elapsed[i])
            row[report.EFFECTIVE_SIZE] = collection.learn(filters, actual)
            row[report.CHANGE] = ticket.ready and _settle(
                stages, ticket, features[i], actual, clock
            )
        upkeep.observe(filters, features[i], actual, ticket)
