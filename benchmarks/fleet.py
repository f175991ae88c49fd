"""How a fleet's cost changes with its workers and with its size.

python benchmarks/fleet.py

The larger fleet's state takes several gigabytes in the temporary folder.
"""

import argparse
import filecmp
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from command import measure, plant_rows, start_up_seconds, write_log

import driftline as dl
from driftline.cli.printing.reporting import print_table

OPTIONS = ("--by", "site", "--time", "when", "--no-calendar")


def compare_sizes(folder: Path, *, series: int, rows: int) -> None:
    start_up = start_up_seconds(folder, *OPTIONS)
    results = []
    for count in (series, 10 * series):
        source, state = write_log(folder / "log.csv", rows=rows, series=count), folder / "state"
        cost = measure(source, *OPTIONS, "--state", state, "--out", folder / "rows.csv")
        size = state.stat().st_size
        per_row = 1e6 * (cost.seconds - start_up) / (count * rows)
        results.append((count, per_row, cost.peak_megabytes, size / 1e6, size / 1e3 / count))
        state.unlink()
    ratios = [large / small for small, large in zip(*results, strict=True)]
    print(f"Series of {rows} rows, interleaved, without {start_up:.2f} s of start-up:")
    headings = ("series", "µs a row", "peak MB", "state MB", "kB a series")
    print_table(headings, [*results, ("ratio", *ratios[1:])])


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
    parser.add_argument("--rows", type=int, default=100, help="a series, when comparing sizes")
    parser.add_argument("--cluster", help="a Dask scheduler to compare with the threads")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        # First, as a child's peak memory is never less than its parent's.
        compare_sizes(Path(name), series=arguments.series, rows=arguments.rows)
        print()
        compare_workers(Path(name), series=200, rows=500, cluster=arguments.cluster)


if __name__ == "__main__":
    main()
