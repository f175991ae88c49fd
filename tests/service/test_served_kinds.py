"""Classes and several targets, through the routes and the metrics."""

import signal

import pytest
from service_support import HOSTILE, check_schema, graded, items, samples, serving

import driftline as dl


def test_classes_give_the_numbers_of_a_stream_while_the_page_looks_on(tmp_path):
    with serving(tmp_path / "s.state", "--target", "grade") as server, dl.Stream("grade") as stream:
        for start in (0, 130):
            batch = graded(items(130, start=start, labelled=False))
            own = [stream.predict(item["row"], item["id"]) for item in batch]
            assert server.post("/predict", batch) == own
            assert server.client.get("/view").json()["kind"] == "class"
        for item in items(3, start=260, labelled=False):
            assert server.post("/predict", item) == stream.predict(item["row"], item["id"])
        for name, value in [("r261", "new"), ("r250", HOSTILE), ("r251", None), ("r260", True)]:
            assert server.post("/label", {"id": name, "value": value}) == stream.label(name, value)
        refused = server.client.post("/label", json={"id": "r262", "value": 0.5})
        assert (refused.status_code, '"value"' in refused.json()["detail"]) == (422, True)
        measured, recent = samples(server), stream.summary()["recent"]
    expected = {name: recent[name] for name in ("log_loss", "accuracy", "coverage")}
    expected["baseline_log_loss"] = recent["shares"]["log_loss"]
    expected["baseline_accuracy"] = recent["baseline"]["accuracy"]
    assert {name: measured[f"driftline_recent_{name}",] for name in expected} == expected
    assert ("driftline_recent_rmse",) not in measured


def test_a_fleet_takes_several_targets_each_alone_and_keeps_them_through_a_kill(tmp_path):
    state, options = tmp_path / "s.state", ("--target", "y", "--target", "grade", "--by", "site")
    batch = graded(items(300, site="north")) + graded(items(20, prefix="s", site="south"))
    batch[280]["row"]["y"] *= 10
    with serving(state, *options) as server, dl.Stream(["y", "grade"], by="site") as stream:
        assert samples(server)["driftline_labels_total", "grade"] == 0
        own = stream.predict_many([item["row"] for item in batch], [item["id"] for item in batch])
        assert server.post("/predict", batch) == own
        assert samples(server)["driftline_held_labels",] == 1
        accepted = server.post("/accept", {"id": "r280", "target": "y"})
        assert accepted == stream.accept("r280", target="y")
        labels = [("r290", {"grade": "new", "y": None}), ("s3", {"y": 50.0})]
        bodies = [{"id": name, "value": value} for name, value in labels]
        assert server.post("/label", bodies) == [stream.label(*label) for label in labels]
        for route, body, words in [
            ("/label", {"id": "r1", "value": 50.0}, '"value": with several targets'),
            ("/label", {"id": "r1", "value": {}}, '"value": it names no target'),
            ("/label", {"id": "r1", "value": {"grade": None, "z": 1}}, "'z'"),
            ("/accept", {"id": "r1"}, '"target"'),
        ]:
            refused = server.client.post(route, json=body)
            assert (refused.status_code, words in refused.json()["detail"]) == (422, True)
        assert server.health() == {"rows": 320, "learned": 639}
        measured, summary = samples(server), stream.summary()["targets"]
        assert measured["driftline_waiting_labels",] == 1
        assert measured["driftline_recent_rmse", "y"] == pytest.approx(summary["y"]["rmse"])
        ratio = measured[
            "driftline_series_error_ratio", summary["grade"]["worst"][0]["key"], "grade"
        ]
        assert ratio == pytest.approx(summary["grade"]["worst"][0]["ratio"])
        server.stop(signal.SIGKILL)
        with serving(state) as again:
            (item,) = items(1, start=300, site="north")
            assert again.post("/predict", item) == stream.predict(item["row"], item["id"])
            check_schema(again, tmp_path)
