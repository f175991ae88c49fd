"""Three targets in one run, against each alone.

    python benchmarks/targets.py [--rows 3000]

Each is the least of three runs. The command's times include the start of Python and the files.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd

import driftline as dl

TARGETS = ["a", "b", "c"]


def table(rows):
    generator = np.random.default_rng(0)
    x, noise = generator.normal(size=(8, rows)), 0.3 * generator.normal(size=(3, rows))
    targets = np.array([x[0] + x[1], x[2] * x[3], np.sin(2 * x[4])]) + noise
    return pd.DataFrame(np.vstack([x, targets]).T, columns=[*"mnopqrst", *TARGETS])


def least_seconds(call):
    """By the clock, and of the processor."""

    def now():
        children = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        return np.array([time.perf_counter(), time.process_time() + children])

    def seconds():
        began = now()
        call()
        return now() - began

    return np.min([seconds() for _ in range(3)], axis=0)


def in_python(frame, targets):
    return least_seconds(lambda: dl.run_table(frame, targets))


def by_command(frame, targets):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(f"{folder}/in.csv", index=False)
        command = [sys.executable, "-m", "driftline", "predict", "in.csv", "--out", "out.csv"]
        command += [f"--target={name}" for name in targets]
        return least_seconds(
            lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=3000)
    frame = table(parser.parse_args().rows)
    alone = {name: frame.drop(columns=list(set(TARGETS) - {name})) for name in TARGETS}
    together = dl.run_table(frame, TARGETS, return_summary=True)[1]["targets"]
    for name in TARGETS:
        own = dl.run_table(alone[name], name, return_summary=True)[1]
        print(f"{name}: RMSE {together[name]['rmse']:.6f}, alone {own['rmse']:.6f}")
    for way, seconds in (("run_table", in_python), ("the command", by_command)):
        one = np.mean([seconds(alone[name], [name]) for name in TARGETS], axis=0)
        clock, processor = seconds(frame, TARGETS) / one
        print(f"{way}: {clock:.2f} times one target by the clock, {processor:.2f} by the processor")


if __name__ == "__main__":
    main()
