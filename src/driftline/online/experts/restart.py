"""When a spare network starts afresh, and from which row.

A new relation is found sooner by a new network than by one that must first unlearn the old. A
cumulative sum of the spare's log errors notices that they have risen, and dates the rise (Page
1954). The spare is then reborn as of that row, and so loses none of the new relation's rows.
"""

import math

from driftline.numerics.arrays import Record
from driftline.numerics.jit import kernel

_USUAL_RATE = 0.001
_ALLOWANCE = 0.35  # in the log of the error: half of a doubling
_LOST_BEYOND = 4.0
_LEAST_LIFE = 100
_FURTHEST_BACK = 64


@kernel
def note_error(group: Record, error: float, row: int, fresh: bool) -> None:
    size = math.log(error)
    group.usual_error += max(_USUAL_RATE, 1.0 / group.age) * (size - group.usual_error)
    group.excess = max(0.0, group.excess + size - group.usual_error - _ALLOWANCE) if fresh else 0.0
    if group.excess == 0.0:
        group.onset = row + 1


@kernel
def is_lost(group: Record) -> bool:
    return group.age > _LEAST_LIFE and group.excess > _LOST_BEYOND


@kernel
def birth_row(group: Record, rows: int) -> int:
    return int(min(max(group.onset, rows - _FURTHEST_BACK), rows - 2))
