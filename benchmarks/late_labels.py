"""Score `RiverRegressor` under late labels, beside models that take each label as prompt.

python benchmarks/late_labels.py FOLDER
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from river import preprocessing, stream
from streams import Stream, read_stream

import driftline as dl
from driftline.river import RiverRegressor

LEVEL = 0.9
# The delay of each row's label, in rows.
DELAYS: dict[str, Callable[[int], np.ndarray]] = {
    "24 rows": lambda rows: np.full(rows, 24),
    "1 to 48 rows, at random": lambda rows: np.random.default_rng(0).integers(1, 49, rows),
    "in batches of 48": lambda rows: 48 - np.arange(rows) % 48,
}
# Each model, and whether it stands behind a scaler.
MODELS: dict[str, tuple[Callable[[], Any], bool]] = {
    "RiverRegressor": (RiverRegressor, False),
    "StandardScaler, RiverRegressor": (RiverRegressor, True),
    "RiverRegressor(memory=False)": (lambda: RiverRegressor(memory=False), False),
    "Regressor": (dl.Regressor, False),
    "Regressor(memory=False)": (lambda: dl.Regressor(memory=False), False),
}


def score(model: Any, scaled: bool, data: Stream, delays: np.ndarray) -> tuple[float, float]:
    """The RMSE and the coverage, after the first tenth of the rows."""
    scaler, waits = preprocessing.StandardScaler(), iter(delays.tolist())
    predicted = []
    for _, x, y in stream.simulate_qa(data.rows(), None, lambda x, y: next(waits), copy=False):
        if scaled and y is not None:
            scaler.learn_one(x)
        features = scaler.transform_one(x) if scaled else x
        if y is None:
            law = model.predict_dist_one(features)
            predicted.append((law.mean, *law.interval(LEVEL)))
        else:
            model.learn_one(features, y)
    actual = data.target[len(predicted) // 10 :]
    mean, lower, upper = np.array(predicted[-len(actual) :]).T
    return np.sqrt(np.mean((actual - mean) ** 2)), np.mean((lower <= actual) & (actual <= upper))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="of CSV files with a target column y")
    parser.add_argument("--rows", type=int, default=2400, help="the most to use of each stream")
    arguments = parser.parse_args()
    streams = [read_stream(path) for path in sorted(arguments.folder.glob("*.csv"))]
    # A lag of the target among the features would give a late label away.
    usable = [s.head(arguments.rows) for s in streams if not any("y_lag" in n for n in s.names)]
    print(
        f"{len(usable)} streams. RMSE is the geometric mean of the ratios to the first model's.\n"
    )
    print(f"| labels come | model | RMSE | coverage of {LEVEL:.0%} |\n|---|---|---|---|")
    for delay, delays_of in DELAYS.items():
        first = None
        for name, (make, scaled) in MODELS.items():
            runs = [score(make(), scaled, data, delays_of(len(data.target))) for data in usable]
            errors, coverages = np.array(runs).T
            first = errors if first is None else first
            ratio = np.exp(np.mean(np.log(errors / first)))
            covered = f"{coverages.min():.0%} to {coverages.max():.0%}"
            print(f"| {delay} | {name} | {ratio:.2f} | {covered} |", flush=True)


if __name__ == "__main__":
    main()
