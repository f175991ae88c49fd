"""Tables as people have them, through the commands and the frame functions."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from stream_support import driftline, plant, predict, read_rows, refusal, saved

import driftline as dl

TABLES = Path(__file__).parent.parent / "fixtures" / "tables"


def forecast(command):
    name, *options = command.split()
    fixed = ("--horizon", 2, "--effort", "fast", "--json")
    outcome = driftline("forecast", TABLES / name, *options, *fixed)
    assert outcome.status == 0, outcome.err
    return outcome.summary


@pytest.mark.parametrize(
    ("command", "times", "least", "most"),
    [
        ("newest_first.csv --target Close --time Date", ["2024-05-01", "2024-05-02"], 98, 104),
        (
            "receipts.csv --target amount --time day --aggregate sum",
            ["2024-05-01", "2024-05-02"],
            90,
            115,
        ),
        (
            "hourly_then_raw.csv --target y --time t --aggregate mean",
            ["2024-05-05 12:00:00+00:00", "2024-05-05 13:00:00+00:00"],
            20,
            22,
        ),
        ("week_yyyyww.csv --target orders --time week", ["202352", "202401"], 65, 75),
        ("week_iso.csv --target orders --time week", ["2023-W52", "2024-W01"], 65, 75),
        ("month_name_year.csv --target sold --time month", ["2021-01-01", "2021-02-01"], 47, 53),
        ("year_month_columns.csv --target sold --time year,month", ["2021", "2021"], 47, 53),
        (
            "interval_stamps.csv --target Load --time Period",
            ["2024-02-10 00:00:00", "2024-02-10 01:00:00"],
            485,
            515,
        ),
        ("suffix_km.csv --target Volume --time Date", ["2024-02-11", "2024-02-12"], 5e5, 2.5e6),
    ],
)
def test_an_offices_table_is_forecast_as_it_came(command, times, least, most):
    summary = forecast(command)
    assert [next(iter(row.values())) for row in summary["forecast"]] == times
    assert least < summary["forecast"][0]["mean"] < most
    assert summary["repeated"] == 0


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("newest_first.csv --target Close", "run backwards"),
        ("receipts.csv --target amount --time day --step 1d", "--aggregate"),
    ],
)
def test_a_warning_says_what_the_table_needs(command, advice):
    assert any(advice in warning for warning in forecast(command)["warnings"])


def test_years_across_give_a_series_for_each_row():
    summary = forecast("years_across.csv --target value --wide --by Area")
    assert (summary["series"], summary["learned"]) == (20, 600)


def as_tags(frame):
    return frame.melt("when", var_name="tag").sort_values("when", kind="stable")


@pytest.mark.parametrize(
    ("reshape", "options"),
    [
        (lambda frame: frame[::-1], ()),
        (lambda frame: frame.sample(frac=1, random_state=0), ("--sort",)),
        (as_tags, ("--long", "tag,value")),
        (
            lambda frame: pd.concat([frame, frame]),
            ("--sort", "--aggregate", "mean", "--step", "1h"),
        ),
    ],
)
def test_any_shape_gives_the_clean_tables_predictions(tmp_path, reshape, options):
    outputs = []
    for frame, own in ((plant(), ()), (reshape(plant()), options)):
        step = ("--step", "1h") * ("--step" in options and not own)
        out = tmp_path / "out.csv"
        predict(saved(frame, tmp_path / "in.csv"), "--time", "when", *own, *step, "--out", out)
        outputs.append(read_rows(out).drop(columns="when"))
    pd.testing.assert_frame_equal(*outputs, check_exact=True)


@pytest.mark.parametrize("grows", [False, True])
@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (plant(300, freq="17min"), ("--aggregate", "sum", "--step", "1h")),
        (as_tags(plant(100)).drop(range(110, 190, 2)), ("--long", "tag,value")),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, frame, options, grows):
    def run(name, ends):
        out, state = tmp_path / f"{name}.csv", tmp_path / f"{name}.state"
        for start, end in zip([0, *ends], ends, strict=False):
            source = saved(frame[0 if grows else start : end], tmp_path / "in.csv")
            predict(source, "--time", "when", *options, "--state", state, "--out", out, "--append")
        return out.read_text()

    assert run("parts", [3, 50, 51, 122, len(frame)]) == run("whole", [len(frame)])


def test_a_state_keeps_the_shape_and_refuses_another(tmp_path):
    source, state = saved(plant(48), tmp_path / "in.csv"), ("--state", tmp_path / "a.state")
    predict(source, "--time", "when", "--aggregate", "sum", "--step", "12h", *state)
    assert predict(saved(plant(96), source), *state).summary["rows"] == 4
    assert "made with --aggregate sum, not --aggregate max" in refusal(
        source, "--aggregate", "max", *state
    )


@pytest.mark.parametrize(
    "library", [pd.DataFrame, pl.from_pandas, lambda rows: pl.from_pandas(rows).lazy()]
)
def test_a_reshaped_frame_keeps_the_types_of_its_times_and_keys(library):
    hours = pd.date_range("2024-03-01", periods=24 * 40, freq="h", tz="Europe/Rome")
    frame = library(pd.DataFrame({"t": hours, "shop": 7, "y": np.arange(len(hours)) % 5}))
    options = {"target": "y", "time": "t", "by": "shop", "aggregate": "sum", "step": "1d"}
    days = pd.date_range("2024-03-01", periods=43, freq="D", tz="Europe/Rome")
    with pytest.warns(UserWarning, match="the rows end early in the last step"):
        rows = dl.run_table(frame, effort="fast", **options)
        ahead = dl.forecast_table(frame, horizon=2, effort="fast", **options)
    assert list(rows["t"]) + list(ahead["t"]) == list(days)
    assert set(rows["shop"]) == set(ahead["shop"]) == {7}


def test_a_sorted_frame_keeps_its_index():
    frame = plant(40).sample(frac=1, random_state=0)
    rows = dl.run_table(frame, "y", time="when", sort=True, effort="fast")
    assert list(rows.index) == list(range(40))
    assert rows["actual"].equals(frame["y"].sort_index())


def test_a_wide_frame_with_its_keys_in_the_index():
    months = pd.period_range("2020-01", periods=36, freq="M")
    frame = pd.DataFrame(
        [np.arange(36.0), np.arange(36.0) + 50], pd.Index([1, 2], name="shop"), months
    )
    rows = dl.forecast_table(frame, "value", wide=True, by="shop", horizon=1, effort="fast")
    assert rows[["shop", "time"]].to_numpy().tolist() == [[1, "2023-01-01"], [2, "2023-01-01"]]


def test_a_key_and_weeks_in_an_index():
    weeks = pd.period_range("2024-01-01", periods=110, freq="W")
    index = pd.MultiIndex.from_product([["a", "b"], weeks], names=["shop", "week"])
    frame = pd.DataFrame({"y": np.sin(np.arange(220.0))}, index)
    rows = dl.run_table(frame, "y", time="week", by="shop", effort="fast")
    assert rows.index.equals(index)
    ahead = dl.forecast_table(frame, "y", time="week", by="shop", horizon=1, effort="fast")
    assert list(ahead["week"]) == [weeks[-1] + 1] * 2


def test_a_filtered_index_in_parquet_is_no_feature(tmp_path):
    plant().query("flow > 0").to_parquet(tmp_path / "in.parquet")
    for options in ((), ("--ignore", "__index_level_0__")):
        summary = predict(tmp_path / "in.parquet", "--time", "when", *options).summary
        assert summary["features"] == ["flow", "heat"]
