import io
import json
from datetime import date, datetime, time

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from driftline.tables.limits import SAMPLE_ROWS
from driftline.tables.opening import ReadOptions, frame_table
from driftline.tables.times.stamps import StampFormat

DATA = {
    "time": [datetime(2024, 3, 1, hour) for hour in range(3)],
    "flow": [1.234, None, 3.0],
    "count": [1, 2, None],
    "grade": ["a", None, "b"],
    "on": [True, False, None],
}
EXPECTED = DATA | {
    "time": [moment.isoformat() for moment in DATA["time"]],
    "on": ["true", "false", None],
}
ROWS = [list(DATA), *zip(*DATA.values(), strict=True)]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def json_lines(*objects):
    return "".join(json.dumps(item, default=datetime.isoformat) + "\n" for item in objects)


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, lambda data: pd.DataFrame(data).convert_dtypes()]
)
def test_frames(drain, make):
    assert drain(frame_table(make(DATA))).columns == EXPECTED


def test_a_frame_may_have_a_time_index_numbered_columns_and_categories(drain):
    index = pd.date_range("2024-10-27 02:00", periods=2, freq="h", tz="UTC", name="time")
    frame = pd.DataFrame({0: [1.5, 2], 1: pd.Categorical([7, 8])}, index.tz_convert("Europe/Rome"))
    result = drain(frame_table(frame))
    assert (result.columns["0"], result.columns["1"]) == ([1.5, 2], ["7", "8"])
    stamps = StampFormat.decide(result.table.sample, ("time",)).parse(result.table.sample)
    assert stamps.instants.tolist() == index.as_unit("us").asi8.tolist()


def test_a_sentinel_in_single_precision_is_found_and_the_frame_untouched(drain):
    frame = pd.DataFrame({"x": np.float32([-999.99, 1]), "y": [-999.99, 1]})
    result = drain(frame_table(frame, ReadOptions(missing=("-999.99",))))
    assert result.columns == {"x": [None, 1], "y": [None, 1]}
    assert frame.notna().all().all()


def test_parquet(read):
    pl.DataFrame(DATA).write_parquet(file := io.BytesIO())
    assert read(file.getvalue()).columns == EXPECTED
    with pytest.raises(ValueError, match="not a whole Parquet file"):
        read(file.getvalue()[:-20])


def test_parquet_of_many_batches(read):
    pd.DataFrame({"x": range(20_000)}).to_parquet(file := io.BytesIO(), row_group_size=3000)
    assert read(file.getvalue(), size=777).columns == {"x": list(range(20_000))}


def test_json_lines_with_keys_in_any_order_or_absent(read):
    objects = [dict(zip(DATA, row, strict=True)) for row in ROWS[1:]]
    objects[1] = {key: value for key, value in reversed(objects[1].items()) if value is not None}
    assert read(json_lines(*objects)).columns == EXPECTED


def test_json_lines_report_a_late_key_and_a_half_written_line(read):
    result = read(json_lines(*[{"y": 1}] * SAMPLE_ROWS, {"y": 2, "new": 3}) + '{"y": 3')
    assert result.columns == {"y": [1] * SAMPLE_ROWS + [2]}
    assert "'new' in row 1001" in result.summary
    assert "last line was left unread" in result.summary


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"y": 1}\n{"y": \n{"y": 2}\n', "line 2: .* is not a JSON object"),
        ('[{"y": 1}, {"y": 2}]', "no array around them"),
        ('{"y": {"z": 1}}\n', "row 1, column 'y': .* not a single value"),
    ],
)
def test_broken_json_lines(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_sheet_with_a_title_a_margin_and_totals(read):
    rows = [["Plant 4"], [], *([None, *row] for row in ROWS), [None, "Total", 4.234, 3]]
    result = read(workbook(Notes=[["Exported by hand"]], Data=rows, More=[["z"], [1], [2]]))
    assert result.columns == EXPECTED
    assert "sheet 'Data' was read; pass `sheet` for Notes, More" in result.summary


def test_a_sheet_may_be_chosen(read):
    book = workbook(Data=ROWS, More=[["z"], [1], [2]])
    assert read(book, sheet="More").columns == {"z": [1, 2]}
    with pytest.raises(ValueError, match="no sheet 'more'; did you mean 'More'"):
        read(book, sheet="more")
    with pytest.raises(ValueError, match="not a whole xlsx workbook"):
        read(book[:-50])


def test_a_sheets_true_numbers_ignore_the_decimal_mark_of_its_text(read):
    assert read(workbook(Data=[["x"], [1.234], ["2,5"]])).columns == {"x": [1.234, 2.5]}


def test_a_sheets_date_and_time_cells_make_one_stamp(read):
    sample = read(workbook(Data=[["d", "t"], [date(2024, 3, 1), time(6, 30)]])).table.sample
    form = StampFormat.decide(sample, ("d", "t"))
    assert form.render(form.parse(sample).instants[0]) == "2024-03-01 06:30:00"
