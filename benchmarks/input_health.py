"""How soon the `input` alarm names a broken sensor, and how often it goes off on sound ones.

    python benchmarks/input_health.py [FOLDER]

With a folder of real streams, it also counts the alarms on each as it is.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from streams import read_stream

from driftline.cli.printing.reporting import print_table
from driftline.online.inputs.health import InputHealth

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from broken_sensors import FAULTS, ONSET, STEADY, broken

RUNS = 20


def alarms(features: np.ndarray, rate: float = 1e-4) -> list[tuple[int, int, str]]:
    return InputHealth(rate).check(np.ascontiguousarray(features))


def detection(fault: str, smoothness: float) -> tuple[object, ...]:
    runs = [alarms(broken(fault, seed, smoothness)) for seed in range(RUNS)]
    firsts = [next((a for a in run if a[0] >= ONSET), None) for run in runs]
    named = [first for first in firsts if first and first[1] == 0]
    kinds = [kind for *_, kind in named]
    wait = np.median([row - ONSET for row, *_ in named]) if named else np.nan
    return fault, smoothness, len(named), wait, max(kinds, key=kinds.count, default="")


def false_alarms(name: str, rate: float) -> float:
    found = sum(len({row for row, *_ in alarms(STEADY[name](s, 5000), rate)}) for s in range(RUNS))
    return found / (RUNS * 5000 * rate)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    headings = ("fault", "autocorrelation", f"named first, of {RUNS}", "median rows", "usual kind")
    print_table(headings, [detection(fault, each) for fault in FAULTS for each in (0.0, 0.95)])
    print("\nFalse alarms, over the stated rate")
    rates = (1e-4, 1e-3)
    lines = [(name, *(false_alarms(name, rate) for rate in rates)) for name in STEADY]
    print_table(("features", *map(str, rates)), lines)
    if folder:
        lines = []
        for path in sorted(folder.glob("*.csv")):
            stream = read_stream(path)
            found = alarms(stream.features)
            named = sorted({f"{stream.names[at]} {kind}" for _, at, kind in found})
            lines.append((path.stem, len(stream.target), len(found), ", ".join(named)[:90]))
        print()
        print_table(("stream", "rows", "alarms", "named"), lines)


if __name__ == "__main__":
    main()
