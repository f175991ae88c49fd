import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

import driftline as dl
from driftline.runs.inspection import describe_state
from driftline.service.served import LabelRequest, ServedStream, warm_up


def table(rows=400):
    x, z, noise = np.random.default_rng(0).normal(size=(3, rows))
    grade = np.array(["007", "=high", "None"])[np.digitize(x + 0.3 * noise, [-0.5, 0.5])]
    counts = np.random.default_rng(1).poisson(np.exp(0.5 * x))
    return pd.DataFrame({"x": x, "z": z, "grade": grade, "n": counts, "y": 2 * x + noise})


def graded(rows=400):
    frame = table(rows)[["x", "z", "grade"]]
    return frame.replace({"grade": {"007": "low"}})


def test_words_are_classes_with_the_models_numbers():
    frame = graded()
    rows, summary = dl.run_table(frame, "grade", return_summary=True)
    trace = dl.Classifier().run(frame[["x", "z"]], frame["grade"])
    assert list(rows) == ["row", "actual", "predicted", "probability", "set", "alarm"]
    assert rows["predicted"].tolist() == trace.predicted.tolist()
    assert list(map(json.loads, rows["set"])) == trace.sets
    np.testing.assert_allclose(rows["probability"][1:], trace.probability[1:])
    hits = (rows["predicted"] == rows["actual"])[1:]
    assert summary["accuracy"] == pytest.approx(hits.mean())
    assert summary["log_loss"] < 0.7 * summary["shares"]["log_loss"]
    low = summary["classes"]["low"]
    assert low["recall"] == pytest.approx(hits[rows["actual"] == "low"].mean())
    assert low["precision"] == pytest.approx(hits[rows["predicted"] == "low"].mean())


def test_a_run_in_parts_and_a_stream_give_the_same_classes(tmp_path):
    frame, state = table()[["x", "grade"]], tmp_path / "s"
    whole, summary = dl.run_table(frame, "grade", kind="class", return_summary=True)
    dl.run_table(frame[:200], "grade", kind="class", state=state)
    later = dl.run_table(frame[:300], "grade", state=state)
    pd.testing.assert_frame_equal(later, whole[200:300])
    with dl.Stream(state=state) as stream:
        for at in range(300, 400):
            answer = stream.predict({"x": frame["x"][at]})
            assert [answer[k] for k in ("set", "probability")] == [
                whole["set"][at],
                pytest.approx(whole["probability"][at]),
            ]
            assert stream.label(answer["id"], frame["grade"][at])["actual"] == frame["grade"][at]
    inspected = describe_state(state)
    assert inspected["log_loss"] == pytest.approx(summary["log_loss"])
    assert set(inspected["classes"]) == {"007", "=high", "None"}


def test_a_corrected_class_is_as_if_it_had_never_come():
    def play(first):
        stream = dl.Stream("grade", kind="class")
        for at, row in enumerate(graded(60).to_dict("records")):
            stream.predict({"x": row["x"]}, at)
            if at >= 3:
                stream.label(at - 3, first if at == 20 else row["grade"])
        stream.label(17, "low")
        return stream.predict({"x": 0.1}), stream.model().classes

    assert play("typo") == play("low")


@pytest.mark.parametrize("by", [None, "site"])
def test_a_stream_finds_classes_in_its_first_rows_and_its_journal_has_them(tmp_path, by):
    stream = dl.Stream("grade", state=tmp_path / "s", by=by)
    stream.predict_many(graded(30).assign(site="a").to_dict("records"))
    stream.predict({"x": 1.0, "site": "a"}, "last")
    stream.label("last", "new")
    stream._desk.is_whole = False  # as if killed
    stream.close()
    with dl.Stream(state=tmp_path / "s") as stream:
        assert stream.model(by and "a").classes[-1] == "new"


def test_a_fleet_of_classes_with_labels_of_their_own(tmp_path):
    frame = graded(120).assign(site=["a", "b"] * 60, name=[f"r{at}" for at in range(120)])
    inline = dl.run_table(frame, "grade", by="site", id="name")
    options = {"labels": frame[["name", "grade"]], "labels_out": tmp_path / "labels.csv"}
    joined = dl.run_table(frame.drop(columns="grade"), "grade", by="site", id="name", **options)
    pd.testing.assert_frame_equal(joined, inline)
    assert set(pd.read_csv(tmp_path / "labels.csv")["predicted"].dropna()) > {"low"}


