"""Keys, categories, periods and indexes of typed sources."""

import subprocess
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from driftline.tables.opening import frame_table, open_table

KEYS = [123456789012345678, 123456789012345679]


@pytest.fixture(params=["frame", "Parquet"])
def opened(request, tmp_path):
    def opened(frame):
        if request.param == "frame":
            return frame_table(frame)
        write = frame.to_parquet if isinstance(frame, pd.DataFrame) else frame.write_parquet
        write(tmp_path / "t.parquet")
        with open_table(tmp_path / "t.parquet") as table:
            return table

    return opened


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"key": pd.array([*KEYS, None], "Int64")}),
        pd.DataFrame({"key": [*map(Decimal, KEYS), None]}),
        pl.DataFrame({"key": [*KEYS, None]}),
        pl.DataFrame({"key": pl.Series([*KEYS, None]).cast(pl.Decimal(20, 0))}),
    ],
)
def test_long_keys_never_pass_through_a_float(opened, frame):
    assert opened(frame).sample.cells("key") == [*map(str, KEYS), ""]


@pytest.mark.parametrize("levels", [[1, 2, 1], ["01", "02", "01"]])
def test_categories_of_digits_stay_categories(opened, levels):
    table = opened(pd.DataFrame({"shop": pd.Categorical(levels), "y": [1, 2, 3]}))
    assert table.format.kinds == {"shop": "text", "y": "number"}
    assert table.sample.texts("shop") == list(map(str, levels))


@pytest.mark.parametrize("freq", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "15min"])
def test_a_period_stands_for_its_start(opened, freq):
    periods = pd.period_range("1969-11-05", periods=5, freq=freq, name="when")
    table = opened(pd.DataFrame({"y": range(5)}, periods))
    assert list(pd.to_datetime(table.sample.cells("when"))) == list(periods.start_time)


def test_the_levels_of_an_index_can_be_named_but_are_set_apart(opened):
    index = pd.MultiIndex.from_product([["a", "b"], [date(2024, 1, 1)]], names=["shop", "day"])
    table = opened(pd.DataFrame({"y": [1, 2]}, index))
    assert table.indexes == ("shop", "day")
    assert table.sample.cells("day") == ["2024-01-01"] * 2


def test_a_filtered_index_is_no_ordinary_column(opened):
    table = opened(pd.DataFrame({"y": np.arange(9.0)}).iloc[[0, 1, 5]])
    assert set(table.columns) - set(table.indexes) == {"y"}


@pytest.mark.parametrize("dtype", [object, "timestamp[ns][pyarrow]", "date32[pyarrow]"])
def test_an_unnamed_index_of_times_is_a_column(dtype):
    index = pd.Index([date(2024, 1, 1), date(2024, 1, 2)]).astype(dtype)
    table = frame_table(pd.DataFrame({"y": [1, 2]}, index))
    assert [cell[:10] for cell in table.sample.cells("index")] == ["2024-01-01", "2024-01-02"]


def test_a_lazy_frame_is_collected():
    assert frame_table(pl.LazyFrame({"y": [1, 2]})).sample.numbers("y").tolist() == [1, 2]


def test_the_end_of_time_in_a_zone(opened):
    never = np.array(["9999-12-31T23:59:59", "2024-01-01"], "datetime64[us]")
    frame = pl.DataFrame({"until": never}).with_columns(
        pl.col("until").dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Rome")
    )
    cells = opened(frame).sample.cells("until")
    assert cells == ["9999-12-31T23:59:59+00:00", "2024-01-01T01:00:00+01:00"]


def test_nanoseconds_and_periods_need_no_pandas(tmp_path):
    table = pa.Table.from_pandas(
        pd.DataFrame({"month": pd.period_range("2024-03", periods=1, freq="M")})
    )
    for kind in (pa.timestamp("ns", "UTC"), pa.duration("ns"), pa.time64("ns")):
        table = table.append_column(str(kind), pa.array([1_000_001_001], kind))
    pq.write_table(table, tmp_path / "t.parquet")
    program = """
import sys
class NoPandas:
    def find_spec(self, name, *rest):
        if name == "pandas":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoPandas())
from driftline.tables.opening import open_table
with open_table(sys.argv[1]) as table:
    print(*(table.sample.cells(name)[0] for name in table.columns))
"""
    command = [sys.executable, "-c", program, tmp_path / "t.parquet"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.split() == [
        "2024-03-01",
        "1970-01-01T00:00:01.000001+00:00",
        "0:00:01.000001",
        "00:00:01.000001",
    ]
