"""The network experts' records, and where each one's particles lie in memory.

Experts differ in size, so their vectors share two flat arrays: the pool, which is state, and the
work area, which is not. A call into compiled code then costs the same for any number of experts.
"""

from typing import NamedTuple

from driftline.numerics import triangle
from driftline.numerics.arrays import Floats, Integers, Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.online.experts.networks import network
from driftline.online.experts.networks.kalman import Belief
from driftline.online.experts.networks.link import LINK
from driftline.online.experts.networks.particle import Particle
from driftline.online.experts.networks.restart import RESTART

MAX_SLOTS = 48
VECTORS = 3  # that a particle keeps ahead of its covariance

SPEC = record_type(
    hidden=int,
    saturating=int,
    particles=int,
    most_slots=int,
    dense_up_to=int,  # With no more features than this, it uses them all, untested.
    optional_from=int,  # Features in this range are never used untested.
    optional_to=int,
    given=int,  # the kinds of input that it uses untested
    tested=int,  # the kinds of input that it takes up once they prove relevant
    restarts=int,  # whether it starts afresh when its errors rise; only the last expert may
    steady=int,  # whether its drift is held low
    linked=int,  # whether it sees the target through a `link`
)
LAYOUT = record_type(
    capacity=int,  # slots that there is room for
    first_particle=int,
    pool_start=int,
    work_start=int,
)
SELECTION = record_type(
    slots=int,
    prior=float,  # the variance of an input's weights into the hidden units
    places=(int, MAX_SLOTS),  # the input in each slot
    effects=MAX_SLOTS,  # running mean square of each slot's effect on the output
)
NETWORK = record_type(
    spec=SPEC,
    layout=LAYOUT,
    selection=SELECTION,
    link=LINK,
    restart=RESTART,
    age=int,  # targets since it last started
    starts=int,
    noise_slopes=MAX_SLOTS + 1,  # of the log noise, in each slot and last in the output
)


class Networks(NamedTuple):
    experts: Records
    particles: Records
    pool: Floats
    evidence: Floats  # for `selection`
    work: Floats
    forecasts: Records
    ancestors: Integers


@kernel
def size_for(hidden: int, slots: int) -> int:
    return triangle.padded(network.first_weight(hidden, slots))


@kernel
def block_length(size: int) -> int:
    """A particle's numbers in the pool: its mean, its two sensitivities and its covariance."""
    return VECTORS * size + triangle.entries(size)


@kernel
def priors_of(networks: Networks, expert: Record) -> Floats:
    return networks.pool[expert.layout.pool_start :][
        : size_for(expert.spec.hidden, expert.selection.slots)
    ]


@kernel
def block_of(networks: Networks, expert: Record, index: int) -> Floats:
    room = size_for(expert.spec.hidden, expert.layout.capacity)
    return networks.pool[expert.layout.pool_start + room + index * block_length(room) :][
        : block_length(room)
    ]


@kernel
def slot_values(networks: Networks, expert: Record) -> Floats:
    return networks.work[expert.layout.work_start :][: expert.selection.slots]


@kernel
def shares_of(networks: Networks, expert: Record) -> Floats:
    return networks.work[expert.layout.work_start + expert.layout.capacity :][
        : expert.spec.particles
    ]


@kernel
def particle_of(networks: Networks, expert: Record, index: int) -> Particle:
    room, size = (
        size_for(expert.spec.hidden, expert.layout.capacity),
        size_for(expert.spec.hidden, expert.selection.slots),
    )
    block = block_of(networks, expert, index)
    work = networks.work[
        expert.layout.work_start
        + expert.layout.capacity
        + expert.spec.particles
        + 3 * room * index :
    ]
    belief = Belief(
        block[:size],
        block[VECTORS * room :],
        work[:size],
        work[room:][:size],
        work[2 * room :][:size],
    )
    number = expert.layout.first_particle + index
    return Particle(
        networks.particles[number],
        belief,
        block[room:][:size],
        block[2 * room :][:size],
        networks.forecasts[number],
    )
