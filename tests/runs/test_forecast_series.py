"""Forecasts that go on from a state."""

from pathlib import Path

import pandas as pd
import pytest
from forecast_support import INPUTS, TIME, demand, forecast, shops, steps
from stream_support import driftline, read_rows

import driftline as dl
from driftline.streams.fleets import store
from driftline.streams.forecasts import job

STATE = ("--state", "state")
APPEND = (*STATE, "--out", "out.csv", "--append")
CLOCKS = pytest.mark.parametrize("clock", [TIME, ()], ids=["stamps", "rows"])


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outcome_of(frame, *options):
    summary = forecast(frame, *options).summary
    return summary["forecast"], summary["backtest"], summary["seasons"]


@CLOCKS
def test_future_rows_are_learned_once_filled_in_with_their_revised_inputs(clock):
    options = (*clock, *INPUTS, "--backtest")
    for known in (20, 23, 50):
        early = demand(known, future=6)
        early.loc[known:, ["price", "offer"]] = 9.0, "guess"
        forecast(early, *options, *STATE)
        assert dl.load("state").rows_learned == known
    final = demand(70, future=5)
    assert outcome_of(final, *STATE) == outcome_of(final, *options)


@CLOCKS
def test_a_table_of_only_the_latest_rows_takes_the_place_of_the_future_rows(clock):
    forecast(demand(40, future=5), *clock, *INPUTS, *STATE)
    final = demand(43, future=5)
    assert outcome_of(final[40:], *STATE) == outcome_of(final, *clock, *INPUTS)


@CLOCKS
def test_a_table_with_fewer_future_rows_is_not_learned_again(clock):
    forecast(demand(40, future=20), *clock, *INPUTS, *STATE)
    for known in (42, 70):
        table = demand(known, future=5)
        assert outcome_of(table, *STATE) == outcome_of(table, *clock, *INPUTS)


@CLOCKS
def test_trailing_rows_that_stay_empty_become_missing_values(clock):
    frame = demand()
    frame.loc[40:42, "y"] = None
    forecast(frame[:43], *clock, *STATE)
    assert outcome_of(frame[43:], *STATE) == outcome_of(frame, *clock)


def test_a_season_that_joins_later_gives_the_numbers_of_an_unbroken_run():
    frame, options = demand(400, freq="h"), (*TIME, "--backtest")
    seasons = [outcome_of(frame[:end], *options, *STATE)[2] for end in (50, 335, 337)]
    assert seasons == [[24], [24], [24, 168]]
    assert outcome_of(frame, *STATE) == outcome_of(frame, *options)


def test_the_horizon_may_change_but_not_the_seasons():
    forecast(demand(), *TIME, "--backtest", *STATE)
    assert steps(demand(), "--horizon", 9, *STATE).equals(steps(demand(), *TIME, "--horizon", 9))
    refusal = forecast(demand(), "--seasons", "none", *STATE, status=2).err
    assert "made with no --seasons, not --seasons none" in refusal


def test_append_adds_each_origin_once():
    frame = shops()
    for table in (frame[:90], frame[:90], frame[:91]):
        forecast(table, *TIME, "--by", "shop", *APPEND)
    origins = read_rows("out.csv").groupby(["shop", "origin"]).size()
    assert origins.tolist() == [5] * 4 and len(origins["a"]) == 2


@pytest.mark.parametrize("options", [APPEND, APPEND[:-1]], ids=["append", "replace"])
@pytest.mark.parametrize("survived", [0, 1])
def test_a_failed_save_loses_and_doubles_no_forecast(monkeypatch, options, survived):
    forecast(demand(40), *TIME, *options)
    saves, write = iter(range(9)), store.write_state

    def fail(*arguments):
        if next(saves) >= survived:
            raise OSError("the disk is full")
        write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(store, "write_state", fail)
        forecast(demand(41), *options, "--save-every", 0, status=1)
    forecast(demand(41), *options)
    expected = ["2024-02-23"] * 5 * ("--append" in options) + ["2024-02-24"] * 5
    assert read_rows("out.csv")["origin"].tolist() == expected


