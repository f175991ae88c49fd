"""The pass over rows for counts: inputs → experts → pool → law → report."""

import math
from typing import NamedTuple

from driftline.numerics import monitor, report
from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import entry, kernel
from driftline.numerics.laws import negative_binomial
from driftline.numerics.sampling import keyed
from driftline.numerics.vectors import clip
from driftline.online.counts import averages, networks, pooling, shape
from driftline.online.counts.pooling import Pool
from driftline.online.counts.shape import Shape
from driftline.online.experts import latent, replay, rescaling
from driftline.online.experts.collection import Experts
from driftline.online.experts.neighbours import search
from driftline.online.experts.neighbours.search import Search
from driftline.online.experts.neighbours.window import Window
from driftline.online.experts.networks import filtering
from driftline.online.experts.networks.storage import filter_of
from driftline.online.inputs import assembly, recent

_LEVEL_REACH = 4.0
_UNKNOWN = 4.0  # the variance of the log mean before any count


class Stages(NamedTuple):
    memory: bool
    bounds: Floats  # whole numbers, or infinite
    drifts: Records
    sums: Floats
    window: Window
    search: Search
    variances: Floats  # scratch, of each expert's log mean
    pool: Pool
    shape: Shape
    monitor: Records


@kernel
def _forecast(experts: Experts, own: Stages, row: Record) -> None:
    networks.forecast(experts, row)
    search.ask_about(own.search, own.window, experts.inputs)


@kernel
def _issue(experts: Experts, own: Stages, row: Record, pending: Record) -> None:
    clock, members = experts.history.clock[0], len(own.drifts)
    row.time, row.seen = clock.time + row.elapsed, clock.targets
    pending.time, pending.ahead, pending.seen = row.time, row.elapsed, row.seen
    _forecast(experts, own, row)
    for number in range(members):
        prediction = experts.predictions[number]
        pending.log_means[number], own.variances[number] = prediction.mean, prediction.variance
    usual, dispersion = averages.usual_mean(own.sums), shape.noise_dispersion(own.shape, 0.0, 0.0)
    log_means, variances = pending.log_means[members:], own.variances[members:]
    averages.predict(own.search, own.window, own.sums, dispersion, log_means, variances)
    pooling.combine(own.pool, pending, own.variances, 1.0 / usual + dispersion)
    pending.doubt += _UNKNOWN / (1.0 + row.seen) ** 2
    pending.level = clip(pending.log_mean - math.log(usual), -_LEVEL_REACH, _LEVEL_REACH)
    pending.after_zero = own.memory and recent.last_target(experts.history, row.seen) < 0.0
    shape.predict(own.shape, pending)
    pending.drift = 0.0
    for number in range(members if row.seen else 0):
        expert = experts.networks.experts[number]
        step = filtering.drift_in_a_step(filter_of(experts.networks, expert), expert)
        pending.drift += own.pool.weights[number] * step


@kernel
def _ranks(mixture: Floats, bounds: Floats, count: float) -> tuple[float, float]:
    """The probabilities of less than `count`, and of at most that."""
    below = negative_binomial.mixture_cdf(mixture, count - 1.0) if count > bounds[0] else 0.0
    reached = negative_binomial.mixture_cdf(mixture, count) if count < bounds[1] else 1.0
    return (1.0 if count > bounds[1] else below), (0.0 if count < bounds[0] else reached)


