"""When an expert that may restart does so, and from which row.

A new relation is found sooner by a new network than by one that must first unlearn the old. A
cumulative sum of its log errors notices that they have risen, and dates the rise (Page 1954).
The expert is then reborn as of that row, and so loses none of the new relation's rows.
"""

import math

from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel

RESTART = record_type(
    usual_error=float,  # running mean of the log error
    excess=float,  # the cumulative sum of its rise
    onset=int,  # the row at which that sum left zero
    born=int,  # the row from which the expert last started afresh, or 0
)

_USUAL_RATE = 0.001
_ALLOWANCE = 0.35  # in the log of the error: half of a doubling
_LOST_BEYOND = 4.0
_LEAST_LIFE = 100
_FURTHEST_BACK = 64


@kernel
def note_error(restart: Record, age: int, error: float, row: int, fresh: bool) -> None:
    size = math.log(error)
    restart.usual_error += max(_USUAL_RATE, 1.0 / age) * (size - restart.usual_error)
    excess = restart.excess + size - restart.usual_error - _ALLOWANCE
    restart.excess = max(0.0, excess) if fresh else 0.0
    if restart.excess == 0.0:
        restart.onset = row + 1


@kernel
def is_lost(restart: Record, age: int) -> bool:
    return age > _LEAST_LIFE and restart.excess > _LOST_BEYOND


@kernel
def birth_row(restart: Record, rows: int) -> int:
    return int(min(max(restart.onset, rows - _FURTHEST_BACK), rows - 2))
