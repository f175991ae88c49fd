"""The spread: the predictive scale, corrected by a regression on clues to the size of the error.

The groups' own scales hold for one step and for a model that is right. This stage sees the
errors of the predictions really issued. It learns by online Newton steps on Student's likelihood.
"""

import math

import numpy as np

from driftline.numerics.arrays import Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.laws import student
from driftline.numerics.vectors import add_multiple, clip, dot
from driftline.online.pending import CLUES

SPREAD = record_type(
    rows=int,
    recent_error=float,  # running means of the absolute error, in the user's units
    usual_error=float,
    coefficients=CLUES,
    covariance=CLUES * CLUES,
    gain=CLUES,
)

_INFORMATION = 8.0 / 7.0  # Fisher's, on the log scale of t(4)
_PRIORS = (0.05, 0.02, 0.02, 0.02, 0.02)
_DRIFT = 3e-7
_RECENT_RATE, _USUAL_RATE = 0.25, 0.03
_LARGEST_ERROR = 10.0  # scales
_LARGEST_CLUE = 3.0


def new_spreads(count: int) -> Records:
    spreads = np.zeros(count, SPREAD)
    spreads["covariance"] = np.diag(_PRIORS).ravel()
    return spreads


@kernel
def _corrected_scale(spread: Record, ticket: Record) -> float:
    return ticket.blend_scale * math.exp(dot(ticket.clues, spread.coefficients))


@kernel
def set_scale(spread: Record, ticket: Record, level: float) -> None:
    """`level` is the blend in the target's standard units."""
    scale, clues = ticket.blend_scale, ticket.clues
    clues[0] = 1.0
    clues[1] = math.log(0.2 + spread.recent_error / scale) if spread.rows else 0.0
    clues[2] = math.log(0.1 + spread.usual_error / scale) if spread.rows else 0.0
    clues[3] = math.log(math.hypot(1.0, ticket.discord / scale))
    clues[4] = level
    for i in range(CLUES):
        clues[i] = clip(clues[i], -_LARGEST_CLUE, _LARGEST_CLUE)
    ticket.scale = _corrected_scale(spread, ticket)


@kernel
def _newton_step(spread: Record, ticket: Record, score: float) -> None:
    gain = spread.gain
    for i in range(CLUES):
        gain[i] = dot(ticket.clues, spread.covariance[i * CLUES :])
    total = 1.0 + _INFORMATION * dot(ticket.clues, gain)
    add_multiple(spread.coefficients, score / total, gain)
    for i in range(CLUES):
        for j in range(CLUES):
            spread.covariance[i * CLUES + j] -= gain[i] * gain[j] * _INFORMATION / total
        if spread.covariance[i * CLUES + i] < _PRIORS[i]:
            spread.covariance[i * CLUES + i] += _DRIFT


@kernel
def learn(spread: Record, ticket: Record, target: float) -> None:
    # Scored by today's coefficients: a late target would repeat corrections already made.
    scale = _corrected_scale(spread, ticket)
    z = (target - ticket.location) / scale
    _newton_step(spread, ticket, student.scale_score(z))
    spread.rows += 1
    error = scale * min(abs(z), _LARGEST_ERROR)
    spread.recent_error += max(_RECENT_RATE, 1.0 / spread.rows) * (error - spread.recent_error)
    spread.usual_error += max(_USUAL_RATE, 1.0 / spread.rows) * (error - spread.usual_error)
