"""What tables cost: reading and writing beside a whole run, and sorting at several sizes.

python benchmarks/tables.py share --rows 30000
python benchmarks/tables.py sort --rows 1000000 10000000

Times are processor seconds. `sort` reads, sorts and hands on every row, without a model.
"""

import argparse
import io
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, redirect_stdout, suppress
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory

import numpy as np

from driftline.cli.app import main as command
from driftline.runs.shaping.stage import shaped
from driftline.streams.predictions.job import PredictJob
from driftline.tables.opening import ReadOptions, open_table
from driftline.tables.output import RowWriter
from driftline.tables.times.stamps import StampFormat

_ROWS_AT_ONCE = 10_000
_STRIDE = 7_368_787  # A prime, so its multiples visit every minute once, far out of order.
_MEGABYTES_A_UNIT = 1e-6 if sys.platform == "darwin" else 1024e-6


def write_log(path: Path, rows: int, *, columns: int, stride: int = 1) -> None:
    rng = np.random.default_rng(0)
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(["when", *(f"x{at}" for at in range(1, columns)), "y"]) + "\n")
        for start in range(0, rows, _ROWS_AT_ONCE):
            minutes = np.arange(start, min(start + _ROWS_AT_ONCE, rows)) * stride % rows
            values = rng.normal(size=(columns, len(minutes)))
            values[-1] = np.sin(values[0]) + values[1] + 0.1 * values[-1]
            stamps = (np.datetime64("2000-01-01T00:00") + minutes).astype(str).tolist()
            cells = [map(str, column) for column in values.round(4).tolist()]
            file.writelines(",".join(row) + "\n" for row in zip(stamps, *cells, strict=True))


def seconds(work, *arguments) -> float:
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def predict(source: Path, out: Path) -> None:
    sys.argv = ["driftline", "predict", str(source), "--target", "y", "--time", "when"]
    sys.argv += ["--out", str(out)]
    with redirect_stdout(io.StringIO()), suppress(SystemExit):
        command()


def read(source: Path) -> None:
    with open_table(source) as table:
        stamps = StampFormat.decide(table.sample, ("when",))
        for block in table.blocks(1024):
            stamps.parse(block)
            for name in table.columns[1:]:
                block.numbers(name)


def write(columns: dict[str, np.ndarray], out: Path) -> None:
    with RowWriter(out) as writer:
        for start in range(0, len(columns["row"]), 1024):
            writer.write({name: each[start : start + 1024] for name, each in columns.items()})


def share(folder: Path, rows: int) -> None:
    import pandas as pd

    source, out = folder / "log.csv", folder / "out.csv"
    write_log(source, 2000, columns=10)
    predict(source, out)  # Loads the compiled code.
    write_log(source, rows, columns=10)
    whole = seconds(predict, source, out)
    answers = pd.read_csv(out, float_precision="round_trip", converters={"alarm": str})
    assert len(answers) == rows
    columns = {name: answers[name].to_numpy() for name in answers}
    costs = {
        "predict": whole,
        "reading": seconds(read, source),
        "writing": seconds(write, columns, out),
        "pandas.read_csv": seconds(lambda: pd.read_csv(source, parse_dates=["when"])),
        "pandas to_csv": seconds(answers.to_csv, out),
    }
    for name, cost in costs.items():
        print(f"{name:16} {1e6 * cost / rows:7.1f} µs a row {cost / whole:7.1%}")


def sort(source: Path) -> tuple[int, float, float]:
    """Rows, processor seconds and peak megabytes."""
    began, count, latest = time.process_time(), 0, ""
    with ExitStack() as cleanup:
        table = cleanup.enter_context(open_table(source, ReadOptions(sort=True)))
        job = PredictJob(target="y", time=("when",))
        for block in shaped(table, job, None, cleanup, resumable=False)[0].blocks(1024):
            stamps = block.cells("when")
            assert latest < stamps[0] and stamps == sorted(stamps)
            count, latest = count + len(block), stamps[-1]
    peak = getrusage(RUSAGE_SELF).ru_maxrss * _MEGABYTES_A_UNIT
    return count, time.process_time() - began, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["share", "sort"])
    parser.add_argument("--rows", type=int, nargs="+", required=True)
    arguments = parser.parse_args()
    for rows in arguments.rows:
        with TemporaryDirectory() as folder:
            if arguments.what == "share":
                share(Path(folder), rows)
                continue
            source = Path(folder) / "log.csv"
            write_log(source, rows, columns=3, stride=_STRIDE)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                count, cost, peak = pool.submit(sort, source).result()
            print(f"{count:12,} rows {1e6 * cost / count:6.1f} µs a row {peak:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
