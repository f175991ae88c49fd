from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_equal

from driftline.features.rows import many_rows, number, numbers, one_row

NAN = np.nan


@pytest.mark.parametrize("one", [1, True, np.True_, np.float32(1), Decimal(1), Fraction(1)])
def test_any_kind_of_number_is_one(one):
    assert number("y", one) == 1
    assert_equal(one_row({"a": one}).columns, {"a": [1.0]})


@pytest.mark.parametrize("nothing", [None, NAN, np.float32("nan"), pd.NA, Decimal("nan")], ids=repr)
def test_any_kind_of_missing_value_is_missing(nothing):
    assert np.isnan(number("y", nothing))
    assert many_rows({"a": ["x", nothing]}).columns == {"a": ["x", None]}


@pytest.mark.parametrize(
    "table",
    [
        {"a": [1, None], "b": ["x", None]},
        [{"a": 1, "b": "x"}, {}],
        {"a": np.ma.array([1, 2], mask=[0, 1]), "b": np.ma.array(["x", "y"], mask=[0, 1])},
        pd.DataFrame({"a": pd.array([True, None]), "b": pd.Categorical(["x", None])}),
        pl.DataFrame({"a": [1, None], "b": pl.Series(["x", None], dtype=pl.Categorical)}),
    ],
)
def test_every_form_of_table_gives_the_same_columns(table):
    rows = many_rows(table)
    assert (rows.size, rows.positional) == (2, False)
    assert_equal(rows.columns, {"a": np.array([1, NAN]), "b": ["x", None]})


def test_numbers_beside_text_stay_numbers():
    assert_equal(one_row([1.5, "x"]).columns, {0: np.array([1.5]), 1: ["x"]})
    assert_equal(one_row(pd.Series({"a": 1.5, "b": "x"})).columns, {"a": [1.5], "b": ["x"]})


def test_a_single_column_serves_as_targets():
    assert numbers("y", pd.DataFrame({"y": [1, 2]})).tolist() == [1, 2]
    with pytest.raises(TypeError, match="y must be a 1-D array"):
        numbers("y", np.ones((2, 2)))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (np.ones(3), r"2-D array.*\(3,\)"),
        ([[1, 2], [3]], "2-D array"),
        ({"a": [1], "b": [1, 2]}, "differ in length"),
        ({"a": 1.0}, "feature 'a' must hold"),
        ({"a": [1, "n/a"]}, "feature 'a' mixes text"),
        ({"a": np.array([1, 1e101])}, "feature 'a' at index 1"),
        ({"a": [10**400]}, "feature 'a'.*finite"),
        ({"a": np.array(["2024-01-01"], "datetime64[ns]")}, "feature 'a' must be a number"),
        ({"a": np.array([5], "timedelta64[s]")}, "feature 'a' must be a number"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns of one name"),
    ],
)
def test_a_bad_table_is_refused_by_its_cause(table, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        many_rows(table)
