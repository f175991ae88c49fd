"""The last word on the mean: it departs from a plain forecast only as far as that has paid.

Departures from the baseline are sorted by size, into bins that double. Each bin learns by least
squares what share of its departures came true, and only that share is kept. The shares include
0, the baseline, and 1, the model, so in the long run the squared error is near the better one's
in every bin. A bin that is new starts half way between the one below it and belief, so a first
jump that the features announce is followed.
"""

import math

from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip

_BINS, _BELOW_ONE = 16, 12  # The middle is the target's standard deviation.
GUARD = record_type(
    rows=_BINS,
    shares=_BINS,
    error=float,  # the baseline's running root mean square error, in the user's units
)

_MEMORY = 100.0  # rows of a bin
_BORROWED_ROWS = 3.0
_ERROR_RATE = 0.001
_NEARLY_ALL = 0.8  # A share above this is within chance of 1, and costs at most 4% of the gain.
_REACH = 4.0


@kernel
def _bin_of(departure: float) -> int:
    return min(max(math.frexp(departure)[1] + _BELOW_ONE, 0), _BINS - 1)


@kernel
def kept_share(guard: Record, departure: float) -> float:
    """Of a departure in the target's standard units."""
    share = 1.0
    for number in range(_bin_of(departure) + 1):
        rows, share = guard.rows[number], 0.5 * (share + 1.0)
        share += (clip(guard.shares[number], -0.5, 1.5) - share) * rows / (rows + _BORROWED_ROWS)
    return clip(share / _NEARLY_ALL, 0.0, 1.0)


@kernel
def note_error(guard: Record, change: float, age: int) -> None:
    rate = max(_ERROR_RATE, 1.0 / (age + 1.0))
    guard.error = math.hypot(math.sqrt(1.0 - rate) * guard.error, math.sqrt(rate) * change)


@kernel
def learn(guard: Record, departure: float, change: float, unit: float, age: int) -> None:
    """The target lay `change` from the baseline, where the model had said `departure`."""
    # A young model's failures must fade from bins that are seldom used.
    for number in range(_BINS):
        guard.rows[number] *= age / (age + 2.0)
    if departure != 0.0:
        number = _bin_of(departure / unit)
        share = clip(change / departure, 1.0 - _REACH, 1.0 + _REACH)
        guard.rows[number] = min(guard.rows[number] + 1.0, _MEMORY)
        guard.shares[number] += (share - guard.shares[number]) / guard.rows[number]
