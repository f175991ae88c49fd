"""The law that the default model predicts: a warped Student's t at a location and scale."""

import math
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.laws import warped


class CalibratedLaw(NamedTuple):
    location: float
    scale: float
    warp: Floats

    def cdf(self, values: Floats) -> Floats:
        return self._each(warped.CDF, (values - self.location) / self.scale)

    def quantile(self, probabilities: Floats) -> Floats:
        return self.location + self.scale * self._each(warped.QUANTILE, probabilities)

    def logpdf(self, values: Floats) -> Floats:
        standard = (values - self.location) / self.scale
        return self._each(warped.LOG_DENSITY, standard) - math.log(self.scale)

    def moments(self, lower: float, upper: float) -> tuple[float, float]:
        return warped.censored_moments(self.warp, self.location, self.scale, lower, upper)

    def _each(self, function: int, arguments: Floats) -> Floats:
        results = np.empty(len(arguments))
        warped.apply(function, self.warp, arguments, results)
        return results
