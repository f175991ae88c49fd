"""`forecast_table`, the parts of a forecast, and keys of several columns."""

import datetime as dt
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from forecast_support import INPUTS, TIME, demand, forecast, shops, steps
from stream_support import driftline, read_rows, saved

import driftline as dl

FIXED = {"target": "y", "horizon": 5, "effort": "fast"}
LAW = ["mean", "std", "lower", "upper"]


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_frame_gets_the_commands_numbers_and_summary():
    frame, options = shops(future=5), {"time": "day", "by": "shop", "features": ["price", "offer"]}
    rows, summary = dl.forecast_table(frame, **FIXED, **options, backtest=True, return_summary=True)
    command = forecast(frame, *TIME, *INPUTS, "--by", "shop", "--backtest", "--out", "out.csv")
    written = read_rows("out.csv")
    assert list(rows) == list(written) and rows[LAW].equals(written[LAW])
    assert summary["backtest"] == command.summary["backtest"]


@pytest.mark.parametrize(
    "stamps",
    [
        pd.date_range("2024-01-01", periods=35, unit="ns"),
        pd.date_range("2024-03-29 20:00", periods=35, freq="h", tz="Europe/Rome"),
        pd.date_range("2024-02-29", periods=35, tz="Europe/Rome"),
        pd.date_range("2024-01-01", periods=35, tz="UTC"),
        pd.period_range("2020-01", periods=35, freq="M"),
        pd.period_range("2020-01-06", periods=35, freq="W"),
        pd.period_range("2010Q1", periods=35, freq="Q"),
        pd.Index(np.arange(35) * 2),
        pd.Index(np.arange(1990, 2025)),
        pd.Index(np.arange(35) / 4),
    ],
    ids=lambda stamps: str(stamps.dtype),
)
@pytest.mark.parametrize("as_index", [False, True])
@pytest.mark.filterwarnings("ignore:the series is short")
def test_times_keep_their_type(stamps, as_index):
    frame = demand(30).assign(day=stamps[:30])
    rows = dl.forecast_table(frame.set_index("day") if as_index else frame, **FIXED, time="day")
    assert pd.Index(rows["day"]).equals(stamps[30:]) and rows["day"].dtype == stamps.dtype
    assert rows["origin"].tolist() == [stamps[29]] * 5


@pytest.mark.parametrize("lazy", [False, True])
def test_polars_gets_polars_with_its_dates_and_keys(lazy):
    frame = pl.from_pandas(shops(keys=(7, 2**60 + 1))).with_columns(pl.col("day").cast(pl.Date))
    rows = dl.forecast_table(frame.lazy() if lazy else frame, **FIXED, time="day", by="shop")
    assert rows["shop"].to_list() == [7] * 5 + [2**60 + 1] * 5
    assert rows["day"][0] == dt.date(2024, 2, 24)


def test_a_frame_goes_on_from_a_state_and_forecasts_the_series_that_it_lacks():
    frame, options = shops(), {**FIXED, "time": "day", "by": "shop"}
    dl.forecast_table(frame[:-1], **options, state="state")
    assert dl.forecast_table(frame[-1:], **options, state="state").equals(
        dl.forecast_table(frame, **options)
    )


def test_warnings_and_bad_series_are_issued():
    frame = pd.concat([shops(), demand(4).assign(shop="new"), demand(1).assign(shop="newer")])
    with pytest.warns(UserWarning) as caught:
        rows = dl.forecast_table(frame, **FIXED, time="day", by="shop")
    short, refused = (str(warning.message) for warning in caught)
    assert "'new': the series is short" in short and "'newer': a single time" in refused
    assert set(rows["shop"]) == {"a", "b", "c", "new"}


def test_the_parts_sum_to_the_mean_and_find_their_causes():
    frame = demand(200, future=7)
    rows = steps(frame, *TIME, *INPUTS, "--horizon", 7, "--parts", "--plot", "parts.svg")
    parts = rows.loc[:, "trend":]
    assert parts.sum(axis=1).tolist() == pytest.approx(rows["mean"].tolist())
    assert parts["weekly"].tolist() == pytest.approx(
        5 * np.sin(2 * np.pi * np.arange(200, 207) / 7), abs=1
    )
    assert np.polyfit(frame["price"][200:], parts["input_price"], 1)[0] == pytest.approx(
        -4, abs=0.5
    )
    drawing = Path("parts.svg").read_text()
    assert "weekly" in drawing and "yearly" not in drawing


def branches():
    """Joined by a bare comma, the last two keys would be one."""
    pairs = [("east", "tea"), ("east", "jam"), ("a,b", "c"), ("a", "b,c")]
    parts = [demand(30, seed=n).assign(shop=a, item=b) for n, (a, b) in enumerate(pairs)]
    return pd.concat(parts, ignore_index=True)[["day", "shop", "item", "y"]]


def test_keys_of_several_columns_in_forecast_and_its_state():
    frame = branches()
    options = (*TIME, "--by", "shop, Item", "--state", "state", "--out", "out.csv")
    for table in (frame.drop(29), frame):
        assert forecast(table, *options).summary["series"] == 4
    rows = read_rows("out.csv")
    for (shop, item), own in rows.groupby(["shop", "item"]):
        alone = steps(frame[(frame["shop"] == shop) & (frame["item"] == item)], *TIME)
        assert own["mean"].tolist() == alone["mean"].tolist()
    assert driftline("inspect", "state", "--key", "east,jam", "--json").summary["learned"] == 30
    assert "--by shop,item" in forecast(frame, "--by", "shop", "--state", "state", status=2).err


def test_keys_of_several_columns_in_predict():
    frame = branches()
    rows = dl.run_table(frame, "y", time="day", by=["shop", "item"], effort="fast")
    assert rows[["shop", "item"]].equals(frame[["shop", "item"]])
    alone = dl.run_table(frame[90:][["day", "y"]], "y", time="day", effort="fast")
    assert rows["mean"][90:].equals(alone["mean"])


def test_a_header_that_matches_the_whole_text_wins():
    source = saved(branches().assign(**{"shop,item": "one"}).drop(columns="day"), "in.csv")
    assert forecast(source, "--by", "shop,item").summary["series"] == 1
    assert "no column 'itme'" in forecast(source, "--by", "shop,itme", status=2).err
