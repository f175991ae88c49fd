"""The distribution that a model predicts for one target."""

import math
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from driftline._checks import probability, whole_number
from driftline.numerics.arrays import Floats


class Law(Protocol):
    """A distribution. Its methods take and give 1-D arrays."""

    def cdf(self, values: Floats) -> Floats: ...

    def quantile(self, probabilities: Floats) -> Floats: ...

    def logpdf(self, values: Floats) -> Floats: ...

    def moments(self, lower: float, upper: float) -> tuple[float, float]:
        """The mean and standard deviation when values beyond the bounds are moved onto them."""


class Predictive:
    """One predicted distribution, as `predict_dist_one` and `forecast_dist` return it.

    All its methods describe the same law, and it does not change when the model learns. Under
    `bounds`, the probability that lay beyond a bound lies on it. Methods that take a number also
    take an array.

    Examples
    --------
    >>> import driftline as dl
    >>> model = dl.Regressor(seed=0)
    >>> for day in range(200):
    ...     model.learn_one({"load": day % 7}, 3.0 * (day % 7) + (day * 37 % 11) / 10)
    >>> predicted = model.predict_dist_one({"load": 4})
    >>> lower, upper = predicted.interval(0.9)
    >>> 11 < lower < predicted.mean < upper < 14
    True
    >>> round(predicted.cdf(upper), 6)
    0.95
    """

    def __init__(self, law: Law, bounds: tuple[float, float]) -> None:
        self._law = law
        self._lower, self._upper = bounds

    @cached_property
    def _moments(self) -> tuple[float, float]:
        return self._law.moments(self._lower, self._upper)

    @property
    def mean(self) -> float:
        """The expected value."""
        return self._moments[0]

    @property
    def std(self) -> float:
        """The standard deviation."""
        return self._moments[1]

    def quantile(self, p: ArrayLike) -> Any:
        """The value that the target stays at or below with probability `p`."""
        given = np.asarray(p, dtype=np.float64)
        if not ((given >= 0) & (given <= 1)).all():
            raise ValueError(f"p must lie between 0 and 1, not {p!r}")
        flat = given.flatten()
        values = np.where(flat == 0, -math.inf, math.inf)
        inside = (flat > 0) & (flat < 1)
        values[inside] = self._law.quantile(flat[inside])
        return _shaped(values.clip(self._lower, self._upper), given)

    def interval(self, level: float = 0.9) -> tuple[float, float]:
        """The central interval that holds the target with probability `level`."""
        lower, upper = self.quantile(central(level))
        return float(lower), float(upper)

    def cdf(self, y: ArrayLike) -> Any:
        """The probability that the target is at most `y`."""
        given = np.asarray(y, dtype=np.float64)
        flat = given.flatten()
        values = self._law.cdf(flat)
        values[(flat < self._lower) | (flat == -math.inf)] = 0.0
        values[flat >= self._upper] = 1.0
        values[np.isnan(flat)] = math.nan
        return _shaped(values, given)

    def logpdf(self, y: ArrayLike) -> Any:
        """The log density at `y`; on a bound or for a count, the log of its probability."""
        given = np.asarray(y, dtype=np.float64)
        flat = given.flatten()
        values = self._law.logpdf(flat)
        on_lower, on_upper = flat == self._lower, flat == self._upper
        with np.errstate(divide="ignore", over="ignore"):
            values[on_lower] = np.log(self._law.cdf(flat[on_lower]))
            values[on_upper] = np.log1p(-self._law.cdf(np.nextafter(flat[on_upper], -math.inf)))
        values[(flat < self._lower) | (flat > self._upper) | np.isinf(flat)] = -math.inf
        return _shaped(values, given)

    def sample(self, count: int = 1, *, seed: int | None = None) -> Floats:
        """`count` independent draws."""
        generator = np.random.default_rng(seed)
        return self.quantile(generator.uniform(2.0**-53, 1.0, whole_number("count", count)))

    def __repr__(self) -> str:
        lower, upper = self.interval(0.9)
        return (
            f"Predictive(mean={self.mean:.6g}, std={self.std:.3g}, 90%: {lower:.6g} to {upper:.6g})"
        )


def central(level: float) -> tuple[float, float]:
    """The two probabilities between which the central interval of this level lies."""
    outside = (1.0 - probability("level", level)) / 2.0
    return outside, 1.0 - outside


def _shaped(values: Floats, like: Floats) -> Any:
    return values.reshape(like.shape) if like.ndim else float(values[0])
