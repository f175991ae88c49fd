"""The default model's pass over rows: scaler → filters → ensemble → calibrator → monitor."""

import math
from typing import NamedTuple

from driftline.features import scaling
from driftline.filters import (
    calibrator,
    echo,
    ensemble,
    inputs,
    kin,
    monitor,
    panel,
    report,
    spread,
    upkeep,
)
from driftline.filters.panel import Panel
from driftline.filters.ticket import surprise
from driftline.numerics import warped
from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import entry, kernel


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
    return echo.steps_between(ticket.time - ticket.ahead, ticket.time)


@kernel
def _combine(stages: Stages, ticket: Record, target: Record, features: Floats) -> None:
    """From the experts' forecasts to one location and scale."""
    shocks_last = len(stages.echo) > 0 and scaling.expects_to_last(target)
    ensemble.blend(stages.ensemble[0], ticket, shocks_last)
    spread.set_scale(stages.spread[0], ticket, (ticket.blend - target.centre) / target.scale)
    ticket.location = ticket.blend
    if len(stages.echo):
        expected = echo.predict(stages.echo[0], _lead(ticket)) + kin.predict(stages.kins, features)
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
    ensemble.learn(stages.ensemble[0], ticket, actual)
    spread.learn(stages.spread[0], ticket, actual)
    if len(stages.echo):
        error = echo.limited((actual - ticket.blend) / ticket.blend_scale)
        left = echo.limited(error - (ticket.location - ticket.blend) / ticket.blend_scale)
        age = echo.steps_between(ticket.time, clock.time)
        echo.learn(stages.echo[0], _lead(ticket), age, error, left)
        if overlap == 1.0:  # Otherwise it knows errors now that it did not when it predicted.
            kin.learn(stages.kins, features, error, left, clock.targets)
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
    """Do `action` to each row, as `filters.report` describes it."""
    clock, target = filters.history.clock[0], filters.target[0]
    for i in range(len(targets)):
        ticket, actual, row = tickets[i % len(tickets)], targets[i], table[i]
        inputs.clean_features(filters.inputs, filters.scalers, features[i])
        if action & report.PREDICT and not action & report.REPEAT:
            panel.issue(filters, ticket, elapsed[i])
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
            row[report.NOISE], row[report.DRIFT] = panel.noise_and_drift(
                filters, ticket, row[report.STD]
            )
        if not action & report.LEARN:
            continue
        if len(stages.echo):
            echo.advance(stages.echo[0], echo.steps_between(clock.time, clock.time + elapsed[i]))
        clock.time += elapsed[i]
        if inputs.is_idle(filters.history, filters.inputs.cleaned, actual):
            continue
        if math.isnan(actual):
            panel.pass_time(filters, elapsed[i])
        elif target.scale > 0.0:
            if not action & report.PREDICT:
                panel.forecast(filters, int(ticket.seen), ticket.time, elapsed[i])
            row[report.EFFECTIVE_SIZE] = panel.learn(filters, actual)
            row[report.CHANGE] = ticket.ready and _settle(
                stages, ticket, features[i], actual, clock
            )
        upkeep.observe(filters, features[i], actual, ticket)
