"""A learning problem, checked once for the theory, the simulators and the planner."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from driftline._checks import positive_number, real_number, whole_number
from driftline.curves.elementwise import Elementwise
from driftline.curves.rules import Rule, RuleLike, as_rule
from driftline.numerics.arrays import Floats

RateLike = float | Callable[[float], float]

MAX_BATCH = 10**9
MAX_TIME = 1e20
MIN_RATE, MAX_RATE = 1e-9, 1e9
MAX_DRIFT_OR_DECAY = 1e6


class Schedule:
    """The learning rate η at each time."""

    def __init__(self, rate: RateLike) -> None:
        self.constant: float | None = None
        if callable(rate):
            self._function = Elementwise("rate", rate, ("t",))
            self.at(0.0)
        else:
            rate = positive_number("rate", rate)
            self.constant = real_number("rate", rate, least=MIN_RATE, most=MAX_RATE)

    def __call__(self, times: Floats) -> Floats:
        if self.constant is not None:
            return np.full(times.size, self.constant)
        rates = self._function(times)
        wrong = (rates < 0) | (rates > MAX_RATE)
        if wrong.any():
            raise ValueError(
                f"rate must lie between 0 and {MAX_RATE:g}, "
                f"but is {rates[wrong][0]:g} at t = {times[wrong][0]:g}"
            )
        return rates

    def at(self, time: float) -> float:
        return float(self(np.array([time]))[0]) if self.constant is None else self.constant


@dataclass(frozen=True)
class Setting:
    rule: Rule
    batch: int
    similarity: float
    rate: Schedule
    drift: float
    label_noise: float
    decay: float

    def describe(self) -> dict[str, object]:
        """The arguments that name this problem, less the extensions that are switched off."""
        extensions = {"drift": self.drift, "label_noise": self.label_noise, "decay": self.decay}
        return {
            "rule": self.rule.name,
            "batch": self.batch,
            "similarity": self.similarity,
            "rate": self.rate.constant or "varying",
            **{name: value for name, value in extensions.items() if value},
        }


def make_setting(
    rule: RuleLike,
    batch: int,
    similarity: float,
    rate: RateLike = 1.0,
    drift: float = 0.0,
    label_noise: float = 0.0,
    decay: float = 0.0,
) -> Setting:
    return Setting(
        as_rule(rule),
        whole_number("batch", batch, least=1, most=MAX_BATCH),
        real_number("similarity", similarity, least=0, most=1),
        Schedule(rate),
        real_number("drift", drift, least=0, most=MAX_DRIFT_OR_DECAY),
        real_number("label_noise", label_noise, least=0, most=0.5),
        real_number("decay", decay, least=0, most=MAX_DRIFT_OR_DECAY),
    )


def as_numbers(name: str, values: ArrayLike) -> Floats:
    """A copy of `values` as finite floats."""
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be an array of numbers") from None
    if not np.isfinite(numbers).all():
        raise ValueError(
            f"{name} must hold finite numbers, not {numbers[~np.isfinite(numbers)][0]}"
        )
    return numbers


def as_times(t: ArrayLike) -> Floats:
    times = np.atleast_1d(as_numbers("t", t))
    if times.ndim != 1 or times.size == 0:
        raise ValueError(f"t must be one time or a list of times, but has shape {times.shape}")
    for time in (times.min(), times.max()):
        real_number("t", time, least=0, most=MAX_TIME)
    falls = np.flatnonzero(np.diff(times) < 0)
    if falls.size:
        raise ValueError(
            f"t must increase, but {times[falls[0] + 1]:g} follows {times[falls[0]]:g}"
        )
    return times