def test_booleans_stay_numbers_unless_asked():
    frame = table(50)[["x"]].assign(up=lambda f: f["x"] > 0)
    assert "mean" in dl.run_table(frame, "up")
    classes = set(dl.run_table(frame, "up", kind="class")["actual"].str.lower())
    assert classes == {"true", "false"}


@pytest.mark.parametrize(("target", "kind"), [("y", "number"), ("n", "count")])
def test_weights_reach_the_model_and_the_scores(target, kind):
    frame = table(200)[["x", target]].assign(w=np.resize([1.0, 4.0, 0.0, 0.5], 200))
    rows, summary = dl.run_table(frame, target, kind=kind, weight="w", return_summary=True)
    trace = dl.Regressor(kind=kind).run(frame[["x"]], frame[target], weight=frame["w"])
    np.testing.assert_allclose(rows["mean"], trace.mean)
    squares = np.average((rows["mean"] - rows["actual"])[1:] ** 2, weights=frame["w"][1:])
    assert summary["rmse"] == pytest.approx(squares**0.5)
    stream = dl.Stream(target, kind=kind, weight="w")
    means = [stream.predict(row)["mean"] for row in frame.to_dict("records")]
    np.testing.assert_allclose(means, trace.mean)


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [("n", -1, "a count"), ("n", 1.5, "a count"), ("w", -2, "0 or more")],
)
def test_refusals_name_their_row_and_change_nothing(tmp_path, column, value, cause):
    frame, state = table(40)[["x", "n"]].astype(float).assign(w=1.0), tmp_path / "s"
    dl.run_table(frame[:20], "n", kind="count", weight="w", state=state)
    before = state.read_bytes()
    frame.loc[30, column] = value
    with pytest.raises(ValueError, match=f"row 31, column '{column}'.*{cause}"):
        dl.run_table(frame, "n", state=state)
    assert state.read_bytes() == before
    with dl.Stream(state=state) as stream:
        with pytest.raises(ValueError, match=f"row 11 of 20.*{cause}"):
            stream.predict_many(frame[20:].to_dict("records"))
        assert stream.summary()["rows"] == 20


def test_too_many_classes_are_refused():
    frame = pd.DataFrame({"x": 0.0, "name": [f"class {at}" for at in range(130)]})
    with pytest.raises(ValueError, match=r"row 129.*limit of 128"):
        dl.run_table(frame, "name")
    stream = dl.Stream("name", kind="class")
    with pytest.raises(ValueError, match=r"row 129.*limit of 128"):
        stream.predict_many(frame.to_dict("records"))
    assert stream.predict({"name": "another"})["actual"] == "another"


def test_classes_wait_for_a_delay_and_stay_text_in_polars_and_a_database(tmp_path):
    frame = pl.DataFrame(table(60)[["x", "grade"]].to_dict("list"))
    out = {"out": f"sqlite:///{tmp_path}/o.db", "out_table": "rows"}
    rows = dl.run_table(frame, "grade", kind="class", delay=3, **out)
    assert rows["actual"].to_list() == frame["grade"].to_list()
    assert rows["predicted"].null_count() == 3
    with closing(sqlite3.connect(tmp_path / "o.db")) as database:
        stored = [name for (name,) in database.execute("select actual from rows order by row")]
    assert stored == frame["grade"].to_list()


def test_a_traces_plot_counts_its_confusions():
    frame = graded(100)
    trace = dl.Classifier().run(frame[["x"]], frame["grade"])
    confusion = trace.plot(Figure()).axes[-1]
    counts = [int(text.get_text()) for text in confusion.texts]
    assert sum(counts) == np.isfinite(trace.evidence).sum()


def test_the_service_takes_and_corrects_classes():
    with ServedStream("grade", kind="class") as stream:
        warm_up(stream.job)
        stream.predict({"x": 1.0}, "a")
        for name in ("typo", "low"):
            assert stream.take(LabelRequest([("a", name)]))[0]["actual"] == name
        assert stream.model().classes == ("low",)
