"""Time the two regressors and the command against their peers, on one core.

    python benchmarks/speed.py
    python benchmarks/speed.py --only paper,command

Rivals take turns within one run and each keeps its best time, so a ratio is steadier than either
time. Compilation is left out on both sides.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from public import victoria_demand
from river import forest, linear_model, preprocessing
from streams import Stream, from_matrix, read_stream, write_stream
from timing import best_seconds, use_one_core

import driftline as dl
from driftline.cli.printing.reporting import print_table
from driftline.papers.monte_carlo.data import steady_experiment

HEADINGS = ("what", "time", "unit", "against", "its time", "its time ÷ ours")
Line = tuple[str, float, str, str | None, float | None, float | None]

_WARM_UP_ROWS = 100


def predict_then_learn(learner: Any, rows: list[tuple[dict[str, float], float]]) -> None:
    for number, (x, y) in enumerate(rows):
        if number:  # Some of river's models cannot predict until they have learned a row.
            learner.predict_one(x)
        learner.learn_one(x, y)


def row_times(
    repeats: int, stream: Stream, *jobs: Callable[[Stream], Callable[[], object]]
) -> list[float]:
    """Microseconds a row. Each job prepares its input from a stream, and returns what is timed."""
    best_seconds(1, *(job(stream.head(_WARM_UP_ROWS)) for job in jobs))
    seconds = best_seconds(repeats, *(job(stream) for job in jobs))
    return [1e6 * each / len(stream.target) for each in seconds]


def by_run(make: Callable, level: float | None = 0.9) -> Callable[[Stream], Callable[[], object]]:
    return lambda stream: lambda: make().run(stream.features, stream.target, level=level)


def by_row(make: Callable) -> Callable[[Stream], Callable[[], object]]:
    def prepare(stream: Stream) -> Callable[[], object]:
        rows = stream.rows()
        return lambda: predict_then_learn(make(), rows)

    return prepare


def _line(what: str, ours: float, against: str, theirs: float) -> Line:
    return what, ours, "µs a row", against, theirs, theirs / ours


def paper(_: Stream, repeats: int) -> Iterator[Line]:
    from jax_scan import jax_filter

    x, y, _truth = steady_experiment(seed=0)
    scan, make = jax_filter(particles=1000, hidden=10), partial(dl.BootstrapRegressor, scale=False)
    scan(x, y, 0)  # JAX compiles afresh for each number of rows.
    bare, full, rival = row_times(
        3 * repeats,
        from_matrix(x, y),
        by_run(make, level=None),
        by_run(make),
        lambda stream: partial(scan, stream.features, stream.target, 0),
    )
    yield _line("paper's filter, N = 1000, no intervals", bare, "JAX scan", rival)
    yield "paper's filter, with intervals and CRPS", full, "µs a row", None, None, None


def default(stream: Stream, repeats: int) -> Iterator[Line]:
    arf = by_row(lambda: preprocessing.StandardScaler() | forest.ARFRegressor(seed=0))
    run, row, rival = row_times(repeats, stream, by_run(dl.Regressor), by_row(dl.Regressor), arf)
    yield _line("default, run with intervals", run, "scaler and ARFRegressor", rival)
    yield _line("default, by row", row, "scaler and ARFRegressor", rival)


def fast(stream: Stream, repeats: int) -> Iterator[Line]:
    linear = by_row(
        lambda: preprocessing.StandardScaler() | linear_model.BayesianLinearRegression()
    )
    ours, rival = row_times(
        3 * repeats, stream, by_row(partial(dl.Regressor, effort="fast")), linear
    )
    yield _line('effort="fast", by row', ours, "scaler and BayesianLinearRegression", rival)


def wide(_: Stream, repeats: int) -> Iterator[Line]:
    def first(width: int) -> Callable[[Stream], Callable[[], object]]:
        return lambda s: by_run(dl.Regressor)(from_matrix(s.features[:, :width], s.target))

    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1000))
    y = rng.normal(x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 0] * x[:, 2] / 2, 0.1)
    narrow, broad = row_times(repeats, from_matrix(x, y), first(100), first(1000))
    yield _line("default, 100 features", narrow, "1,000 features", broad)


def command(stream: Stream, repeats: int) -> Iterator[Line]:
    def program(*arguments: str) -> Callable[[], object]:
        words = [sys.executable, "-m", "driftline", *arguments]
        return partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        write_stream(path, stream.head(100))
        jobs = {
            "second run of predict on 100 rows": program("predict", str(path), "--target", "y"),
            "--help": program("--help"),
        }
        best_seconds(1, *jobs.values())
        for what, seconds in zip(jobs, best_seconds(3 * repeats, *jobs.values()), strict=True):
            yield what, seconds, "s", None, None, None


PARTS = {part.__name__: part for part in (paper, default, fast, wide, command)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", default=",".join(PARTS), help="some of %(default)s")
    parser.add_argument("--stream", type=Path, help="a CSV file in place of Victoria's demand")
    parser.add_argument("--repeats", type=int, default=2, help="quick parts take thrice as many")
    arguments = parser.parse_args()
    names = arguments.only.split(",")
    if not set(names) <= set(PARTS) or arguments.repeats < 1:
        parser.error(f"--only takes some of {', '.join(PARTS)}, and --repeats at least 1")
    try:
        stream = read_stream(arguments.stream) if arguments.stream else victoria_demand()
    except (ValueError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    use_one_core()
    lines = [line for name in names for line in PARTS[name](stream, arguments.repeats)]
    print_table(HEADINGS, lines)


if __name__ == "__main__":
    main()
