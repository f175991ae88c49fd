"""The stream behind the files in fixtures/, and the script that writes a new version's.

python tests/saved_states.py
"""

from pathlib import Path

import numpy as np
import pandas as pd
from stream_support import driftline

import driftline as dl
from driftline.state.container import FORMAT_VERSION

FOLDER = Path(__file__).parent / "fixtures"
SAVED_ROWS = 300
NOISE = 0.1
COMMANDS = {
    "predict": ("predict", "--ignore", "site", "--lags", "4", "--delay", "2", "--no-calendar"),
    "fleet": ("predict", "--by", "site", "--no-calendar"),
    "forecast": ("forecast", "--horizon", "4", "--lags", "1", "--seasons", "8"),
}


def log(rows):
    """Its first rows are the same at any length, and need no random generator."""
    step = np.arange(rows)
    x = np.sin(step * np.pi / 4)
    noise = (step * step * 7919 % 1009 / 1009 - 0.5) * NOISE * 12**0.5
    return pd.DataFrame(
        {
            "when": pd.date_range("2024-01-01", periods=rows, freq="h"),
            "site": np.where(step % 3 == 0, "north", "south"),
            "x": x.round(6),
            "y": (10 + 3 * x + noise).round(6),
        }
    )


def run_command(kind, folder, rows, *options):
    log(rows).to_csv(folder / "log.csv", index=False)
    name, *own = COMMANDS[kind]
    return driftline(name, folder / "log.csv", "--target", "y", "--time", "when", *own, *options)


def write(folder):
    folder.mkdir()  # A version's files are never replaced.
    table = log(SAVED_ROWS)
    regressors = {
        "regressor": dl.Regressor(),
        "regressor-fast": dl.Regressor(effort="fast", bounds=(0, None)),
        "bootstrap": dl.BootstrapRegressor(particles=200, hidden=3),
    }
    for name, model in regressors.items():
        model.learn_many(table[["x"]], table["y"])
        model.save(folder / f"{name}.state")
    forecaster = dl.Forecaster(lags=1, seasons=8, effort="fast")
    forecaster.learn_many(table["y"])
    forecaster.save(folder / "forecaster.state")
    for kind in COMMANDS:
        run_command(
            kind, folder, SAVED_ROWS, "--effort", "fast", "--state", folder / f"{kind}.state"
        )
    for other in set(folder.iterdir()) - set(folder.glob("*.state")):
        other.unlink()


if __name__ == "__main__":
    write(FOLDER / f"format-{FORMAT_VERSION}")
