"""`Stream`, against the model and the table driven by hand."""

import json
import math
import shutil
import threading
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from stream_support import driftline, fleet, plant

import driftline as dl


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_and_labels(frame):
    return frame.drop(columns="y").to_dict("records"), frame["y"].tolist()


def feed(stream, frame, delay=1, start=0, stop=None):
    """Each label comes just before the row `delay` after its own."""
    (rows, labels), answers = rows_and_labels(frame), []
    for at in range(start, stop or len(rows)):
        if at >= delay and not math.isnan(labels[at - delay]):
            stream.label(at - delay, labels[at - delay])
        answers.append(stream.predict(rows[at], id=at))
    return pd.DataFrame(answers)


def assert_same(answers, rows):
    for name in ("row", "mean", "std", "lower", "upper", "noise", "drift", "missing"):
        assert_array_equal(answers[name], rows[name], name)


@pytest.mark.parametrize("method", ["default", "bootstrap"])
@pytest.mark.parametrize("delay", [1, 5])
def test_it_gives_the_numbers_of_a_table(method, delay):
    frame = plant(300).assign(shift=["day", "night", None] * 100)
    frame.loc[100:150, "y"] = np.nan
    options = {"time": "when", "lags": [5], "method": method}
    rows = dl.run_table(frame, "y", **options, delay=delay if delay > 1 else None)
    assert_same(feed(dl.Stream("y", **options), frame, delay), rows)


def test_a_prompt_label_is_scored_as_run_scores_it():
    frame, stream = plant().drop(columns="when"), dl.Stream("y")
    tails = [
        stream.label(stream.predict(row)["id"], label)["tail"]
        for row, label in zip(*rows_and_labels(frame), strict=True)
    ]
    assert_array_equal(tails, dl.Regressor().run(frame[["flow", "heat"]], frame["y"]).tail)
    assert stream.summary()["rmse"] == dl.run_table(frame, "y", return_summary=True)[1]["rmse"]


def test_labels_eight_rows_late_are_covered():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=4000)})
    frame["y"] = frame["x"] + np.cumsum(rng.normal(0, 0.3, 4000))
    answers = feed(dl.Stream("y"), frame, 8)
    blocks = frame["y"].between(answers["lower"], answers["upper"])[1000:].to_numpy()
    blocks = blocks.reshape(30, 100).mean(axis=1)
    assert abs(blocks.mean() - 0.9) < 3 * blocks.std(ddof=1) / np.sqrt(30)


@pytest.mark.parametrize("by", [None, "site"])
def test_a_table_and_a_stream_open_each_others_states(by):
    frame = fleet(rows=40) if by else plant()
    whole = dl.run_table(frame, "y", time="when", by=by)
    dl.run_table(frame[:39], "y", time="when", by=by, state="state")
    with dl.Stream(state="state") as stream:
        answers = stream.predict_many(frame[39:81].to_dict("records"))
    assert_same(pd.DataFrame(answers), whole[39:81])
    assert_same(dl.run_table(frame, "y", state="state"), whole[81:])
    with dl.Stream("y", time="when", by=by, state="other") as stream:
        stream.predict_many(frame[:39].to_dict("records"))
    assert_same(dl.run_table(frame, "y", state="other"), whole[39:])


