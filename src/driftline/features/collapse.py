"""Noticing that a feature has gone over to a far smaller scale, as when watts become kilowatts.

Its values then look constant, and a model loses it for good. A plant that is shut down looks the
same, and there the old scale is still the right one. The two differ in the model's errors, which
stay high only if the small variation matters.
"""

import math

from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel

COLLAPSE = record_type(
    size=float,  # running means, over ordinary rows, of the absolute value,
    step=float,  # of the absolute change,
    usual_error=float,  # and of the log of the model's error
    usual_errors=int,
    run=int,  # rises with each small value, and falls faster with each other
    count=int,  # small values since the run began, with their moments
    mean=float,
    spread=float,
    error=float,  # running mean of the log error on their rows
    errors=int,
)

_SMALL = 1.0 / 3.0
_RATE = 0.01
_SETBACK = 8
_LONG_RUN = 96
_LEAST_ERRORS = 24
_ERROR_MEMORY = 64
_WORSE = math.log(1.7)
_NARROW = 0.15  # of the scale in use


@kernel
def wider(spread: float, deviation: float, share: float) -> float:
    """A running standard deviation's next value, with no square that could underflow."""
    larger = max(spread, abs(deviation))
    if larger == 0.0:
        return 0.0
    old, new = spread / larger, deviation / larger
    return larger * math.sqrt((1.0 - share) * (old * old + share * new * new))


@kernel
def _note_ordinary(own: Record, size: float, step: float, log_error: float) -> None:
    own.run = max(0, own.run - _SETBACK)
    if own.run == 0:
        own.count = own.errors = 0
    # The limits keep a wild value from making all others look small.
    own.size += _RATE * (min(size, 4.0 * own.size) - own.size) if own.size else size
    own.step += _RATE * (min(step, 4.0 * own.step) - own.step) if own.step else step
    if not math.isnan(log_error):
        own.usual_errors += 1
        own.usual_error += max(_RATE, 1.0 / own.usual_errors) * (log_error - own.usual_error)


@kernel
def _note_small(own: Record, value: float, log_error: float) -> None:
    own.run, own.count = min(own.run + 1, _LONG_RUN), own.count + 1
    own.spread = wider(own.spread, value - own.mean, 1.0 / own.count)
    own.mean += (value - own.mean) / own.count
    if not math.isnan(log_error):
        own.errors += 1
        own.error += (log_error - own.error) / min(own.errors, _ERROR_MEMORY)


@kernel
def watch(own: Record, value: float, step: float, scale: float, log_error: float) -> bool:
    """Take in a value that has changed by `step`. True once the scale in use is the wrong one."""
    if abs(value) >= _SMALL * own.size or abs(step) >= _SMALL * own.step:
        _note_ordinary(own, abs(value), abs(step), log_error)
        return False
    _note_small(own, value, log_error)
    return (
        own.run == _LONG_RUN
        and min(own.errors, own.usual_errors) >= _LEAST_ERRORS
        and own.error > own.usual_error + _WORSE
        and 0.0 < own.spread < _NARROW * scale
    )
