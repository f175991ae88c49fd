"""The bank of groups, and where each group's particles lie in memory.

Groups differ in size, so their vectors share two flat arrays: the pool, which is state, and the
work area, which is not. A call into compiled code then costs the same for any number of groups.
"""

from typing import NamedTuple

from driftline.numerics import triangle
from driftline.numerics.arrays import Floats, Integers, Record, Records, record_type
from driftline.numerics.jit import inlined_kernel, kernel
from driftline.online.experts.networks import network
from driftline.online.experts.networks.kalman import Belief
from driftline.online.experts.networks.particle import Particle

MAX_SLOTS = 48
VECTORS = 3  # that a particle keeps ahead of its covariance
PLACEMENT = ("capacity", "first_particle", "pool_start", "work_start")

GROUP = record_type(
    # Fixed by the recipe:
    hidden=int,
    saturating=int,
    particles=int,
    most_slots=int,
    dense_up_to=int,  # With no more features than this, it uses them all, untested.
    optional_from=int,  # Features in this range are never used untested.
    optional_to=int,
    given=int,  # the kinds of input that it uses untested
    tested=int,  # the kinds of input that it takes up once they prove relevant
    spare=int,  # whether it starts afresh when its errors rise; only the last group may
    steady=int,  # whether its drift is held low
    bent=int,  # whether it sees the target through a `link`
    # Where it lies:
    capacity=int,  # slots that there is room for
    first_particle=int,
    pool_start=int,
    work_start=int,
    # Learned:
    slots=int,
    age=int,  # targets since it last started
    starts=int,
    input_prior=float,
    origin=float,  # of the link
    unit=float,
    gain=float,
    usual_error=float,  # For a spare: the running mean of its log error,
    excess=float,  # the cumulative sum of its rise,
    onset=int,  # the row at which that sum left zero,
    born=int,  # and the row from which it last started afresh, or 0.
    places=(int, MAX_SLOTS),  # the input in each slot
    effects=MAX_SLOTS,  # running mean square of each slot's effect on the output
    noise_slopes=MAX_SLOTS + 1,  # of the log noise, in each slot and last in the output
)


class Bank(NamedTuple):
    groups: Records
    particles: Records
    pool: Floats
    evidence: Floats  # for `relevance`
    work: Floats
    forecasts: Records
    ancestors: Integers


@kernel
def size_for(hidden: int, slots: int) -> int:
    return triangle.padded(network.first_weight(hidden, slots))


@kernel
def block_length(size: int) -> int:
    """A particle's numbers in the pool: its mean, its two trails and its covariance."""
    return VECTORS * size + triangle.entries(size)


@inlined_kernel
def priors_of(bank: Bank, group: Record) -> Floats:
    return bank.pool[group.pool_start :][: size_for(group.hidden, group.slots)]


@inlined_kernel
def block_of(bank: Bank, group: Record, index: int) -> Floats:
    room = size_for(group.hidden, group.capacity)
    return bank.pool[group.pool_start + room + index * block_length(room) :][: block_length(room)]


@inlined_kernel
def slot_values(bank: Bank, group: Record) -> Floats:
    return bank.work[group.work_start :][: group.slots]


@inlined_kernel
def shares_of(bank: Bank, group: Record) -> Floats:
    return bank.work[group.work_start + group.capacity :][: group.particles]


@inlined_kernel
def particle_of(bank: Bank, group: Record, index: int) -> Particle:
    room, size = size_for(group.hidden, group.capacity), size_for(group.hidden, group.slots)
    block = block_of(bank, group, index)
    work = bank.work[group.work_start + group.capacity + group.particles + 3 * room * index :]
    belief = Belief(
        block[:size],
        block[VECTORS * room :],
        work[:size],
        work[room:][:size],
        work[2 * room :][:size],
    )
    number = group.first_particle + index
    return Particle(
        bank.particles[number],
        belief,
        block[room:][:size],
        block[2 * room :][:size],
        bank.forecasts[number],
    )
