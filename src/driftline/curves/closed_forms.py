"""The averages that have a closed form, arranged so that nothing cancels as θ → 0.

Each function takes the angle θ between teacher and student, the similarity a and the chance ρ of
a wrong label, and is written for η = 1. The formulas are set out in docs/curves.md.
"""

import math
from typing import NamedTuple

_MEAN_MAGNITUDE = math.sqrt(2 / math.pi)
# LMS would converge for ever, past what a solver can resolve of l − 1. This stops it at θ ≈ 1e-12.
_LMS_ROUNDING = 1e-24
_SINE_TAIL = tuple((-1) ** n / math.factorial(2 * n + 3) for n in reversed(range(9)))


class Moments(NamedTuple):
    """All that the dynamics need to know of a rule at one angle."""

    turn: float  # G = (⟨fv⟩ − R⟨fu⟩) / sin θ, the pull towards the teacher
    stretch: float  # ⟨fu⟩, the pull along the student
    square: float  # ⟨f²⟩
    cross: float  # ⟨ff′⟩, for two inputs of one batch


def _excess(angle: float) -> float:
    """x − sin x."""
    if angle > 1:
        return angle - math.sin(angle)
    total = 0.0
    for coefficient in _SINE_TAIL:
        total = total * angle * angle + coefficient
    return total * angle**3


def _versine(angle: float) -> float:
    """h = 1 − cos θ."""
    return 2 * math.sin(angle / 2) ** 2


def independence(similarity: float) -> float:
    """σ = √(1 − c²), where c = a² is the correlation of two inputs of one batch."""
    return math.sqrt((1 - similarity) * (1 + similarity) * (1 + similarity**2))


def _arc(similarity: float) -> float:
    """A = asin c."""
    return math.atan2(similarity**2, independence(similarity))


def _arc_gap(angle: float, similarity: float) -> tuple[float, float, float]:
    """D = asin c − asin cR, with q = √(1 − c²R²) and E = q − Rσ, for a < 1."""
    correlation, apart = similarity**2, independence(similarity)
    overlap, sine = math.cos(angle), math.sin(angle)
    root = math.hypot(apart, correlation * sine)
    root_gap = sine**2 / (root + overlap * apart) if overlap > 0 else root - overlap * apart
    gap = math.atan2(correlation * root_gap, apart * root + correlation**2 * overlap)
    return gap, root, root_gap


def hebb(angle: float, similarity: float, label_noise: float) -> Moments:
    trust = 1 - 2 * label_noise
    return Moments(
        turn=trust * _MEAN_MAGNITUDE * math.sin(angle),
        stretch=trust * _MEAN_MAGNITUDE * math.cos(angle),
        square=1.0,
        cross=trust**2 * 2 * _arc(similarity) / math.pi,
    )


def perceptron(angle: float, similarity: float, label_noise: float) -> Moments:
    trust = 1 - 2 * label_noise
    gap = angle if similarity == 1 else _arc_gap(angle, similarity)[0]
    return Moments(
        turn=trust * _MEAN_MAGNITUDE / 2 * math.sin(angle),
        stretch=-_MEAN_MAGNITUDE / 2 * (trust * _versine(angle) + 2 * label_noise),
        square=label_noise + trust * angle / math.pi,
        cross=(trust * gap + 2 * label_noise**2 * _arc(similarity)) / math.pi,
    )


def adatron(angle: float, similarity: float, label_noise: float) -> Moments:
    trust = 1 - 2 * label_noise
    square = _excess(2 * angle) / (2 * math.pi)
    cross = square if similarity == 1 else _adatron_cross(angle, similarity)
    return Moments(
        turn=trust * math.sin(angle) ** 2 / math.pi,
        stretch=-(label_noise + trust * square),
        square=label_noise + trust * square,
        cross=trust**2 * cross + label_noise * similarity**2 * (2 * trust * square + label_noise),
    )


def _adatron_cross(angle: float, similarity: float) -> float:
    """P/π². In its short form P has no correct digit left at θ = 1e-4."""
    correlation, apart = similarity**2, independence(similarity)
    overlap, versine = math.cos(angle), _versine(angle)
    gap, root, root_gap = _arc_gap(angle, similarity)
    gap_excess = _excess(gap)
    with_arc = (
        2 * correlation * gap_excess
        + apart * versine**2
        + 2 * versine * correlation**2 * root_gap * (1 + overlap * apart / (root + apart))
    )
    with_correlation = (
        (_excess(2 * angle) / 2) ** 2
        + overlap * math.sin(angle) ** 2 * versine
        + root_gap**2 * (apart**2 - versine)
    )
    with_excess = 2 * overlap * root - correlation * (gap + correlation * root_gap)
    total = _arc(similarity) * with_arc + correlation * with_correlation + gap_excess * with_excess
    return total / math.pi**2


def lms(angle: float, length: float, similarity: float, label_noise: float) -> Moments:
    trust, versine = 1 - 2 * label_noise, _versine(angle)
    bias = (trust - length) ** 2 + 2 * trust * length * versine + _LMS_ROUNDING
    return Moments(
        turn=trust * math.sin(angle),
        stretch=trust - length - trust * versine,
        square=bias + (1 - trust**2),
        cross=similarity**2 * bias,
    )


def label_angle(angle: float, similarity: float) -> float:
    """θ′ = acos aR: how far the student's field on a copy is from the teacher's on its parent."""
    own = math.sqrt((1 - similarity) * (1 + similarity))
    return math.atan2(math.hypot(own, similarity * math.sin(angle)), similarity * math.cos(angle))


def with_shared_labels(single: Moments, angle: float, similarity: float, cross: float) -> Moments:
    """From the averages of an input that is labelled by the teacher, at the `label_angle`."""
    pull = similarity * math.sin(angle) / math.sin(label_angle(angle, similarity))
    return Moments(pull * single.turn, single.stretch, single.square, cross)


# ⟨ff′⟩ for two copies that have their parent's label, from θ′, the similarity and the length.


def shared_hebb(angle: float, similarity: float, length: float) -> float:
    return 1.0


def shared_perceptron(angle: float, similarity: float, length: float) -> float:
    return (2 * angle - math.atan2(independence(similarity), similarity**2)) / (2 * math.pi)


def shared_adatron(angle: float, similarity: float, length: float) -> float:
    both_wrong = shared_perceptron(angle, similarity, length)
    edges = (independence(similarity) - math.sin(2 * angle)) / (2 * math.pi)
    return similarity**2 * both_wrong + edges


def shared_lms(angle: float, similarity: float, length: float) -> float:
    return 1 - 2 * length * math.cos(angle) + (similarity * length) ** 2
