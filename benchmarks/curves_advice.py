"""Whether a plan holds in real training, and how long the best rates take to find.

    python benchmarks/curves_advice.py

Training is plain SGD in NumPy, on Gaussian groups whose copies take their parent's label.
"""

import math
import subprocess
import sys

import numpy as np
from scipy.special import expit

from driftline import curves
from driftline.cli.printing.reporting import print_table

SIMILARITY, DIMENSION, SIZES, RUNS = 0.8, 100, (1, 8, 64), 40
TARGETS = (0.08, 0.15, 0.3)
MOST_STEPS = 10_000
# In the plain field J·x, the teacher's field and the student's length.
RULES = {
    "hebb": lambda field, target, length: np.sign(target) + 0 * field,
    "perceptron": lambda field, target, length: np.sign(target) * (field * target < 0),
    "adatron": lambda field, target, length: -field / length * (field * target < 0),
    "logistic": lambda field, target, length: (target > 0) - expit(field),
    "hinge": lambda field, target, length: np.sign(target) * (np.sign(target) * field < 1),
    "lms": lambda field, target, length: target - field,
}
TIMED = """
import sys, time
from driftline import curves
start = time.process_time()
curves.plan(sys.argv[1], 0.01, similarity=0.6, dimension=100, rate="best")
print(time.process_time() - start)
"""


def trained_error(rule: str, size: int, rate: float, steps: int) -> float:
    """The mean over the runs, with the teacher along the first axis."""
    random, root = np.random.default_rng(0), math.sqrt(DIMENSION)
    own = math.sqrt(1 - SIMILARITY**2)
    students = random.standard_normal((RUNS, DIMENSION, 1))
    for _ in range(steps):
        parents = random.standard_normal((RUNS, 1, DIMENSION), np.float32)
        noise = random.standard_normal((RUNS, size, DIMENSION), np.float32)
        inputs = (SIMILARITY * parents + own * noise) / root
        length = np.sqrt(np.mean(students**2, axis=1, keepdims=True))
        responses = RULES[rule](inputs @ students, parents[..., :1], length)
        students += rate * inputs.transpose(0, 2, 1) @ responses
    overlaps = students[:, 0, 0] / np.linalg.norm(students[..., 0], axis=1)
    return float(np.mean(np.arccos(overlaps))) / math.pi


def ratios(rule: str, target: float, rate: float | str) -> list[float | str]:
    problem = {"similarity": SIMILARITY, "dimension": DIMENSION, "labels": "shared"}
    try:
        plan = curves.plan(rule, target, rate=rate, batches=SIZES, max_steps=MOST_STEPS, **problem)
    except ValueError:
        return ["refused"] * len(SIZES)
    rates = [rate] * len(SIZES) if plan.rate is None else plan.rate
    return [
        trained_error(rule, size, own, int(steps)) / target if steps < math.inf else "refused"
        for size, own, steps in zip(SIZES, rates, plan.steps, strict=True)
    ]


def plan_seconds(rule: str) -> float:
    """In a new process, so that no table of averages is left from before."""
    return float(subprocess.check_output([sys.executable, "-c", TIMED, rule]))


def main() -> None:
    print("The error after the planned steps, over the planned error")
    cases = [(rule, target, rate) for rule in RULES for target in TARGETS for rate in (1.0, "best")]
    headings = ("rule", "target", "rate", *(f"K = {size}" for size in SIZES))
    print_table(headings, [(*case, *ratios(*case)) for case in cases])
    print("\nA plan at the best rates")
    print_table(("rule", "seconds"), [(rule, plan_seconds(rule)) for rule in (*RULES, "optimal")])


if __name__ == "__main__":
    main()
