"""What corrects and calibrates a forecast, horizon by horizon.

A model tuned for one step is not the best for many. So the mean of the paths is blended with
plain forecasts (the last value, the recent mean, the same phase of earlier seasons) by convex
least squares, and its spread is scaled and calibrated, all on the errors of real forecasts.
These are learned at horizons 1, 2, 4, … and interpolated between them.
"""

import math

from driftline.features import series
from driftline.forecasting.member import MAX_SEASONS
from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.laws import warped
from driftline.numerics.vectors import clip, dot, fill
from driftline.online.combining import calibrator
from driftline.online.likelihoods import student

KNOTS = 9
PLAIN = 2 + 4 * MAX_SEASONS

KNOT = record_type(
    seen=float,
    rows=float,  # as many of them as are still remembered
    log_factor=float,  # on the paths' spread
    power=float,  # Σ squared error of the paths' mean
    weights=PLAIN,
    products=PLAIN,  # Σ offset × error, where an offset is a plain forecast less the paths' mean
    gram=PLAIN * PLAIN,
    counts=warped.BINS,  # as in the calibrator
)
# One forecast, in the user's units.
OUTLOOK = record_type(
    horizon=int, base=float, base_scale=float, offsets=PLAIN, location=float, scale=float
)

CYCLES = 4
_LONGEST_MEMORY = 3000.0
_YOUTH = 4.0
_PRIOR_ROWS = 10.0
_SCALE_RATE = 0.02
_LARGEST_ERROR = 8.0  # scales


@kernel
def _knot_of(horizon: int) -> tuple[int, float]:
    """The knot at or below a horizon, and the share of the next one."""
    place = min(math.log2(horizon), KNOTS - 1.0)
    below = min(int(place), KNOTS - 2)
    return below, place - below


@kernel
def _earlier_cycles(ring: Floats, step: float, season: float, cycles: int) -> float:
    """The mean of the series at `step` and up to `cycles` − 1 seasons before it."""
    total, count = 0.0, 0
    for cycle in range(cycles):
        value = series.between(ring, step - cycle * season)
        if not math.isnan(value):
            total, count = total + value, count + 1
    return total / count if count else math.nan


@kernel
def set_offsets(outlook: Record, origin: Record, ring: Floats, seasons: Floats) -> None:
    offsets, newest = outlook.offsets, origin.step - 1
    last = series.value_at(ring, newest)
    fill(offsets, math.nan)
    offsets[0], offsets[1] = last, origin.mean
    for i in range(len(seasons)):
        back = math.ceil(outlook.horizon / seasons[i]) * seasons[i]
        for j, cycles in enumerate((1, CYCLES)):
            usual = _earlier_cycles(
                ring, min(newest + outlook.horizon - back, newest), seasons[i], cycles
            )
            offsets[2 + 4 * i + 2 * j] = usual
            offsets[3 + 4 * i + 2 * j] = (
                usual + last - _earlier_cycles(ring, newest - back, seasons[i], cycles)
            )
    for i in range(PLAIN):
        offsets[i] = 0.0 if math.isnan(offsets[i]) else offsets[i] - outlook.base


@kernel
def correct(knots: Records, outlook: Record) -> None:
    """Set the location and scale from the paths' own."""
    below, share = _knot_of(outlook.horizon)
    near, far = knots[below], knots[below + 1]
    outlook.location = outlook.base + (1.0 - share) * dot(outlook.offsets, near.weights)
    outlook.location += share * dot(outlook.offsets, far.weights)
    outlook.scale = outlook.base_scale * math.exp(
        near.log_factor + share * (far.log_factor - near.log_factor)
    )


@kernel
def fill_warp(knots: Records, horizon: int, warp: Floats) -> None:
    below, share = _knot_of(horizon)
    calibrator.fill_warp(knots[below + (share > 0.5)].counts, warp)


@kernel
def _refit(knot: Record, ridge: float) -> None:
    """One sweep of coordinate descent, with weights that are positive and sum to at most 1."""
    weights, total = knot.weights, 0.0
    for i in range(PLAIN):
        slope = knot.products[i] - dot(weights, knot.gram[i * PLAIN :]) - ridge * weights[i]
        weights[i] = max(0.0, weights[i] + slope / (knot.gram[i * PLAIN + i] + ridge))
        total += weights[i]
    for i in range(PLAIN):
        weights[i] /= max(total, 1.0)


@kernel
def _learn_knot(knot: Record, outlook: Record, actual: float, share: float) -> None:
    z = (actual - outlook.location) / outlook.scale
    knot.seen += share
    # The errors of a young model say little about the grown one, so memory grows with age.
    forgetting = max(1.0 / _LONGEST_MEMORY, _YOUTH / (knot.seen + 10.0 * _YOUTH))
    keep, error = 1.0 - share * forgetting, actual - outlook.base
    weight = share / max(1.0, (z / _LARGEST_ERROR) ** 2)
    knot.rows = keep * knot.rows + share
    knot.power = keep * knot.power + weight * (actual - outlook.location) ** 2
    for i in range(PLAIN):
        knot.products[i] = keep * knot.products[i] + weight * outlook.offsets[i] * error
        for j in range(PLAIN):
            pair = weight * outlook.offsets[i] * outlook.offsets[j]
            knot.gram[i * PLAIN + j] = keep * knot.gram[i * PLAIN + j] + pair
    # Errors over long horizons overlap, so they count for less against the prior.
    overlap = math.sqrt(outlook.horizon)
    if knot.power > 0.0:
        _refit(knot, _PRIOR_ROWS * overlap * knot.power / knot.rows)
    rate = max(_SCALE_RATE / overlap, 2.0 / (knot.rows + 10.0 * overlap))
    knot.log_factor = clip(knot.log_factor + share * rate * student.scale_score(z), -10.0, 10.0)


@kernel
def learn(knots: Records, outlook: Record, actual: float) -> None:
    below, share = _knot_of(outlook.horizon)
    for knot, part in ((below, 1.0 - share), (below + 1, share)):
        if part > 0.0:
            _learn_knot(knots[knot], outlook, actual, part)
    calibrator.learn(
        knots[below + (share > 0.5)].counts, (actual - outlook.location) / outlook.scale
    )
