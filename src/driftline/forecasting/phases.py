"""The shape of the blend's errors at each phase of the shortest season.

A night is surer than a noon, and a peak errs upwards. The members know little of that, so a
histogram of the rehearsals' errors at each phase moves the blend's quantiles towards its own.
"""

import math

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel
from driftline.numerics.laws.tabulated import CHANCES, MIDDLE
from driftline.numerics.vectors import clip

LONGEST_HORIZON = 64  # The errors of longer forecasts say more of the level than of the phase.
_PHASES, _BINS = 24, 41
# Errors are counted in half widths of the 90% interval, in bins that are even in their arcsinh.
_BEND, _REACH = 0.25, 3.0
_EDGES = _BEND * np.sinh(np.linspace(-_REACH, _REACH, _BINS + 1))
_MEMORY_STEPS, _MEMORY_CYCLES = 1000.0, 20.0  # whichever is longer
_NEAR = 0.1  # the sine of half the angle to a phase that still counts
_PRIOR_ERRORS = 300.0
_DECILE = int(np.searchsorted(CHANCES, 0.1))


def new_counts(season: float) -> Floats:
    """A histogram for each phase, and none if the season is 0."""
    return np.zeros((min(round(season), _PHASES), _BINS))


@kernel
def learn(counts: Floats, season: float, step: int, errors: Floats) -> None:
    """Count one step's errors, but for any NaN."""
    own = counts[int(step % season / season * len(counts) + 0.5) % len(counts)]
    keep = 1.0 - len(counts) / max(_MEMORY_STEPS, _MEMORY_CYCLES * season)
    for index in range(_BINS):
        own[index] *= keep
    for error in errors:
        if not math.isnan(error):
            place = (math.asinh(error / _BEND) / _REACH + 1.0) * 0.5 * _BINS
            # Neighbouring steps err alike, so a phase counts once a cycle.
            own[int(clip(place, 0.0, _BINS - 1.0))] += len(counts) / season


def shifts(counts: Floats, season: float, step: int, offsets: Floats) -> Floats:
    """How far to move the quantiles of the steps from `step` on, which lie at these `offsets`."""
    turns = (step + np.arange(len(offsets)))[:, None] % season / season
    apart = np.sin(np.pi * (turns - np.arange(len(counts)) / len(counts)))
    below = np.pad((np.exp(-0.5 * (apart / _NEAR) ** 2) @ counts).cumsum(axis=1), ((0, 0), (1, 0)))
    own = np.array([np.interp(CHANCES * each[-1], each, _EDGES) for each in below])
    moves = (own - offsets) * below[:, -1:] / (below[:, -1:] + _PRIOR_ERRORS)
    # Too few errors lie in the tails to narrow them.
    moves[:, :_DECILE] = moves[:, [_DECILE, MIDDLE]].min(axis=1, keepdims=True)
    moves[:, -_DECILE:] = moves[:, [-1 - _DECILE, MIDDLE]].max(axis=1, keepdims=True)
    return moves
