"""The networks as experts on classes: each class has its own, which tell it from the rest.

While there are only two classes, the first one's networks answer for both.
"""

from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import copy
from driftline.online.classes import sequence
from driftline.online.experts import latent
from driftline.online.experts.collection import Experts
from driftline.online.experts.networks import kalman, lifecycle
from driftline.online.experts.networks.storage import block_of, filter_of
from driftline.online.inputs import assembly, recent
from driftline.online.inputs.places import LAST_STEP, LAST_TARGET, STEP_BEFORE
from driftline.online.inputs.recent import HISTORY_ROWS
from driftline.online.likelihoods import bernoulli

_LATELY = 8  # labels
_HALF_STALE = 4.0  # usual gaps


@kernel
def with_networks(classes: int) -> int:
    return classes if classes > 2 else 1


@kernel
def _see_past_as(experts: Experts, label: int, row: Record) -> None:
    """Whether the class came last, whether it came before that, and its share of late."""
    values, history, lately = experts.inputs.values, experts.history, 0.0
    for back in range(_LATELY):
        lately += sequence.label_before(history, row.seen, back) == label
    values[LAST_TARGET] = sequence.label_before(history, row.seen, 0) == label
    values[LAST_STEP] = sequence.label_before(history, row.seen, 1) == label
    values[STEP_BEFORE] = lately / _LATELY


@kernel
def assemble(experts: Experts, row: Record) -> None:
    assembly.assemble(experts.inputs, experts.scalers, experts.target[0], experts.history, row)
    late = sequence.overdue(experts.history, row)
    for place in (LAST_TARGET, LAST_STEP, STEP_BEFORE):
        experts.inputs.doubts[place] = late / (late + _HALF_STALE)


@kernel
def forecast(experts: Experts, members: int, first: int, last: int, row: Record) -> None:
    """With the networks of the classes from `first` up to `last`."""
    for label in range(first, last):
        _see_past_as(experts, label, row)
        for number in range(label * members, (label + 1) * members):
            latent.forecast(experts, number, row.elapsed)


@kernel
def report(networks: Records, members: int, masses: Floats, column: int) -> None:
    """Put the probabilities last forecast in `masses` (classes, experts), from `column` on."""
    for number in range(with_networks(len(masses)) * members):
        output, chance = networks[number].output, 0.5
        if latent.is_sound(output):
            chance = bernoulli.probability(output.mean, output.uncertainty + output.borrowed)
        masses[number // members, column + number % members] = chance
        if len(masses) == 2:
            masses[1, column + number] = 1.0 - chance


@kernel
def learn(experts: Experts, drifts: Records, first: int, last: int, row: Record) -> None:
    """Learn the row last forecast."""
    members, weight = len(drifts), min(row.precision, latent.MOST_WEIGHT)
    for label in range(first, last):
        _see_past_as(experts, label, row)
        for member in range(members):
            number = label * members + member
            own = experts.networks.experts[number].output
            yes = row.target == label
            update = bernoulli.update(own.mean, own.uncertainty, own.borrowed, yes, weight)
            latent.correct(experts, number, drifts[member], update)


@kernel
def relearn(experts: Experts, drifts: Records, first: int, last: int) -> None:
    """Start these classes' networks afresh, and go over the recent rows with them."""
    history, members = experts.history, len(drifts)
    clock = history.clock[0]
    for number in range(first * members, last * members):
        latent.start(experts, number, drifts[number % members])
    oldest = max(0, clock.targets - HISTORY_ROWS)
    time, clock.replaying = recent.past_row(history, oldest).time, recent.ALL_EXPERTS
    for number in range(oldest, clock.targets):
        row = recent.past_row(history, number)
        if row.target >= 0.0:  # A file may hold fewer rows than there is room for.
            row.elapsed, time = max(0.0, row.time - time), max(time, row.time)
            assembly.recall_features(experts.inputs, recent.past_features(history, number))
            assemble(experts, row)
            forecast(experts, members, first, last, row)
            learn(experts, drifts, first, last, row)
    clock.replaying = 0


@kernel
def clear(experts: Experts, members: int, label: int) -> None:
    """Networks that waited for their class forget what they took up meanwhile."""
    for number in range(label * members, (label + 1) * members):
        experts.networks.experts[number].selection.slots = 0


@kernel
def mirror(experts: Experts, members: int) -> None:
    """When a third class comes, the second gets the opposites of the first one's networks."""
    networks = experts.networks
    for member in range(members):
        source, twin = networks.experts[member], networks.experts[members + member]
        twin.selection, twin.steering = source.selection, source.steering
        twin.age, twin.starts = source.age, source.starts
        copy(block_of(networks, twin), block_of(networks, source))
        kalman.convert_output(filter_of(networks, twin).belief, twin.spec.hidden, -1.0, 0.0)
        for place in (LAST_TARGET, LAST_STEP, STEP_BEFORE):
            lifecycle.convert_input(networks, twin, place, -1.0, 1.0)