def test_the_state_can_be_inspected_and_loaded():
    summary = forecast(demand(future=2), *TIME, "--backtest", *STATE).summary
    described = driftline("inspect", "state", "--json").summary
    for name in ("seasons", "origin", "open", "learned", "backtest", "step"):
        assert described[name] == summary[name]
    assert "2024-04-03, the last known value" in driftline("inspect", "state").out
    assert dl.load("state").forecast(5) == [row["mean"] for row in summary["forecast"]]
    assert (
        "written by driftline forecast" in driftline("predict", "in.csv", "--target=y", *STATE).err
    )


def test_a_fleets_state_can_be_inspected():
    forecast(shops(), *TIME, "--by", "shop", *STATE)
    assert "120 read in 3 series, 120 learned" in driftline("inspect", "state").out
    assert driftline("inspect", "state", "--key", "b", "--json").summary["seasons"] == [7]


@CLOCKS
@pytest.mark.parametrize("inputs", [(), INPUTS], ids=["alone", "inputs"])
def test_values_filled_in_before_the_origin_give_the_numbers_of_an_unbroken_run(clock, inputs):
    options, empty = (*clock, *inputs, "--backtest"), [0, 25, 26, 38]

    def table(known):
        frame = demand(known, future=5)
        return frame.assign(y=frame["y"].mask(frame.index.isin(empty)))

    forecast(table(40), *options, *APPEND)
    for known, row in ((40, 26), (45, 0), (50, 38), (50, 25)):
        empty.remove(row)
        summary = forecast(table(known), *APPEND).summary
        assert (summary["back_filled"], summary["missing"]) == (1, 0)
        assert outcome_of(table(known), *STATE) == outcome_of(table(known), *options)
    assert len(read_rows("out.csv")) == 3 * 5
    assert store.read_head(Path("state"))["series"]["earlier"] is None


@CLOCKS
def test_an_empty_row_can_be_filled_in_only_while_it_is_recent(monkeypatch, clock):
    monkeypatch.setattr(job, "BACK_FILL_ROWS", 20)
    frame = demand(70, future=5)
    gappy = frame.assign(y=frame["y"].mask(frame.index.isin([25, 40, 41, 42])))
    for end in (30, 44, 50, 61):
        forecast(gappy[:end], *clock, *STATE)
    expected = frame.assign(y=frame["y"].mask(frame.index.isin([25, 40])))
    assert outcome_of(frame, *STATE) == outcome_of(expected, *clock)


def test_an_empty_row_in_the_past_is_not_replaced_as_future_rows_are():
    frame = demand(43, future=5)
    frame.loc[30, "y"] = None
    forecast(frame[:45].assign(y=frame["y"][:40]), *INPUTS, *STATE)
    assert outcome_of(frame[40:], *STATE) == outcome_of(frame, *INPUTS)


def test_a_state_takes_a_new_level_and_its_backtest_starts_again():
    forecast(demand(60), *TIME, "--backtest", *STATE)
    later, scores, _ = outcome_of(demand(70), "--level", 0.5, *STATE)
    whole, all_scores, _ = outcome_of(demand(70), *TIME, "--level", 0.5, "--backtest")
    assert later == whole and 0 < scores["origins"] < all_scores["origins"]


@pytest.mark.parametrize(
    ("start", "freq", "first"),
    [("03-29", "h", 40), ("10-25", "h", 30), ("10-12", "h", 352), ("09-01", "D", 50)],
)
def test_a_state_takes_a_time_zone_as_if_it_had_always_had_it(start, freq, first):
    zone, frame = ("--time-zone", "Europe/Rome"), demand(first + 30)
    times = pd.date_range(f"2024-{start}", periods=len(frame), freq=freq, tz="Europe/Rome")
    frame["day"] = times.tz_localize(None)
    early = frame[: first + 2].copy()
    early.loc[[first - 9, first, first + 1], "y"] = None
    forecast(early, *TIME, *APPEND)
    forecast(early, *zone, *APPEND)
    assert len(read_rows("out.csv")) == 5
    assert outcome_of(frame, *zone, *STATE) == outcome_of(frame, *TIME, *zone)
    assert "was made with" in forecast(frame, "--time-zone", "UTC", *STATE, status=2).err


def test_a_zone_that_would_move_the_seasons_is_refused():
    frame = demand(60, freq="h")
    frame["day"] = frame["day"].dt.tz_localize("Europe/London")
    forecast(frame, *TIME, *STATE)
    assert "another hour" in forecast(frame, "--time-zone", "Europe/Rome", *STATE, status=2).err
    forecast(frame, "--time-zone", "Europe/London", *STATE)
