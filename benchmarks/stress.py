"""How the default model comes through streams that have broken online filters.

python benchmarks/stress.py
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np

import driftline as dl
from driftline.cli.printing.reporting import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import hard_streams as streams

CASES = {
    "clean start": streams.clean,
    "one target of 1e9": streams.wild_target,
    "the same in row 4": partial(streams.wild_target, row=3),
    "one feature of 1e9": streams.wild_feature,
    "the same feature in row 4": partial(streams.wild_feature, row=3),
    "-9999 in 1% of rows": streams.sentinels,
    "level jump of 1e3 σ": partial(streams.level_jump, size=1e3),
    "level jump of 1e6 σ": partial(streams.level_jump, size=1e6),
    **{f"noise × {k:g}": partial(streams.noise_change, factor=k) for k in (10, 100, 0.1, 0.01)},
    "features × 100 wider": streams.wider_features,
    "timestamp feature": streams.timestamp,
    "exponential target": streams.exponential,
    "50,000 idle rows first": partial(streams.idle, row=0),
    "50,000 idle rows midway": partial(streams.idle, row=1500),
    "constant, then varying": streams.constant_at_first,
    "twin features, σ = 1e-5": streams.twins,
    "flag first seen at row 3,000": streams.late_flag,
    "whole function switches": streams.switch,
    "the same for 30 rows only": streams.episode,
    "Friedman, features swapped": streams.friedman_swapped,
    "30 idle features": streams.idle_features,
}


def idle_features_rmse(seed: int) -> float:
    case = streams.idle_features(seed)
    trace = dl.Regressor(seed=seed).run(case.features, case.targets, level=None)
    return float(np.sqrt(np.mean((trace.mean - trace.actual)[1000:] ** 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3, help="over which medians are taken")
    seeds = range(parser.parse_args().seeds)
    print_table(
        ("case", "rows to recover", "last 1,000 rows, σ", "first 200 rows, σ"),
        [(name, *streams.median_recovery(make, seeds)) for name, make in CASES.items()],
    )
    print(
        "Errors are RMS distances to the true function. Recovery is the wait for 50 rows with an\n"
        "error under 2 σ, whose 90% intervals cover 80% at under 2.5 times the ideal width.\n"
    )
    outages = np.median([streams.outage_ratios(seed) for seed in seeds], axis=0)
    hits = streams.cold_start_hits(range(200))
    figures = [
        (
            "30 idle features: RMSE in rows 1,000-2,000",
            np.median([*map(idle_features_rmse, seeds)]),
        ),
        *(
            (f"outages: RMSE over the last value's, {part}", ratio)
            for part, ratio in zip(("in all", "during", "after"), outages, strict=True)
        ),
        *(
            (f"90% interval in rows {first}-{last}, 200 seeds", hits[:, first - 1 : last].mean())
            for first, last in ((2, 3), (4, 10), (11, 20), (21, 50))
        ),
    ]
    print_table(("measure", "figure"), figures)


if __name__ == "__main__":
    main()
