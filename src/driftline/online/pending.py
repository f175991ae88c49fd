"""A pending prediction: what each stage needs again when the target is known."""

from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel

MAX_EXPERTS = 16

# The proposed shifts of the blend: to the neighbours' targets, by its errors there, and back
# into the range of past targets. Often only one end of that is a true bound.
NEAR_TARGET, NEAR_ERROR, FROM_BELOW, FROM_ABOVE, SHIFTS = range(5)
# The signs of a large error, which the scale is regressed on.
CONSTANT, RECENT_ERROR, USUAL_ERROR, DISAGREEMENT, LEVEL, LEAP, LAST_LEAP, AGE = range(8)
NEAR_SIZE, NEAR_SPREAD, NEAR_MISS, SIGNS = range(8, 12)
# The plain forecasts that guard the mean: the running mean, and then the last target.
BASELINES = 2

PENDING = record_type(
    time=float,
    ahead=float,  # steps from the last row learned
    seen=float,  # targets known then
    ready=float,  # 1 if the experts made the prediction, 0 if the target had not yet varied
    # For each network, and last for the repetition of the last target. In the user's units:
    means=MAX_EXPERTS,
    scales=MAX_EXPERTS,
    weights=MAX_EXPERTS,
    blend=float,  # the experts' weighted mean
    blend_scale=float,
    disagreement=float,  # the experts' spread about the blend
    repeated=float,  # the part of the error that was expected to come back
    shifts=SHIFTS,
    signs=SIGNS,
    untilted=float,  # the location before the tilt
    # A forecast from outside the experts, which the caller sets, and the location without it:
    has_offer=float,
    offered=float,
    unmixed=float,
    baselines=BASELINES,
    departures=BASELINES,  # of the mean from each, before it was guarded
    mean=float,  # as guarded
    centre=float,  # the location, before the guard moved it to take back the law's skew
    location=float,
    scale=float,
    noise_share=float,  # of the variance
)


@kernel
def surprise(pending: Record, target: float) -> float:
    """The error of the prediction, in its own scale."""
    return (target - pending.location) / pending.scale
