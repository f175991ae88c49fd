"""Learning rules: the size f(u, v) of the update along an input, at η = 1.

u is the student's normalised field and v the teacher's, whose sign is the label.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from driftline._checks import one_of
from driftline.curves import closed_forms
from driftline.curves.elementwise import Elementwise
from driftline.numerics.arrays import Floats
from driftline.numerics.jit import entry

RuleLike = str | Callable[..., object]

HEBB, PERCEPTRON, ADATRON = range(3)
OWN = -1


@entry
def respond(code: int, student_fields: Floats, teacher_fields: Floats, responses: Floats) -> None:
    """Fill `responses` with f(u, v) for a named rule."""
    for index in range(responses.size):
        field = student_fields[index]
        label = 1.0 if teacher_fields[index] >= 0.0 else -1.0
        size = -field if code == ADATRON else label
        responses[index] = size if (code == HEBB) | (field * label < 0.0) else 0.0


@dataclass(frozen=True)
class Rule:
    name: str
    code: int
    closed_form: Callable[[float, float, float], closed_forms.Moments] | None = None
    function: Elementwise | None = None

    def __call__(self, student_fields: Floats, teacher_fields: Floats) -> Floats:
        if self.function is not None:
            return self.function(student_fields, teacher_fields)
        responses = np.empty(student_fields.size)
        respond(self.code, student_fields.ravel(), teacher_fields.ravel(), responses)
        return responses.reshape(student_fields.shape)


NAMED = {
    rule.name: rule
    for rule in (
        Rule("hebb", HEBB, closed_forms.hebb),
        Rule("perceptron", PERCEPTRON, closed_forms.perceptron),
        Rule("adatron", ADATRON, closed_forms.adatron),
    )
}


def as_rule(rule: RuleLike) -> Rule:
    if isinstance(rule, str):
        return NAMED[one_of("rule", rule.lower(), NAMED)]
    if not callable(rule):
        raise TypeError(f"rule must be {', '.join(NAMED)} or a function f(u, v), not {rule!r}")
    function = Elementwise("rule", rule, ("u", "v"))
    function.try_arrays(*np.meshgrid([-2.1, -0.6, 0.2, 1.3], [-1.7, -0.3, 0.8, 2.4]))
    name = getattr(rule, "__name__", "")
    return Rule(name if name.isidentifier() else "own rule", OWN, function=function)
