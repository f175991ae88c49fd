"""The filters stage: all groups, fed from the scalers and the history, in the user's units."""

import math
from typing import NamedTuple

from driftline.features import scaling
from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import inlined_kernel, kernel
from driftline.numerics.sampling import keyed
from driftline.online.experts import projection, restart
from driftline.online.experts.networks import filtering, lifecycle, selection
from driftline.online.experts.networks.storage import Bank
from driftline.online.experts.projection import Projection
from driftline.online.inputs import assembly
from driftline.online.inputs.assembly import History, Inputs

_STUCK_FROM = 3  # repeats of the target


class Panel(NamedTuple):
    seed: int
    scalers: Records
    target: Records  # the target's scaler
    history: History
    projection: Projection
    bank: Bank
    inputs: Inputs
    opinions: Records
    scratch: Floats


@kernel
def key_of(panel: Panel, number: int) -> keyed.Key:
    return keyed.derive(panel.seed, number)


@kernel
def _assemble(panel: Panel, seen: int, time: float) -> None:
    assembly.assemble(panel.inputs, panel.scalers, panel.target[0], panel.history, seen, time)
    panel.inputs.values[assembly.PROJECTION] = projection.evaluate(panel.projection, panel.inputs)


@inlined_kernel
def _first_active(panel: Panel) -> int:
    return len(panel.opinions) - 1 if panel.history.clock[0].replaying == assembly.SPARE_ONLY else 0


@kernel
def forecast(panel: Panel, seen: int, time: float, elapsed: float) -> None:
    """Each group's opinion of the row whose cleaned features are in the inputs."""
    _assemble(panel, seen, time)
    for number in range(_first_active(panel), len(panel.opinions)):
        own = panel.bank.groups[number]
        filtering.forecast(panel.bank, own, panel.inputs, elapsed, panel.opinions[number])


@kernel
def pass_time(panel: Panel, elapsed: float) -> None:
    for number in range(len(panel.opinions)):
        filtering.pass_time(panel.bank, panel.bank.groups[number], elapsed)


@kernel
def is_sound(opinion: Record) -> bool:
    """False once rounding has spoilt a covariance; the group then starts afresh."""
    return math.isfinite(opinion.mean) and 0.5 * opinion.noise < opinion.variance < math.inf


@inlined_kernel
def _learn_group(panel: Panel, number: int, target: float) -> float:
    clock, bank, key = panel.history.clock[0], panel.bank, key_of(panel, number)
    own, opinion = bank.groups[number], panel.opinions[number]
    fresh, error, effective = not clock.replaying, target - opinion.mean, 0.0
    if is_sound(opinion):
        # A target that sits on one value, as at night or in a shutdown, says nothing of noise.
        moving = not fresh or clock.same_targets < _STUCK_FROM
        row_key = keyed.derive(keyed.derive(key, -own.starts), own.age)
        effective = filtering.learn(bank, own, target, row_key, moving)
        if fresh and own.tested:  # A replayed row has given its evidence already.
            selection.weigh(bank, number, panel.inputs.values, error / math.sqrt(opinion.variance))
            selection.review(bank, number, opinion.variance)
        if moving and own.spare:
            size = panel.target[0].scale * math.sqrt(error * error + 0.1 * opinion.variance)
            restart.note_error(own, size, clock.targets, fresh)
    else:
        lifecycle.start(bank, own, key)
    return effective


@kernel
def learn(panel: Panel, target: float) -> float:
    """Learn the row last forecast, and return the effective number of particles of all groups."""
    standard = scaling.standardise(panel.target[0], target)
    effective = 0.0
    for number in range(_first_active(panel), len(panel.opinions)):
        effective += _learn_group(panel, number, standard)
    if len(panel.projection.means) and _first_active(panel) == 0:
        projection.learn(panel.projection, standard - panel.inputs.values[assembly.PROJECTION])
    return effective


@kernel
def _add_last_target(panel: Panel, ticket: Record) -> None:
    """The expert that repeats the last target, which outages and jumps fall back on."""
    history, target, expert = panel.history, panel.target[0], len(panel.opinions)
    last = assembly.last_target(history, int(ticket.seen))
    variance = history.clock[0].step_power + assembly.staleness(
        history, int(ticket.seen), ticket.time
    )
    known = variance > 0.0 and not math.isnan(last)
    ticket.means[expert] = last if known else target.centre
    ticket.scales[expert] = math.sqrt(variance) if known else target.scale


@inlined_kernel
def issue(panel: Panel, ticket: Record, elapsed: float) -> None:
    """Write each expert's forecast on the ticket, for a row `elapsed` steps after the clock."""
    clock, target = panel.history.clock[0], panel.target[0]
    ticket.time, ticket.ahead, ticket.seen = clock.time + elapsed, elapsed, clock.targets
    ticket.ready = target.scale > 0.0
    if not ticket.ready:
        # The one value seen is the only hint of the units.
        ticket.location = target.centre
        ticket.scale = (abs(target.centre) or 1.0) / max(1.0, clock.targets + clock.repeats)
        return
    forecast(panel, clock.targets, ticket.time, elapsed)
    # A handful of values underrate the target's spread.
    unit = target.scale * (1.0 + 2.0 / (target.count - 1.0) ** 2)
    for number in range(len(panel.opinions)):
        opinion = panel.opinions[number]
        sound = is_sound(opinion)
        ticket.means[number] = target.centre + target.scale * (opinion.mean if sound else 0.0)
        ticket.scales[number] = unit * (math.sqrt(opinion.variance) if sound else 1e6)
    _add_last_target(panel, ticket)
    ticket.scales[len(panel.opinions)] *= unit / target.scale


@kernel
def noise_and_drift(panel: Panel, ticket: Record, std: float) -> tuple[float, float]:
    """The parts of the predictive deviation `std` that the groups put down to each."""
    if not ticket.ready:
        return std, 0.0
    noise = drift = variance = 0.0
    for number in range(len(panel.opinions)):
        opinion, weight = panel.opinions[number], ticket.weights[number]
        if is_sound(opinion):
            noise += weight * opinion.noise / opinion.variance
            drift += weight * opinion.drift / opinion.variance
            variance += weight
    if variance == 0.0:
        return std, 0.0
    return std * math.sqrt(noise / variance), std * math.sqrt(drift / variance)
