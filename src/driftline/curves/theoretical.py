"""Learning curves in theory, and what they tend to at long times and in large batches."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from driftline._checks import one_of, positive_number, real_number
from driftline.curves.advice.divergence import warn_if_diverging
from driftline.curves.advice.rates import with_best_rate
from driftline.curves.averaging.moments import LEAST_OVERLAP, moments_by_angle, moments_by_tilt
from driftline.curves.dynamics import DivergenceError, Flow, solve_fixed_step, solve_stiff
from driftline.curves.results import Curve, error_of
from driftline.curves.rules import ADATRON, HEBB, LMS, OPTIMAL, OWN, PERCEPTRON, RuleLike
from driftline.curves.setting import BEST, MAX_TIME, RateLike, as_times, make_setting
from driftline.numerics.arrays import Floats

SOLVERS = ("stiff", "runge-kutta")

_LONGEST = math.log(1e150)  # Of a student, whose square must not overflow.
_TINY_TILT = -25.0


def theory(
    rule: RuleLike,
    t: ArrayLike,
    *,
    batch: int = 1,
    similarity: float = 0.0,
    rate: RateLike | str = 1.0,
    drift: float = 0.0,
    label_noise: float = 0.0,
    decay: float = 0.0,
    labels: str = "teacher",
    parents: int = 1,
    start_overlap: float = 0.0,
    start_length: float = 1.0,
    method: str | None = None,
    solver: str = "stiff",
    step: float = 0.01,
    seed: int = 0,
) -> Curve:
    """The learning curve of a linear classifier in the limit of many dimensions.

    A named rule takes milliseconds. A function takes seconds, to tabulate its averages.

    Parameters
    ----------
    rule : {"hebb", "perceptron", "adatron", "logistic", "hinge", "lms", "optimal"} or function
        A function f(u, v) of the student's normalised field and the teacher's gives the size of
        the update at a rate of 1. It may be written for numbers or, which is faster, for arrays.
        It gets the student's `length` or `overlap` if it names that as a keyword-only parameter
        with no default.
    t : array
        Increasing times, in steps over the dimension N.
    batch : int
        K, the inputs of one step.
    similarity : float
        a, from 0 to 1: an input's cosine to its batch's parent. Two inputs correlate a².
    rate : float, function of t or "best"
        η, the learning rate. A function may name `length` and `overlap`, as a rule may. "best"
        is the constant with the least error at the last time; the result's `settings` hold it.
    drift : float
        ω: the teacher's overlap with its former self falls as exp(−ωt).
    label_noise : float
        ρ, up to 0.5: the chance that a label is wrong. The rule then sees −v.
    decay : float
        λ: each step shrinks the student by a factor 1 − λ/N.
    labels : {"teacher", "shared"}
        Whether the teacher labels each input, or each takes its parent's label, as an augmented
        image does. The error is always that against the teacher, on a new input.
    parents : int
        M, the parents of a batch, which share its inputs as evenly as they can. With `batch=1`,
        each has one.
    start_overlap, start_length : float
        R and l at t = 0, for a warm start.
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
    problem = drift, label_noise, decay, labels, parents, start_overlap, start_length
    setting = make_setting(rule, batch, similarity, rate, *problem)
    times, step = as_times(t), positive_number("step", step)
    solver, moments = one_of("solver", solver, SOLVERS), moments_by_tilt(setting, method, seed)
    if rate == BEST:
        setting = with_best_rate(setting, moments, times[-1])
    flow = Flow.of(setting, moments)
    states = solve_stiff(flow, times) if solver == "stiff" else solve_fixed_step(flow, times, step)
    if setting.starts_singular:
        states[:, times == 0] = [[0.0], [-math.inf]]
    tilt, log_length = states
    if "length" in setting.needs and log_length.max() > _LONGEST:
        raise DivergenceError(
            "the rule diverges at this rate: the student's length is out of range by "
            f"t = {times[np.argmax(log_length > _LONGEST)]:g}; pass earlier times, a lower `rate` "
            "or `rate='best'`"
        )
    length = np.exp(log_length)
    warn_if_diverging(setting, times[-1], length[-1])
    squared_error = None
    if setting.rule.code == LMS:
        squared_error = np.expm1(log_length) ** 2 + 4 * length * expit(2 * tilt)
    columns = times, error_of(tilt), 0.0 - np.tanh(tilt), length
    return Curve(*columns, setting.describe(), squared_error, setting.fingerprint())


