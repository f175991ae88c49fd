"""The two compiled passes around the engine's: before it, look back; after it, weigh its errors."""

import math
from typing import NamedTuple

from driftline.features import scaling
from driftline.numerics import report
from driftline.numerics.arrays import Floats, Integers, Record, Records, record_type
from driftline.numerics.jit import entry, kernel
from driftline.online.delays import response, ring, search
from driftline.online.delays.response import Response
from driftline.online.delays.ring import Ring
from driftline.online.delays.search import Search

# What Python must do before the next row, as flags.
REVIEW, REFIT, DEEPEN, WAKE, SLEEP = 1, 2, 4, 8, 16
SCHEDULE = record_type(targets=int, due=int, searches=int)
STEP, FIRST_STANDARD = 0, 1  # The first pass leaves these notes on each row for the second.

_WAKING_WAIT, _SLEEPING_WAIT = 0.4, 0.1


class Lookback(NamedTuple):
    schedule: Records
    sources: Integers  # (engine's columns, 2): each one's feature and lag
    ring: Ring
    response: Response
    cleaned: Floats


@kernel
def _fill_columns(own: Lookback, step: float, features: Floats, columns: Floats) -> None:
    past = own.ring
    for column in range(len(columns)):
        feature, lag = own.sources[column, 0], own.sources[column, 1]
        if lag == 0:
            columns[column] = features[feature]
        else:
            place = ring.place_of(step - lag, past.clock[0].newest, len(past.values))
            columns[column] = past.values[place, feature] if place >= 0 else math.nan


@kernel
def _learn_target(own: Lookback, step: float, target: float) -> None:
    schedule, clock = own.schedule[0], own.ring.clock[0]
    clock.labelled = max(clock.labelled, step)
    needed = min(clock.newest - step, ring.MOST_DEPTH) + ring.LONGEST_FOUND + 1
    if needed > len(own.ring.values) and len(own.ring.values) < ring.MOST_DEPTH:
        clock.wanted_depth = int(min(1.25 * needed, ring.MOST_DEPTH))
        schedule.due |= DEEPEN
    if not schedule.searches or ring.place_of(step, clock.newest, len(own.ring.values)) < 0:
        return
    schedule.targets += 1
    if search.is_due(schedule.targets):
        schedule.due |= REVIEW
    if len(own.response.steps) and response.learn(own.response, step, target):
        schedule.due |= REFIT


@kernel
def _learn_features(own: Lookback, step: float, features: Floats, notes: Floats) -> None:
    schedule, past = own.schedule[0], own.ring
    ring.push(past, step, features, own.cleaned)
    for feature in range(len(features)):
        value = own.cleaned[feature]
        z = value if math.isnan(value) else scaling.standardise(past.scalers[feature], value)
        notes[FIRST_STANDARD + feature] = z
    if len(own.response.steps):
        schedule.due |= SLEEP * (past.clock[0].wait < _SLEEPING_WAIT)
    elif schedule.searches:
        schedule.due |= WAKE * (past.clock[0].wait > _WAKING_WAIT)


@kernel
def _teaches(action: int, row: Record) -> bool:
    learns = action & (report.LEARN | report.WITHHELD) == report.LEARN
    return learns and row.weight > 0.0 and not math.isnan(row.target)


@entry
def look_back(
    own: Lookback,
    asked: int,
    script: Integers,
    clock: Records,
    features: Floats,
    rows: Records,
    issued: Floats,
    pending_rows: Records,
    columns: Floats,
    notes: Floats,
) -> int:
    """Fill the engine's columns and offer it a forecast. Stops after a row that makes work due.

    `issued` has the pending predictions as numbers. Those of any engine start with their time.
    """
    time = clock[0].time
    for i in range(len(rows)):
        action, place = report.turn(asked, script, i, len(issued))
        row, pending = rows[i], pending_rows[place % len(pending_rows)]
        is_new = (action & report.PREDICT) > 0
        if is_new:
            issued[place, 0] = time + row.elapsed  # Its target may come before the engine's turn.
        step = notes[i, STEP] = ring.step_of(issued[place, 0])
        _fill_columns(own, step, features[i], columns[i])
        ring.clean(own.ring, features[i], own.cleaned)
        makes_offer = is_new and (action & report.REPEAT) == 0
        if len(own.response.steps) and (makes_offer or _teaches(action, row)):
            response.fill_terms(own.response, own.ring, step, own.cleaned)
        if makes_offer:
            pending.has_offer = own.response.fit[0].fitted > 0
            pending.offered = response.predict(own.response, step) if pending.has_offer else 0.0
        if action & report.LEARN:
            time += row.elapsed
            if is_new:
                _learn_features(own, step, features[i], notes[i])
            if _teaches(action, row):
                _learn_target(own, step, row.target)
            if own.schedule[0].due:
                return i + 1
    return len(rows)


@entry
def weigh_errors(
    own: Search,
    asked: int,
    script: Integers,
    rows: Records,
    pending_rows: Records,
    table: Floats,
    notes: Floats,
) -> None:
    for i in range(len(rows)):
        action, place = report.turn(asked, script, i, len(pending_rows))
        row, pending, line = rows[i], pending_rows[place], table[i]
        mean, scale = pending.location, pending.scale
        if action & report.PREDICT:
            search.push(own, notes[i, STEP], notes[i, FIRST_STANDARD:])
            mean, scale = line[report.MEAN], line[report.STD]
        if _teaches(action, row):
            search.weigh(own, notes[i, STEP], (row.target - mean) / scale)
