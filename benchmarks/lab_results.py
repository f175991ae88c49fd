"""Score the default model as a soft sensor whose laboratory results are sparse and late.

    python benchmarks/lab_results.py FOLDER

The folder holds `debutanizer.csv` and `sru_so2.csv` (Fortuna et al. 2007), with the target in `y`.
All rows after the first quarter are scored. The peer is the best in hindsight of ridge regression
and partial least squares on lags chosen by hand, refitted on the last 500 results, with and without
a bias that moves half way to each error. Its figures were measured once, and are given here.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.stats import gmean
from streams import Stream, read_stream

import driftline as dl
from driftline.cli.printing.reporting import print_table
from driftline.models import late

SCHEDULES = ((8, 4), (24, 8), (50, 12))  # a result every so many rows, known so many rows later
PEER_RMSE = {"debutanizer": (0.0757, 0.1347, 0.1972), "sru_so2": (0.0322, 0.0328, 0.0371)}


def soft_sensor(model: dl.Regressor, stream: Stream, every: int, delay: int) -> np.ndarray:
    """Each row's mean, lower and upper bound. A result serves from `delay` rows after its own."""
    features, targets = stream.features, stream.target
    answers, pending_rows, done = [], [], 0
    for stop in [*range(delay, len(targets), every), len(targets)]:
        unknown = np.full(stop - done, np.nan)
        trace, pending = late.run_with_tickets(model, features[done:stop], unknown)
        answers.append(np.column_stack([trace.mean, trace.lower, trace.upper]))
        pending_rows.extend(pending)
        done, row = stop, stop - delay
        if stop < len(targets):
            late.settle(model, features[[row]], targets[[row]], pending_rows[row], elapsed=0.0)
    return np.vstack(answers)


def score(stream: Stream, every: int, delay: int, seed: int) -> tuple[float, float, float]:
    """The RMSE, and the 90% interval's coverage in all and in the last quarter of each wait."""
    mean, lower, upper = soft_sensor(dl.Regressor(seed=seed), stream, every, delay).T
    rows, actual = np.arange(len(mean)), stream.target
    scored, covered = rows >= len(rows) // 4, (lower <= actual) & (actual <= upper)
    is_late = (rows - delay) % every >= 0.75 * every
    rmse = np.sqrt(np.mean((actual - mean)[scored] ** 2))
    return rmse, covered[scored].mean(), covered[scored & is_late].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    lines = []
    for name, peers in PEER_RMSE.items():
        stream = read_stream(arguments.folder / f"{name}.csv")
        for (every, delay), peer in zip(SCHEDULES, peers, strict=True):
            runs = [score(stream, every, delay, seed) for seed in range(arguments.seeds)]
            rmse, *coverages = np.mean(runs, axis=0)
            lines.append((name, every, delay, rmse, rmse / peer, *coverages))
    headings = ("stream", "every", "delay", "RMSE", "÷ peer", "covers", "at the end of a wait")
    print_table(headings, lines)
    print(f"Geometric mean of the ratios: {gmean([line[4] for line in lines]):.3f}")
    print(f"Mean coverage at the end of a wait: {np.mean([line[6] for line in lines]):.3f}")


if __name__ == "__main__":
    main()
