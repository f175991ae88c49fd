"""A series as effects on a `Design`, plus a random walk, a drift and noise. All of it is exact.

The cosine transform makes a random walk's steps and the noise independent at once. The unknown
level is its first term, which is left out, and the unknown scale is integrated out.
"""

from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.special import logsumexp

from driftline.numerics.arrays import Floats

# The variance of the walk's step over that of the noise.
WALKS = (0.003, 0.05, 0.7)
DRIFT = 0.01  # and that of the drift


class Posterior(NamedTuple):
    log_evidence: float
    mean: Floats
    covariance: Floats


class Regression:
    """Steps without a value are closed up."""

    def __init__(self, loads: Floats, values: Floats) -> None:
        known = np.flatnonzero(~np.isnan(values))
        columns = np.column_stack([loads[known], values[known], known])
        waves = dct(columns, axis=0, norm="ortho")[1:]
        self._count = len(waves)
        walk = 0.25 / np.sin(0.5 * np.pi * np.arange(1, len(known)) / len(known)) ** 2
        grams, sizes = [], []
        for step in WALKS:
            variances = 1.0 + step * walk
            gram = waves.T @ (waves / variances[:, None])
            trend, gain = gram[-1, :-1], 1.0 + DRIFT * gram[-1, -1]
            grams.append(gram[:-1, :-1] - DRIFT / gain * np.outer(trend, trend))
            sizes.append(np.log(variances).sum() + np.log(gain))
        self._grams, self._log_sizes = np.array(grams), np.array(sizes)

    def posterior(
        self, means: Floats, log_priors: Floats, root: Floats, sizes: tuple[float, ...]
    ) -> Posterior:
        """The effects lie around one of the `means`, off by `root` × normals × one of the `sizes`
        × the noise's scale."""
        xx, xy, yy = self._grams[:, :-1, :-1], self._grams[:, -1:, :-1], self._grams[:, -1:, -1]
        strengths, turns = np.linalg.eigh(root.T @ xx @ root)
        axes, variances = root @ turns, np.square(sizes)[:, None]
        # From here on the axes are the walk, the size, the mean and the effect.
        gains = 1.0 + variances * strengths.clip(0.0)[:, None]
        shrunk, left = variances / gains, xy - means @ xx
        pulls = left @ axes
        squares = (yy - (means * (xy + left)).sum(axis=2))[:, None] - shrunk @ (pulls**2).mT
        squares = squares.clip(1e-12 * yy.max() + 1e-300)
        logs = log_priors - 0.5 * self._count * np.log(squares)
        logs -= 0.5 * (self._log_sizes[:, None] + np.log(gains).sum(axis=2))[:, :, None]
        total = float(logsumexp(logs))
        weights = np.exp(logs - total)
        each = means + (shrunk[:, :, None] * pulls[:, None]) @ axes.mT[:, None]
        each = each.reshape(weights.size, len(root))
        mean = weights.ravel() @ each
        noises = (weights * squares).sum(axis=2, keepdims=True) / max(self._count - 2, 1)
        within = (axes * (noises * shrunk).sum(axis=1)[:, None]) @ axes.mT
        between = (each - mean).T @ ((each - mean) * weights.reshape(-1, 1))
        return Posterior(total - np.log(len(sizes)), mean, within.sum(axis=0) + between)


def root_of(covariance: Floats) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(variances.clip(0.0))
