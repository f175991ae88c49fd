"""What reaches the model, and when, against the library driven by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from stream_support import plant

import driftline as dl
from driftline.models import late
from driftline.models.row_by_row import RowByRow
from driftline.runs.intake import batching

PREDICTION = ["mean", "std", "lower", "upper", "noise", "drift"]
INPUTS = ["flow", "heat"]


def untidy_plant(rows=200):
    """With gaps, equal stamps, missing values and a category."""
    frame = plant(rows).drop(index=[20, 21, 22, 50]).reset_index(drop=True)
    frame.loc[[31, 32], "when"] = frame.loc[30, "when"]
    frame.loc[[5, 40, 41, *range(70, 150)], "y"] = np.nan
    frame.loc[[9, 60], "flow"] = np.nan
    return frame.assign(shift=np.where(frame.index % 3, "day", "night"))


@pytest.mark.parametrize(
    ("method", "model"), [("default", "Regressor"), ("bootstrap", "BootstrapRegressor")]
)
@pytest.mark.filterwarnings("ignore:.*beyond --min")
def test_a_plain_table_gives_the_librarys_trace(method, model):
    frame = plant().drop(columns="when")
    trace = getattr(dl, model)(seed=3, bounds=(8, None), false_alarm_rate=0.05).run(
        frame[INPUTS], frame["y"], level=0.8, quantiles=[0.1]
    )
    rows = dl.run_table(
        frame,
        "y",
        method=method,
        seed=3,
        bounds=(8, None),
        false_alarm_rate=0.05,
        level=0.8,
        quantiles=[0.1],
    )
    assert_frame_equal(rows.drop(columns="row"), trace.to_frame(), check_exact=True)


def test_lags_and_drift_count_steps_of_the_grid():
    whole = plant()
    kept = np.setdiff1d(whole.index, [20, 21, 22, 50])
    on_grid = whole["y"].where(whole.index.isin(kept))
    inputs = whole[INPUTS].assign(**{f"y[-{lag}]": on_grid.shift(lag) for lag in (1, 3)}).loc[kept]
    trace = dl.Regressor().run(inputs, whole["y"][kept], elapsed=np.diff(kept, prepend=-1))
    rows = dl.run_table(whole.loc[kept], "y", time="when", lags=[1, 3], calendar=False)
    assert_array_equal(rows["mean"], trace.mean)
    assert_array_equal(rows["upper"], trace.upper)


def test_a_delay_is_the_loop_that_one_would_write():
    frame, model, delay = plant(60).drop(columns="when"), dl.Regressor(), 4
    means, tickets = [], []
    for row in range(len(frame)):
        if row >= delay:
            due = frame[row - delay : row - delay + 1]
            late.settle(model, due[INPUTS], due["y"], tickets[row - delay], elapsed=0)
        trace, ticket = late.run_with_tickets(model, frame[INPUTS][row : row + 1], [np.nan])
        means.append(trace.mean[0])
        tickets.append(ticket)
    rows, summary = dl.run_table(frame, "y", delay=delay, return_summary=True)
    assert_array_equal(rows["mean"], means)
    assert (summary["learned"], summary["waiting"]) == (56, 4)
    assert summary["baseline"]["rmse"] == pytest.approx(
        np.sqrt((frame["y"].diff(delay) ** 2).mean())
    )


@pytest.mark.parametrize(
    ("row", "delay", "first_affected"),
    [
        (17, None, 18),
        (17, 1, 18),
        (10, 5, 15),
        (17, 5, 20),
        (17, "5h", 20),
        (10, "270min", 15),
        (30, 1, 33),
        (30, None, 31),
    ],
)
def test_a_target_matters_from_the_moment_it_is_known_and_no_sooner(row, delay, first_affected):
    frame = untidy_plant()[:60]
    changed = frame.assign(y=frame["y"] + (frame.index == row))
    before, after = (
        dl.run_table(each, "y", time="when", lags=[5, 6], delay=delay)[PREDICTION]
        for each in (frame, changed)
    )
    assert (before != after).any(axis=1).idxmax() == first_affected


def test_a_lag_shorter_than_a_timed_delay_stays_hidden():
    frame = plant(40)
    with pytest.warns(UserWarning, match="`lags=1` is never known in time"):
        rows = dl.run_table(frame, "y", time="when", lags=1, delay="3h")
    assert_frame_equal(rows, dl.run_table(frame, "y", time="when", delay="3h"), check_exact=True)


@pytest.mark.parametrize("delay", [None, 3, "2h"])
@pytest.mark.parametrize("block", [1, 7])
def test_blocks_change_no_number(monkeypatch, delay, block):
    options = {"time": "when", "lags": [3, 24], "delay": delay, "return_summary": True}
    whole, summary = dl.run_table(untidy_plant(), "y", **options)
    monkeypatch.setattr(batching, "_BLOCK_ROWS", block)
    rows, in_blocks = dl.run_table(untidy_plant(), "y", **options)
    assert_frame_equal(rows, whole, check_exact=True)
    assert in_blocks == summary


@pytest.mark.parametrize("delay", [None, 3])
def test_a_stream_cut_at_every_row_gives_the_same_numbers(tmp_path, delay):
    frame, options = untidy_plant()[:80], {"time": "when", "lags": [3, 4], "delay": delay}
    whole, summary = dl.run_table(frame, "y", **options, return_summary=True)
    runs = [
        dl.run_table(frame[:end], "y", **options, state=tmp_path / "state", return_summary=True)
        for end in range(1, len(frame) + 1)
    ]
    assert_frame_equal(pd.concat([rows for rows, _ in runs]), whole, check_exact=True)
    assert runs[-1][1]["total"].items() <= summary.items()


def test_calendar_terms_teach_the_weekend():
    frame = plant(500, freq="D")
    frame["y"] += 5 * (pd.to_datetime(frame["when"]).dt.day_of_week >= 5)
    errors = [
        (dl.run_table(frame, "y", time="when", calendar=calendar)["mean"] - frame["y"])[300:].std()
        for calendar in (True, False)
    ]
    assert errors[0] < 0.4 < errors[1]  # twice the noise


def test_an_offset_changes_the_calendar_but_not_the_grid():
    frame = plant(80)
    stamps = pd.date_range("2024-10-26", periods=80, freq="h", tz="Europe/Rome")
    written, naive, utc = (
        frame.assign(when=each.astype(str))
        for each in (stamps, stamps.tz_localize(None), stamps.tz_convert("UTC"))
    )

    def means(table, **options):
        return dl.run_table(table, "y", time="when", lags=24, **options)["mean"]

    assert_array_equal(means(written, calendar=False), means(frame, calendar=False))
    assert_array_equal(means(naive, time_zone="Europe/Rome"), means(written))
    assert not means(utc).equals(means(written))


def test_a_change_found_in_a_late_target_is_reported_once_it_is_known(monkeypatch):
    frame, settle = plant(80).drop(columns="when"), RowByRow.settle

    def find_change_in_row_30(self, x, target, *rest):
        settle(self, x, target, *rest)
        return target == frame["y"][30]

    monkeypatch.setattr(RowByRow, "settle", find_change_in_row_30)
    assert np.flatnonzero(dl.run_table(frame, "y", delay=20)["alarm"] == "change").tolist() == [50]


@pytest.mark.parametrize("late_values", [["x", "y"], [1.5, 2.5]])
def test_a_column_that_starts_after_the_sample_is_used(late_values):
    frame = plant(1400).drop(columns="when")
    on = np.random.default_rng(1).integers(2, size=len(frame)) * (frame.index >= 1100)
    frame["valve"] = pd.Series(np.array(late_values, object)[on]).where(frame.index >= 1100)
    frame["y"] += 3 * on
    assert (dl.run_table(frame, "y")["mean"] - frame["y"])[
        1300:
    ].std() < 0.75  # half of ignoring it
