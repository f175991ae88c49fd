"""The ensemble: convex weights on experts, from their recent errors and their present confidence.

An expert's log weight has three parts. Its *merit* is its recent log likelihood, all experts
measured on the ensemble's scale, which finds the best one quickly. Its *use* follows the gradient
of the blend's own loss (exponentiated gradient: Kivinen and Warmuth 1997), which rewards an
expert whose errors cancel those of the others. Its precision on this row hands over to other
experts wherever it extrapolates, or leans on a missing or wild input.
"""

import math

from driftline.numerics.arrays import Floats, Record, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.laws import student
from driftline.numerics.sampling import resampling
from driftline.numerics.vectors import clip
from driftline.online.pending import MAX_EXPERTS

ENSEMBLE = record_type(experts=int, shocked=int, merits=MAX_EXPERTS, uses=MAX_EXPERTS)

_MERIT_RATE, _MERIT_KEEP = 0.07, 0.99
_USE_RATE, _USE_KEEP = 0.07, 0.9997
_SHOCK = 15.0  # scales
_AFTER_SHOCK = 30.0
_LARGEST_GRADIENT = 4.0
_FURTHEST_BEHIND = 6.0  # So that an expert can come back within a few rows.


@kernel
def blend(ensemble: Record, ticket: Record, shocks_last: bool) -> None:
    """After a shock, if this stream's `shocks_last`, only the last expert has caught up."""
    weights = ticket.weights[: ensemble.experts]
    for expert in range(ensemble.experts):
        record = ensemble.merits[expert] + ensemble.uses[expert]
        weights[expert] = record - 2.0 * math.log(ticket.scales[expert])
    if ensemble.shocked and shocks_last:
        weights[-1] += _AFTER_SHOCK
    resampling.normalise(weights, weights)
    # Summed as offsets from one expert, so that experts who agree give exactly their value.
    offset = variance = discord = 0.0
    for expert in range(ensemble.experts):
        offset += weights[expert] * (ticket.means[expert] - ticket.means[0])
        variance += weights[expert] * ticket.scales[expert] ** 2
    ticket.blend, ticket.blend_scale = ticket.means[0] + offset, math.sqrt(variance)
    for expert in range(ensemble.experts):
        discord += weights[expert] * (ticket.means[expert] - ticket.blend) ** 2
    ticket.discord = math.sqrt(discord)


@kernel
def _keep_together(scores: Floats) -> None:
    best = -math.inf
    for score in scores:
        best = max(best, score)
    for expert in range(len(scores)):
        scores[expert] = max(scores[expert] - best, -_FURTHEST_BEHIND)


@kernel
def learn(ensemble: Record, ticket: Record, target: float) -> None:
    ensemble.shocked = abs(target - ticket.blend) > _SHOCK * ticket.scale
    pull = student.location_score((target - ticket.blend) / ticket.scale)
    for expert in range(ensemble.experts):
        mean = ticket.means[expert]
        likelihood = student.log_density((target - mean) / ticket.scale)
        gradient = pull * (mean - ticket.blend) / ticket.scale
        gradient = clip(gradient, -_LARGEST_GRADIENT, _LARGEST_GRADIENT)
        ensemble.merits[expert] = _MERIT_KEEP * ensemble.merits[expert] + _MERIT_RATE * likelihood
        ensemble.uses[expert] = _USE_KEEP * ensemble.uses[expert] + _USE_RATE * gradient
    _keep_together(ensemble.merits[: ensemble.experts])
    _keep_together(ensemble.uses[: ensemble.experts])
