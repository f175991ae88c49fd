"""Sparse, late and mistyped labels: accuracy, speed, size, and kills.

python benchmarks/labels.py typos FOLDER     (with debutanizer.csv and sru_so2.csv)
python benchmarks/labels.py coverage FOLDER
python benchmarks/labels.py speed
python benchmarks/labels.py size
python benchmarks/labels.py kills
"""

import argparse
import os
import resource
import signal
import time
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import driftline as dl

# A target on every so many rows, known so many rows later.
SCHEDULES = ((8, 4), (24, 8), (50, 12))


def sparse(path: Path, every: int) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(path)
    frame = frame[[name for name in frame if "y_lag" not in name]]
    return frame.assign(y=frame["y"].where(frame.index % every == 0)), frame["y"]


def coverage(folder: Path) -> None:
    print("| stream | every, delay | RMSE | covered in the last quarter of a wait |")
    for name in ("debutanizer", "sru_so2"):
        for every, delay in SCHEDULES:
            frame, truth = sparse(folder / f"{name}.csv", every)
            rows = dl.run_table(frame, "y", delay=delay)
            scored = frame.index >= len(frame) // 4
            is_last = (frame.index - delay) % every >= 0.75 * every
            error = np.sqrt(((rows["mean"] - truth)[scored] ** 2).mean())
            covered = truth.between(rows["lower"], rows["upper"])[scored & is_last].mean()
            print(f"| {name} | {every}, {delay} | {error:.4f} | {covered:.1%} |", flush=True)


def typos(folder: Path) -> None:
    frame, _ = sparse(folder / "debutanizer.csv", 8)
    for row in np.linspace(len(frame) // 32, len(frame) // 8 - 8, 10).astype(int) * 8:
        typo = 10 * frame["y"][row]
        wrong, without = (
            dl.run_table(frame.assign(y=frame["y"].mask(frame.index == row, value)), "y", delay=4)
            for value in (typo, np.nan)
        )
        distance = (wrong["mean"] - without["mean"]).abs().max()
        print(f"row {row}: typo {typo:.2f}, predictions within {distance / typo:.3f} of it")


def plant(rows: int, inputs: int = 7) -> tuple[list[dict[str, float]], list[float]]:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, inputs))
    targets = values[:, 0] + np.sin(values[:, 1]) + 0.1 * rng.normal(size=rows)
    return pd.DataFrame(values).add_prefix("x").to_dict("records"), targets.tolist()


def speed(count: int = 20_000) -> None:
    """The contenders take turns, so that a busy machine slows them alike."""
    rows, targets = plant(count)
    frame, model = pd.DataFrame(rows).assign(y=targets), dl.Regressor()

    def plain(at: int) -> None:
        model.predict_one(rows[at])
        model.learn_one(rows[at], targets[at])

    def streamed(late: int, every: int = 1) -> Callable[[int], None]:
        stream = dl.Stream("y")

        def step(at: int) -> None:
            stream.predict(rows[at], id=at)
            if at >= late and (at - late) % every == 0:
                stream.label(at - late, targets[at - late])

        return step

    steps = {
        "predict_one and learn_one": plain,
        "Stream, prompt labels": streamed(0),
        "Stream, labels 8 rows late": streamed(8),
        "Stream, every 8th label, 4 rows late": streamed(4, 8),
    }
    runs: dict[str, Callable[[int], object]] = {
        "Regressor.run": lambda n: dl.Regressor().run(frame[:n].drop(columns="y"), targets[:n]),
        "run_table": lambda n: dl.run_table(frame[:n], "y"),
        "run_table, delay=8": lambda n: dl.run_table(frame[:n], "y", delay=8),
    }
    dl.run_table(frame[:400], "y", delay=8)  # loads the compiled code
    seconds: Counter[str] = Counter()
    for first in range(0, count, 500):
        for name, step in steps.items():
            start = time.process_time()
            for at in range(first, first + 500):
                step(at)
            seconds[name] += time.process_time() - start
    for name, run in runs.items():
        start = time.process_time()
        run(count)
        seconds[name] = time.process_time() - start
    for name, spent in seconds.items():
        ratio = spent / seconds["predict_one and learn_one"]
        print(f"{name}: {spent / count * 1e6:.0f} µs a row, {ratio:.2f} of the plain row's")


def events(rows: int) -> list[tuple[str, int, object]]:
    """Every fourth row has a label, six rows later. Some are wrong at first, or retracted."""
    features, targets = plant(rows)
    script: list[tuple[str, int, object]] = []
    for at, row in enumerate(features):
        script.append(("predict", at, row))
        if at >= 6 and (at - 6) % 4 == 0:
            script.append(("label", at - 6, targets[at - 6] * (3 if (at - 6) % 40 == 0 else 1)))
        if at >= 30 and (at - 30) % 40 == 0:
            script.append(("label", at - 30, None if (at - 30) % 120 == 0 else targets[at - 30]))
    return script


def serve(script: list[tuple[str, int, object]], folder: Path) -> None:
    """Go on from the last event whose answer was written down, as a client that retries would."""
    record = folder / "answers"
    done = record.read_bytes().count(b"\n") if record.exists() else 0
    with dl.Stream("y", state=folder / "state", window=200) as stream, record.open("ab", 0) as out:
        for kind, name, value in script[done:]:
            answer = (
                stream.predict(value, id=name) if kind == "predict" else stream.label(name, value)
            )
            out.write(f"{answer}\n".encode())


def kills(count: int) -> None:
    script, rng = events(2000), np.random.default_rng(0)
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        serve(script, Path(first))
        whole, record, killed = (Path(first) / "answers").read_bytes(), Path(second) / "answers", 0
        for size in np.sort(rng.uniform(0, 0.95 * len(whole), count)):
            if not (child := os.fork()):
                serve(script, Path(second))
                os._exit(0)
            while not (record.exists() and record.stat().st_size >= size):
                time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.01))
            os.kill(child, signal.SIGKILL)
            killed += os.WIFSIGNALED(os.waitpid(child, 0)[1])
        serve(script, Path(second))
        print(f"{killed} kills; the answers are the same: {record.read_bytes() == whole}")


def size() -> None:
    rows, targets = plant(1000)
    with TemporaryDirectory() as folder, dl.Stream("y", state=Path(folder) / "state") as stream:
        for at in range(300_000):
            stream.predict(rows[at % 1000], id=at)
            if at >= 6 and at % 8 == 6:
                stream.label(at - 6, targets[(at - 6) % 1000])
            if at + 1 in (30_000, 300_000):
                stream.save()
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
                state = (Path(folder) / "state").stat().st_size / 1e6
                print(
                    f"{at + 1:,} rows: state {state:.1f} MB, peak memory {peak:.0f} MB", flush=True
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["coverage", "typos", "speed", "size", "kills"])
    parser.add_argument("folder", type=Path, nargs="?")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    jobs: dict[str, Callable[[], None]] = {
        "coverage": lambda: coverage(arguments.folder),
        "typos": lambda: typos(arguments.folder),
        "speed": speed,
        "size": size,
        "kills": lambda: kills(50),
    }
    jobs[arguments.what]()


if __name__ == "__main__":
    main()