def test_a_retry_is_no_step_and_a_wrong_call_changes_nothing():
    frame, stream = plant(), dl.Stream("y", time="when", window=30, quantiles=[0.5])
    rows, _ = rows_and_labels(frame)
    answers = feed(stream, frame, stop=60)
    before = stream.summary()
    again = stream.predict(rows[50], id="50")
    assert again["mean"] == answers["mean"][50] and again["actual"] is None
    assert stream.label(50, frame["y"][50]) == stream.label(50, frame["y"][50])
    for error, words, call in [
        (ValueError, "another row", lambda: stream.predict(rows[60], id=50)),
        (KeyError, "no row has the id", lambda: stream.label("unknown", 1.0)),
        (KeyError, "expired", lambda: stream.label(3, 1.0)),
        (KeyError, "no row", lambda: stream.label_many({59: 1.0, 60: 1.0})),
        (TypeError, "must be a number", lambda: stream.label(59, "high")),
        (ValueError, "must be finite", lambda: stream.label(59, math.inf)),
        (ValueError, "goes back by 1d", lambda: stream.predict(rows[35])),
        (ValueError, "lacks 'when'", lambda: stream.predict({"flow": 1.0})),
        (ValueError, "row 2 of 2.*'flow'", lambda: stream.predict_many(
            [rows[60] | {"new": "a"}, rows[61] | {"flow": "seized"}])),
        (ValueError, "reaches back to row 30", lambda: stream.rewind(to_row=29)),
        (ValueError, "beyond the last row", lambda: stream.rewind(to_row=61)),
    ]:  # fmt: skip
        with pytest.raises(error, match=words):
            call()
    assert stream.summary() == before


@pytest.mark.parametrize("by", [None, "site"])
def test_a_killed_process_loses_no_event(tmp_path, by):
    frame = fleet(rows=40) if by else plant()
    (tmp_path / "live").mkdir()
    with dl.Stream("y", time="when", by=by, state="live/state") as stream:
        feed(stream, frame, 4, stop=80)
        stream.label(70, 11.0)
        stream.label(71, None)
        shutil.copytree("live", "killed")
        expected = feed(stream, frame, 4, start=80)
    assert [path.name for path in (tmp_path / "live").iterdir()] == ["state"]
    with (tmp_path / "killed/state.journal").open("ab") as journal:
        journal.write(b'01234567 ["rows",null,[["torn')
    with dl.Stream(state="killed/state") as stream:
        assert_same(feed(stream, frame, 4, start=80), expected)
    described = [
        driftline("inspect", f"{each}/state", "--json").summary for each in ("live", "killed")
    ]
    assert described[0]["rmse"] == pytest.approx(described[1]["rmse"])
    assert described[1]["corrected"] == described[1]["retracted"] == 1


@pytest.mark.parametrize("every", [1, 8])
def test_a_typo_is_held_and_then_refuted(every):
    frame = plant(400).drop(columns="when")
    frame["y"] = frame["y"].where(frame.index % every == 0)
    typo, without = frame.copy(), frame.copy()
    typo.loc[320, "y"] *= 10
    without.loc[320, "y"] = np.nan
    stream = dl.Stream("y")
    early = feed(stream, typo, stop=322)
    assert [(each["id"], each["alarm"]) for each in stream.held()] == [("320", "outlier")]
    answers = pd.concat([early, feed(stream, typo, start=322)])
    assert [each["status"] for each in stream.held()] == ["refuted"]
    assert_same(answers, dl.run_table(without, "y"))
    assert_same(answers, dl.run_table(typo, "y"))
    learned = stream.model().rows_learned
    assert stream.accept(320)["status"] == "learned"
    assert (stream.held(), stream.model().rows_learned) == ([], learned + 1)


def test_a_jump_is_held_for_one_label_and_a_new_cause_not_at_all():
    frame = plant(400).drop(columns="when").assign(offer=0.0)
    frame.loc[200, ["offer", "y"]] = 1.0, 60.0
    frame.loc[300:, "y"] += 100
    stream, (rows, labels) = dl.Stream("y"), rows_and_labels(frame)
    statuses = [
        stream.label(stream.predict(row)["id"], label)["status"]
        for row, label in zip(rows, labels, strict=True)
    ]
    assert [at for at, status in enumerate(statuses) if status != "learned"] == [300]
    assert stream.model().rows_learned == 400


