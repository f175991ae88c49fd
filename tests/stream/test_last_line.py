from pathlib import Path

import numpy as np
import pytest
from stream_support import driftline, fleet, plant, predict, read_rows, saved

from driftline.storage.state import read_state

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
    from driftline.models import late

    learned = []

    def watched(function):
        def call(model, X, y, *rest, **options):
            learned.extend(zip(X["heat"][~np.isnan(y)], y[~np.isnan(y)], strict=True))
            return function(model, X, y, *rest, **options)

        return call

    for name in ("run_with_tickets", "settle"):
        monkeypatch.setattr(late, name, watched(getattr(late, name)))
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
