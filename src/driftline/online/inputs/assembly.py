"""The inputs of one row: its standardised features and the recent targets, each with its doubt."""

import math
from typing import NamedTuple

from driftline.features import scaling
from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import copy, fill
from driftline.online.inputs.places import LAST_STEP, LAST_TARGET, place_of
from driftline.online.inputs.recent import (
    History,
    holds,
    last_target,
    newest,
    past_features,
    staleness,
)


class Inputs(NamedTuple):
    cleaned: Floats  # the features as used, in the user's units
    values: Floats
    doubts: Floats  # the variance of each value's error


@kernel
def _leverage(scaler: Record, value: float) -> float:
    """Far outside the usual range, what has been learned is in doubt by as much."""
    return max(0.0, abs(value) - scaling.usual_limit(scaler)) ** 2


@kernel
def clean_features(inputs: Inputs, scalers: Records, features: Floats) -> None:
    for feature in range(len(features)):
        cleaned, doubt = scaling.clean(scalers[feature], features[feature])
        inputs.cleaned[feature], inputs.doubts[place_of(feature)] = cleaned, doubt


@kernel
def recall_features(inputs: Inputs, features: Floats) -> None:
    copy(inputs.cleaned, features)
    fill(inputs.doubts, 0.0)


@kernel
def _fill_features(inputs: Inputs, scalers: Records, history: History, seen: int) -> None:
    number = newest(history, seen)
    before = past_features(history, number)
    for feature in range(len(inputs.cleaned)):
        place, scaler = place_of(feature), scalers[feature]
        value = scaling.standardise(scaler, inputs.cleaned[feature])
        change = value - scaling.standardise(scaler, before[feature])
        if math.isnan(value):
            value, inputs.doubts[place] = 0.0, 1.0
        if math.isnan(change) or not holds(history, number):
            change = 0.0
        inputs.values[place], inputs.values[place + 1] = value, change
        inputs.doubts[place + 1] = inputs.doubts[place] + _leverage(scaler, change)
        inputs.doubts[place] += _leverage(scaler, value)


@kernel
def _fill_past(inputs: Inputs, target: Record, history: History, row: Record) -> None:
    last = scaling.standardise(target, last_target(history, row.seen))
    if math.isnan(last):
        inputs.values[LAST_TARGET], inputs.doubts[LAST_TARGET] = 0.0, 1.0
    else:
        inputs.values[LAST_TARGET] = last
        stale = (staleness(history, row) / target.scale) ** 2
        inputs.doubts[LAST_TARGET] = stale + _leverage(target, last)
    limit = scaling.WILD * max(history.clock[0].step_size, target.scale)
    seen = row.seen
    for back in range(2):
        step = last_target(history, seen)
        seen = newest(history, seen)
        step -= last_target(history, seen)
        if math.isnan(step):
            step = 0.0
        elif abs(step) > limit:  # A jump carries no momentum.
            step = limit * (limit / step)
        inputs.values[LAST_STEP + back] = step / target.scale
        inputs.doubts[LAST_STEP + back] = 0.0


@kernel
def assemble(
    inputs: Inputs, scalers: Records, target: Record, history: History, row: Record
) -> None:
    """Fill the inputs from the row's cleaned features and the targets that it had seen."""
    _fill_features(inputs, scalers, history, row.seen)
    _fill_past(inputs, target, history, row)
