"""Spells of rows in which something odd holds of a feature, and when one has lasted too long.

Each column is judged by its own past spells. Their lengths are taken to be geometric, which gives
the length that is as rare as asked. Real tails are heavier, so a spell must also be twice as long
as any before it.
"""

import math

from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel

SPELLS = record_type(
    length=int,  # of the present one, or 0
    expected=float,  # its length by what else is known, which counts as one past spell
    count=float,  # of past ones
    rows=float,  # in them
    longest=float,
)

LEAST_LENGTH = 6  # Shorter ones are spikes, which the scalers deal with.
_BEYOND_LONGEST = 2.0


@kernel
def _limit(spells: Record, rows: int, rate: float) -> float:
    goes_on = 1.0 - (spells.count + 1.0) / (spells.rows + spells.expected)
    begins = (spells.count + 1.0) / rows
    rare = 1.0 + math.log(rate / begins) / math.log(goes_on)
    # The chance of going on is itself estimated, from few spells at first.
    return max(rare * (1.0 + 1.0 / (spells.count + 2.0)), _BEYOND_LONGEST * spells.longest)


@kernel
def note(spells: Record, holds: bool, persistence: float) -> None:
    """`persistence` is the rows over which the column forgets itself, or 0 after a jump."""
    if holds:
        if not spells.length:
            spells.expected = 2.0 + min(0.5 * persistence, 1e6)
        spells.length += 1
    else:
        close(spells)


@kernel
def close(spells: Record) -> None:
    if spells.length:
        spells.count += 1.0
        spells.rows += spells.length
        spells.longest = max(spells.longest, spells.length)
        spells.length = 0


@kernel
def is_too_long(spells: Record, rows: int, rate: float) -> bool:
    """`rate` is how often, in each of the column's `rows`, that may be said wrongly."""
    return spells.length >= LEAST_LENGTH and spells.length > _limit(spells, rows, rate)
