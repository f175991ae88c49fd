"""What the benchmarks of the whole command share: a plant's log, and a measured run."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

PREDICT = [sys.executable, "-m", "driftline", "predict", "--target", "y"]
_ROWS_AT_ONCE = 10_000


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float


def plant_rows(steps: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Three features, and a target whose relation to them drifts."""
    inputs = rng.normal(size=(len(steps), 3))
    first, second, third = inputs.T
    signal = np.cos(steps / 3000) * first + np.sin(2 * second) + first * third / 2
    return inputs, signal + 0.1 * rng.normal(size=len(steps))


def write_log(path: Path, *, rows: int, series: int = 1, labelled_every: int = 1) -> Path:
    """`rows` hourly rows for each of `series` interleaved sites, written in little memory."""
    rng = np.random.default_rng(0)
    with path.open("w", encoding="utf-8") as file:
        file.write("when,site,a,b,c,y\n")
        for start in range(0, rows * series, _ROWS_AT_ONCE):
            steps, sites = np.divmod(
                np.arange(start, min(start + _ROWS_AT_ONCE, rows * series)), series
            )
            stamps = (np.datetime64("2020-01-01T00:00") + steps * 60).astype(str)
            values = np.column_stack(plant_rows(steps, rng)).round(4).astype(str)
            values[steps % labelled_every != 0, -1] = ""
            file.writelines(
                f"{stamp},s{site},{','.join(cells)}\n"
                for stamp, site, cells in zip(stamps, sites, values.tolist(), strict=True)
            )
    return path


def start(source: Path, *options: object) -> subprocess.Popen[bytes]:
    return subprocess.Popen([*PREDICT, source, *map(str, options)], stdout=subprocess.DEVNULL)


def measure(source: Path, *options: object) -> Cost:
    began = time.perf_counter()
    process = start(source, *options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"driftline predict ended with status {process.returncode}")
    bytes_a_unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - began, usage.ru_maxrss * bytes_a_unit / 1e6)


def start_up_seconds(folder: Path, *options: object) -> float:
    """The least time of a run on a few rows. The first of these runs may have to compile."""
    source = write_log(folder / "few.csv", rows=20)
    return min(measure(source, *options).seconds for _ in range(3))
