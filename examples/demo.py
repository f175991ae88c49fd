"""The main job on a real stream: estimate a president's approval each day from five polls.

    python examples/demo.py out

The data are FiveThirtyEight's, as shipped with river under the name TrumpApproval.
"""

import argparse
import csv
import shlex
import subprocess
import sys
from datetime import date
from pathlib import Path

from river.datasets import TrumpApproval


def write_polls(path: Path) -> None:
    rows = [
        {"date": date.fromordinal(polls.pop("ordinal_date")), **polls, "approval": approval}
        for polls, approval in TrumpApproval()
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the table, the rows and the plot go")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    table, rows, plot = (folder / name for name in ("polls.csv", "rows.csv", "approval.png"))
    write_polls(table)
    arguments = ["predict", str(table), "--target", "approval", "--time", "date"]
    arguments += ["--out", str(rows), "--plot", str(plot)]
    print(f"$ driftline {shlex.join(arguments)}\n", flush=True)
    status = subprocess.run([sys.executable, "-m", "driftline", *arguments]).returncode
    if status == 0:
        print(f"\nEach row's prediction is in {rows}, and the figure is {plot}.")
    return status


if __name__ == "__main__":
    sys.exit(main())
