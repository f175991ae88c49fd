"""Score forecasts on a folder of sets of series, beside statsforecast and Chronos.

    python benchmarks/series_sets.py FOLDER --peers FOLDER/peers.csv
    python benchmarks/series_sets.py FOLDER --methods driftline AutoETS --sets m3_monthly --every 5

FOLDER/sets.csv has a row for each set: `name`, `horizon`, the `season` of its scale, the `cycles`
to pass as seasons, its `origins` and its `floor`. FOLDER/NAME.csv.gz is long: `series`, `step`,
`y`, and then any outside inputs. A series is cut 1, 2, … `origins` horizons before its end.

The scaled quantile loss (SQL) is twice the pinball loss, averaged over the nine deciles and the
horizon, over the mean absolute difference at lag `season` before the cut. Its ratio is to the
lowest of the other methods, and of those in `--peers`, a file as `--save` writes it.
The Chronos methods need `pip install chronos-forecasting`, and download their weights.
"""

import argparse
import math
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import driftline as dl
from driftline._extras import require

DECILES = np.arange(1, 10) / 10
CHANCES = (*DECILES.tolist(), 0.05, 0.95)
PEER_VALUES, CHRONOS_VALUES = 1000, 2048
PATHS = 400


class Task(NamedTuple):
    """One series, with its set's protocol."""

    values: np.ndarray
    inputs: dict[str, np.ndarray]
    horizon: int
    season: int
    cycles: tuple[float, ...]
    origins: int
    floor: float

    @property
    def cuts(self) -> range:
        return range(len(self.values) - self.origins * self.horizon, len(self.values), self.horizon)

    def inputs_of(self, start: int, stop: int) -> dict[str, np.ndarray]:
        return {name: column[start:stop] for name, column in self.inputs.items()}


class Forecast(NamedTuple):
    quantiles: np.ndarray  # (CHANCES, horizon)
    total: tuple[float, float] = (math.nan, math.nan)  # the 90% interval of the horizon's sum


def read_tasks(folder: Path, row: Any) -> list[Task]:
    cycles = tuple(map(float, row.cycles.split())) if isinstance(row.cycles, str) else ()
    floor = -math.inf if math.isnan(row.floor) else row.floor
    tasks = []
    for _, rows in pd.read_csv(folder / f"{row.name}.csv.gz").groupby("series", sort=False):
        inputs = {name: rows[name].to_numpy(float) for name in rows.columns[3:]}
        protocol = row.horizon, row.season, cycles, row.origins, floor
        tasks.append(Task(rows["y"].to_numpy(float), inputs, *protocol))
    return tasks


def driftline(task: Task, *, seed: int, totals: bool) -> Iterator[Forecast]:
    model, learned = dl.Forecaster(seasons=task.cycles, seed=seed), 0
    for cut in task.cuts:
        model.learn_many(task.values[learned:cut], task.inputs_of(learned, cut))
        learned, ahead = cut, task.inputs_of(cut, cut + task.horizon)
        forecast = Forecast(model.forecast_dist(task.horizon, ahead).quantiles(CHANCES))
        if totals:
            sums = model.paths(task.horizon, ahead, count=PATHS).clip(task.floor).sum(axis=1)
            forecast = forecast._replace(total=tuple(np.quantile(sums, CHANCES[-2:])))
        yield forecast


def statsforecast(name: str, task: Task) -> Iterator[Forecast]:
    models = require("statsforecast.models", extra="bench", purpose="This comparison")
    cycles = [round(cycle) for cycle in task.cycles] or [1]
    model = getattr(models, name)(season_length=cycles if name == "MSTL" else cycles[0])
    levels = [round(abs(200 * p - 100)) for p in CHANCES]
    keys = [
        f"{'lo' if p < 0.5 else 'hi'}-{level}" if level else "mean"
        for p, level in zip(CHANCES, levels, strict=True)
    ]
    for cut in task.cuts:
        past = task.values[:cut][-PEER_VALUES:]
        result = model.forecast(past, task.horizon, level=sorted(set(levels) - {0}))
        yield Forecast(np.array([result[key] for key in keys]))


def recent_quantiles(task: Task) -> Iterator[Forecast]:
    for cut in task.cuts:
        quantiles = np.quantile(task.values[:cut][-2 * task.horizon :], CHANCES)
        yield Forecast(np.repeat(quantiles[:, None], task.horizon, axis=1))


@cache
def pretrained(name: str) -> Any:
    # Transformers would take this folder's kernels.py for the package of that name.
    sys.path[:] = [each for each in sys.path if Path(each) != Path(__file__).resolve().parent]
    import chronos

    return chronos.BaseChronosPipeline.from_pretrained(name, device_map="cpu")


