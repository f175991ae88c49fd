"""Score Driftline and its peers on a folder of streams.

    python benchmarks/scores.py out/streams --save-peers out/peers.csv
    python benchmarks/scores.py out/streams --peers out/peers.csv --efforts fast,default,best

Each model predicts a row and then learns it. Rows after the first tenth are scored. A peer's point
forecast is given a Gaussian whose variance is the exponentially weighted mean of its past squared
residuals, from the first twentieth on. The best peer is the lowest figure on a stream, for each
score apart and in hindsight.
"""

import argparse
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from peers import PEERS, predict_then_learn
from scipy.stats import gmean, norm
from streams import Stream, read_stream

import driftline as dl
from driftline.cli.printing.reporting import print_table

LEVEL = 0.9
UNSCORED_SHARE = 0.1
VARIANCE_HALF_LIFE = 50
COLUMNS = ["stream", "peer", "rmse", "mae", "crps", "nll", "coverage90", "us_per_row"]

Scores = dict[str, float]


def _scored_mean(values: np.ndarray) -> float:
    return float(np.mean(values[int(UNSCORED_SHARE * len(values)) :]))


def _scores(errors: np.ndarray, crps: np.ndarray, covered: np.ndarray, seconds: float) -> Scores:
    return {
        "rmse": _scored_mean(errors**2) ** 0.5,
        "mae": _scored_mean(np.abs(errors)),
        "crps": _scored_mean(crps),
        "coverage90": _scored_mean(covered),
        "us_per_row": 1e6 * seconds / len(errors),
    }


def score_peer(name: str, stream: Stream) -> Scores:
    rows = stream.rows()
    start = time.process_time()
    errors = stream.target - predict_then_learn(PEERS[name](), rows)
    seconds = time.process_time() - start
    squares = pd.Series(errors**2)
    # A cold start's huge errors would widen the peer's Gaussian for hundreds of scored rows.
    squares.iloc[: int(UNSCORED_SHARE / 2 * len(errors))] = np.nan
    past = squares.ewm(halflife=VARIANCE_HALF_LIFE).mean().shift()
    spread = np.sqrt(np.maximum(past.to_numpy(), np.finfo(float).tiny))
    z = errors / spread
    crps = spread * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5)
    scores = _scores(errors, crps, np.abs(z) <= norm.ppf((1 + LEVEL) / 2), seconds)
    return scores | {"nll": _scored_mean(np.log(spread) - norm.logpdf(z))}


def score_driftline(effort: str, seed: int, stream: Stream) -> Scores:
    # Loading the compiled code is no part of the time a row takes.
    dl.Regressor(effort=effort).run(stream.features[:5], stream.target[:5], level=LEVEL)
    start = time.process_time()
    trace = dl.Regressor(effort=effort, seed=seed).run(stream.features, stream.target, level=LEVEL)
    seconds = time.process_time() - start
    covered = (trace.lower <= stream.target) & (stream.target <= trace.upper)
    return _scores(stream.target - trace.mean, trace.crps, covered, seconds)


def read_streams(folder: Path) -> dict[str, Stream]:
    streams = {path.stem: read_stream(path) for path in sorted(folder.glob("*.csv"))}
    if not streams:
        raise ValueError(f"{folder}: no CSV files here")
    return streams


def peer_table(streams: dict[str, Stream], stored: Path | None) -> pd.DataFrame:
    """One line for each stream and peer, measured now or taken from an earlier run."""
    if stored is None:
        with np.errstate(all="ignore"):  # A peer that diverges just scores badly.
            lines = [
                {"stream": name, "peer": peer, **score_peer(peer, stream)}
                for name, stream in streams.items()
                for peer in PEERS
            ]
        return pd.DataFrame(lines, columns=COLUMNS)
    table = pd.read_csv(stored, dtype={"stream": str})
    if absent := set(COLUMNS) - set(table):
        raise ValueError(f"{stored}: no column {', '.join(sorted(absent))}")
    if absent := set(streams) - set(table["stream"]):
        raise ValueError(f"{stored}: no scores for {', '.join(sorted(absent))}")
    return table[table["stream"].isin(streams)]


def driftline_table(streams: dict[str, Stream], effort: str, seeds: int) -> pd.DataFrame:
    """Lines like the peers', each the mean over the seeds."""
    lines = []
    for name, stream in streams.items():
        runs = pd.DataFrame([score_driftline(effort, seed, stream) for seed in range(seeds)])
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
    streams: dict[str, Stream], peers: pd.DataFrame, efforts: Iterable[str], seeds: int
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
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers", type=Path, help="take the peers' scores from this file")
    parser.add_argument("--save-peers", type=Path, help="write the peers' scores to this file")
    parser.add_argument("--save", type=Path, help="write all scores here, for frontier.py")
    arguments = parser.parse_args()
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    try:
        streams = read_streams(arguments.folder)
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
