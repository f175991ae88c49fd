import numpy as np
import pandas as pd
import pytest

import driftline as dl
from driftline.runs.inspection import describe_state

TARGETS = ["a", "b", "grade"]


def table(rows=60):
    x, first, second = np.random.default_rng(0).normal(size=(3, rows))
    grade = np.where(x + first > 0, "high", "low")
    frame = pd.DataFrame(
        {"t": range(rows), "x": x, "a": x + first, "b": second - x, "grade": grade}
    )
    frame.loc[::7, "a"], frame.loc[::5, "b"] = np.nan, np.nan
    return frame


@pytest.mark.parametrize("by", [None, "site"])
def test_each_target_is_predicted_as_if_it_were_alone(by):
    frame = table().assign(site=["p", "q"] * 30)
    rows, summary = dl.run_table(frame, TARGETS, time="t", by=by, return_summary=True)
    assert rows["target"].tolist() == TARGETS * 60
    for name in TARGETS:
        others = [other for other in TARGETS if other != name]
        alone, own = dl.run_table(frame, name, time="t", by=by, ignore=others, return_summary=True)
        together = rows[rows["target"] == name][list(alone)]
        pd.testing.assert_frame_equal(together.astype(alone.dtypes), alone)
        assert summary["targets"][name]["coverage"] == own["coverage"]


def test_one_state_takes_a_target_that_comes_late_alone(tmp_path):
    frame, state = table(), tmp_path / "s"
    early = frame[:40].copy()
    early.loc[36:, "b"] = np.nan
    dl.run_table(early, TARGETS, time="t", state=state)
    rows, summary = dl.run_table(frame, TARGETS, state=state, return_summary=True)
    assert [part["back_filled"] for part in summary["targets"].values()] == [0, 4, 0]
    whole = dl.run_table(frame, TARGETS, time="t")[120:]
    pd.testing.assert_frame_equal(rows[rows["target"] == "a"], whole[whole["target"] == "a"])
    assert describe_state(state)["targets"]["b"]["learned"] == 48
    with pytest.raises(ValueError, match="made for the targets"):
        dl.run_table(frame, "a", state=state)


def test_a_stream_answers_for_each_and_labels_each_alone(tmp_path):
    frame = table(30)
    whole = dl.run_table(frame, ["a", "b"], time="t", ignore="grade")
    stream = dl.Stream(["a", "b"], time="t", state=tmp_path / "s")
    for at, row in enumerate(frame.to_dict("records")):
        given = {"t": at, "x": row["x"], "b": row["b"]}
        answers = stream.predict(given, at)
        assert stream.predict(given, at) == answers
        assert [each["mean"] for each in answers] == pytest.approx(whole["mean"][at].tolist())
        (outcome,) = stream.label(at, {"a": row["a"]})
    assert (outcome["target"], outcome["actual"]) == ("a", row["a"])
    with pytest.raises(TypeError, match="a dict"):
        stream.label(29, 1.0)
    stream.label(29, {"b": None})
    stream._desk.is_whole = False  # as if killed
    stream.close()
    with dl.Stream(state=tmp_path / "s") as stream:
        assert [each["status"] for each in stream.recent(1)] == ["learned", "open"]
        assert stream.rewind(to_row=10) == 20
        assert stream.model(target="b").rows_learned == 8
