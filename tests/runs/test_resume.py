import errno
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stream_support import driftline, fleet, plant, predict, read_rows, refusal, saved

import driftline as dl
from driftline.runs.intake import batching, fingerprint
from driftline.state import container as state_files
from driftline.state.lock import locked

STATE = ("--state", "state")
APPEND = (*STATE, "--out", "out.csv", "--append")
TIME = ("--time", "when")
CLOCKS = pytest.mark.parametrize("clock", [(), TIME], ids=["rows", "time"])


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(frame, *options):
    return predict(saved(frame, "in.csv"), *options).summary


def unbroken(frame, *options):
    run(frame, *options, "--out", "whole.csv")
    return Path("whole.csv").read_bytes()


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.name != "in.csv"}


def spoilt(frame, row):
    frame = frame.astype({"flow": object})
    frame.loc[row, "flow"] = "seized"
    return frame


@CLOCKS
@pytest.mark.parametrize("grown", [True, False], ids=["grown", "pieces"])
@pytest.mark.parametrize("by", [(), ("--by", "site")], ids=["one", "fleet"])
def test_runs_that_go_on_write_what_one_run_does(clock, grown, by):
    frame, options = (
        fleet(rows=40) if by else plant(),
        (*clock, *by, "--lags", "3,5", "--delay", "3"),
    )
    for start, end in ((0, 1), (1, 2), (2, 50), (50, 50), (50, 120)):
        assert run(frame[0 if grown else start : end], *options, *APPEND)["rows"] == end - start
    assert Path("out.csv").read_bytes() == unbroken(frame, *options)


@CLOCKS
def test_the_same_file_again_teaches_nothing(clock):
    first = run(plant(), *clock, *STATE)
    again = run(plant(), *STATE, "--out", "out.csv")
    assert (again["rows"], again["learned"], again["skipped"]) == (0, 0, 120)
    assert again["total"] == first["total"]
    assert dl.load("state").rows_learned == 120
    assert len(read_rows("out.csv")) == 0


def test_a_table_that_ends_before_the_saved_stamp_gets_a_warning():
    assert run(plant(), *TIME, *STATE)["warnings"] == run(plant(), *STATE)["warnings"] == []
    (warning,) = run(plant()[:50], *STATE)["warnings"]
    assert "end before the state's last time, 2024-01-19 23:00:00" in warning


def test_overlapping_exports_with_a_stamp_shared_across_the_cut():
    frame = plant()
    frame.loc[48:52, "when"] = frame.loc[48, "when"]
    run(frame[:50], *TIME, *APPEND)
    assert run(frame[30:], *APPEND)["skipped"] == 20
    assert Path("out.csv").read_bytes() == unbroken(frame, *TIME)


@pytest.mark.parametrize(
    ("row", "column"), [(0, "flow"), (70, "flow"), (70, "y"), (99, "y"), (5, "y")]
)
def test_without_time_an_edited_file_is_all_new(monkeypatch, row, column):
    monkeypatch.setattr(batching, "_BLOCK_ROWS", 16)
    monkeypatch.setattr(fingerprint, "RECENT_TARGETS", 40)
    frame = plant()
    frame.loc[10, "y"] = np.nan
    run(frame[:100], *STATE)
    frame.loc[row, column] += 1
    summary = run(frame, *STATE)
    assert summary["rows"] == 120
    (warning,) = (each for each in summary["warnings"] if "all its rows count as new" in each)
    assert ("then differs" if row >= 4 else "repeats rows") in warning


@CLOCKS
@pytest.mark.parametrize("delay", [(), ("--delay", "5")], ids=["at once", "delayed"])
def test_a_target_filled_in_later_is_learned_once(clock, delay):
    frame = plant()
    early = frame[:100].copy()
    early.loc[[30, 90, 91], "y"] = np.nan
    run(early, *clock, *delay, *STATE)
    early.loc[90, "y"] = frame.loc[90, "y"]
    summary = run(early, *STATE)
    assert (summary["rows"], summary["back_filled"], summary["learned"], summary["scored"]) == (
        0,
        1,
        1,
        1,
    )
    assert run(early, *STATE)["learned"] == 0
    assert run(frame, *STATE)["back_filled"] == 2
    assert dl.load("state").rows_learned == (115 if delay else 120)


def test_a_target_filled_in_before_it_is_due_changes_nothing():
    frame, options = plant(), (*TIME, "--delay", "5", "--lags", "5")
    run(frame[:100].assign(y=frame["y"].where(frame.index < 97)), *options, *STATE)
    run(frame, *STATE, "--out", "out.csv")
    assert (
        Path("out.csv").read_bytes().splitlines()[1:]
        == unbroken(frame, *options).splitlines()[101:]
    )


