"""The members' weights, and the blend's calibration, both learned from the rehearsals.

They are learned at the horizons 1, 2, 4, … 256, and interpolated between them. The weights are
positive, sum to 1, and minimise the squared error plus a pull towards the prior.
"""

import math

import numpy as np

from driftline.forecasting.member import INNER, LANE_LENGTHS, LANES, MEDIAN, OUTER
from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import entry, kernel
from driftline.numerics.laws.tabulated import MIDDLE, NORMAL_SCORES
from driftline.numerics.vectors import clip, dot

KNOTS = 9
MOST_MEMBERS = 4
KNOT = record_type(
    seen=float,
    rows=float,  # as many of them as are still remembered
    power=float,  # Σ squared error of the blend
    weights=MOST_MEMBERS,
    gram=MOST_MEMBERS * MOST_MEMBERS,  # Σ of the products of two members' errors
    log_factors=2,  # on the widths of the 50% and the 90% interval
)
LARGEST_LOG_FACTOR = 1.5

_PRIOR_ROWS, _CALIBRATED_ROWS = 10.0, 30.0  # how many rehearsals each prior is worth
_LONGEST_MEMORY, _YOUTH = 3000.0, 4.0
_SLOWEST_RATE = 0.01
_MISSES = (0.5, 0.1)
# How much of the outer factor each tabulated quantile takes.
_OUTER_SHARES = ((np.abs(NORMAL_SCORES) - 0.674) / (1.645 - 0.674)).clip(0.0, 1.0)


def new_knots(prior: Floats) -> Records:
    knots = np.zeros(KNOTS, KNOT)
    knots["weights"][:, : len(prior)] = prior
    return knots


def at_horizons(knots: Records, field: str, horizon: int) -> Floats:
    places = np.minimum(np.log2(np.arange(1, horizon + 1)), KNOTS - 1)
    below = np.minimum(places.astype(int), KNOTS - 2)
    near, far = knots[field][below], knots[field][below + 1]
    return near + (places - below)[:, None] * (far - near)


def calibrated(knots: Records, tables: Floats) -> Floats:
    inner, outer = at_horizons(knots, "log_factors", len(tables)).T[:, :, None]
    medians = tables[:, MIDDLE, None]
    offsets = (tables - medians) * np.exp(inner + _OUTER_SHARES * (outer - inner))
    return medians + np.sort(offsets, axis=1)


@kernel
def _refit(knot: Record, prior: Floats, pull: float) -> None:
    """One sweep in which each pair of members trades weight."""
    weights, gram, size = knot.weights, knot.gram, MOST_MEMBERS
    for i in range(len(prior)):
        for j in range(i):
            slope = dot(weights, gram[i * size :]) - dot(weights, gram[j * size :])
            slope += pull * (weights[i] - prior[i] - weights[j] + prior[j])
            bend = gram[i * size + i] + gram[j * size + j] - 2.0 * gram[i * size + j] + 2.0 * pull
            if bend > 0.0:
                trade = clip(-slope / bend, -weights[i], weights[j])
                weights[i], weights[j] = weights[i] + trade, weights[j] - trade


@kernel
def _learn_knot(
    knot: Record,
    prior: Floats,
    said: Floats,
    actual: float,
    overlap: float,
    share: float,
) -> None:
    """`said` is (members, 3). Errors over long horizons `overlap`, so they count for less."""
    error = inner = outer = 0.0
    for i in range(len(prior)):
        error += knot.weights[i] * (actual - said[i, MEDIAN])
        inner += knot.weights[i] * said[i, INNER]
        outer += knot.weights[i] * said[i, OUTER]
    if not (outer > 0.0 and abs(error) < 1e120):
        return
    knot.seen += share
    # The errors of a young model say little about the grown one, so memory grows with age.
    keep = 1.0 - share * max(1.0 / _LONGEST_MEMORY, _YOUTH / (knot.seen + 10.0 * _YOUTH))
    weight = share / max(1.0, abs(error) / outer) ** 2
    knot.rows = keep * knot.rows + share
    knot.power = keep * knot.power + weight * error * error
    for i in range(len(prior)):
        for j in range(len(prior)):
            product = weight * (actual - said[i, MEDIAN]) * (actual - said[j, MEDIAN])
            knot.gram[i * MOST_MEMBERS + j] = keep * knot.gram[i * MOST_MEMBERS + j] + product
    _refit(knot, prior, _PRIOR_ROWS * overlap * knot.power / knot.rows)
    rate = share * max(_SLOWEST_RATE / overlap, 1.0 / (knot.rows + _CALIBRATED_ROWS * overlap))
    for side, width in enumerate((inner, outer)):
        misses = abs(error) > width * math.exp(knot.log_factors[side])
        moved = knot.log_factors[side] + rate * (misses - _MISSES[side]) / math.sqrt(_MISSES[side])
        knot.log_factors[side] = clip(moved, -LARGEST_LOG_FACTOR, LARGEST_LOG_FACTOR)


@entry
def learn(knots: Records, prior: Floats, step: int, values: Floats, rehearsed: Floats) -> None:
    """`rehearsed` is (members, steps, LANES, 3). A lane counts only if no member is silent."""
    for row in range(len(values)):
        for lane in range(LANES):
            horizon = (step + row) % LANE_LENGTHS[lane] + 1
            place = min(math.log2(horizon), KNOTS - 1.0)
            below, said = min(int(place), KNOTS - 2), rehearsed[:, row, lane]
            for knot, share in ((below, below + 1.0 - place), (below + 1, place - below)):
                if share > 0.0:
                    _learn_knot(knots[knot], prior, said, values[row], math.sqrt(horizon), share)
