"""How a fleet's cost changes with its workers and with its size.

python benchmarks/fleet.py [sizes] [stopping] [forecasts] [workers] [resuming]

`forecasts` compares with statsforecast if it is installed. `resuming` starts Dask on this machine,
and its state takes about a megabyte a series in the temporary folder.
"""

import argparse
import filecmp
import importlib.util
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from command import measure, plant_rows, start, start_up_seconds, write_log

import driftline as dl
from driftline.cli.printing.reporting import print_table

KEYS = ("--by", "site", "--time", "when")
OPTIONS = (*KEYS, "--no-calendar")
SAMPLE = 100


def cost_of(command: str, source: Path, *options: object) -> tuple[float, float]:
    """The processor's seconds and the peak megabytes of a whole command, on one thread."""
    words = [command, source, "--target", "y", "--workers", 1, *options]
    arguments = [sys.executable, "-m", "driftline", *map(str, words)]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        cost = finished(process)
    if process.returncode:
        sys.exit(f"driftline {command} ended with status {process.returncode}")
    return cost


def finished(process: subprocess.Popen[bytes]) -> tuple[float, float]:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    bytes_a_unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_a_unit / 1e6


def split_off(source: Path, rows: int) -> Path:
    """Move a table's last rows to a table of their own."""
    head, *lines = source.read_text().splitlines(keepends=True)
    source.write_text("".join([head, *lines[:-rows]]))
    (last := source.with_name("last.csv")).write_text("".join([head, *lines[-rows:]]))
    return last


def compare_sizes(folder: Path, *, sizes: list[int], rows: int) -> None:
    few = write_log(folder / "few.csv", rows=rows)
    start_up, results = min(cost_of("predict", few, *KEYS)[0] for _ in range(2)), []
    for count in sizes:
        source = write_log(folder / "log.csv", rows=rows, series=count)
        state = folder / f"{count}.state"
        options = (*KEYS, "--state", state, "--out", folder / f"{count}.csv", "--append")
        seconds, peak = cost_of("predict", source, *options)
        size = state.stat().st_size / 1e3 / count
        last = split_off(write_log(source, rows=rows + 1, series=SAMPLE), SAMPLE)
        again = cost_of("predict", last, *options)[0]
        results.append((count, 1e6 * (seconds - start_up) / (count * rows), peak, size, again))
    print(f"Series of {rows} rows, interleaved (µs without {start_up:.2f} s of start-up):")
    print_table(
        ("series", "µs a row", "peak MB", "kB a series", f"s for a row in {SAMPLE}"), results
    )


def time_a_stop(folder: Path, *, series: int, rows: int) -> None:
    source, state = write_log(folder / "log.csv", rows=rows, series=series), folder / "state"
    log = Path(f"{state}-wal")
    with start(source, *KEYS, "--state", state, "--out", folder / "rows.csv") as process:
        # The log grows once the first batch has been read, and its series are being written.
        while process.poll() is None and not (log.exists() and log.stat().st_size > 2e6):
            time.sleep(0.1)
        if process.returncode is not None:
            sys.exit("The command ended before it could be stopped; give it more series.")
        began = time.perf_counter()
        process.terminate()
        peak = finished(process)[1]
    seconds = time.perf_counter() - began
    print(f"{series} series of {rows} rows, stopped by SIGTERM once the models have begun:")
    print_table(("seconds to stop", "peak MB"), [(seconds, peak)])


def compare_forecasts(folder: Path, *, series: int, sample: int = 30) -> None:
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=101)
    week = np.sin(np.arange(len(days)) * 2 * np.pi / 7)[:, None]
    values = rng.uniform(50, 100, series) + 10 * week + rng.normal(0, 3, (len(days), series))
    table = {"when": days.repeat(series), "site": np.tile(np.arange(series), len(days))}
    source, state = folder / "sales.csv", folder / "sales.state"
    pd.DataFrame(table | {"y": values.round(2).ravel()}).to_csv(source, index=False)
    last = split_off(source, series)
    options = (*KEYS, "--horizon", 14, "--state", state)
    options += ("--out", folder / "ahead.csv")
    results = [
        (name, *cost_of("forecast", path, *options), state.stat().st_size / 1e6)
        for name, path in (("100 days", source), ("one more day", last))
    ]
    print(f"{series} daily series, the whole command:")
    print_table(("table", "seconds", "peak MB", "state MB"), results)
    if importlib.util.find_spec("statsforecast"):
        from statsforecast.models import AutoETS

        model, some = AutoETS(season_length=7), values[:100, :sample].T.copy()
        model.forecast(some[0], 14, level=[90])
        began = time.process_time()
        for own in some:
            model.forecast(own, 14, level=[90])
        seconds = (time.process_time() - began) * series / len(some)
        ratio = seconds / results[0][1]
        print(f"AutoETS, from {len(some)} series: {seconds:.1f} s, {ratio:.1f} times as long.")


