"""What each mechanism of the default model is worth: its scores without it, over those with it.

    python benchmarks/ablation.py out/streams out/tables/open
    python benchmarks/ablation.py out/streams out/tables/open --only tilt,neighbours

Each variant runs in a process of its own, where one expert is left out or one constant is set so
that its mechanism does nothing. A constant is part of the compiled code, so those compile anew.
"""

import argparse
import math
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.stats import gmean
from scores import driftline_table, read_tasks
from sweep import read_columns, sweep

from driftline.cli.printing.reporting import print_table
from driftline.online.experts import spec

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import hard_streams

CONSTANTS = {
    "guard's shares": ("combining.guard", "_BORROWED_ROWS", 1e300),
    "guard's room": ("combining.guard", "_LEAST_ROOM", 1e100),
    "tilt": ("combining.tilt", "_PRIOR", 0.0),
    "rough rows": ("combining.blend", "_ROUGH", 1e100),
    "shock": ("combining.blend", "_SHOCK", math.inf),
    "residual lags and offsets": ("combining.autoregression", "_THRESHOLD", 1e100),
    "range of targets": ("experts.collection", "_MARGIN", 1e100),
    "noise slopes": ("experts.regression", "_SLOPE_RATE", 0.0),
    "jump": ("experts.networks.steering", "_JUMP_SIZE", math.inf),
}
VARIANTS = [*(each.name for each in spec.SPECS["default"]), "neighbours", "caution", *CONSTANTS]
HARD_CASES = {
    "start": hard_streams.clean,
    "jump": partial(hard_streams.level_jump, size=1e3),
    "switch": hard_streams.switch,
}


def leave_out(name: str) -> None:
    default = spec.SPECS["default"]
    if name in CONSTANTS:
        module, constant, value = CONSTANTS[name]
        home = import_module(f"driftline.online.{module}")
        getattr(home, constant)  # A constant that was renamed must not pass for a useless one.
        setattr(home, constant, value)
    elif name == "neighbours":
        spec.WINDOWS["default"] = 0
    elif name == "caution":
        default[:] = [each._replace(caution=0) for each in default]
    else:
        default[:] = [each for each in default if each.name != name]


def measure(name: str, streams: Path, tables: Path, sample: int) -> dict[str, np.ndarray]:
    leave_out(name)
    on_streams = driftline_table(read_tasks(streams), "default", 1)
    on_columns = sweep(read_columns([tables], sample), seeds=[0])
    waits = [hard_streams.median_recovery(make).rows for make in HARD_CASES.values()]
    return {
        "streams": on_streams[["rmse", "crps"]].to_numpy(),
        "sweep": on_columns[["rmse", "crps"]].to_numpy().clip(0.02),
        "waits": np.array(waits),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("streams", type=Path)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--sample", type=int, default=40, help="columns of the tables")
    parser.add_argument("--only", help=f"with commas, of: {', '.join(VARIANTS)}")
    arguments = parser.parse_args()
    names = ["nothing", *(arguments.only.split(",") if arguments.only else VARIANTS)]
    if unknown := set(names[1:]) - set(VARIANTS):
        parser.error(f"no such mechanism: {', '.join(unknown)}")
    job = partial(
        measure, streams=arguments.streams, tables=arguments.tables, sample=arguments.sample
    )
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        results = list(pool.map(job, names))
    lines = [
        (
            name,
            *gmean(result["streams"] / results[0]["streams"]),
            *gmean(result["sweep"] / results[0]["sweep"]),
            result["sweep"][:, 0].max(),
            *result["waits"],
        )
        for name, result in zip(names, results, strict=True)
    ]
    headings = ["without", "streams' RMSE", "CRPS", "sweep's RMSE", "CRPS", "worst", *HARD_CASES]
    print_table(headings, lines)


if __name__ == "__main__":
    main()
