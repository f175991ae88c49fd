"""A step of each simulator against the same step in plain NumPy, and the time of a theory curve.

Run with `python benchmarks/curves_speed.py`. Everything is on one core, at a = 0.6. The two sides
of a ratio are timed in turns, and each is the best of its repeats.
"""

import math
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits
from timing import best_seconds

from driftline import curves
from driftline.cli.printing.reporting import print_table

SIMILARITY = 0.6
RULES = ("hebb", "perceptron", "adatron")
# Engine, N, K, then the steps timed in plain NumPy and in the engine. The engine starts afresh
# each time, so its figure includes the early steps, where mistakes are most frequent.
CASES = [("microscopic", 1000, 100, 100, 2000), ("reduced", 10_000, 1000, 2, 10_000)]
REPEATS = 7


def plain_numpy(rule, dimension, batch, steps):
    random = np.random.default_rng(0)
    teacher, student = random.standard_normal((2, dimension))
    for _ in range(steps):
        parent = random.standard_normal(dimension) / math.sqrt(dimension)
        inputs = np.where(random.random((batch, dimension)) < (1 + SIMILARITY) / 2, parent, -parent)
        responses = np.sign(inputs @ teacher)
        if rule != "hebb":
            fields = inputs @ student / math.sqrt(student @ student / dimension)
            responses = (fields * responses < 0) * (-fields if rule == "adatron" else responses)
        student += responses @ inputs


def step_rows():
    for engine, dimension, batch, plain_steps, steps in CASES:
        options = {"batch": batch, "similarity": SIMILARITY, "dimension": dimension}
        options |= {"engine": engine, "runs": 1, "workers": 1}
        for rule in RULES:
            plain, ours = best_seconds(
                REPEATS,
                partial(plain_numpy, rule, dimension, batch, plain_steps),
                partial(curves.simulate, rule, steps / dimension, **options),
            )
            plain, ours = 1e6 * plain / plain_steps, 1e6 * ours / steps
            yield engine, rule, dimension, batch, plain, ours, plain / ours


def theory_rows():
    times = np.geomspace(0.1, 1000, 200)
    for rule in RULES:
        solvers = [
            partial(curves.theory, rule, times, batch=batch, similarity=SIMILARITY)
            for batch in (1, 100, 100_000)
        ]
        yield rule, *(1e3 * seconds for seconds in best_seconds(REPEATS, *solvers))


def main():
    # Once a large block has been freed, glibc keeps memory between steps. Without this, page
    # faults would make plain NumPy look up to three times slower than it need be.
    np.ones(30 * 2**20, np.uint8)
    with threadpool_limits(1):
        print_table(("engine", "rule", "N", "K", "NumPy µs", "ours µs", "ratio"), step_rows())
        print("\nOne theory curve of 200 points, in ms")
        print_table(("rule", "K = 1", "K = 100", "K = 100,000"), theory_rows())


if __name__ == "__main__":
    main()
