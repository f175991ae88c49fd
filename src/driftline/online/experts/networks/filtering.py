"""A network expert: a Rao-Blackwellised particle filter over one network's noise and drift."""

import math

from driftline.numerics.arrays import Floats, Record, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import keyed, resampling
from driftline.numerics.vectors import clip, copy, fill
from driftline.online.experts.networks import kalman, link, network, particle
from driftline.online.experts.networks.particle import Particle
from driftline.online.experts.networks.storage import (
    MAX_SLOTS,
    Networks,
    block_of,
    particle_of,
    priors_of,
    shares_of,
    slot_values,
)
from driftline.online.inputs.assembly import Inputs
from driftline.online.likelihoods import student

# An expert's forecast in standard units: its mean, its squared scale, the noise's part of that,
# and the variance that one step of drift adds.
PREDICTION = record_type(mean=float, variance=float, noise=float, drift=float)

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
def _noise_factor(expert: Record, values: Floats, output: float) -> float:
    """The log of the noise is linear in the inputs and the output."""
    exponent = expert.noise_slopes[MAX_SLOTS] * _limited(output)
    for slot in range(len(values)):
        exponent += expert.noise_slopes[slot] * _limited(values[slot])
    return math.exp(exponent)


@kernel
def _learn_noise_slopes(expert: Record, values: Floats, output: float, score: float) -> None:
    slopes, step = expert.noise_slopes, _NOISE_SLOPE_RATE * score
    for slot in range(len(values)):
        slopes[slot] = _NOISE_SLOPE_KEEP * slopes[slot] + step * _limited(values[slot])
    slopes[MAX_SLOTS] *= _NOISE_SLOPE_KEEP
    slopes[MAX_SLOTS] += step * _OUTPUT_EMPHASIS * _limited(output)


@kernel
def _input_noise(expert: Record, one: Particle, doubts: Floats) -> float:
    """The variance that doubtful inputs pass on to the output."""
    total = 0.0
    for slot in range(expert.selection.slots):
        doubt = doubts[expert.selection.places[slot]]
        if doubt > 0.0:
            slope = network.input_slope(
                expert.spec.hidden, one.belief.mean, one.belief.gradient, slot
            )
            total += doubt * slope * slope
    return total


@kernel
def forecast(
    networks: Networks, expert: Record, inputs: Inputs, elapsed: float, prediction: Record
) -> None:
    """Fill `prediction`, and leave in the work area what `learn` needs."""
    values, priors = slot_values(networks, expert), priors_of(networks, expert)
    for slot in range(expert.selection.slots):
        place = expert.selection.places[slot]
        values[slot] = (
            link.transform_input(expert.link, inputs.values, place)
            if expert.spec.linked
            else inputs.values[place]
        )
    prediction.mean = prediction.variance = prediction.noise = prediction.drift = 0.0
    factor = 1.0
    for index in range(expert.spec.particles):
        one = particle_of(networks, expert, index)
        own, belief = one.forecast, one.belief
        fill(
            belief.gradient[network.first_weight(expert.spec.hidden, expert.selection.slots) :], 0.0
        )
        own.mean = network.evaluate(expert.spec, belief.mean, values, belief.gradient)
        particle.plan_drift(one, priors, elapsed)
        own.uncertainty, own.drifted = kalman.project(belief)
        if index == 0:
            factor = _noise_factor(expert, values, own.mean)
        noise = factor * math.exp(one.own.log_noise)
        own.borrowed = _input_noise(expert, one, inputs.doubts)
        own.noise = noise + own.borrowed
        prediction.mean += one.own.weight * own.mean
        prediction.variance += one.own.weight * particle.variance(own)
        prediction.noise += one.own.weight * noise
        prediction.drift += one.own.weight * particle.drift_in_a_step(one, priors)
    if expert.spec.linked:
        link.invert_prediction(expert.link, prediction)


@kernel
def pass_time(networks: Networks, expert: Record, elapsed: float) -> None:
    for index in range(expert.spec.particles):
        one = particle_of(networks, expert, index)
        particle.plan_drift(one, priors_of(networks, expert), elapsed)
        kalman.drift(one.belief)


@kernel
def _resample(networks: Networks, expert: Record, shares: Floats, key: keyed.Key) -> None:
    """Survivors stay where they are, and their further copies replace those that die."""
    ancestors, first = networks.ancestors[: expert.spec.particles], expert.layout.first_particle
    resampling.systematic(shares, keyed.uniform(key, 0), ancestors)
    fill(shares, 0.0)
    for ancestor in ancestors:
        shares[ancestor] += 1.0
    parent = 0
    for index in range(expert.spec.particles):
        if shares[index] == 0.0:
            while shares[parent] < 2.0:
                parent += 1
            shares[parent] -= 1.0
            copy(block_of(networks, expert, index), block_of(networks, expert, parent))
            networks.particles[first + index] = networks.particles[first + parent]
    fill(shares, 1.0 / expert.spec.particles)


@kernel
def _select_and_move(networks: Networks, expert: Record, shares: Floats, key: keyed.Key) -> float:
    """From the particles' log weights in `shares`. Returns their effective number."""
    resampling.normalise(shares, shares)
    effective = resampling.effective_size(shares)
    if effective < _RESAMPLE_BELOW * expert.spec.particles:
        _resample(networks, expert, shares, key)
    for index in range(expert.spec.particles):
        own = networks.particles[expert.layout.first_particle + index]
        own.weight = shares[index]
        if expert.spec.particles > 1:  # Alone, a particle has no rival to undo a bad move.
            particle.wander(own, keyed.derive(key, index + 1))
        particle.keep_in_range(own, expert.spec.steady > 0)
    return effective


@kernel
def _note_effects(expert: Record, one: Particle, values: Floats) -> None:
    for slot in range(expert.selection.slots):
        slope = network.input_slope(expert.spec.hidden, one.belief.mean, one.belief.gradient, slot)
        expert.selection.effects[slot] += _EFFECT_RATE * (
            (slope * values[slot]) ** 2 - expert.selection.effects[slot]
        )


@kernel
def learn(
    networks: Networks, expert: Record, target: float, key: keyed.Key, shows_noise: bool
) -> float:
    """Learn the row last forecast, and return the effective number of particles after it."""
    shares, values = shares_of(networks, expert), slot_values(networks, expert)
    noise_score = 0.0
    if expert.spec.linked:
        target = link.transform(expert.link, target)
    for index in range(expert.spec.particles):
        one = particle_of(networks, expert, index)
        if index == 0:
            _note_effects(expert, one, values)
        surprise = particle.learn(one, target, expert.spec.hidden == 0)
        scale = math.sqrt(particle.variance(one.forecast))
        shares[index] = student.log_likelihood(surprise) + math.log(one.own.weight / scale)
        if shows_noise:
            noise_score += one.own.weight * particle.steer_noise(one, surprise, expert.age)
    _learn_noise_slopes(
        expert, values, networks.forecasts[expert.layout.first_particle].mean, noise_score
    )
    expert.age += 1
    return _select_and_move(networks, expert, shares, key)
