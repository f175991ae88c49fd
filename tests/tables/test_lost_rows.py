"""No row or value vanishes without a word."""

import bz2
import gzip
import io
import lzma
import sqlite3
from contextlib import closing

import pytest
import xlsxwriter


def lines(start, end):
    return "".join(f"{row},{row * row}\n" for row in range(start, end)).encode()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_joined_streams_are_read_whole_or_refused(read, pack):
    first, second = pack(b"x,y\n" + lines(0, 150)), pack(lines(150, 30_000))
    assert read(first + second + b"\0" * 4).columns["x"] == list(range(30_000))
    for place in (0, 9, 14, len(second) // 2):
        damaged = bytearray(second)
        damaged[place] ^= 0x55
        if (pack, place) != (gzip.compress, 9):  # There gzip names an operating system.
            with pytest.raises(ValueError, match="is damaged"):
                read(first + bytes(damaged))
    with pytest.raises(ValueError, match="cut short"):
        read(first + second[:-3])


@pytest.mark.parametrize("separator", "\t,")
def test_ditto_marks_swallow_no_rows(read, separator):
    notes = {101: '"', 201: '"'}
    rows = [separator.join([str(row), notes.get(row, "ok"), "1.5"]) for row in range(300)]
    table = read(separator.join("xny") + "\n" + "\n".join(rows) + "\n")
    assert table.columns["x"] == list(range(300))
    assert "a lone quote in line 103" in table.summary


def test_a_remark_over_two_lines_stays_one_cell(read):
    table = read('x,y,note\n1,2,"cold\nwet, dark, windy"\n2,3,fine\n3,4,fine\n')
    assert table.columns["note"] == ["cold wet, dark, windy", "fine", "fine"]


@pytest.mark.parametrize(("saved", "expected"), [(0, [None] * 3), (None, [0, 2, 4])])
def test_formulas_that_were_never_calculated_are_missing(read, saved, expected):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        for row in range(3):
            sheet.write(row + 1, 0, row)
            sheet.write_formula(row + 1, 1, f"=2*A{row + 2}", value=2 * row if saved is None else 0)
    table = read(file.getvalue())
    assert table.columns == {"x": [0, 1, 2], "y": expected}
    assert ("formulas" in table.format.warnings) == (saved == 0)


def test_a_database_file_is_named_for_what_it_is(read, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.execute("create table t (y)")
    with pytest.raises(ValueError, match="SQLite database"):
        read((tmp_path / "a.db").read_bytes())


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,2\n2,3\n3,4,5\n4,5\n",
        'x,y\n1,2\n2,3\n"3"3,4\n4,5\n',
        '{"x":1}\n{"x":2}\n{"x":{"x":3}\n{"x":4}\n',
    ],
)
def test_a_torn_line_can_keep_its_place_as_an_empty_row(read, text):
    table = read(text, skip_bad_lines=True)
    assert table.columns["x"] == [1, 2, None, 4]
    assert list(table.format.bad_rows) == [3]
    with pytest.raises(ValueError) as refusal:
        read(text)
    assert (
        str(refusal.value) == f"{table.format.bad_rows[3]}; `bad_rows='skip'` passes over such rows"
    )
