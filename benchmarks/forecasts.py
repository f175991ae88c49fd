"""Score forecasts many steps ahead beside the naive methods and statsforecast, and time them.

    python benchmarks/forecasts.py FOLDER
    python benchmarks/forecasts.py FOLDER --series sales:2000:14:7,365.25

A series is NAME:ROWS:HORIZON[:SEASONS], the first ROWS values of the column `y` in FOLDER/NAME.csv.
Forecasts start every 37 rows in its second half, and errors are pooled over all horizons. Driftline
learns each row once. Statsforecast is refitted on the whole past at each origin, which is slow:
AutoARIMA without seasons, and otherwise MSTL, with the seasons rounded to whole steps.
"""

import argparse
import math
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from streams import read_stream

import driftline as dl
from driftline._extras import require

STRIDE = 37
LEVEL = 0.9
STANDARD_SERIES = ("santafe_laser:3000:10", "vic_elec:3000:48:48,336", "co2_weekly:2400:13:52.18")
TIMED_ROWS, TIMED_HORIZON, TIMED_SEASONS = 3000, 48, (48, 336)

Forecasts = Iterator[np.ndarray]  # for each origin: the means, lower ends and upper ends


class Task(NamedTuple):
    name: str
    values: np.ndarray
    horizon: int
    seasons: tuple[float, ...]

    @property
    def origins(self) -> range:
        return range(len(self.values) // 2, len(self.values) - self.horizon + 1, STRIDE)


class Score(NamedTuple):
    rmse: float
    coverage: float
    interval_score: float  # the width, plus a penalty for each miss (Gneiting and Raftery)


def read_task(folder: Path, description: str) -> Task:
    name, rows, horizon, *seasons = description.split(":")
    values = read_stream(folder / f"{name}.csv").target[: int(rows)]
    lengths = tuple(float(length) for listed in seasons for length in listed.split(","))
    return Task(name, values, int(horizon), lengths)


def driftline_forecasts(task: Task, seed: int) -> Forecasts:
    model = dl.Forecaster(seasons=task.seasons, seed=seed)
    for origin in task.origins:
        model.learn_many(task.values[model.rows_learned : origin])
        steps = model.forecast_dist(task.horizon)
        yield np.array([(step.mean, *step.interval(LEVEL)) for step in steps]).T


def naive_forecasts(task: Task, period: int) -> Forecasts:
    """Repeat the last `period` values, with no interval."""
    for origin in task.origins:
        means = np.resize(task.values[origin - period : origin], task.horizon)
        yield np.vstack([means, np.full((2, task.horizon), math.nan)])


def peer_model(seasons: tuple[float, ...]) -> Any:
    models = require("statsforecast.models", extra="bench", purpose="This comparison")
    return models.MSTL([round(length) for length in seasons]) if seasons else models.AutoARIMA()


def peer_forecasts(task: Task) -> Forecasts:
    percent = round(100 * LEVEL)
    for origin in task.origins:
        result = peer_model(task.seasons).forecast(
            task.values[:origin], task.horizon, level=[percent]
        )
        yield np.array([result[name] for name in ("mean", f"lo-{percent}", f"hi-{percent}")])


def score(task: Task, forecasts: Forecasts) -> Score:
    actual = np.array([task.values[origin : origin + task.horizon] for origin in task.origins])
    mean, lower, upper = np.stack(list(forecasts), axis=1)
    miss = np.maximum(0.0, np.maximum(lower - actual, actual - upper))
    return Score(
        math.sqrt(np.mean((actual - mean) ** 2)),
        math.nan if np.isnan(miss).any() else np.mean(miss == 0),
        np.mean(upper - lower + 2 / (1 - LEVEL) * miss),
    )


def scores(task: Task, seeds: int, with_peer: bool) -> Iterator[tuple[str, list[Score]]]:
    yield "naive", [score(task, naive_forecasts(task, 1))]
    for period in map(round, task.seasons):
        yield f"seasonal naive, {period}", [score(task, naive_forecasts(task, period))]
    if with_peer:
        yield f"statsforecast {peer_model(task.seasons)}", [score(task, peer_forecasts(task))]
    if seeds:
        yield "Driftline", [score(task, driftline_forecasts(task, seed)) for seed in range(seeds)]


def cell(values: tuple[float, ...], style: str) -> str:
    """The mean over the seeds, and their range."""
    if math.isnan(mean := statistics.fmean(values)):
        return ""
    spread = f" ({min(values):{style}} to {max(values):{style}})" if len(values) > 1 else ""
    return f"{mean:{style}}{spread}"


def median_seconds(action: Callable[[int], object], repeats: int) -> float:
    action(0)  # compiles
    seconds = []
    for repeat in range(1, repeats + 1):
        start = time.perf_counter()
        action(repeat)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def report_timing(values: np.ndarray) -> None:
    """One more row and a new forecast, against a refit."""
    model = dl.Forecaster(seasons=TIMED_SEASONS)
    model.learn_many(values[:TIMED_ROWS])

    def update(repeat: int) -> None:
        model.learn_one(values[TIMED_ROWS + repeat])
        model.forecast(TIMED_HORIZON)

    def refit(repeat: int) -> None:
        peer_model(TIMED_SEASONS).forecast(values[repeat : TIMED_ROWS + repeat], TIMED_HORIZON)

    ours, theirs = median_seconds(update, 50), median_seconds(refit, 5)
    print(
        f"\nOne row and {TIMED_HORIZON} steps: {1e3 * ours:.2f} ms. An MSTL refit on "
        f"{TIMED_ROWS:,} rows: {1e3 * theirs:,.0f} ms, {theirs / ours:,.0f} times as long."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--series", nargs="*", default=STANDARD_SERIES)
    parser.add_argument("--seeds", type=int, default=5, help="of Driftline")
    parser.add_argument("--timed", default="vic_elec", help="the half-hourly series to time")
    parser.add_argument("--no-peer", action="store_true", help="skip statsforecast and the timing")
    arguments = parser.parse_args()
    tasks = [read_task(arguments.folder, description) for description in arguments.series]
    print(f"| series | method | RMSE | coverage of {LEVEL:.0%} | interval score |")
    print("|---|---|---|---|---|")
    for task in tasks:
        for method, runs in scores(task, arguments.seeds, not arguments.no_peer):
            cells = map(cell, zip(*runs, strict=True), (".4g", ".1%", ".4g"))
            print(f"| {task.name} | {method} | {' | '.join(cells)} |", flush=True)
    if not arguments.no_peer:
        report_timing(read_stream(arguments.folder / f"{arguments.timed}.csv").target)


if __name__ == "__main__":
    main()
