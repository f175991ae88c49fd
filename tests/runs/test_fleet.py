import signal
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from stream_support import driftline, fleet, plant, predict, read_rows, saved

import driftline as dl
from driftline.runs import driver, opening, stopping
from driftline.runs import fleet as fleets
from driftline.runs.forecasts import collection
from driftline.runs.intake import batching
from driftline.runs.run_options import RunOptions
from driftline.streams.fleets import database, store
from driftline.streams.fleets.store import open_fleet
from driftline.streams.job import Answer, Job
from driftline.tables.opening import ReadOptions

FLEET = ("--by", "site", "--time", "when")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_series_gives_what_it_gives_alone_whatever_the_others_are():
    daily, latecomer = plant(30, seed=7, freq="D"), plant(90, seed=8)[50:]
    frame = pd.concat([fleet(), daily.assign(site="daily"), latecomer.assign(site="late")])
    frame = frame.sort_values("when", kind="stable").reset_index(drop=True)
    options = {"time": "when", "lags": [2, 3], "delay": 2, "seed": 5}
    together = dl.run_table(frame, "y", by="site", **options)
    assert together["row"].tolist() == list(range(1, len(frame) + 1))
    for _, own in frame.groupby("site"):
        alone = dl.run_table(own.drop(columns="site"), "y", **options).drop(columns="row")
        assert_frame_equal(together.loc[own.index, alone.columns], alone, check_exact=True)


def test_threads_batches_and_spilling_change_no_byte(monkeypatch):
    source = saved(fleet(keys="abcdefghijkl", rows=30), "in.csv")
    first = predict(source, *FLEET, "--workers", "1", "--out", "one.csv").summary
    monkeypatch.setattr(batching, "_FLEET_BLOCK_ROWS", 50)
    monkeypatch.setattr(batching, "_ROWS_A_SERIES", 2)
    monkeypatch.setattr(driver, "_ROWS_A_PART", 7)
    for options in (
        ("--workers", "3"),
        ("--max-memory", "1"),
        ("--max-memory", "1", "--state", "state"),
    ):
        summary = predict(source, *FLEET, *options, "--out", "other.csv").summary
        assert Path("other.csv").read_bytes() == Path("one.csv").read_bytes()
        assert summary.items() >= first.items()


@pytest.mark.parametrize("command", [("predict",), ("forecast", "--horizon", 2)])
def test_a_run_opens_only_the_series_that_have_new_rows(monkeypatch, command):
    def run(rows):
        options = ("--target", "y", *FLEET, "--state", "state", "--out", "rows.csv", "--append")
        outcome = driftline(*command, saved(rows, "in.csv"), *options, "--json")
        assert outcome.status == 0, outcome.err
        return outcome.summary

    def restore(rows, number, *rest):
        opened.append(number)
        return restore_row(rows, number, *rest)

    frame, opened, restore_row = fleet(rows=20)[["when", "site", "y"]], [], store._restore_row
    run(frame[:-1])
    monkeypatch.setattr(collection, "MOST_DRAWN", 0)
    monkeypatch.setattr(store, "_restore_row", restore)
    summary = run(frame[-1:])
    assert opened == [2] and summary["series"] == summary.get("forecasts", 3) == 3
    assert read_rows("rows.csv")["site"].iloc[-1] == "c"


def test_a_key_that_looks_like_an_id_is_named_once():
    frame = plant(120).assign(site=[f"order-{number}" for number in range(120)])
    outcome = predict(saved(frame, "in.csv"), *FLEET)
    assert outcome.err.count("--by site looks like an id: it makes 120 series of 120 rows") == 1
    assert "looks like an id" not in predict(saved(fleet(rows=2), "in.csv"), *FLEET).err


