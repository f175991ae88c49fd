"""The classifier's pass over rows: inputs → experts → pool → set and report."""

import math
from typing import NamedTuple

from driftline.numerics import monitor, report
from driftline.numerics.arrays import Floats, Integers, Record, Records
from driftline.numerics.jit import entry, kernel
from driftline.numerics.sampling import keyed
from driftline.online.classes import forest, networks, pooling, sequence, sets, votes, wide
from driftline.online.classes.forest import Forest
from driftline.online.classes.pending import ranks
from driftline.online.classes.pooling import Pools
from driftline.online.classes.sequence import Sequence
from driftline.online.experts import latent, replay, rescaling
from driftline.online.experts.collection import Experts
from driftline.online.experts.neighbours import search
from driftline.online.experts.neighbours.search import Search
from driftline.online.experts.neighbours.window import Window
from driftline.online.inputs import assembly, recent

# A class's report has the set's threshold in place of quantiles, and then the probabilities.
THRESHOLD, FIRST_CLASS = report.FIRST_QUANTILE, report.FIRST_QUANTILE + 1
_FIRST_VOTES = len(sequence.EXPERTS)
_FOREST = _FIRST_VOTES + len(votes.EXPERTS)
_WIDE, FIRST_NETWORK = _FOREST + 1, _FOREST + 2
# Those before the networks, with each one's first weight in the pool.
EXPERTS = sequence.EXPERTS | votes.EXPERTS | {"forest": 0.3, "wide linear": 0.05}
_SETTLED = 100  # After so many rows for each known class, a new one is a change.


class Stages(NamedTuple):
    memory: bool
    classes: Integers  # one number: how many have been learned
    drifts: Records  # of one class's networks
    sequence: Sequence
    window: Window
    search: Search
    aged: Search  # scratch
    forest: Forest
    wide: Floats
    masses: Floats  # scratch, (classes, experts)
    pools: Pools
    log_thresholds: Floats
    monitor: Records


@kernel
def _forecast(experts: Experts, own: Stages, row: Record) -> None:
    networks.assemble(experts, row)
    networks.forecast(experts, len(own.drifts), 0, networks.with_networks(own.classes[0]), row)
    search.ask_about(own.search, own.window, experts.inputs)


@kernel
def _issue(experts: Experts, own: Stages, row: Record, pending: Record) -> None:
    clock, masses = experts.history.clock[0], own.masses[: own.classes[0]]
    row.time, row.seen = clock.time + row.elapsed, clock.targets
    pending.time, pending.ahead, pending.seen = row.time, row.elapsed, row.seen
    pending.classes = len(masses)
    _forecast(experts, own, row)
    if len(masses):
        masses[:] = 0.0
        sequence.predict(own.sequence, experts.history, row, masses, own.memory)
        votes.predict(own.search, own.aged, own.window, masses, _FIRST_VOTES, own.memory)
        forest.predict(own.forest, own.window, own.search.point, masses, _FOREST)
        wide.predict(own.wide, own.search.point, masses, _WIDE)
        networks.report(experts.networks.experts, len(own.drifts), masses, FIRST_NETWORK)
        pooling.combine(own.pools, masses, pending)


@kernel
def _describe(own: Stages, pending: Record, label: float, levels: Floats, line: Floats) -> None:
    for known in range(len(line) - FIRST_CLASS):
        line[FIRST_CLASS + known] = pending.probabilities[known] if known < pending.classes else 0.0
    if len(levels):
        line[THRESHOLD] = sets.threshold(own.log_thresholds, levels[0])
    if label < pending.classes:
        line[report.TAIL] = ranks(pending, int(label))[1]
        line[report.EVIDENCE] = math.log(pending.probabilities[int(label)])
    elif not math.isnan(label):  # As rare as new classes have been (Witten and Bell 1991).
        line[report.TAIL] = (pending.classes + 1.0) / (pending.classes + 1.0 + pending.seen)
        line[report.EVIDENCE] = -math.inf


