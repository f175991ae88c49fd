"""The compiled check of each feature's health. It needs no targets and no model."""

import math
from typing import NamedTuple

from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import entry, kernel
from driftline.numerics.vectors import clip
from driftline.online.inputs import relations, spells
from driftline.online.inputs.relations import BLOCK, Relations
from driftline.online.inputs.spells import SPELLS

KINDS = ("", "frozen", "dead", "unit", "relation")
FROZEN, DEAD, UNIT, RELATION = range(1, 5)

SENSOR = record_type(
    rows=int,  # since its first value
    changes=int,  # to a value other than 0 and 1
    learned=int,  # values in its statistics
    previous=float,
    size=float,  # running means of the absolute value and of its change
    step=float,
    origin=float,  # its first value and first change: the units of the statistics
    unit=float,
    mean=float,
    usual_misfit=float,  # running means of the squared residual: slow, quick, and not limited
    misfit=float,
    blame=float,
    residual=float,
    wobble=float,  # running mean of its squared change
    jolt=float,  # and the largest of late
    missing=SPELLS,
    repeated=SPELLS,
    resized=SPELLS,
    unrelated=SPELLS,
    fault=int,
    fault_rows=int,
    sound_rows=int,  # in a row, during a fault
    is_new=int,  # whether the fault was found on the last row
)
TALLY = record_type(rows=int)

_WARM_UP = 100
_LEAST_CHANGES = 30  # With fewer, a column is a flag or a setting rather than a sensor.
_SPELL_KINDS = 4
_MEMORY = 1000
_INVERT_EVERY = 32
_RESIZED = 5.0
_REACH = 6.0
_MISFIT = 8.0
_JUMP = 25.0
_SOUND_AGAIN = 20
_NEW_NORMAL = 1000  # rows, after which a new unit or relation is the usual one


class Sensors(NamedTuple):
    tally: Records
    sensors: Records
    relations: Relations
    scales: Floats
    work: Floats  # (4, features)


@kernel
def _is_resized(own: Record, size: float) -> bool:
    return not own.size / _RESIZED <= size <= own.size * _RESIZED


@kernel
def _note_size(own: Record, size: float, step: float) -> None:
    """A new unit resizes the changes too, which a smooth passage through zero does not."""
    is_young, before = min(own.learned, own.changes) < _LEAST_CHANGES, abs(own.previous)
    is_jump = size > 3.0 * before or before > 3.0 * size
    alike = step > 2.0 * own.step if size > own.size else 2.0 * step < own.step
    begins = is_jump and not own.resized.length
    holds = not is_young and _is_resized(own, size) and (alike or begins)
    spells.note(
        own.resized, holds, 0.0 if is_jump or is_young else 4.0 * (1.0 + own.size / own.step) ** 2
    )
    if not (holds or own.fault):
        step = step if is_young else min(step, 2.0 * _RESIZED * own.step)
        own.step += (step - own.step) / min(own.changes + 1, own.learned + 1, _MEMORY)


@kernel
def _note_value(own: Record, value: float) -> None:
    is_there = not math.isnan(value)
    if not (is_there or own.rows):
        return
    own.rows += 1
    spells.note(own.missing, not is_there, 0.0)
    if not is_there:
        return
    is_repeat = own.rows > 1 and value == own.previous
    spells.note(own.repeated, is_repeat, 0.0)
    if not is_repeat and own.rows > 1:
        own.changes += value != 0.0 and value != 1.0
        _note_size(own, abs(value), abs(value - own.previous))
    own.previous = value


@kernel
def _deviation(own: Record, value: float) -> float:
    if own.learned == 0:
        own.origin = value
    if own.unit == 0.0:
        own.unit = abs(value - own.origin)
    return clip((value - own.origin) / own.unit - own.mean, -1e100, 1e100) if own.unit else 0.0


