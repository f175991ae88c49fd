"""The streams of the two experiments in "On-line Monte Carlo learning" (Kurihara et al.)."""

from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats

NOISE = 0.1
INPUT_RANGE = (-3.0, 3.0)
_PERIOD = 500


class Dataset(NamedTuple):
    features: Floats
    """One column, x."""
    targets: Floats
    truth: Floats
    """The targets without their noise."""


def true_function(x: Floats, bump: Floats | float = 1.0) -> Floats:
    """2.6 sin(2x)/(1 + x²) + bump × exp(−x(x − 2))."""
    return 2.6 * np.sin(2 * x) / (1 + x**2) + bump * np.exp(-x * (x - 2))


def steady_experiment(seed: int, rows: int = 1000) -> Dataset:
    """Experiment 1: the function never changes."""
    return _draw(np.random.default_rng([1, seed]), np.ones(rows))


def drifting_experiment(seed: int, rows: int = 2000) -> Dataset:
    """Experiment 2: the bump swells and fades every 500 rows."""
    bump = (np.sin(2 * np.pi * np.arange(1, rows + 1) / _PERIOD) + 1) / 2
    return _draw(np.random.default_rng([2, seed]), bump)


def _draw(rng: np.random.Generator, bump: Floats) -> Dataset:
    x = rng.uniform(*INPUT_RANGE, len(bump))
    truth = true_function(x, bump)
    return Dataset(x[:, None], rng.normal(truth, NOISE), truth)
