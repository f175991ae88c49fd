"""What the two simulators share: their constants, a batch's fields and the shape of an engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from driftline.curves.engines.draws import Coin, Words, flip_signs, make_coin, whole_lanes
from driftline.curves.rules import OWN, Rule
from driftline.curves.setting import Setting
from driftline.numerics.arrays import Floats
from driftline.numerics.jit import kernel


class Constants(NamedTuple):
    """A setting in the form that compiled code takes."""

    rule: int
    dimension: int
    batch: int
    similarity: float
    drift: float
    label_noise: float
    decay: float
    flip: Coin  # Whether a coordinate of an input opposes its parent's.


def make_constants(setting: Setting, dimension: int) -> Constants:
    return Constants(
        setting.rule.code,
        dimension,
        setting.batch,
        setting.similarity,
        setting.drift,
        setting.label_noise,
        setting.decay,
        make_coin((1 - setting.similarity) / 2),
    )


class Fields(NamedTuple):
    """What the rule sees of each input of a batch, and its answer."""

    student: Floats
    teacher: Floats  # Negated where the label is wrong.
    responses: Floats
    words: Words


def new_fields(batch: int) -> Fields:
    words = np.zeros(whole_lanes(batch), np.uint64)
    return Fields(np.zeros(batch), np.zeros(batch), np.zeros(batch), words)


@kernel
def corrupt_labels(constants: Constants, stream: Words, fields: Fields) -> None:
    if constants.label_noise > 0.0:
        flip_signs(stream, constants.label_noise, fields.words, fields.teacher)


@dataclass(frozen=True)
class Simulator:
    """A simulator. The state of a run is an array of `weights` and a random stream.

    A step is `present`, the rule, then `update`; `learn` chains them in compiled code for a
    named rule. All three begin with the arguments (constants, stream, weights, fields, scratch).
    """

    start: Callable[[int, np.random.Generator], Floats]
    new_scratch: Callable[[Constants], Any]
    present: Callable[..., None]
    update: Callable[..., None]
    learn: Callable[..., None]
    position: Callable[[Floats], tuple[float, float]]  # (l cos θ, l sin θ)
    work: Callable[[Constants], float]  # Roughly the nanoseconds of a step.

    def advance(
        self, rule: Rule, constants: Constants, stream: Words, weights: Floats, rates: Floats
    ) -> None:
        """Make one step for each rate, changing `stream` and `weights`."""
        fields = new_fields(constants.batch)
        arguments = (constants, stream, weights, fields, self.new_scratch(constants))
        if rule.code != OWN:
            self.learn(*arguments, rates)
            return
        for rate in rates.tolist():
            self.present(*arguments)
            fields.responses[:] = rule(fields.student, fields.teacher)
            self.update(*arguments, rate)
