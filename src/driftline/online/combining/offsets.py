"""Kin: errors that come back with the same value of a feature, as they do for an identifier.

A network reads a store's number or an hour's code as a quantity, and cannot give each value an
offset of its own. This stage keeps the recent errors at each value of the first features, and
regresses on them as `echo` does on lags. Features that never repeat a value cost it nothing.
"""

import math

from driftline.numerics.arrays import Floats, Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.sampling import keyed
from driftline.online.combining import autoregression

MOST_FEATURES = 32
_SLOTS = 256
_WAYS = 4  # slots that a value may take
_RATES = (0.7, 0.1)  # of a quick and a slow running mean
_MEANS = len(_RATES)

KIN = record_type(
    values=_SLOTS,
    used=_SLOTS,  # the count of targets when each slot was last used; 0 if never
    errors=_MEANS * _SLOTS,
    # For each running mean, as for a lag in `echo`:
    sums=_MEANS,
    powers=_MEANS,
    chances=_MEANS,
    coefficients=_MEANS,
)


@kernel
def _find(kin: Record, value: float) -> tuple[int, bool]:
    """The slot that holds a value or else the stalest that could, and whether it holds it."""
    mantissa, exponent = math.frexp(value)
    first = int(keyed.uniform(int(mantissa * 2.0**53), exponent) * _SLOTS)
    stalest = first
    for way in range(_WAYS):
        slot = (first + way) % _SLOTS
        if kin.used[slot] and kin.values[slot] == value:
            return slot, True
        if kin.used[slot] < kin.used[stalest]:
            stalest = slot
    return stalest, False


@kernel
def predict(kins: Records, features: Floats) -> float:
    """The standardised error expected of a row."""
    expected = 0.0
    for feature in range(len(kins)):
        kin = kins[feature]
        if (kin.coefficients[0] or kin.coefficients[1]) and not math.isnan(features[feature]):
            slot, found = _find(kin, features[feature])
            for mean in range(_MEANS * found):
                expected += kin.coefficients[mean] * kin.errors[_MEANS * slot + mean]
    return expected


@kernel
def _refit(kin: Record, mean: int, past: float, left: float) -> None:
    kin.sums[mean] = (
        autoregression.KEEP * kin.sums[mean] + (left + kin.coefficients[mean] * past) * past
    )
    kin.powers[mean] = autoregression.KEEP * kin.powers[mean] + past * past
    kin.chances[mean] = autoregression.KEEP**2 * kin.chances[mean] + (left * past) ** 2
    if kin.chances[mean] > 0.0:
        kin.coefficients[mean] = autoregression.garrote(
            kin.sums[mean], kin.powers[mean], kin.chances[mean]
        )


@kernel
def learn(kins: Records, features: Floats, error: float, left: float, count: int) -> None:
    """Take in the `count`-th target's error, of which `left` was not expected."""
    for feature in range(len(kins)):
        kin, value = kins[feature], features[feature]
        if math.isnan(value):
            continue
        slot, found = _find(kin, value)
        kin.values[slot], kin.used[slot] = value, count
        for mean in range(_MEANS):
            past = kin.errors[_MEANS * slot + mean] if found else 0.0
            if found:
                _refit(kin, mean, past, left)
            kin.errors[_MEANS * slot + mean] = past + _RATES[mean] * (error - past)
