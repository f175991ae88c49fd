"""A few coefficients that drift, tracked by Laplace's approximation under any likelihood.

For each row: `drift`, then `inform` with the likelihood's curvature, then `step` up its gradient.
"""

import numpy as np

from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import add_multiple, dot

MOST_TERMS = 20

TRACKER = record_type(
    mean=MOST_TERMS,
    covariance=MOST_TERMS**2,
    gain=MOST_TERMS,  # scratch
    prior=float,  # each coefficient's variance at first, and at most
    growth=float,  # of that variance, in a row
)
TRACKER_LIMITS = {"mean": (-1e6, 1e6), "covariance": (-1e3, 1e3)}


def new_trackers(mean: list[float], prior: float, growths: list[float]) -> Records:
    trackers = np.zeros(len(growths), TRACKER)
    trackers["mean"][:, : len(mean)] = mean
    trackers["covariance"] = prior * np.eye(MOST_TERMS).ravel()
    trackers["prior"], trackers["growth"] = prior, growths
    return trackers


@kernel
def _row(tracker: Record, term: int, terms: int) -> Floats:
    return tracker.covariance[term * MOST_TERMS : term * MOST_TERMS + terms]


@kernel
def drift(tracker: Record, terms: int) -> None:
    for term in range(terms):
        row = _row(tracker, term, terms)
        row[term] += max(0.0, min(tracker.growth, tracker.prior - row[term]))


@kernel
def inform(tracker: Record, direction: Floats, information: float) -> None:
    """P⁻¹ ← P⁻¹ + information · direction · directionᵀ."""
    terms, gain = len(direction), tracker.gain
    for term in range(terms):
        gain[term] = dot(direction, _row(tracker, term, terms))
    factor = information / (1.0 + information * max(dot(direction, gain), 0.0))
    for term in range(terms):
        row = _row(tracker, term, terms)
        for other in range(terms):  # In this order the matrix stays exactly symmetric.
            row[other] -= factor * (gain[term] * gain[other])


@kernel
def step(tracker: Record, direction: Floats, score: float) -> None:
    """m ← m + P · direction · score."""
    terms = len(direction)
    for term in range(terms):
        add_multiple(tracker.mean[:terms], score * direction[term], _row(tracker, term, terms))
