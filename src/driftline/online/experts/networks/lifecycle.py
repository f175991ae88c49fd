"""Rare events in a group's life: it starts, takes up an input, or converts its units."""

import math

from driftline.numerics import triangle
from driftline.numerics.arrays import Record
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import keyed
from driftline.numerics.vectors import fill
from driftline.online.experts.networks import kalman, network, particle
from driftline.online.experts.networks.storage import (
    VECTORS,
    Bank,
    block_of,
    particle_of,
    priors_of,
    size_for,
)

# Prior variances, in standard units. Output weights have 1/h, and input weights 2/(d + 1).
_BIAS_PRIOR = 1.0
_LINEAR_PRIOR = 0.3


@kernel
def _set_prior(bank: Bank, group: Record, weight: int, variance: float, draw: float) -> None:
    """Give a weight its prior variance, and a mean of `draw` standard deviations."""
    priors_of(bank, group)[weight] = variance
    for index in range(group.particles):
        one = particle_of(bank, group, index)
        kalman.reset_weight(one.belief, weight, draw * math.sqrt(variance), variance)
        one.level_trail[weight] = one.weight_trail[weight] = 0.0


@kernel
def _start_slot(bank: Bank, group: Record, slot: int, key: keyed.Key, at_random: bool) -> None:
    first = network.first_weight(group.hidden, slot)
    for weight in range(first, first + 1 + group.hidden):
        if weight == first:
            _set_prior(bank, group, weight, _LINEAR_PRIOR, 0.0)
        else:
            _set_prior(
                bank, group, weight, group.input_prior, at_random * keyed.normal(key, weight)
            )
    group.noise_slopes[slot] = 0.0


@kernel
def start(bank: Bank, group: Record, seed: keyed.Key) -> None:
    """Forget all but the choice of inputs. Hidden units must differ, so they start at random."""
    key = keyed.derive(seed, group.starts)
    group.starts += 1
    group.age = 0
    group.input_prior = 2.0 / (max(group.slots, 1) + 1.0)
    fill(group.noise_slopes, 0.0)
    for index in range(group.particles):
        fill(block_of(bank, group, index), 0.0)
        own = bank.particles[group.first_particle + index]
        own.weight = 1.0 / group.particles
        particle.start(own, keyed.derive(key, -1 - index), index > 0)
    for weight in range(1 + 2 * group.hidden):
        variance = 1.0 / group.hidden if 0 < weight <= group.hidden else _BIAS_PRIOR
        _set_prior(bank, group, weight, variance, (weight > 0) * keyed.normal(key, weight))
    for slot in range(group.slots):
        _start_slot(bank, group, slot, key, True)


@kernel
def loosen(bank: Bank, group: Record) -> None:
    """Keep the weights as a starting point, and forget how certain they were.

    An extended Kalman filter linearises its first rows around poor weights, and then trusts
    what it drew from them. Going over those rows again from better weights undoes that.
    """
    priors, room = priors_of(bank, group), size_for(group.hidden, group.capacity)
    for index in range(group.particles):
        block = block_of(bank, group, index)
        fill(block[room:], 0.0)
        for weight in range(len(priors)):
            block[VECTORS * room + triangle.diagonal(weight)] = priors[weight]
        log_drift = bank.particles[group.first_particle + index].log_drift
        for kind in range(len(log_drift)):
            log_drift[kind] = min(log_drift[kind], particle.FIRST_LOG_DRIFT)
    group.age = 0


@kernel
def take_up(bank: Bank, group: Record, slot: int, place: int) -> None:
    """Put an input in the next free slot, or in place of another. Its weights start at zero."""
    group.slots = max(group.slots, slot + 1)
    group.places[slot] = place
    _start_slot(bank, group, slot, keyed.derive(slot, place), False)


@kernel
def slot_of(group: Record, place: int) -> int:
    for slot in range(group.slots):
        if group.places[slot] == place:
            return slot
    return -1


@kernel
def convert_input(bank: Bank, group: Record, place: int, stretch: float, shift: float) -> None:
    slot = slot_of(group, place)
    if slot < 0:
        return
    for index in range(group.particles):
        one = particle_of(bank, group, index)
        kalman.convert_input(one.belief, group.hidden, slot, stretch, shift)
        fill(one.level_trail, 0.0)
        fill(one.weight_trail, 0.0)


@kernel
def convert_output(bank: Bank, group: Record, stretch: float, shift: float) -> None:
    for index in range(group.particles):
        one = particle_of(bank, group, index)
        kalman.convert_output(one.belief, group.hidden, stretch, shift)
        one.own.log_noise -= 2.0 * math.log(stretch)
