"""The covariance kernels against what this processor can do, and their share of a row.

    python benchmarks/kernels.py

The limit of each is the simplest loop that moves the same bytes: a sum of squares for the product,
which reads the triangle, and a scaling in place for the update, which reads and writes it.
"""

import re

import numba
import numpy as np
from public import victoria_demand
from speed import by_run, row_times
from timing import best_seconds, use_one_core

import driftline as dl
from driftline.cli.printing.reporting import print_table
from driftline.numerics import triangle, vectors
from driftline.online.experts.networks.storage import size_for

_CALLS = 2000
_NETWORKS = 5  # They take turns, as in the default model, so none stays in the nearest cache.


@numba.njit
def multiply(matrices, vector, product):
    for call in range(_CALLS):
        triangle.multiply(matrices[call % len(matrices)], vector, product)


@numba.njit
def update(matrices, vector, product):
    for call in range(_CALLS):
        triangle.subtract_outer(matrices[call % len(matrices)], vector)


@numba.njit
def read(matrices, vector, product):
    for call in range(_CALLS):
        matrix = matrices[call % len(matrices)]
        product[0] += vectors.dot(matrix, matrix)


@numba.njit
def rewrite(matrices, vector, product):
    for call in range(_CALLS):
        matrix, factor = matrices[call % len(matrices)], 1.0 - vector[0]
        for index in range(len(matrix)):
            matrix[index] *= factor


def is_vectorised(function) -> bool:
    """Whether it multiplies and adds four or more numbers at a time, on x86."""
    code = "".join(function.inspect_asm().values())
    return bool(re.search(r"vfn?m(add|sub)\d+pd\s.*%[yz]mm", code))


def pass_seconds(size: int, *jobs) -> list[float]:
    arrays = np.ones((_NETWORKS, triangle.entries(size))), np.full(size, 1e-9), np.zeros(size)
    calls = [lambda job=job: job(*arrays) for job in jobs]
    return [seconds / _CALLS for seconds in best_seconds(5, *calls)]


def main() -> None:
    use_one_core()
    stream = victoria_demand()
    size = size_for(16, stream.features.shape[1])
    entries = triangle.entries(size)
    seconds = pass_seconds(size, multiply, read, update, rewrite)
    lines = [
        (name, 1e6 * ours, flops * entries / ours / 1e9, moved * entries / ours / 1e9, limit / ours)
        for name, flops, moved, ours, limit in (
            ("product", 4, 8, *seconds[:2]),
            ("update", 2, 16, *seconds[2:]),
        )
    ]
    print(f"One network of {size} weights: {8 * entries / 1000:.0f} kB of covariance.")
    print_table(("kernel", "µs", "GFLOP/s", "GB/s", "share of its limit"), lines)
    print(f"Vectorised: {is_vectorised(multiply)} and {is_vectorised(update)}.")
    (row,) = row_times(3, stream, by_run(dl.Regressor))
    share = _NETWORKS * 1e6 * (seconds[0] + seconds[2]) / row
    print(f"A row takes {row:.0f} µs, and {_NETWORKS} such networks would take {share:.0%} of it.")


if __name__ == "__main__":
    main()
