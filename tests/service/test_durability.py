import asyncio
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from service_support import items, serving

import driftline as dl
from driftline.runs.live import journal
from driftline.service.served import Draft, LabelRequest, ServedStream
from driftline.service.worker import UnavailableError, Worker

ONE_OR_MANY = pytest.mark.parametrize("by", [(), ("--by", "site")], ids=["one", "fleet"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(
    ("how", "by"), [("SIGKILL", ()), ("SIGKILL", ("--by", "site")), ("SIGTERM", ())]
)
def test_a_stop_under_load_loses_and_doubles_nothing(tmp_path, how, by):
    state, acknowledged, enough = tmp_path / "s.state", {}, threading.Event()
    own = [items(100, prefix=f"{client}-", site=f"s{client}") for client in range(4)]

    def send(url, rows):
        with httpx.Client(timeout=120, trust_env=False) as client:
            for item in rows:
                try:
                    acknowledged[item["id"]] = client.post(f"{url}/predict", json=item).json()
                except httpx.TransportError:
                    return
                if len(acknowledged) > 60:
                    enough.set()

    with ThreadPoolExecutor(4) as pool, serving(state, "--target", "y", *by) as server:
        for rows in own:
            pool.submit(send, server.url, rows)
        assert enough.wait(120)
        status = server.stop(getattr(signal, how))
    if how == "SIGTERM":
        assert status == 0
        assert not journal.journal_path(state).exists()
    with dl.Stream(state=state) as stream:
        assert len(acknowledged) <= stream.summary()["rows"] <= len(acknowledged) + 4
        again = {item["id"]: stream.predict(item["row"], item["id"]) for r in own for item in r}
        assert stream.summary()["rows"] == 400
    assert acknowledged == {name: again[name] for name in acknowledged}


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
@ONE_OR_MANY
def test_a_full_disk_gets_503_until_there_is_room(tmp_path, by):
    import resource

    state, rows = tmp_path / "s.state", items(60, site="north")
    with serving(state, "--target", "y", *by) as server:
        answers = server.post("/predict", rows[:50])
        limit = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100, limit[1]))
        for _ in range(3):
            refused = server.client.post("/predict", json=rows[50:])
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            time.sleep(0.4)
        assert server.client.get("/health").status_code == 503
        assert "driftline_writable 0.0" in server.client.get("/metrics").text
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limit)
        deadline = time.monotonic() + 60
        while server.client.get("/health").status_code == 503 and time.monotonic() < deadline:
            time.sleep(0.1)
        assert server.health()["rows"] == 50
        answers += server.post("/predict", rows[50:])
    with dl.Stream(state=state) as stream:
        assert stream.summary()["rows"] == 60
    whole = dl.Stream("y", by=by[1] if by else None)
    assert answers == [whole.predict(item["row"], item["id"]) for item in rows]


def predict(worker, batch):
    rows, ids = [item["row"] for item in batch], [item["id"] for item in batch]
    return worker.change(lambda s: s.predict_many(rows, ids), lambda s: s.keys_of_rows(rows, ids))


def test_answers_wait_for_one_sync_that_they_share(tmp_path, monkeypatch):
    async def scenario(worker):
        await predict(worker, items(1))
        syncs, gate = [], threading.Event()
        monkeypatch.setattr(journal, "sync_file", lambda _: syncs.append(gate.wait(60)))
        asked = [asyncio.ensure_future(predict(worker, [each])) for each in items(20, start=1)]
        await asyncio.sleep(0.3)
        assert not any(each.done() for each in asked)
        gate.set()
        await asyncio.gather(*asked)
        assert 1 <= len(syncs) <= 2

        def fail(_):
            raise OSError(5, "Input/output error")

        monkeypatch.setattr(journal, "sync_file", fail)
        with pytest.raises(UnavailableError, match="Input/output"):
            await predict(worker, items(1, start=30))

    with closing(Worker(lambda: ServedStream("y", state=tmp_path / "s.state"), 30)) as worker:
        asyncio.run(scenario(worker))


def test_a_replay_keeps_only_its_own_series_waiting(tmp_path, monkeypatch):
    history = items(300, site="north") + items(20, prefix="s", site="south")
    north, south = items(1, start=300, site="north"), items(1, start=20, prefix="s", site="south")
    began, gate, replay = threading.Event(), threading.Event(), Draft.replay
    monkeypatch.setattr(Draft, "replay", lambda self: (began.set(), gate.wait(120), replay(self)))

    async def scenario(worker):
        await predict(worker, history)
        labels = LabelRequest([("r10", 47.0)])
        correcting = asyncio.ensure_future(
            worker.change(lambda s: s.take(labels), lambda s: s.keys_of_labels(labels))
        )
        assert await asyncio.to_thread(began.wait, 120)
        waiting = asyncio.ensure_future(predict(worker, north))
        await asyncio.sleep(0)
        other = await predict(worker, south)
        assert not (correcting.done() or waiting.done())
        gate.set()
        return [*await correcting, *other, *await waiting]

    state = tmp_path / "s.state"
    with closing(Worker(lambda: ServedStream("y", by="site", state=state), 30)) as worker:
        served = asyncio.run(scenario(worker))
    plain = dl.Stream("y", by="site")
    plain.predict_many([item["row"] for item in history], [item["id"] for item in history])
    expected = [plain.label("r10", 47.0)]
    assert served == expected + [plain.predict(item["row"], item["id"]) for item in south + north]
    with dl.Stream(state=state) as reopened:
        assert reopened.summary()["rmse"] == pytest.approx(plain.summary()["rmse"])
