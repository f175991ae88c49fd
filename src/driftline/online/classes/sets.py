"""Prediction sets: the likeliest class, and each other whose probability reaches a threshold.

The threshold falls after a miss and rises a little after a hit, so the share of misses keeps to
its level on any stream, whatever drifts (Gibbs and Candès 2021). One is tracked for each of a few
levels, and the rest lie between them.
"""

import math

import numpy as np

from driftline.numerics.arrays import Floats, Record
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip

_MISS_RATES = np.array([0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.001])
LOG_RANGE = (-14.0, math.log(0.5))  # Only the likeliest class can lie above a half.
_STEP = 0.04


def new_log_thresholds() -> Floats:
    return np.log(0.5 * _MISS_RATES)


@kernel
def threshold(log_thresholds: Floats, level: float) -> float:
    """It falls as the level rises, so that a surer set holds a less sure one."""
    wanted, rate, value = math.log(1.0 - level), math.log(_MISS_RATES[0]), log_thresholds[0]
    for i in range(1, len(_MISS_RATES)):
        next_rate, next_value = math.log(_MISS_RATES[i]), min(value, log_thresholds[i])
        if wanted >= next_rate:
            share = max(0.0, (rate - wanted) / (rate - next_rate))
            return math.exp(value + share * (next_value - value))
        rate, value = next_rate, next_value
    return math.exp(value + wanted - rate)


@kernel
def learn(log_thresholds: Floats, pending: Record, label: int) -> None:
    """A class that was not yet known is in no set."""
    reached = -math.inf
    if label < pending.classes:
        own, is_first = pending.probabilities[label], True
        for other in range(int(pending.classes)):
            chance = pending.probabilities[other]
            is_first = is_first and (chance < own or (chance == own and other >= label))
        reached = 0.0 if is_first else math.log(own)
    for i in range(len(_MISS_RATES)):
        rate, missed = _MISS_RATES[i], reached < log_thresholds[i]
        step = _STEP * (rate - missed) / math.sqrt(rate * (1.0 - rate))
        log_thresholds[i] = clip(log_thresholds[i] + step, LOG_RANGE[0], LOG_RANGE[1])
