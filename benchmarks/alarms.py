"""False alarms and delays of `change`, beside river's detectors on the same residuals.

python benchmarks/alarms.py
"""

import argparse
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from river import drift

import driftline as dl
from driftline.cli.printing.reporting import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import hard_streams as streams

PEERS = {"ADWIN": drift.ADWIN, "Page-Hinkley": drift.PageHinkley}
WARM_UP = 300  # rows whose residuals the peers are spared, and whose alarms do not count
WATCHED = 300  # rows after an event


def alarms(case: streams.Case, seed: int) -> dict[str, np.ndarray]:
    """The rows at which each detector goes off. Peers get residuals in units of the noise."""
    trace = dl.Regressor(seed=seed).run(case.features, case.targets, level=None)
    residuals = ((trace.actual - trace.mean) / streams.NOISE)[WARM_UP:].tolist()
    raised = {name: trace.alarm[WARM_UP:] == name for name in ("change", "outlier")}
    for name, make in PEERS.items():
        detector, raised[name] = make(), np.zeros(len(residuals), bool)
        for row, residual in enumerate(residuals):
            detector.update(residual)
            raised[name][row] = detector.drift_detected
    return {name: WARM_UP + np.flatnonzero(flags) for name, flags in raised.items()}


def spike(seed: int) -> streams.Case:
    case = streams.clean(seed, streams.EVENT + WATCHED)
    case.targets[streams.EVENT] += 50 * streams.NOISE
    return case


def delays(runs: Iterable[dict[str, np.ndarray]], name: str) -> np.ndarray:
    """Rows from the event to the first alarm of each run; infinite if there is none."""
    waits = (run[name] - streams.EVENT for run in runs)
    return np.array([min(wait[wait >= 0], default=np.inf) for wait in waits])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=40_000, help="of each of 5 steady streams")
    parser.add_argument("--seeds", type=int, default=41, help="of the spike and the shift")
    arguments = parser.parse_args()
    steady = [
        [alarms(make(seed, WARM_UP + arguments.rows), seed) for seed in range(5)]
        for make in (streams.clean, streams.heavy_tailed)
    ]
    shift = partial(streams.level_jump, size=3, rows=streams.EVENT + WATCHED)
    spikes, shifts = (
        [alarms(make(seed), seed) for seed in range(arguments.seeds)] for make in (spike, shift)
    )
    print_table(
        ("alarm", "false, normal", "false, t(3)", "spikes flagged", "shifts found", "median delay"),
        [
            (
                name,
                *(
                    1e4 * np.mean([len(run[name]) for run in runs]) / arguments.rows
                    for runs in steady
                ),
                *(np.isfinite(delays(runs, name)).mean() for runs in (spikes, shifts)),
                np.median(delays(shifts, name)),
            )
            for name in ("change", *PEERS, "outlier")
        ],
    )
    print(
        "False alarms are per 10,000 steady rows. A spike is one row of 50 σ, and a shift 3 σ for\n"
        f"good; each is watched for {WATCHED} rows. The peers keep their defaults, and the\n"
        "model soon learns the shift, which leaves them little of it to see."
    )


if __name__ == "__main__":
    main()
