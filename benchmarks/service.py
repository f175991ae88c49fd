"""The service on loopback: its speed, what kills cost it, and whether it grows. Linux only.

    python benchmarks/service.py single | batches | kills | growth [--size N]

Each ratio is given by the clock, and by the server's own processor time, which other work on the
machine disturbs far less.
"""

import argparse
import asyncio
import csv
import json
import multiprocessing
import os
import random
import re
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import driftline as dl

CLIENTS = 16
BATCH = 1000
FEATURES = [f"x{number}" for number in range(8)]
FORKS = multiprocessing.get_context("forkserver")


def run_server(*arguments):
    import warm_service

    warm_service.run(*arguments)


class Server:
    def __init__(self, state, port=0):
        with socket.create_server(("127.0.0.1", port)) as free:
            self.port = free.getsockname()[1]
        options = ["serve", "--state", str(state), "--target", "y", "--port", str(self.port)]
        self.process = FORKS.Process(target=run_server, args=options, daemon=True)
        self.process.start()
        while not self.is_listening():
            assert self.process.is_alive()
            time.sleep(0.05)

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def processor_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * 4096 / 1e6

    def stop(self, how=signal.SIGTERM):
        os.kill(self.process.pid, how)
        self.process.join()


def items(start, count):
    cells = np.random.default_rng(start).normal(size=(count, len(FEATURES) + 1))
    cells[:, -1] = cells[:, 0] + np.tanh(cells[:, 1]) + 0.3 * cells[:, -1]
    rows = (dict(zip([*FEATURES, "y"], row, strict=True)) for row in cells.round(5).tolist())
    return [{"id": f"r{start + at}", "row": row} for at, row in enumerate(rows)]


def batches(start, stop):
    return (json.dumps(items(first, BATCH)).encode() for first in range(start, stop, BATCH))


async def ask(connection, route, body):
    """A client so lean that it leaves the processor to the server."""
    reader, writer = connection
    head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
    head = await reader.readuntil(b"\r\n\r\n")
    answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
    assert head.startswith(b"HTTP/1.1 200"), answer
    return answer


def load(server, route, bodies, clients=1):
    """Seconds by the clock, the server's processor seconds, and each request's latency."""
    waiting, latencies = iter(bodies), []

    async def client():
        connection = await asyncio.open_connection("127.0.0.1", server.port)
        for body in waiting:
            began = time.perf_counter()
            await ask(connection, route, body)
            latencies.append(time.perf_counter() - began)
        connection[1].close()

    async def all_clients():
        await asyncio.gather(*(client() for _ in range(clients)))

    began, used = time.perf_counter(), server.processor_seconds()
    asyncio.run(all_clients())
    return time.perf_counter() - began, server.processor_seconds() - used, latencies


def single(folder, size=20_000):
    server = Server(folder / "s.state")
    load(server, "/predict", batches(0, BATCH))
    bodies = [json.dumps(item).encode() for item in items(BATCH, size)]
    runs = [load(server, route, bodies, CLIENTS) for route in ("/empty", "/predict")]
    server.stop()
    for name, (clock, used, latencies) in zip(("empty", "predict"), runs, strict=True):
        median, slow = 1e3 * np.quantile(latencies, [0.5, 0.99])
        print(f"{name}: {size / clock:,.0f} a second, {1e6 * used / size:.0f} µs of processor each")
        print(f"  median {median:.1f} ms, 99th percentile {slow:.1f} ms")
    print(f"ratio {runs[0][0] / runs[1][0]:.2f}; by processor time {runs[0][1] / runs[1][1]:.2f}")


