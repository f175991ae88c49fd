"""Whether a stream ten times as long costs more per row, in time, memory or state.

python benchmarks/long_run.py
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from command import measure, start_up_seconds, write_log

from driftline.cli.printing.reporting import print_table

OPTIONS = ("--time", "when", "--ignore", "site", "--lags", "1,24")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000, help="of the shorter stream")
    rows = parser.parse_args().rows
    results = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        start_up = start_up_seconds(folder, *OPTIONS)
        for count in (rows, 10 * rows):
            source, state = write_log(folder / "log.csv", rows=count), folder / f"{count}.state"
            cost = measure(source, *OPTIONS, "--state", state, "--out", folder / "rows.csv")
            per_row = 1e6 * (cost.seconds - start_up) / count
            results.append((count, per_row, cost.peak_megabytes, state.stat().st_size))
    ratios = [long / short for short, long in zip(*results, strict=True)]
    print_table(("rows", "µs a row", "peak MB", "state bytes"), [*results, ("ratio", *ratios[1:])])
    print(f"Times leave out {start_up:.2f} s of start-up.")


if __name__ == "__main__":
    main()
