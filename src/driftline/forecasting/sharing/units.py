"""Where a series' effects add up: in logs, unless it has been negative."""

from typing import NamedTuple, Self

import numpy as np

from driftline.numerics.arrays import Floats

_LEAST_SHIFT, _SHIFT_A_ZERO = 0.1, 4.0  # means
_WILD = 10.0  # times the distance between the first and the last decile
_LARGEST_EFFECT = 10.0  # in logs


class Units(NamedTuple):
    """Zeros are lifted by a `shift`, and the `gain` gives the effects their size back."""

    multiplies: bool
    shift: float = 0.0
    gain: float = 1.0

    @classmethod
    def of(cls, values: Floats, *, multiplies: bool) -> Self:
        known = values[~np.isnan(values)]
        if not multiplies or known.min() > 0:
            return cls(multiplies)
        share = max(_LEAST_SHIFT, _SHIFT_A_ZERO * float(np.mean(known == 0)))
        return cls(multiplies, share * float(known.mean()), 1.0 + share)

    def additive(self, values: Floats) -> Floats:
        sums = self.gain * np.log(values + self.shift) if self.multiplies else values
        low, high = np.nanquantile(sums, (0.1, 0.9))
        reach = _WILD * (high - low) or np.inf
        return sums.clip(low - reach, high + reach) - 0.5 * (low + high)

    def without(self, values: Floats, effects: Floats) -> Floats:
        if not self.multiplies:
            return values - effects
        return (values + self.shift) / self._factors(effects)

    def restored(self, rest: Floats, effects: Floats) -> Floats:
        """The inverse of `without`."""
        if not self.multiplies:
            return rest + effects
        return rest * self._factors(effects) - self.shift

    def _factors(self, effects: Floats) -> Floats:
        return np.exp((effects / self.gain).clip(-_LARGEST_EFFECT, _LARGEST_EFFECT))
