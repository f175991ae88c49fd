"""Against a real scheduler and worker processes on loopback."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from functools import partial

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from forecast_support import INPUTS, TIME, forecast, shops
from saved_states import CASES, FOLDER, unpack
from stream_support import (
    PATIENCE,
    driftline,
    fleet,
    predict,
    refusal,
    saved,
    size_of,
    start_predict,
    wait_until,
)

import driftline as dl
from driftline.parallel import cluster
from driftline.parallel.workers import open_mapper
from driftline.streams.fleets.database import Database
from driftline.streams.fleets.shards import Shards

LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


def launch(program, *arguments):
    command = [
        sys.executable,
        "-m",
        f"distributed.cli.dask_{program}",
        *LOOPBACK,
        *map(str, arguments),
    ]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@contextmanager
def started(folder, workers):
    """A client, and the processes of the scheduler and then of the workers."""
    card = folder / "scheduler.json"
    processes = [launch("scheduler", "--port", 0, "--scheduler-file", card)]
    try:
        wait_until(lambda: size_of(card))
        address = json.loads(card.read_text())["address"]
        options = ("--nthreads", 1, "--no-nanny", "--local-directory", folder)
        processes += [launch("worker", address, *options) for _ in range(workers)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=PATIENCE)
            yield client, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with started(tmp_path_factory.mktemp("dask"), 2) as (client, processes):
        yield client, processes[1:]


def test_a_cluster_that_falls_apart_gets_a_message_at_each_stage(tmp_path, monkeypatch):
    def hide_driftline():
        sys.modules["driftline"] = None

    def give_up():
        raise InterruptedError

    source, state = saved(fleet(rows=9), tmp_path / "in.csv"), tmp_path / "state"
    options = ("--by", "site", "--time", "when", "--state", state)
    predict(saved(fleet(rows=9)[:15], tmp_path / "first.csv"), *options)
    with started(tmp_path, 1) as (client, (scheduler, worker)):
        address = client.scheduler.address
        client.run(hide_driftline)
        assert "cannot run Driftline" in refusal(source, *options, "--cluster", address)
        assert client.submit(os.getpid).result(PATIENCE) == worker.pid
        assert predict(source, *options).summary["rows"] == 12
        with (
            open_mapper(cluster=address) as mapper,
            open_mapper(cluster=address, check=give_up) as impatient,
        ):
            monkeypatch.setattr(cluster, "WORKER_SECONDS", 1)
            worker.kill()
            worker.wait()
            with pytest.raises(OSError, match="lost all its workers"):
                list(mapper(abs, [0]))
            with pytest.raises(InterruptedError):
                list(impatient(abs, [0]))
            scheduler.kill()
            scheduler.wait()
            with pytest.raises(OSError, match="no longer answers"):
                list(mapper(abs, [0]))


def test_results_keep_their_order_and_errors_their_type(dask):
    client, workers = dask
    with open_mapper(cluster=client.scheduler.address) as mapper:
        results = list(mapper(lambda item: (item * item, os.getpid()), range(100)))
        assert [square for square, _ in results] == [item * item for item in range(100)]
        assert {pid for _, pid in results} <= {worker.pid for worker in workers}
        with pytest.raises(ValueError, match="invalid literal"):
            list(mapper(int, ["x"]))


def test_a_worker_with_another_version_is_refused(dask, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "0.0.0")
    with (
        open_mapper(cluster=dask[0].scheduler.address) as mapper,
        pytest.raises(ValueError, match=r"install 0\.0\.0"),
    ):
        list(mapper(abs, [1]))


def test_forecasts_are_the_same_bytes_as_on_one_thread(dask, tmp_path):
    frame = shops(future=5)
    source = str(saved(frame[(frame["shop"] != "b") | frame["y"].notna()], tmp_path / "in.csv"))
    places = {"here": ("--workers", 1), "there": ("--cluster", dask[0].scheduler.address)}
    options = ("--by", "shop", *TIME, *INPUTS, "--backtest")
    here, there = (
        forecast(
            source,
            *(*options, *where, "--out", tmp_path / name, "--append"),
            *("--state", tmp_path / f"{name}.state"),
            status=2,
        ).summary
        for name, where in places.items()
    )
    assert here == there and [series["key"] for series in there["bad_series"]] == ["b"]
    assert (tmp_path / "there").read_bytes() == (tmp_path / "here").read_bytes()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("answer", [partial(dl.forecast_table, horizon=5), dl.run_table])
def test_series_that_share_get_the_same_numbers_as_on_one_thread(dask, tmp_path, answer):
    frame = shops(future=5)
    ask = partial(
        answer, frame, "y", by="shop", time="day", features=INPUTS[1].split(","), effort="fast"
    )
    there = ask(share=True, cluster=dask[0].scheduler.address, state=tmp_path / "state")
    assert there.equals(ask(share=True, workers=1)) and not there.equals(ask(workers=1))


def rows_of(state):
    with closing(sqlite3.connect(state)) as database:
        return [row for (row,) in database.execute("SELECT state FROM series")]


def test_series_stay_with_the_workers_and_open_with_threads_too(dask, tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError("not on this machine")

    def go_on(rows, *where, status=0):
        return predict(saved(frame[:rows], tmp_path / "in.csv"), *options, *where, status=status)

    frame, state, folder = fleet(rows=30), tmp_path / "state", tmp_path / "state.shards"
    keys, there = ("--by", "site", "--time", "when"), ("--cluster", dask[0].scheduler.address)
    options = (*keys, "--state", state, "--out", tmp_path / "rows.csv", "--append")
    go_on(15)
    with monkeypatch.context() as patch:
        patch.setattr("driftline.streams.fleets.store.restore_series", fail)
        go_on(30, *there)
        go_on(45, *there)
    assert max(map(len, rows_of(state))) < 64
    assert len(files := set(folder.glob("*/*"))) == 3
    with monkeypatch.context() as patch:
        patch.setattr(Database, "commit", fail)
        go_on(60, *there, status=1)
    assert set(folder.glob("*/*")) == files

    shutil.copy(state, tmp_path / "copy")
    outcome = driftline("inspect", tmp_path / "copy", "--key", "a")
    assert outcome.status == 2 and "copy.shards belongs to it" in outcome.err
    assert driftline("inspect", state, "--key", "a").status == 0

    with monkeypatch.context() as patch:
        patch.setattr(Shards, "inviting", lambda self: nullcontext("elsewhere"))
        assert "the models travel through this machine" in go_on(60, *there).err
    assert not folder.exists()
    go_on(75, *there)
    go_on(90)
    assert not folder.exists()
    predict(tmp_path / "in.csv", *keys, "--out", tmp_path / "whole.csv")
    assert (tmp_path / "rows.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


@pytest.mark.parametrize("target", ["grade", ["y", "heat"]])
def test_classes_and_several_targets_go_from_a_cluster_to_a_stream_and_back(dask, tmp_path, target):
    frame, state = fleet(rows=40), tmp_path / "state"
    grades = np.where(frame["y"] > 10, "high", "low")
    frame["grade"] = np.where((frame.index > 60) & (frame["y"] > 11), "top", grades)
    options = {"target": target, "by": "site", "time": "when", "features": ["flow"]}
    there = {"state": state, "cluster": dask[0].scheduler.address}
    dl.run_table(frame[:30], **options, **there)
    with dl.Stream(state=state) as stream:
        for row in frame[30:34].to_dict("records"):
            stream.predict(row)
    dl.run_table(frame[:90], **options, **there)
    last = dl.run_table(frame, **options, **there)
    pd.testing.assert_frame_equal(last, dl.run_table(frame, **options)[-len(last) :])
    assert last["row"].iloc[0] == 91


def test_no_model_is_sent_even_if_threads_made_it_and_the_database_shrinks(
    dask, tmp_path, monkeypatch
):
    def counted(self, packed):
        sent.append(len(packed))
        self._packed = packed

    frame, state, sent = fleet(rows=150), tmp_path / "state", []
    options = {"target": "y", "by": "site", "time": "when"}
    dl.run_table(frame[:-3], **options, state=state)
    least = min(map(len, rows_of(state)))
    monkeypatch.setattr(cluster._Task, "__init__", counted)
    last = dl.run_table(frame[-3:], **options, state=state, cluster=dask[0].scheduler.address)
    pd.testing.assert_frame_equal(last, dl.run_table(frame, **options)[-3:])
    assert 0 < sum(sent) < least / 10 and size_of(state) < least / 10


def test_a_killed_command_leaves_a_state_that_goes_on_to_the_same_bytes(dask, tmp_path):
    frame, keys = fleet([f"s{n}" for n in range(24)], rows=40), ("--by", "site", "--time", "when")
    options = (*keys, "--state", tmp_path / "state", "--out", tmp_path / "rows.csv", "--append")
    predict(saved(frame[:240], tmp_path / "in.csv"), *options)
    options += ("--cluster", dask[0].scheduler.address)
    with start_predict(source := saved(frame, tmp_path / "in.csv"), *options) as command:
        wait_until(lambda: any(tmp_path.glob("state.shards/*/[0-9]*")))
        command.kill()
    assert predict(source, *options).summary["rows"] == len(frame) - 240
    predict(source, *keys, "--out", tmp_path / "whole.csv")
    assert (tmp_path / "rows.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_a_released_fleet_goes_on_with_the_workers(dask, tmp_path):
    case, outputs = CASES["fleet.state"], []
    for where in ((), ("--cluster", dask[0].scheduler.address)):
        (folder := tmp_path / str(len(where))).mkdir()
        state = unpack(FOLDER / "format-1", "fleet.state", folder)
        outcome = case.run(state, case.rows + 6, *where)
        assert outcome.status == 0, outcome.err
        outputs.append((folder / "out.csv").read_bytes())
    assert outputs[0] == outputs[1] and max(map(len, rows_of(state))) < 64


def test_a_fleet_gives_the_same_bytes_even_if_a_worker_is_killed(dask, tmp_path):
    client, workers = dask
    source = saved(fleet([f"s{number}" for number in range(24)], rows=60), tmp_path / "in.csv")
    options = ("--by", "site", "--time", "when", "--lags", "1")
    predict(source, *options, "--workers", "1", "--out", tmp_path / "here.csv")
    options += ("--state", tmp_path / "state")
    address = next(name for name, pid in client.run(os.getpid).items() if pid == workers[0].pid)

    def kill_while_busy():
        wait_until(lambda: client.processing().get(address) and client.has_what().get(address))
        workers[0].kill()

    with ThreadPoolExecutor(1) as pool:
        killer = pool.submit(kill_while_busy)
        predict(
            source, *options, "--cluster", client.scheduler.address, "--out", tmp_path / "there.csv"
        )
        assert killer.done() and killer.result() is None
    assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()


def test_an_address_without_a_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # Ours, and not listening.
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with (
            pytest.raises(ValueError, match=f"no Dask scheduler answers at {address}"),
            open_mapper(cluster=address),
        ):
            pass
