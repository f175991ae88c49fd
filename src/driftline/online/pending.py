"""The record of one prediction, which each stage needs again when the target is known."""

from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel

MAX_EXPERTS = 16
CLUES = 5

TICKET = record_type(
    time=float,
    ahead=float,  # steps from the last row learned
    seen=float,  # targets known then
    ready=float,  # 1 if the filters made the prediction, 0 if the target had not yet varied
    # The experts are the groups, and last the repetition of the last target. In the user's units:
    means=MAX_EXPERTS,
    scales=MAX_EXPERTS,
    weights=MAX_EXPERTS,
    blend=float,  # the ensemble's mean
    blend_scale=float,
    discord=float,  # the experts' spread about the blend
    clues=CLUES,  # what the scale was regressed on
    location=float,
    scale=float,
)


@kernel
def surprise(ticket: Record, target: float) -> float:
    """The error of the prediction, in its own scale."""
    return (target - ticket.location) / ticket.scale
