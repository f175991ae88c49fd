"""Learning curves in theory, and what they tend to at long times and in large batches."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from driftline._checks import one_of, positive_number, real_number
from driftline.curves.averaging.moments import moments_by_tilt
from driftline.curves.dynamics import Flow, solve_fixed_step, solve_stiff
from driftline.curves.results import Curve
from driftline.curves.rules import ADATRON, HEBB, OWN, RuleLike
from driftline.curves.setting import MAX_TIME, RateLike, as_times, make_setting
from driftline.numerics.arrays import Floats

SOLVERS = ("stiff", "runge-kutta")


def theory(
    rule: RuleLike,
    t: ArrayLike,
    *,
    batch: int = 1,
    similarity: float = 0.0,
    rate: RateLike = 1.0,
    drift: float = 0.0,
    label_noise: float = 0.0,
    decay: float = 0.0,
    method: str | None = None,
    solver: str = "stiff",
    step: float = 0.01,
    seed: int = 0,
) -> Curve:
    """The learning curve of a linear classifier in the limit of many dimensions.

    A named rule takes milliseconds. A function takes seconds, to tabulate its averages.

    Parameters
    ----------
    rule : {"hebb", "perceptron", "adatron"} or function
        A function f(u, v) of the student's and the teacher's fields gives the size of the update
        at a rate of 1. It may be written for numbers or, which is faster, for arrays.
    t : array
        Increasing times, in steps over the dimension N.
    batch : int
        K, the inputs of one step.
    similarity : float
        a, from 0 to 1: an input's cosine to its batch's parent. Two inputs correlate a².
    rate : float or function of t
        η, the learning rate.
    drift : float
        ω: the teacher's overlap with its former self falls as exp(−ωt).
    label_noise : float
        ρ, up to 0.5: the chance that a label is wrong. The rule then sees −v.
    decay : float
        λ: each step shrinks the student by a factor 1 − λ/N.
    method : {"exact", "simpson", "exchange"}, optional
        How the rule's averages are found; see `averages`.
    solver : {"stiff", "runge-kutta"}
        SciPy's LSODA, or the paper's Runge–Kutta with a fixed `step` in t. The latter warns if
        it is more than 1% off.
    seed : int
        For exchange Monte Carlo.

    Examples
    --------
    >>> theory("perceptron", [1, 10], batch=1000, similarity=0.6).error.round(4)
    array([0.0196, 0.0071])
    """
    setting = make_setting(rule, batch, similarity, rate, drift, label_noise, decay)
    times, step = as_times(t), positive_number("step", step)
    flow = Flow.of_batch(setting, moments_by_tilt(setting, method, seed), setting.batch)
    if one_of("solver", solver, SOLVERS) == "stiff":
        tilt, log_length = solve_stiff(flow, times)
    else:
        tilt, log_length = solve_fixed_step(flow, times, step)
    with np.errstate(over="ignore"):  # A rule that feeds on its own field can outgrow any float.
        length = np.exp(log_length)
    return Curve(times, error_of(tilt), 0.0 - np.tanh(tilt), length, setting.describe())


def error_of(tilt: ArrayLike) -> Floats:
    """θ/π from ln tan(θ/2)."""
    tilt = np.asarray(tilt)
    return 2 / np.pi * np.arctan2(expit(tilt), expit(-tilt))


def floor(rule: RuleLike, t: ArrayLike, *, similarity: float) -> Floats:
    """The error at each time in the limit of an infinite batch, at any constant rate.

    A finite batch can dip below it for a time: the Perceptron does.

    Examples
    --------
    >>> floor("adatron", [1, 10], similarity=0.6).round(4)
    array([0.0362, 0.0027])
    """
    setting, times = make_setting(rule, 1, similarity), as_times(t)
    if setting.similarity > 0:
        real_number("a similarity above 0", setting.similarity, least=1e-6)
        flow = Flow.of_infinite_batch(setting, moments_by_tilt(setting))
        return error_of(solve_stiff(flow, times)[0])
    if setting.rule.code == OWN:
        raise ValueError("similarity must be above 0 for the floor of a rule of your own")
    return np.where(times > 0, 0.0, 0.5)


class PowerLaw(NamedTuple):
    """error = coefficient × t ** exponent. Call it with times to get the errors."""

    coefficient: float
    exponent: float

    def __call__(self, t: ArrayLike) -> Floats:
        return self.coefficient * np.asarray(t, dtype=float) ** self.exponent


def long_time_law(
    rule: str, *, batch: int = 1, similarity: float = 0.0, rate: float = 1.0
) -> PowerLaw:
    """The power law that a named rule's error tends to, without drift, label noise or decay.

    Examples
    --------
    >>> law = long_time_law("adatron", batch=100, similarity=0.6)
    >>> round(law.coefficient, 6), law.exponent
    (0.033612, -1.0)
    """
    setting = make_setting(rule, batch, similarity, positive_number("rate", rate))
    if setting.rule.code == OWN:
        raise ValueError("rule must be a named one to have a known long-time law")
    if setting.rule.code == HEBB:
        size = effective_batch(rule, batch=batch, similarity=similarity)
        return PowerLaw((2 * math.pi * size) ** -0.5, -0.5)
    # A batch of identical inputs is one input at K times the rate.
    size, rate = (1, batch * rate) if similarity == 1 else (batch, rate)
    if setting.rule.code != ADATRON:
        return PowerLaw((2 / (3 * size)) ** (1 / 3) / math.pi, -1 / 3)
    flow = Flow.of_batch(setting, moments_by_tilt(setting), setting.batch)
    # The length freezes, at a value that depends on the whole path.
    gain = rate * math.exp(-solve_stiff(flow, np.array([MAX_TIME]))[1, 0])
    return PowerLaw(3 / (gain * (3 - gain) * size), -1.0)


def effective_batch(
    rule: RuleLike, *, batch: int, similarity: float, error: float = 0.5, label_noise: float = 0.0
) -> float:
    """How many independent inputs a batch is worth, while the student has the given error.

    This is K / (1 + (K − 1) a² ⟨ff′⟩/⟨f²⟩). For Hebb it does not depend on the error.

    Examples
    --------
    >>> round(effective_batch("hebb", batch=1000, similarity=0.6), 2)
    11.72
    """
    setting = make_setting(rule, batch, similarity, label_noise=label_noise)
    angle = math.pi * real_number("error", error, least=1e-12, most=1)
    moments = moments_by_tilt(setting)(math.log(math.tan(angle / 2)))
    if not moments.square > 0:
        raise ValueError(f"rule makes no update at an error of {error:g}")
    return batch / (1 + (batch - 1) * similarity**2 * moments.cross / moments.square)
