"""Rare events in an expert's life: it starts, takes up an input, or converts its units."""

import math

from driftline.numerics import triangle
from driftline.numerics.arrays import Record
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import keyed
from driftline.numerics.vectors import fill
from driftline.online.experts.networks import kalman, network, steering
from driftline.online.experts.networks.storage import Filter, Networks, block_of, filter_of

# Prior variances, in standard units. Output weights have 1/h, and input weights 2/(d + 1).
_BIAS_PRIOR = 1.0
_LINEAR_PRIOR = 0.3


@kernel
def _set_prior(own: Filter, weight: int, variance: float, draw: float) -> None:
    """Give a weight its prior variance, and a mean of `draw` standard deviations."""
    own.priors[weight] = variance
    kalman.reset_weight(own.belief, weight, draw * math.sqrt(variance), variance)
    own.level_sensitivity[weight] = own.weight_sensitivity[weight] = 0.0


@kernel
def _forget_sensitivities(own: Filter) -> None:
    fill(own.level_sensitivity, 0.0)
    fill(own.weight_sensitivity, 0.0)


@kernel
def _start_slot(own: Filter, expert: Record, slot: int, key: keyed.Key, at_random: bool) -> None:
    first = network.first_weight(expert.spec.hidden, slot)
    _set_prior(own, first, _LINEAR_PRIOR, 0.0)
    for weight in range(first + 1, first + 1 + expert.spec.hidden):
        _set_prior(own, weight, expert.selection.prior, at_random * keyed.normal(key, weight))
    expert.noise_slopes[slot] = 0.0


@kernel
def start(networks: Networks, expert: Record, seed: keyed.Key) -> None:
    """Forget all but the choice of inputs. Hidden units must differ, so they start at random."""
    own, key = filter_of(networks, expert), keyed.derive(seed, expert.starts)
    expert.starts += 1
    expert.age = 0
    expert.selection.prior = 2.0 / (max(expert.selection.slots, 1) + 1.0)
    fill(expert.noise_slopes, 0.0)
    fill(block_of(networks, expert), 0.0)
    steering.start(expert.steering)
    for weight in range(1 + 2 * expert.spec.hidden):
        variance = 1.0 / expert.spec.hidden if 0 < weight <= expert.spec.hidden else _BIAS_PRIOR
        _set_prior(own, weight, variance, (weight > 0) * keyed.normal(key, weight))
    for slot in range(expert.selection.slots):
        _start_slot(own, expert, slot, key, True)


@kernel
def loosen(networks: Networks, expert: Record) -> None:
    """Keep the weights as a starting point, and forget how certain they were.

    An extended Kalman filter linearises its first rows around poor weights, and then trusts
    what it drew from them. Going over those rows again from better weights undoes that.
    """
    own, log_drift = filter_of(networks, expert), expert.steering.log_drift
    _forget_sensitivities(own)
    fill(own.belief.covariance, 0.0)
    for weight in range(len(own.priors)):
        own.belief.covariance[triangle.diagonal(weight)] = own.priors[weight]
    for kind in range(len(log_drift)):
        log_drift[kind] = min(log_drift[kind], steering.FIRST_LOG_DRIFT)
    expert.age = 0


@kernel
def take_up(networks: Networks, expert: Record, slot: int, place: int) -> None:
    """Put an input in the next free slot, or in place of another. Its weights start at zero."""
    expert.selection.slots = max(expert.selection.slots, slot + 1)
    expert.selection.places[slot] = place
    _start_slot(filter_of(networks, expert), expert, slot, keyed.derive(slot, place), False)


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
    if slot >= 0:
        own = filter_of(networks, expert)
        kalman.convert_input(own.belief, expert.spec.hidden, slot, stretch, shift)
        _forget_sensitivities(own)


@kernel
def convert_output(networks: Networks, expert: Record, stretch: float, shift: float) -> None:
    kalman.convert_output(filter_of(networks, expert).belief, expert.spec.hidden, stretch, shift)
    expert.steering.log_noise -= 2.0 * math.log(stretch)
    for pace in range(2):
        expert.error_powers[pace] /= stretch**2
