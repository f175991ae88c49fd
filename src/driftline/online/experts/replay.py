"""Going over the recent rows again.

The first scales are guesses. So while the stream is young, the experts start over each time its
length doubles, and replay it under the scales known by then. An expert that has restarted goes
over its own first rows in the same way.
"""

import math

from driftline.features import scaling
from driftline.numerics.arrays import Floats, Record
from driftline.numerics.jit import kernel
from driftline.online.experts import collection, projection, rescaling
from driftline.online.experts.collection import Experts
from driftline.online.experts.networks import lifecycle, link, restart
from driftline.online.inputs import assembly, recent
from driftline.online.inputs.recent import HISTORY_ROWS

_KEEP_WEIGHTS_FROM = 128  # rows; weights from fewer are overfitted
_RESTARTED_REPLAYS_AT = (32, 64, 128, 256)  # rows since its birth
_RESTARTED_KEEPS_WEIGHTS_FROM = 64


@kernel
def _retake_extent(history: recent.History, first: int) -> None:
    """Without the targets that have proved wild. The one at `first` stands for all before it."""
    clock, before = history.clock[0], first
    clock.lowest = clock.highest = clock.mean = recent.past_row(history, first).target
    for number in range(first, clock.targets):
        target = recent.past_row(history, number).target
        if not math.isnan(target):
            recent.note_extent(clock, target, 0 if math.isnan(clock.mean) else before)
            before += 1


@kernel
def _refit(scaler: Record, ring: Floats, first: int, last: int, scratch: Floats) -> None:
    values = scratch[: last - first]
    for number in range(first, last):
        values[number - first] = ring[number % HISTORY_ROWS]
    scaling.refit(scaler, values, scratch[HISTORY_ROWS:])
    for number in range(first, last):
        ring[number % HISTORY_ROWS] = values[number - first]


@kernel
def refit_features(experts: Experts, first: int, last: int) -> None:
    for feature in range(len(experts.scalers)):
        ring = experts.history.features[:, feature]
        _refit(experts.scalers[feature], ring, first, last, experts.scratch)


@kernel
def replay(experts: Experts, first: int, who: int) -> None:
    history = experts.history
    clock, time = history.clock[0], recent.past_row(history, first).time
    clock.replaying = who
    for number in range(first, clock.targets):
        row = recent.past_row(history, number)
        if not math.isnan(row.target):
            row.elapsed = max(0.0, row.time - time)
            assembly.recall_features(experts.inputs, recent.past_features(history, number))
            collection.forecast(experts, row)
            collection.learn(experts, row)
            time = max(time, row.time)
    clock.replaying = 0


@kernel
def _restart(experts: Experts, number: int, keeps_weights: bool) -> None:
    expert = experts.networks.experts[number]
    if keeps_weights:
        lifecycle.loosen(experts.networks, expert)
    else:
        lifecycle.start(experts.networks, expert, collection.key_of(experts, number))


@kernel
def start_over(experts: Experts) -> int:
    """Prepare all experts to learn again from the row returned."""
    history, target = experts.history, experts.target[0]
    last = history.clock[0].targets
    first = max(history.clock[0].first_useful, last - HISTORY_ROWS)
    _refit(target, history.rows.target, first, last, experts.scratch)
    refit_features(experts, first, last)
    rescaling.take_up_given(experts)
    _retake_extent(history, first)
    lowest = scaling.standardise(target, history.clock[0].lowest)
    for number in range(len(experts.predictions)):
        expert = experts.networks.experts[number]
        expert.restart.born = 0
        link.anchor(expert.link, lowest)
        _restart(experts, number, expert.spec.hidden > 0 and target.count >= _KEEP_WEIGHTS_FROM)
    projection.start(experts.projection)
    return first


@kernel
def start_networks_anew(experts: Experts, rows: int) -> int:
    """Prepare to learn the last `rows` again. Hidden units do not recover from wild inputs."""
    for number in range(len(experts.predictions)):
        if experts.networks.experts[number].spec.hidden:
            experts.networks.experts[number].restart.born = 0
            _restart(experts, number, False)
    return max(0, experts.history.clock[0].targets - min(rows, HISTORY_ROWS))


@kernel
def renew_last(experts: Experts) -> bool:
    """Prepare the last expert to learn again from its birth, if it is lost or its age doubled."""
    number, rows = len(experts.predictions) - 1, experts.history.clock[0].targets
    expert = experts.networks.experts[number]
    is_lost = restart.is_lost(expert.restart, expert.age)
    if is_lost:
        expert.restart.born = restart.birth_row(expert.restart, rows)
    elif expert.restart.born == 0 or rows - expert.restart.born not in _RESTARTED_REPLAYS_AT:
        return False
    is_grown = rows - expert.restart.born >= _RESTARTED_KEEPS_WEIGHTS_FROM
    _restart(experts, number, not is_lost and is_grown)
    return True
