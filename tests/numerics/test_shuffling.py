import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from driftline.numerics.sampling.shuffling import WINDOW, take_columns

INDICES = st.integers(1, 5 * WINDOW).flatmap(
    lambda count: st.lists(st.integers(0, count - 1), min_size=count, max_size=count)
)


def guarded(size, kind):
    """An array, and the memory on each side of it."""
    room = np.full(size + 2 * WINDOW, 77, kind)
    return room[WINDOW:-WINDOW], (room[:WINDOW], room[-WINDOW:])


@settings(derandomize=True, deadline=None, max_examples=400)
@given(INDICES, st.integers(1, 5), st.booleans())
def test_columns_are_taken_as_numpy_takes_them_and_nothing_else_is_written(indices, rows, ascend):
    indices, count = np.array(sorted(indices) if ascend else indices), len(indices)
    source = np.arange(rows * count, dtype=np.float32).reshape(rows, count)
    arrays, guards = zip(
        guarded(rows * count, np.float32),
        guarded(count, np.uint32),
        guarded(count + 1, np.int64),
        strict=True,
    )
    target = arrays[0].reshape(rows, count)
    take_columns(source, indices, target, *arrays[1:])
    np.testing.assert_array_equal(target, source[:, indices])
    assert np.all(np.array(guards) == 77)
