"""The stream's recent past: the last rows that had a target, and the clock."""

import math
from typing import NamedTuple

import numpy as np

from driftline.features import scaling
from driftline.features.row_record import new_rows
from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip, copy

HISTORY_ROWS = 256
ALL_EXPERTS, LAST_EXPERT = 1, 2

CLOCK = record_type(
    time=float,  # steps since the first row
    targets=int,  # rows with a target so far
    replaying=int,  # who is going over the history again, or 0
    first_useful=int,  # the last row before the target first varied
    same_targets=int,  # how often the last target has come again
    repeats=int,  # how often the whole row has
    usual_gap=float,  # running mean of the time from the last known target to the next
    step_size=float,  # running root mean square of the target's steps
    log_weight=float,  # running mean of the rows' log weights
    in_order_from=int,  # the row after the last one that came later than a newer one
    # Of all targets, as they were used:
    lowest=float,
    highest=float,
    mean=float,
)

_RATE = 0.02
_WEIGHT_MEMORY = 1000.0
_WEIGHT_REACH = 1e9
_IDLE_FROM = 10


class History(NamedTuple):
    """Row number n lies at n modulo `HISTORY_ROWS`. Values are in the user's units."""

    clock: Records
    rows: Records
    features: Floats


def new_history(features: int) -> History:
    rows = new_rows(np.full(HISTORY_ROWS, np.nan), 0.0)
    return History(np.zeros(1, CLOCK), rows, np.full((HISTORY_ROWS, features), np.nan))


@kernel
def past_row(history: History, number: int) -> Record:
    return history.rows[number % HISTORY_ROWS]


@kernel
def past_features(history: History, number: int) -> Floats:
    return history.features[number % HISTORY_ROWS]


@kernel
def holds(history: History, number: int) -> bool:
    return number >= max(0, history.clock[0].targets - HISTORY_ROWS)


@kernel
def newest(history: History, seen: int) -> int:
    """The number of the row that is latest in time among the first `seen`."""
    found = seen - 1
    if seen <= history.clock[0].in_order_from:
        for number in range(seen - 2, max(0, history.clock[0].targets - HISTORY_ROWS) - 1, -1):
            if past_row(history, number).time > past_row(history, found).time:
                found = number
    return found


@kernel
def last_target(history: History, seen: int) -> float:
    """The newest of the first `seen` targets, or NaN if it is not held."""
    number = newest(history, seen)
    return past_row(history, number).target if holds(history, number) else math.nan


@kernel
def _time_since(history: History, row: Record, seen: int) -> float:
    number = newest(history, seen)
    return row.time - past_row(history, number).time if holds(history, number) else 0.0


@kernel
def lateness(history: History, row: Record) -> float:
    """How far a row lies before the newest one with a target."""
    return max(0.0, -_time_since(history, row, history.clock[0].targets))


@kernel
def relative_age(history: History, row: Record) -> float:
    """The age of the last target known at this row, over its usual age."""
    usual = history.clock[0].usual_gap
    return abs(_time_since(history, row, row.seen)) / usual if usual > 0.0 else 1.0


@kernel
def staleness(history: History, row: Record) -> float:
    """The deviation that the last known target has gained by being older than it usually is."""
    return history.clock[0].step_size * math.sqrt(max(0.0, relative_age(history, row) - 1.0))


@kernel
def note_extent(clock: Record, target: float, before: int) -> None:
    """Take in a target that follows `before` others."""
    clock.lowest = min(clock.lowest, target) if before else target
    clock.highest = max(clock.highest, target) if before else target
    clock.mean = clock.mean + (target - clock.mean) / (before + 1) if before else target


@kernel
def precision_of(clock: Record, weight: float) -> float:
    """A weight over the usual one, so that the unit of the weights does not matter."""
    if weight == 0.0 or clock.targets == 0:
        return 1.0
    return clip(weight * math.exp(-clock.log_weight), 1.0 / _WEIGHT_REACH, _WEIGHT_REACH)


@kernel
def _note_weight(clock: Record, weight: float) -> None:
    step = math.log(weight) - clock.log_weight
    if clock.targets:  # A few extreme weights do not change what is usual.
        step = clip(step, -2.0, 2.0) / min(clock.targets + 1.0, _WEIGHT_MEMORY)
    clock.log_weight += step


@kernel
def _repeats_features(history: History, features: Floats) -> bool:
    before = past_features(history, history.clock[0].targets - 1)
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
def remember(history: History, features: Floats, row: Record, target: float) -> None:
    """Add a row, with `target` in place of its own if that was doubted."""
    clock = history.clock[0]
    step = target - last_target(history, row.seen)
    if not math.isnan(step):
        rate = max(_RATE, 1.0 / clock.targets)
        gap = abs(_time_since(history, row, row.seen))
        most = math.inf if clock.usual_gap == 0.0 else 4.0 * clock.usual_gap
        clock.usual_gap += rate * (min(gap, most) - clock.usual_gap)
        most = math.inf if clock.step_size == 0.0 else scaling.WILD * clock.step_size
        if step != 0.0:
            kept, new = math.sqrt(1.0 - rate), math.sqrt(rate)
            clock.step_size = math.hypot(kept * clock.step_size, new * min(abs(step), most))
    if lateness(history, row) > 0.0:
        clock.in_order_from = clock.targets + 1
    note_extent(clock, target, clock.targets)
    _note_weight(clock, row.weight)
    history.rows[clock.targets % HISTORY_ROWS] = row
    past_row(history, clock.targets).target = target
    copy(past_features(history, clock.targets), features)
    clock.targets += 1
