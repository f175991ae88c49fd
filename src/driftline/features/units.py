"""Noticing that a feature has gone over to another unit, as when watts become kilowatts.

Its values and their changes then stay far smaller, or far larger, than they were. A plant that is
shut down looks the same, and there the old scale is still the right one. The two differ in the
model's errors, which stay high only if the model can no longer read the feature.
"""

import math

from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel

NEW_UNIT = record_type(
    size=float,  # running means, over ordinary rows, of the absolute value,
    step=float,  # of the absolute change,
    usual_error=float,  # and of the log of the model's error
    usual_errors=int,
    run=int,  # rises with each value of another size, and falls faster with each other
    count=int,  # such values since the run took hold, with their moments
    mean=float,
    spread=float,
    new_step=float,  # and their recent absolute change
    error=float,  # running mean of the log error on their rows
    errors=int,
)

_FACTOR = 3.0
_RATE = 0.01
_SETBACK = 8
_LONG_RUN = 96
_LEAST_ERRORS = 24
_MEMORY = 32
_WORSE = math.log(2.0)


@kernel
def wider(spread: float, deviation: float, share: float) -> float:
    """A running standard deviation's next value, with no square that could underflow."""
    larger = max(spread, abs(deviation))
    if larger == 0.0:
        return 0.0
    old, new = spread / larger, deviation / larger
    return larger * math.sqrt((1.0 - share) * (old * old + share * new * new))


@kernel
def _is_other(size: float, usual: float) -> bool:
    return _FACTOR * size < usual or size > _FACTOR * usual > 0.0


@kernel
def _note_ordinary(own: Record, size: float, step: float, log_error: float) -> None:
    own.run = max(0, own.run - _SETBACK)
    # The limits keep a wild value from making all others look small.
    own.size += _RATE * (min(size, 4.0 * own.size) - own.size) if own.size else size
    own.step += _RATE * (min(step, 4.0 * own.step) - own.step) if own.step else step
    if not math.isnan(log_error):
        own.usual_errors += 1
        own.usual_error += max(_RATE, 1.0 / own.usual_errors) * (log_error - own.usual_error)


@kernel
def _note_other(own: Record, value: float, step: float, log_error: float) -> None:
    own.run = min(own.run + 1, _LONG_RUN)
    if own.run <= _SETBACK:  # The run may have begun by chance, in the old unit.
        own.count = own.errors = 0
    own.count += 1
    own.spread = wider(own.spread, value - own.mean, 1.0 / own.count)
    own.new_step += (step - own.new_step) / min(own.count, _MEMORY)
    own.mean += (value - own.mean) / own.count
    if not math.isnan(log_error):
        own.errors += 1
        own.error += (log_error - own.error) / min(own.errors, _MEMORY)


@kernel
def _has_same_shape(own: Record) -> bool:
    """A new unit multiplies the values and their changes alike."""
    size = math.hypot(own.mean, own.spread)
    return own.spread > 0.0 and not _is_other(own.new_step / size, own.step / own.size)


@kernel
def watch(own: Record, value: float, step: float, log_error: float) -> bool:
    """Take in a value that has changed by `step`. True once the scale in use is the wrong one."""
    size, step = abs(value), abs(step)
    if not _is_other(size, own.size):
        _note_ordinary(own, size, step, log_error)
        return False
    _note_other(own, value, step, log_error)
    return (
        own.run == _LONG_RUN
        and not math.isnan(log_error)
        and min(own.errors, own.usual_errors) >= _LEAST_ERRORS
        and own.error > own.usual_error + _WORSE
        and _has_same_shape(own)
    )
