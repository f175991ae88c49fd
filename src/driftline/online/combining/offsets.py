"""Per-value offsets: errors that come back with one value of a feature, such as an identifier.

A network reads a store's number or an hour's code as a quantity, and cannot give each value an
offset of its own. This stage keeps the recent errors at each value of the first features, and
regresses on them as `autoregression` does on lags. Features that never repeat cost nothing.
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

OFFSETS = record_type(
    values=_SLOTS,
    used=_SLOTS,  # the count of targets when each slot was last used; 0 if never
    errors=_MEANS * _SLOTS,
    # For each running mean, as for a lag in `autoregression`:
    sums=_MEANS,
    powers=_MEANS,
    chances=_MEANS,
    coefficients=_MEANS,
)


@kernel
def _find(table: Record, value: float) -> tuple[int, bool]:
    """The slot that holds a value or else the stalest that could, and whether it holds it."""
    mantissa, exponent = math.frexp(value)
    first = int(keyed.uniform(int(mantissa * 2.0**53), exponent) * _SLOTS)
    stalest = first
    for way in range(_WAYS):
        slot = (first + way) % _SLOTS
        if table.used[slot] and table.values[slot] == value:
            return slot, True
        if table.used[slot] < table.used[stalest]:
            stalest = slot
    return stalest, False


@kernel
def predict(tables: Records, features: Floats) -> float:
    """The standardised error expected of a row."""
    expected = 0.0
    for feature in range(len(tables)):
        table = tables[feature]
        if (table.coefficients[0] or table.coefficients[1]) and not math.isnan(features[feature]):
            slot, found = _find(table, features[feature])
            for mean in range(_MEANS * found):
                expected += table.coefficients[mean] * table.errors[_MEANS * slot + mean]
    return expected


@kernel
def _refit(table: Record, mean: int, past: float, left: float) -> None:
    table.sums[mean] = (
        autoregression.KEEP * table.sums[mean] + (left + table.coefficients[mean] * past) * past
    )
    table.powers[mean] = autoregression.KEEP * table.powers[mean] + past * past
    table.chances[mean] = autoregression.KEEP**2 * table.chances[mean] + (left * past) ** 2
    if table.chances[mean] > 0.0:
        table.coefficients[mean] = autoregression.garrote(
            table.sums[mean], table.powers[mean], table.chances[mean]
        )


@kernel
def learn(tables: Records, features: Floats, error: float, left: float, count: int) -> None:
    """Take in the `count`-th target's error, of which `left` was not expected."""
    for feature in range(len(tables)):
        table, value = tables[feature], features[feature]
        if math.isnan(value):
            continue
        slot, found = _find(table, value)
        table.values[slot], table.used[slot] = value, count
        for mean in range(_MEANS):
            past = table.errors[_MEANS * slot + mean] if found else 0.0
            if found:
                _refit(table, mean, past, left)
            table.errors[_MEANS * slot + mean] = past + _RATES[mean] * (error - past)