def test_an_hourly_job_whose_newest_target_is_always_empty_keeps_its_lags():
    frame = plant(90)
    frame["y"] = frame["flow"].cumsum()
    for end in range(60, 91):
        latest = frame[:end].assign(y=frame["y"].where(frame.index < end - 1))
        summary = run(latest, *TIME, "--lags", "1", *APPEND)
    assert (summary["total"]["learned"], summary["total"]["scored"]) == (89, 88)
    assert not read_rows("out.csv")["missing"].any()


def test_the_window_for_late_targets_is_bounded():
    frame = plant()
    first = run(frame.assign(y=frame["y"].where(frame.index < 10)), *TIME, *STATE, "--window", 50)
    assert (first["open"], first["expired"]) == (50, 60)
    assert run(frame, *STATE)["back_filled"] == 50


def test_features_may_appear_and_vanish_between_runs():
    frame = plant()
    run(frame[:40].drop(columns="heat"), *TIME, "--delay", "2", *STATE)
    assert run(frame[40:].drop(columns="flow"), *STATE)["features"] == ["heat"]
    assert {"flow", "heat"} <= set(dl.load("state").features)


def test_a_half_written_last_line_waits_for_the_next_run():
    frame = plant()
    run(frame[:50], *APPEND)
    Path("in.csv").write_text(frame[:60].to_csv(index=False)[:-3])
    assert predict("in.csv", *APPEND).summary["rows"] == 9
    run(frame, *APPEND)
    assert Path("out.csv").read_bytes() == unbroken(frame)


def test_a_writer_that_never_ends_its_last_line_loses_no_row():
    for end in (50, 60):
        Path("in.csv").write_text(plant()[:end].to_csv(index=False).rstrip())
        assert predict("in.csv", *STATE).summary["total"]["rows"] == end


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--lags", "2"), "made with --lags 1, not --lags 2"),
        (("--seed", "1"), "made with --seed 0, not --seed 1"),
        (("--by", "site"), "made with no --by, not --by site"),
        (("--target", "flow"), "made for the targets y, not y, flow"),
        (("--no-calendar",), "not --no-calendar"),
        (("--quantiles", "0.5"), "out.csv has other columns"),
    ],
)
def test_options_that_contradict_the_state_change_nothing(options, words):
    run(plant()[:50], *TIME, "--lags", "1", *APPEND)
    before = files()
    assert words in refusal(saved(plant(), "in.csv"), *APPEND, *options)
    assert files() == before


