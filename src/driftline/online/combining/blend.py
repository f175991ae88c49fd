"""The blend: convex weights on experts, from their recent errors and their present confidence.

An expert's log weight has three parts. Its *merit* is its recent log likelihood, all experts
measured on the blend's scale, which finds the best one quickly. Its *use* follows the gradient
of the blend's own loss (exponentiated gradient: Kivinen and Warmuth 1997), which rewards an
expert whose errors cancel those of the others. Its precision on this row hands over to other
experts wherever it extrapolates, or leans on a missing or wild input.
"""

import math

from driftline.numerics.arrays import Floats, Record, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import resampling
from driftline.numerics.vectors import clip
from driftline.online.likelihoods import student
from driftline.online.pending import MAX_EXPERTS

BLEND = record_type(experts=int, shocked=int, merits=MAX_EXPERTS, uses=MAX_EXPERTS)

_MERIT_RATE, _MERIT_KEEP = 0.07, 0.99
_USE_RATE, _USE_KEEP = 0.07, 0.9997
_SHOCK = 15.0  # scales
_AFTER_SHOCK = 30.0
_LARGEST_GRADIENT = 4.0
_FURTHEST_BEHIND = 6.0  # So that an expert can come back within a few rows.


@kernel
def combine(scores: Record, pending: Record, shocks_last: bool) -> None:
    """After a shock, if this stream's `shocks_last`, only the last expert has caught up."""
    weights = pending.weights[: scores.experts]
    for expert in range(scores.experts):
        record = scores.merits[expert] + scores.uses[expert]
        weights[expert] = record - 2.0 * math.log(pending.scales[expert])
    if scores.shocked and shocks_last:
        weights[-1] += _AFTER_SHOCK
    resampling.normalise(weights, weights)
    # Summed as offsets from one expert, so that experts who agree give exactly their value.
    offset = variance = disagreement = 0.0
    unit = pending.scales[0]  # A square in the user's units could underflow.
    for expert in range(scores.experts):
        offset += weights[expert] * (pending.means[expert] - pending.means[0])
        variance += weights[expert] * (pending.scales[expert] / unit) ** 2
    pending.blend, pending.blend_scale = pending.means[0] + offset, unit * math.sqrt(variance)
    for expert in range(scores.experts):
        disagreement += weights[expert] * ((pending.means[expert] - pending.blend) / unit) ** 2
    pending.disagreement = unit * math.sqrt(disagreement)


@kernel
def _keep_together(scores: Floats) -> None:
    best = -math.inf
    for score in scores:
        best = max(best, score)
    for expert in range(len(scores)):
        scores[expert] = max(scores[expert] - best, -_FURTHEST_BEHIND)


@kernel
def learn(scores: Record, pending: Record, target: float) -> None:
    scores.shocked = abs(target - pending.blend) > _SHOCK * pending.scale
    pull = student.location_score((target - pending.blend) / pending.scale)
    for expert in range(scores.experts):
        mean = pending.means[expert]
        likelihood = student.log_likelihood((target - mean) / pending.scale)
        gradient = pull * (mean - pending.blend) / pending.scale
        gradient = clip(gradient, -_LARGEST_GRADIENT, _LARGEST_GRADIENT)
        scores.merits[expert] = _MERIT_KEEP * scores.merits[expert] + _MERIT_RATE * likelihood
        scores.uses[expert] = _USE_KEEP * scores.uses[expert] + _USE_RATE * gradient
    _keep_together(scores.merits[: scores.experts])
    _keep_together(scores.uses[: scores.experts])


@kernel
def effective_size(scores: Record, pending: Record) -> float:
    """How many experts the prediction really rests on."""
    return resampling.effective_size(pending.weights[: scores.experts])
