"""A link like the logarithm, for targets whose causes multiply.

A group with a link models asinh((z − origin)/unit), where z is the standardised target and the
origin lies just under the lowest of the first targets. Above the origin that is a logarithm, and
unlike one it is defined for any later value. The origin comes from the data, so the model's
predictions still do not depend on where the user's units have their zero.
"""

import math

from driftline.numerics.arrays import Floats, Record
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip
from driftline.online.inputs.assembly import LAST_STEP, LAST_TARGET, PROJECTION, STEP_BEFORE

_MARGIN = 1.05
_LEAST_DEPTH = 0.1
_UNIT = 0.04  # of the origin's depth below the centre
_AT_CENTRE = math.asinh(1.0 / _UNIT)
_FURTHEST = 40.0


@kernel
def anchor(group: Record, lowest: float) -> None:
    """Near the target's centre, the link is then close to the identity."""
    depth = _MARGIN * max(-lowest, _LEAST_DEPTH)
    group.origin, group.unit, group.gain = -depth, _UNIT * depth, depth


@kernel
def convert(group: Record, stretch: float, shift: float) -> None:
    """When the target's scale steps, the link absorbs the step and no weight changes."""
    group.origin = (group.origin - shift) / stretch
    group.unit /= stretch


@kernel
def bend(group: Record, z: float) -> float:
    return group.gain * (math.asinh((z - group.origin) / group.unit) - _AT_CENTRE)


@kernel
def slope(group: Record, z: float) -> float:
    return group.gain / math.hypot(group.unit, z - group.origin)


@kernel
def unbend(group: Record, bent: float) -> float:
    angle = clip(bent / group.gain + _AT_CENTRE, -_FURTHEST, _FURTHEST)
    return group.origin + group.unit * math.sinh(angle)


@kernel
def bent_input(group: Record, values: Floats, place: int) -> float:
    """Inputs in the target's units go through the link too, so that its steps become ratios."""
    if place in (LAST_TARGET, PROJECTION):
        return bend(group, values[place])
    if place in (LAST_STEP, STEP_BEFORE):
        later = values[LAST_TARGET] - (values[LAST_STEP] if place == STEP_BEFORE else 0.0)
        return bend(group, later) - bend(group, later - values[place])
    return values[place]


@kernel
def unbend_opinion(group: Record, opinion: Record) -> None:
    """By the two-point Gauss–Hermite rule: one scale to each side of the mean."""
    scale = math.sqrt(opinion.variance)
    low, high = unbend(group, opinion.mean - scale), unbend(group, opinion.mean + scale)
    stretch = (0.5 * (high - low) / scale) ** 2
    opinion.mean = 0.5 * (low + high)
    opinion.variance *= stretch
    opinion.noise *= stretch
    opinion.drift *= stretch
