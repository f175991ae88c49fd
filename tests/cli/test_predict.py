import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from stream_support import driftline, fleet, plant, predict, read_rows, refusal, saved

import driftline as dl

COLUMNS = "actual mean std lower upper noise drift tail alarm missing"


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return saved(plant(), "in.csv")


def test_the_summary_scores_the_rows_that_were_written(source):
    summary = predict(
        source, "--time", "when", "--quantiles", "0.1,0.5", "--out", "out.csv"
    ).summary
    rows = read_rows("out.csv")
    assert " ".join(rows) == f"row when {COLUMNS} q0.1 q0.5"
    assert rows["when"].equals(plant()["when"]) and rows["actual"].equals(plant()["y"])
    scored = rows[1:]
    assert (summary["rows"], summary["learned"], summary["scored"], summary["step"]) == (
        120,
        120,
        119,
        "1h",
    )
    assert summary["rmse"] == pytest.approx(
        np.sqrt(((scored["actual"] - scored["mean"]) ** 2).mean())
    )
    assert summary["coverage"] == scored["actual"].between(scored["lower"], scored["upper"]).mean()
    assert summary["baseline"]["rmse"] == pytest.approx(
        np.sqrt((rows["actual"].diff() ** 2).mean())
    )
    assert summary["crps"] < summary["baseline"]["crps"]


def test_the_summary_in_words_and_the_plot(source):
    outcome = driftline("predict", source, "--target", "y", "--plot", "plot.png")
    for words in (
        "separated by commas",
        "120 predicted",
        "repeat the last value",
        "matters most now",
    ):
        assert words in outcome.out
    assert "pass --time when" in outcome.err
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


def test_rows_on_standard_output_send_the_summary_to_standard_error(source):
    outcome = predict(source, "--ignore", "when", "--out", "-")
    assert len(outcome.out.splitlines()) == 121
    assert json.loads(outcome.err.splitlines()[-1])["rows"] == 120


def test_features_and_ignore_choose_the_columns():
    saved(plant().rename(columns={"heat": "heat, top"}), "in.csv")
    assert predict("in.csv", "--features", '"heat, top", flow').summary["features"] == [
        "heat, top",
        "flow",
    ]
    assert predict("in.csv", "--ignore", "flow").summary["features"] == ["heat, top"]


def test_bounds_hold_every_prediction(source):
    predict(source, "--min", "9", "--max", "11", "--out", "out.jsonl")
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert (min(row["lower"] for row in rows), max(row["upper"] for row in rows)) == (9, 11)


def test_alarms_reach_the_output_and_the_summary():
    frame = plant(600)
    frame.loc[550, "y"] += 30
    frame.loc[300:, "y"] += 3
    summary = predict(saved(frame, "in.csv"), "--out", "out.csv").summary
    alarms = read_rows("out.csv")["alarm"]
    assert alarms[550] == "outlier" and "change" in set(alarms[300:330])
    assert [summary["outliers"], summary["changes"]] == [
        (alarms == name).sum() for name in ("outlier", "change")
    ]
    assert predict("in.csv", "--false-alarm-rate", "0.1").summary["outliers"] > summary["outliers"]


def test_a_copied_column_cannot_take_an_outputs_name():
    predict(
        saved(plant().rename(columns={"when": "row"}), "in.csv"),
        "--time",
        "row",
        "--out",
        "out.csv",
    )
    assert list(read_rows("out.csv"))[:3] == ["row", "row_input", "actual"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--target flw", "--target: in.csv has no column 'flw'; did you mean 'flow'?"),
        ("--features heet", "did you mean 'heat'?"),
        ("--ignore zzz", "it has when, flow, heat, y"),
        ("--features y", "named in both --target and --features"),
        ("--features when", "name it in --time"),
        ("--target when", "row 1, column 'when': the target must be a number"),
        ("--time flow", "column 'flow': the time"),
        ("--lags 0", "--lags must be at least 1"),
        ("--lags 1,x", "--lags takes whole numbers"),
        ("--lags 1000000", "--lags must be at most 100,000"),
        ("--lags 1 --delay 3", "use lags of 3 or more"),
        ("--delay 2d", "--delay with a unit needs --time"),
        ("--delay 1.5", "whole steps"),
        ("--time when --step 5", "--step needs a unit"),
        ("--time-zone UTC", "needs --time"),
        ("--level 90", "--level must lie between 0 and 1"),
        ("--quantiles 0.5,0.5", "twice"),
        ("--min 2 --max 1", "--min must be below --max"),
        ("--method kalman", "one of default, bootstrap"),
        ("--workers 0", "--workers must be at least 1"),
        ("--out in.csv", "--out would overwrite the input"),
        ("--state out.csv", "--state would overwrite --out"),
        ("--out nowhere/out.csv", "does not exist"),
        ("--plot plot.bmp", "must end in"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(source, options, words):
    assert words in refusal(source, "--out", "out.csv", *options.split())
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("heat", "hot", "not a number"),
        ("y", "1e999", "not finite"),
        ("when", "2024-01-15 00:00", "goes back"),
        ("when", "", "missing"),
    ],
)
def test_a_bad_row_is_named_and_the_old_output_stays(column, cell, cause):
    frame = plant(1500).astype(object)
    frame.loc[1400, column], frame.loc[1450, "flow"] = cell, "later"
    Path("out.csv").write_text("old")
    message = refusal(saved(frame, "in.csv"), "--time", "when", "--out", "out.csv")
    assert f"in.csv, row 1401, column '{column}'" in message and cause in message
    assert Path("out.csv").read_text() == "old"


def test_inspect_repeats_the_runs_figures_and_changes_nothing(source):
    run = predict(source, "--time", "when", "--lags", "1", "--state", "state").summary
    before = Path("state").read_bytes()
    state = driftline("inspect", "state", "--json").summary
    assert state.items() >= run["total"].items() and state["effects"] == run["effects"]
    assert state["last_time"] == "2024-01-19 23:00:00"
    assert "--lags 1" in driftline("inspect", "state").out
    assert Path("state").read_bytes() == before


def test_inspect_reads_fleets_and_models():
    predict(saved(fleet(), "in.csv"), "--by", "site", "--state", "state")
    assert "180 predicted in 3 series" in driftline("inspect", "state").out
    assert "matters most now" in driftline("inspect", "state", "--key", "b").out
    assert "no series 'z'" in driftline("inspect", "state", "--key", "z").err
    model = dl.Regressor()
    model.learn_many(plant()[["flow"]], plant()["y"])
    model.save("model")
    assert "120 learned" in driftline("inspect", "model").out
    assert driftline("inspect", "in.csv").status == driftline("inspect", "absent").status == 2


def test_the_demo_runs():
    demo = Path(__file__).parents[2] / "examples" / "demo.py"
    result = subprocess.run(
        [sys.executable, demo, "out"], capture_output=True, text=True, check=True
    )
    assert "1,001 predicted" in result.stdout
    assert len(read_rows("out/rows.csv")) == 1001 and Path("out/approval.png").exists()


def test_the_readmes_example_halves_the_last_values_error():
    example = Path(__file__).parents[2] / "examples" / "demand.py"
    subprocess.run([sys.executable, example, "out"], capture_output=True, check=True)
    rows = read_rows("out/demand.csv").astype({"actual": float, "mean": float})
    assert (rows["actual"] - rows["mean"])[1:].std() < 0.5 * rows["actual"].diff().std()
