"""Fair timing of rivals within one run."""

import math
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path


def use_one_core() -> None:
    """Pin every thread, including those that the numerical libraries have already started."""
    if not hasattr(os, "sched_setaffinity"):
        print("This system cannot pin a process, so JAX may use several cores.", file=sys.stderr)
        return
    core = max(os.sched_getaffinity(0))
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {core})


def best_seconds(repeats: int, *jobs: Callable[[], object]) -> list[float]:
    best = [math.inf] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best
