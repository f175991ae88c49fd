"""The schedule of the learning rate that reaches a target error soonest."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from driftline._checks import whole_number
from driftline.curves.advice.rates import SEARCH_TOLERANCE, QuickestRates
from driftline.curves.averaging.moments import LEAST_OVERLAP, MomentsAt, moments_by_tilt
from driftline.curves.dynamics import DivergenceError, Flow, first_passage, solve_stiff
from driftline.curves.planning import out_of_reach, target_tilt
from driftline.curves.results import Tabular, error_of
from driftline.curves.rules import OPTIMAL, RuleLike
from driftline.curves.setting import MAX_RATE, MAX_TIME, Schedule, Setting, make_setting
from driftline.numerics.arrays import Floats

# Below this overlap the best rate grows without bound, and gains next to nothing.
_CAP_OVERLAP = 0.1
_KNOTS, _TRIALS = 5, 250
_POINTS, _DECADES = 400, 5


@dataclass(frozen=True, repr=False, eq=False)
class RateSchedule(Tabular):
    """A learning rate over time. It is a function of t, so it can be passed as `rate`.

    Attributes
    ----------
    t, rate, error : array
        The rate and the error along the way. After the last time the rate stays as it is.
    steps : int
        The steps to the target.
    settings : mapping
        The arguments that made it.
    """

    t: Floats
    rate: Floats
    error: Floats
    steps: int
    settings: Mapping[str, Any]

    columns = ("t", "rate", "error")

    def __call__(self, t: float) -> float:
        return float(np.interp(t, self.t, self.rate))

    def __repr__(self) -> str:
        return f"{super().__repr__()}\nsteps={self.steps:,}"


class _Feedback(Schedule):
    """A rate that is a function of the student's state alone."""

    needs = ("length", "overlap")

    def __init__(self, law: Callable[[float, float], float]) -> None:
        self.constant, self._law = None, law

    @property
    def autonomous(self) -> bool:
        return True

    def at(self, time: float, length: float, overlap: float) -> float:
        tilt = -math.atanh(min(max(overlap, -1 + 1e-16), 1 - 1e-16))
        return min(self._law(tilt, length), MAX_RATE)


def best_schedule(
    rule: RuleLike,
    error: float,
    *,
    batch: int = 1,
    similarity: float = 0.0,
    dimension: int,
    drift: float = 0.0,
    label_noise: float = 0.0,
    decay: float = 0.0,
    labels: str = "teacher",
    parents: int = 1,
    start_overlap: float = 0.0,
    start_length: float = 1.0,
) -> RateSchedule:
    """The rate at each time that reaches a target error in the fewest steps, by theory.

    Unless the rule depends on the student's length, the rate that lowers the error fastest at
    each instant is the best of all. Otherwise a schedule with five knots is searched for, from
    the best constant rate. The arguments are those of `plan` and `theory`.

    Examples
    --------
    >>> from driftline.curves import theory
    >>> schedule = best_schedule("perceptron", 0.01, dimension=100)
    >>> theory("perceptron", schedule.steps / 100, rate=schedule).error.round(4)
    array([0.01])
    """
    problem = drift, label_noise, decay, labels, parents, start_overlap, start_length
    setting = make_setting(rule, batch, similarity, 1.0, *problem)
    target, moments = target_tilt(setting, error), moments_by_tilt(setting)
    dimension = whole_number("dimension", dimension, least=1, most=10**12)
    if "length" in setting.rule.needs and setting.rule.code != OPTIMAL:
        rate = _searched(setting, moments, target)
    else:
        rate = _steepest(setting, moments)
    flow = Flow.of(replace(setting, rate=rate), moments)
    end, least = first_passage(flow, target, MAX_TIME)
    if math.isinf(end):
        raise out_of_reach(error, least, f"with any schedule for a batch of {setting.batch:,}")
    times = np.union1d(end * np.logspace(-_DECADES, 0, _POINTS), np.linspace(0, end, _POINTS))
    tilts, log_lengths = solve_stiff(flow, times)
    states = zip(np.exp(log_lengths).tolist(), (-np.tanh(tilts)).tolist(), strict=True)
    rates = np.array([rate.at(0.0, *state) for state in states])
    settings = {name: value for name, value in setting.describe().items() if name != "rate"}
    settings |= {"error": error, "dimension": dimension}
    return RateSchedule(times, rates, error_of(tilts), math.ceil(end * dimension), settings)


def _steepest(setting: Setting, moments: MomentsAt) -> _Feedback:
    """s = G tan θ / Q, which makes dθ/dt least."""
    siblings = setting.sibling_pairs / setting.batch * setting.similarity**2
    least = LEAST_OVERLAP if setting.rule.code == OPTIMAL else _CAP_OVERLAP  # It has its own 1/R.

    def law(tilt: float, length: float) -> float:
        turn, _, square, cross = moments(tilt, length)
        tangent = 1 / math.cosh(tilt) / max(-math.tanh(tilt), least)
        return max(length * turn * tangent / ((square + siblings * cross) or math.inf), 0.0)

    return _Feedback(law)


def _searched(setting: Setting, moments: MomentsAt, target: float) -> _Feedback:
    """A rate whose logarithm is linear in the tilt between knots."""
    constant, passage = QuickestRates(setting, moments, target, MAX_TIME)(setting.batch)
    knots = np.linspace(target, Flow.of(setting, moments).start[0], _KNOTS)

    def through(changes: Floats) -> _Feedback:
        return _Feedback(lambda tilt, _: constant * math.exp(np.interp(tilt, knots, changes)))

    def score(changes: Floats) -> float:
        flow = Flow.of(replace(setting, rate=through(changes)), moments, SEARCH_TOLERANCE)
        try:
            time, least = first_passage(flow, target, min(2 * passage.time, MAX_TIME))
        except DivergenceError:
            return math.inf
        return math.log(time) if time < math.inf else 1e3 + least

    simplex = np.vstack([np.zeros(_KNOTS), np.triu(np.full((_KNOTS, _KNOTS), 0.5))])
    options = {"initial_simplex": simplex, "maxfev": _TRIALS, "xatol": 0.1, "fatol": 1e-3}
    bounds = [(-10, 10)] * _KNOTS
    return through(
        minimize(score, simplex[0], method="Nelder-Mead", bounds=bounds, options=options).x
    )
