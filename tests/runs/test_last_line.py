from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from stream_support import driftline, fleet, plant, predict, read_rows, saved

import driftline as dl
from driftline.models.row_by_row import RowByRow
from driftline.state.container import read_state

APPEND = ("--state", "state", "--out", "out.csv", "--append")
CLOCKS = pytest.mark.parametrize("clock", [("--time", "when"), ()], ids=["stamps", "rows"])


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ending_in(column, frame):
    return frame[[*frame.columns.drop(column), column]]


def write_cut(frame, characters):
    Path("in.csv").write_text(frame.to_csv(index=False).rstrip()[: -characters or None])


@CLOCKS
@pytest.mark.parametrize("last", ["y", "heat", "when"])
@pytest.mark.parametrize("cut", [0, 2, 5])
def test_a_line_cut_on_the_first_run_is_learned_once_and_whole(clock, last, cut, monkeypatch):
    learned, learn = [], RowByRow._learn

    def watched(self, action, target, weight):
        if not np.isnan(target):
            learned.append((self._features[self._model._columns.numeric["heat"]], target))
        return learn(self, action, target, weight)

    def watched_first(self, action, x, target, *rest):
        learned.append((x["heat"], target))
        return learn_first(self, action, x, target, *rest)

    learn_first = RowByRow._learn_new_columns
    monkeypatch.setattr(RowByRow, "_learn", watched)
    monkeypatch.setattr(RowByRow, "_learn_new_columns", watched_first)
    frame = ending_in(last, plant(40))
    frame.loc[29, "heat"] = -1.234
    write_cut(frame[:30], cut)
    for _ in range(2):
        predict("in.csv", *clock, "--features", "flow,heat", *APPEND)
    predict(saved(frame, "in.csv"), *APPEND)
    assert learned == list(zip(frame["heat"], frame["y"], strict=True))
    assert read_rows("out.csv")["row"].tolist() == list(range(1, 41))


@pytest.mark.parametrize("last", ["y", "heat", "when", "site"])
def test_a_finished_file_without_a_last_line_end_has_every_row_predicted(last):
    frame, options = ending_in(last, fleet(rows=10)), ("--time", "when", "--by", "site")
    predict(saved(frame, "whole.csv"), *options, "--out", "whole_out.csv")
    write_cut(frame, 0)
    assert "its 'y' is not learned yet" in predict("in.csv", *options, *APPEND).err
    assert read_rows("out.csv")["mean"].equals(read_rows("whole_out.csv")["mean"])


def test_a_cut_key_opens_no_series():
    write_cut(fleet(keys=("north", "south"), rows=10), 2)
    summary = predict("in.csv", "--by", "site", *APPEND).summary
    assert (summary["series"], summary["rows"]) == (2, 19)


def test_without_a_state_the_last_line_is_learned():
    write_cut(plant(30), 0)
    assert predict("in.csv").summary["learned"] == 30


def test_a_forecast_waits_for_the_whole_value():
    frame, command = plant(30), ("forecast", "in.csv", "--target=y", "--horizon=2", "--state=state")
    write_cut(frame[:20], 2)
    assert driftline(*command, "--json").summary["origin"] == 19
    saved(frame, "in.csv")
    driftline(*command)
    assert read_state("state")["series"]["recent"].tolist() == frame["y"].tolist()


@CLOCKS
@pytest.mark.parametrize("last", ["y", "when", "site"])
@pytest.mark.parametrize("grown", [True, False], ids=["grown", "pieces"])
@pytest.mark.parametrize("first_ends", [True, False], ids=["first ended", "none ended"])
def test_files_that_never_end_their_last_line_lose_no_row(clock, last, grown, first_ends):
    frame = ending_in(last, fleet(keys=("s1", "s10"), rows=12))
    for start, end in pairwise((0, 1, 2, 3, 10, 15, 16)):
        write_cut(frame[0 if grown else start : end], 0)
        if first_ends and not start:
            saved(frame[:end], "in.csv")
        for _ in range(2):
            predict("in.csv", *clock, "--by", "site", "--effort", "fast", *APPEND)
    total = predict(saved(frame[0 if grown else 16 :], "in.csv"), *APPEND).summary["total"]
    assert (total["rows"], total["learned"]) == (24, 24)
    assert read_rows("out.csv")["site"].equals(frame["site"])


@CLOCKS
def test_a_file_saved_again_without_its_last_line_end_doubles_no_row(clock):
    frame = plant(40)
    predict(saved(frame[:20], "in.csv"), *clock, *APPEND)
    write_cut(frame[:20], 0)
    predict("in.csv", *APPEND)
    total = predict(saved(frame[20:], "in.csv"), *APPEND).summary["total"]
    assert (total["rows"], total["learned"]) == (40, 40)


def test_an_unreadable_last_line_that_is_never_completed_is_reported_once():
    frame = plant(40)
    Path("in.csv").write_text(frame[:20].to_csv(index=False) + "2024-01-15 20:00,1,2,3e")
    predict("in.csv", "--time", "when", *APPEND)
    saved(frame[21:], "in.csv")
    assert "table before was cut short: '2024-01-15 20:00 | 1" in predict("in.csv", *APPEND).err
    assert predict("in.csv", *APPEND).summary["warnings"] == []


def test_a_frame_that_follows_returns_only_its_own_rows():
    frame = plant(40)
    predict(saved(frame[:10], "in.csv"), "--time", "when", *APPEND)
    write_cut(frame[:20], 0)
    predict("in.csv", *APPEND)
    assert dl.run_table(frame[20:], "y", state="state").index.equals(frame.index[20:])
    assert dl.load("state").rows_learned == 40


@CLOCKS
@pytest.mark.parametrize("inputs", [(), ("--features", "flow")], ids=["alone", "inputs"])
def test_a_forecast_learns_the_last_value_of_each_file(clock, inputs):
    frame = plant(62)
    frame.loc[60:, "y"] = np.nan
    command = ("forecast", "in.csv", "--target=y", "--horizon=1", "--seasons=none", "--state=state")
    for start, end in pairwise((0, 20, 40, 62)):
        write_cut(frame[start:end], 0)
        assert driftline(*command, *clock, *inputs).status == 0
    assert read_state("state")["series"]["recent"].tolist() == frame["y"][:60].tolist()
