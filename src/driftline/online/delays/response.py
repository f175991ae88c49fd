"""A distributed-lag regression, for when targets are sparse or late.

The last target then says little, and the inputs since say much, but there are too few targets to
try each lag. So each feature acts through a smooth response over its last steps: a sum of tents,
wider at longer lags. What the regression leaves of the last target fades from there on.
"""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip, copy, fill
from driftline.online.delays import ring
from driftline.online.delays.ring import Ring

KNOTS = np.array([0, 2, 5, 9, 14, 21, 31, 45, ring.LONGEST_FOUND])
TENTS = len(KNOTS)
WINDOW = 256  # targets
FIRST_FIT = 4
REACH = 6.0  # standard deviations of a feature

FIT = record_type(
    count=int,  # targets that have entered the window
    fitted=int,  # and how many had at the last fit
    last_entered=float,  # the step of the last of them
    level=float,
    fading=float,  # the share of a residual that is left after one step
    anchor_step=float,  # of the latest target
    anchor=float,
    residual=float,
    error_size=float,  # running mean of the absolute error
    errors=int,
    missed=int,  # the side of the last error, if it was far out
)
EFFECT = record_type(
    centre=float,
    scale=float,
    relevance=float,  # the prior variance of its weights
    gain_std=float,  # of their sum
    dead_time=float,  # 0 if none is evident
)

_LEAST_GAP = 4.0  # steps between targets in the window, as closer ones add little
_MOST_BETWEEN_FITS = 96
_FAR = 8.0  # mean absolute errors
_FIRST_JUDGED = 8


class Response(NamedTuple):
    """Terms are a feature's means under each tent, in the user's units, as (tents, features)."""

    fit: Records
    effects: Records
    weights: Floats  # for terms in standard units, in the target's units
    tent_relevance: Floats
    anchor_terms: Floats
    steps: Floats  # The window has no rows while targets come promptly.
    targets: Floats
    terms: Floats
    work: Floats  # (2, tents, features): the present row's terms, and their weights


def new_response(features: int, window: int) -> Response:
    width = features if window else 0
    effects = np.zeros(width, EFFECT)
    effects["relevance"] = 1.0
    return Response(
        fit=np.zeros(1, FIT),
        effects=effects,
        weights=np.zeros((TENTS, width)),
        tent_relevance=1.0 / (1.0 + KNOTS / 16.0),
        anchor_terms=np.full((TENTS, width), np.nan),
        steps=np.zeros(window),
        targets=np.zeros(window),
        terms=np.full((window, TENTS, width), np.nan),
        work=np.zeros((2, TENTS, width)),
    )


@kernel
def _add_lag(work: Floats, tent: int, height: float, values: Floats) -> None:
    sums, heights = work[0, tent], work[1, tent]
    for feature in range(len(values)):
        is_there = not math.isnan(values[feature])
        sums[feature] += height * values[feature] if is_there else 0.0
        heights[feature] += height if is_there else 0.0


@kernel
def fill_terms(response: Response, past: Ring, step: float, cleaned: Floats) -> None:
    """A tent with no value under it takes that of the nearest shorter lag."""
    work, newest = response.work, past.clock[0].newest
    for tent in range(TENTS):
        fill(work[0, tent], 0.0)
        fill(work[1, tent], 0.0)
    _add_lag(work, 0, 1.0, cleaned)
    for tent in range(1, TENTS):
        for lag in range(KNOTS[tent - 1] + 1, KNOTS[tent] + 1):
            place = ring.place_of(step - lag, newest, len(past.values))
            height = (lag - KNOTS[tent - 1]) / (KNOTS[tent] - KNOTS[tent - 1])
            if place >= 0:
                _add_lag(work, tent - 1, 1.0 - height, past.values[place])
                _add_lag(work, tent, height, past.values[place])
    for feature in range(len(cleaned)):
        term = math.nan
        for tent in range(TENTS):
            if work[1, tent, feature] > 0.0:
                term = work[0, tent, feature] / work[1, tent, feature]
            work[0, tent, feature] = term


@kernel
def _regression(response: Response, terms: Floats) -> float:
    total = response.fit[0].level
    for feature in range(len(response.effects)):
        own = response.effects[feature]
        for tent in range(TENTS):
            if own.scale > 0.0 and not math.isnan(terms[tent, feature]):
                z = clip((terms[tent, feature] - own.centre) / own.scale, -REACH, REACH)
                total += response.weights[tent, feature] * z
    return total


@kernel
def predict(response: Response, step: float) -> float:
    """For the row whose terms were last filled."""
    fit = response.fit[0]
    left = fit.fading ** abs(step - fit.anchor_step) * fit.residual
    return _regression(response, response.work[0]) + left


@kernel
def _believed(fit: Records, target: float, expected: float) -> float:
    """One target far from its prediction is drawn in; a second on the same side is believed."""
    own, error = fit[0], target - expected
    limit = _FAR * own.error_size if own.errors >= _FIRST_JUDGED and own.error_size else math.inf
    side = 0 if abs(error) <= limit else 1 if error > 0.0 else -1
    if side * own.missed <= 0:
        error = clip(error, -limit, limit)
    own.missed, own.errors = side, own.errors + 1
    own.error_size += max(0.05, 1.0 / own.errors) * (abs(error) - own.error_size)
    return expected + error


@kernel
def learn(response: Response, step: float, target: float) -> bool:
    """Take in the target of the row whose terms were last filled. True if a fit is due."""
    fit, terms = response.fit[0], response.work[0]
    if fit.fitted:
        target = _believed(response.fit, target, predict(response, step))
    if step >= fit.anchor_step:
        fit.anchor_step, fit.anchor = step, target
        fit.residual = target - _regression(response, terms)
        for tent in range(TENTS):
            copy(response.anchor_terms[tent], terms[tent])
    if fit.count and abs(step - fit.last_entered) < _LEAST_GAP:
        return False
    place = fit.count % len(response.steps)
    response.steps[place], response.targets[place] = step, target
    for tent in range(TENTS):
        copy(response.terms[place, tent], terms[tent])
    fit.count, fit.last_entered = fit.count + 1, step
    return fit.count >= max(FIRST_FIT, fit.fitted + min(fit.fitted // 8, _MOST_BETWEEN_FITS))