@pytest.mark.parametrize("by", [(), ("--by", "site")], ids=["one", "fleet"])
@pytest.mark.parametrize("damage", ["cut", "flipped", "table"])
def test_a_damaged_state_is_refused_and_left_alone(by, damage):
    frame = fleet(keys="a")
    run(frame[:30], *by, *STATE)
    data = bytearray(Path("state").read_bytes())
    own = b"DRIFTLINE"
    if by:  # Much of a small database is free space.
        with closing(sqlite3.connect("state")) as database:
            own = database.execute("SELECT state FROM series").fetchone()[0][:32]
    data[data.rindex(own) + 100] ^= 1
    Path("state").write_bytes(
        {"cut": data[: len(data) // 2], "flipped": data, "table": b"a,b\n"}[damage]
    )
    before = files()
    message = refusal(saved(frame, "in.csv"), *by, *STATE)
    assert "state is damaged" in message or "not a Driftline state" in message
    assert files() == before


def test_other_files_are_not_taken_for_a_state(monkeypatch):
    saved(plant(), "in.csv")
    dl.Regressor().save("model")
    assert "a model's save method" in refusal("in.csv", "--state", "model")
    with closing(sqlite3.connect("other")) as database:
        database.execute("CREATE TABLE t (a)")
    assert "not a Driftline state" in refusal("in.csv", "--state", "other")
    with monkeypatch.context() as patch:
        patch.setattr(state_files, "FORMAT_VERSION", 3)
        predict("in.csv", *STATE)
    assert "newer Driftline" in refusal("in.csv", *STATE)


def test_a_second_run_is_locked_out():
    with locked("state"):
        assert "in use by another process" in refusal(saved(plant(), "in.csv"), *STATE)


@pytest.mark.parametrize("append", [(), ("--append",)], ids=["whole", "append"])
def test_bad_input_leaves_the_state_and_the_output_as_they_were(monkeypatch, append):
    monkeypatch.setattr(batching, "_BLOCK_ROWS", 16)
    options = (*TIME, *STATE, "--out", "out.csv", *append)
    refusal(saved(spoilt(plant(), 100), "in.csv"), *options)
    assert files() == {}
    run(plant()[:50], *options)
    before = files()
    refusal(saved(spoilt(plant(), 100), "in.csv"), *options)
    assert files() == before


@pytest.mark.parametrize("append", [(), ("--append",)], ids=["whole", "append"])
def test_rows_saved_before_an_error_reach_the_output_of_the_next_run(monkeypatch, append):
    monkeypatch.setattr(batching, "_BLOCK_ROWS", 16)
    options = (*TIME, *STATE, "--out", "out.csv", *append, "--save-every", "0")
    refusal(saved(spoilt(plant(), 100), "in.csv"), *options)
    assert Path("out.csv").exists() == bool(append)
    assert run(plant(), *options)["rows"] == 120 - 96
    assert set(files()) == {"state", "out.csv"}
    assert Path("out.csv").read_bytes() == unbroken(plant(), *TIME)


def test_what_a_crash_left_after_the_last_save_is_cut_off():
    run(plant()[:50], *APPEND)
    with Path("out.csv").open("a") as file:
        file.write("51,1.0,2.")
    run(plant(), *APPEND)
    assert Path("out.csv").read_bytes() == unbroken(plant())


def test_a_rotated_output_starts_again_and_another_file_is_never_cut():
    frame = plant()
    run(frame[:10], *APPEND)
    Path("out.csv").rename("old.csv")
    run(frame[:20], *APPEND)
    assert read_rows("out.csv")["row"].tolist() == list(range(11, 21))
    other = unbroken(plant(seed=1))
    Path("whole.csv").replace("out.csv")
    run(frame, *APPEND)
    assert Path("out.csv").read_bytes().startswith(other)
    assert len(read_rows("out.csv")) == 220


def test_after_a_full_disk_the_old_state_goes_on(monkeypatch):
    def fill_up(path, data):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    run(plant()[:50], *APPEND)
    saved(plant(), "in.csv")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        assert "state: No space left" in predict("in.csv", *APPEND, status=1).err
    assert driftline("inspect", "state", "--json").summary["rows"] == 50
    predict("in.csv", *APPEND)
    assert Path("out.csv").read_bytes() == unbroken(plant())


@CLOCKS
def test_the_state_does_not_grow_with_the_stream(clock):
    sizes = []
    for rows in (600, 3000):
        run(plant(rows), *clock, "--lags", "2,24", "--window", 100, "--state", rows)
        without_model = state_files.read_state(str(rows)) | {"model": None}
        assert len(without_model["series"].pop("history")["snapshots"]) <= 2
        sizes.append(
            (Path(str(rows)).stat().st_size, len(state_files.state_to_bytes(without_model)))
        )
    (whole, own), (later_whole, later_own) = sizes
    assert later_own <= own
    # The model saves only the weights in use, and its networks take up more until they are full.
    assert later_whole <= 1.5 * whole


def test_a_later_export_may_write_its_times_in_another_format():
    frame = plant()
    resaved = frame.assign(when=pd.to_datetime(frame["when"]).dt.strftime("%d/%m/%Y %H:%M"))
    run(frame[:50], *TIME, *APPEND)
    assert "--time-format" in refusal(saved(resaved, "in.csv"), *APPEND)
    assert run(resaved[:80], *APPEND, "--time-format", "day-first")["rows"] == 30
    assert run(resaved, *APPEND)["rows"] == 40
    unbroken(frame, *TIME)
    assert read_rows("out.csv")["mean"].equals(read_rows("whole.csv")["mean"])


def test_times_that_the_state_can_read_are_not_read_in_another_order():
    frame = plant(5).assign(when=[f"0{day}/03/2024" for day in range(1, 6)])
    run(frame, *TIME, "--time-format", "day-first", *STATE)
    assert "contradicts the state" in refusal("in.csv", *STATE, "--time-format", "month-first")


def test_without_time_a_file_saved_again_by_a_spreadsheet_is_the_same_file():
    frame = plant().assign(on=[True, False] * 60)
    frame[:50].to_csv("in.csv", index=False, float_format="%.4f")
    predict("in.csv", *STATE)
    assert run(frame.assign(on=["TRUE", "FALSE"] * 60), *STATE)["rows"] == 70


def test_names_that_change_their_case_stay_the_same_columns():
    frame = plant()
    run(frame[:50], *TIME, *APPEND)
    run(frame.rename(columns=str.upper), *APPEND)
    assert Path("out.csv").read_bytes() == unbroken(frame, *TIME)
