"""Counts: a negative binomial around a smoothed level, times seasons and inputs.

The level is a slow average plus a swing that decays. The log of the factor is linear in the
basis, and each of its weights has a normal belief of its own.
"""

import math

from driftline.forecasting.member import INNER, LANE_LENGTHS, LANES, MEDIAN, OUTER
from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import entry, kernel
from driftline.numerics.laws import negative_binomial
from driftline.numerics.vectors import clip, fill

PARTICLE = record_type(
    rate=float,  # of the slow average
    swing_rate=float,
    memory=float,  # of the swing
    excess=float,  # the variance over the mean, less 1
    wander=float,  # how fast the doubt about a weight comes back
    total=float,  # discounted sums of the counts and of the factors, whose ratio is the level
    exposure=float,
    swing=float,
    log_weight=float,
)
# A lane holds the particles' mean of these, and then of each weight.
_LEVEL, _SWING, _MEMORY, _EXCESS, LANE_HEAD = range(5)

LARGEST_LOG_FACTOR = 6.0
LEAST_SWING = -0.95  # of the level
_TEMPER, _FORGETTING = 0.5, 0.998  # of the log likelihood
_WILD = 5.0  # standard deviations
_LEAST_MEAN = 1e-4
_INNER_SCORE, _OUTER_SCORE = 0.674, 1.645


@kernel
def _factor(weights: Floats, loads: Floats) -> float:
    total = 0.0
    for column in range(len(loads)):
        total += loads[column] * weights[column]
    return math.exp(clip(total, -LARGEST_LOG_FACTOR, LARGEST_LOG_FACTOR))


@kernel
def _rehearse(
    particles: Records, weights: Floats, lanes: Floats, step: int, loads: Floats, out: Floats
) -> None:
    for lane in range(LANES):
        own = lanes[lane]
        if step % LANE_LENGTHS[lane] == 0:
            fill(own, 0.0)
            total = 0.0
            for i in range(len(particles)):
                particle = particles[i]
                share = math.exp(particle.log_weight)
                own[_LEVEL] += share * particle.total / particle.exposure
                own[_SWING] += share * particle.swing
                own[_MEMORY] += share * particle.memory
                own[_EXCESS] += share * particle.excess
                for column in range(len(loads)):
                    own[LANE_HEAD + column] += share * weights[i, column]
                total += share
            for column in range(len(own)):
                own[column] /= total
        own[_SWING] *= own[_MEMORY]
        mean = max(own[_LEVEL] + own[_SWING], 0.0) * _factor(own[LANE_HEAD:], loads)
        std = math.sqrt(mean * (1.0 + own[_EXCESS]))
        out[lane, MEDIAN], out[lane, INNER] = mean, _INNER_SCORE * std
        out[lane, OUTER] = _OUTER_SCORE * std


@kernel
def _learn_weights(
    particle: Record, beliefs: Floats, loads: Floats, count: float, mean: float
) -> None:
    """A Kalman step in the log of the mean, shortened for a count far above it."""
    weights, doubts, first_doubts, doubt = beliefs[0], beliefs[1], beliefs[2], 0.0
    for column in range(len(loads)):
        doubt += loads[column] ** 2 * doubts[column]
    reach = max(mean, 0.5 * (mean + count))
    gain = 1.0 / (1.0 + particle.excess + reach * doubt)
    for column in range(len(loads)):
        if loads[column]:
            shared = loads[column] * doubts[column]
            weights[column] += gain * shared * (count - mean)
            doubts[column] -= gain * shared * shared * mean
            doubts[column] += particle.wander * (first_doubts[column] - doubts[column])


@kernel
def _meet(particle: Record, beliefs: Floats, loads: Floats, count: float, seen: int) -> float:
    """Learn a count, and return its log probability."""
    factor, level = _factor(beliefs[0], loads), particle.total / particle.exposure
    mean = max(factor * (level + max(particle.swing, LEAST_SWING * level)), _LEAST_MEAN)
    excess = particle.excess + (1.0 + particle.excess) * factor / particle.exposure
    score = negative_binomial.log_mass(count, mean, excess / mean)
    if seen:
        _learn_weights(particle, beliefs, loads, count, mean)
        # A wild count would otherwise hold up the level for many steps.
        count = min(count, mean + _WILD * math.sqrt((mean + 1.0) * (1.0 + excess)))
        particle.swing += particle.swing_rate * (count - mean) / max(factor, 1.0)
    particle.total = (1.0 - particle.rate) * particle.total + count
    particle.exposure = (1.0 - particle.rate) * particle.exposure + factor
    return score


@entry
def learn(
    particles: Records,
    beliefs: Floats,
    lanes: Floats,
    step: int,
    seen: int,
    values: Floats,
    loads: Floats,
    rehearsed: Floats,
) -> None:
    """`beliefs` are (particles, 3, columns): the weights, their variances, and those at first."""
    resting = len(values) - len(rehearsed)
    for row in range(len(values)):
        if row >= resting:
            _rehearse(
                particles, beliefs[:, 0], lanes, step + row, loads[row], rehearsed[row - resting]
            )
        is_known, best = not math.isnan(values[row]), -math.inf
        for i in range(len(particles)):
            particle = particles[i]
            particle.swing *= particle.memory
            if is_known:
                score = _meet(particle, beliefs[i], loads[row], values[row], seen)
                particle.log_weight = _FORGETTING * particle.log_weight + _TEMPER * score * (
                    seen > 0
                )
            best = max(best, particle.log_weight)
        for i in range(len(particles)):
            particles[i].log_weight -= best
        seen += is_known


@entry
def tabulate(weights: Floats, means: Floats, excesses: Floats, masses: Floats) -> None:
    """Add up the particles' probabilities of 0, 1, 2, … at each step."""
    for row in range(len(masses)):
        for i in range(len(weights)):
            mean, excess = max(means[row, i], _LEAST_MEAN), excesses[row, i]
            size, success = mean / excess, excess / (1.0 + excess)
            # From ten deviations below the mean, as the probability of 0 may underflow.
            first = int(max(mean - 10.0 * math.sqrt(mean * (1.0 + excess)), 0.0))
            mass = weights[i] * math.exp(negative_binomial.log_mass(float(first), mean, 1.0 / size))
            for count in range(first, masses.shape[1]):
                masses[row, count] += mass
                mass *= success * (count + size) / (count + 1.0)
                if mass < 1e-12 and count > mean:
                    break
