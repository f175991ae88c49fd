"""A link like the logarithm, for targets whose causes multiply.

An expert with a link models asinh((z − origin)/unit), where z is the standardised target and the
origin lies just under the lowest of the targets. Above the origin that is a logarithm, and
unlike one it is defined for any later value. The origin comes from the data, so the model's
predictions still do not depend on where the user's units have their zero.
"""

import math

from driftline.numerics.arrays import Floats, Record, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip
from driftline.online.inputs.places import LAST_STEP, LAST_TARGET, PROJECTION, STEP_BEFORE

LINK = record_type(origin=float, unit=float, gain=float)

_MARGIN = 1.05
_ROOM = 1.3
_LEAST_DEPTH = 0.1
_UNIT = 0.04  # of the origin's depth below the centre
_AT_CENTRE = math.asinh(1.0 / _UNIT)
_FURTHEST = 40.0


@kernel
def anchor(link: Record, lowest: float) -> None:
    """Near the target's centre, the link is then close to the identity."""
    depth = _MARGIN * max(-lowest, _LEAST_DEPTH)
    link.origin, link.unit, link.gain = -depth, _UNIT * depth, depth


@kernel
def makes_room(link: Record, z: float) -> bool:
    """Move the origin down if `z` reaches it. Below it the link would be steep beyond use."""
    if z >= link.origin + link.unit:
        return False
    lowest = min(link.origin, -_LEAST_DEPTH)
    anchor(link, max(_ROOM * min(z, lowest), 2.0 * lowest))
    return True


@kernel
def convert(link: Record, stretch: float, shift: float) -> None:
    """When the target's scale steps, the link absorbs the step and no weight changes."""
    link.origin = (link.origin - shift) / stretch
    link.unit /= stretch


@kernel
def transform(link: Record, z: float) -> float:
    return link.gain * (math.asinh((z - link.origin) / link.unit) - _AT_CENTRE)


@kernel
def slope(link: Record, z: float) -> float:
    return link.gain / math.hypot(link.unit, z - link.origin)


@kernel
def invert(link: Record, linked: float) -> float:
    angle = clip(linked / link.gain + _AT_CENTRE, -_FURTHEST, _FURTHEST)
    return link.origin + link.unit * math.sinh(angle)


@kernel
def transform_input(link: Record, values: Floats, place: int) -> float:
    """Inputs in the target's units go through the link too, so that its steps become ratios."""
    if place in (LAST_TARGET, PROJECTION):
        return transform(link, values[place])
    if place in (LAST_STEP, STEP_BEFORE):
        later = values[LAST_TARGET] - (values[LAST_STEP] if place == STEP_BEFORE else 0.0)
        return transform(link, later) - transform(link, later - values[place])
    return values[place]


@kernel
def invert_prediction(link: Record, prediction: Record) -> None:
    """By the two-point Gauss–Hermite rule: one scale to each side of the mean."""
    scale = math.sqrt(prediction.variance)
    low, high = invert(link, prediction.mean - scale), invert(link, prediction.mean + scale)
    stretch = (0.5 * (high - low) / scale) ** 2
    prediction.mean = 0.5 * (low + high)
    prediction.variance *= stretch
    prediction.noise *= stretch
    prediction.drift *= stretch
