"""Learning rules: the size f(u, v) of the update along an input, at η = 1.

u is the student's normalised field and v the teacher's, whose sign is the label. A textbook rule
acts on the plain field l·u, so it depends on the student's length l as well.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from driftline._checks import one_of
from driftline.curves import closed_forms
from driftline.curves.elementwise import Elementwise
from driftline.numerics.arrays import Floats
from driftline.numerics.jit import entry, kernel

RuleLike = str | Callable[..., object]
Response = Callable[[Floats, Floats], Floats]

HEBB, PERCEPTRON, ADATRON, LOGISTIC, HINGE, LMS, OPTIMAL = range(7)
OWN = -1

# Where a user's function is tried.
PROBE = np.meshgrid([-2.1, -0.6, -0.1, 0.2, 0.4, 0.7, 1.3], [-1.7, -0.3, 0.8, 2.4])
PROBE_STATE = {"length": 1.1, "overlap": 0.45}

_FAR_TAIL = 30.0  # Past this, the normal's tail is taken from its asymptotic series.


class Situation(NamedTuple):
    """What a rule may know besides its two fields."""

    length: float
    overlap: float
    sine: float  # Of θ, which the overlap cannot give once θ is tiny.
    label_noise: float
    label_similarity: float  # An input's cosine to the input whose label it has.


@kernel
def _surprise(margin: float, label_noise: float) -> float:
    """The slope of ln(ρ + κΦ), the log chance of a label, at this margin."""
    if label_noise == 0.0 and margin < -_FAR_TAIL:
        return -margin - 1.0 / margin + 2.0 / margin**3
    trust = 1.0 - 2.0 * label_noise
    density = math.exp(-0.5 * margin * margin) / math.sqrt(2.0 * math.pi)
    return trust * density / (label_noise + trust * 0.5 * math.erfc(-margin / math.sqrt(2.0)))


@kernel
def _optimal(margin: float, situation: Situation) -> float:
    """Kinouchi and Caticha (1992): f = l (E[v | u, label]/R − u)."""
    length, overlap, sine, label_noise, similarity = situation
    doubt = max(math.hypot(sine, overlap * math.sqrt(1.0 - similarity**2)), 1e-150)
    size = length / overlap * similarity * sine * sine / doubt
    return size * _surprise(similarity * overlap * margin / doubt, label_noise)


@kernel
def _textbook(code: int, field: float, target: float, situation: Situation) -> float:
    label = 1.0 if target >= 0.0 else -1.0
    if code == LMS:
        return target - situation.length * field
    if code == HINGE:
        return label if label * situation.length * field < 1.0 else 0.0
    if code == LOGISTIC:
        return label / (1.0 + math.exp(label * situation.length * field))
    return label * _optimal(label * field, situation)


@entry
def respond(
    code: int, student: Floats, teacher: Floats, situation: Situation, responses: Floats
) -> None:
    """Fill `responses` with a named rule's f(u, v), from the student's and the teacher's fields."""
    if code > ADATRON:
        for index in range(responses.size):
            responses[index] = _textbook(code, student[index], teacher[index], situation)
        return
    for index in range(responses.size):
        field = student[index]
        label = 1.0 if teacher[index] >= 0.0 else -1.0
        size = -field if code == ADATRON else label
        responses[index] = size if (code == HEBB) | (field * label < 0.0) else 0.0


@dataclass(frozen=True)
class Rule:
    name: str
    code: int
    closed_form: Callable[[float, float, float], closed_forms.Moments] | None = None
    function: Elementwise | None = None
    needs: tuple[str, ...] = ()  # Of "length" and "overlap".

    def __call__(self, student: Floats, teacher: Floats, situation: Situation) -> Floats:
        if self.function is not None:
            return self.function(
                student, teacher, length=situation.length, overlap=situation.overlap
            )
        responses = np.empty(student.size)
        respond(self.code, student.ravel(), teacher.ravel(), situation, responses)
        return responses.reshape(student.shape)

    def given(self, situation: Situation) -> Response:
        return partial(self, situation=situation)


NAMED = {
    rule.name: rule
    for rule in (
        Rule("hebb", HEBB, closed_forms.hebb),
        Rule("perceptron", PERCEPTRON, closed_forms.perceptron),
        Rule("adatron", ADATRON, closed_forms.adatron),
        Rule("logistic", LOGISTIC, needs=("length",)),
        Rule("hinge", HINGE, needs=("length",)),
        Rule("lms", LMS, needs=("length",)),
        Rule("optimal", OPTIMAL, needs=("length", "overlap")),
    )
}


def as_rule(rule: RuleLike) -> Rule:
    if isinstance(rule, str):
        return NAMED[one_of("rule", rule.lower(), NAMED)]
    if not callable(rule):
        raise TypeError(f"rule must be {', '.join(NAMED)} or a function f(u, v), not {rule!r}")
    function = Elementwise("rule", rule, ("u", "v"))
    function.try_arrays(*PROBE, **PROBE_STATE)
    return Rule(function.title or "own rule", OWN, function=function, needs=function.needs)
