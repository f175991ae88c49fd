"""The blend: convex weights on experts, from their recent errors and their present confidence.

On an ordinary row, an expert's log weight has three parts. Its *merit* is its recent log
likelihood, which finds the best one quickly. Its *use* follows the gradient of the blend's own
loss (exponentiated gradient: Kivinen and Warmuth 1997), which rewards an expert whose errors
cancel those of the others. Its scale on this row hands over to others wherever it extrapolates,
or leans on a missing or wild input.

Those scores are robust, so they hardly see the rare rough rows that make up the squared error.
As a row looks rougher than usual, the weights pass to the experts of least mean squared error.
"""

import math

from driftline.numerics.arrays import Floats, Record, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import resampling
from driftline.numerics.vectors import clip
from driftline.online.likelihoods import student
from driftline.online.pending import MAX_EXPERTS

BLEND = record_type(
    experts=int,
    rows=int,
    shocked=int,  # whether the last error was huge
    shock_record=int,  # how much more often the last target has been best after one than not
    error=float,  # running root mean square, in the user's units
    recent_error=float,  # its size over the last few rows
    merits=MAX_EXPERTS,
    uses=MAX_EXPERTS,
    squares=MAX_EXPERTS,  # each expert's mean squared error, over the blend's
    work=MAX_EXPERTS,
)

_MERIT_RATE, _MERIT_KEEP = 0.04, 0.99
_USE_RATE, _USE_KEEP = 0.03, 0.9997
_LARGEST_GRADIENT = 4.0
_FURTHEST_BEHIND = 8.0  # So that an expert can come back within a few rows.
_SQUARES_RATE = 0.002
_LARGEST_ERROR = 30.0  # of the usual one, so that no single row is remembered for good
_ROUGH = 2.0  # A row with a scale of this many usual errors is half rough.
_SHOCK, _USUAL_SHOCK = 15.0, 6.0  # A shock is beyond this many scales, and usual errors.
_RIVAL = 2.0  # An expert with less than this many times the blend's squared error is a good one.
_AFTER_SHOCK = 30.0


@kernel
def _summarise(pending: Record, weights: Floats, log_scales: Floats) -> None:
    # Summed as offsets from one expert, so that experts who agree give exactly their value.
    offset = log_scale = disagreement = 0.0
    for expert in range(len(weights)):
        offset += weights[expert] * (pending.means[expert] - pending.means[0])
        log_scale += weights[expert] * log_scales[expert]
    pending.blend = pending.means[0] + offset
    pending.blend_scale = scale = pending.scales[0] * math.exp(log_scale)
    for expert in range(len(weights)):
        disagreement += weights[expert] * ((pending.means[expert] - pending.blend) / scale) ** 2
    pending.disagreement = scale * math.sqrt(disagreement)


@kernel
def _rough_weight(scores: Record, pending: Record, expert: int) -> float:
    """An expert that is far from the ordinary blend has missed a jump, whatever its record."""
    reach = _LARGEST_ERROR * max(pending.blend_scale, scores.error)
    remoteness = 1.0 + min(abs(pending.means[expert] - pending.blend) / reach, 1e30) ** 4
    return pending.blend_scale / pending.scales[expert] / scores.squares[expert] ** 6 / remoteness


@kernel
def _allow_for_roughness(scores: Record, pending: Record, weights: Floats) -> None:
    size = max(math.hypot(pending.blend_scale, pending.disagreement), 2.0 * scores.recent_error)
    roughness, total = 1.0 / (1.0 + (_ROUGH * scores.error / size) ** 2), 1e-300
    for expert in range(len(weights)):
        total += _rough_weight(scores, pending, expert)
    for expert in range(len(weights)):
        share = _rough_weight(scores, pending, expert) / total
        weights[expert] += roughness * (share - weights[expert])


