"""A query's memory and time at two sizes, and kills while writing to PostgreSQL.

.ci/with-postgres python benchmarks/databases.py read
.ci/with-postgres python benchmarks/databases.py predict --rows 100000 1000000
.ci/with-postgres python benchmarks/databases.py kills

`read` fetches and parses the rows, and `predict` is the whole command, writing to a second table.
"""

import argparse
import os
import signal
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory

import numpy as np
import sqlalchemy as sql
from command import measure, start

from driftline.tables.databases.query import as_source, query_table
from driftline.tables.opening import ReadOptions
from driftline.tables.times.stamps import StampFormat

URL = os.environ.get("DRIFTLINE_TEST_POSTGRES") or sys.exit("Run this through .ci/with-postgres.")
QUERY = "SELECT * FROM readings ORDER BY at"
PREDICT = ("--query", QUERY, "--time", "at", "--out", URL, "--out-table")
ENGINE = sql.create_engine(URL, isolation_level="AUTOCOMMIT")
_MEGABYTES_A_UNIT = 1e-6 if sys.platform == "darwin" else 1024e-6
_POLL_SECONDS = 0.02


def execute(statement: str) -> list:
    with ENGINE.connect() as connection:
        result = connection.execute(sql.text(statement))
        return result.all() if result.returns_rows else []


def fill(rows: int) -> None:
    """A reading each minute: three features, and a target whose relation to them drifts."""
    execute("DROP TABLE IF EXISTS readings")
    execute(
        "SELECT setseed(0); CREATE UNLOGGED TABLE readings AS "
        "SELECT timestamp '2000-01-01' + n * interval '1 minute' AS at, a, b, c, "
        "cos(n / 3000.0) * a + sin(2 * b) + a * c / 2 + 0.1 * random() AS y FROM (SELECT n, "
        f"random() a, random() b, random() c FROM generate_series(1, {rows}) n) drawn"
    )
    execute("CREATE INDEX ON readings (at); ANALYZE readings")


def read() -> tuple[float, float]:
    """Processor seconds and peak megabytes."""
    began = time.process_time()
    with ExitStack() as cleanup:
        table, _ = query_table(as_source(URL, QUERY), ReadOptions(), None, cleanup)
        stamps = StampFormat.decide(table.sample, ("at",), None, None)
        for block in table.blocks(1024):
            stamps.parse(block)
            for name in "abcy":
                block.numbers(name)
    return time.process_time() - began, getrusage(RUSAGE_SELF).ru_maxrss * _MEGABYTES_A_UNIT


def read_afresh() -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(read).result()


def predict() -> tuple[float, float]:
    began = sum(os.times()[2:4])
    cost = measure(URL, *PREDICT, "predictions")
    return sum(os.times()[2:4]) - began, cost.peak_megabytes


def compare_sizes(run, sizes: list[int]) -> None:
    fill(20)
    start_up = min(run()[0] for _ in range(2))  # The first may have to compile.
    costs = []
    for rows in sizes:
        fill(rows)
        seconds, megabytes = run()
        costs.append(((seconds - start_up) / rows * 1e6, megabytes))
        print(f"{rows:>12,} rows: {costs[-1][0]:.2f} µs of processor a row, {megabytes:.0f} MB")
    a_row, memory = np.divide(costs[-1], costs[0])
    print(f"last over first: time a row {a_row:.2f}, peak memory {memory:.2f}")


def last_row() -> int:
    return execute("SELECT coalesce(max(row), 0) FROM killed")[0][0]


def kill_and_compare(rows: int, kills: int, seed: int) -> None:
    fill(rows)
    rng = np.random.default_rng(seed)
    measure(URL, *PREDICT, "unbroken")
    execute("CREATE TABLE killed (LIKE unbroken INCLUDING ALL)")
    killed = 0
    with TemporaryDirectory() as folder:
        options = (*PREDICT, "killed", "--state", Path(folder) / "state")
        for goal in np.sort(rng.uniform(0, 0.7 * rows, kills)):
            goal = max(goal, last_row() + 1)
            # A save follows a commit, so short pauses land in saves and long ones in later writes.
            # Where saves are rare, the table is far ahead of the state.
            with start(URL, *options, "--save-every", rng.choice([0, 0.3])) as process:
                while process.poll() is None and last_row() < goal:
                    time.sleep(_POLL_SECONDS)
                time.sleep(np.exp(rng.uniform(np.log(1e-4), np.log(0.2))))
                process.kill()
            if process.returncode > 0:
                sys.exit("A resumed run failed.")
            killed += process.returncode == -signal.SIGKILL
            print(f"kill {killed}: the table has {last_row():,} rows")
        measure(URL, *options)
    found, expected = (execute(f"SELECT * FROM {t} ORDER BY row") for t in ("killed", "unbroken"))
    if found != expected or len(found) != rows:
        sys.exit(f"After {killed} kills the table differs from an unbroken run's.")
    print(f"After {killed} kills the table's {rows:,} rows equal an unbroken run's.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["read", "predict", "kills"])
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.what == "kills":
        kill_and_compare((arguments.rows or [100_000])[0], arguments.kills, arguments.seed)
    else:
        run = read_afresh if arguments.what == "read" else predict
        compare_sizes(run, arguments.rows or [1_000_000, 10_000_000])


if __name__ == "__main__":
    main()
