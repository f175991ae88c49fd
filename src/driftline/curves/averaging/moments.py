"""A rule's averages by the method of choice: in one state, or in any for the dynamics."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from driftline._checks import one_of, real_number, whole_number
from driftline.curves import closed_forms
from driftline.curves.averaging.exchange import (
    Estimate,
    exchange_moments,
    sampled_shared_cross,
    standard_error,
)
from driftline.curves.averaging.margins import margin_moments
from driftline.curves.averaging.quadrature import simpson_moments, simpson_shared_cross
from driftline.curves.averaging.table import Table, angle_of
from driftline.curves.closed_forms import Moments, label_angle, with_shared_labels
from driftline.curves.rules import ADATRON, HEBB, LMS, OPTIMAL, OWN, PERCEPTRON, Response, RuleLike
from driftline.curves.setting import MAX_LENGTH, MIN_LENGTH, Setting, make_setting
from driftline.numerics.arrays import Floats

# From the tilt ln tan(θ/2), or from θ where that is said, and the length.
MomentsAt = Callable[[float, float], Moments]

METHODS = ("exact", "simpson", "exchange")
MAX_SWEEPS = 5000
LEAST_OVERLAP = 1e-5  # The optimal rule takes a lower one for this.

_TABLE_SWEEPS = 100  # A curve draws on dozens of angles, so each can be rougher.
# Beyond these a table goes on by powers. Rounding hides a wedge past the first tilt from the
# methods for any rule, and their grid cannot see a finer margin than that of the first octave.
_TILT_AND_OCTAVE, _NAMED_TILT_AND_OCTAVE = (20, 16), (40, 60)
_SHARED_CROSS = {
    HEBB: closed_forms.shared_hebb,
    PERCEPTRON: closed_forms.shared_perceptron,
    ADATRON: closed_forms.shared_adatron,
    LMS: closed_forms.shared_lms,
}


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
    labels: str = "teacher",
    length: float = 1.0,
    method: str | None = None,
    sweeps: int = 500,
    seed: int = 0,
) -> Averages:
    """The four averages of a rule that drive its learning curve.

    Parameters
    ----------
    rule, similarity, label_noise, labels
        As in `theory`.
    overlap : float
        R, the cosine between teacher and student.
    length : float
        l, for a rule that depends on it.
    method : {"exact", "simpson", "exchange"}, optional
        By default a named rule's own formulas, and Simpson's rule for a function.
    sweeps, seed : int
        For exchange Monte Carlo, whose standard error falls as the root of `sweeps`.

    Examples
    --------
    >>> round(averages("perceptron", 0.5, similarity=0.6).cross, 5)
    0.05961
    >>> round(averages(lambda u, v: (u * v < 0) * np.sign(v), 0.5, similarity=0.6).cross, 5)
    0.05961
    """
    overlap = real_number("overlap", overlap, least=-1, most=1)
    length = real_number("length", length, least=MIN_LENGTH, most=MAX_LENGTH)
    if isinstance(rule, str) and rule.lower() == "optimal":
        real_number("the optimal rule's overlap", overlap, least=LEAST_OVERLAP)
    state = {"start_overlap": overlap, "start_length": length}
    setting = make_setting(rule, 1, similarity, 1.0, 0.0, label_noise, 0.0, labels, 1, **state)
    sweeps = whole_number("sweeps", sweeps, least=10, most=MAX_SWEEPS)
    angle, seed = max(math.acos(overlap), 1e-100), whole_number("seed", seed)
    method = _choose(setting, method)

    def published(moments: Moments | Floats) -> list:
        turn, stretch, square, cross = moments
        return [overlap * stretch + math.sin(angle) * turn, stretch, square, cross]

    if method != "exchange":
        return Averages(*published(moments_by_angle(setting, method)(angle, length)))
    estimate = _by_exchange(setting, sweeps, seed, angle, length)
    teacher, student, square, cross = map(standard_error, published(estimate.jackknife))
    errors = Averages(teacher, student, square, cross)
    teacher, student, square, cross = published(estimate.moments)
    return Averages(teacher, student, square, cross, errors, tuple(estimate.swap_rates.tolist()))


def _choose(setting: Setting, method: str | None) -> str:
    if method is None:
        return "simpson" if setting.rule.code == OWN else "exact"
    if one_of("method", method, METHODS) == "exact" and setting.rule.code == OWN:
        raise ValueError("method 'exact' needs a named rule; use 'simpson' or 'exchange'")
    return method


def _response(setting: Setting, angle: float, length: float) -> Response:
    return setting.rule.given(setting.situation(length, math.cos(angle), math.sin(angle)))


def _shared(setting: Setting, single: Moments, angle: float, cross: Callable[[], float]) -> Moments:
    similarity = setting.similarity
    return with_shared_labels(
        single, angle, similarity, cross() if similarity < 1 else single.square
    )


def _in_closed_form(setting: Setting, angle: float, length: float) -> Moments:
    rule, similarity, noise = setting.rule, setting.similarity, setting.label_noise

    def labelled_by_teacher(angle: float) -> Moments:
        if rule.closed_form is None:
            return closed_forms.lms(angle, length, similarity, noise)
        return rule.closed_form(angle, similarity, noise)

    if setting.labels != "shared":
        return labelled_by_teacher(angle)
    seen = label_angle(angle, similarity)
    right, wrong = (
        _SHARED_CROSS[rule.code](at, similarity, length) for at in (seen, math.pi - seen)
    )
    return _shared(
        setting, labelled_by_teacher(seen), angle, lambda: right + noise * (wrong - right)
    )


def _by_margins(setting: Setting, angle: float, length: float) -> Moments:
    return margin_moments(_response(setting, angle, length), setting, angle, length)


def _by_simpson(setting: Setting, angle: float, length: float) -> Moments:
    rule, similarity = _response(setting, angle, length), setting.similarity
    if setting.labels != "shared":
        return simpson_moments(rule, angle, similarity, setting.label_noise)
    single = simpson_moments(rule, label_angle(angle, similarity), 1.0, setting.label_noise)
    cross = partial(simpson_shared_cross, rule, angle, similarity, setting.label_noise)
    return _shared(setting, single, angle, cross)


def _by_exchange(setting: Setting, sweeps: int, seed: int, angle: float, length: float) -> Estimate:
    rule, similarity = _response(setting, angle, length), setting.similarity
    sampling = setting.label_noise, sweeps, seed
    if setting.labels != "shared":
        return exchange_moments(rule, angle, similarity, *sampling)
    single = exchange_moments(rule, label_angle(angle, similarity), 1.0, *sampling)
    cross = partial(sampled_shared_cross, rule, angle, similarity, *sampling)
    rows = Moments(*np.column_stack([single.moments, single.jackknife]))
    means: Floats = np.array(_shared(setting, rows, angle, cross))  # type: ignore[arg-type]
    return Estimate(Moments(*means[:, 0].tolist()), means[:, 1:], single.swap_rates)


def moments_by_angle(setting: Setting, method: str | None = None, seed: int = 0) -> MomentsAt:
    """The averages as they are computed, from θ and the length."""
    method = _choose(setting, method)
    if method == "exchange":
        return lambda *state: _by_exchange(setting, _TABLE_SWEEPS, seed, *state).moments
    if method == "simpson":
        return partial(_by_simpson, setting)
    return partial(_in_closed_form if setting.rule.code in _SHARED_CROSS else _by_margins, setting)


def moments_by_tilt(setting: Setting, method: str | None = None, seed: int = 0) -> MomentsAt:
    """The averages as a smooth and cheap function, for a solver to call thousands of times."""
    method, seed = _choose(setting, method), whole_number("seed", seed)
    if method != "exact":
        return _tabulated(setting, moments_by_angle(setting, method, seed), method)
    return _of_named_rule(
        setting.rule.name, setting.similarity, setting.label_noise, setting.labels
    )


@lru_cache(maxsize=8)
def _of_named_rule(rule: str, similarity: float, label_noise: float, labels: str) -> MomentsAt:
    """Kept, as curves for several batch sizes and rates need the same table."""
    setting = make_setting(rule, 1, similarity, label_noise=label_noise, labels=labels)
    direct = moments_by_angle(setting)
    if setting.rule.code in _SHARED_CROSS:
        return lambda tilt, length: direct(angle_of(tilt), length)
    return _tabulated(setting, direct, "exact")


def _tabulated(setting: Setting, direct: MomentsAt, method: str) -> MomentsAt:
    reach = _NAMED_TILT_AND_OCTAVE if method == "exact" else _TILT_AND_OCTAVE
    if setting.rule.code == OPTIMAL:
        return _of_optimal_rule(Table(lambda angle, _: direct(angle, math.cos(angle)), *reach))
    refined = "overlap" in setting.rule.needs and method != "exchange"
    return Table(direct, *reach, by_length="length" in setting.rule.needs, refined=refined)


def _of_optimal_rule(at_unit_size: Table) -> MomentsAt:
    """The rule is l/R times something smooth, and by its design has no pull along the student."""

    def moments(tilt: float, length: float) -> Moments:
        size = length / max(-math.tanh(tilt), LEAST_OVERLAP)
        turn, _, square, cross = at_unit_size(tilt, length)
        return Moments(size * turn, 0.0, size**2 * square, size**2 * cross)

    return moments
