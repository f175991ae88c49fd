"""The rules as learners on arrays, and the paper's correlated batches to feed them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftline._checks import whole_number
from driftline.curves.rules import LMS, RuleLike
from driftline.curves.setting import RateLike, Setting, as_numbers, make_setting
from driftline.numerics.arrays import Floats, Integers

MAX_DIMENSION = 10**8

# Without these, a teacher drawn from NumPy with the same seed would be the student itself.
_STUDENT_KEY, _BATCHES_KEY = 1, 2


def _generator(seed: int, key: int) -> np.random.Generator:
    return np.random.default_rng(
        np.random.SeedSequence(whole_number("seed", seed), spawn_key=[key])
    )


class Student:
    """A linear classifier through the origin that learns a batch at a time: J ← J + η Σ f x.

    The weights start as standard normals. `theory` describes inputs of length about 1; longer
    inputs act like a higher rate.

    Parameters
    ----------
    rule, rate, decay
        As in `theory`. A rule of your own gets the label as its v. Neither it nor the rate can
        see the overlap, as the optimal rule does: a student does not know its teacher.
    dimension : int
        N, the number of features.
    weights : array, optional
        The first weights, for a warm start.
    seed : int
        For the first weights, if they are not given.

    Attributes
    ----------
    weights : array
        J.
    steps : int
        The batches learned so far.

    Examples
    --------
    >>> from itertools import islice
    >>> teacher = np.ones(50)
    >>> student = Student("adatron", dimension=50)
    >>> for X, labels in islice(correlated_batches(teacher, batch=10, similarity=0.6), 500):
    ...     student.learn_batch(X, labels)
    >>> round(student.error(teacher), 2)
    0.01
    """

    def __init__(
        self,
        rule: RuleLike,
        *,
        dimension: int,
        rate: RateLike = 1.0,
        decay: float = 0.0,
        weights: ArrayLike | None = None,
        seed: int = 0,
    ) -> None:
        if isinstance(rate, str):
            raise TypeError(f"rate must be a number or a function, not {rate!r}; `plan` finds one")
        self._setting = make_setting(rule, 1, 0.0, rate, decay=decay, start_overlap=0.5)
        for name, part in (("rule", self._setting.rule), ("rate", self._setting.rate)):
            if "overlap" in part.needs:
                raise ValueError(
                    f"the {name} needs the overlap with the teacher, which a Student cannot know"
                )
        dimension = whole_number("dimension", dimension, least=1, most=MAX_DIMENSION)
        if decay >= dimension:
            raise ValueError(f"decay must be below the dimension, {dimension:,}, not {decay:g}")
        self.weights: Floats = _generator(seed, _STUDENT_KEY).standard_normal(dimension)
        if weights is not None:
            self.weights = as_numbers("weights", weights)
            if self.weights.shape != (dimension,):
                raise ValueError(
                    f"weights must have shape ({dimension},), not {self.weights.shape}"
                )
        self.steps = 0

    def __repr__(self) -> str:
        name = self._setting.rule.name
        return f"Student({name!r}, dimension={self.weights.size}) after {self.steps:,} batches"

    def learn_batch(self, X: ArrayLike, labels: ArrayLike) -> None:
        """Make one step on the rows of `X`, whose `labels` are −1 or 1.

        LMS takes any numbers, and so does a rule of your own that sees the length.
        """
        inputs, signs = self._inputs(X), as_numbers("labels", labels)
        if signs.shape != inputs.shape[:1]:
            raise ValueError(f"labels must have shape ({len(inputs)},), like X, not {signs.shape}")
        rule = self._setting.rule
        is_regression = rule.code == LMS or (rule.function is not None and bool(rule.needs))
        if not is_regression and (others := signs[np.abs(signs) != 1]).size:
            raise ValueError(
                f"labels must be -1 or 1, not {others[0]:g}; for 0 and 1, pass 2*y - 1"
            )
        if not len(inputs):
            return
        setting, dimension = self._setting, self.weights.size
        with np.errstate(all="ignore"):
            length = math.sqrt(np.mean(self.weights**2)) or 1.0
            situation = setting.situation(length, math.nan, math.nan)
            responses = rule(inputs @ self.weights / length, signs, situation)
            change = setting.rate.at(self.steps / dimension, length, math.nan) * responses @ inputs
            weights = (1 - setting.decay / dimension) * self.weights + change
            if not np.isfinite(weights @ weights):
                raise ValueError("the weights would overflow; scale X down, or lower the rate")
        self.weights, self.steps = weights, self.steps + 1

    def predict_many(self, X: ArrayLike) -> Integers:
        """The label, −1 or 1, of each row of `X`."""
        return np.where(self._inputs(X) @ self.weights >= 0, 1, -1)

    def error(self, teacher: ArrayLike) -> float:
        """The exact chance of disagreeing with a linear teacher on an isotropic input."""
        direction = _direction(teacher)
        if direction.shape != self.weights.shape:
            raise ValueError(f"teacher must have {self.weights.size} weights, not {direction.size}")
        along = float(direction @ self.weights)
        return math.atan2(np.linalg.norm(self.weights - along * direction), along) / math.pi

    def _inputs(self, X: ArrayLike) -> Floats:
        inputs = as_numbers("X", X)
        if inputs.ndim != 2 or inputs.shape[1] != self.weights.size:
            raise ValueError(f"X must have shape (rows, {self.weights.size}), not {inputs.shape}")
        return inputs


def _direction(teacher: ArrayLike) -> Floats:
    weights = as_numbers("teacher", teacher)
    if weights.ndim != 1 or not weights.any():
        raise ValueError("teacher must be a one-dimensional array of weights, not all zero")
    weights /= np.abs(weights).max()
    return weights / np.linalg.norm(weights)


def correlated_batches(
    teacher: ArrayLike,
    *,
    batch: int,
    similarity: float,
    label_noise: float = 0.0,
    labels: str = "teacher",
    parents: int = 1,
    real_labels: bool = False,
    seed: int = 0,
) -> Iterator[tuple[Floats, Any]]:
    """The paper's batches, without end: pairs of inputs (batch, N) and their labels, −1 or 1.

    Each batch has fresh Gaussian parents of length about 1. An input copies its parent and flips
    the sign of each coordinate with a chance of (1 − a)/2.

    Parameters
    ----------
    teacher : array
        The N weights that label the inputs.
    batch, similarity, label_noise, labels, parents
        As in `theory`.
    real_labels : bool
        Give the teacher's field itself, which has a variance of 1, and not its sign: for LMS.
    seed : int
    """
    setting = make_setting(
        "hebb", batch, similarity, label_noise=label_noise, labels=labels, parents=parents
    )
    batches = _batches(_direction(teacher), setting, _generator(seed, _BATCHES_KEY))
    return batches if real_labels else ((X, np.where(v >= 0, 1, -1)) for X, v in batches)


def _batches(
    teacher: Floats, setting: Setting, random: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    root, family = math.sqrt(teacher.size), np.sort(np.arange(setting.batch) % setting.parents)
    while True:
        parents = random.standard_normal((setting.parents, teacher.size)) / root
        kept = random.random((setting.batch, teacher.size)) < (1 + setting.similarity) / 2
        inputs = np.where(kept, 1, -1) * parents[family]
        fields, draws = inputs @ teacher, random.random(setting.batch)
        if setting.labels == "shared":
            fields, draws = (parents @ teacher)[family], draws[family]
        yield inputs, root * np.where(draws < setting.label_noise, -fields, fields)
