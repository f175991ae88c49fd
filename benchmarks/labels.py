"""Late and corrected labels: speed, size over ten times the rows, and kills.

python benchmarks/labels.py speed
python benchmarks/labels.py size
python benchmarks/labels.py kills
"""

import argparse
import filecmp
import resource
import signal
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import driftline as dl
from driftline.cli.app import main as command

_JOB = """driftline predict log.csv --labels lab.csv --target y --time when --delay 3
    --state state --save-every 0 --out answers --labels-out results --append"""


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
    written = record.read_bytes() if record.exists() else b""
    with dl.Stream("y", state=folder / "state", window=200) as stream, record.open("ab", 0) as out:
        out.truncate(written.rfind(b"\n") + 1)  # A kill can cut a write short at the end of a page.
        for kind, name, value in script[written.count(b"\n") :]:
            answer = (
                stream.predict(value, id=name) if kind == "predict" else stream.label(name, value)
            )
            out.write(f"{answer}\n".encode())


def hourly_job(folder: Path, frame: pd.DataFrame) -> None:
    """Ten exports of rows and labels, each of which corrects and retracts labels of the last."""
    done = folder / "done"
    for run in range(len(done.read_bytes()) if done.exists() else 0, 10):
        end = (run + 1) * len(frame) // 10
        lab = frame.loc[: end - 6 : 4, ["when", "y"]].copy()
        is_recent = lab.index >= end - len(frame) // 10
        lab.loc[is_recent & (lab.index % 40 == 0), "y"] *= 3
        lab.loc[~is_recent & (lab.index % 120 == 0), "y"] = np.nan
        frame[max(0, end - len(frame) // 5) : end].drop(columns="y").to_csv(
            folder / "log.csv", index=False
        )
        lab.to_csv(folder / "lab.csv", index=False)
        sys.argv = _JOB.split()
        with chdir(folder), redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            try:
                command()
            except SystemExit as end_of_run:
                if end_of_run.code:
                    raise
        with done.open("ab") as tally:
            tally.write(b".")


def killed_often(job: Callable[[Path], None], count: int, longest_pause: float) -> str:
    """Each kill comes a random pause after the answers have reached a random size."""
    rng, killed = np.random.default_rng(0), 0
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        job(Path(first))
        answers, whole = Path(second) / "answers", (Path(first) / "answers").stat().st_size
        for size in np.sort(rng.uniform(0, 0.8 * whole, count)):
            (child := get_context("fork").Process(target=job, args=(Path(second),))).start()
            while child.is_alive() and not (answers.exists() and answers.stat().st_size >= size):
                time.sleep(0.002)
            time.sleep(rng.uniform(0, longest_pause))
            child.kill()
            child.join()
            if child.exitcode not in (0, -signal.SIGKILL):
                sys.exit("A resumed run failed.")
            killed += child.exitcode != 0
        job(Path(second))
        names = [name for name in ("answers", "results") if (Path(first) / name).exists()]
        is_same = filecmp.cmpfiles(first, second, names, shallow=False)[0] == names
        return f"{killed} kills; the output is {'the same' if is_same else 'DIFFERENT'}"


def kills(count: int = 50) -> None:
    script, (rows, targets) = events(2000), plant(4000)
    print("Stream:", killed_often(lambda folder: serve(script, folder), count, 0.01), flush=True)
    hours = pd.date_range("2024-01-01", periods=len(rows), freq="h")
    frame = pd.DataFrame(rows).assign(when=hours, y=targets)
    print("predict --labels:", killed_often(lambda folder: hourly_job(folder, frame), count, 0.2))


def size() -> None:
    """Every 8th row has a label six rows later, and one label in 250 is corrected or retracted."""
    rows, targets = plant(1009)
    with TemporaryDirectory() as folder, dl.Stream("y", state=Path(folder) / "state") as stream:
        for at in range(300_000):
            stream.predict(rows[at % len(rows)], id=at)
            if at % 8 == 6:
                stream.label(at - 6, targets[(at - 6) % len(rows)])
            if at % 2000 == 1000:
                stream.label(at - 400, None if at % 3 else 0.0)
            if at + 1 in (30_000, 150_000, 300_000):
                stream.save()
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
                state = (Path(folder) / "state").stat().st_size / 1e6
                print(
                    f"{at + 1:,} rows: state {state:.1f} MB, peak memory {peak:.0f} MB", flush=True
                )


def main() -> None:
    jobs: dict[str, Callable[[], None]] = {"speed": speed, "size": size, "kills": kills}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=jobs)
    warnings.simplefilter("ignore", UserWarning)
    jobs[parser.parse_args().what]()


if __name__ == "__main__":
    main()
