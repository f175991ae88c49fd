"""A rule's averages by the method of choice: at one overlap, or at any angle for the dynamics."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from driftline._checks import one_of, real_number, whole_number
from driftline.curves.averaging.exchange import exchange_moments, standard_error
from driftline.curves.averaging.quadrature import simpson_moments
from driftline.curves.closed_forms import Moments
from driftline.curves.rules import Rule, RuleLike
from driftline.curves.setting import Setting, make_setting
from driftline.numerics.arrays import Floats

METHODS = ("exact", "simpson", "exchange")
MAX_SWEEPS = 5000

_TABLE_SWEEPS = 100  # A curve draws on dozens of angles, so each can be rougher.
_DEGREE = 6
_NODES = chebyshev.chebpts2(_DEGREE + 1)
_STEEPEST_POWER = 4
# Beyond this tilt, rounding hides the wedge from the numerical methods.
_DEEPEST_TILT = 20


@dataclass(frozen=True)
class Averages:
    """Means over the inputs of a batch, at η = 1.

    Attributes
    ----------
    teacher, student : float
        ⟨fv⟩ and ⟨fu⟩: the response times the teacher's field, and times the student's.
    square : float
        ⟨f²⟩.
    cross : float
        ⟨ff′⟩, for two inputs of one batch.
    standard_error : Averages or None
        Of each of the four, from exchange Monte Carlo.
    swap_rates : tuple of float
        The share of swaps accepted between neighbouring replicas, from hot to cold.
    """

    teacher: float
    student: float
    square: float
    cross: float
    standard_error: "Averages | None" = None
    swap_rates: tuple[float, ...] = ()


def averages(
    rule: RuleLike,
    overlap: float,
    *,
    similarity: float = 0.0,
    label_noise: float = 0.0,
    method: str | None = None,
    sweeps: int = 500,
    seed: int = 0,
) -> Averages:
    """The four averages of a rule that drive its learning curve.

    Parameters
    ----------
    rule, similarity, label_noise
        As in `theory`.
    overlap : float
        R, the cosine between teacher and student.
    method : {"exact", "simpson", "exchange"}, optional
        By default the closed forms for a named rule, and Simpson's rule for a function.
    sweeps, seed : int
        For exchange Monte Carlo, whose standard error falls as the root of `sweeps`.

    Examples
    --------
    >>> round(averages("perceptron", 0.5, similarity=0.6).cross, 5)
    0.05961
    >>> round(averages(lambda u, v: (u * v < 0) * np.sign(v), 0.5, similarity=0.6).cross, 5)
    0.05961
    """
    setting = make_setting(rule, 1, similarity, label_noise=label_noise)
    overlap = real_number("overlap", overlap, least=-1, most=1)
    sweeps = whole_number("sweeps", sweeps, least=10, most=MAX_SWEEPS)
    angle, seed = math.acos(overlap), whole_number("seed", seed)
    method = _choose(setting.rule, method)

    def published(moments: Moments | Floats) -> list:
        turn, stretch, square, cross = moments
        return [overlap * stretch + math.sin(angle) * turn, stretch, square, cross]

    if method != "exchange":
        return Averages(*published(_direct(setting, method, seed)(angle)))
    estimate = exchange_moments(
        setting.rule, angle, setting.similarity, setting.label_noise, sweeps, seed
    )
    teacher, student, square, cross = map(standard_error, published(estimate.jackknife))
    errors = Averages(teacher, student, square, cross)
    teacher, student, square, cross = published(estimate.moments)
    return Averages(teacher, student, square, cross, errors, tuple(estimate.swap_rates.tolist()))


def _choose(rule: Rule, method: str | None) -> str:
    if method is None:
        return "exact" if rule.closed_form else "simpson"
    if one_of("method", method, METHODS) == "exact" and not rule.closed_form:
        raise ValueError("method 'exact' needs a named rule; use 'simpson' or 'exchange'")
    return method


def _direct(setting: Setting, method: str, seed: int) -> Callable[[float], Moments]:
    rule, closed_form = setting.rule, setting.rule.closed_form
    inputs = setting.similarity, setting.label_noise
    if method == "exact" and closed_form:
        return lambda angle: closed_form(angle, *inputs)
    if method == "simpson":
        return lambda angle: simpson_moments(rule, angle, *inputs)
    return lambda angle: exchange_moments(rule, angle, *inputs, _TABLE_SWEEPS, seed).moments


def angle_of(tilt: float) -> float:
    """θ from the tilt ln tan(θ/2), a coordinate that resolves both ends of its range."""
    return 2 * math.atan(math.exp(tilt))


def moments_by_tilt(
    setting: Setting, method: str | None = None, seed: int = 0
) -> Callable[[float], Moments]:
    """The averages as a smooth and cheap function, for a solver to call thousands of times."""
    method = _choose(setting.rule, method)
    direct = _direct(setting, method, whole_number("seed", seed))
    return (lambda tilt: direct(angle_of(tilt))) if method == "exact" else _Table(direct)


class _Table:
    """Polynomials in the tilt on panels of unit width, each made when it is first needed.

    Near θ = 0 an average is a power of θ, which is divided out before fitting.
    """

    def __init__(self, direct: Callable[[float], Moments]) -> None:
        self._at = cache(lambda tilt: direct(angle_of(tilt)))
        self._panel = cache(self._fit)

    def __call__(self, tilt: float) -> Moments:
        panel = min(max(math.ceil(tilt) - 1, -_DEEPEST_TILT), _DEEPEST_TILT)
        powers, coefficients = self._panel(panel)
        offset = min(tilt - panel, 1)
        fitted = np.cos(math.acos(2 * max(offset, 0) - 1) * np.arange(_DEGREE + 1)) @ coefficients
        return Moments(*(fitted * np.exp(powers * offset)).tolist())

    def _fit(self, panel: int) -> tuple[Floats, Floats]:
        offsets = (_NODES + 1) / 2
        values = np.array([self._at(panel + offset) for offset in offsets])
        sizes = np.log(np.abs(values) + 1e-300)
        powers = np.clip(np.round(sizes[-1] - sizes[0]), 0, _STEEPEST_POWER)
        level = values * np.exp(-np.outer(offsets, powers))
        return powers, chebyshev.chebfit(_NODES, level, _DEGREE)
