"""The best constant learning rate: for the least error at a time, or the least time to an error."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar

from driftline.curves.averaging.moments import MomentsAt
from driftline.curves.dynamics import DivergenceError, Flow, Passage, first_passage, solve_stiff
from driftline.curves.setting import MAX_RATE, MIN_RATE, Setting

SEARCH_TOLERANCE = 1e-6  # Of the solver.

_FAILED = 1e3  # Above any score of a rate that works.
_RESOLUTION = 0.04  # In the logarithm of the rate. The score is flat to its square.
_FIRST_STRIDE = 0.25
_SURVEY = np.log(10.0) * np.array([0, -0.5, -1, -1.5, -2, -2.5, -3, -4, -5, 0.5, 1, 2])
# Where a higher rate gains less than this share for each factor of e, the lower one is taken.
_THRIFT = 1e-4
_PATIENCE = 2.0  # A rate is given up once it has taken this many times as long as the best.


def least_scoring(score: Callable[[float], float], near: float, *, survey: bool) -> float:
    """The rate of three digits with the least score, found by going downhill from `near`.

    With `survey`, the search starts from the best of some rates over seven decades around it.
    """
    scores: dict[float, float] = {}

    def by_log(log_rate: float) -> float:
        rate = float(f"{min(max(math.exp(log_rate), MIN_RATE), MAX_RATE):.3g}")
        if rate not in scores:
            scores[rate] = score(rate) + _THRIFT * math.log(rate)
        return scores[rate]

    middle, stride = math.log(near), _FIRST_STRIDE
    if survey:
        middle, stride = min((middle + _SURVEY).tolist(), key=by_log), math.log(10) / 2
    by_log(middle)
    low, high = middle - stride, middle + stride
    while by_log(low) < by_log(middle):
        low, middle, high = low - 2 * (middle - low), low, middle
    while by_log(high) < by_log(middle):
        low, middle, high = middle, high, high + 2 * (high - middle)
    if by_log(middle) < min(by_log(low), by_log(high)):
        # The search's tolerance is a relative one, so it works on numbers near 1.
        shift = 1 - middle
        bracket = low + shift, 1.0, high + shift
        minimize_scalar(lambda at: by_log(at - shift), bracket, tol=_RESOLUTION / 2)
    return min(scores, key=scores.__getitem__)


def _first_guess(setting: Setting) -> float:
    return 1 / (1 + setting.similarity**2 * setting.sibling_pairs / setting.batch)


def with_best_rate(setting: Setting, moments: MomentsAt, time: float) -> Setting:
    """The setting at the rate that leaves the least error at this time."""

    def last_tilt(rate: float) -> float:
        flow = Flow.of(setting.with_rate(rate), moments, SEARCH_TOLERANCE)
        try:
            return float(solve_stiff(flow, np.array([time]))[0, 0])
        except DivergenceError:
            return _FAILED + math.log(rate)

    if time == 0:
        raise ValueError("the best rate is that for the last time, which must be above 0")
    return setting.with_rate(least_scoring(last_tilt, _first_guess(setting), survey=True))


class QuickestRates:
    """For each batch size, the rate that first reaches a tilt soonest, and its passage.

    The best rate changes smoothly with the size, so each search starts from the nearest answers.
    """

    def __init__(self, setting: Setting, moments: MomentsAt, tilt: float, horizon: float) -> None:
        self._setting, self._moments = setting, moments
        self._tilt, self._horizon = tilt, horizon
        self._found: dict[int, tuple[float, Passage]] = {}

    def __call__(self, size: int) -> tuple[float, Passage]:
        if size not in self._found:
            self._found[size] = self._search(self._setting.with_batch(size))
        return self._found[size]

    def _search(self, setting: Setting) -> tuple[float, Passage]:
        passages: dict[float, Passage] = {}

        def score(rate: float) -> float:
            quickest = min((each.time for each in passages.values()), default=math.inf)
            flow = Flow.of(setting.with_rate(rate), self._moments, SEARCH_TOLERANCE)
            try:
                found = first_passage(flow, self._tilt, min(self._horizon, _PATIENCE * quickest))
            except DivergenceError:
                passages[rate] = Passage(math.inf, 0.0)
                return 2 * _FAILED + math.log(rate)
            passages[rate] = found
            return _FAILED + found.least if math.isinf(found.time) else math.log(found.time)

        guess = self._from_neighbours(setting.batch)
        rate = least_scoring(score, guess or _first_guess(setting), survey=guess is None)
        return rate, passages[rate]

    def _from_neighbours(self, size: int) -> float | None:
        """By a power law through the two nearest sizes that are solved."""
        nearest = sorted(self._found, key=lambda other: abs(math.log(other / size)))[:2]
        if not nearest or not 1 / 4 <= nearest[0] / size <= 4:
            return None
        first, last = nearest[0], nearest[-1]
        rates = self._found[first][0], self._found[last][0]
        power = math.log(rates[0] / rates[1]) / (math.log(first / last) or 1)
        return float(rates[0] * (size / first) ** min(max(power, -1), 0))