def compare_resuming(folder: Path, *, series: int, rows: int = 150, more: int = 10) -> None:
    import psutil
    from distributed import LocalCluster

    def resume(name: str, *where: object) -> tuple[str, float, float]:
        own = shutil.copytree(grown, folder / name)
        os.sync()
        before = psutil.net_io_counters().bytes_sent
        cost = measure(last, *OPTIONS, *where, "--state", own / "state", "--out", own / "rows.csv")
        sent = psutil.net_io_counters().bytes_sent - before
        same.add((own / "rows.csv").read_bytes())
        shutil.rmtree(own)
        return name, cost.seconds, sent / 1e3 / series

    source = write_log(folder / "log.csv", rows=rows + more, series=series)
    last, grown, same = split_off(source, more * series), folder / "grown", set()
    grown.mkdir()
    local = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **local) as cluster:
        there = ("--cluster", cluster.scheduler_address)
        measure(source, *OPTIONS, *there, "--state", grown / "state")
        results = [resume("two workers", *there)]
        cluster.scale(1)
        while len(cluster.scheduler.workers) != 1:
            time.sleep(0.1)
        results.append(resume("one worker", *there))
    results.append(resume("one thread", "--workers", 1))
    size = sum(path.stat().st_size for path in grown.rglob("*")) / 1e3 / series
    print(f"{more} more rows for each of {series} series of {rows} rows and {size:.0f} kB:")
    print_table(("run with", "seconds", "kB a series over the network"), results)
    if len(same) > 1:
        sys.exit("The outputs differ.")
    print(f"Two workers are {results[1][1] / results[0][1]:.2f} times as fast as one.")
    print("The outputs are the same, byte for byte.")


def compare_workers(folder: Path, *, series: int, rows: int, cluster: str | None) -> None:
    source = write_log(folder / "log.csv", rows=rows, series=series)
    start_up_seconds(folder, *OPTIONS)
    ways = [("--workers", "1"), ("--workers", "2"), *([("--cluster", cluster)] if cluster else [])]
    outputs = [folder / f"{number}.csv" for number in range(len(ways))]
    seconds = [
        min(measure(source, *OPTIONS, *way, "--out", out).seconds for _ in range(2))
        for way, out in zip(ways, outputs, strict=True)
    ]
    print(f"{series} series of {rows} rows, the whole command, the better of two runs:")
    table = [
        (" ".join(way), took, seconds[0] / took) for way, took in zip(ways, seconds, strict=True)
    ]
    print_table(("run with", "seconds", "speed-up"), table)
    share = models_seconds(series, rows) / seconds[0]
    print(f"The models alone take {share:.0%} of one worker's time.")
    if not all(filecmp.cmp(outputs[0], out, shallow=False) for out in outputs):
        sys.exit("The outputs differ.")
    print("The outputs are the same, byte for byte.")


def models_seconds(series: int, rows: int) -> float:
    rng = np.random.default_rng(0)
    streams = [plant_rows(np.arange(rows), rng) for _ in range(series)]
    dl.Regressor().run(*streams[0])
    began = time.perf_counter()
    for stream in streams:
        dl.Regressor().run(*stream)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--series", type=int, help="in place of each part's own number")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--rows", type=int, default=30, help="a series, in sizes and stopping")
    parser.add_argument("--cluster", help="a Dask scheduler to compare with the threads")
    parser.add_argument("parts", nargs="*", default=["sizes", "stopping", "forecasts", "workers"])
    arguments = parser.parse_args()
    series, rows = arguments.series, arguments.rows
    # Sizes go first, as a child's peak memory is never less than its parent's.
    parts = {
        "sizes": partial(compare_sizes, sizes=arguments.sizes, rows=rows),
        "stopping": partial(time_a_stop, series=series or 100_000, rows=rows),
        "forecasts": partial(compare_forecasts, series=series or 1000),
        "workers": partial(
            compare_workers, series=series or 200, rows=500, cluster=arguments.cluster
        ),
        "resuming": partial(compare_resuming, series=series or 2000),
    }
    for part in arguments.parts:
        with TemporaryDirectory() as name:
            parts[part](Path(name))


if __name__ == "__main__":
    main()
