import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftline.numerics import vectors


@pytest.mark.parametrize("size", [0, 1, 7, 37])
def test_operations_go_over_the_length_of_their_first_vector(size):
    first, longer = np.arange(float(size)), np.arange(size + 5.0) ** 2
    assert vectors.dot(first, longer) == first @ longer[:size]
    room = np.full(size + 1, -1.0)
    vectors.copy(room[:size], longer)
    vectors.add_multiple(room[:size], 2.0, longer)
    assert room.tolist() == [*(3 * longer[:size]), -1]
    vectors.fill(room[:size], 4.0)
    assert room.tolist() == [4] * size + [-1]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(-3, 3) | st.floats(allow_nan=False), min_size=1, max_size=30))
def test_selection_finds_what_sorting_finds_and_loses_no_value(values):
    ordered = sorted(map(float, values))
    for rank, expected in enumerate(ordered):
        shuffled = np.array(values, float)
        assert vectors.order_statistic(shuffled, rank) == expected
        assert sorted(shuffled) == ordered
