import csv
import json
import socket
import subprocess
import sys

import pytest
from service_support import HOSTILE, check_schema, items, samples, serving

import driftline as dl

JSON = {"content-type": "application/json"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("routes") / "s.state", "--target", "y") as server:
        server.post("/predict", items(40))
        yield server


def driftline(*arguments):
    command = [sys.executable, "-m", "driftline", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def test_http_gives_the_numbers_of_a_stream_between_two_runs_of_predict(tmp_path):
    def predict(state, rows):
        with (table := tmp_path / "rows.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, ["a", "b", "y"])
            writer.writeheader()
            writer.writerows(item["row"] for item in rows)
        result = driftline("predict", table, "--target", "y", "--state", state, "--json")
        return json.loads(result.stdout)["total"]

    state, twin = tmp_path / "s.state", tmp_path / "twin.state"
    predict(state, items(100))
    twin.write_bytes(state.read_bytes())
    with serving(state) as server, dl.Stream(state=twin) as stream:
        batch = items(300, start=100)
        own = [stream.predict(item["row"], item["id"]) for item in batch]
        assert server.post("/predict", batch) == own
        for item in items(30, start=400, labelled=False):
            assert server.post("/predict", item) == stream.predict(item["row"], item["id"])
        for name, value in [("r410", 51.5), ("r405", 49), ("r410", 50.5), ("r200", None)]:
            assert server.post("/label", {"id": name, "value": value}) == stream.label(name, value)
        (last,) = items(1, start=430)
        assert server.post("/predict", last) == stream.predict(last["row"], last["id"])
        summary = stream.summary()
        assert server.health() == {"rows": 431, "learned": summary["learned"]}
        measured = samples(server)
        assert measured["driftline_recent_rmse",] == pytest.approx(summary["recent"]["rmse"])
        assert measured["driftline_waiting_labels",] == summary["open"] == 29
        assert measured["driftline_request_seconds_count", "/label"] == 4
        assert server.stop() == 0
    assert predict(state, items(10, start=500))["rows"] == 441


def test_a_retry_is_no_new_step(server):
    first, before = server.post("/predict", items(3, start=40)), server.health()
    assert server.post("/predict", items(3, start=40)) == first
    assert server.health() == before


@pytest.mark.parametrize(
    ("route", "body", "status", "words"),
    [
        ("/predict", '{"row": ', 400, "not JSON"),
        ("/predict", '{"row": {"a": NaN}}', 400, "null"),
        ("/predict", b'{"row": {"\xff": 1}}', 400, "not JSON"),
        ("/predict", '{"id": "\\ud800", "row": {}}', 400, "not JSON"),
        ("/predict", "[" * 5000, 400, "not JSON"),
        ("/predict", "3", 422, "the body"),
        ("/predict", '{"id": "n"}', 422, '"row" is missing'),
        ("/predict", '{"row": {}, "y": 1}', 422, '"y" is not known'),
        ("/predict", '{"row": {"a": "high"}}', 422, "'a'"),
        ("/predict", '{"row": {"a": "high"}}', 422, "--categories"),
        ("/predict", '{"row": {"a": [1]}}', 422, "'a'"),
        ("/predict", '{"row": {"a": 1e999}}', 422, "'a'"),
        ("/predict", '{"row": {"a": 1' + "0" * 400 + "}}", 422, "'a'"),
        ("/predict", '{"id": 1.5, "row": {}}', 422, "id"),
        ("/predict", '[{"row": {"a": 1}}, {"row": {"y": {}}}]', 422, "2 of 2"),
        ("/predict", '{"id": "r1", "row": {"a": 0}}', 409, "'r1'"),
        ("/label", '{"id": "r1"}', 422, '"value" is missing'),
        ("/label", '[{"id": "r1", "value": null}, {"id": "r2", "value": "x"}]', 422, '2, "value"'),
        ("/label", '[{"id": "r1", "value": null}, {"id": "no", "value": 1}]', 404, "'no'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_names_its_fault_and_changes_nothing(server, route, body, status, words):
    before = server.health()
    answer = server.client.post(route, content=body, headers=JSON)
    assert answer.status_code == status
    assert words in answer.json()["detail"]
    assert server.health() == before


@pytest.mark.parametrize(
    ("length", "beginning"),
    [(20_000_000, b"["), (5_000_000, b"[" + b'{"row":{"a":1}},' * 30_000)],
    ids=["bytes", "items"],
)
def test_too_much_is_refused_before_it_has_all_come(server, length, beginning):
    head = "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + beginning)
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "elsewhere.example"}, 403),
        ({"host": "localhost.elsewhere.example:8000"}, 403),
        ({"origin": "http://elsewhere.example"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"content-type": "text/plain"}, 415),
    ],
)
def test_another_site_can_neither_post_nor_read(server, headers, status):
    before = server.health()
    answer = server.client.post("/predict", content='{"row": {}}', headers=JSON | headers)
    assert (answer.status_code, server.health()) == (status, before)
    assert server.client.get("/view", headers=headers).status_code == (403, 200)[status == 415]


def test_a_token_guards_all_but_health(tmp_path):
    (secret := tmp_path / "token").write_bytes(b"\xef\xbb\xbfopen-sesame\r\n")
    with serving(tmp_path / "s.state", "--target", "y", "--token-file", str(secret)) as server:
        get, bearer = server.client.get, {"authorization": "Bearer open-sesame"}
        assert server.health() == {"rows": 0, "learned": 0}
        for route in ("/", "/view", "/metrics", "/openapi.json"):
            assert get(route).status_code == get(route, auth=("", "wrong")).status_code == 401
            assert get(route, auth=("anyone", "open-sesame")).status_code == 200
            assert get(route, headers=bearer | {"host": "proxy.example"}).status_code == 200
        assert server.client.post("/predict", json={"row": {}}).status_code == 401


def test_it_says_why_it_cannot_start(server, tmp_path):
    (empty := tmp_path / "token").touch()
    for options, words in [
        (["--target", "y", "--host", "0.0.0.0"], "needs --token-file"),
        (["--target", "y", "--token-file", empty], "at least 8"),
        (["--target", "y", "--port", server.port], "another --port"),
        ([], "pass --target"),
    ]:
        result = driftline("serve", "--state", tmp_path / "s.state", *options)
        assert result.returncode == 2
        assert words in result.stderr
    assert not (tmp_path / "s.state").exists()


def test_a_fleets_metrics_have_few_label_values(tmp_path):
    with serving(tmp_path / "s.state", "--target", "y", "--by", "site") as server:
        for site in range(14):
            server.post("/predict", items(5, prefix=f"{site}-", site=f"{HOSTILE}\n{site}"))
            server.client.get(f"/no-such-route-{site}")
        measured = samples(server)
    assert measured["driftline_rows_total",] == 70
    assert measured["driftline_requests_total", "other", "404"] == 14
    keys = [name[1] for name in measured if name[0] == "driftline_series_error_ratio"]
    assert len(keys) == 10
    assert all(key.startswith("</script>") and key.isprintable() for key in keys)


def test_every_answer_fits_the_schema(server, tmp_path):
    check_schema(server, tmp_path)


def test_serve_has_each_option_of_a_stream():
    from inspect import signature

    from driftline.cli import serve

    flags = {*signature(serve.command).parameters, "bounds", "calendar"}
    assert set(signature(dl.Stream).parameters) <= flags
