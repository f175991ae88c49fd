import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from driftline.features.columns import MAX_COLUMNS, MAX_LEVELS, Columns
from driftline.features.rows import many_rows, one_row

NAN = np.nan


def learn(columns, table):
    return list(columns.parts(many_rows(table), on_growth=lambda: None))


def columns_of(table):
    columns = Columns()
    learn(columns, table)
    return columns


def encoded(columns, x):
    return columns.encode(columns.check(one_row(x)))[0]


def test_a_column_is_added_at_the_row_where_its_first_value_appears():
    parts = learn(Columns(), {"b": [None, 2, 3, 4], "a": [1, 1, 1, 1], "c": [None] * 3 + ["x"]})
    assert [(start, part.shape) for start, part in parts] == [(0, (1, 1)), (1, (2, 2)), (3, (1, 3))]


def test_columns_of_one_row_follow_their_names_and_arrays_follow_the_order_given():
    columns = columns_of([{"x10": 1, "x2": 1}])
    assert columns.labels() == {"x2": 0, "x10": 1}
    assert encoded(columns, [10, 2]).tolist() == [2, 10]


def test_a_column_that_starts_missing_keeps_its_place_in_an_array():
    columns = columns_of([[None, "p"], ["x", "q"]])
    assert_array_equal(encoded(columns, ["x", "q"]), encoded(columns, {0: "x", 1: "q"}))


def test_an_unseen_level_is_none_of_the_known_and_a_missing_one_is_missing():
    columns = columns_of({"shift": ["day", "night"]})
    matrix = columns.encode(many_rows({"shift": ["night", "rest", None]}))
    assert_array_equal(matrix, [[0, 1], [0, 0], [NAN, NAN]])
    assert columns.count_missing(matrix).tolist() == [0, 0, 1]


def test_levels_beyond_the_cap_get_no_column():
    assert columns_of({"id": [str(i) for i in range(200)]}).width == MAX_LEVELS


def test_too_many_columns_are_refused_before_any_is_added():
    columns = Columns()
    with pytest.raises(ValueError, match="too many"):
        learn(columns, np.zeros((1, MAX_COLUMNS + 1)))
    assert columns.to_tree() == Columns().to_tree()


@pytest.mark.parametrize(
    ("learned", "x", "cause"),
    [
        ({"a": ["x"]}, {"a": 1}, "has been text"),
        ({"a": [1]}, {"a": "x"}, "has been a number"),
        ([[1, 2]], {"a": 1, "b": 2}, "without names"),
        ([[1, 2]], [1], "learned 2 features"),
    ],
)
def test_a_contradiction_is_refused(learned, x, cause):
    with pytest.raises(ValueError, match=cause):
        encoded(columns_of(learned), x)


@pytest.mark.parametrize("x", [{1: 2, 0: True}, {1: np.float64(0.5)}, {}, np.array([1.0, 2.0])])
def test_the_quick_path_gives_what_the_full_one_gives(x):
    columns, row = columns_of([[0, 0]]), np.empty(2)
    assert columns.encode_plain(x, row)
    assert_array_equal(row, encoded(columns, x))


@pytest.mark.parametrize("x", [{0: np.inf}, {0: "1"}, {2: 1.0}, np.array([1, np.inf]), np.ones(3)])
def test_the_quick_path_lets_nothing_doubtful_through(x):
    assert not columns_of([[0, 0]]).encode_plain(x, np.empty(2))


def test_names_survive_json():
    columns = columns_of({1: [0.5, 1], "1": [2, 2], "kind": ["b", "a"]})
    assert vars(Columns.from_tree(json.loads(json.dumps(columns.to_tree())))) == vars(columns)
