"""The calibrator: one increasing map of probabilities, learned from where targets really fell.

It is a histogram of standardised errors over the bins of `laws.warped`, which forgets slowly
and is shrunk toward a law between the normal and the heavy-tailed one that the experts assume.
"""

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel
from driftline.numerics.laws import warped
from driftline.numerics.vectors import clip

_LONGEST_MEMORY = 2000.0
_PRIOR_ROWS = 25.0
_RARE_BINS = 3  # on each side
_NEIGHBOURS = 2
_INNER = 3  # bins further in, where the tail's slope is measured from
_STEEPEST = 2.5
_MARGIN = 1.3  # The estimate is noisy, and a low one adds more alarms than a high one saves.
_BIN_OVER_RISE = 0.9  # the distances between rare bins and between those two, in log probability


def _prior_counts() -> Floats:
    """Student's t with 6 degrees of freedom, at the scale that a fit of t(4) would give it."""
    z = warped.EDGES / 1.065
    w = z / np.sqrt(z * z + 6.0)
    return _PRIOR_ROWS * np.diff(0.5 + w * (15.0 - 10.0 * w**2 + 3.0 * w**4) / 16.0)


_PRIOR = _prior_counts()


@kernel
def _both_sides(counts: Floats, first: int) -> float:
    """The density of errors in a few bins from each end, over that of Student's t there."""
    total = 1.0
    for index in range(first, first + _NEIGHBOURS):
        total += counts[index] + counts[warped.BINS - 1 - index]
    return total / (warped.GRID[first + _NEIGHBOURS] - warped.GRID[first])


@kernel
def _tail_growth(counts: Floats) -> float:
    """The factor by which that density grows from one rare bin to the next one out."""
    rise = _both_sides(counts, _RARE_BINS) / _both_sides(counts, _RARE_BINS + _INNER)
    return _MARGIN * clip(rise, 1.0, _STEEPEST) ** _BIN_OVER_RISE


@kernel
def _rare_count(counts: Floats, index: int, growth: float) -> float:
    """Too few targets fall in the outermost bins to measure them, so they follow their neighbours.

    In the last two, counts matter from the second on: one accident does not make a heavy tail.
    """
    first = _RARE_BINS if index < _RARE_BINS else warped.BINS - _RARE_BINS - _NEIGHBOURS
    near = 0.0
    for neighbour in range(first, first + _NEIGHBOURS):
        near += counts[neighbour]
    width = warped.GRID[index + 1] - warped.GRID[index]
    followed = near * width / (warped.GRID[first + _NEIGHBOURS] - warped.GRID[first])
    from_end = min(index, warped.BINS - 1 - index)
    return max(followed * growth ** (_RARE_BINS - from_end), counts[index] - (from_end < 2))


@kernel
def fill_warp(counts: Floats, warp: Floats) -> None:
    warp[0], growth = 0.0, _tail_growth(counts)
    for index in range(warped.BINS):
        is_rare = min(index, warped.BINS - 1 - index) < _RARE_BINS
        count = _rare_count(counts, index, growth) if is_rare else counts[index]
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
