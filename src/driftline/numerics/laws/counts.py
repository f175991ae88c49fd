"""Laws on 0, 1, 2, … as objects for `Predictive`. Their `logpdf` is the log of a probability."""

from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.jit import entry
from driftline.numerics.laws import negative_binomial

_CDF, _QUANTILE, _LOG_MASS = range(3)


@entry
def _apply(function: int, mixture: Floats, arguments: Floats, results: Floats) -> None:
    for i in range(len(arguments)):
        if function == _CDF:
            results[i] = negative_binomial.mixture_cdf(mixture, arguments[i])
        elif function == _QUANTILE:
            results[i] = negative_binomial.mixture_quantile(mixture, arguments[i])
        else:
            results[i] = negative_binomial.mixture_log_mass(mixture, arguments[i])


@entry
def _moments(mixture: Floats, lower: float, upper: float) -> tuple[float, float]:
    return negative_binomial.censored_moments(mixture, lower, upper)


class NegativeBinomialLaw(NamedTuple):
    mixture: Floats  # (3, laws): weights, means and dispersions

    def cdf(self, values: Floats) -> Floats:
        return self._each(_CDF, values)

    def quantile(self, probabilities: Floats) -> Floats:
        return self._each(_QUANTILE, probabilities)

    def logpdf(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), np.nan, self._each(_LOG_MASS, values))

    def moments(self, lower: float, upper: float) -> tuple[float, float]:
        return _moments(self.mixture, lower, upper)

    def _each(self, function: int, arguments: Floats) -> Floats:
        results = np.empty(len(arguments))
        _apply(function, self.mixture, arguments, results)
        return results


class TabulatedCountLaw(NamedTuple):
    cumulative: Floats  # the distribution function at 0, 1, 2, …, which ends at 1

    def cdf(self, values: Floats) -> Floats:
        places = np.searchsorted(np.arange(len(self.cumulative)), values, side="right")
        return np.append(0.0, self.cumulative)[places]

    def quantile(self, probabilities: Floats) -> Floats:
        return np.searchsorted(self.cumulative, probabilities).astype(float)

    def logpdf(self, values: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            log_masses = np.log(self.cdf(values) - self.cdf(np.nextafter(values, -np.inf)))
        return np.where(np.isnan(values), np.nan, log_masses)

    def moments(self, lower: float, upper: float) -> tuple[float, float]:
        mean, std = TabulatedCountLaws(self.cumulative[None]).moments(lower, upper)[:, 0].tolist()
        return mean, std


class TabulatedCountLaws(NamedTuple):
    """Many laws at once. Arguments have a row for each."""

    cumulative: Floats

    def apart(self) -> list[TabulatedCountLaw]:
        return list(map(TabulatedCountLaw, self.cumulative))

    def quantiles(self, probabilities: Floats) -> Floats:
        return np.array(list(map(np.searchsorted, self.cumulative, probabilities)), float)

    def moments(self, lower: float, upper: float) -> Floats:
        """The means and the standard deviations."""
        masses = np.diff(self.cumulative, prepend=0.0)
        values = np.arange(masses.shape[1], dtype=float).clip(lower, upper)
        means = (masses * values).sum(axis=1)
        return np.array([means, np.sqrt((masses * (values - means[:, None]) ** 2).sum(axis=1))])
