"""Rare events in an expert's life: it starts, takes up an input, or converts its units."""

import math

from driftline.numerics import triangle
from driftline.numerics.arrays import Record
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import keyed
from driftline.numerics.vectors import fill
from driftline.online.experts.networks import kalman, network, particle
from driftline.online.experts.networks.storage import (
    VECTORS,
    Networks,
    block_of,
    particle_of,
    priors_of,
    size_for,
)

# Prior variances, in standard units. Output weights have 1/h, and input weights 2/(d + 1).
_BIAS_PRIOR = 1.0
_LINEAR_PRIOR = 0.3


@kernel
def _set_prior(
    networks: Networks, expert: Record, weight: int, variance: float, draw: float
) -> None:
    """Give a weight its prior variance, and a mean of `draw` standard deviations."""
    priors_of(networks, expert)[weight] = variance
    for index in range(expert.spec.particles):
        one = particle_of(networks, expert, index)
        kalman.reset_weight(one.belief, weight, draw * math.sqrt(variance), variance)
        one.level_sensitivity[weight] = one.weight_sensitivity[weight] = 0.0


@kernel
def _start_slot(
    networks: Networks, expert: Record, slot: int, key: keyed.Key, at_random: bool
) -> None:
    first = network.first_weight(expert.spec.hidden, slot)
    for weight in range(first, first + 1 + expert.spec.hidden):
        if weight == first:
            _set_prior(networks, expert, weight, _LINEAR_PRIOR, 0.0)
        else:
            _set_prior(
                networks,
                expert,
                weight,
                expert.selection.prior,
                at_random * keyed.normal(key, weight),
            )
    expert.noise_slopes[slot] = 0.0


@kernel
def start(networks: Networks, expert: Record, seed: keyed.Key) -> None:
    """Forget all but the choice of inputs. Hidden units must differ, so they start at random."""
    key = keyed.derive(seed, expert.starts)
    expert.starts += 1
    expert.age = 0
    expert.selection.prior = 2.0 / (max(expert.selection.slots, 1) + 1.0)
    fill(expert.noise_slopes, 0.0)
    for index in range(expert.spec.particles):
        fill(block_of(networks, expert, index), 0.0)
        own = networks.particles[expert.layout.first_particle + index]
        own.weight = 1.0 / expert.spec.particles
        particle.start(own, keyed.derive(key, -1 - index), index > 0)
    for weight in range(1 + 2 * expert.spec.hidden):
        variance = 1.0 / expert.spec.hidden if 0 < weight <= expert.spec.hidden else _BIAS_PRIOR
        _set_prior(networks, expert, weight, variance, (weight > 0) * keyed.normal(key, weight))
    for slot in range(expert.selection.slots):
        _start_slot(networks, expert, slot, key, True)


@kernel
def loosen(networks: Networks, expert: Record) -> None:
    """Keep the weights as a starting point, and forget how certain they were.

    An extended Kalman filter linearises its first rows around poor weights, and then trusts
    what it drew from them. Going over those rows again from better weights undoes that.
    """
    priors, room = priors_of(networks, expert), size_for(expert.spec.hidden, expert.layout.capacity)
    for index in range(expert.spec.particles):
        block = block_of(networks, expert, index)
        fill(block[room:], 0.0)
        for weight in range(len(priors)):
            block[VECTORS * room + triangle.diagonal(weight)] = priors[weight]
        log_drift = networks.particles[expert.layout.first_particle + index].log_drift
        for kind in range(len(log_drift)):
            log_drift[kind] = min(log_drift[kind], particle.FIRST_LOG_DRIFT)
    expert.age = 0


@kernel
def take_up(networks: Networks, expert: Record, slot: int, place: int) -> None:
    """Put an input in the next free slot, or in place of another. Its weights start at zero."""
    expert.selection.slots = max(expert.selection.slots, slot + 1)
    expert.selection.places[slot] = place
    _start_slot(networks, expert, slot, keyed.derive(slot, place), False)


@kernel
def slot_of(expert: Record, place: int) -> int:
    for slot in range(expert.selection.slots):
        if expert.selection.places[slot] == place:
            return slot
    return -1


@kernel
def convert_input(
    networks: Networks, expert: Record, place: int, stretch: float, shift: float
) -> None:
    slot = slot_of(expert, place)
    if slot < 0:
        return
    for index in range(expert.spec.particles):
        one = particle_of(networks, expert, index)
        kalman.convert_input(one.belief, expert.spec.hidden, slot, stretch, shift)
        fill(one.level_sensitivity, 0.0)
        fill(one.weight_sensitivity, 0.0)


@kernel
def convert_output(networks: Networks, expert: Record, stretch: float, shift: float) -> None:
    for index in range(expert.spec.particles):
        one = particle_of(networks, expert, index)
        kalman.convert_output(one.belief, expert.spec.hidden, stretch, shift)
        one.own.log_noise -= 2.0 * math.log(stretch)
