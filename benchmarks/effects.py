"""How often the true slope lies within two standard deviations of what `effects` gives.

python benchmarks/effects.py
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from driftline.cli.printing.reporting import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import hard_streams as streams

FUNCTIONS = {"curved": "x1 + sin 2·x2 + x1·x3/2", "flat": "x1 + x2/2 - x3"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=40)
    seeds = range(parser.parse_args().seeds)
    results = []
    for shape, formula in FUNCTIONS.items():
        for rows in (200, 1000, 4000):
            scores = streams.slope_scores(shape, seeds, rows)
            inside = np.abs(scores) < 2
            error = inside.mean(axis=(1, 2)).std(ddof=1) / np.sqrt(len(seeds))
            shares = (*inside.mean(axis=(0, 1)), inside.mean())
            results.append((formula, rows, *shares, error, np.sqrt(np.mean(scores**2))))
    print_table(("function", "rows", "x1", "x2", "x3", "all", "± error", "RMS score"), results)
    print("Ten new points a seed. Exact deviations would cover 0.954, with an RMS score of 1.")


if __name__ == "__main__":
    main()