@kernel
def _note_misfit(own: Record, residual: float, standard: float) -> None:
    square = residual * residual / max(own.usual_misfit, 1.0)
    own.misfit += 0.25 * (min(square, 25.0) - own.misfit)
    # Of two features that have parted, the one that has moved further from its mean is to blame.
    own.blame += 0.15 * (residual * residual + 0.3 * standard * standard - own.blame)
    change, own.residual = (residual - own.residual) ** 2, residual
    own.jolt = max(0.8 * own.jolt, change)
    is_gradual = own.jolt < _JUMP * own.wobble
    persistence = 2.0 * max(own.usual_misfit, 1.0) / own.wobble if is_gradual else 0.0
    spells.note(own.unrelated, own.misfit > _MISFIT, persistence)
    if not own.fault:
        limit = 9.0 * max(own.usual_misfit, 1.0)
        own.usual_misfit += 0.005 * (min(residual * residual, limit) - own.usual_misfit)
        rate = max(0.005, 1.0 / max(1, own.learned - _WARM_UP // 2))
        own.wobble += rate * (min(change, limit) - own.wobble)


@kernel
def _learn(own: Record, value: float, deviation: float, scale: float) -> float:
    """Returns the deviation as the statistics take it in."""
    own.learned += 1
    rate, size = 1.0 / min(own.learned, _MEMORY), abs(value)
    if own.changes >= _LEAST_CHANGES and own.learned >= _LEAST_CHANGES and scale > 0.0:
        deviation = clip(deviation, -_REACH * scale, _REACH * scale)
        size = min(size, 2.0 * _RESIZED * own.size)
    own.size += rate * (size - own.size)
    own.mean += rate * deviation
    return deviation * (1.0 - rate)


@kernel
def _kind(own: Record) -> int:
    """What is seen of a feature that has been found at fault."""
    if own.missing.length >= spells.LEAST_LENGTH // 2:
        return DEAD
    if own.repeated.length >= spells.LEAST_LENGTH // 2:
        return DEAD if own.previous == 0.0 else FROZEN
    return UNIT if _is_resized(own, abs(own.previous)) and own.resized.length else RELATION


@kernel
def _raise(own: Record, kind: int) -> None:
    own.fault, own.fault_rows, own.sound_rows, own.is_new = kind, 0, 0, 1
    # Only its start counts as a spell: what recurs is soon usual, yet one fault hides no other.
    for each in (own.missing, own.repeated, own.resized, own.unrelated):
        spells.close(each)


@kernel
def _follow_fault(own: Record, block: Relations, place: int) -> None:
    own.fault_rows += 1
    is_stuck = own.missing.length > 0 or own.repeated.length > 0
    is_odd = own.resized.length > 0 or own.unrelated.length > 0
    is_sound = not (is_stuck if own.fault <= DEAD else is_odd)
    own.sound_rows = own.sound_rows + 1 if is_sound else max(0, own.sound_rows - is_odd)
    is_accepted = own.fault > DEAD and own.fault_rows >= _NEW_NORMAL
    if is_accepted:
        own.learned, own.unit, own.mean = 0, 0.0, 0.0
        relations.forget(block, place)
    if is_accepted or own.sound_rows >= _SOUND_AGAIN:
        own.fault, own.misfit, own.blame = 0, 0.0, 0.0
    if is_sound or is_accepted:
        own.missing.length = own.repeated.length = own.resized.length = own.unrelated.length = 0


@kernel
def _most_to_blame(sensors: Records) -> Record:
    worst = -1
    for i in range(len(sensors)):
        if not sensors[i].fault and (worst < 0 or sensors[i].blame > sensors[worst].blame):
            worst = i
    return sensors[worst]


@kernel
def _clear_the_others(sensors: Records) -> None:
    """They have left their relations only through the one that is to blame."""
    for i in range(len(sensors)):
        if not sensors[i].fault:
            sensors[i].unrelated.length, sensors[i].misfit, sensors[i].blame = 0, 0.0, 0.0


@kernel
def _judge(sensors: Records, block: Relations, rate: float) -> None:
    for place in range(len(sensors)):
        own, is_sensor = sensors[place], sensors[place].changes >= _LEAST_CHANGES
        if own.fault:
            _follow_fault(own, block, place)
        elif own.rows < _WARM_UP:
            continue
        elif spells.is_too_long(own.missing, own.rows, rate):
            _raise(own, DEAD)
        elif is_sensor and spells.is_too_long(own.repeated, own.rows, rate):
            _raise(own, _kind(own))
        elif is_sensor and spells.is_too_long(own.resized, own.rows, rate):
            _raise(own, UNIT)
        elif spells.is_too_long(own.unrelated, own.rows, rate):
            worst = _most_to_blame(sensors)
            if worst.changes >= _LEAST_CHANGES:
                _raise(worst, _kind(worst))
            spells.close(worst.unrelated)
            _clear_the_others(sensors)
        if own.is_new:
            _clear_the_others(sensors)


@kernel
def _check_block(state: Sensors, first: int, values: Floats, rate: float) -> None:
    rows, last = state.tally[0].rows, first + len(values)
    sensors, scales = state.sensors[first:last], state.scales[first:last]
    block, work = relations.block_of(state.relations, first), state.work
    deviations, standard = work[0][first:last], work[1][first:last]
    is_out, residuals = work[2][first:last], work[3][first:last]
    for i in range(len(values)):
        own, is_there = sensors[i], not math.isnan(values[i])
        _note_value(own, values[i])
        deviations[i] = _deviation(own, values[i]) if is_there else 0.0
        is_known = is_there and scales[i] > 0.0 and own.learned >= _WARM_UP // 2
        standard[i] = clip(deviations[i] / scales[i], -1e3, 1e3) if is_known else 0.0
        is_out[i] = own.fault > 0 or (scales[i] > 0.0 and not is_known)
    relations.residuals(block, standard, is_out, residuals)
    is_calm = True
    for i in range(len(values)):
        if standard[i] != 0.0:
            _note_misfit(sensors[i], residuals[i], standard[i])
        is_calm &= sensors[i].fault > 0 or not 0 < sensors[i].unrelated.length < _WARM_UP // 4
    if is_calm or rows < _WARM_UP:  # What may be the start of a fault must not become usual.
        for i in range(len(values)):
            is_usable = not (sensors[i].fault or math.isnan(values[i]))
            deviations[i] = (
                _learn(sensors[i], values[i], deviations[i], scales[i]) if is_usable else 0.0
            )
        relations.learn(block, deviations, 1.0 / min(rows, _MEMORY))
    _judge(sensors, block, rate)
    if rows % _INVERT_EVERY == 0:
        relations.invert(block, scales)


@entry
def check(state: Sensors, false_alarm_rate: float, features: Floats) -> int:
    """Take in rows until a fault is found. Returns their count, negated if one is."""
    rate = false_alarm_rate / (_SPELL_KINDS * max(1, features.shape[1]))
    for row in range(len(features)):
        state.tally[0].rows += 1
        for first in range(0, features.shape[1], BLOCK):
            _check_block(state, first, features[row][first : first + BLOCK], rate)
        for feature in range(features.shape[1]):
            if state.sensors[feature].is_new:
                return -1 - row
    return len(features)
