"""The cloud's compiled passes: over values, over the steps ahead, and along sampled paths."""

import math

from driftline.forecasting.cloud import kalman as k
from driftline.forecasting.cloud import weighing
from driftline.forecasting.cloud.kalman import Particles, Wander, Work
from driftline.forecasting.cloud.units import backward, forward
from driftline.forecasting.member import INNER, LANE_LENGTHS, LANES, MEDIAN, OUTER
from driftline.numerics.arrays import Floats, Integers, Record, Records, record_type
from driftline.numerics.jit import entry, kernel
from driftline.numerics.sampling import keyed, resampling
from driftline.numerics.vectors import fill

CLOCK = record_type(step=int, seen=int, seed=int, age=int, cycle=int)
_FREEDOM = 5.0
# No particle is the true model, so each counts only a share of its log likelihood.
_TEMPER, _LONG_TEMPER = 0.5, 0.2
# From so many values on, particles are renewed, and are also weighed on forecasts of many steps.
LONG_FROM = 100
_RENEWAL_STEPS, _AHEAD_STEPS = 8, 23
_RENEWAL_CYCLES = 3  # A particle that expects a sharp season proves right only once it repeats.
LANE_PARTICLES = 4
# A forecast is Student's t with these degrees, at this share of the errors' root mean square.
FORECAST_FREEDOM, WIDTH = 8.0, 0.9
_INNER_SCORE, _OUTER_SCORE = WIDTH * 0.706, WIDTH * 1.86


@kernel
def _describe_lane(lanes: Particles, work: Work, units: Record, lane: int, out: Floats) -> None:
    fill(out, 0.0)
    for i in range(lane * LANE_PARTICLES, (lane + 1) * LANE_PARTICLES):
        power, mean = lanes.traits[k.POWER, i], work.rows[k.PREDICTED, i]
        scale = math.sqrt(work.rows[k.VARIANCE, i] * weighing.squared_scale(lanes.traits, i))
        out[MEDIAN] += backward(units, power, mean)
        for width, reach in ((INNER, _INNER_SCORE * scale), (OUTER, _OUTER_SCORE * scale)):
            out[width] += 0.5 * backward(units, power, mean + reach)
            out[width] -= 0.5 * backward(units, power, mean - reach)
    for column in range(len(out)):
        out[column] *= units.spread / LANE_PARTICLES
    out[MEDIAN] += units.centre


@kernel
def _begin_lanes(
    particles: Particles, lanes: Particles, step: int, work: Work, chosen: Integers
) -> None:
    """A lane is a few particles that are given no more values."""
    weights = work.rows[k.SPARE]
    for lane in range(LANES):
        if step % LANE_LENGTHS[lane] == 0:
            resampling.normalise(particles.traits[k.LOG_WEIGHT], weights)
            resampling.systematic(weights, 0.5, chosen)
            k.gather(particles, chosen, lanes, lane * LANE_PARTICLES, weights)


@kernel
def _learn_value(
    particles: Particles,
    ahead: Particles,
    work: Work,
    loads: Floats,
    value: tuple[float, ...],
    seen: int,
) -> None:
    freedom, temper = min(seen - 1.0, _FREEDOM), _LONG_TEMPER if seen >= LONG_FROM else _TEMPER
    if seen >= LONG_FROM:
        k.predict(ahead, loads, work, False)
        weighing.weigh(particles.traits, work, value, freedom, temper)
    k.predict(particles, loads, work, True)
    if freedom >= 2.0:
        weighing.weigh(particles.traits, work, value, freedom, temper)
    weighing.meet(particles, work, value, seen)
    k.correct_means(particles.means, work)
    k.correct_covariances(particles.covariances, work)