@kernel
def _describe(own: Stages, pending: Record, count: float, asked: Floats, line: Floats) -> None:
    mixture, lower, upper = own.shape.mixture, own.bounds[0], own.bounds[1]
    mean = math.exp(pending.log_mean)
    noise = shape.noise_dispersion(own.shape, pending.level, pending.after_zero)
    line[report.NOISE] = min(line[report.STD], math.sqrt(mean + noise * mean * mean))
    line[report.DRIFT] = mean * math.sqrt(pending.drift)
    for i in range(len(asked)):
        value = negative_binomial.mixture_quantile(mixture, asked[i])
        line[report.FIRST_QUANTILE + i] = clip(value, lower, upper)
    if not math.isnan(count):
        below, reached = _ranks(mixture, own.bounds, count)
        line[report.TAIL] = clip(2.0 * min(reached, 1.0 - below), 0.0, 1.0)
        line[report.CRPS] = negative_binomial.crps(mixture, count, lower, upper)
        line[report.EVIDENCE] = negative_binomial.mixture_log_mass(mixture, count)
        line[report.EFFECTIVE_SIZE] = pending.effective_size


@kernel
def _watch(experts: Experts, own: Stages, pending: Record, count: float) -> bool:
    """A draw spreads the count's rank over its own probability, which makes it uniform."""
    targets = experts.history.clock[0].targets
    below, reached = _ranks(own.shape.mixture, own.bounds, count)
    draw = keyed.uniform(keyed.derive(experts.seed, -1), targets)
    overlap = 1.0 + max(0.0, targets - pending.seen)
    return monitor.watch(own.monitor[0], below + draw * (reached - below), overlap)


@kernel
def _learn(experts: Experts, own: Stages, row: Record, pending: Record) -> None:
    count, weight = row.target, min(row.precision, latent.MOST_WEIGHT)
    if pending.seen:
        dispersion = shape.with_zeros(pending.dispersion, pending.zero_share)
        pooling.learn(own.pool, pending, count, dispersion, weight)
        shape.learn(own.shape, pending, count, weight)
    averages.learn(own.search, own.window, own.sums, count, weight)
    dispersion = shape.noise_dispersion(own.shape, 0.0, 0.0)
    networks.learn(experts, own.drifts, count, row, averages.usual_mean(own.sums), dispersion)


@entry
def process(
    experts: Experts,
    own: Stages,
    action: int,
    features: Floats,
    rows: Records,
    pending_rows: Records,
    probabilities: Floats,
    table: Floats,
) -> None:
    """Do `action` to each row, as `numerics.report` describes it."""
    history, clock = experts.history, experts.history.clock[0]
    for i in range(len(rows)):
        row, pending, line = rows[i], pending_rows[i % len(pending_rows)], table[i]
        assembly.clean_features(experts.inputs, experts.scalers, features[i])
        if action & report.PREDICT and not action & report.REPEAT:
            _issue(experts, own, row, pending)
        shape.fill_mixture(pending, own.shape.mixture)
        line[report.MEAN], line[report.STD] = negative_binomial.censored_moments(
            own.shape.mixture, own.bounds[0], own.bounds[1]
        )
        if action & report.DESCRIBE:
            _describe(own, pending, row.target, probabilities, line)
        if not action & report.LEARN:
            continue
        row.time, row.seen = pending.time, pending.seen
        row.precision = recent.precision_of(clock, row.weight)
        clock.time += row.elapsed
        teaches = row.weight > 0.0 and not math.isnan(row.target)
        if teaches:
            line[report.CHANGE] = _watch(experts, own, pending, row.target)
            if not action & report.PREDICT:
                _forecast(experts, own, row)
                search.look_up(own.search, own.window)
            _learn(experts, own, row, pending)
        else:
            latent.pass_time(experts, len(own.drifts), row.elapsed)
        error = row.target - line[report.MEAN] if teaches else math.nan
        rescaling.observe_features(experts, features[i], error)
        if teaches:
            recent.remember(history, experts.inputs.cleaned, row, networks.as_held(row.target))
            if latent.is_due_to_start_over(clock.targets):
                replay.refit_features(experts, 0, clock.targets)
                dispersion = shape.noise_dispersion(own.shape, 0.0, 0.0)
                networks.relearn(experts, own.drifts, averages.usual_mean(own.sums), dispersion)
                search.refill(own.search, own.window, experts.scalers, history)
        search.follow(own.window, experts.scalers)
