"""What the filters may see of a row: its standardised features, and the stream's recent past."""

import math
from typing import NamedTuple

from driftline.features import scaling
from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import inlined_kernel, kernel
from driftline.numerics.vectors import clip, copy, fill

# Places in the vector of inputs. Each feature then has two: its value, and its change since the
# last row with a target.
LAST_TARGET, LAST_STEP, STEP_BEFORE, PROJECTION, FIRST_FEATURE = range(5)
# Kinds of input, as flags.
VALUES, CHANGES, PAST, PROJECTED = 1, 2, 4, 8

HISTORY_ROWS = 256
# The columns of the history, in the user's units, ahead of the features.
TIME, SEEN, TARGET, FEATURES = range(4)

ALL_GROUPS, SPARE_ONLY = 1, 2

CLOCK = record_type(
    time=float,  # steps since the first row
    targets=int,  # rows with a target so far
    replaying=int,  # who is going over the history again, or 0
    first_useful=int,  # the last row before the target first varied
    same_targets=int,  # how often the last target has come again
    repeats=int,  # how often the whole row has
    usual_gap=float,  # running mean of the time from the last known target to the next
    step_power=float,  # running mean square of the target's steps
)

_RATE = 0.02
_GAP_SLACK = 1.5
_IDLE_FROM = 10


class History(NamedTuple):
    clock: Records
    rows: Floats  # a ring of the last rows that had a target


class Inputs(NamedTuple):
    cleaned: Floats  # the features as used, in the user's units
    values: Floats
    doubts: Floats  # the variance of each value's error


@kernel
def place_of(feature: int) -> int:
    return FIRST_FEATURE + 2 * feature


@kernel
def kind_of(place: int) -> int:
    if place >= FIRST_FEATURE:
        return VALUES if place % 2 == 0 else CHANGES
    return PROJECTED if place == PROJECTION else PAST


@inlined_kernel
def past_row(history: History, number: int) -> Floats:
    return history.rows[number % HISTORY_ROWS]


@kernel
def _holds(history: History, number: int) -> bool:
    return number >= max(0, history.clock[0].targets - HISTORY_ROWS)


@kernel
def last_target(history: History, seen: int) -> float:
    """The last of the first `seen` targets, or NaN if it is not held."""
    return past_row(history, seen - 1)[TARGET] if _holds(history, seen - 1) else math.nan


@kernel
def staleness(history: History, seen: int, time: float) -> float:
    """The variance that the last known target has gained by being older than it usually is."""
    clock = history.clock[0]
    if not _holds(history, seen - 1) or clock.usual_gap == 0.0:
        return 0.0
    gaps = abs(time - past_row(history, seen - 1)[TIME]) / clock.usual_gap
    return clock.step_power * max(0.0, gaps - _GAP_SLACK)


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
def recall_features(inputs: Inputs, row: Floats) -> None:
    copy(inputs.cleaned, row[FEATURES:])
    fill(inputs.doubts, 0.0)


@kernel
def _fill_features(inputs: Inputs, scalers: Records, history: History, seen: int) -> None:
    before = past_row(history, seen - 1)[FEATURES:]
    for feature in range(len(inputs.cleaned)):
        place, scaler = place_of(feature), scalers[feature]
        value = scaling.standardise(scaler, inputs.cleaned[feature])
        change = value - scaling.standardise(scaler, before[feature])
        if math.isnan(value):
            value, inputs.doubts[place] = 0.0, 1.0
        if math.isnan(change) or not _holds(history, seen - 1):
            change = 0.0
        inputs.values[place], inputs.values[place + 1] = value, change
        inputs.doubts[place + 1] = inputs.doubts[place] + _leverage(scaler, change)
        inputs.doubts[place] += _leverage(scaler, value)


@kernel
def _fill_past(inputs: Inputs, target: Record, history: History, seen: int, time: float) -> None:
    last = scaling.standardise(target, last_target(history, seen))
    if math.isnan(last):
        inputs.values[LAST_TARGET], inputs.doubts[LAST_TARGET] = 0.0, 1.0
    else:
        inputs.values[LAST_TARGET] = last
        stale = staleness(history, seen, time) / target.scale**2
        inputs.doubts[LAST_TARGET] = stale + _leverage(target, last)
    limit = scaling.WILD * math.sqrt(history.clock[0].step_power)
    for back in range(2):
        step = last_target(history, seen - back) - last_target(history, seen - back - 1)
        if math.isnan(step):
            step = 0.0
        elif abs(step) > limit:  # A jump carries no momentum.
            step = limit * limit / step
        inputs.values[LAST_STEP + back] = step / target.scale
        inputs.doubts[LAST_STEP + back] = 0.0


@kernel
def assemble(
    inputs: Inputs, scalers: Records, target: Record, history: History, seen: int, time: float
) -> None:
    """Fill the inputs of a row at `time` from its cleaned features and the first `seen` targets."""
    _fill_features(inputs, scalers, history, seen)
    _fill_past(inputs, target, history, seen, time)


@kernel
def _repeats_features(history: History, features: Floats) -> bool:
    before = past_row(history, history.clock[0].targets - 1)[FEATURES:]
    for feature in range(len(features)):  # noqa: SIM110 (Numba has no generator expressions)
        if abs(features[feature] - before[feature]) > 0.0:
            return False
    return True


@kernel
def is_idle(history: History, features: Floats, target: float) -> bool:
    """Count exact repeats of a row. Many are a frozen feed, not proof that there is no noise."""
    clock = history.clock[0]
    if math.isnan(target):
        return False
    same = target == last_target(history, clock.targets)
    clock.same_targets = clock.same_targets + 1 if same else 0
    clock.repeats = clock.repeats + 1 if same and _repeats_features(history, features) else 0
    return clock.repeats >= _IDLE_FROM


@kernel
def remember(history: History, features: Floats, target: float, seen: int, time: float) -> None:
    """Add a row that was predicted at `time`, when `seen` targets were known."""
    clock = history.clock[0]
    step = target - last_target(history, seen)
    if not math.isnan(step):
        rate = max(_RATE, 1.0 / clock.targets)
        gap = abs(time - past_row(history, seen - 1)[TIME])
        most = math.inf if clock.usual_gap == 0.0 else 4.0 * clock.usual_gap
        clock.usual_gap += rate * (min(gap, most) - clock.usual_gap)
        most = math.inf if clock.step_power == 0.0 else scaling.WILD**2 * clock.step_power
        if step != 0.0:
            clock.step_power += rate * (clip(step * step, 0.0, most) - clock.step_power)
    row = past_row(history, clock.targets)
    row[TIME], row[SEEN], row[TARGET] = time, seen, target
    copy(row[FEATURES:], features)
    clock.targets += 1