def chronos_bolt(task: Task) -> Iterator[Forecast]:
    """It has only the deciles, and takes no inputs."""
    import torch

    for cut in task.cuts:
        past = torch.tensor(task.values[:cut][-CHRONOS_VALUES:], dtype=torch.float32)
        quantiles, _ = pretrained("amazon/chronos-bolt-small").predict_quantiles(
            past, prediction_length=task.horizon, quantile_levels=DECILES.tolist()
        )
        yield Forecast(np.vstack([quantiles[0].numpy().T, np.full((2, task.horizon), math.nan)]))


def chronos_2(task: Task) -> Iterator[Forecast]:
    for cut in task.cuts:
        start = max(cut - CHRONOS_VALUES, 0)
        series = {
            "target": task.values[start:cut],
            "past_covariates": task.inputs_of(start, cut),
            "future_covariates": task.inputs_of(cut, cut + task.horizon),
        }
        quantiles, _ = pretrained("amazon/chronos-2").predict_quantiles(
            [series], prediction_length=task.horizon, quantile_levels=list(CHANCES)
        )
        yield Forecast(quantiles[0][0].numpy().T)


PEERS: dict[str, Callable[[Task], Iterator[Forecast]]] = {
    "seasonal_naive": partial(statsforecast, "SeasonalNaive"),
    **{name: partial(statsforecast, name) for name in ("AutoETS", "AutoTheta", "MSTL")},
    "empirical": recent_quantiles,
    "chronos_bolt_small": chronos_bolt,
    "chronos_2": chronos_2,
}


def measures(task: Task, cut: int, forecast: Forecast) -> dict[str, float]:
    past, actual = task.values[:cut], task.values[cut : cut + task.horizon]
    scale = np.abs(past[task.season :] - past[: -task.season]).mean()
    *deciles, lower, upper = np.maximum(forecast.quantiles, task.floor)
    above = actual - np.array(deciles)
    low, high = forecast.total
    return {
        "SQL": 2 * np.mean(above * (DECILES[:, None] - (above < 0))) / scale,
        "MASE": np.abs(above[4]).mean() / scale,
        "cover90": np.where(np.isnan(lower), np.nan, (lower <= actual) & (actual <= upper)).mean(),
        "total90": math.nan if math.isnan(low) else float(low <= actual.sum() <= high),
    }


def score(method: Callable[[Task], Iterator[Forecast]], tasks: list[Task]) -> dict[str, float]:
    next(method(tasks[0]))  # loads or compiles
    start = time.process_time()
    forecasts = [list(method(task)) for task in tasks]
    seconds = time.process_time() - start
    rows = [
        measures(task, cut, forecast)
        for task, own in zip(tasks, forecasts, strict=True)
        for cut, forecast in zip(task.cuts, own, strict=True)
    ]
    return {**pd.DataFrame(rows).mean(), "ms_per_series": 1e3 * seconds / len(tasks)}


def with_ratios(scores: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    everyone = pd.concat([scores, earlier])
    best = everyone[~everyone["model"].str.startswith("driftline")].groupby("set")["SQL"].min()
    return scores.assign(ratio=scores["SQL"] / scores["set"].map(best))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="*", help="all of them unless named")
    parser.add_argument(
        "--methods", nargs="*", default=["driftline"], choices=["driftline", *PEERS]
    )
    parser.add_argument("--every", type=int, default=1, help="score only every k-th series")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--totals", action="store_true", help="also sample paths, for their sums")
    parser.add_argument("--peers", type=Path, help="earlier scores on the whole sets")
    parser.add_argument("--save", type=Path)
    arguments = parser.parse_args()
    if arguments.peers and arguments.every > 1:
        parser.error("--peers holds scores of whole sets, so it cannot go with --every")
    methods = PEERS | {
        "driftline": partial(driftline, seed=arguments.seed, totals=arguments.totals)
    }
    rows = []
    for row in pd.read_csv(arguments.folder / "sets.csv", dtype={"cycles": str}).itertuples():
        if not arguments.sets or row.name in arguments.sets:
            tasks = read_tasks(arguments.folder, row)[:: arguments.every]
            for name in arguments.methods:
                rows.append({"set": row.name, "model": name} | score(methods[name], tasks))
    scores = pd.DataFrame(rows)
    scores = with_ratios(scores, pd.read_csv(arguments.peers) if arguments.peers else scores)
    print(scores.round(3).to_string(index=False, na_rep=""))
    for name, ratios in scores.dropna(subset="ratio").groupby("model")["ratio"]:
        print(f"{name}: geometric mean {np.exp(np.log(ratios).mean()):.3f}")
    if arguments.save:
        scores.to_csv(arguments.save, index=False)


if __name__ == "__main__":
    main()
