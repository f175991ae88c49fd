"""Kill the command at random moments, resume it each time, and compare with an unbroken run.

python benchmarks/kills.py
python benchmarks/kills.py --series 20
"""

import argparse
import filecmp
import signal
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from command import measure, start, start_up_seconds, write_log

_POLL_SECONDS = 0.001


def run_and_kill(
    source: Path, options: tuple[object, ...], out: Path, *, size: float, pause: float
) -> bool:
    """Kill a run `pause` seconds after its output passes `size` bytes, unless it ends first."""
    with start(source, *options) as process:
        while process.poll() is None and not (out.exists() and out.stat().st_size >= size):
            time.sleep(_POLL_SECONDS)
        time.sleep(pause)
        process.kill()
    if process.returncode > 0:
        sys.exit("A resumed run failed.")
    return process.returncode == -signal.SIGKILL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--rows", type=int, default=100_000, help="in all")
    parser.add_argument("--series", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    options: tuple[object, ...] = ("--time", "when", "--lags", "8,24", "--delay", "5")
    # So little memory that the fleet's models keep spilling to disk.
    options += (
        ("--by", "site", "--max-memory", "1") if arguments.series > 1 else ("--ignore", "site")
    )
    with TemporaryDirectory() as name:
        folder = Path(name)
        source = write_log(
            folder / "log.csv",
            rows=arguments.rows // arguments.series,
            series=arguments.series,
            labelled_every=8,
        )
        whole, out = folder / "whole.csv", folder / "out.csv"
        start_up = start_up_seconds(folder, *options)
        working = measure(source, *options, "--out", whole).seconds - start_up
        options += ("--state", folder / "state", "--save-every", 0, "--out", out, "--append")
        sizes = np.sort(rng.uniform(0, 0.9 * whole.stat().st_size, arguments.kills))
        # A save follows each write, so short pauses land in saves and long ones between them.
        pauses = np.exp(
            rng.uniform(np.log(1e-4), np.log(working / arguments.kills), arguments.kills)
        )
        killed = sum(
            run_and_kill(source, options, out, size=max(size, _size(out) + 1), pause=pause)
            for size, pause in zip(sizes, pauses, strict=True)
        )
        measure(source, *options)
        if not filecmp.cmp(whole, out, shallow=False):
            sys.exit(f"After {killed} kills the output differs from an unbroken run's.")
    print(f"After {killed} kills the output equals an unbroken run's, byte for byte.")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


if __name__ == "__main__":
    main()
