"""The network experts' records, and where each one's vectors lie in memory.

Experts differ in size, so their vectors share two flat arrays: the pool, which is state, and the
work area, which is not. A call into compiled code then costs the same for any number of experts.
"""

from typing import NamedTuple

from driftline.numerics import triangle
from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.online.experts.networks import network
from driftline.online.experts.networks.kalman import Belief
from driftline.online.experts.networks.link import LINK
from driftline.online.experts.networks.restart import RESTART
from driftline.online.experts.networks.steering import STEERING

MAX_SLOTS = 48
VECTORS = 4  # its priors, its mean and its two sensitivities

SPEC = record_type(
    hidden=int,
    saturating=int,
    most_slots=int,
    dense_up_to=int,  # With no more features than this, it uses them all, untested.
    optional_from=int,  # Features in this range are never used untested.
    optional_to=int,
    given=int,  # the kinds of input that it uses untested
    tested=int,  # the kinds of input that it takes up once they prove relevant
    caution=int,  # the percentage of its recent squared error that it adds to a row's noise
    restarts=int,  # whether it starts afresh when its errors rise; only the last expert may
    steady=int,  # whether its drift is held low, and its level never jumps
    linked=int,  # whether it sees the target through a `link`
)
LAYOUT = record_type(
    capacity=int,  # slots that there is room for
    pool_start=int,
    work_start=int,
)
SELECTION = record_type(
    slots=int,
    prior=float,  # the variance of an input's weights into the hidden units
    places=(int, MAX_SLOTS),  # the input in each slot
    effects=MAX_SLOTS,  # running mean square of each slot's effect on the output
)
OUTPUT = record_type(
    mean=float,
    uncertainty=float,  # the variance of the mean, from that of the weights
    drifted=float,  # the part of it that is this row's drift
    borrowed=float,  # the variance that doubtful inputs pass on
    noise=float,  # the likelihood's own
)
NETWORK = record_type(
    spec=SPEC,
    layout=LAYOUT,
    selection=SELECTION,
    steering=STEERING,
    output=OUTPUT,  # of the row last forecast
    link=LINK,
    restart=RESTART,
    age=int,  # targets since it last started
    starts=int,
    error_powers=2,  # running mean squares of its errors, a quick and a slow one
    noise_slopes=MAX_SLOTS + 1,  # of the log noise, in each slot and last in the output
)


class Networks(NamedTuple):
    experts: Records
    pool: Floats
    evidence: Floats  # for `selection`
    work: Floats


class Filter(NamedTuple):
    """Views of one expert's vectors."""

    priors: Floats
    belief: Belief
    # How the mean would differ had the level, or the other weights, drifted faster.
    level_sensitivity: Floats
    weight_sensitivity: Floats
    values: Floats  # the inputs in its slots


@kernel
def size_for(hidden: int, slots: int) -> int:
    return triangle.padded(network.first_weight(hidden, slots))


@kernel
def block_of(networks: Networks, expert: Record) -> Floats:
    """An expert's numbers in the pool: its vectors, and then its covariance."""
    room = size_for(expert.spec.hidden, expert.layout.capacity)
    return networks.pool[expert.layout.pool_start :][: VECTORS * room + triangle.entries(room)]


@kernel
def slot_values(networks: Networks, expert: Record) -> Floats:
    return networks.work[expert.layout.work_start :][: expert.selection.slots]


@kernel
def filter_of(networks: Networks, expert: Record) -> Filter:
    room = size_for(expert.spec.hidden, expert.layout.capacity)
    size = size_for(expert.spec.hidden, expert.selection.slots)
    block = block_of(networks, expert)
    work = networks.work[expert.layout.work_start + expert.layout.capacity :]
    belief = Belief(
        block[room : room + size],
        block[VECTORS * room :],
        work[:size],
        work[room : room + size],
        work[2 * room : 2 * room + size],
    )
    return Filter(
        block[:size],
        belief,
        block[2 * room : 2 * room + size],
        block[3 * room : 3 * room + size],
        slot_values(networks, expert),
    )
