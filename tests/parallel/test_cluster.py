"""Against a real scheduler and worker processes on loopback."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from distributed import Client
from forecast_support import INPUTS, TIME, forecast, shops
from stream_support import PATIENCE, fleet, predict, refusal, saved, size_of, wait_until

from driftline.parallel import cluster
from driftline.parallel.workers import open_mapper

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
        forecast(source, *options, *where, "--out", tmp_path / name, status=2).summary
        for name, where in places.items()
    )
    assert here == there and [series["key"] for series in there["bad_series"]] == ["b"]
    assert (tmp_path / "there").read_bytes() == (tmp_path / "here").read_bytes()


def test_a_fleet_gives_the_same_bytes_even_if_a_worker_is_killed(dask, tmp_path):
    client, workers = dask
    source = saved(fleet([f"s{number}" for number in range(24)], rows=200), tmp_path / "in.csv")
    options = ("--by", "site", "--time", "when", "--lags", "1")
    predict(source, *options, "--workers", "1", "--out", tmp_path / "here.csv")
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