def floor(
    rule: RuleLike, t: ArrayLike, *, similarity: float, labels: str = "teacher", parents: int = 1
) -> Floats:
    """The error at each time in the limit of an infinite batch, at any constant rate.

    A finite batch can dip below it for a time: the Perceptron does. The rule must not depend on
    the student's length, which grows with the batch.

    Examples
    --------
    >>> floor("adatron", [1, 10], similarity=0.6).round(4)
    array([0.0362, 0.0027])
    """
    setting, times = make_setting(rule, 1, similarity, labels=labels, parents=parents), as_times(t)
    if "length" in setting.needs:
        raise ValueError(
            f"the rule {setting.rule.name!r} depends on the length, so it has no floor"
        )
    if setting.similarity > 0:
        real_number("a similarity above 0", setting.similarity, least=1e-6)
        flow = Flow.of_infinite_batch(setting, moments_by_tilt(setting))
        return error_of(solve_stiff(flow, times)[0])
    if setting.rule.code == OWN:
        raise ValueError("similarity must be above 0 for the floor of a rule of your own")
    return np.where((times > 0) & (labels != "shared"), 0.0, 0.5)


class PowerLaw(NamedTuple):
    """error = coefficient × t ** exponent. Call it with times to get the errors."""

    coefficient: float
    exponent: float

    def __call__(self, t: ArrayLike) -> Floats:
        return self.coefficient * np.asarray(t, dtype=float) ** self.exponent


def long_time_law(
    rule: str, *, batch: int = 1, similarity: float = 0.0, rate: float = 1.0
) -> PowerLaw:
    """The power law that the error tends to, without drift, label noise or decay.

    It is known for Hebb, the Perceptron, AdaTron and the optimal rule.

    Examples
    --------
    >>> law = long_time_law("adatron", batch=100, similarity=0.6)
    >>> round(law.coefficient, 6), law.exponent
    (0.033612, -1.0)
    """
    setting = make_setting(rule, batch, similarity, positive_number("rate", rate))
    if setting.rule.code not in (HEBB, PERCEPTRON, ADATRON, OPTIMAL):
        raise ValueError("rule must be hebb, perceptron, adatron or optimal to have a known law")
    flow = Flow.of(setting, moments_by_tilt(setting))
    if setting.rule.code == OPTIMAL:
        flow.near_singularity(LEAST_OVERLAP)  # Refuses a rate at which it never starts.
        # The tilt falls as fast as θ is large, so θ ends as 1/t.
        return PowerLaw(-float(error_of(_TINY_TILT)) / flow.velocity(0, _TINY_TILT, 0)[0], -1.0)
    if setting.rule.code == HEBB:
        size = effective_batch(rule, batch=batch, similarity=similarity)
        return PowerLaw((2 * math.pi * size) ** -0.5, -0.5)
    # A batch of identical inputs is one input at K times the rate.
    size, rate = (1, batch * rate) if similarity == 1 else (batch, rate)
    if setting.rule.code == PERCEPTRON:
        return PowerLaw((2 / (3 * size)) ** (1 / 3) / math.pi, -1 / 3)
    # The length freezes, at a value that depends on the whole path.
    gain = rate * math.exp(-solve_stiff(flow, np.array([MAX_TIME]))[1, 0])
    return PowerLaw(3 / (gain * (3 - gain) * size), -1.0)


def effective_batch(
    rule: RuleLike,
    *,
    batch: int,
    similarity: float,
    error: float = 0.5,
    label_noise: float = 0.0,
    labels: str = "teacher",
    parents: int = 1,
    length: float = 1.0,
) -> float:
    """How many independent inputs a batch is worth, while the student has the given error.

    This is K / (1 + (K/M − 1) a² ⟨ff′⟩/⟨f²⟩). For Hebb it does not depend on the error. The
    `length` is the student's, for a rule that depends on it.

    Examples
    --------
    >>> round(effective_batch("hebb", batch=1000, similarity=0.6), 2)
    11.72
    """
    setting = make_setting(
        rule, batch, similarity, label_noise=label_noise, labels=labels, parents=parents
    )
    angle = math.pi * real_number("error", error, least=1e-12, most=1)
    moments = moments_by_angle(setting)(angle, positive_number("length", length))
    if not moments.square > 0:
        raise ValueError(f"rule makes no update at an error of {error:g}")
    siblings = setting.sibling_pairs / setting.batch
    return setting.batch / (1 + siblings * similarity**2 * moments.cross / moments.square)
