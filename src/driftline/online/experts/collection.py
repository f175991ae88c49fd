"""All experts together, fed from the scalers and the history, in the user's units."""

import math
from typing import NamedTuple

from driftline.features import scaling
from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import keyed
from driftline.numerics.vectors import clip
from driftline.online.experts import projection, regression
from driftline.online.experts.networks import filtering, lifecycle, restart, selection
from driftline.online.experts.networks.storage import Networks, filter_of
from driftline.online.experts.projection import Projection
from driftline.online.inputs import assembly, recent
from driftline.online.inputs.assembly import Inputs
from driftline.online.inputs.places import PAST, PROJECTION
from driftline.online.inputs.recent import History
from driftline.online.likelihoods.student import widening

_MARGIN = 0.1
_STUCK_FROM = 3  # repeats of the target


class Experts(NamedTuple):
    seed: int
    scalers: Records
    target: Records  # the target's scaler
    history: History
    projection: Projection
    networks: Networks
    inputs: Inputs
    predictions: Records
    scratch: Floats


@kernel
def key_of(experts: Experts, number: int) -> keyed.Key:
    return keyed.derive(experts.seed, number)


@kernel
def _first_active(experts: Experts) -> int:
    is_alone = experts.history.clock[0].replaying == recent.LAST_EXPERT
    return len(experts.predictions) - 1 if is_alone else 0


@kernel
def forecast(experts: Experts, row: Record) -> None:
    """Each expert's prediction of the row whose cleaned features are in the inputs."""
    inputs, networks = experts.inputs, experts.networks
    assembly.assemble(inputs, experts.scalers, experts.target[0], experts.history, row)
    inputs.values[PROJECTION] = projection.evaluate(experts.projection, inputs)
    for number in range(_first_active(experts), len(experts.predictions)):
        expert, prediction = networks.experts[number], experts.predictions[number]
        regression.forecast(filter_of(networks, expert), expert, inputs, row.elapsed, prediction)


@kernel
def pass_time(experts: Experts, elapsed: float) -> None:
    for number in range(len(experts.predictions)):
        expert = experts.networks.experts[number]
        filtering.pass_time(filter_of(experts.networks, expert), expert, elapsed)


@kernel
def is_sound(prediction: Record) -> bool:
    """False once rounding has spoilt a covariance; the expert then starts afresh."""
    return (
        math.isfinite(prediction.mean) and 0.5 * prediction.noise < prediction.variance < math.inf
    )


@kernel
def _learn_expert(
    experts: Experts, number: int, target: float, row: Record, lateness: float
) -> None:
    clock, networks, key = experts.history.clock[0], experts.networks, key_of(experts, number)
    own, prediction = networks.experts[number], experts.predictions[number]
    fresh, error = not clock.replaying, target - prediction.mean
    if is_sound(prediction):
        # A target that sits on one value, as at night or in a shutdown, says nothing of noise.
        moving = not fresh or clock.same_targets < _STUCK_FROM
        # A target from before the newest one is blurred by the drift in between.
        precision = row.precision / (1.0 + lateness * prediction.drift / prediction.noise)
        regression.learn(filter_of(networks, own), own, target, precision, moving)
        error /= widening(prediction.noise / prediction.variance, precision)
        if fresh and own.spec.tested:  # A replayed row has given its evidence already.
            selection.weigh(
                networks, number, experts.inputs.values, error / math.sqrt(prediction.variance)
            )
            selection.review(networks, number, prediction.variance)
        if moving and own.spec.restarts:
            size = experts.target[0].scale * math.sqrt(error * error + 0.1 * prediction.variance)
            restart.note_error(own.restart, own.age, size, clock.targets, fresh)
    else:
        lifecycle.start(networks, own, key)


@kernel
def learn(experts: Experts, row: Record) -> None:
    """Learn the row last forecast."""
    standard = scaling.standardise(experts.target[0], row.target)
    lateness = 0.0 if experts.history.clock[0].replaying else recent.lateness(experts.history, row)
    for number in range(_first_active(experts), len(experts.predictions)):
        _learn_expert(experts, number, standard, row, lateness)
    if len(experts.projection.means) and _first_active(experts) == 0:
        projection.learn(
            experts.projection, standard - experts.inputs.values[PROJECTION], row.precision
        )


@kernel
def _add_last_target(experts: Experts, pending: Record, row: Record) -> None:
    """The expert that repeats the last target, which outages and jumps fall back on."""
    history, target, expert = experts.history, experts.target[0], len(experts.predictions)
    last = recent.last_target(history, row.seen)
    scale = math.hypot(history.clock[0].step_size, recent.staleness(history, row))
    known = scale > 0.0 and not math.isnan(last)
    pending.means[expert] = last if known else target.centre
    pending.scales[expert] = scale if known else target.scale


@kernel
def _rein_in(networks: Records, pending: Record, clock: Record) -> None:
    """Beyond the range of past targets a curve knows nothing, so it goes no further than a line.

    That line is in the features alone, as one in past targets overshoots at every turn.
    """
    margin = _MARGIN * (clock.highest - clock.lowest)
    lowest, highest = clock.lowest - margin, clock.highest + margin
    for number in range(len(networks)):
        spec = networks[number].spec
        if spec.hidden == 0 and not (spec.given | spec.tested) & PAST:
            lowest, highest = (
                min(lowest, pending.means[number]),
                max(highest, pending.means[number]),
            )
    for number in range(len(networks)):
        pending.means[number] = clip(pending.means[number], lowest, highest)


@kernel
def issue(experts: Experts, pending: Record, row: Record) -> None:
    """Note each expert's forecast of a row that lies ahead of the clock."""
    clock, target = experts.history.clock[0], experts.target[0]
    row.time, row.seen = clock.time + row.elapsed, clock.targets
    pending.time, pending.ahead, pending.seen = row.time, row.elapsed, row.seen
    pending.ready = target.scale > 0.0
    if not pending.ready:
        # The one value seen is the only hint of the units, and each repeat makes it surer.
        pending.location = target.centre
        pending.scale = (abs(target.centre) or 1.0) / max(1.0, clock.targets + clock.repeats) ** 3
        return
    forecast(experts, row)
    # A handful of values underrate the target's spread.
    unit = target.scale * (1.0 + 2.0 / (target.count - 1.0) ** 2)
    for number in range(len(experts.predictions)):
        prediction = experts.predictions[number]
        sound = is_sound(prediction)
        pending.means[number] = target.centre + target.scale * (prediction.mean if sound else 0.0)
        pending.scales[number] = unit * (math.sqrt(prediction.variance) if sound else 1e6)
    _rein_in(experts.networks.experts, pending, clock)
    _add_last_target(experts, pending, row)
    pending.scales[len(experts.predictions)] *= unit / target.scale


@kernel
def shares_of_variance(experts: Experts, pending: Record) -> tuple[float, float]:
    """The shares of the predictive variance that the experts put down to noise, and to drift."""
    noise = drift = total = 0.0
    for number in range(len(experts.predictions) if pending.ready else 0):
        prediction, weight = experts.predictions[number], pending.weights[number]
        if is_sound(prediction):
            noise += weight * prediction.noise / prediction.variance
            drift += weight * prediction.drift / prediction.variance
            total += weight
    return (noise / total, drift / total) if total > 0.0 else (1.0, 0.0)
