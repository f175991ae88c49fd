"""The share of a forecast that is offered from outside the experts, by discounted least squares.

The regression on past inputs offers one when targets are sparse or late. They may then be so few
that the blend, with its many experts, would be slow to find it.
"""

from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip

OFFER = record_type(cross=float, power=float, rows=int)

_PRIOR_SHARE, _PRIOR_POWER = 0.7, 2.0
_HEAD_START = 32.0  # targets
_KEEP = 0.99
_REACH = 4.0  # scales


@kernel
def _unit(pending: Record) -> float:
    """The final scale shrinks as offers prove good, and must not then keep them out."""
    return max(pending.scale, pending.blend_scale)


@kernel
def mix(offer: Record, pending: Record) -> None:
    pending.unmixed = pending.location
    if pending.has_offer:
        # Experts who have learned from many more targets than the offer are not given up unseen.
        prior = _PRIOR_SHARE * min(1.0, (offer.rows + _HEAD_START) / (pending.seen + 1.0))
        share = (offer.cross + _PRIOR_POWER * prior) / (offer.power + _PRIOR_POWER)
        gap = pending.offered - pending.location
        # A far offer is more likely an extrapolation than news.
        gap = clip(gap, -_REACH * _unit(pending), _REACH * _unit(pending))
        pending.location += clip(share, 0.0, 1.0) * gap


@kernel
def learn(offer: Record, pending: Record, target: float) -> None:
    if pending.has_offer:
        gap = clip((pending.offered - pending.unmixed) / _unit(pending), -_REACH, _REACH)
        error = clip((target - pending.unmixed) / _unit(pending), -_REACH, _REACH)
        offer.rows += 1
        offer.cross = _KEEP * offer.cross + gap * error
        offer.power = _KEEP * offer.power + gap * gap
