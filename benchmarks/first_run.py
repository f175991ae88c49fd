"""The processor time of `driftline predict` with nothing compiled, and of the run after it.

python benchmarks/first_run.py --against ../other-checkout/src
"""

import argparse
import os
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from command import PREDICT, write_log


def processor_seconds(source: Path, variables: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*PREDICT, source], env=os.environ | variables, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def first_and_second(code: Path) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        source = write_log(Path(folder) / "rows.csv", rows=400)
        variables = {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": str(code.resolve())}
        return processor_seconds(source, variables), processor_seconds(source, variables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="the src folder of another version")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    versions = {"this version": Path(__file__).parent.parent / "src"}
    if options.against:
        versions["the other"] = options.against
    # In turns, so that a change in the machine's load falls on both.
    rounds = [list(map(first_and_second, versions.values())) for _ in range(options.repeats)]
    for place, name in enumerate(versions):
        first, second = map(statistics.median, zip(*(each[place] for each in rounds), strict=True))
        print(f"{name}: first run {first:.1f} s, second run {second:.2f} s")
    if options.against:
        ratio = statistics.median(ours[0] / theirs[0] for ours, theirs in rounds)
        print(f"first run, this version ÷ the other: {ratio:.2f}")


if __name__ == "__main__":
    main()