@kernel
def combine(scores: Record, pending: Record, has_last: bool, shocks_last: bool) -> None:
    """After a shock, only the expert that repeats the last target may have caught up."""
    weights, log_scales = pending.weights[: scores.experts], scores.work
    for expert in range(scores.experts):
        log_scales[expert] = math.log(pending.scales[expert] / pending.scales[0])
        weights[expert] = scores.merits[expert] + scores.uses[expert] - 2.0 * log_scales[expert]
    is_apt = shocks_last or scores.squares[scores.experts - 1] < _RIVAL
    is_shocked = has_last and scores.shocked and is_apt and scores.shock_record >= 0
    if is_shocked:
        weights[-1] += _AFTER_SHOCK
    resampling.normalise(weights, weights)
    _summarise(pending, weights, log_scales)
    if scores.error > 0.0 and not is_shocked:
        _allow_for_roughness(scores, pending, weights)
        _summarise(pending, weights, log_scales)


@kernel
def _keep_together(scores: Floats) -> None:
    best = -math.inf
    for score in scores:
        best = max(best, score)
    for expert in range(len(scores)):
        scores[expert] = max(scores[expert] - best, -_FURTHEST_BEHIND)


@kernel
def _learn_squares(scores: Record, pending: Record, target: float) -> None:
    scores.rows += 1
    rate, unit = max(_SQUARES_RATE, 2.0 / (scores.rows + 2.0)), scores.error or pending.scale
    error = abs(target - pending.blend) / unit
    # All of a wild row's errors shrink alike, so that it still tells the experts apart.
    shrink = _LARGEST_ERROR / max(error, _LARGEST_ERROR)
    scores.recent_error += 0.5 * (shrink * error * unit - scores.recent_error)
    growth = 1.0 + rate * ((shrink * error) ** 2 - 1.0)
    for expert in range(scores.experts):
        square = min(shrink * abs(target - pending.means[expert]) / unit, 2 * _LARGEST_ERROR) ** 2
        square = scores.squares[expert] + rate * (square - scores.squares[expert])
        scores.squares[expert] = clip(square / growth, 1e-6, 1e6)
    scores.error = max(unit * math.sqrt(growth), 1e-9 * pending.scale)


@kernel
def _note_aftershock(scores: Record, pending: Record, target: float) -> None:
    miss, better = abs(target - pending.means[scores.experts - 1]), 0
    for expert in range(scores.experts):
        better += abs(target - pending.means[expert]) < 0.9 * miss
    scores.shock_record = clip(
        scores.shock_record + (-1 if 2 * better >= scores.experts else 1), -3, 3
    )


@kernel
def judging_scale(scores: Record, pending: Record) -> float:
    """Between the row's own scale and the usual one. Weighing rows so suits the absolute error."""
    own = math.hypot(pending.blend_scale, 0.7 * pending.disagreement)
    return own * math.sqrt(0.5 * scores.error / own) if scores.error else own


@kernel
def learn(scores: Record, pending: Record, target: float) -> None:
    if scores.shocked:
        _note_aftershock(scores, pending, target)
    error = target - pending.blend
    scores.shocked = abs(error) > max(_SHOCK * pending.scale, _USUAL_SHOCK * scores.error)
    scale = judging_scale(scores, pending)
    pull = student.location_score(error / scale)
    for expert in range(scores.experts):
        mean = pending.means[expert]
        likelihood = student.log_likelihood((target - mean) / scale)
        gradient = pull * (mean - pending.blend) / scale
        gradient = clip(gradient, -_LARGEST_GRADIENT, _LARGEST_GRADIENT)
        scores.merits[expert] = _MERIT_KEEP * scores.merits[expert] + _MERIT_RATE * likelihood
        scores.uses[expert] = _USE_KEEP * scores.uses[expert] + _USE_RATE * gradient
    _keep_together(scores.merits[: scores.experts])
    _keep_together(scores.uses[: scores.experts])
    _learn_squares(scores, pending, target)


@kernel
def effective_size(scores: Record, pending: Record) -> float:
    """How many experts the prediction really rests on."""
    return resampling.effective_size(pending.weights[: scores.experts])
