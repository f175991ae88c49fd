"""What the two simulators share: their constants, a family's fields and the shape of an engine.

A *family* is one parent's copies. A batch is one family for each parent.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from driftline.curves.engines.draws import Coin, Words, flip_signs, make_coin, next_key, whole_lanes
from driftline.curves.rules import OPTIMAL, Situation, respond
from driftline.curves.setting import Setting
from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel
from driftline.numerics.sampling.keyed import uniform

LENGTH, OVERLAP, SINE = range(3)
LONGEST = 1e150  # Of a student, whose square must not overflow.


class Constants(NamedTuple):
    """A setting in the form that compiled code takes."""

    rule: int
    dimension: int
    parents: int
    copies: int  # Of the larger families. The others draw as many, and ignore the last.
    larger_families: int
    similarity: float
    shared_labels: bool
    drift: float
    label_noise: float
    decay: float
    least_overlap: float  # That the rule is told of.
    flip: Coin  # Whether a coordinate of an input opposes its parent's.


def make_constants(setting: Setting, dimension: int) -> Constants:
    copies = -(-setting.batch // setting.parents)
    return Constants(
        setting.rule.code,
        dimension,
        setting.parents,
        copies,
        setting.batch - (copies - 1) * setting.parents,
        setting.similarity,
        setting.labels == "shared",
        setting.drift,
        setting.label_noise,
        setting.decay,
        chance_overlap(dimension) if setting.rule.code == OPTIMAL else -1.0,
        make_coin((1 - setting.similarity) / 2),
    )


def chance_overlap(dimension: int) -> float:
    """The usual size of two random directions' overlap, which stands for 0 at a finite N."""
    return 1 / math.sqrt(dimension)


class Fields(NamedTuple):
    """What the rule sees of each input of a family, and its answer."""

    student: Floats
    teacher: Floats  # The parent's under shared labels, and negated where the label is wrong.
    state: Floats  # At LENGTH, OVERLAP and SINE.
    responses: Floats
    words: Words


def new_fields(copies: int) -> Fields:
    words = np.zeros(whole_lanes(copies), np.uint64)
    return Fields(np.zeros(copies), np.zeros(copies), np.zeros(3), np.zeros(copies), words)


@kernel
def give_labels(constants: Constants, stream: Words, parent_field: float, fields: Fields) -> None:
    noisy = constants.label_noise > 0.0
    if constants.shared_labels:
        wrong = noisy and uniform(next_key(stream), 0) < constants.label_noise
        for index in range(fields.teacher.size):
            fields.teacher[index] = -parent_field if wrong else parent_field
    elif noisy:
        flip_signs(stream, constants.label_noise, fields.words, fields.teacher)


@kernel
def apply_named_rule(constants: Constants, fields: Fields) -> None:
    situation = Situation(
        fields.state[LENGTH],
        max(fields.state[OVERLAP], constants.least_overlap),
        fields.state[SINE],
        constants.label_noise,
        constants.similarity if constants.shared_labels else 1.0,
    )
    respond(constants.rule, fields.student, fields.teacher, situation, fields.responses)


@kernel
def ignore_spare_copy(constants: Constants, parent: int, fields: Fields) -> None:
    if parent >= constants.larger_families:
        fields.responses[constants.copies - 1] = 0.0


@dataclass(frozen=True)
class Simulator:
    """A simulator. The state of a run is an array of `weights` and a random stream.

    A step is `present`, the rule and `gather` for each parent, and then `update`; `learn` chains
    them in compiled code. All begin with the arguments (constants, stream, weights, fields,
    scratch).
    """

    start: Callable[[int, np.random.Generator], Floats]
    new_scratch: Callable[[Constants], Any]
    present: Callable[..., None]
    gather: Callable[..., None]
    update: Callable[..., None]
    learn: Callable[..., None]
    position: Callable[[Floats], tuple[float, float]]  # (l cos θ, l sin θ)
    place: Callable[[Floats, float, float], None]  # Moves the student to such a position.
    work: Callable[[Constants], float]  # Roughly the nanoseconds of a step.

    def advance(
        self, setting: Setting, constants: Constants, stream: Words, weights: Floats, times: Floats
    ) -> None:
        """Make one step at each time, changing `stream` and `weights`."""
        fields = new_fields(constants.copies)
        arguments = (constants, stream, weights, fields, self.new_scratch(constants))
        if not runs_in_python(setting):
            self.learn(*arguments, setting.rate(times))
            return
        for time in times.tolist():
            for parent in range(constants.parents):
                self.present(*arguments)
                length, overlap, sine = fields.state.tolist()
                if not length < LONGEST:
                    return  # The next measurement reports it, where the function would get a NaN.
                situation = setting.situation(length, max(overlap, constants.least_overlap), sine)
                fields.responses[:] = setting.rule(fields.student, fields.teacher, situation)
                self.gather(*arguments, parent)
            self.update(*arguments, setting.rate.at(time, length, overlap))


def runs_in_python(setting: Setting) -> bool:
    return setting.rule.function is not None or bool(setting.rate.needs)
