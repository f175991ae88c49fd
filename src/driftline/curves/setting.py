"""A learning problem, checked once for the theory, the simulators and the planner."""

import hashlib
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from driftline._checks import one_of, positive_number, real_number, whole_number
from driftline.curves.elementwise import Elementwise
from driftline.curves.rules import OPTIMAL, PROBE, PROBE_STATE, Rule, RuleLike, Situation, as_rule
from driftline.numerics.arrays import Floats

RateLike = float | Callable[..., float]

BEST = "best"  # In place of a rate: find it.
LABELS = ("teacher", "shared")
MAX_BATCH = 10**9
MAX_TIME = 1e20
MIN_RATE, MAX_RATE = 1e-9, 1e9
MIN_LENGTH, MAX_LENGTH = 1e-9, 1e9
MAX_DRIFT_OR_DECAY = 1e6

_SMALLEST_START_ANGLE = 1e-8  # A cosine cannot tell a smaller one from 0.


class Schedule:
    """The learning rate η at each time, which may depend on the student's state."""

    def __init__(self, rate: RateLike) -> None:
        self.constant: float | None = None
        if callable(rate):
            self._function = Elementwise("rate", rate, ("t",))
        else:
            rate = positive_number("rate", rate)
            self.constant = real_number("rate", rate, least=MIN_RATE, most=MAX_RATE)

    @property
    def needs(self) -> tuple[str, ...]:
        return self._function.needs if self.constant is None else ()

    @property
    def autonomous(self) -> bool:
        """Whether it is known not to depend on the time."""
        return self.constant is not None

    def describe(self) -> dict[str, object]:
        title = None if self.constant else self._function.title
        return {"rate": self.constant or "varying"} | ({"schedule": title} if title else {})

    def __call__(self, times: Floats, **state: float) -> Floats:
        if self.constant is not None:
            return np.full(times.size, self.constant)
        rates = self._function(times, **state)
        wrong = (rates < 0) | (rates > MAX_RATE)
        if wrong.any():
            raise ValueError(
                f"rate must lie between 0 and {MAX_RATE:g}, "
                f"but is {rates[wrong][0]:g} at t = {times[wrong][0]:g}"
            )
        return rates

    def at(self, time: float, length: float, overlap: float) -> float:
        if self.constant is not None:
            return self.constant
        return float(self(np.array([time]), length=length, overlap=overlap)[0])


@dataclass(frozen=True)
class Setting:
    rule: Rule
    batch: int
    similarity: float
    rate: Schedule
    drift: float
    label_noise: float
    decay: float
    # Older pickles lack these.
    labels: str = "teacher"
    parents: int = 1
    start_overlap: float = 0.0
    start_length: float = 1.0

    @property
    def needs(self) -> tuple[str, ...]:
        """The parts of the student's state that the rule or the rate sees."""
        return self.rule.needs + self.rate.needs

    @property
    def label_similarity(self) -> float:
        """An input's cosine to the input whose label it has."""
        return self.similarity if self.labels == "shared" else 1.0

    @property
    def start_angle(self) -> float:
        angle = math.acos(self.start_overlap)
        return min(max(angle, _SMALLEST_START_ANGLE), math.pi - _SMALLEST_START_ANGLE)

    @property
    def starts_singular(self) -> bool:
        """The optimal rule is infinite at R = 0, so it starts from its limit there."""
        return self.rule.code == OPTIMAL and self.start_overlap == 0

    @property
    def sibling_pairs(self) -> int:
        """Ordered pairs of a batch's inputs with one parent. Parents share a batch evenly."""
        fewest, with_more = divmod(self.batch, self.parents)
        return fewest * (self.parents * (fewest - 1) + 2 * with_more)

    def situation(self, length: float, overlap: float, sine: float) -> Situation:
        return Situation(length, overlap, sine, self.label_noise, self.label_similarity)

    def with_batch(self, batch: int) -> "Setting":
        return replace(self, batch=batch)

    def with_rate(self, rate: RateLike) -> "Setting":
        return replace(self, rate=Schedule(rate))

    def describe(self) -> dict[str, object]:
        """The arguments that name this problem, less the extensions that are switched off."""
        return {
            "rule": self.rule.name,
            "batch": self.batch,
            "similarity": self.similarity,
            **self.rate.describe(),
            **{name: value for name, off in _OFF.items() if (value := getattr(self, name)) != off},
        }

    def fingerprint(self) -> str:
        """Some values of the user's functions, which tell apart problems with one description."""
        values: list[float] = []
        if self.rule.function is not None:
            values += self.rule.function(*PROBE, **PROBE_STATE).ravel().tolist()
        with suppress(ValueError, LookupError):  # A schedule need not go on for ever.
            for time in () if self.rate.constant else _PROBE_TIMES:
                values.append(self.rate.at(time, **PROBE_STATE))
        return hashlib.sha256(np.array(values, np.float32).tobytes()).hexdigest()[:16]


_PROBE_TIMES = (0.0, *np.geomspace(1e-2, 1e5, 50).tolist())
_OFF: dict[str, object] = {
    "drift": 0,
    "label_noise": 0,
    "decay": 0,
    "labels": "teacher",
    "parents": 1,
}
_OFF |= {"start_overlap": 0, "start_length": 1}


def make_setting(
    rule: RuleLike,
    batch: int,
    similarity: float,
    rate: RateLike | str = 1.0,
    drift: float = 0.0,
    label_noise: float = 0.0,
    decay: float = 0.0,
    labels: str = "teacher",
    parents: int = 1,
    start_overlap: float = 0.0,
    start_length: float = 1.0,
) -> Setting:
    """A rate that is still to be found stands at 1."""
    if isinstance(rate, str):
        if rate != BEST:
            raise TypeError(f"rate must be a number, a function or {BEST!r}, not {rate!r}")
        rate = 1.0
    batch = whole_number("batch", batch, least=1, most=MAX_BATCH)
    parents = whole_number("parents", parents, least=1, most=MAX_BATCH)
    if 1 < batch < parents:
        raise ValueError(f"a batch of {batch:,} inputs cannot have {parents:,} parents")
    setting = Setting(
        as_rule(rule),
        max(batch, parents),
        real_number("similarity", similarity, least=0, most=1),
        Schedule(rate),
        real_number("drift", drift, least=0, most=MAX_DRIFT_OR_DECAY),
        real_number("label_noise", label_noise, least=0, most=0.5),
        real_number("decay", decay, least=0, most=MAX_DRIFT_OR_DECAY),
        one_of("labels", labels, LABELS),
        parents,
        real_number("`start_overlap`", start_overlap, least=-1, most=1),
        real_number("`start_length`", start_length, least=MIN_LENGTH, most=MAX_LENGTH),
    )
    _check_start(setting)
    return setting


def _check_start(setting: Setting) -> None:
    length, overlap = setting.start_length, setting.start_overlap
    setting.rate.at(0.0, length, overlap)
    if setting.rule.code == OPTIMAL and overlap < 0:
        raise ValueError(f"the optimal rule needs a `start_overlap` of 0 or more, not {overlap:g}")
    if setting.rule.function is not None and setting.rule.needs:
        situation = setting.situation(length, overlap, math.sin(setting.start_angle))
        setting.rule(np.array([-0.6, 0.2]), np.array([0.8, 0.8]), situation)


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