@pytest.mark.parametrize(("grace", "advanced", "left"), [(0, 1, 30), (3600, 3, 0)])
def test_a_signal_leaves_a_long_batch_to_the_next_run(monkeypatch, grace, advanced, left):
    frame, calls, advance = fleet(rows=20), [], fleets._advance
    options = (*FLEET, "--workers", "1", "--state", "state", "--out", "rows.csv", "--append")
    predict(saved(frame[:30], "in.csv"), *options)

    def signalled(*arguments):
        calls.append(arguments)
        if len(calls) == 1:
            signal.raise_signal(signal.SIGTERM)
        return advance(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(stopping, "GRACE_SECONDS", grace)
        patch.setattr(fleets, "_advance", signalled)
        assert "stopped by SIGTERM" in predict(saved(frame, "in.csv"), *options, status=1).err
    assert len(calls) == advanced
    assert predict("in.csv", *options).summary["rows"] == left
    predict("in.csv", *FLEET, "--out", "whole.csv")
    assert Path("rows.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_work_that_cannot_end_within_the_grace_is_given_up_at_once(monkeypatch):
    monkeypatch.setattr(stopping, "GRACE_SECONDS", 3600)
    with (stop := stopping.Stop()).on_signals():
        stop.check(7200)
        signal.raise_signal(signal.SIGTERM)
    stop.check(60)
    with pytest.raises(InterruptedError):
        stop.check(7200)


def test_a_signal_cuts_the_writing_of_a_long_batch_short(monkeypatch):
    options = (*FLEET, "--state", "state", "--out", "rows.csv", "--append")
    frame, parts, write = fleet(rows=20), [], driver.Run.write
    predict(saved(frame[:30], "in.csv"), *options)

    def signalled(run, columns):
        write(run, columns)
        if len(columns["row"]):
            parts.append(len(columns["row"]))
            signal.raise_signal(signal.SIGTERM)

    with monkeypatch.context() as patch:
        patch.setattr(stopping, "GRACE_SECONDS", 0)
        patch.setattr(driver, "_ROWS_A_PART", 10)
        patch.setattr(driver.Run, "write", signalled)
        assert "stopped by SIGTERM" in predict(saved(frame, "in.csv"), *options, status=1).err
    assert parts == [10] and predict("in.csv", *options).summary["rows"] == 30
    predict("in.csv", *FLEET, "--out", "whole.csv")
    assert Path("rows.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_keys_stay_text_and_never_become_paths(tmp_path):
    keys = ("../x", "/tmp/x", "NA", "007", "7", "=1+1", "", "\x1b[31m")
    outcome = driftline(
        "predict",
        saved(fleet(keys, rows=5), "in.csv"),
        "--target",
        "y",
        *FLEET,
        "--state",
        "state",
        "--out",
        "out.csv",
    )
    assert "in 8 series" in outcome.out and "\x1b" not in outcome.out
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", "out.csv", "state"}
    assert ",'=1+1," in Path("out.csv").read_text()
    assert driftline("inspect", "state", "--key", "../x", "--json").summary["rows"] == 5


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("flow", "seized", "is not a number"),
        ("y", "1e200", "beyond the limit"),
        ("when", "2020-01-01 00:00", "goes back"),
        ("when", "soon", "cannot be read"),
    ],
)
def test_a_bad_row_is_reported_and_stops_nothing(column, cell, cause):
    frame = fleet().astype(object)
    predict(saved(frame.drop(index=100), "clean.csv"), *FLEET, "--out", "clean_out.csv")
    frame.loc[100, column] = cell
    options = (*FLEET, "--state", "state", "--out", "out.csv", "--append")
    outcome = predict(saved(frame[:130], "in.csv"), *options, status=2)
    assert f"series 'b', 1 row not predicted: in.csv, row 101, column '{column}'" in outcome.err
    assert cause in outcome.summary["bad_series"][0]["problem"]
    assert predict(saved(frame, "in.csv"), *options).summary["rows"] == 50
    rows = read_rows("out.csv")
    assert rows.loc[100, "site"] == "b" and rows.loc[100, ["mean", "missing"]].isna().all()
    assert rows["mean"].drop(index=100).tolist() == read_rows("clean_out.csv")["mean"].tolist()


def test_a_fault_in_most_series_uses_up_no_rows():
    frame = fleet().astype(object)
    frame.loc[30:, "flow"] = "seized"
    outcome = predict(saved(frame, "in.csv"), *FLEET, "--state", "state", status=2)
    assert "row 31, column 'flow'" in outcome.err
    assert (
        predict("in.csv", *FLEET, "--state", "state", "--missing", "seized").summary["learned"]
        == 180
    )


def test_the_summary_names_the_worst_series_first():
    frame = fleet(rows=200)
    walk = np.random.default_rng(0).normal(size=200).cumsum()
    frame.loc[frame["site"] == "b", "y"] = walk
    worst = predict(saved(frame, "in.csv"), *FLEET, "--plot", "fleet.png").summary["worst"]
    assert worst[0]["key"] == "b" and worst[0]["ratio"] > worst[1]["ratio"]
    assert Path("fleet.png").read_bytes().startswith(b"\x89PNG")


@dataclass
class Total:
    """A worker that is not a model: a running sum, which refuses negative targets."""

    value: float = 0.0
    bulk: np.ndarray = field(default_factory=lambda: np.zeros(1000))

    def advance(self, seen, new):
        if (new.targets < 0).any():
            raise ValueError("a negative target")
        sums = self.value + np.cumsum(new.targets)
        self.value = sums[-1]
        return Answer({"total": sums}, np.ones((len(new), 1)))

    def open_since(self):
        return None

    future_since = open_since

    def to_tree(self):
        return {"model": None, "value": self.value}


class TotalJob(Job):
    command, outputs, terms = "total", ("total",), ("rows",)

    def start(self, *, resumable):
        return Total()

    def restore(self, tree):
        return Total(tree["value"])


def test_the_driver_runs_any_job_and_outlives_a_worker_that_fails():
    frame = pd.DataFrame({"site": list("ababab"), "y": [1, 2, 3, -4, 5, 6]})
    operation = RunOptions(state=Path("state"))
    for end, totals in ((2, [1, 2]), (6, [4, np.nan, 9, np.nan])):
        with opening.open_run(
            TotalJob, {"target": "y", "by": "site"}, frame[:end], ReadOptions(), operation
        ) as run:
            (answers,) = run.answers()
            values = [value for _, value in run.fleet.visit(lambda series: series.value)]
        np.testing.assert_array_equal(answers["total"], totals)
    assert values == [9, 2]
    assert [account.problem for account in run.ledger.accounts] == [None, "a negative target"]


def test_a_lent_database_stays_as_it_is_through_a_commit():
    path, old, new = Path("state"), b"o" * 5_000_000, b"n" * 6_000_000
    with database.open_for_writing(path) as rows:
        for number in (0, 1):
            rows.write_row("series", number, old)
        rows.commit()
        with rows.lending():
            assert rows.lent_row(0) == database.IN_FILE
            rows.write_row("series", 0, new)
            rows.commit()
            assert database.read_lent(path, 0, "state") == old
            assert [rows.lent_row(0), rows.lent_row(1)] == [new, database.IN_FILE]
        with rows.lending():
            assert rows.lent_row(0) == database.IN_FILE
            assert database.read_lent(path, 0, "state") == new


def test_the_store_keeps_to_its_budget_and_saves_all_or_nothing():
    path, restore = Path("state"), TotalJob(target="y").restore
    with open_fleet(path, restore, budget=20_000) as kept:
        for value in (1.0, 2.0):
            for number in range(10):
                if value > 1:
                    kept.check_out(number)
                kept.check_in(number, Total(value))
            assert [number for number in range(10) if kept.is_resident(number)] == [8, 9]
            if value == 1:
                kept.save({})
    with open_fleet(path, restore, budget=20_000) as kept:
        assert [kept.check_out(number).value for number in range(10)] == [1.0] * 10