def in_batches(folder, size=100_000):
    """`predict`'s start is left out, by taking off a run of one batch."""

    def predict(count):
        with (table := folder / f"{count}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, [*FEATURES, "y"])
            writer.writeheader()
            for first in range(0, count, BATCH):
                writer.writerows(item["row"] for item in items(first, BATCH))
        command = [sys.executable, "-m", "driftline", "predict", table, "--target", "y"]
        command += ["--state", folder / f"{count}.state", "--out", folder / "out.csv"]
        began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, check=True, capture_output=True)
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
        return np.array([time.perf_counter() - began, used])

    server = Server(folder / "s.state")
    load(server, "/predict", batches(0, BATCH))
    served = np.array(load(server, "/predict", list(batches(BATCH, BATCH + size)))[:2])
    server.stop()
    table = predict(BATCH + size) - predict(BATCH)
    for name, (clock, used) in (("serve", served), ("predict", table)):
        print(f"{name}: {size / clock:,.0f} rows a second, {1e6 * used / size:.0f} µs of processor")
    print("ratio {:.2f}; by processor time {:.2f}".format(*table / served))


def kills(folder, size=50):
    """Each client predicts a row and then labels it, and sends again until it is answered."""
    state, answers, labels, is_over = folder / "s.state", {}, {}, False
    server = Server(state)
    port = server.port

    async def insist(route, body):
        while True:
            try:
                connection = await asyncio.open_connection("127.0.0.1", port)
                try:
                    return json.loads(await ask(connection, route, json.dumps(body).encode()))
                finally:
                    connection[1].close()
            except (OSError, asyncio.IncompleteReadError):
                await asyncio.sleep(0.25)

    async def client(number):
        while not is_over:
            (item,) = items(number := number + CLIENTS, 1)
            value = item["row"].pop("y")
            answers[item["id"]] = item["row"], await insist("/predict", item)
            await insist("/label", {"id": item["id"], "value": value})
            labels[item["id"]] = value

    async def scenario():
        nonlocal server, is_over
        clients = asyncio.gather(*map(client, range(CLIENTS)))
        for kill in range(size):
            due = len(labels) + random.Random(kill).randrange(10, 60)
            while len(labels) < due and not clients.done():
                await asyncio.sleep(0.005)
            server.stop(signal.SIGKILL)
            server = await asyncio.to_thread(Server, state, port)
        is_over = True
        await clients

    asyncio.run(scenario())
    server.stop(signal.SIGKILL)
    with dl.Stream(state=state) as stream:
        rows, kept = stream.summary()["rows"], {row["id"]: row for row in stream.recent(10_000)}
    assert len(answers) <= 10_000, "rows have left the window, and cannot be checked"
    lost = sum(
        name not in kept
        or (kept[name]["mean"], kept[name]["actual"]) != (own["mean"], labels[name])
        for name, (_, own) in answers.items()
    )
    print(f"{size} kills, {len(answers):,} rows and {len(labels):,} labels acknowledged")
    print(f"lost or changed: {lost}; doubled: {max(0, rows - len(answers))}")


def page_seconds(port):
    """Until its last chart is drawn: by the clock, and by the page's own processor time."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        began = time.perf_counter()
        page.goto(f"http://127.0.0.1:{port}/", timeout=120_000)
        page.wait_for_selector("#noise .trace", state="attached", timeout=120_000)
        clock, metrics = time.perf_counter() - began, tools.send("Performance.getMetrics")
        return clock, next(m["value"] for m in metrics["metrics"] if m["name"] == "TaskDuration")


def growth(folder, size=1_000_000):
    state, done = folder / "s.state", 0
    for rows in (size // 10, size):
        server = Server(state)
        load(server, "/predict", batches(done, rows))
        (clock, used), memory, done = page_seconds(server.port), server.megabytes(), rows
        server.stop()
        print(f"{rows:,} rows with labels: {memory:.0f} MB of memory")
        print(f"  a state of {state.stat().st_size / 1e6:.2f} MB")
        print(f"  the page in {clock:.2f} s, with {used:.2f} s of processor", flush=True)


if __name__ == "__main__":
    parts = {"single": single, "batches": in_batches, "kills": kills, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--size", type=int, help="requests, rows or kills")
    arguments = parser.parse_args()
    paths = [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    FORKS.set_forkserver_preload(["warm_service"])
    with tempfile.TemporaryDirectory() as name:
        parts[arguments.part](Path(name), *filter(None, [arguments.size]))
