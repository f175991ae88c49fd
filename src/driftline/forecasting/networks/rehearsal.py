"""The networks' forecasts of many steps, and the lanes in which they rehearse them."""

import math
from typing import NamedTuple

from driftline.features import scaling, series
from driftline.forecasting.member import INNER, LANE_LENGTHS, MEDIAN, OUTER
from driftline.forecasting.networks import horizons, rollout
from driftline.forecasting.networks.rollout import Paths, Sketch
from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import entry, kernel
from driftline.numerics.laws import warped
from driftline.numerics.sampling import keyed
from driftline.online.experts.collection import Experts, is_sound
from driftline.online.pending import MAX_EXPERTS, surprise

LANE_PATHS = 24
_LANE_STARTS = tuple(sum(LANE_LENGTHS[:lane]) for lane in range(len(LANE_LENGTHS)))

AVERAGES = record_type(
    steps=int,
    gap=int,  # steps since the last known value
    scored=int,
    error=float,  # running root mean square of the one-step error
    drift=float,  # usual shares of the one-step variance
    uncertainty=float,
    shares=MAX_EXPERTS,  # the blend's usual weights
)

_RATE = 0.01
_SCALE_PER_DEVIATION = 0.83  # of the t(4) that best fits a normal law
LONGEST_GAP = 1000


class Past(NamedTuple):
    seed: int
    window: int  # how many recent values set the range of the paths
    terms: Records
    seasons: Floats
    ring: Floats  # the series, with predictions in place of missing values
    recent: Floats  # a ring of the last values as they came
    averages: Records
    knots: Records
    outlook: Records


class Lanes(NamedTuple):
    """The arrays of `Sketch` and `Paths`, with a leading axis for the lane.

    The `values` of the lanes instead follow each other along the steps.
    """

    origins: Records
    members: Records
    weights: Floats
    scales: Floats
    values: Floats
    levels: Floats
    work: Floats


@kernel
def _lane(lanes: Lanes, lane: int) -> tuple[Sketch, Paths]:
    sketch = Sketch(
        lanes.origins[lane], lanes.members[lane], lanes.weights[lane], lanes.scales[lane]
    )
    return sketch, Paths(lanes.values[:, _LANE_STARTS[lane] :], lanes.levels[lane], lanes.work)


@kernel
def _look(past: Past, origin: Record, paths: Paths, age: int) -> None:
    """Fill the outlook for one step of the paths."""
    outlook = past.outlook[0]
    outlook.horizon = age + 1
    outlook.base, deviation = rollout.moments(paths, age)
    outlook.base_scale = _SCALE_PER_DEVIATION * math.hypot(deviation, 0.3 * origin.noise)
    # Few paths measure their spread poorly, which calibration would take for wider errors.
    outlook.base_scale *= 1.0 + 1.85 / len(paths.values)  # Student's 95% point over the normal's
    if age == 0:
        outlook.base, outlook.base_scale = origin.first_location, origin.first_scale
    horizons.set_offsets(outlook, origin, past.ring, past.seasons)
    horizons.correct(past.knots, outlook)
    outlook.scale = min(outlook.scale, max(outlook.base_scale, rollout.width(origin, age + 1) / 4))


@kernel
def _describe(past: Past, warp: Floats, said: Floats) -> None:
    outlook = past.outlook[0]
    horizons.fill_warp(past.knots, outlook.horizon, warp)
    said[MEDIAN] = outlook.location + outlook.scale * warped.quantile(warp, 0.5)
    for width, tail in ((INNER, 0.25), (OUTER, 0.05)):
        reach = warped.quantile(warp, 1.0 - tail) - warped.quantile(warp, tail)
        said[width] = 0.5 * outlook.scale * reach


