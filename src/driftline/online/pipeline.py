"""The default model's pass over rows: inputs → experts → combination → report."""

import math

from driftline.numerics import report
from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import entry, kernel
from driftline.numerics.laws import warped
from driftline.online import observing
from driftline.online.combining import calibrator, stages
from driftline.online.combining.stages import Stages
from driftline.online.experts import collection
from driftline.online.experts.collection import Experts
from driftline.online.inputs import assembly, recent
from driftline.online.pending import surprise


@kernel
def _fit_within(pending: Record, bounds: Floats) -> None:
    """A guess made without a scale must not spill over a bound, as that would move its mean."""
    pending.location = min(max(pending.location, bounds[0]), bounds[1])
    room = min(pending.location - bounds[0], bounds[1] - pending.location)
    pending.scale = min(pending.scale, room / 4.0 if room > 0.0 else (bounds[1] - bounds[0]) / 4.0)


@kernel
def _describe(
    warp: Floats,
    pending: Record,
    bounds: Floats,
    actual: float,
    probabilities: Floats,
    line: Floats,
) -> None:
    location, scale = pending.location, pending.scale
    for i in range(len(probabilities)):
        value = location + scale * warped.quantile(warp, probabilities[i])
        line[report.FIRST_QUANTILE + i] = min(max(value, bounds[0]), bounds[1])
    if not math.isnan(actual):
        z = surprise(pending, actual)
        lower, upper = (bounds[0] - location) / scale, (bounds[1] - location) / scale
        line[report.TAIL] = report.two_sided_tail(warped.cdf(warp, z), actual, bounds)
        line[report.CRPS] = scale * warped.crps(warp, z, lower, upper)
        line[report.EVIDENCE] = warped.log_density(warp, z) - math.log(scale)


@entry
def process(
    experts: Experts,
    later: Stages,
    bounds: Floats,
    action: int,
    features: Floats,
    rows: Records,
    pending_rows: Records,
    probabilities: Floats,
    table: Floats,
) -> None:
    """Do `action` to each row, as `numerics.report` describes it."""
    clock, target = experts.history.clock[0], experts.target[0]
    for i in range(len(rows)):
        row, pending, line = rows[i], pending_rows[i % len(pending_rows)], table[i]
        assembly.clean_features(experts.inputs, experts.scalers, features[i])
        if action & report.PREDICT and not action & report.REPEAT:
            collection.issue(experts, pending, row)
            if pending.ready:
                stages.combine(later, pending, target, features[i])
            else:
                _fit_within(pending, bounds)
            calibrator.fill_warp(later.calibrator, later.warp)
            line[report.MEAN], line[report.STD] = warped.censored_moments(
                later.warp, pending.location, pending.scale, bounds[0], bounds[1]
            )
        if action & report.DESCRIBE:
            _describe(later.warp, pending, bounds, row.target, probabilities, line)
            line[report.NOISE], line[report.DRIFT] = collection.noise_and_drift(
                experts, pending, line[report.STD]
            )
        if not action & report.LEARN:
            continue
        row.time, row.seen = pending.time, pending.seen
        stages.pass_time(later, clock.time, row.elapsed)
        clock.time += row.elapsed
        if recent.is_idle(experts.history, experts.inputs.cleaned, row.target):
            continue
        if math.isnan(row.target):
            collection.pass_time(experts, row.elapsed)
        elif target.scale > 0.0:
            if not action & report.PREDICT:
                collection.forecast(experts, row)
            line[report.EFFECTIVE_SIZE] = collection.learn(experts, row)
            line[report.CHANGE] = pending.ready and stages.learn(
                later, pending, features[i], row.target, clock
            )
        observing.observe(experts, features[i], row)
