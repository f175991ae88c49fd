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


def output_folder(description: str) -> Path:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the table, the rows and the plot go")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def predict(table: Path, target: str, time: str, rows: Path) -> int:
    plot = table.with_name(f"{target}.png")
    arguments = ["predict", str(table), "--target", target, "--time", time]
    arguments += ["--out", str(rows), "--plot", str(plot)]
    print(f"$ driftline {shlex.join(arguments)}\n", flush=True)
    status = subprocess.run([sys.executable, "-m", "driftline", *arguments]).returncode
    if status == 0:
        print(f"\nEach row's prediction is in {rows}, and the figure is {plot}.\n")
    return status


if __name__ == "__main__":
    folder = output_folder(__doc__)
    write_polls(folder / "polls.csv")
    sys.exit(predict(folder / "polls.csv", "approval", "date", folder / "rows.csv"))
