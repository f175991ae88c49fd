"""A mixture of equally weighted Gaussians as an object, with methods on arrays."""

from dataclasses import dataclass

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import entry
from driftline.numerics.laws import mixture


@entry
def _cdfs_and_logpdfs(
    means: Floats, spreads: Floats, values: Floats, scratch: Floats, out: Floats
) -> None:
    for index in range(len(values)):
        out[0, index], out[1, index] = mixture.weigh(means, spreads, values[index], scratch)


@entry
def _quantiles(means: Floats, spreads: Floats, probabilities: Floats, out: Floats) -> None:
    for index in range(len(probabilities)):
        out[index] = mixture.quantile(means, spreads, probabilities[index])


@entry
def _moments(means: Floats, spreads: Floats, lower: float, upper: float) -> tuple[float, float]:
    return mixture.moments(means, spreads, lower, upper)


@dataclass(frozen=True, eq=False)
class MixtureLaw:
    means: Floats
    spreads: Floats

    def cdf(self, values: Floats) -> Floats:
        return self._at(values)[0]

    def quantile(self, probabilities: Floats) -> Floats:
        out = np.empty(len(probabilities))
        _quantiles(self.means, self.spreads, probabilities, out)
        return out

    def logpdf(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), np.nan, self._at(values)[1])

    def moments(self, lower: float, upper: float) -> tuple[float, float]:
        return _moments(self.means, self.spreads, lower, upper)

    def _at(self, values: Floats) -> Floats:
        out = np.empty((2, len(values)))
        _cdfs_and_logpdfs(self.means, self.spreads, values, np.empty_like(self.means), out)
        return out
