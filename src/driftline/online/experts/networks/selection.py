"""Which inputs matter: a running score test for each one that an expert does not use yet.

An idle input costs a network its weights' worth of accuracy, and a full covariance costs the
square of them. So beyond a few features an input's prior variance is zero until the expert's
errors correlate with it, with its square, or with its product with an input in use. The tests
cost time in proportion to the number of features.
"""

import math

from driftline.numerics.arrays import Floats, Record, Records
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.vectors import clip
from driftline.online.experts.networks import lifecycle
from driftline.online.experts.networks.storage import Networks, slot_values
from driftline.online.inputs.places import FIRST_FEATURE, VALUES, kind_of

_PARTNERS = 6  # Products are tried with the first inputs taken up, which are the strongest.
TESTS = 2 + _PARTNERS
SUM, POWER = 0, 1
MEMORY = 1000.0  # rows
_MARGIN = 3.0
_REACH = 3.0
_REVIEW_EVERY = 8


@vector_kernel
def _accumulate(evidence: Floats, values: Floats, factor: float, squared: bool) -> None:
    sums, powers, keep = evidence[SUM], evidence[POWER], 1.0 - 1.0 / MEMORY
    for place in range(len(values)):
        value = min(max(values[place], -_REACH), _REACH)
        term = factor * (value * value - 1.0 if squared else value)
        sums[place] = keep * sums[place] + term
        powers[place] = keep * keep * powers[place] + term * term


@kernel
def _tests_of(expert: Record) -> int:
    return 2 + min(expert.selection.slots, _PARTNERS) if expert.spec.hidden else 1


@kernel
def weigh(networks: Networks, number: int, values: Floats, surprise: float) -> None:
    """Add one row, whose error was `surprise` predictive scales, to an expert's evidence."""
    expert, evidence = networks.experts[number], networks.evidence[number]
    influence, partners = clip(surprise, -_REACH, _REACH), slot_values(networks, expert)
    for test in range(_tests_of(expert)):
        partner = 1.0 if test < 2 else clip(partners[test - 2], -_REACH, _REACH)
        _accumulate(evidence[test], values, influence * partner, test == 1)


@kernel
def _strongest(expert: Record, evidence: Floats, kinds: int) -> tuple[int, float]:
    """The unused input with the largest χ² statistic, and that statistic."""
    best, largest = -1, 0.0
    for test in range(_tests_of(expert)):
        sums, powers = evidence[test, SUM], evidence[test, POWER]
        for place in range(len(sums)):
            if sums[place] ** 2 > largest * powers[place] and kind_of(place) & kinds:
                # The square test takes the input's variance to be 1, as only a feature's is.
                fair = test != 1 or kind_of(place) == VALUES
                if fair and powers[place] > 0.0 and lifecycle.slot_of(expert, place) < 0:
                    best, largest = place, sums[place] ** 2 / powers[place]
    return best, largest


@kernel
def _slot_for(expert: Record, gain: float) -> int:
    """A free slot, or that of an input whose effect is less than `gain`, or −1."""
    if expert.selection.slots < expert.layout.capacity:
        return expert.selection.slots
    weakest = 0
    for slot in range(expert.selection.slots):
        if expert.selection.effects[slot] < expert.selection.effects[weakest]:
            weakest = slot
    return weakest if expert.selection.slots and expert.selection.effects[weakest] < gain else -1


@kernel
def review(networks: Networks, number: int, variance: float) -> None:
    """Now and then, let an expert take up the input that the evidence favours most."""
    expert, evidence = networks.experts[number], networks.evidence[number]
    if expert.age % _REVIEW_EVERY:
        return
    place, statistic = _strongest(expert, evidence, expert.spec.tested)
    # The largest of n idle statistics is about 2 log n.
    if statistic < 2.0 * math.log(_tests_of(expert) * evidence.shape[2]) + _MARGIN:
        return
    slot = _slot_for(expert, variance * statistic / MEMORY)
    if slot < 0:
        return
    lifecycle.take_up(networks, expert, slot, place)
    expert.selection.effects[slot] = variance
    # Inputs that resemble this one must prove themselves against the errors that remain.
    for test in range(TESTS):
        for other in range(evidence.shape[2]):
            evidence[test, SUM, other] *= 0.5
            evidence[test, POWER, other] *= 0.5


@kernel
def take_up_given(networks: Networks, expert: Record, scalers: Records) -> None:
    """Take up the inputs that the expert uses untested, as soon as each has varied."""
    optional = range(expert.spec.optional_from, expert.spec.optional_to)
    dense = len(scalers) - len(optional) <= expert.spec.dense_up_to
    for place in range(FIRST_FEATURE + (2 * len(scalers) if dense else 0)):
        feature = (place - FIRST_FEATURE) // 2
        wanted = (
            kind_of(place) & expert.spec.given and not optional.start <= feature < optional.stop
        )
        varied = feature < 0 or scalers[feature].scale > 0.0
        if (
            wanted
            and varied
            and expert.selection.slots < expert.layout.capacity
            and lifecycle.slot_of(expert, place) < 0
        ):
            lifecycle.take_up(networks, expert, expert.selection.slots, place)
