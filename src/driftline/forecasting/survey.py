"""What a stretch of a series shows before any model is fitted: its units, its kind, its inputs."""

import math
from collections.abc import Sequence

import numpy as np

from driftline.numerics.arrays import Floats

LARGEST_COUNT = 1000
_SMALL_MEAN = 30.0
_INTERMITTENT = 0.3  # the share of zeros
_OUTGROWN = 30.0  # times the largest deviation so far
_LARGEST_INPUT = 30.0  # scales
_CLOSURE_CHANCE = 1e-3
_FLAT_STEPS = 4
LONGEST_FOUND = 60
_FEWEST_CYCLES = 3


class Survey:
    """It holds for later rows too, until `first_misfit` finds one that calls for a new survey."""

    def __init__(self, values: Floats, inputs: Floats, *, is_start: bool) -> None:
        self._survey_inputs(inputs)
        self._find_closures(values, inputs)
        values = np.where(self.closed(inputs), np.nan, values)
        known = values[~np.isnan(values)]
        self.lowest = float(known.min()) if len(known) else math.nan
        self.highest = float(known.max()) if len(known) else math.nan
        # Zeros at the very start mean that the product was not yet on sale.
        is_late = is_start and self.lowest == 0 < self.highest and known[0] == 0
        self.unsold = int(np.argmax(values > 0)) if is_late else 0
        if self.unsold:
            known = known[np.argmax(known > 0) :]
        self.known = len(known)
        self.centre = _median(known)
        self.mean = float(known.mean()) if len(known) else 0.0
        changes = np.abs(known[1:] - known[:-1])
        self.spread = _median(changes[changes > 0])
        self.starts_flat = bool(self.spread) and not changes[:_FLAT_STEPS].any()
        self.zeros = np.count_nonzero(known == 0) / max(len(known), 1)
        is_small = self.mean <= _SMALL_MEAN or self.zeros >= _INTERMITTENT
        self.is_counts = bool(len(known) and is_small and _are_counts(known).all())

    def first_misfit(self, values: Floats, inputs: Floats) -> int:
        """The index of the first row that this survey cannot describe, or else their number."""
        closed, width = self.closed(inputs), len(self._centres)
        reach = _OUTGROWN * (self.highest - self.lowest)
        misfits = ~(np.abs(values - self.centre) <= reach)
        if self.lowest >= 0:
            misfits |= values <= 0 if self.lowest > 0 else values < 0
        if self.is_counts:
            misfits |= ~_are_counts(values)
        misfits = np.where(closed, values != 0, misfits) & ~np.isnan(values)
        if inputs.shape[1]:
            misfits |= (np.abs(inputs[:, :width] - self._centres) > self._reaches).any(axis=1)
            misfits |= ~np.isnan(inputs[:, width:]).all(axis=1)
        return int(misfits.argmax()) if misfits.any() else len(values)

    def standard(self, inputs: Floats) -> Floats:
        """0 where an input is usual or missing, so that a rare flag is mostly 0."""
        scaled = (inputs[:, : len(self._centres)] - self._centres) / self._scales
        return np.where(np.isnan(scaled), 0.0, scaled.clip(-_LARGEST_INPUT, _LARGEST_INPUT))

    def closed(self, inputs: Floats) -> np.ndarray:
        """The steps under a flag that has always meant a value of zero."""
        closed = np.zeros(len(inputs), bool)
        for column, level in self.closures:
            closed |= inputs[:, column] == level
        return closed

    def _survey_inputs(self, inputs: Floats) -> None:
        self._centres, self._scales, self._reaches = np.zeros((3, inputs.shape[1]))
        self.flags = []
        for index, column in enumerate(inputs.T):
            known = column[~np.isnan(column)]
            if ((known == 0) | (known == 1)).all():
                self.flags.append(index)
                centre = float(2 * known.sum() > len(column))
            else:
                centre = _median(known)
            gaps = np.abs(known[known != centre] - centre)
            self._centres[index], self._scales[index] = centre, _median(gaps) or math.inf
            self._reaches[index] = _OUTGROWN * gaps.max(initial=0.0)

    def _find_closures(self, values: Floats, inputs: Floats) -> None:
        self.closures: list[tuple[int, float]] = []
        known = ~np.isnan(values)
        for column in self.flags:
            for level in (1.0, 0.0):
                under = inputs[:, column] == level
                inside, outside = values[known & under], values[known & ~under]
                if len(inside) and not inside.any():
                    chance = (np.count_nonzero(outside == 0) + 1) / (len(outside) + 1)
                    if chance ** len(inside) < _CLOSURE_CHANCE:
                        self.closures.append((column, level))


def find_seasons(values: Floats) -> Sequence[float]:
    """The shortest plain cycle in the series' changes, if there is one."""
    changes = values[1:] - values[:-1]
    known = ~np.isnan(changes)
    count = int(known.sum())
    longest = min((count + 1) // _FEWEST_CYCLES, LONGEST_FOUND)
    if longest < 2 or not np.ptp(changes[known]) > 1e-9 * np.abs(changes[known]).max():
        return ()
    changes = np.where(known, changes - changes[known].mean(), 0.0)
    changes /= np.abs(changes).max()
    sums = np.correlate(np.append(changes, np.zeros(longest)), changes)
    echoes = sums / sums[0]
    # Three standard errors by Bartlett's formula, after a trough.
    is_plain = echoes > max(0.3, 3.0 * math.sqrt((1.0 + 2.0 * min(echoes[1], 0.0) ** 2) / count))
    echoes *= is_plain & (echoes > np.minimum.accumulate(echoes) + 0.4)
    is_peak = (echoes > 0.9 * echoes.max()) & (echoes >= np.append(echoes[1:], 0.0))
    return (float(is_peak.argmax()),) if is_peak.any() else ()


def _are_counts(values: Floats) -> np.ndarray:
    return (values == np.floor(values)) & (values >= 0) & (values <= LARGEST_COUNT)


def _median(values: Floats) -> float:
    """The upper of two middle values, and 0 of none."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 0.0
