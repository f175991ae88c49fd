"""The last word on the mean: it departs from a plain forecast only as far as that has paid.

Departures from the baseline are sorted by size, into bins that double. Each bin learns by least
squares what share of its departures came true, and only that share is kept. The shares include
0, the baseline, and 1, the model, so in the long run the squared error is near the better one's
in every bin. A bin that is new starts half way between the one below it and belief, so a first
jump that the features announce is followed.

Bins learn only from departures that were made, and one wild extrapolation can cost more than all
other rows together. So a departure is also paid for in advance: its square may be at most half
of what the model has saved on the baseline's squared error, plus a small allowance.
"""

import math

from driftline.numerics.arrays import Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip

_BINS, _BELOW_ONE = 16, 12  # The middle is the target's standard deviation.
GUARD = record_type(
    rows=_BINS,
    shares=_BINS,
    error=float,  # the baseline's running root mean square error, in the user's units
    # Likewise, with wild targets left as they came, for the baseline and for the model:
    plain_error=float,
    own_error=float,
)

_MEMORY = 100.0  # rows of a bin
_BORROWED_ROWS = 3.0
_ERROR_RATE = 0.001
_NEARLY_ALL = 0.8  # A share above this is within chance of 1, and costs at most 4% of the gain.
_REACH = 4.0
_ALLOWANCE = 0.1  # of the baseline's squared error
_LEAST_ROOM = 2.0  # of its errors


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
def _rate(age: float) -> float:
    return max(_ERROR_RATE, 1.0 / (age + 1.0))


@kernel
def room(guard: Record, age: float, in_range: float) -> float:
    """The largest departure that the record so far pays for.

    A model that has halved the baseline's error may go anywhere among past targets, which is as
    far as `in_range`.
    """
    if not guard.plain_error > 0.0:
        return math.inf
    ratio = min(guard.own_error / guard.plain_error, 2.0)
    saved = (1.0 + _ALLOWANCE - ratio**2) / _rate(age)
    paid = guard.plain_error * math.sqrt(max(0.5 * saved, _LEAST_ROOM**2))
    return max(paid, in_range) if ratio < 0.5 else paid


@kernel
def _with_error(running: float, error: float, age: float) -> float:
    return math.hypot(math.sqrt(1.0 - _rate(age)) * running, math.sqrt(_rate(age)) * error)


@kernel
def note_errors(guard: Record, cleaned: float, plain: float, own: float, age: float) -> None:
    """The baseline's error for the cleaned target and for the true one, and the model's."""
    guard.error = _with_error(guard.error, cleaned, age)
    guard.plain_error = _with_error(guard.plain_error, plain, age)
    guard.own_error = _with_error(guard.own_error, own, age)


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


@kernel
def apply(
    guards: Records, pending: Record, mean: float, clock: Record, unit: float, staleness: float
) -> None:
    """Guard the law's `mean` by the baseline that has erred less. The law moves with it.

    The last target is `staleness` times as old as usual. The scale and the calibrator learn about
    the centre, which leaves out the move against the skew: they would take it for more skew.
    """
    leader = 0
    for number in range(len(guards)):
        pending.departures[number] = mean - pending.baselines[number]
        if guards[number].error <= guards[0].error:
            leader = number
    baseline, departure = pending.baselines[leader], pending.departures[leader]
    in_range = abs(clip(mean, clock.lowest, clock.highest) - baseline)
    most = room(guards[leader], pending.seen, in_range) * math.sqrt(max(staleness, 1.0))
    kept = kept_share(guards[leader], departure / unit)
    if kept * abs(departure) > most:
        kept = most / abs(departure)
    pending.mean = mean - (1.0 - kept) * departure
    pending.centre = pending.location - (1.0 - kept) * (pending.location - baseline)
    pending.location -= (1.0 - kept) * departure


@kernel
def learn_all(
    guards: Records, pending: Record, actual: float, cleaned: float, unit: float, age: int
) -> None:
    for number in range(len(guards)):
        baseline, departure = pending.baselines[number], pending.departures[number]
        learn(guards[number], departure, actual - baseline, unit, age)
        # A departure that was cut short, and then came true, earns as if it had been made.
        own = min(abs(actual - pending.mean), abs(actual - baseline - departure))
        note_errors(guards[number], cleaned - baseline, actual - baseline, own, age)
