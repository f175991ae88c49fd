"""How a fleet's cost changes with its workers and with its size.

python benchmarks/fleet.py [sizes] [forecasts] [workers] [resuming]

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
from command import measure, plant_rows, start_up_seconds, write_log

import driftline as dl
from driftline.cli.printing.reporting import print_table

OPTIONS = ("--by", "site", "--time", "when", "--no-calendar")


def cost_of(command: str, source: Path, *options: object) -> tuple[float, float]:
    """The processor's seconds and the peak megabytes of a whole command, on one thread."""
    words = [command, source, "--target", "y", "--workers", 1, *options]
    arguments = [sys.executable, "-m", "driftline", *map(str, words)]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"driftline {command} ended with status {process.returncode}")
    bytes_a_unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_a_unit / 1e6


def split_off(source: Path, rows: int) -> Path:
    """Move a table's last rows to a table of their own."""
    head, *lines = source.read_text().splitlines(keepends=True)
    source.write_text("".join([head, *lines[:-rows]]))
    (last := source.with_name("last.csv")).write_text("".join([head, *lines[-rows:]]))
    return last


def compare_sizes(folder: Path, *, series: int, rows: int) -> None:
    few = write_log(folder / "few.csv", rows=rows)
    start_up, results = min(cost_of("predict", few, *OPTIONS)[0] for _ in range(2)), []
    for count in (series, 10 * series):
        source = write_log(folder / "log.csv", rows=rows + 1, series=count)
        last, state = split_off(source, count), folder / f"{count}.state"
        options = (*OPTIONS, "--state", state, "--out", folder / f"{count}.csv", "--append")
        seconds, peak = cost_of("predict", source, *options)
        size = state.stat().st_size / 1e3 / count
        again = 1e3 * (cost_of("predict", last, *options)[0] - start_up) / count
        results.append((count, 1e6 * (seconds - start_up) / (count * rows), peak, size, again))
    print(f"Series of {rows} rows, interleaved, without {start_up:.2f} s of start-up:")
    print_table(("series", "µs a row", "peak MB", "kB a series", "ms for one more row"), results)


def compare_forecasts(folder: Path, *, series: int, sample: int = 30) -> None:
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=101)
    week = np.sin(np.arange(len(days)) * 2 * np.pi / 7)[:, None]
    values = rng.uniform(50, 100, series) + 10 * week + rng.normal(0, 3, (len(days), series))
    table = {"when": days.repeat(series), "site": np.tile(np.arange(series), len(days))}
    source, state = folder / "sales.csv", folder / "sales.state"
    pd.DataFrame(table | {"y": values.round(2).ravel()}).to_csv(source, index=False)
    last = split_off(source, series)
    options = ("--by", "site", "--time", "when", "--horizon", 14, "--state", state)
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


def compare_resuming(folder: Path, *, series: int, rows: int = 200, more: int = 10) -> None:
    from distributed import LocalCluster

    source = write_log(folder / "log.csv", rows=rows + more, series=series)
    last, grown, results = split_off(source, more * series), folder / "grown", []
    grown.mkdir()
    local = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **local) as cluster:
        options = (*OPTIONS, "--cluster", cluster.scheduler_address)
        measure(source, *options, "--state", grown / "state")
        for workers in (2, 1):
            cluster.scale(workers)
            while len(cluster.scheduler.workers) != workers:
                time.sleep(0.1)
            own = shutil.copytree(grown, folder / f"on-{workers}")
            cost = measure(last, *options, "--state", own / "state", "--out", own / "rows.csv")
            results.append((workers, cost.seconds))
    print(f"{more} more rows for each of {series} series of {rows} rows, the whole command:")
    print_table(("workers", "seconds"), results)
    if not filecmp.cmp(folder / "on-1/rows.csv", folder / "on-2/rows.csv", shallow=False):
        sys.exit("The outputs differ.")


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
    parser.add_argument("--series", type=int, default=1000, help="of the smaller fleet")
    parser.add_argument("--rows", type=int, default=30, help="a series, when comparing sizes")
    parser.add_argument("--cluster", help="a Dask scheduler to compare with the threads")
    parser.add_argument("parts", nargs="*", default=["sizes", "forecasts", "workers"])
    arguments = parser.parse_args()
    # Sizes go first, as a child's peak memory is never less than its parent's.
    parts = {
        "sizes": partial(compare_sizes, series=arguments.series, rows=arguments.rows),
        "forecasts": partial(compare_forecasts, series=arguments.series),
        "workers": partial(compare_workers, series=200, rows=500, cluster=arguments.cluster),
        "resuming": partial(compare_resuming, series=arguments.series),
    }
    for part in arguments.parts:
        with TemporaryDirectory() as name:
            parts[part](Path(name))


if __name__ == "__main__":
    main()
