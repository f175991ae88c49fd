"""A group: a Rao-Blackwellised particle filter over one network's noise and drift."""

import math

from driftline.numerics.arrays import Floats, Record, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.laws import student
from driftline.numerics.sampling import keyed, resampling
from driftline.numerics.vectors import clip, copy, fill
from driftline.online.experts.networks import kalman, link, network, particle
from driftline.online.experts.networks.particle import Particle
from driftline.online.experts.networks.storage import (
    MAX_SLOTS,
    Bank,
    block_of,
    particle_of,
    priors_of,
    shares_of,
    slot_values,
)
from driftline.online.inputs.assembly import Inputs

# A group's forecast in standard units: its mean, its squared scale, the noise's part of that,
# and the variance that one step of drift adds.
OPINION = record_type(mean=float, variance=float, noise=float, drift=float)

_RESAMPLE_BELOW = 0.6  # of the particles, in effective number
_NOISE_REACH = 3.0
_NOISE_SLOPE_RATE = 0.003
_NOISE_SLOPE_KEEP = 1.0 - 0.05 * _NOISE_SLOPE_RATE
_OUTPUT_EMPHASIS = 3.0  # Noise grows with the level more often than with any one input.
_EFFECT_RATE = 0.005


@kernel
def _limited(value: float) -> float:
    return clip(value, -_NOISE_REACH, _NOISE_REACH)


@kernel
def _noise_factor(group: Record, values: Floats, output: float) -> float:
    """The log of the noise is linear in the inputs and the output."""
    exponent = group.noise_slopes[MAX_SLOTS] * _limited(output)
    for slot in range(len(values)):
        exponent += group.noise_slopes[slot] * _limited(values[slot])
    return math.exp(exponent)


@kernel
def _learn_noise_slopes(group: Record, values: Floats, output: float, score: float) -> None:
    slopes, step = group.noise_slopes, _NOISE_SLOPE_RATE * score
    for slot in range(len(values)):
        slopes[slot] = _NOISE_SLOPE_KEEP * slopes[slot] + step * _limited(values[slot])
    slopes[MAX_SLOTS] *= _NOISE_SLOPE_KEEP
    slopes[MAX_SLOTS] += step * _OUTPUT_EMPHASIS * _limited(output)


@kernel
def _input_noise(group: Record, one: Particle, doubts: Floats) -> float:
    """The variance that doubtful inputs pass on to the output."""
    total = 0.0
    for slot in range(group.slots):
        doubt = doubts[group.places[slot]]
        if doubt > 0.0:
            slope = network.input_slope(group.hidden, one.belief.mean, one.belief.gradient, slot)
            total += doubt * slope * slope
    return total


@kernel
def forecast(bank: Bank, group: Record, inputs: Inputs, elapsed: float, opinion: Record) -> None:
    """Fill `opinion`, and leave in the work area what `learn` needs."""
    values, priors = slot_values(bank, group), priors_of(bank, group)
    for slot in range(group.slots):
        place = group.places[slot]
        values[slot] = (
            link.bent_input(group, inputs.values, place) if group.bent else inputs.values[place]
        )
    opinion.mean = opinion.variance = opinion.noise = opinion.drift = 0.0
    factor = 1.0
    for index in range(group.particles):
        one = particle_of(bank, group, index)
        own, belief = one.forecast, one.belief
        fill(belief.gradient[network.first_weight(group.hidden, group.slots) :], 0.0)
        own.mean = network.evaluate(group, belief.mean, values, belief.gradient)
        particle.plan_drift(one, priors, elapsed)
        own.uncertainty, own.drifted = kalman.project(belief)
        if index == 0:
            factor = _noise_factor(group, values, own.mean)
        noise = factor * math.exp(one.own.log_noise)
        own.borrowed = _input_noise(group, one, inputs.doubts)
        own.noise = noise + own.borrowed
        opinion.mean += one.own.weight * own.mean
        opinion.variance += one.own.weight * particle.variance(own)
        opinion.noise += one.own.weight * noise
        opinion.drift += one.own.weight * particle.drift_in_a_step(one, priors)
    if group.bent:
        link.unbend_opinion(group, opinion)


@kernel
def pass_time(bank: Bank, group: Record, elapsed: float) -> None:
    for index in range(group.particles):
        one = particle_of(bank, group, index)
        particle.plan_drift(one, priors_of(bank, group), elapsed)
        kalman.drift(one.belief)


@kernel
def _resample(bank: Bank, group: Record, shares: Floats, key: keyed.Key) -> None:
    """Survivors stay where they are, and their further copies replace those that die."""
    ancestors, first = bank.ancestors[: group.particles], group.first_particle
    resampling.systematic(shares, keyed.uniform(key, 0), ancestors)
    fill(shares, 0.0)
    for ancestor in ancestors:
        shares[ancestor] += 1.0
    parent = 0
    for index in range(group.particles):
        if shares[index] == 0.0:
            while shares[parent] < 2.0:
                parent += 1
            shares[parent] -= 1.0
            copy(block_of(bank, group, index), block_of(bank, group, parent))
            bank.particles[first + index] = bank.particles[first + parent]
    fill(shares, 1.0 / group.particles)


@kernel
def _select_and_move(bank: Bank, group: Record, shares: Floats, key: keyed.Key) -> float:
    """From the particles' log weights in `shares`. Returns their effective number."""
    resampling.normalise(shares, shares)
    effective = resampling.effective_size(shares)
    if effective < _RESAMPLE_BELOW * group.particles:
        _resample(bank, group, shares, key)
    for index in range(group.particles):
        own = bank.particles[group.first_particle + index]
        own.weight = shares[index]
        if group.particles > 1:  # Alone, a particle has no rival to undo a bad move.
            particle.wander(own, keyed.derive(key, index + 1))
        particle.keep_in_range(own, group.steady > 0)
    return effective


@kernel
def _note_effects(group: Record, one: Particle, values: Floats) -> None:
    for slot in range(group.slots):
        slope = network.input_slope(group.hidden, one.belief.mean, one.belief.gradient, slot)
        group.effects[slot] += _EFFECT_RATE * ((slope * values[slot]) ** 2 - group.effects[slot])


@kernel
def learn(bank: Bank, group: Record, target: float, key: keyed.Key, shows_noise: bool) -> float:
    """Learn the row last forecast, and return the effective number of particles after it."""
    shares, values = shares_of(bank, group), slot_values(bank, group)
    noise_score = 0.0
    if group.bent:
        target = link.bend(group, target)
    for index in range(group.particles):
        one = particle_of(bank, group, index)
        if index == 0:
            _note_effects(group, one, values)
        surprise = particle.learn(one, target, group.hidden == 0)
        scale = math.sqrt(particle.variance(one.forecast))
        shares[index] = student.log_density(surprise) + math.log(one.own.weight / scale)
        if shows_noise:
            noise_score += one.own.weight * particle.steer_noise(one, surprise, group.age)
    _learn_noise_slopes(group, values, bank.forecasts[group.first_particle].mean, noise_score)
    group.age += 1
    return _select_and_move(bank, group, shares, key)
