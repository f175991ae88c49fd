from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forecast_support import INPUTS, TIME, demand, forecast, shops, steps
from stream_support import driftline, read_rows, saved

import driftline as dl


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_rows_are_the_librarys_forecast_under_the_same_options():
    frame = demand()
    options = "--lags 1,7 --seasons 7 --min 48 --max 99 --seed 3 --level 0.8 --quantiles 0.25"
    forecast(frame, *TIME, *options.split(), "--out", "out.csv")
    model = dl.Forecaster(lags=[1, 7], seasons=7, bounds=(48, 99), seed=3, effort="fast")
    model.learn_many(frame["y"])
    expected = [
        [step.mean, step.std, *step.interval(0.8), step.quantile(0.25)]
        for step in model.forecast_dist(5)
    ]
    rows = read_rows("out.csv")
    assert list(rows) == ["day", "origin", "step", "mean", "std", "lower", "upper", "q0.25"]
    assert rows.iloc[:, 3:].to_numpy().tolist() == expected
    assert rows["day"].tolist() == [f"2024-04-0{day}" for day in range(4, 9)]
    assert set(rows["origin"]) == {"2024-04-03"}


def test_future_inputs_are_the_trailing_rows():
    frame = demand(future=7)
    model = dl.Forecaster(seasons=7, effort="fast")
    model.learn_many(frame["y"][:80], frame[["price", "offer"]][:80])
    expected = model.forecast(5, frame[["price", "offer"]][80:])
    assert steps(frame, *TIME, *INPUTS)["mean"].tolist() == expected


def test_other_columns_are_not_inputs_unless_named():
    assert steps(demand(), *TIME).equals(steps(demand()[["day", "y"]], *TIME))


def test_empty_trailing_targets_do_not_move_the_origin():
    assert steps(demand(future=3), *TIME).equals(steps(demand(), *TIME))
    text = driftline("forecast", saved(demand(future=3), "in.csv"), "--target=y", "--horizon=5").out
    assert "5 steps after the last known value, in row 80" in text
    assert "3 rows after the last known value, taken as steps ahead" in text


def test_the_printed_parts_leave_out_those_that_are_all_zero():
    options = (*TIME, "--target=y", "--horizon=5", "--parts", "--out=out.csv")
    text = driftline("forecast", saved(demand(), "in.csv"), *options).out
    headings = next(line for line in text.splitlines() if line.startswith("day")).split()
    assert headings[headings.index("upper") + 1 :] == ["trend", "weekly", "other"]
    assert (read_rows("out.csv")["daily"] == 0).all()


def test_many_series_without_an_output_say_how_to_see_their_steps():
    call = ("forecast", saved(shops(), "in.csv"), *TIME, "--target=y", "--horizon=5", "--by=shop")
    assert "pass --out FILE" in driftline(*call).out
    assert "--out" not in driftline(*call, "--out=out.csv").out


def test_a_gap_in_the_grid_is_missing_values():
    frame = demand()
    blanked = frame.assign(y=frame["y"].mask(frame.index.isin(range(60, 70))))
    with_gap = forecast(frame.drop(range(60, 70)), *TIME).summary
    assert with_gap["forecast"] == forecast(blanked, *TIME).summary["forecast"]
    assert (with_gap["learned"], with_gap["missing"]) == (70, 10)


@pytest.mark.parametrize(
    ("freq", "rows", "seasons", "later"),
    [
        ("h", 60, [24], [168]),
        ("h", 336, [24, 168], []),
        ("D", 20, [7], [365.2425]),
        ("MS", 24, [12], []),
        ("QE", 12, [4], []),
        ("YS", 12, [], []),
    ],
)
def test_seasons_and_stamps_follow_the_clock(freq, rows, seasons, later):
    frame = demand(rows, future=5, freq=freq)
    summary = forecast(frame[:rows], *TIME).summary
    assert (summary["seasons"], summary["later_seasons"]) == (seasons, later)
    assert [pd.Timestamp(row["day"]) for row in summary["forecast"]] == frame["day"][rows:].tolist()


def test_a_date_and_a_time_of_day_stay_two_columns():
    frame = demand(48, freq="h")
    frame = frame.assign(date=frame["day"].dt.date, clock=frame["day"].dt.time)
    first = steps(frame, "--time", "clock,date").iloc[0]
    assert (first["date"], first["clock"]) == ("2024-01-17", "00:00:00")


def test_a_numeric_clock_goes_on_by_its_step():
    frame = demand(20).assign(day=np.arange(20) / 2)
    assert steps(frame, *TIME)["day"].tolist() == ["10", "10.5", "11", "11.5", "12"]


