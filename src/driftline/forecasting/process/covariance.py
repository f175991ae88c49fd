"""How two steps covary: a sum of terms, each a shape in their lag times a likeness of inputs.

The shapes and the likenesses are fixed, and only the terms' variances are fitted. Rasmussen and
Williams, *Gaussian Processes for Machine Learning*, chapters 4 and 5, describe the parts.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from driftline.numerics.arrays import Floats, Integers

_LEVEL_VARIANCE = 4.0  # The values have a variance of 1.
_JITTER = 1e-7  # of a step's variance
_FIRST_VARIANCE, _VARIANCE_RANGE = 0.05, (1e-9, 100.0)
_ROUNDS = 8  # Stopping so early also keeps the variances from fitting noise.
_PASSING, _LASTING = 20.0, 300.0  # steps for which an input's effect holds
_FEWEST_CYCLES = 1.2


class Covariance:
    """`steps` is how many the process is fitted on, and `width` the number of inputs."""

    def __init__(self, seasons: Sequence[float], width: int, steps: int) -> None:
        self._seasons = [season for season in seasons if _FEWEST_CYCLES * season <= steps]
        self._width = width
        self._variances = [np.full(len(own), _FIRST_VARIANCE) for own in self._shapes(np.zeros(1))]

    def by_lag(self, lags: Integers) -> Floats:
        """A row for each likeness, with the covariance of steps that are wholly alike in it."""
        terms = zip(self._variances, self._shapes(lags), strict=True)
        tables = np.array([variances @ shapes for variances, shapes in terms])
        tables[0] += _LEVEL_VARIANCE
        return tables

    def fit(self, steps: Integers, inputs: Floats, values: Floats) -> None:
        """Raise the marginal likelihood, by the fixed point at which its gradient vanishes."""
        rows, columns = np.tril_indices(len(steps))
        lags, every_lag = steps[rows] - steps[columns], np.arange(np.ptp(steps) + 1)
        alike = list(likenesses(inputs[:, rows], inputs[:, columns]))
        shapes, lower = self._shapes(every_lag), np.zeros((len(steps), len(steps)))
        for _ in range(_ROUNDS):
            terms = zip(self.by_lag(every_lag), alike, strict=True)
            lower[rows, columns] = sum(table[lags] * likeness for table, likeness in terms)
            factor = cho_factor(jittered(lower), lower=True)
            solved, inverse = cho_solve(factor, values), cho_solve(factor, np.eye(len(steps)))
            pairs = np.array([solved[rows] * solved[columns], inverse[rows, columns]])
            pairs *= 1 + (lags > 0)
            for variances, own, likeness in zip(self._variances, shapes, alike, strict=True):
                found, expected = (own @ np.bincount(lags, each * likeness) for each in pairs)
                variances *= np.maximum(found, 0.0) / np.maximum(expected, 1e-12)
                variances.clip(*_VARIANCE_RANGE, out=variances)

    def _shapes(self, lags: np.ndarray) -> list[Floats]:
        """For each of the `likenesses`, a row for each of its terms."""
        alone = [lags == 0, np.exp(-lags / 3), np.exp(-lags / 30)]
        alone += [_smooth(lags / steps) for steps in (4, 20, 200)]
        always, lasting = np.ones(len(lags)), _smooth(lags / _LASTING)
        together = [always]
        if self._seasons:
            first, *longer = self._seasons
            cycles, apart = lags / first, _chord(lags / first)
            same_phase = _smooth(apart / 0.5)
            together.append(same_phase)
            alone += [
                _smooth(apart / 1.5) * _smooth(cycles / 1.5),
                _smooth(apart / 0.4) * _smooth(cycles / 2),
                same_phase * _smooth(cycles / 30),
                np.exp(-apart / 0.2) * _smooth(cycles / 30),
            ]
            for season in longer:
                same_cycle = _smooth(_chord(lags / season) * season / first / 4)
                alone += [same_cycle * _smooth(lags / season / 10), same_cycle * same_phase]
        each_input = [[always, _smooth(lags / _PASSING)], [lasting]] * self._width
        return [np.array(own) for own in (alone, *each_input, together, [lasting])]


def likenesses(left: Floats, right: Floats) -> Iterator[Floats]:
    """Of inputs that lie along the first axis, and whose other axes broadcast.

    First time alone, then each input as a line and as a curve, then all together, widely and near.
    """
    distance = np.zeros(np.broadcast_shapes(left.shape, right.shape)[1:])
    yield distance + 1.0
    for one, other in zip(left, right, strict=True):
        squares = (one - other) ** 2
        distance += squares / len(left)
        yield one * other
        yield np.exp(-0.5 * squares)
    yield (widely := np.exp(-0.25 * distance))
    yield widely**2


def between(tables: Floats, lags: Integers | slice, left: Floats, right: Floats) -> Floats:
    """The covariances of steps with the inputs `left` and `right`, from those `by_lag`."""
    terms = zip(tables, likenesses(left, right), strict=True)
    return np.asarray(sum(table[lags] * likeness for table, likeness in terms))


def jittered(covariances: Floats) -> Floats:
    """Rounding could otherwise leave a series without noise a negative variance."""
    return covariances + np.diag(_JITTER * covariances.diagonal())


def _smooth(distances: Floats) -> Floats:
    """Matérn's correlation of order 3/2."""
    scaled = 3**0.5 * distances
    return (1.0 + scaled) * np.exp(-scaled)


def _chord(turns: Floats) -> Floats:
    return 2.0 * np.abs(np.sin(np.pi * turns))
