"""Copying a matrix's columns by index, a vector at a time.

Neighbouring indices that nearly agree, as ascending ancestors do, fall in one window of a row. That
window is loaded once and shuffled in a register, which costs about as much as copying one number.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from driftline.numerics.arrays import Integers
from driftline.numerics.jit import kernel
from driftline.numerics.sampling.lanes import Singles, Words

WINDOW = 8  # as many lanes as AVX2 can shuffle


def _define_shuffle(_: Any, source: Any, first: Any, lanes: Any, slot: Any, target: Any) -> Any:
    """target[slot + i] = source[first + lanes[slot + i] % WINDOW], for i below WINDOW."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def window(array: int, start: int, kind: ir.Type) -> Any:
            data = context.make_array(signature.args[array])(context, builder, values[array]).data
            pointer = builder.gep(data, [values[start]])
            return builder.bitcast(pointer, ir.VectorType(kind, WINDOW).as_pointer())

        word = ir.IntType(32)
        shuffled = numbers = builder.load(window(0, 1, ir.FloatType()), align=4)
        places = builder.load(window(2, 3, word), align=4)
        # Without this mask, LLVM loads the lanes one by one and never finds the shuffle.
        places = builder.and_(places, ir.Constant(places.type, [WINDOW - 1] * WINDOW))
        for lane in map(word, range(WINDOW)):
            number = builder.extract_element(numbers, builder.extract_element(places, lane))
            shuffled = builder.insert_element(shuffled, number, lane)
        builder.store(shuffled, window(4, 3, ir.FloatType()), align=4)

    return types.void(source, types.int64, lanes, types.int64, target), generate


_shuffle: Any = intrinsic(_define_shuffle)


@kernel
def _plan_runs(indices: Integers, lanes: Words, starts: Integers) -> int:
    """Cut the indices into runs that each fit a window. Returns how many runs are safe to shuffle.

    A run's window begins at its first index. `starts` gets each run's first slot, and `lanes` each
    slot's place in its window. The runs stop where a window would pass the end of a row.
    """
    runs, slot, last = 0, 0, len(indices) - WINDOW
    while slot <= last and indices[slot] <= last:
        ahead, length, fits = indices[slot:], 0, 1
        for lane in range(WINDOW):
            place = np.uint64(ahead[lane] - ahead[0])
            lanes[np.uint64(slot + lane)] = place
            fits &= int(place < WINDOW)
            length += fits
        starts[runs] = slot
        runs += 1
        slot += length
    starts[runs] = slot
    return runs


@kernel
def take_columns(
    source: Singles, indices: Integers, target: Singles, lanes: Words, starts: Integers
) -> None:
    """target = source[:, indices], for two distinct matrices of one shape with contiguous rows."""
    runs = _plan_runs(indices, lanes, starts)
    for row in range(0, len(source), 2):  # Two rows at a time share the look-ups.
        pair = (row, min(row + 1, len(source) - 1))
        for run in range(runs):  # Lanes past a run's end are overwritten by what follows.
            slot = starts[run]
            first = indices[np.uint64(slot)]
            _shuffle(source[pair[0]], first, lanes, slot, target[pair[0]])
            _shuffle(source[pair[1]], first, lanes, slot, target[pair[1]])
    for row in range(len(source)):
        for slot in range(starts[runs], len(indices)):
            target[row, slot] = source[row, indices[slot]]
