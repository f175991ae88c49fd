import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftline.state.container import state_from_bytes, state_to_bytes
from driftline.tables.cells.column_format import ColumnFormat, Missing
from driftline.tables.limits import SAMPLE_ROWS
from driftline.tables.opening import TableFormat


def column(*cells, separator=","):
    return f"n{separator}x\n" + "".join(f'7{separator}"{cell}"\n' for cell in cells)


def kept(result):
    return TableFormat.from_tree(state_from_bytes(state_to_bytes(result.format.to_tree())))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "", "NA", "n/a", "NULL", "None", "-", "?", "#N/A", "NaN"], [1] + [None] * 9),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "0,500"], [1.234, 0.5]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1.234", "987"], [1.234, 987]),
        (["1’234.5", "１２", "1.5D+02", "+.5"], [1234.5, 12, 150, 0.5]),
        (["45%", "12.5 %", "0"], [45, 12.5, 0]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["12.5 kg", "13 kg"], [12.5, 13]),
        (["TRUE", "false", "", "True"], ["true", "false", None, "true"]),
        (["None", "e\u0301 ", "NA", "é", "a\xa0b"], ["None", "é", None, "é", "a b"]),
        (["Good", "Bad", "Good"], ["Good", "Bad", "Good"]),
        (["A", "B", "C", "7"], ["A", "B", "C", "7"]),
    ],
)
def test_cells_read_as_their_writer_meant(read, cells, values):
    assert read(column(*cells)).columns["x"] == values


@pytest.mark.parametrize(
    ("cell", "separator", "point", "comma"),
    [("1,234", ",", 1234, 1.234), ("1.234", ";", 1.234, 1234)],
)
def test_an_ambiguous_number_names_the_option_that_settles_it(read, cell, separator, point, comma):
    text = column("12", cell, separator=separator)
    with pytest.raises(ValueError, match=r"row 2, column 'x': .* may mean .* `decimal"):
        read(text)
    assert read(text, decimal=".").columns["x"] == [12, point]
    assert read(text, decimal=",").columns["x"] == [12, comma]


def test_another_column_may_settle_the_decimal_mark(read):
    assert read("a;b\n1.234;2,5\n").columns["a"] == [1234]
    assert read("a;b\n1.234;2.5\n").columns["a"] == [1.234]


def test_a_mark_first_seen_after_the_sample_is_read_only_if_it_is_plain(read):
    start = ["3"] * SAMPLE_ROWS
    assert read(column(*start, "2,5", separator=";")).columns["x"][-1] == 2.5
    with pytest.raises(ValueError, match=r"row 1001.*`decimal"):
        read(column(*start, "2,500", separator=";"))


@pytest.mark.parametrize("word", ["Bad", "I/O Timeout", "Kaputt", "#DIV/0!", "inf"])
@pytest.mark.parametrize(("before", "stray"), [(0, 1), (2, 1), (2, 50), (SAMPLE_ROWS + 5, 1)])
def test_a_stray_word_is_reported_and_never_makes_categories(read, word, before, stray):
    text = column(*["1.5"] * before, *[word] * stray, "2.5", "3.5")
    with pytest.raises(ValueError, match=f"plant.csv, row {before + 1}, column 'x'.*`missing="):
        read(text)
    values = read(text, missing=(word.upper(),)).columns["x"]
    assert values == [1.5] * before + [None] * stray + [2.5, 3.5]


def test_an_outage_in_the_first_rows_is_not_taken_for_a_header_or_units(read):
    text = "a,b,c\n" + "Bad,Bad,I/O Timeout\n" * 2 + "1,2,3\n" * 4
    assert read(text, missing=("Bad", "I/O Timeout")).columns["c"] == [None, None, 3, 3, 3, 3]


@pytest.mark.parametrize("word", ["Bad", "Kaputt"])
def test_a_sensor_dead_for_the_whole_sample_does_not_become_categories(read, word):
    text = column(*[word] * SAMPLE_ROWS, "2.5")
    with pytest.raises(ValueError, match=f"`missing={word!r}`"):
        read(text)
    assert read(text, missing=(word,)).columns["x"][-1] == 2.5


@pytest.mark.parametrize(
    "cells",
    [["1.5", "2.5", "3,5"], ["5%", "6%", "0.07"], ["1", "1_000"], ["1", "1e999"], ["1", "10²"]],
)
def test_a_number_unlike_its_column_is_refused(read, cells):
    with pytest.raises(ValueError, match=f"row {len(cells)}, column 'x'"):
        read(column(*cells))


def test_a_sentinel_matches_by_value(read):
    text = column("-200", "-200,0", "-999,99", "2,5", separator=";")
    assert read(text, missing=("-200", "-999.99")).columns["x"] == [None, None, None, 2.5]


def test_a_column_empty_in_the_sample_takes_numbers_later(read):
    result = read(column(*[""] * SAMPLE_ROWS, "2.5"))
    assert result.format.kinds["x"] == "empty"
    assert result.columns["x"][-1] == 2.5


def test_categories_may_be_declared(read):
    assert read(column("1", "2", "3b"), categories=("x",)).columns["x"] == ["1", "2", "3b"]
    with pytest.raises(ValueError, match="`categories`: no column 'xx'; did you mean 'x'"):
        read(column("1"), categories=("xx",))


@pytest.mark.parametrize("twin", ["North", "north.", "ｎｏｒｔｈ"])
def test_levels_that_look_alike_are_pointed_out(read, twin):
    assert f"'north' and '{twin}' count as different" in read(column("north", twin)).summary


def test_a_later_file_is_read_by_the_saved_decisions(read):
    first = read("x;grade\n2,5;A\n-200;B\n3;C\n4;D\n", missing=("-200",))
    assert kept(first) == first.format
    later = read("Title\ngrade;x\n7;1,234\n8;-200\n", saved=kept(first))
    assert later.columns == {"grade": ["7", "8"], "x": [1.234, None]}
    assert read("1,5;A\n", saved=kept(first)).columns == {"x": [1.5], "grade": ["A"]}


def test_a_block_can_be_cut_and_pickled(read):
    block = read(column("1", "2.50", "3")).table.sample
    part = pickle.loads(pickle.dumps(block.take([2, 1])))
    assert part.rows.tolist() == [3, 2]
    assert part.numbers("x").tolist() == [3, 2.5]
    assert part.cells("x") == ["3", "2.50"]
    assert block.take([]).numbers("x").size == 0


@settings(derandomize=True, deadline=None, max_examples=1000)
@given(
    st.text("0123456789.,-+eE ", max_size=7),
    st.sampled_from(["point", "comma", "likely point", "unknown"]),
)
def test_a_cell_has_one_value_whatever_shares_its_block(cell, mark):
    form = ColumnFormat("number", mark)
    at_once = form.plain_numbers([cell])
    if at_once is not None:
        np.testing.assert_array_equal(at_once, [form.number(cell, Missing(), "x")])


@pytest.mark.parametrize("cell", ["Bad", "2.5"])
def test_a_column_empty_in_the_sample_does_not_give_measurements_as_categories(cell):
    with pytest.raises(ValueError, match=r"`missing=.* `categories='x'`"):
        ColumnFormat("empty").text(cell, Missing(), "x")
