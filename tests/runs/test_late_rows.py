"""Late, wrong and stray rows in an unattended job: each is answered, learned or reported."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from stream_support import (
    driftline,
    fleet,
    plant,
    predict,
    read_rows,
    refusal,
    saved,
    size_of,
    start_predict,
    wait_until,
)

import driftline as dl

STATE = ("--state", "state")
APPEND = (*STATE, "--out", "out.csv", "--append")
TIME = ("--time", "when", "--no-calendar")
SKIP = ("--bad-rows", "skip")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(frame, *options):
    return predict(saved(frame, "in.csv"), *options).summary


def means(path="out.csv"):
    return read_rows(path)["mean"].to_numpy()


def clean_means(frame, *options):
    run(frame, *options, "--out", "clean.csv")
    return means("clean.csv")


def said(summary):
    return " ".join(summary["warnings"])


def changed(frame, row, column, value):
    frame = frame.astype({column: object})
    frame.loc[row, column] = value
    return frame


def named(frame):
    return frame.assign(sample=[f"s-{at}" for at in range(len(frame))])


@pytest.mark.parametrize("known_by", [TIME, ("--id", "sample", "--ignore", "when")])
def test_a_corrected_target_replaces_the_old_one(known_by):
    frame = named(plant()) if "--id" in known_by else plant()
    run(changed(frame, 50, "y", 11.0)[:80], *known_by, *APPEND)
    issued = means()
    summary = run(frame, *APPEND)
    assert (summary["rows"], summary["corrected"], summary["total"]["learned"]) == (40, 1, 120)
    assert_array_equal(means(), [*issued, *clean_means(frame, *known_by)[80:]])
    assert run(frame, *APPEND)["corrected"] == 0


def test_a_typo_filled_in_later_gets_an_alarm_and_a_record():
    frame, options = plant(), (*TIME, *APPEND, "--labels-out", "labels.csv")
    run(changed(frame, 78, "y", None)[:80], *options)
    summary = run(changed(frame, 78, "y", 100.0)[:80], *options)
    assert (summary["outliers"], summary["held"]) == (1, 1) and "row 79" in said(summary)
    assert run(changed(frame, 78, "y", 100.0)[:90], *options)["refuted"] == 1
    run(frame, *options)
    record = pd.read_csv("labels.csv").query("row == 79")
    assert record["event"].tolist() == ["held", "refuted", "corrected"]
    assert record["alarm"].iloc[0] == "outlier" and record["when"].iloc[0] == "2024-01-18 06:00:00"
    assert record["mean"].to_numpy() == pytest.approx(means()[78])


def test_a_target_a_little_off_the_grid_joins_the_nearest_row():
    frame = changed(plant(freq="15min"), 60, "y", None)
    run(frame[:80], *TIME, *STATE)
    result = pd.DataFrame({"when": ["2024-01-15 15:04"], "y": [10.0]})
    export = pd.concat([frame[:61], result, frame[61:80]])
    assert [run(export, *STATE)["back_filled"] for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("delay", [(), ("--delay", "3")])
@pytest.mark.parametrize("by", [(), ("--by", "site")])
@pytest.mark.parametrize("known_by", ["sample", "when"])
def test_labels_in_a_file_of_their_own_give_the_numbers_of_one_table(known_by, by, delay):
    frame = named(fleet(rows=40) if by else plant())
    frame["y"] = frame["y"].where(frame.index % 4 == 0)
    lab = frame.dropna()[[known_by, *by[1:], "y"]]
    if known_by == "when":
        lab["when"] = pd.to_datetime(lab["when"]) + pd.to_timedelta(lab.index % 3 * 20 - 20, "min")
    saved(lab[::-1], "lab.csv")
    options = (*TIME, *by, *delay, "--id", "sample")
    for end in (60, 120):
        summary = run(frame[:end].drop(columns="y"), *options, *APPEND, "--labels", "lab.csv")
    assert summary["warnings"] == []
    assert_array_equal(means(), clean_means(frame, *options))
    assert Path("out.csv").read_bytes() == Path("clean.csv").read_bytes()


def test_a_labels_file_fills_in_corrects_and_retracts():
    frame, options = named(plant()), {"id": "sample", "ignore": "when", "state": "state"}
    rows, lab = frame.drop(columns="y"), frame[["sample", "y"]]
    dl.run_table(rows, "y", labels=lab[:100], **options)
    revised = changed(changed(lab, 10, "y", 9.0), 11, "y", None).astype({"y": float})
    with pytest.warns(UserWarning, match="no row within the window has: 'lost'"):
        summary = dl.run_table(
            rows[:0],
            "y",
            labels=pd.concat([revised, pd.DataFrame({"sample": ["lost"], "y": [1.0]})]),
            return_summary=True,
            **options,
        )[1]
    assert [summary[name] for name in ("back_filled", "corrected", "retracted")] == [20, 1, 1]
    assert dl.load("state").rows_learned == 119


def test_ids_and_kept_columns_come_last_and_an_id_names_one_row():
    frame = named(plant()).drop(columns="when")
    summary = run(frame[:60], "--id", "sample", "--keep", "heat", *APPEND)
    assert summary["features"] == ["flow"]
    assert list(read_rows("out.csv"))[-3:] == ["missing", "sample", "heat"]
    assert run(frame[40:80], *APPEND)["rows"] == 20
    before = Path("state").read_bytes()
    for reused in ("s-3", "s-85"):
        table = saved(changed(frame, 90, "sample", reused)[80:], "in.csv")
        assert "was given to another row" in refusal(table, *APPEND)
    assert Path("state").read_bytes() == before


def test_a_late_target_on_a_live_pipe_is_learned():
    lines = changed(plant(), 95, "y", None).to_csv(index=False).splitlines(keepends=True)
    with start_predict("-", *TIME, *APPEND, stdin=subprocess.PIPE) as process:
        process.stdin.write("".join(lines[:101]))
        process.stdin.flush()
        wait_until(lambda: size_of(Path("out.csv")) or process.poll() is not None)
        process.communicate(lines[96].rstrip() + "10.0\n" + "".join(lines[101:]))
    assert process.returncode == 0
    assert (len(means()), dl.load("state").rows_learned) == (120, 120)


def test_a_far_stamp_waits_for_the_next_row():
    frame = plant()
    stray = changed(frame, 79, "when", "2099-01-01 00:00")
    for _ in range(2):
        assert "held until the next" in said(run(stray[:80], *TIME, *APPEND))
    assert run(frame, *APPEND)["rows"] == 41
    assert_array_equal(means(), clean_means(frame, *TIME))
    summary = run(stray, *TIME, "--state", "other", "--out", "other.csv")
    assert "lies far ahead" in said(summary) and np.isnan(means("other.csv")).argmax() == 79
    assert run(stray, "--state", "other")["warnings"] == []


def test_a_far_stamp_that_the_next_table_confirms_is_answered():
    frame = plant(60)
    frame.loc[50:, "when"] = frame.loc[50:, "when"].str.replace("2024", "2026")
    for start, end in ((0, 50), (50, 51), (51, 60)):
        run(frame[start:end], *TIME, *APPEND)
    assert_array_equal(means(), clean_means(frame, *TIME))


@pytest.mark.parametrize("fault", ["swapped", "torn", "word"])
def test_a_bad_row_is_skipped_as_the_message_advises_and_reported_once(fault):
    frame = plant()
    run(frame[:60], *TIME, *APPEND)
    lines = frame.to_csv(index=False).splitlines()
    if fault == "swapped":
        lines[70:72] = lines[71], lines[70]
    else:
        lines[71] = "2024-01-17 22:00," + ("1,2,3,4,5" if fault == "torn" else "seized,1,2")
    Path("in.csv").write_text("\n".join(lines) + "\n")
    assert "--bad-rows skip" in refusal("in.csv", *APPEND)
    summary = predict("in.csv", *APPEND, *SKIP).summary
    assert (summary["rows"], summary["bad_rows"]) == (60, 1) and "skipped" in said(summary)
    again = predict("in.csv", *APPEND, *SKIP).summary
    assert (again["rows"], again["warnings"]) == (0, [])
    assert np.flatnonzero(np.isnan(means())).tolist() == [70]


def test_advice_can_be_followed_and_settings_that_shape_nothing_may_change():
    frame = plant(80)
    frame["when"] = pd.date_range("2024-10-24 12:00", periods=80, freq="h", tz="Europe/Rome")
    frame["when"] = frame["when"].dt.strftime("%Y-%m-%d %H:%M")
    zone = ("--time-zone", "Europe/Rome")
    run(frame[:63], *TIME, *APPEND)
    assert "--time-zone" in said(run(frame[63:64], *STATE))
    assert run(frame, *APPEND, *zone)["rows"] == 17
    assert_array_equal(means(), clean_means(frame, *TIME, *zone))
    later = plant(20).assign(when=pd.date_range("2024-10-27 20:00", periods=20, freq="h"))
    later["heat"] = ["low", "2"] * 10
    free = ("--categories", "heat", "--level", 0.5, "--min", 9, "--false-alarm-rate", 0.01)
    assert run(later, *APPEND, *free)["level"] == 0.5
    assert read_rows("out.csv")["lower"][80:].min() >= 9


def test_a_row_that_is_sorted_in_among_old_ones_is_reported_as_late():
    frame = plant()
    run(frame.drop(index=50), *TIME, *STATE)
    summary = run(frame, *STATE)
    assert (summary["late"], summary["skipped"]) == (1, 119) and "rewind" in said(summary)


def test_a_fleets_first_new_row_with_a_bad_stamp_is_reported():
    frame, options = fleet(rows=30), (*TIME, "--by", "site", *APPEND)
    run(frame[:60], *options)
    table = saved(changed(frame, 60, "when", "soon")[30:], "in.csv")
    assert "cannot be read" in predict(table, *options, status=2).err
    assert np.flatnonzero(np.isnan(means())).tolist() == [60]
    assert predict(table, *options).summary["rows"] == 0


@pytest.mark.parametrize("edit", ["column", "window"])
def test_without_time_a_table_that_repeats_old_rows_gets_a_warning(edit):
    frame = plant().drop(columns="when")
    run(frame[:80], *STATE)
    summary = run(frame.drop(columns="heat") if edit == "column" else frame[70:], *STATE)
    assert "repeats rows" in said(summary)
    assert run(plant(seed=1).drop(columns="when"), *STATE)["warnings"] == []


def test_an_older_state_cuts_nothing_that_was_delivered():
    frame = plant()
    run(frame[:40], *TIME, *APPEND)
    shutil.copy("state", "backup")
    run(frame[:80], *APPEND)
    delivered = Path("out.csv").read_bytes()
    for table, rows in ((frame, 120), (frame[100:], 140)):
        shutil.copy("backup", "state")
        assert "goes on beyond the state" in said(run(table, *APPEND))
        assert Path("out.csv").read_bytes().startswith(delivered) and len(means()) == rows


@pytest.mark.parametrize("append", [("--append",), ()])
def test_after_a_kill_a_new_output_doubles_and_hides_no_row(append):
    frame = plant(200)
    lines = frame.to_csv(index=False).splitlines(keepends=True)
    every = ("--save-every", 1000 if append else 0)
    options = (*TIME, *STATE, "--out", "out.csv", *append, *every)
    with start_predict("-", *options, stdin=subprocess.PIPE) as process:
        process.stdin.write("".join(lines[:101]))
        process.stdin.flush()
        tally = Path(".state.rows")
        wait_until(
            lambda: (
                (size_of(tally) and tally.read_text().endswith(" 100\n"))
                or (not append and size_of(Path("state")))
            )
        )
        process.kill()
    run(frame, *TIME, *STATE, "--out", "new.csv", *append)
    rows = pd.concat([read_rows("out.csv"), read_rows("new.csv")])["row"]
    assert rows.tolist() == list(range(1, 201))
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize(
    ("options", "point"),
    [
        ((*TIME, "--delay", "4", "--lags", "4"), ("--to", "2024-01-17 11:00")),
        (("--ignore", "when"), ("--to-row", 60)),
        ((*TIME, "--by", "site"), ("--to-row", 60)),
    ],
)
def test_after_a_rewind_the_later_rows_are_new_again(options, point):
    frame = fleet(rows=40) if "--by" in options else plant()
    run(changed(frame, 70, "flow", 9.0)[:100], *options, *APPEND)
    assert driftline("rewind", "state", *point, "--json").summary["forgotten"] == 40
    total = run(frame, *APPEND)["total"]
    assert_array_equal(means()[100:], clean_means(frame, *options)[60:])
    assert read_rows("out.csv")["row"].tolist() == [*range(1, 101), *range(61, 121)]
    assert total["rmse"] == pytest.approx(run(frame, *options)["rmse"])


def test_a_rewind_beyond_the_window_changes_nothing():
    run(plant(), *TIME, *STATE, "--window", 30)
    before = Path("state").read_bytes()
    outcome = driftline("rewind", "state", "--to-row", 89)
    assert outcome.status == 2 and "reaches back to row 90" in outcome.err
    assert Path("state").read_bytes() == before


@pytest.mark.parametrize(("restored", "rows"), [(True, 30), (False, 90)])
def test_a_killed_fleets_log_is_applied_to_its_own_file_alone(restored, rows):
    frame = fleet(rows=30)
    run(frame[:30], *TIME, "--by", "site", *STATE)
    Path("killed").mkdir()
    shutil.copy("state", "backup")
    with dl.Stream(state="state") as stream:
        stream.predict_many(frame[30:].to_dict("records"))
        stream.save()
        for path in Path().glob("state*"):
            shutil.copy(path, "killed")
    if restored:
        shutil.copy("backup", "killed/state")
    assert run(frame, "--state", "killed/state")["rows"] == 90 - rows
    assert [path.name for path in Path("killed").iterdir()] == ["state"]


def test_a_frozen_sensor_is_named_without_any_target():
    frame = plant(700)
    frame.loc[500:, ["heat", "y"]] = 0.5, np.nan
    assert "the input 'heat' has frozen" in said(run(frame, *TIME, "--out", "out.csv"))
    (row,) = np.flatnonzero(read_rows("out.csv")["alarm"] == "input")
    stream = dl.Stream("y", time="when", calendar=False)
    assert stream.predict_many(frame.to_dict("records"))[row]["fault"] == "'heat' has frozen"


def test_input_lags_reach_the_model_and_the_summary():
    frame = plant(600)
    frame["y"] += 3 * frame["flow"].shift(5, fill_value=0.0)
    summary = run(frame, *TIME, "--input-lags", "5", "--effort", "fast")
    assert summary["recent"]["rmse"] < 1
    gains = {effect["feature"]: effect["gain"] for effect in summary["effects"]}
    assert gains["flow"] == pytest.approx(5, abs=0.5)