def test_a_far_stamp_stands_only_if_the_next_row_confirms_it():
    frame, stream = plant(), dl.Stream("y", time="when")
    feed(stream, frame, 3, stop=60)
    with pytest.warns(UserWarning, match="far ahead"):
        stream.predict({"when": datetime(2099, 1, 1), "flow": 0.0}, id="stray")
    with pytest.warns(UserWarning, match="stray"):
        answers = feed(stream, frame, 3, start=60)
    assert_array_equal(answers["mean"], dl.run_table(frame, "y", time="when", delay=3)["mean"][60:])
    with pytest.warns(UserWarning, match="far ahead"):
        stream.predict({"when": "2025-06-01 00:00", "flow": 0.0})
    stream.predict({"when": "2025-06-01 01:00", "flow": 0.0})
    with pytest.raises(ValueError, match="goes back"):
        stream.predict({"when": "2024-06-01 01:00", "flow": 0.0})


def test_threads_may_share_a_fleet():
    stream, frame = dl.Stream("y", by="site", time="when"), fleet(rows=40)
    parts = [part.to_dict("records") for _, part in frame.groupby("site")]
    threads = [threading.Thread(target=lambda p=p: list(map(stream.predict, p))) for p in parts]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    alone = dl.run_table(frame[frame["site"] == "b"], "y", time="when", ignore="site")
    assert_array_equal([each["mean"] for each in stream.recent(40, key="b")], alone["mean"])


def test_the_turn_of_the_month_does_not_excuse_a_typo():
    stamps = np.datetime64("2025-04-10T00") + np.arange(20 * 24 + 1)
    noise = np.random.default_rng(0).normal(size=len(stamps))
    stream = dl.Stream(target="y", time="when", effort="fast")
    for number, stamp in enumerate(stamps):
        stream.predict({"when": f"{stamp}:00"}, id=number)
        stream.label(number, 500.0 if stamp == stamps[-1] else 50 + noise[number])
    assert len(stream.held()) == 1


@pytest.mark.parametrize("by", [None, "site"])
@pytest.mark.parametrize("saved_rows", [0, 30])
def test_inspect_includes_the_journal_and_changes_nothing(by, saved_rows):
    def inspected():
        summary = json.loads(driftline("inspect", "state", "--json", *key).out)
        return summary.pop("journal", None), summary | {"bytes": 0}

    frame, key = fleet(rows=20), ("--key", "b") if by else ()
    with dl.Stream("y", by=by, state="state") as stream:
        if saved_rows:
            feed(stream, frame, stop=saved_rows)
            stream.save()
        feed(stream, frame, start=saved_rows)
        stream.label(10, None)
        before = Path("state.journal").read_bytes()
        calls, meanwhile = inspected()
        assert calls == before.count(b"\n") - 1 and Path("state.journal").read_bytes() == before
        assert "since the last save" in driftline("inspect", "state").out
    assert inspected() == (None, meanwhile) and meanwhile["retracted"] == 1


@pytest.mark.parametrize(("second", "status"), [(20, "learned"), (200, "held")])
def test_a_label_that_confirms_a_jump_may_go_further_but_not_wildly(second, status):
    frame, stream = plant(102), dl.Stream("y")
    frame.loc[100:, "y"] += (6, second)
    feed(stream, frame, stop=101)
    assert stream.label(100, frame["y"][100])["status"] == "held"
    stream.predict(frame.drop(columns="y").loc[101], id=101)
    assert stream.label(101, frame["y"][101])["status"] == status
    assert stream.recent(2)[0]["status"] == "learned"


@pytest.mark.parametrize("rows", [60, 400])
def test_a_corrected_typo_leaves_the_baselines_scores_too(rows):
    frame, right, wrong = plant(rows), dl.Stream("y"), dl.Stream("y")
    feed(right, frame, 3)
    feed(wrong, frame.assign(y=frame["y"].mask(frame.index == 40, 900.0)), 3)
    wrong.label(40, frame["y"][40])
    assert wrong.summary()["baseline"] == pytest.approx(right.summary()["baseline"])


def test_a_rewind_takes_back_an_input_alarm():
    frame, stream = plant(260), dl.Stream("y")
    frame.loc[200:, "flow"] = 0.0
    feed(stream, frame)
    assert stream.summary()["input_alarms"] == 1
    stream.rewind(to_row=200)
    assert stream.summary()["input_alarms"] == 0
