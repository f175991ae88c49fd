"""Fixed-lag smoothing: a row's state, as the particles' ancestors held it, some rows later."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from driftline.numerics.arrays import Floats, Integers
from driftline.numerics.sampling.lanes import Singles
from driftline.smc.particles import FIRST_WEIGHT, LOG_DRIFT_PRECISION, LOG_NOISE_PRECISION

MAX_HELD = 2 * 10**8  # Numbers, of all the rows within the lag.


@dataclass(frozen=True, repr=False, eq=False)
class Smoothed:
    """Each row's state, given the targets up to `lag` rows after it. Arrays have one entry a row.

    Attributes
    ----------
    mean, std
        Of the model's output f(x; w) at the row's features, without the noise.
    parameters, parameters_std
        The same of w, with a column for each of its entries.
    noise_precision, drift_precision
        The geometric means of β and γ.
    effective_size
        How many particles the estimate is worth, once those with one ancestor count as one. Near
        1 the lag is too long for the number of particles, and the deviations are too small.
    """

    mean: Floats
    std: Floats
    parameters: Floats
    parameters_std: Floats
    noise_precision: Floats
    drift_precision: Floats
    effective_size: Floats
    lag: int

    def __repr__(self) -> str:
        size = np.median(self.effective_size) if len(self.mean) else 0
        return (
            f"Smoothed({len(self.mean):,} rows, lag={self.lag}, median effective size {size:.3g})"
        )


class FixedLag:
    """Takes the filter's weighted particles row by row, and holds those of the last `lag` rows."""

    def __init__(self, lag: int) -> None:
        self._lag = lag
        self._held: deque[tuple[Floats, Singles]] = deque()
        # For each row held, the place there of each present particle's ancestor.
        self._lineages: deque[Integers] = deque()
        self._weights, self._ancestors = np.empty(0), np.empty(0, np.int64)
        self._lines: list[tuple[Floats, Floats, float]] = []

    def add(
        self, outputs: Floats, particles: Singles, weights: Floats, ancestors: Integers
    ) -> None:
        """`ancestors` are the particles from which the next row's will descend."""
        self._lineages = deque(lineage[self._ancestors] for lineage in self._lineages)
        self._lineages.append(np.arange(len(weights)))
        self._held.append((outputs.copy(), particles.copy()))
        self._weights, self._ancestors = weights.copy(), ancestors.copy()
        if len(self._held) > self._lag:
            self._release()

    def _release(self) -> None:
        values: Floats = np.vstack(self._held.popleft())
        shares = np.bincount(self._lineages.popleft(), self._weights, len(self._weights))
        mean = values @ shares
        spread = np.sqrt((values - mean[:, None]) ** 2 @ shares)
        self._lines.append((mean, spread, 1 / float(shares @ shares)))

    def finish(self, parameters: int) -> Smoothed:
        """The last rows get what lag there is. A weight is NaN before its feature appears."""
        while self._held:
            self._release()
        means, spreads = np.full((2, len(self._lines), 1 + FIRST_WEIGHT + parameters), np.nan)
        for row, (mean, spread, _) in enumerate(self._lines):
            means[row, : len(mean)], spreads[row, : len(mean)] = mean, spread
        return Smoothed(
            mean=means[:, 0],
            std=spreads[:, 0],
            parameters=means[:, 1 + FIRST_WEIGHT :],
            parameters_std=spreads[:, 1 + FIRST_WEIGHT :],
            noise_precision=np.exp(means[:, 1 + LOG_NOISE_PRECISION]),
            drift_precision=np.exp(means[:, 1 + LOG_DRIFT_PRECISION]),
            effective_size=np.array([size for *_, size in self._lines]),
            lag=self._lag,
        )
