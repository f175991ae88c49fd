"""The seam between a likelihood and the Kalman filter."""

from typing import NamedTuple


class Update(NamedTuple):
    """A target as a normal observation of the output: m ← m + Pg·error/variance."""

    error: float
    variance: float
    noise: float  # the part of the variance that is the target's own
    surprise: float  # the error in predictive scales
    influence: float  # the surprise, falling off again for far values
