import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from driftline.numerics.sampling.shuffling import WINDOW, Runs, plan_runs, take_pair

INDICES = st.integers(1, 5 * WINDOW).flatmap(
    lambda count: st.lists(st.integers(0, count - 1), min_size=count, max_size=count)
)


def guarded(size, kind):
    """An array, and the memory on each side of it."""
    room = np.full(size + 2 * WINDOW, 77, kind)
    return room[WINDOW:-WINDOW], (room[:WINDOW], room[-WINDOW:])


@settings(derandomize=True, deadline=None, max_examples=400)
@given(INDICES, st.booleans())
def test_columns_are_taken_as_numpy_takes_them_and_nothing_else_is_written(indices, ascend):
    indices, count = np.array(sorted(indices) if ascend else indices), len(indices)
    source = np.arange(2 * count, dtype=np.float32).reshape(2, count)
    arrays, guards = zip(
        guarded(2 * count, np.float32),
        guarded(count, np.uint32),
        guarded(count + 1, np.int64),
        strict=True,
    )
    target = arrays[0].reshape(2, count)
    runs = Runs(*arrays[1:], np.zeros(1, np.int64))
    plan_runs(indices, runs)
    take_pair(tuple(source), indices, runs, tuple(target))
    np.testing.assert_array_equal(target, source[:, indices])
    assert np.all(np.array(guards) == 77)
