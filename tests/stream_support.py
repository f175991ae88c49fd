"""A small plant's log, and the command line run in this process or in another."""

import io
import json
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

from driftline.cli.app import main

PROGRAM = [sys.executable, "-m", "driftline"]
# Only against a hang: a first compilation on a busy machine fits many times over.
PATIENCE = 600
_FLOATS = ("actual", "mean", "std", "lower", "upper", "noise", "drift", "tail", "q0.5")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def summary(self):
        return json.loads(self.out)


def plant(rows=120, *, seed=0, freq="h"):
    rng = np.random.default_rng(seed)
    flow, heat = rng.normal(size=(2, rows)).round(3)
    return pd.DataFrame(
        {
            "when": pd.date_range("2024-01-15", periods=rows, freq=freq).strftime("%Y-%m-%d %H:%M"),
            "flow": flow,
            "heat": heat,
            "y": (10 + 2 * flow - heat + 0.2 * rng.normal(size=rows)).round(3),
        }
    )


def fleet(keys=("a", "b", "c"), rows=60):
    """Interleaved by time."""
    parts = [plant(rows, seed=seed).assign(site=key) for seed, key in enumerate(keys)]
    return pd.concat(parts).sort_values("when", kind="stable").reset_index(drop=True)


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def _exact(cell):
    """The parser of pandas may be off in the last digit."""
    return float(cell or "nan")


def read_rows(path):
    rows = pd.read_csv(path, converters=dict.fromkeys(_FLOATS, _exact), dtype={"alarm": str})
    return rows.fillna({"alarm": ""})


def driftline(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    argv = ["driftline", *map(str, arguments)]
    status = 0
    with mock.patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as end:
            status = end.code or 0
    out.seek(0)
    return Outcome(status, out.read(), err.getvalue())


def predict(source, *options, status=0):
    outcome = driftline("predict", source, "--target", "y", "--json", *options)
    assert outcome.status == status, outcome.err
    return outcome


def refusal(source, *options):
    """The one line with which the command refuses."""
    outcome = predict(source, *options, status=2)
    lines = [line for line in outcome.err.splitlines() if "compiling" not in line]
    assert len(lines) == 1 and not outcome.out, outcome
    return lines[0]


def start_predict(source, *options, **pipes):
    command = [*PROGRAM, "predict", str(source), "--target", "y", *map(str, options)]
    return subprocess.Popen(command, text=True, **{"stdout": subprocess.DEVNULL, **pipes})


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def size_of(path):
    return path.stat().st_size if path.exists() else 0
