"""The members' weights, and the blend's calibration, both learned from the rehearsals.

They are learned at the horizons 1, 2, 4, … 256, and interpolated between them. The weights are
positive, sum to 1, and minimise the squared error, in widths of the interval, plus a pull towards
the prior.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftline.forecasting import phases
from driftline.forecasting.member import INNER, LANE_LENGTHS, LANES, MEDIAN, OUTER
from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import entry, kernel
from driftline.numerics.laws.tabulated import CHANCES, MIDDLE, NORMAL_SCORES
from driftline.numerics.vectors import clip, dot, fill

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

_PRIOR_ROWS, _CALIBRATED_ROWS = 15.0, 150.0  # how many rehearsals each prior is worth
_LONGEST_MEMORY, _YOUTH = 3000.0, 4.0
_SLOWEST_RATE = 0.003
_MISSES = (0.5, 0.085)  # Aimed at 10%, the intervals of real series missed 12%.
_LARGEST_ERROR, _LEADERS_REACH = 1e6, 3.0  # half widths
_OUTER_SCORE, _OUTER_ENDS = 1.645, np.flatnonzero(np.isclose(abs(CHANCES - 0.5), 0.45))
# How much of the outer factor each tabulated quantile takes.
_OUTER_SHARES = ((np.abs(NORMAL_SCORES) - 0.674) / (_OUTER_SCORE - 0.674)).clip(0.0, 1.0)


class Blend(NamedTuple):
    knots: Records
    season: float  # the shortest, or 0
    counts: Floats  # of the errors at its phases


def new_blend(prior: Floats, seasons: Sequence[float]) -> Blend:
    knots = np.zeros(KNOTS, KNOT)
    knots["weights"][:, : len(prior)] = prior
    season = float(min(seasons, default=0))
    return Blend(knots, season, phases.new_counts(season))


def at_horizons(knots: Records, field: str, horizon: int) -> Floats:
    places = np.minimum(np.log2(np.arange(1, horizon + 1)), KNOTS - 1)
    below = np.minimum(places.astype(int), KNOTS - 2)
    near, far = knots[field][below], knots[field][below + 1]
    return near + (places - below)[:, None] * (far - near)


def calibrated(blend: Blend, step: int, tables: Floats, weights: Floats) -> Floats:
    """One table for each step from `step` on. `tables` and `weights` start with the members."""
    average = (weights[:, :, None] * tables).sum(axis=0)
    medians = average[:, MIDDLE, None]
    outer = np.diff(average[:, _OUTER_ENDS]) / 2
    apart = np.sqrt(weights)[:, :, None] * (tables[:, :, MIDDLE, None] - medians)
    widened = np.hypot(outer, _OUTER_SCORE * np.hypot.reduce(apart))
    offsets = np.divide(average - medians, outer, out=np.zeros_like(average), where=outer > 0)
    near, far = at_horizons(blend.knots, "log_factors", len(average)).T[:, :, None]
    offsets *= np.exp(near + _OUTER_SHARES * (far - near))
    if blend.season:
        offsets += phases.shifts(blend.counts, blend.season, step, offsets)
    return medians - _excess(tables[:, :, MIDDLE], weights, outer) + widened * np.sort(offsets)


def _excess(medians: Floats, weights: Floats, outer: Floats) -> Floats:
    """How far the average is dragged by what lies out of reach of the leading member.

    The weights suit ordinary steps. A member that is blind to a rare event must not dilute it.
    """
    gaps = medians - np.take_along_axis(medians, weights.argmax(axis=0)[None], axis=0)
    reach = _LEADERS_REACH * outer.T
    return (weights * (gaps - gaps.clip(-reach, reach))).sum(axis=0)[:, None]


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
def _blended(knot: Record, said: Floats, actual: float) -> tuple[float, float, float, float]:
    """The error, the half widths, and the factor on them for the members' disagreement."""
    error = inner = outer = apart = 0.0
    for i in range(len(said)):
        error += knot.weights[i] * (actual - said[i, MEDIAN])
        inner += knot.weights[i] * said[i, INNER]
        outer += knot.weights[i] * said[i, OUTER]
    for i in range(len(said)):
        apart += knot.weights[i] * _in_units(actual - said[i, MEDIAN] - error, outer) ** 2
    return error, inner, outer, math.sqrt(1.0 + _OUTER_SCORE**2 * apart)


@kernel
def _in_units(error: float, unit: float) -> float:
    return clip(error / unit, -_LARGEST_ERROR, _LARGEST_ERROR)


@kernel
def _learn_knot(
    knot: Record,
    prior: Floats,
    said: Floats,
    actual: float,
    overlap: float,
    share: float,
) -> float:
    """Return the error over the outer half width, or NaN if there was nothing to learn.

    `said` is (members, 3). Errors over long horizons `overlap`, so they count for less.
    """
    error, inner, outer, widening = _blended(knot, said, actual)
    if not (0.0 < outer < math.inf and abs(error) < math.inf):
        return math.nan
    knot.seen += share
    # The errors of a young model say little about the grown one, so memory grows with age.
    keep = 1.0 - share * max(1.0 / _LONGEST_MEMORY, _YOUTH / (knot.seen + 10.0 * _YOUTH))
    # So that no stormy spell decides. Widened, the unit would excuse a member's rare blunders.
    unit = max(outer, abs(error))
    knot.rows = keep * knot.rows + share
    knot.power = keep * knot.power + share * (error / unit) ** 2
    for i in range(len(prior)):
        own = share * _in_units(actual - said[i, MEDIAN], unit)
        for j in range(len(prior)):
            product = own * _in_units(actual - said[j, MEDIAN], unit)
            knot.gram[i * MOST_MEMBERS + j] = keep * knot.gram[i * MOST_MEMBERS + j] + product
    _refit(knot, prior, _PRIOR_ROWS * overlap * knot.power / knot.rows)
    rate = share * max(_SLOWEST_RATE / overlap, 1.0 / (knot.rows + _CALIBRATED_ROWS * overlap))
    for side, width in enumerate((inner, outer)):
        misses = abs(error) > widening * width * math.exp(knot.log_factors[side])
        moved = knot.log_factors[side] + rate * (misses - _MISSES[side]) / math.sqrt(_MISSES[side])
        knot.log_factors[side] = clip(moved, -LARGEST_LOG_FACTOR, LARGEST_LOG_FACTOR)
    return error / (widening * outer)


@entry
def _learn(
    blend: Blend, prior: Floats, step: int, values: Floats, rehearsed: Floats, errors: Floats
) -> None:
    for row in range(len(values)):
        fill(errors, math.nan)
        for lane in range(LANES):
            horizon = (step + row) % LANE_LENGTHS[lane] + 1
            place = min(math.log2(horizon), KNOTS - 1.0)
            below, said = min(int(place), KNOTS - 2), rehearsed[:, row, lane]
            for knot, share in ((below, below + 1.0 - place), (below + 1, place - below)):
                if share > 0.0:
                    own, overlap = blend.knots[knot], math.sqrt(horizon)
                    error = _learn_knot(own, prior, said, values[row], overlap, share)
                    if share >= 0.5 and horizon <= phases.LONGEST_HORIZON:
                        errors[lane] = error
        if blend.season:
            phases.learn(blend.counts, blend.season, step + row, errors)


def learn(blend: Blend, prior: Floats, step: int, values: Floats, rehearsed: Floats) -> None:
    """`rehearsed` is (members, steps, LANES, 3). A lane counts only if no member is silent."""
    _learn(blend, prior, step, values, rehearsed, np.empty(LANES))
