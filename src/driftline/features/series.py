"""A series' own past as features: lags, and harmonics of its seasons."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats, Records, record_type
from driftline.numerics.jit import kernel

# A term is a lag or, if its lag is 0, a wave: sin 2π(harmonic · t/season + phase).
TERM = record_type(lag=int, season=float, harmonic=int, phase=float)

_NEAR_LAGS, _LINEAR_LAGS, _CANDIDATE_LAGS = 8, 12, 32
_HARMONICS = 4


class Design(NamedTuple):
    """The terms, most important first, and how many of them each kind of model starts with."""

    terms: Records
    essential: int
    usual: int
    linear: int


def choose_terms(lags: Sequence[int] | None, seasons: Sequence[float]) -> Design:
    """With `lags=None`, offer recent and seasonal lags; those not used at once may prove useful."""
    first_waves, other_waves = (
        _waves(seasons, range(1, 2)),
        _waves(seasons, range(2, _HARMONICS + 1)),
    )
    if lags is None:
        seasonal = [math.floor(season) + extra for season in seasons for extra in (0, 1)]
        tiers = [
            _lags([1, 2, *seasonal]) + first_waves,
            _lags(range(3, _NEAR_LAGS + 1)),
            _lags(range(3, _LINEAR_LAGS + 1)) + other_waves,
            _lags(range(3, _CANDIDATE_LAGS + 1)),
        ]
    else:
        tiers = [_lags(lags[:2]) + first_waves, _lags(lags), other_waves, []]
    terms: dict[tuple[int, float, int, float], None] = {}
    counts = []
    for tier in tiers:
        terms |= dict.fromkeys(tier)
        counts.append(len(terms))
    return Design(np.array(list(terms), TERM), *counts[:3])


def term_names(terms: Records) -> list[str]:
    """Saved models know their terms by these names."""
    return [
        f"lag {lag}" if lag else f"{'cos' if phase else 'sin'} {harmonic}/{season!r}"
        for lag, season, harmonic, phase in terms.tolist()
    ]


def _lags(lags: Sequence[int]) -> list[tuple[int, float, int, float]]:
    return [(lag, 0.0, 0, 0.0) for lag in lags]


def _waves(seasons: Sequence[float], harmonics: range) -> list[tuple[int, float, int, float]]:
    # At two steps a cycle the sine vanishes, and faster waves only repeat slower ones.
    return [
        (0, season, harmonic, phase)
        for season in seasons
        for harmonic in harmonics
        for phase in (0.25, 0.0)
        if 2 * harmonic < season or (2 * harmonic == season and phase)
    ]


@kernel
def value_at(ring: Floats, step: int) -> float:
    """The series at a step that the ring still holds, or NaN before its start."""
    return ring[step % len(ring)] if step >= 0 else math.nan


@kernel
def between(ring: Floats, step: float) -> float:
    """The series at a fractional step, by linear interpolation."""
    below = math.floor(step)
    if step == below:
        return value_at(ring, below)
    return value_at(ring, below) + (step - below) * (
        value_at(ring, below + 1) - value_at(ring, below)
    )


@kernel
def fill_terms(terms: Records, ring: Floats, step: int, values: Floats) -> None:
    for i in range(len(terms)):
        term = terms[i]
        if term.lag:
            values[i] = value_at(ring, step - term.lag)
        else:
            cycles = term.harmonic * (step % term.season) / term.season + term.phase
            values[i] = math.sin(2.0 * math.pi * cycles)
