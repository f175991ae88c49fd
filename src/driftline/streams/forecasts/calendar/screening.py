"""Which calendar terms a series' past gives reason to use.

A model with an input for every day of the month and around every holiday would be slow and noisy.
So terms are chosen one at a time, each for what it explains of the days' departures from their
level and weekday. The model then learns their effects itself.
"""

import numpy as np

from driftline.numerics.arrays import Floats, Integers
from driftline.streams.forecasts.calendar.terms import HOLIDAY_TERMS, candidates, within_steps

_MOST_TERMS = 16
_TRIED = 4  # A single wild day can put several terms in front that then fail.
# Standard errors, for about one false term in a hundred series; and for a holiday seen once.
_THRESHOLD, _THRESHOLD_ONCE = 3.7, 4.5
_FEWEST_MONTHS = 3
_LEVEL_DAYS, _LEVEL_WEEKS = 29, 9
_ROUNDING = 1e-9


def choose_terms(
    days: Integers, values: Floats, length: int, region: str | None, *, monthly: bool
) -> tuple[str, ...]:
    """Of rows with a value, on steps that are at most a day long, or of `length` 7."""
    steps = (days - days[0] + length // 2) // length
    counts = np.bincount(steps)
    known = counts > 0
    means = np.bincount(steps, values / (np.abs(values).max() or 1))[known] / counts[known]
    found = candidates(int(days[0]), len(known) * length, region)
    flags = within_steps(found.flags, np.flatnonzero(known) * length, length)
    # A term of the month shows on several days, so one or two wild ones are cut down to the next.
    ordered = np.sort(means)
    limits = ordered[min(_FEWEST_MONTHS, len(means)) - 1], ordered[-min(_FEWEST_MONTHS, len(means))]
    means = np.where(flags[found.monthly :].any(axis=0), means, means.clip(*limits))
    screen = _Screen(np.log(means) if means.min() > 0 else means, known, length)
    chosen = [found.names.index(name) for name in HOLIDAY_TERMS] if region else []
    for term in chosen:
        screen.remove(flags[term])
    is_free = np.arange(len(flags)) >= (0 if monthly else found.monthly)
    while len(chosen) < _MOST_TERMS:
        is_free[chosen] = False
        passed = (
            term
            for term in screen.strongest(flags, is_free)
            if screen.is_sure(flags[term], _FEWEST_MONTHS if term < found.monthly else 1)
        )
        if (best := next(passed, None)) is None:
            break
        screen.remove(flags[best])
        chosen.append(best)
    return tuple(found.names[term] for term in sorted(chosen))


class _Screen:
    """The departures of the `known` steps that the chosen terms leave unexplained."""

    def __init__(self, values: Floats, known: np.ndarray, length: int) -> None:
        self._steps = np.flatnonzero(known)
        self._weekdays = self._steps * length % 7
        reach = (_LEVEL_DAYS if length == 1 else _LEVEL_WEEKS) // 2
        self._starts = np.searchsorted(self._steps, self._steps - reach)
        self._ends = np.searchsorted(self._steps, self._steps + reach, "right")
        self._apart = 14 // length  # Flagged steps further apart are separate occasions.
        self._residuals = self._departures(values)
        self._removed = np.empty((0, len(values)))  # The chosen terms, made orthonormal.

    def strongest(self, flags: np.ndarray, is_free: np.ndarray) -> list[int]:
        """Terms by the squared error that they would remove, if that is enough to matter."""
        counts, residuals = flags.sum(axis=1), self._residuals
        gains = (
            is_free * (flags @ residuals) ** 2 / (counts * (1 - counts / len(residuals))).clip(0.5)
        )
        least = (residuals @ residuals) * _THRESHOLD**2 / (len(residuals) + _THRESHOLD**2)
        best = np.argsort(-gains, kind="stable")[:_TRIED]
        return best[gains[best] > max(least, _ROUNDING**2)].tolist()

    def is_sure(self, flags: np.ndarray, fewest: int) -> bool:
        """Whether the effect stands out from the noise, and from its spread between occasions."""
        places = self._steps[flags]
        occasions = np.cumsum(np.diff(places, prepend=places[0]) > self._apart)
        widths = np.bincount(occasions)
        if len(widths) < fewest:
            return False
        effects = np.bincount(occasions, self._residuals[flags]) / widths
        rest = self._without(flags)
        noise = float(rest @ rest) / len(rest)
        persistence = max(0.0, float(rest[1:] @ rest[:-1]) / len(rest))
        variance = persistence + (noise - persistence) / widths.mean()
        if len(effects) > 1:
            variance = max(variance, effects.var(ddof=1) / 2)
        threshold = _THRESHOLD if len(effects) > 1 else _THRESHOLD_ONCE
        return bool(len(effects) * effects.mean() ** 2 > threshold**2 * variance)

    def remove(self, flags: np.ndarray) -> None:
        self._residuals = self._without(flags)
        self._removed = np.vstack([self._removed, self._direction(flags)])

    def _without(self, flags: np.ndarray) -> Floats:
        direction = self._direction(flags)
        return self._residuals - direction * (direction @ self._residuals)

    def _direction(self, flags: np.ndarray) -> Floats:
        shape = self._departures(flags.astype(np.float64))
        shape -= (self._removed @ shape) @ self._removed
        length = np.linalg.norm(shape)
        return shape / length if length > _ROUNDING else 0 * shape

    def _departures(self, values: Floats) -> Floats:
        """From the running level, and then from the weekday's mean."""
        sums = np.append(0.0, np.cumsum(values))
        values = values - (sums[self._ends] - sums[self._starts]) / (self._ends - self._starts)
        usual = np.bincount(self._weekdays, values) / np.bincount(self._weekdays).clip(1)
        return values - usual[self._weekdays]