def test_a_repeated_stamp_keeps_its_first_value_and_is_reported():
    frame = demand()
    outcome = forecast(pd.concat([frame, frame[-1:].assign(y=999)]), *TIME)
    assert outcome.summary["forecast"] == forecast(frame, *TIME).summary["forecast"]
    assert "already had one: 1" in outcome.err


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (demand(1), TIME, "a single time does not tell the step; pass --step"),
        (demand(400, freq="h"), (*TIME, "--step", "1s"), "--step 1s makes 1,436,001 empty steps"),
        (demand(), (*TIME, "--holidays", "Narnia"), "--holidays Narnia is no known country"),
        (demand(), (*TIME, "--holidays", "DE-XY"), "DE has no part 'XY'"),
        (demand(), ("--holidays", "US"), "--holidays needs --time"),
        (demand(), ("--rollup",), "--rollup needs --by"),
        (demand(0, future=20), (), "it has 0"),
        (demand(0), (), "no rows"),
        (demand(future=3), (*TIME, *INPUTS), "found 3, so add 2 more, from 2024-04-07"),
        (demand(future=6).drop(81), (*TIME, *INPUTS), "add 1 more, from 2024-04-05"),
        (demand(), INPUTS, "needs 5 rows after the last known 'y'"),
        (shops(), TIME, "or --by if they are several series"),
        (demand().assign(day=[*range(78), 10**9, 10**9 + 1]), TIME, "beyond the limit of 100,000"),
        (demand(), ("--horizon", 0), "--horizon must be at least 1"),
        (demand(), ("--seasons", "1"), "--seasons must be at least 2"),
        (demand(), ("--seasons", "weekly"), "--seasons takes numbers"),
        (shops(rows=0, future=4), ("--by", "shop"), "no series can be forecast"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(frame, options, words):
    outcome = forecast(frame, *options, "--out", "out.csv", "--state", "state", status=2)
    assert words in outcome.err
    assert not outcome.out and not Path("out.csv").exists() and not Path("state").exists()


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (demand(20, freq="MS"), TIME, "a season of 12 steps is best learned from 24 values"),
        (demand(), ("--horizon", 81), "--horizon 81 is best learned from 81 values"),
        (demand(1), (), "and it has 1"),
    ],
)
def test_a_short_series_gets_a_forecast_and_a_warning(frame, options, words):
    outcome = forecast(frame, *options)
    assert words in outcome.err
    assert all(row["lower"] < row["mean"] < row["upper"] for row in outcome.summary["forecast"])


def test_the_total_is_as_wide_as_the_sums_of_the_models_paths():
    walk = demand(200).assign(y=np.random.default_rng(0).normal(size=200).cumsum())
    summary = forecast(walk, "--horizon", 20, "--level", 0.8, "--state", "state").summary
    total, sums = summary["total"], dl.load("state").paths(20, count=4000, seed=5).sum(axis=1)
    assert total["mean"] == pytest.approx(sum(row["mean"] for row in summary["forecast"]))
    # The share of 4,000 paths between two quantiles of 1,000 others has a deviation of 0.014.
    inside = (total["lower"] <= sums) & (sums <= total["upper"])
    assert inside.mean() == pytest.approx(0.8, abs=3 * 0.014)


def test_seasons_none_lifts_the_clocks_demand():
    assert forecast(demand(13), *TIME, "--seasons", "none").summary["seasons"] == []


@pytest.mark.parametrize("workers", [1, 2])
def test_each_series_of_a_fleet_is_forecast_as_if_alone(workers):
    frame = shops(future=5)
    short = demand(4).assign(shop="new")
    options = (*TIME, *INPUTS, "--backtest")
    fleet = ("--by", "shop", "--workers", workers, "--max-memory", 1, "--out", "out.csv")
    outcome = forecast(pd.concat([short, frame]), *options, *fleet, status=2)
    assert "series 'new': --horizon 5 needs 5 rows" in outcome.err
    rows, ratios = read_rows("out.csv"), [each["ratio"] for each in outcome.summary["worst"]]
    assert len(rows) == 15 and len(ratios) == 3 and ratios == sorted(ratios, reverse=True)
    for key, own in rows.groupby("shop"):
        alone = steps(frame[frame["shop"] == key], *options)
        assert own.drop(columns="shop").reset_index(drop=True).equals(alone)


@pytest.mark.parametrize("options", [("--by", "shop", "--backtest", *TIME), ("--horizon", 1)])
def test_the_summary_and_the_plot_can_be_shown(options):
    fixed = ("--target", "y", "--horizon", 14, "--plot", "fan.svg", "--out", "-")
    outcome = driftline("forecast", saved(shops(rows=60), "in.csv"), *fixed, *options)
    assert outcome.status == 0 and "mean,std,lower,upper" in outcome.out.splitlines()[0]
    assert ("seasonal naive RMSE" in outcome.err) == ("--backtest" in options)
    drawing = Path("fan.svg").read_text()
    assert "90% interval" in drawing and ("Backtest" in drawing) == ("--backtest" in options)
