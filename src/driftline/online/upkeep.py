"""Keeping the filters in step with the scalers.

The first scales are guesses. So while the stream is young, the filters start over each time its
length doubles and replay it under the scales known by then. Later, when a scale steps, the
weights are converted so that the functions which they stand for stay the same. A reborn spare goes
over its own first rows in the same way.
"""

import math

from driftline.features import scaling
from driftline.numerics.arrays import Floats, Record
from driftline.numerics.jit import inlined_kernel, kernel
from driftline.online.experts import collection, projection, restart
from driftline.online.experts.collection import Panel
from driftline.online.experts.networks import lifecycle, link, selection
from driftline.online.inputs import assembly
from driftline.online.inputs.assembly import FEATURES, HISTORY_ROWS, SEEN, TARGET, TIME

_KEEP_WEIGHTS_FROM = 128  # rows; weights from fewer are overfitted
_STANDING_ROWS = 8
_SPARE_REPLAYS_AT = (32, 64, 128, 256)  # rows since its birth
_SPARE_KEEPS_WEIGHTS_FROM = 64


@kernel
def _convert_input(own: Panel, place: int, stretch: float, shift: float) -> None:
    for number in range(len(own.opinions)):
        lifecycle.convert_input(own.bank, own.bank.groups[number], place, stretch, shift)


@kernel
def _take_up_given(own: Panel) -> None:
    for number in range(len(own.opinions)):
        selection.take_up_given(own.bank, own.bank.groups[number], own.scalers)


@inlined_kernel
def _has_stood_at(own: Panel, feature: int, value: float) -> bool:
    """False for a column that has only just appeared."""
    earlier = assembly.past_row(own.history, own.history.clock[0].targets - _STANDING_ROWS)
    return bool(earlier[FEATURES + feature] == value)


@inlined_kernel
def _observe_features(own: Panel, features: Floats) -> None:
    for feature in range(len(features)):
        scaler, place = own.scalers[feature], assembly.place_of(feature)
        had_varied, constant = scaler.scale > 0.0, scaler.centre
        stretch, shift = scaling.observe(scaler, features[feature], own.inputs.cleaned[feature])
        if stretch != 1.0 or shift != 0.0:
            _convert_input(own, place, stretch, shift)
            _convert_input(own, place + 1, stretch, 0.0)
            projection.convert_feature(own.projection, feature, stretch, shift)
        if scaler.scale > 0.0 and not had_varied and own.target[0].scale > 0.0:
            _take_up_given(own)
            if _has_stood_at(own, feature, constant):
                # What was learned holds at that value, so the new weights pivot about it.
                _convert_input(own, place, 1.0, -scaling.standardise(scaler, constant))


@inlined_kernel
def _convert_target(own: Panel, stretch: float, shift: float) -> None:
    projection.convert_output(own.projection, stretch, shift)
    for number in range(len(own.opinions)):
        group = own.bank.groups[number]
        if group.bent:
            link.convert(group, stretch, shift)
            continue
        lifecycle.convert_output(own.bank, group, stretch, shift)
        for place in range(assembly.FIRST_FEATURE):
            is_level = place in (assembly.LAST_TARGET, assembly.PROJECTION)
            lifecycle.convert_input(own.bank, group, place, stretch, shift if is_level else 0.0)


@inlined_kernel
def _lowest_target(own: Panel, first: int) -> float:
    lowest = own.target[0].centre
    for number in range(first, own.history.clock[0].targets):
        target = assembly.past_row(own.history, number)[TARGET]
        if not math.isnan(target):
            lowest = min(lowest, target)
    return scaling.standardise(own.target[0], lowest)


@inlined_kernel
def _refit(own: Panel, scaler: Record, column: int, first: int) -> None:
    last = own.history.clock[0].targets
    values = own.scratch[: last - first]
    for number in range(first, last):
        values[number - first] = assembly.past_row(own.history, number)[column]
    scaling.refit(scaler, values, own.scratch[HISTORY_ROWS:])
    for number in range(first, last):
        assembly.past_row(own.history, number)[column] = values[number - first]


@inlined_kernel
def _replay(own: Panel, first: int, who: int) -> None:
    clock, time = own.history.clock[0], assembly.past_row(own.history, first)[TIME]
    clock.replaying = who
    for number in range(first, clock.targets):
        row = assembly.past_row(own.history, number)
        if not math.isnan(row[TARGET]):
            assembly.recall_features(own.inputs, row)
            collection.forecast(own, int(row[SEEN]), row[TIME], max(0.0, row[TIME] - time))
            collection.learn(own, row[TARGET])
            time = max(time, row[TIME])
    clock.replaying = 0


@inlined_kernel
def _restart(own: Panel, number: int, keeps_weights: bool) -> None:
    group = own.bank.groups[number]
    if keeps_weights:
        lifecycle.loosen(own.bank, group)
    else:
        lifecycle.start(own.bank, group, collection.key_of(own, number))


@inlined_kernel
def _start_over(own: Panel) -> int:
    """Prepare all groups to learn again from the row returned."""
    clock = own.history.clock[0]
    first = max(clock.first_useful, clock.targets - HISTORY_ROWS)
    _refit(own, own.target[0], TARGET, first)
    for feature in range(len(own.scalers)):
        _refit(own, own.scalers[feature], FEATURES + feature, first)
    _take_up_given(own)
    lowest = _lowest_target(own, first)
    for number in range(len(own.opinions)):
        group = own.bank.groups[number]
        group.born = 0
        link.anchor(group, lowest)
        _restart(own, number, group.hidden > 0 and own.target[0].count >= _KEEP_WEIGHTS_FROM)
    projection.start(own.projection)
    return first


@inlined_kernel
def _renew_spare(own: Panel) -> bool:
    """Prepare the spare to learn again from its birth, if it is lost or its age has doubled."""
    number, rows = len(own.opinions) - 1, own.history.clock[0].targets
    group = own.bank.groups[number]
    is_lost = restart.is_lost(group)
    if is_lost:
        group.born = restart.birth_row(group, rows)
    elif group.born == 0 or rows - group.born not in _SPARE_REPLAYS_AT:
        return False
    _restart(own, number, not is_lost and rows - group.born >= _SPARE_KEEPS_WEIGHTS_FROM)
    return True


@inlined_kernel
def _observe_target(own: Panel, target: float, seen: int, time: float) -> None:
    scaler = own.target[0]
    cleaned = scaling.clean(scaler, target)[0]
    assembly.remember(own.history, own.inputs.cleaned, cleaned, seen, time)
    count = scaler.count
    if scaler.scale == 0.0:
        own.history.clock[0].first_useful = max(0, own.history.clock[0].targets - 2)
    stretch, shift = scaling.observe(scaler, target, cleaned)
    if stretch != 1.0 or shift != 0.0:
        _convert_target(own, stretch, shift)
    doubled = scaler.count & count == 0 and scaler.count <= HISTORY_ROWS
    if scaler.count > count and scaler.scale > 0.0 and (doubled or scaler.count <= scaling.YOUNG):
        first, who = _start_over(own), assembly.ALL_GROUPS
    elif _renew_spare(own):
        first, who = own.bank.groups[-1].born, assembly.SPARE_ONLY
    else:
        return
    _replay(own, first, who)


@inlined_kernel
def observe(own: Panel, features: Floats, target: float, ticket: Record) -> None:
    """Let the scalers and the history take in a row, after the filters have learned it."""
    _observe_features(own, features)
    if not math.isnan(target):
        _observe_target(own, target, int(ticket.seen), ticket.time)