@entry
def learn(
    particles: Particles,
    ahead: Particles,
    work: Work,
    lanes: Particles,
    lane_work: Work,
    wander: Wander,
    clocks: Records,
    units: Records,
    ancestors: Integers,
    values: Floats,
    loads: Floats,
    rehearsed: Floats,
) -> None:
    """`ahead` is a copy of the particles that is given no values until it is made anew."""
    clock, resting = clocks[0], len(values) - len(rehearsed)
    for row in range(len(values)):
        if row >= resting:
            _begin_lanes(particles, lanes, clock.step, work, ancestors[:LANE_PARTICLES])
            k.advance(lanes, wander, loads[row])
            k.predict(lanes, loads[row], lane_work, False)
            for lane in range(LANES):
                _describe_lane(lanes, lane_work, units[0], lane, rehearsed[row - resting, lane])
        clock.step += 1
        is_known = not math.isnan(values[row])
        if clock.seen >= LONG_FROM:
            if clock.age % _AHEAD_STEPS == 0:
                k.duplicate(particles, ahead)
            clock.age += 1
            k.advance(ahead, wander, loads[row])
        if is_known or clock.seen:
            k.advance(particles, wander, loads[row])
        if is_known:
            value = forward(units[0], values[row])
            units[0].top = max(units[0].top, value[0])
            _learn_value(particles, ahead, work, loads[row], value, clock.seen)
            clock.seen += 1
            is_grown = clock.seen > max(LONG_FROM, _RENEWAL_CYCLES * clock.cycle)
            if is_grown and clock.seen % _RENEWAL_STEPS == 0:
                key = keyed.derive(clock.seed, clock.seen)
                weighing.renew(particles, ahead, work, ancestors, key)


@entry
def forecast(
    particles: Particles,
    work: Work,
    wander: Wander,
    units: Records,
    weights: Floats,
    scores: Floats,
    loads: Floats,
    tables: Floats,
) -> None:
    """Average the particles' quantiles, each widened by how far their medians lie apart."""
    traits, own = particles.traits, units[0]
    for row in range(len(loads)):
        k.advance(particles, wander, loads[row])
        k.predict(particles, loads[row], work, False)
        means, scales, medians = work.rows[k.PREDICTED], work.rows[k.VARIANCE], work.rows[k.SPARE]
        centre = within = between = 0.0
        for i in range(len(weights)):
            scales[i] = math.sqrt(scales[i] * weighing.squared_scale(traits, i))
            medians[i] = backward(own, traits[k.POWER, i], means[i])
            centre += weights[i] * medians[i]
            within += weights[i] * backward(own, traits[k.POWER, i], means[i] + scales[i])
        for i in range(len(weights)):
            between += weights[i] * (medians[i] - centre) ** 2
        widening = math.sqrt(1.0 + between / (within - centre) ** 2) if within > centre else 1.0
        fill(tables[row], 0.0)
        for i in range(len(weights)):
            for column in range(len(scores)):
                z = means[i] + widening * scales[i] * scores[column]
                tables[row, column] += weights[i] * backward(own, traits[k.POWER, i], z)


@entry
def simulate(
    particles: Particles,
    work: Work,
    wander: Wander,
    units: Records,
    means: Floats,
    loads: Floats,
    draws: Floats,
) -> None:
    """Turn `draws` (steps, rounds, particles) of unit variance into paths, in spreads.

    Each path is filtered on its own draws, so it carries the doubt about every state. The
    covariances do not depend on them, so the rounds share those, and have only their own `means`.
    """
    traits = particles.traits
    for row in range(len(loads)):
        k.advance(particles, wander, loads[row])
        k.predict(particles, loads[row], work, True)
        for turn in range(len(means)):
            k.transit(traits, means[turn], 0, 1)
            k.predict_mean(means[turn], loads[row], work.rows[k.PREDICTED])
            for i in range(traits.shape[1]):
                variance = work.rows[k.VARIANCE, i] * weighing.squared_scale(traits, i)
                error = work.rows[k.ERROR, i] = draws[row, turn, i] * math.sqrt(variance)
                z = work.rows[k.PREDICTED, i] + error
                draws[row, turn, i] = backward(units[0], traits[k.POWER, i], z)
            k.correct_means(means[turn], work)
        k.correct_covariances(particles.covariances, work)


@entry
def undo(units: Records, powers: Floats, values: Floats) -> None:
    """Take rows of the particles' transformed values back to spreads."""
    for row in range(len(values)):
        for i in range(len(powers)):
            values[row, i] = backward(units[0], powers[i], values[row, i])
