"""The calibrator: one increasing map of probabilities, learned from where targets really fell.

It is a histogram of standardised errors over the bins of `laws.warped`, which forgets slowly
and is shrunk toward a law between the normal and the heavy-tailed one that the experts assume.
"""

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel
from driftline.numerics.laws import warped

_LONGEST_MEMORY = 2000.0
_PRIOR_ROWS = 25.0
_RARE_BINS = 3  # on each side
_NEIGHBOURS = 2


def _prior_counts() -> Floats:
    """Student's t with 6 degrees of freedom, at the scale that a fit of t(4) would give it."""
    z = warped.EDGES / 1.065
    w = z / np.sqrt(z * z + 6.0)
    return _PRIOR_ROWS * np.diff(0.5 + w * (15.0 - 10.0 * w**2 + 3.0 * w**4) / 16.0)


_PRIOR = _prior_counts()


@kernel
def _rare_count(counts: Floats, index: int) -> float:
    """Too few targets fall in the outermost bins to measure them, so they follow their neighbours.

    In the last two, counts matter from the second on: one accident does not make a heavy tail.
    """
    first = _RARE_BINS if index < _RARE_BINS else warped.BINS - _RARE_BINS - _NEIGHBOURS
    near = 0.0
    for neighbour in range(first, first + _NEIGHBOURS):
        near += counts[neighbour]
    width = warped.GRID[index + 1] - warped.GRID[index]
    followed = near * width / (warped.GRID[first + _NEIGHBOURS] - warped.GRID[first])
    return max(followed, counts[index] - (min(index, warped.BINS - 1 - index) < 2))


@kernel
def fill_warp(counts: Floats, warp: Floats) -> None:
    warp[0] = 0.0
    for index in range(warped.BINS):
        is_rare = min(index, warped.BINS - 1 - index) < _RARE_BINS
        count = _rare_count(counts, index) if is_rare else counts[index]
        warp[index + 1] = warp[index] + count + _PRIOR[index]
    for index in range(warped.BINS + 1):
        warp[index] /= warp[warped.BINS]


@kernel
def learn(counts: Floats, z: float) -> None:
    remembered = 0.0
    for count in counts:
        remembered += count
    # A young model errs unlike the grown one, so the memory is half of the stream until full.
    keep = 1.0 - max(1.0 / _LONGEST_MEMORY, 0.5 / (remembered + 1.0))
    for index in range(warped.BINS):
        counts[index] *= keep
    counts[warped.bin_of(z)] += 1.0
