"""Copying a row's entries by index, a vector at a time.

Neighbouring indices that nearly agree, as ascending ancestors do, fall in one window of a row. That
window is loaded once and shuffled in a register, which costs about as much as copying one number.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from driftline.numerics.arrays import Integers
from driftline.numerics.jit import kernel
from driftline.numerics.sampling.inlining import keep_apart
from driftline.numerics.sampling.lanes import Pair, Words

WINDOW = 8  # as many lanes as AVX2 can shuffle


class Runs(NamedTuple):
    """Indices, cut into runs that each fit a window. A window begins at its run's first index."""

    lanes: Words  # Each slot's place in its window.
    starts: Integers  # Each run's first slot.
    planned: Integers  # One number: the runs, which stop where a window would pass a row's end.


def new_runs(indices: int) -> Runs:
    return Runs(
        np.zeros(indices, np.uint32), np.zeros(indices + 1, np.int64), np.zeros(1, np.int64)
    )


def _define_shuffle(_: Any, sources: Any, first: Any, lanes: Any, slot: Any, targets: Any) -> Any:
    """target[slot + i] = source[first + lanes[slot + i] % WINDOW], for i below WINDOW.

    `sources` and `targets` are tuples of rows.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def window(array: Any, value: Any, start: int, kind: ir.Type) -> Any:
            data = context.make_array(array)(context, builder, value).data
            pointer = builder.gep(data, [values[start]])
            return builder.bitcast(pointer, ir.VectorType(kind, WINDOW).as_pointer())

        word, single = ir.IntType(32), ir.FloatType()
        places = builder.load(window(lanes, values[2], 3, word), align=4)
        # Without this mask, LLVM loads the lanes one by one and never finds the shuffle.
        places = builder.and_(places, ir.Constant(places.type, [WINDOW - 1] * WINDOW))
        for row in range(len(sources)):
            source, target = (builder.extract_value(values[rows], row) for rows in (0, 4))
            shuffled = numbers = builder.load(window(sources[row], source, 1, single), align=4)
            for lane in map(word, range(WINDOW)):
                number = builder.extract_element(numbers, builder.extract_element(places, lane))
                shuffled = builder.insert_element(shuffled, number, lane)
            builder.store(shuffled, window(targets[row], target, 3, single), align=4)

    return types.void(sources, types.int64, lanes, types.int64, targets), generate


_shuffle: Any = intrinsic(_define_shuffle)


@kernel
def plan_runs(indices: Integers, runs: Runs) -> None:
    lanes, starts = runs.lanes, runs.starts
    count, slot, last = 0, 0, len(indices) - WINDOW
    while slot <= last and indices[np.uint64(slot)] <= last:
        length, fits, first = 0, 1, indices[np.uint64(slot)]
        for lane in range(WINDOW):
            place = np.uint64(indices[np.uint64(slot + lane)] - first)
            lanes[np.uint64(slot + lane)] = place
            fits &= int(place < WINDOW)
            length += fits
        starts[np.uint64(count)] = slot
        count += 1
        slot += length
    starts[count], runs.planned[0] = slot, count


@kernel
def take_pair(sources: Pair, indices: Integers, runs: Runs, targets: Pair) -> None:
    """target = source[indices] for two rows, which share the look-ups. `runs` must be planned."""
    keep_apart()
    lanes, starts, count = runs.lanes, runs.starts, runs.planned[0]
    for run in range(count):  # Lanes past a run's end are overwritten by what follows.
        slot = starts[run]
        _shuffle(sources, indices[np.uint64(slot)], lanes, slot, targets)
    for slot in range(starts[count], len(indices)):
        index = np.uint64(indices[slot])
        targets[0][slot], targets[1][slot] = sources[0][index], sources[1][index]
