"""When a scale steps, the weights are converted so that the functions they stand for stay."""

import math

from driftline.features import scaling
from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import entry, kernel
from driftline.online.experts import projection
from driftline.online.experts.collection import Experts
from driftline.online.experts.networks import lifecycle, link, selection
from driftline.online.inputs import places, recent

_STANDING_ROWS = 8


@kernel
def _convert_input(experts: Experts, place: int, stretch: float, shift: float) -> None:
    networks = experts.networks
    for number in range(len(networks.experts)):
        lifecycle.convert_input(networks, networks.experts[number], place, stretch, shift)


@kernel
def _convert_feature(experts: Experts, feature: int, stretch: float, shift: float) -> None:
    _convert_input(experts, places.place_of(feature), stretch, shift)
    _convert_input(experts, places.place_of(feature) + 1, stretch, 0.0)
    projection.convert_feature(experts.projection, feature, stretch, shift)


@kernel
def take_up_given(experts: Experts) -> None:
    networks = experts.networks
    for number in range(len(networks.experts)):
        selection.take_up_given(networks, networks.experts[number], experts.scalers)


@kernel
def _has_stood_at(history: recent.History, feature: int, value: float) -> bool:
    """False for a column that has only just appeared."""
    earlier = recent.past_features(history, history.clock[0].targets - _STANDING_ROWS)
    return bool(earlier[feature] == value)


@kernel
def _forget_feature(experts: Experts, feature: int, standing: float) -> None:
    """Keep the functions as they are where the feature stands, and learn its effect afresh."""
    _convert_feature(experts, feature, 0.0, standing)
    projection.reopen_feature(experts.projection, feature)
    networks = experts.networks
    for number in range(len(networks.experts)):
        for place in range(places.place_of(feature), places.place_of(feature + 1)):
            slot = lifecycle.slot_of(networks.experts[number], place)
            if slot >= 0:
                lifecycle.take_up(networks, networks.experts[number], slot, place)
    scaler, past = experts.scalers[feature], experts.history.features[:, feature]
    for row in range(len(past)):
        if abs(past[row] - scaler.centre) > scaling.WILD * scaler.scale:
            past[row] = math.nan


@kernel
def observe_features(experts: Experts, features: Floats, error: float = math.nan) -> int:
    """`error` is that of the row's prediction, or NaN if it is not known.

    If a feature has changed its unit, returns the number of targets since then; otherwise 0.
    """
    since = 0
    log_error = math.log(abs(error)) if error != 0.0 else math.nan
    for feature in range(len(features)):
        scaler, place = experts.scalers[feature], places.place_of(feature)
        standing = scaling.standardise(scaler, scaler.new_unit.mean)
        if scaling.outgrows_rounding(scaler, features[feature]):
            _forget_feature(experts, feature, 0.0)
        elif scaling.follow_unit(scaler, features[feature], log_error):
            _forget_feature(experts, feature, standing)
            since = scaler.new_unit.errors
        had_varied, constant = scaler.scale > 0.0, scaler.centre
        stretch, shift = scaling.observe(scaler, features[feature], experts.inputs.cleaned[feature])
        if stretch != 1.0 or shift != 0.0:
            _convert_feature(experts, feature, stretch, shift)
        if scaler.scale > 0.0 and not had_varied and experts.target[0].scale > 0.0:
            take_up_given(experts)
            if _has_stood_at(experts.history, feature, constant):
                # What was learned holds at that value, so the new weights pivot about it.
                _convert_input(experts, place, 1.0, -scaling.standardise(scaler, constant))
    return since


@kernel
def convert_target(experts: Experts, stretch: float, shift: float) -> None:
    projection.convert_output(experts.projection, stretch, shift)
    networks = experts.networks
    for number in range(len(networks.experts)):
        expert = networks.experts[number]
        if expert.spec.linked:
            link.convert(expert.link, stretch, shift)
            continue
        lifecycle.convert_output(networks, expert, stretch, shift)
        for place in range(places.FIRST_FEATURE):
            is_level = place in (places.LAST_TARGET, places.PROJECTION)
            lifecycle.convert_input(networks, expert, place, stretch, shift if is_level else 0.0)


@kernel
def _step_between(old: Record, new: Record) -> tuple[float, float]:
    if old.scale == 0.0 or new.scale == 0.0:
        return 1.0, 0.0
    return new.scale / old.scale, (new.centre - old.centre) / old.scale


@entry
def adopt_scales(experts: Experts, scalers: Records, target: Records) -> None:
    """Go over to another model's scalers, so that it can take over what was learned here."""
    for feature in range(len(scalers)):
        stretch, shift = _step_between(experts.scalers[feature], scalers[feature])
        _convert_feature(experts, feature, stretch, shift)
        experts.scalers[feature] = scalers[feature]
    if experts.target[0].scale == 0.0:  # The experts have not started.
        for number in range(len(experts.predictions)):
            link.anchor(experts.networks.experts[number].link, -1.0)
    stretch, shift = _step_between(experts.target[0], target[0])
    convert_target(experts, stretch, shift)
    experts.target[0] = target[0]
    take_up_given(experts)
