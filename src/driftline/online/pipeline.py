"""The default model's pass over rows: inputs → experts → combination → report."""

import math

from driftline.numerics import report
from driftline.numerics.arrays import Floats, Integers, Record, Records
from driftline.numerics.jit import entry, kernel
from driftline.numerics.laws import warped
from driftline.online import observing
from driftline.online.combining import blend, calibrator, guard, stages
from driftline.online.combining.stages import Stages
from driftline.online.experts import collection
from driftline.online.experts.collection import Experts
from driftline.online.inputs import assembly, recent
from driftline.online.likelihoods.student import widening


@kernel
def _fit_within(pending: Record, bounds: Floats) -> None:
    """A guess made without a scale must not spill over a bound, as that would move its mean."""
    pending.location = min(max(pending.location, bounds[0]), bounds[1])
    room = min(pending.location - bounds[0], bounds[1] - pending.location)
    pending.scale = min(pending.scale, room / 4.0 if room > 0.0 else (bounds[1] - bounds[0]) / 4.0)


@kernel
def _describe(
    warp: Floats, pending: Record, bounds: Floats, row: Record, probabilities: Floats, line: Floats
) -> None:
    factor = widening(pending.noise_share, row.precision)
    location, scale, actual = pending.location, factor * pending.scale, row.target
    line[report.NOISE] = line[report.STD] * math.sqrt(pending.noise_share / row.precision)
    line[report.STD] *= factor
    for i in range(len(probabilities)):
        value = location + scale * warped.quantile(warp, probabilities[i])
        line[report.FIRST_QUANTILE + i] = min(max(value, bounds[0]), bounds[1])
    if not math.isnan(actual):
        z = (actual - location) / scale
        lower, upper = (bounds[0] - location) / scale, (bounds[1] - location) / scale
        line[report.TAIL] = report.two_sided_tail(warped.cdf(warp, z), actual, bounds)
        line[report.CRPS] = scale * warped.crps(warp, z, lower, upper)
        line[report.EVIDENCE] = warped.log_density(warp, z) - math.log(scale)


@kernel
def _at_usual_weight(pending: Record, row: Record) -> float:
    """The target, had its error been that of a row of the usual weight."""
    if row.precision == 1.0 or not pending.ready:
        return row.target
    error = row.target - pending.location
    return pending.location + error / widening(pending.noise_share, row.precision)


@kernel
def _predict(
    experts: Experts,
    later: Stages,
    bounds: Floats,
    features: Floats,
    row: Record,
    pending: Record,
    line: Floats,
) -> None:
    warp, lower, upper = later.warp, bounds[0], bounds[1]
    calibrator.fill_warp(later.calibrator, warp)
    collection.issue(experts, pending, row)
    if pending.ready:
        stages.combine(later, experts, pending, row, features)
    else:
        pending.noise_share = 1.0
        _fit_within(pending, bounds)
    mean, std = warped.censored_moments(warp, pending.location, pending.scale, -math.inf, math.inf)
    if pending.ready:
        clock, age = experts.history.clock[0], recent.relative_age(experts.history, row)
        guard.apply(later.guards, pending, mean, clock, experts.target[0].scale, age)
        mean = pending.mean
    if lower > -math.inf or upper < math.inf:
        mean, std = warped.censored_moments(warp, pending.location, pending.scale, lower, upper)
    line[report.MEAN], line[report.STD] = mean, std


@entry
def judge(
    counts: Floats,
    warp: Floats,
    clock: Records,
    bounds: Floats,
    rows: Records,
    pending_rows: Records,
    table: Floats,
) -> None:
    """Set one target against its pending prediction. `process` is far slower to hand its state."""
    rows[0].precision = recent.precision_of(clock[0], rows[0].weight)
    calibrator.fill_warp(counts, warp)
    _describe(warp, pending_rows[0], bounds, rows[0], bounds[:0], table[0])


@entry
def process(
    experts: Experts,
    later: Stages,
    bounds: Floats,
    asked: int,
    features: Floats,
    rows: Records,
    pending_rows: Records,
    probabilities: Floats,
    table: Floats,
    script: Integers,
) -> None:
    """Do what is `asked` to each row, as `numerics.report` describes it."""
    clock, target = experts.history.clock[0], experts.target[0]
    for i in range(len(rows)):
        action, place = report.turn(asked, script, i, len(pending_rows))
        row, pending, line = rows[i], pending_rows[place], table[i]
        assembly.clean_features(experts.inputs, experts.scalers, features[i])
        if action & report.PREDICT and not action & report.REPEAT:
            _predict(experts, later, bounds, features[i], row, pending, line)
        row.precision = recent.precision_of(clock, row.weight)
        if action & report.DESCRIBE:
            if not action & report.PREDICT:
                calibrator.fill_warp(later.calibrator, later.warp)
            drift_share = collection.shares_of_variance(experts, pending)[1]
            line[report.DRIFT] = line[report.STD] * math.sqrt(drift_share)
            _describe(later.warp, pending, bounds, row, probabilities, line)
        if not action & report.LEARN:
            continue
        if action & report.WITHHELD:
            row.target = math.nan
        row.time, row.seen = pending.time, pending.seen
        stages.pass_time(later, clock.time, row.elapsed)
        clock.time += row.elapsed
        actual = row.target if row.weight > 0.0 else math.nan
        if recent.is_idle(experts.history, experts.inputs.cleaned, actual):
            continue
        if math.isnan(actual):
            collection.pass_time(experts, row.elapsed)
        elif target.scale > 0.0:
            if not action & report.PREDICT:
                collection.forecast(experts, row)
                stages.look_up(later, experts, pending)
            collection.learn(experts, row)
            usual = _at_usual_weight(pending, row)
            if pending.ready:
                line[report.EFFECTIVE_SIZE] = blend.effective_size(later.blend[0], pending)
                line[report.CHANGE] = stages.learn(later, experts, pending, row, features[i], usual)
            if row.precision < 1.0:  # Later rows must not take its noise for news.
                actual = usual
        observing.observe(experts, features[i], row, actual, actual - pending.location)
        stages.follow_scales(later, experts)
