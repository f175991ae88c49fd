"""Residual autoregression: errors that come back after a fixed lag, as a missed season's do.

It regresses the standardised error on its own past at every lag up to `LAGS`, by backfitting,
and keeps a coefficient only as far as it stands out from chance (Breiman's garrote).
"""

from driftline.numerics.arrays import Record, record_type
from driftline.numerics.jit import kernel, vector_kernel
from driftline.numerics.vectors import clip, dot

LAGS = 768  # more than a week of quarter hours
AUTOREGRESSION = record_type(
    errors=LAGS,  # by steps before the clock; 0 where there was no target
    sums=LAGS,  # for each lag, Σ (error + the lag's own part) × lagged error
    coefficients=LAGS,
    power=float,  # Σ error²
    chance=float,  # the variance that a sum has by chance
)

KEEP = 0.9995
_THRESHOLD = 10.0  # on the χ² statistic of a lag
_REACH = 3.0


@kernel
def steps_between(earlier: float, later: float) -> int:
    return int(clip(round(later) - round(earlier), 0, LAGS))


@vector_kernel
def predict(lags: Record, ahead: int) -> float:
    """The standardised error expected `ahead` steps after the clock."""
    coefficients, size = lags.coefficients[ahead:], 0.0
    for lag in range(len(coefficients)):
        size += abs(coefficients[lag])
    # Related lags that are refitted at once can overshoot together. The sum must never amplify.
    return dot(coefficients, lags.errors) / max(size, 1.0)


@kernel
def advance(lags: Record, steps: int) -> None:
    for age in range(LAGS - 1, -1, -1):
        lags.errors[age] = lags.errors[age - steps] if age >= steps else 0.0


@kernel
def limited(error: float) -> float:
    return clip(error, -_REACH, _REACH)


@vector_kernel
def garrote(total: float, power: float, chance: float) -> float:
    """The least-squares coefficient total/power, shrunk to 0 as far as chance explains it."""
    bar = _THRESHOLD * chance
    return total / power * (1.0 - bar / max(total * total, bar))


@vector_kernel
def _refit(lags: Record, ahead: int, age: int, left: float) -> None:
    lagged = lags.errors[ahead + age :]
    sums, coefficients = lags.sums[ahead:], lags.coefficients[ahead:]
    # Errors predicted from far back overlap, and so agree by chance more often.
    power, chance = lags.power, lags.chance * max(ahead, 1)
    for lag in range(len(lagged)):
        total = KEEP * sums[lag] + (left + coefficients[lag] * lagged[lag]) * lagged[lag]
        sums[lag], coefficients[lag] = total, garrote(total, power, chance)


@kernel
def learn(lags: Record, ahead: int, age: int, error: float, left: float) -> None:
    """Take in the error of a row `age` steps before the clock, of which `left` was not expected.

    The row was predicted `ahead` steps before its time.
    """
    lags.power = KEEP * lags.power + error * error
    lags.chance = KEEP**2 * lags.chance + (error * left) ** 2
    if lags.chance > 0.0:
        _refit(lags, ahead, age, left)
    if age < LAGS:
        lags.errors[age] = error
