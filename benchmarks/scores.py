"""Score Driftline and its peers on a folder of streams.

    python benchmarks/scores.py out/streams --save-peers out/peers.csv
    python benchmarks/scores.py out/streams --peers out/peers.csv --efforts fast,default,best

Each model predicts a row and then learns it. Rows after the first tenth are scored. Driftline gets
the features alone; `peers/` has what the peers get, and what they are. The best peer is the lowest
figure on a stream, for each score apart and in hindsight.
"""

import argparse
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from peers.contest import score_peers
from peers.laws import QUANTILES, Scores, quantile_scores, summarise
from peers.task import Task
from scipy.stats import gmean
from streams import read_stream

import driftline as dl
from driftline.cli.printing.reporting import print_table

LEVEL = 0.9
COLUMNS = ["stream", "peer", "rmse", "mae", "crps", "coverage90", "us_per_row"]


def _score_prompt(task: Task, effort: str, seed: int) -> Scores:
    trace = dl.Regressor(effort=effort, seed=seed).run(task.features, task.target, level=LEVEL)
    covered = (trace.lower <= task.target) & (task.target <= trace.upper)
    return summarise(task, trace.mean, trace.crps, covered)


def _score_late(task: Task, effort: str, seed: int) -> Scores:
    frame = pd.DataFrame(task.features).add_prefix("x")
    frame["y"] = np.where(np.arange(task.rows) % task.delay == 0, task.target, np.nan)
    levels = QUANTILES.round(3).tolist()
    rows = dl.run_table(frame, "y", delay=task.delay, quantiles=levels, effort=effort, seed=seed)
    quantiles = rows.filter(regex=r"^q[_\d.]+$").to_numpy()
    return quantile_scores(task, rows["mean"].to_numpy(), quantiles)


def score_driftline(effort: str, seed: int, task: Task) -> Scores:
    # Loading the compiled code is no part of the time a row takes.
    dl.Regressor(effort=effort).run(task.features[:5], task.target[:5], level=LEVEL)
    start = time.process_time()
    scores = (_score_prompt if task.delay == 1 else _score_late)(task, effort, seed)
    return scores | {"us_per_row": 1e6 * (time.process_time() - start) / task.rows}


def read_tasks(folder: Path, names: str | None = None, late: bool = False) -> dict[str, Task]:
    paths = sorted(folder.glob("*.csv"))
    if names:
        paths = [folder / f"{name}.csv" for name in names.split(",")]
    if not paths:
        raise ValueError(f"{folder}: no CSV files here")
    return {path.stem: Task(read_stream(path), late) for path in paths}


def peer_table(streams: dict[str, Task], stored: Path | None) -> pd.DataFrame:
    """One line for each stream and peer, measured now or taken from an earlier run."""
    if stored is None:
        with np.errstate(all="ignore"):  # A peer that diverges just scores badly.
            lines = [
                {"stream": name, "peer": peer, **scores}
                for name, task in streams.items()
                for peer, scores in score_peers(task).items()
            ]
        return pd.DataFrame(lines, columns=COLUMNS)
    table = pd.read_csv(stored, dtype={"stream": str})
    if absent := set(COLUMNS) - set(table):
        raise ValueError(f"{stored}: no column {', '.join(sorted(absent))}")
    if absent := set(streams) - set(table["stream"]):
        raise ValueError(f"{stored}: no scores for {', '.join(sorted(absent))}")
    return table[table["stream"].isin(streams) & ~table["peer"].str.startswith("driftline")]


def driftline_table(streams: dict[str, Task], effort: str, seeds: int) -> pd.DataFrame:
    """Lines like the peers', each the mean over the seeds."""
    lines = []
    for name, task in streams.items():
        runs = pd.DataFrame([score_driftline(effort, seed, task) for seed in range(seeds)])
        lines.append({"stream": name, "peer": f"driftline {effort}", **runs.mean(skipna=False)})
    return pd.DataFrame(lines, columns=COLUMNS)


def with_ratios(table: pd.DataFrame, peers: pd.DataFrame) -> pd.DataFrame:
    best = peers.groupby("stream")[["rmse", "crps"]].min()
    return table.assign(
        rmse_ratio=table["rmse"] / table["stream"].map(best["rmse"]),
        crps_ratio=table["crps"] / table["stream"].map(best["crps"]),
    )


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """Each model over all streams: geometric means, the worst ratio and the range of coverage."""
    by_model = table.groupby("peer").agg(
        rmse_ratio=("rmse_ratio", gmean),
        crps_ratio=("crps_ratio", gmean),
        worst_crps_ratio=("crps_ratio", "max"),
        least_coverage=("coverage90", "min"),
        most_coverage=("coverage90", "max"),
        us_per_row=("us_per_row", gmean),
    )
    return by_model.sort_values("crps_ratio")


def _by_stream(ours: pd.DataFrame, peers: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    best = peers.sort_values("crps").groupby("stream")["peer"].first()
    for line in ours.itertuples():
        ratios = round(line.rmse_ratio, 3), round(line.crps_ratio, 3)
        yield line.stream, *ratios, line.coverage90, line.us_per_row, best[line.stream]


def report(
    streams: dict[str, Task], peers: pd.DataFrame, efforts: Iterable[str], seeds: int
) -> pd.DataFrame:
    tables = [with_ratios(peers, peers)]
    for effort in efforts:
        tables.append(with_ratios(driftline_table(streams, effort, seeds), peers))
        print(f'Driftline, effort="{effort}", mean of {seeds} seeds, as a ratio to the best peer')
        headings = ("stream", "RMSE", "CRPS", "coverage", "µs a row", "best peer by CRPS")
        print_table(headings, _by_stream(tables[-1], peers))
        print(flush=True)
    table = pd.concat(tables)
    print(f"Geometric means over {len(streams)} streams, as a ratio to the best peer")
    headings = ("model", "RMSE", "CRPS", "worst CRPS", "coverage from", "to", "µs a row")
    print_table(headings, summary(table).itertuples())
    return table


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "folder", type=Path, help="CSV files of numbers, with the target in column y"
    )
    parser.add_argument("--efforts", default="default", help="with commas; empty for peers only")
    parser.add_argument("--streams", help="names, with commas; by default, all")
    parser.add_argument("--late", action="store_true", help="every tenth target, ten rows late")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers", type=Path, help="take the peers' scores from this file")
    parser.add_argument("--save-peers", type=Path, help="write the peers' scores to this file")
    parser.add_argument("--save", type=Path, help="write all scores here, for frontier.py")
    arguments = parser.parse_args()
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    try:
        streams = read_tasks(arguments.folder, arguments.streams, arguments.late)
        peers = peer_table(streams, arguments.peers)
        if arguments.save_peers:
            peers.to_csv(arguments.save_peers, index=False, float_format="%.6g")
        table = report(streams, peers, filter(None, arguments.efforts.split(",")), arguments.seeds)
        if arguments.save:
            table.to_csv(arguments.save, index=False, float_format="%.6g")
    except (ValueError, OSError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
