from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from stream_support import fleet, plant, predict, read_rows, saved

import driftline as dl


def test_a_frame_gives_the_commands_rows_and_keeps_its_index(tmp_path):
    frame = fleet()
    frame.index = [f"r{i}" for i in reversed(range(len(frame)))]
    options = (
        "--time",
        "when",
        "--by",
        "site",
        "--lags",
        "2,3",
        "--delay",
        "2h",
        "--quantiles",
        "0.5",
    )
    outcome = predict(saved(frame, tmp_path / "in.csv"), *options, "--out", tmp_path / "out.csv")
    rows, summary = dl.run_table(
        frame,
        "y",
        time="when",
        by="site",
        lags=[2, 3],
        delay=timedelta(hours=2),
        quantiles=[0.5],
        return_summary=True,
    )
    assert_frame_equal(
        rows, read_rows(tmp_path / "out.csv").set_axis(frame.index), check_exact=True
    )
    assert summary["rmse"] == outcome.summary["rmse"]


def test_polars_gives_polars_with_the_same_numbers_and_its_own_types():
    frame = plant().assign(when=lambda frame: pd.to_datetime(frame["when"]))
    native = pl.DataFrame({name: frame[name].to_numpy() for name in frame})
    rows = dl.run_table(native, target="y", time="when")
    assert rows["when"].equals(native["when"])
    assert_array_equal(rows["mean"], dl.run_table(frame, target="y", time="when")["mean"])


def test_a_datetime_index_can_be_the_clock():
    frame = plant()
    indexed = frame.set_index(pd.to_datetime(frame["when"])).drop(columns="when")
    rows = dl.run_table(indexed, "y", time="when")
    assert rows.index.equals(indexed.index)
    assert_array_equal(rows["mean"], dl.run_table(frame, "y", time="when")["mean"])


def test_a_state_leaves_out_the_rows_that_it_has_answered(tmp_path):
    frame, state = plant(), tmp_path / "state"
    dl.run_table(frame[:70], "y", time="when", lags=1, state=state)
    rest = dl.run_table(frame, "y", state=state)
    assert_frame_equal(rest, dl.run_table(frame, "y", time="when", lags=1)[70:], check_exact=True)
    none = dl.run_table(frame, "y", state=state)
    assert len(none) == 0 and list(none) == list(rest)


def test_columns_may_be_numbered():
    frame = plant()[["flow", "y"]]
    numbered = dl.run_table(pd.DataFrame(frame.to_numpy()), target=1, features=0)
    assert_array_equal(numbered["mean"], dl.run_table(frame, "y")["mean"])


def test_warnings_and_bad_series_are_python_warnings():
    frame = fleet().astype({"flow": object}).assign(copy=lambda frame: frame["y"])
    frame.loc[31, "flow"] = "seized"
    with pytest.warns(UserWarning) as caught:
        rows = dl.run_table(frame, "y", time="when", by="site")
    assert ["gives the target away" in str(w.message) for w in caught] == [True, False]
    assert "series 'b': the frame, row 32, column 'flow'" in str(caught[1].message)
    assert np.flatnonzero(rows["mean"].isna()).tolist() == [31]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"lags": [1.5]}, TypeError),
        ({"level": 90}, ValueError),
        ({"bounds": (1, 0)}, ValueError),
        ({"by": ["flow", 1.5]}, TypeError),
    ],
)
def test_bad_arguments_are_refused(options, error):
    with pytest.raises(error):
        dl.run_table(plant(), "y", **options)
