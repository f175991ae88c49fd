"""Three targets in one run, against each alone.

    python benchmarks/targets.py [--rows 3000]

Times are processor time. The command's include the start of Python and the files.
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


def in_python(frame, target):
    began = time.process_time()
    summary = dl.run_table(frame, target, return_summary=True)[1]
    return time.process_time() - began, summary


def by_command(frame, targets):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(f"{folder}/in.csv", index=False)
        command = [sys.executable, "-m", "driftline", "predict", "in.csv", "--out", "out.csv"]
        command += [f"--target={name}" for name in targets]
        began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=3000)
    frame = table(parser.parse_args().rows)
    alone = {name: frame.drop(columns=list(set(TARGETS) - {name})) for name in TARGETS}
    in_python(frame[:300], TARGETS)
    seconds, together = in_python(frame, TARGETS)
    singles = []
    for name in TARGETS:
        own, summary = in_python(alone[name], name)
        singles.append(own)
        print(f"{name}: RMSE {together['targets'][name]['rmse']:.6f}, alone {summary['rmse']:.6f}")
    print(f"run_table: {seconds / np.mean(singles):.2f} times one target", flush=True)
    ratio = by_command(frame, TARGETS) / by_command(alone["a"], ["a"])
    print(f"the command: {ratio:.2f} times one target")


if __name__ == "__main__":
    main()
