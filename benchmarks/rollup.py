"""Reconciled forecasts against each level's own, on the last steps of a table with several keys.

    python benchmarks/rollup.py trips.csv --target Trips --time Quarter --by State,Region,Purpose

The table must be sorted by time within each series, and its series must end together. The
unreconciled forecasts come from summing the table to each level, and forecasting that alone.
"""

import argparse

import numpy as np
import pandas as pd

import driftline as dl
from driftline.cli.printing.reporting import print_table


def compare(table: pd.DataFrame, target: str, time: str, keys: list[str], horizon: int) -> list:
    times = table[time].drop_duplicates()
    step = table[time].map(dict(zip(times, range(1 - len(times), 1), strict=True))) + horizon
    table = table.assign(step=step, whole="*")
    options = {"target": target, "time": time, "horizon": horizon}
    rolled = dl.forecast_table(table[step <= 0], by=keys, rollup=True, **options).assign(whole="*")
    series = rolled[rolled[keys[-1]] != "*"]
    results = []
    for depth in range(len(keys) + 1):
        by = ["whole", *keys[:depth]]
        sums = table.groupby([*by, "step", time], as_index=False)[target].sum()
        own = dl.forecast_table(sums[sums["step"] <= 0], by=by, **options).merge(
            sums, on=[*by, "step"]
        )
        moved = rolled[(rolled[keys] != "*").sum(axis=1) == depth].merge(sums, on=[*by, "step"])
        parts = series.groupby([*by, "step"])["mean"].sum()
        mismatch = (moved.set_index([*by, "step"])["mean"] - parts).abs().max()
        (rmse, scaled, covered), (own_rmse, own_scaled, own_covered) = (
            _scores(rows, target, by) for rows in (moved, own)
        )
        ratios = (rmse / own_rmse, scaled / own_scaled)
        level = keys[depth - 1] if depth else "the whole"
        results.append((level, len(own) // horizon, rmse, *ratios, covered, own_covered, mismatch))
    return results


def _scores(rows: pd.DataFrame, target: str, by: list[str]) -> tuple[float, float, float]:
    """The pooled RMSE, the mean of each series' RMSE, and the coverage."""
    squares = (rows["mean"] - rows[target]) ** 2
    each = np.sqrt(squares.groupby([rows[name] for name in by]).mean())
    covered = rows[target].between(rows["lower"], rows["upper"])
    return np.sqrt(squares.mean()), each.mean(), 100 * covered.mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    for name in ("--target", "--time", "--by"):
        parser.add_argument(name, required=True)
    parser.add_argument("--horizon", type=int, default=8)
    parser.add_argument("--earlier", type=int, default=0, help="Drop so many last steps first.")
    options = parser.parse_args()
    table = pd.read_csv(options.table)
    times = table[options.time].drop_duplicates()
    table = table[table[options.time].isin(times[: len(times) - options.earlier])]
    rows = compare(table, options.target, options.time, options.by.split(","), options.horizon)
    ratios = ("÷ unreconciled", "by series")
    covered = ("% covered", "unreconciled")
    print_table(("level", "series", "RMSE", *ratios, *covered, "largest gap in sums"), rows)


if __name__ == "__main__":
    main()
