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


def test_threads_change_no_number():
    one, three = (dl.run_table(table(300), TARGETS, time="t", workers=count) for count in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)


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


def assert_each_as_alone(together, alone):
    """`alone` gives the rows of one target's own run."""
    for name in together["target"].unique():
        own = alone(name).reset_index(drop=True)
        rows = together[together["target"] == name][list(own)].reset_index(drop=True)
        pd.testing.assert_frame_equal(rows.astype(own.dtypes), own)


@pytest.mark.parametrize("link", [{"time": "t"}, {"id": "t"}, {"time": "t", "by": "site"}])
def test_labels_in_a_table_of_their_own_come_late_and_are_recorded_as_if_alone(link, tmp_path):
    frame = table().assign(site=["p", "q"] * 30)
    rows, later = frame[["t", "site", "x"]], frame.copy()
    later.loc[3, "b"], later.loc[4, "grade"] = 0.25, "new"

    def run(targets):
        names, out = np.atleast_1d(targets).tolist(), tmp_path / f"{targets}.csv"
        files = {"state": out.with_suffix(".state"), "labels_out": out, "append": True}
        parts = [
            dl.run_table(
                rows[:end], targets, labels=labels.dropna(how="all", subset=names), **link, **files
            )
            for end, labels in ((40, frame[:30]), (60, later))
        ]
        return pd.concat(parts), pd.read_csv(out, dtype=str)

    answers, record = run(TARGETS)
    alone = {name: run(name) for name in TARGETS}
    assert_each_as_alone(answers, lambda name: alone[name][0])
    assert_each_as_alone(record, lambda name: alone[name][1])
    assert sorted(record[record["event"] == "corrected"]["target"]) == ["b", "grade"]


def test_only_a_line_without_any_label_retracts(tmp_path):
    frame = table(20).dropna()

    def learned(**labels):
        options = {"id": "t", "labels": pd.DataFrame(labels), "state": tmp_path / "s"}
        dl.run_table(frame[["t", "x"]], ["a", "b"], **options)
        return [part["learned"] for part in describe_state(tmp_path / "s")["targets"].values()]

    with pytest.raises(ValueError, match="has no column 'b'"):
        learned(t=[1], a=[0.5])
    assert learned(t=[1, 2, 3, 3], a=[0.5, 0.1, 0.2, None], b=[0.3, 0.4, None, 0.6]) == [3, 3]
    assert learned(t=[1, 2], a=[None, None], b=[0.3, None]) == [2, 2]
    assert learned(t=[3], b=[np.nan]) == [2, 1]


@pytest.mark.parametrize(
    ("targets", "options"),
    [
        (["a", "b"], {"aggregate": "sum", "step": 3, "gaps": "zero"}),
        (TARGETS, {"aggregate": "last", "step": 3}),
    ],
)
def test_each_target_is_aggregated(targets, options):
    frame = table().drop(range(20, 30))

    def run(target):
        return dl.run_table(frame, target, time="t", features="x", **options)

    assert_each_as_alone(run(targets), run)


def test_several_tags_of_a_long_table_are_targets_and_none_holds_its_value():
    frame = table()
    long = frame.melt("t").dropna().sort_values("t", kind="stable").astype({"value": str})
    rows = dl.run_table(long, TARGETS, time="t", long=("variable", "value"))
    pd.testing.assert_frame_equal(
        rows, dl.run_table(frame, TARGETS, time="t").reset_index(drop=True)
    )
    wide = pd.DataFrame([[1.0, 2.0, 3.0]], columns=["2021", "2022", "2023"])
    with pytest.raises(ValueError, match="in one column"):
        dl.run_table(wide, ["value", "a"], wide=True)


def test_the_options_for_numbers_pass_over_a_class_beside_them():
    options = {"lags": 1, "quantiles": [0.25], "bounds": (-9, None)}

    def run(target, **options):
        return dl.run_table(table(), target, time="t", features="x", **options)

    together = run(["grade", "a"], **options)
    assert_each_as_alone(together, lambda name: run(name, **options) if name == "a" else run(name))
    with pytest.raises(ValueError, match="`lags` is for numbers"):
        run(["grade", "a"], kind="class", lags=1)
    with pytest.raises(ValueError, match="repeat `target`"):
        run("a,b")


def test_a_leak_is_found_for_any_target():
    frame = table().assign(copy=lambda frame: 2 * frame["b"].fillna(0))
    with pytest.warns(UserWarning, match="'copy' gives the target away.* before 'b'"):
        dl.run_table(frame, TARGETS, time="t")