@kernel
def _add_class(experts: Experts, own: Stages) -> None:
    label, members = own.classes[0], len(own.drifts)
    own.classes[0] += 1
    if label == 2:
        networks.mirror(experts, members)
    if label != 1:
        networks.clear(experts, members, label)
        networks.relearn(experts, own.drifts, label, label + 1)


@kernel
def _watch(experts: Experts, own: Stages, pending: Record, label: int) -> bool:
    """A draw spreads the label's rank over its own probability, which makes it uniform."""
    targets = experts.history.clock[0].targets
    below, reached = ranks(pending, label) if label < pending.classes else (0.0, 1e-3)
    draw = keyed.uniform(keyed.derive(experts.seed, -1), targets)
    overlap = 1.0 + max(0.0, targets - pending.seen)
    is_news = label >= own.classes[0] and targets >= _SETTLED * max(own.classes[0], 1)
    return monitor.watch(own.monitor[0], below + draw * (reached - below), overlap) or is_news


@kernel
def _learn(experts: Experts, own: Stages, row: Record, pending: Record) -> None:
    label, weight = int(row.target), min(row.precision, latent.MOST_WEIGHT)
    if pending.classes > 1.0:
        sets.learn(own.log_thresholds, pending, label)
        if label < pending.classes:
            pooling.learn(own.pools, pending, label, weight)
    networks.learn(experts, own.drifts, 0, networks.with_networks(own.classes[0]), row)
    sequence.learn(own.sequence, experts.history, row, own.classes[0], weight)
    votes.learn(own.search, own.window, row.target, weight)
    point, classes = own.search.point, own.classes[0]
    forest.learn(own.forest, own.window, point, label, weight, classes, experts.seed)
    wide.learn(own.wide[:classes], point, label, weight)


@entry
def process(
    experts: Experts,
    own: Stages,
    action: int,
    features: Floats,
    rows: Records,
    pending_rows: Records,
    levels: Floats,
    table: Floats,
) -> None:
    """Do `action` to each row, as `numerics.report` describes it. A target numbers its class."""
    history, clock = experts.history, experts.history.clock[0]
    for i in range(len(rows)):
        row, pending, line = rows[i], pending_rows[i % len(pending_rows)], table[i]
        assembly.clean_features(experts.inputs, experts.scalers, features[i])
        if action & report.PREDICT and not action & report.REPEAT:
            _issue(experts, own, row, pending)
        _describe(own, pending, row.target, levels, line)
        if not action & report.LEARN:
            continue
        row.time, row.seen = pending.time, pending.seen
        row.precision = recent.precision_of(clock, row.weight)
        clock.time += row.elapsed
        teaches = row.weight > 0.0 and not math.isnan(row.target)
        if teaches:
            line[report.CHANGE] = _watch(experts, own, pending, int(row.target))
            if row.target >= own.classes[0] or not action & report.PREDICT:
                while row.target >= own.classes[0]:
                    _add_class(experts, own)
                assembly.clean_features(experts.inputs, experts.scalers, features[i])
                _forecast(experts, own, row)
                search.look_up(own.search, own.window)
            _learn(experts, own, row, pending)
        else:
            live = networks.with_networks(own.classes[0]) * len(own.drifts)
            latent.pass_time(experts, live, row.elapsed)
        error = 1.0 - math.exp(line[report.EVIDENCE]) if teaches else math.nan
        rescaling.observe_features(experts, features[i], error)
        if teaches:
            recent.remember(history, experts.inputs.cleaned, row, row.target)
            if latent.is_due_to_start_over(clock.targets):
                replay.refit_features(experts, 0, clock.targets)
                networks.relearn(experts, own.drifts, 0, networks.with_networks(own.classes[0]))
                search.refill(own.search, own.window, experts.scalers, history)
        search.follow(own.window, experts.scalers)
