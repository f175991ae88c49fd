"""Score `run_table` as a soft sensor whose laboratory results are sparse, late or mistyped.

    python benchmarks/lab_results.py FOLDER

The folder holds `debutanizer.csv` and `sru_so2.csv` (Fortuna et al. 2007), with the target in `y`.
All rows after the first quarter are scored. The peer is the best in hindsight of ridge regression
and partial least squares on lags chosen by hand, refitted on the last 500 results, with and without
a bias that moves half way to each error. Its figures were measured once, and are given here.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import driftline as dl
from driftline.cli.printing.reporting import print_table

SCHEDULES = ((8, 4), (24, 8), (50, 12))  # a result every so many rows, known so many rows later
PEER_RMSE = {"debutanizer": (0.0757, 0.1347, 0.1972), "sru_so2": (0.0322, 0.0328, 0.0371)}


def sparse(frame: pd.DataFrame, every: int) -> pd.DataFrame:
    """A lag of the target among the features would give it away."""
    frame = frame[[name for name in frame if "y_lag" not in name]]
    return frame.assign(y=frame["y"].where(frame.index % every == 0))


def score(frame: pd.DataFrame, every: int, delay: int, seed: int) -> tuple[float, float, float]:
    """The RMSE, and the 90% interval's coverage in all and in the last quarter of each wait."""
    rows, actual = dl.run_table(sparse(frame, every), "y", delay=delay, seed=seed), frame["y"]
    scored, covered = frame.index >= len(frame) // 4, actual.between(rows["lower"], rows["upper"])
    is_late = (frame.index - delay) % every >= 0.75 * every
    rmse = np.sqrt(np.mean((actual - rows["mean"])[scored] ** 2))
    return rmse, covered[scored].mean(), covered[scored & is_late].mean()


def harm_of_typos(frame: pd.DataFrame) -> list[float]:
    """At ten places: how far a target typed × 10 moves any prediction, as a share of the typo."""
    harms = []
    for row in np.linspace(len(frame) // 32, len(frame) // 8 - 8, 10).astype(int) * 8:
        typo = 10 * frame["y"][row]
        wrong, without = (
            dl.run_table(frame.assign(y=frame["y"].mask(frame.index == row, value)), "y", delay=4)
            for value in (typo, np.nan)
        )
        harms.append((wrong["mean"] - without["mean"]).abs().max() / typo)
    return harms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    frames, lines = {name: pd.read_csv(arguments.folder / f"{name}.csv") for name in PEER_RMSE}, []
    for name, peers in PEER_RMSE.items():
        for (every, delay), peer in zip(SCHEDULES, peers, strict=True):
            runs = [score(frames[name], every, delay, seed) for seed in range(arguments.seeds)]
            rmse, *coverages = np.mean(runs, axis=0)
            lines.append((name, every, delay, rmse, rmse / peer, *coverages))
    headings = ("stream", "every", "delay", "RMSE", "÷ peer", "covers", "at the end of a wait")
    print_table(headings, lines)
    print(f"Geometric mean of the ratios: {gmean([line[4] for line in lines]):.3f}")
    print(f"Mean coverage at the end of a wait: {np.mean([line[6] for line in lines]):.3f}")
    harm = max(harm_of_typos(sparse(frames["debutanizer"], 8)))
    print(f"A typo moves no prediction by more than {harm:.4f} of itself")


if __name__ == "__main__":
    main()