@kernel
def _update_averages(averages: Record, experts: Experts, pending: Record, actual: float) -> None:
    averages.scored += 1
    rate = max(_RATE, 2.0 / (averages.scored + 1.0))
    error = pending.scale * min(abs(surprise(pending, actual)), 5.0)
    averages.error = math.sqrt(
        averages.error**2 + rate * (error**2 + (0.1 * pending.scale) ** 2 - averages.error**2)
    )
    drift = uncertainty = 0.0
    for number in range(len(experts.predictions)):
        prediction, weight = experts.predictions[number], pending.weights[number]
        averages.shares[number] += rate * (weight - averages.shares[number])
        if is_sound(prediction):
            drift += weight * min(prediction.drift / prediction.variance, 1.0)
            uncertainty += weight * (1.0 - prediction.noise / prediction.variance)
    averages.drift += rate * (drift - averages.drift)
    averages.uncertainty += rate * (min(max(uncertainty, 0.0), 0.9) - averages.uncertainty)


@kernel
def _stand_in(target: Record, prediction: float) -> float:
    """Through a long gap the model is fed its own output, which must not run away."""
    reach = scaling.WILD * target.scale
    return min(max(prediction, target.trusted - reach), target.trusted + reach)


@entry
def next_terms(past: Past, features: Floats) -> None:
    series.fill_terms(past.terms, past.ring, past.averages[0].steps, features)


@entry
def rehearse(
    past: Past,
    lanes: Lanes,
    experts: Experts,
    pending_rows: Records,
    outside: Floats,
    actual: float,
    warp: Floats,
    rehearsed: Floats,
) -> None:
    """Take in the step that was just predicted, before the one-step model learns it."""
    averages, pending, known = past.averages[0], pending_rows[0], not math.isnan(actual)
    for lane in range(len(LANE_LENGTHS)):
        sketch, paths = _lane(lanes, lane)
        origin = sketch.origin[0]
        age = averages.steps % LANE_LENGTHS[lane]
        if age == 0 or not origin.ready or origin.age >= LANE_LENGTHS[lane]:
            rollout.freeze(sketch, experts, pending, averages, past.ring, past.window)
        if origin.ready:
            seed = keyed.derive(past.seed, -1 - lane)
            rollout.advance(sketch, paths, past.terms, past.ring, outside, seed, 1.0)
        if origin.ready and known:
            _look(past, origin, paths, origin.age - 1)
            if origin.age == age + 1:  # in step with the other members
                _describe(past, warp, rehearsed[lane])
            horizons.learn(past.knots, past.outlook[0], actual)
    if pending.ready and known:
        _update_averages(averages, experts, pending, actual)
    if known:
        value = scaling.clean(experts.target[0], actual)[0]
    elif pending.ready:
        value = _stand_in(experts.target[0], pending.location)
    else:
        value = series.value_at(past.ring, averages.steps - 1)
    past.ring[averages.steps % len(past.ring)] = value
    past.recent[averages.steps % len(past.recent)] = actual
    averages.steps += 1
    averages.gap = 0 if known else min(averages.gap + 1, LONGEST_GAP)


@entry
def forecast(
    past: Past,
    lanes: Lanes,
    experts: Experts,
    pending_rows: Records,
    outside: Floats,
    seed: int,
    shake: float,
    laws: Floats,
) -> None:
    """Run the first of `lanes` through the rows of `outside`.

    Each row of `laws` gets one step's location and scale, and then its warp.
    """
    sketch, paths = _lane(lanes, 0)
    origin, outlook = sketch.origin[0], past.outlook[0]
    rollout.freeze(sketch, experts, pending_rows[0], past.averages[0], past.ring, past.window)
    for age in range(len(laws)):
        horizons.fill_warp(past.knots, age + 1, laws[age, 2:])
        if origin.ready:
            rollout.advance(
                sketch, paths, past.terms, past.ring, outside[age], keyed.derive(seed, 0), shake
            )
            _look(past, origin, paths, age)
            laws[age, 0], laws[age, 1] = outlook.location, outlook.scale
        else:
            laws[age, 0], laws[age, 1] = (
                origin.first_location,
                origin.first_scale * math.sqrt(age + 1.0),
            )
            rollout.wander(origin, paths, age, keyed.derive(seed, age), shake)
