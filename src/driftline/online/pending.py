"""A pending prediction: what each stage needs again when the target is known."""

from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel

MAX_EXPERTS = 16
COVARIATES = 5

PENDING = record_type(
    time=float,
    ahead=float,  # steps from the last row learned
    seen=float,  # targets known then
    ready=float,  # 1 if the experts made the prediction, 0 if the target had not yet varied
    # The experts are the experts, and last the repetition of the last target. In the user's units:
    means=MAX_EXPERTS,
    scales=MAX_EXPERTS,
    weights=MAX_EXPERTS,
    blend=float,  # the experts' weighted mean
    blend_scale=float,
    disagreement=float,  # the experts' spread about the blend
    covariates=COVARIATES,  # what the scale was regressed on
    # A forecast from outside the experts, which the caller sets, and the location without it:
    has_offer=float,
    offered=float,
    unmixed=float,
    location=float,
    scale=float,
    noise_share=float,  # of the variance
)


@kernel
def surprise(pending: Record, target: float) -> float:
    """The error of the prediction, in its own scale."""
    return (target - pending.location) / pending.scale
