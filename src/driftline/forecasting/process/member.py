"""The Gaussian process as a member of the blend.

It holds the Cholesky factor of its window's covariances, which gains a row for each value. That
row times the earlier innovations is the value's prediction, and the sum up to any origin is its
forecast from there. So one triangular solve rehearses all the lanes.
"""

import numpy as np
from scipy.linalg import blas, cholesky, solve_triangular

from driftline.forecasting.basis import Basis
from driftline.forecasting.member import INNER, LANE_LENGTHS, MEDIAN, OUTER, student_scores
from driftline.forecasting.process.covariance import Covariance, between, jittered
from driftline.forecasting.survey import Survey
from driftline.numerics.arrays import Floats, Integers
from driftline.numerics.laws.tabulated import NORMAL_SCORES

FITTED_STEPS, FEWEST_VALUES = 512, 100
_MOST_INPUTS = 6
# The window grows by a block, and then drops its oldest, as a step costs its length squared.
_KEPT, _BLOCK = 448, 192
_BEND = 1.5  # mean deviations, beyond which values count by their log
_LEAST_VARIANCE = 1e-7  # of a step's own
_DISCOUNTS = 0.99 ** np.arange(_KEPT + _BLOCK + 1)[::-1]
_FREEDOM, _WIDTH = 6.0, 0.85
_SCORES = _WIDTH * student_scores(NORMAL_SCORES, _FREEDOM)
_LANE_SCORES = _WIDTH * student_scores(np.array([[0.0, 0.674, -0.674, 1.645, -1.645]]).T, _FREEDOM)


class Process:
    """It is fitted on the last of `values`, and then learns from `first_step` as the others do."""

    def __init__(
        self, survey: Survey, basis: Basis, first_step: int, values: Floats, inputs: Floats
    ) -> None:
        self._survey, self._columns = survey, basis.columns[:_MOST_INPUTS]
        steps = np.flatnonzero(~np.isnan(values[-FITTED_STEPS:]))
        values, inputs = values[-FITTED_STEPS:][steps], inputs[-FITTED_STEPS:][steps]
        standard = survey.standard(inputs)[:, self._columns]
        self._usual, self._input_scales = standard.mean(axis=0), standard.std(axis=0).clip(1.0)
        self._centre = float(np.median(values))
        self._spread = _BEND * float(np.abs(values - self._centre).mean())
        bent = np.arcsinh((values - self._centre) / self._spread)
        self._unit, self._knee = float(bent.std()), float(np.abs(bent).max())
        self._covariance = Covariance(basis.seasons, len(self._columns), int(np.ptp(steps)))
        self._covariance.fit(steps, self._standard(inputs), bent / self._unit)
        self._tables = self._covariance.by_lag(np.arange(_KEPT + _BLOCK + 1))
        self._step, self._first = first_step, -1  # the next step, and the factor's first
        # The known values of the window, and as many innovations as the factor has rows.
        self._steps, self._values = np.empty(0, np.int64), np.empty(0)
        self._inputs, self._innovations = np.empty((len(self._columns), 0)), np.empty(0)
        self._factor = np.empty((_KEPT + _BLOCK) * (_KEPT + _BLOCK + 1) // 2)  # row after row

    def learn(self, values: Floats, inputs: Floats, rehearsed: Floats) -> None:
        known, start = np.flatnonzero(~np.isnan(values)), self._step
        bent = np.arcsinh((values[known] - self._centre) / self._spread) / self._unit
        self._steps = np.append(self._steps, start + known)
        self._values = np.append(self._values, bent)
        self._inputs = np.hstack([self._inputs, self._standard(inputs[known])])
        resting = len(values) - len(rehearsed)
        for row in known[known >= resting].tolist():
            self._catch_up(start + row)
            self._describe(start + row, self._add_row(), rehearsed[row - resting])
        self._step += len(values)
        self._catch_up(self._step)

    def quantiles(self, inputs: Floats) -> Floats:
        ahead, steps = self._standard(inputs), self._step + np.arange(len(inputs))
        factor, tables = self._square_factor(), []
        for start in range(0, len(steps), _BLOCK):
            own, lags = ahead[:, start : start + _BLOCK], steps[start : start + _BLOCK, None]
            shared = self._between(lags - self._steps, own[:, :, None], self._inputs[:, None])
            rows = solve_triangular(factor, shared.T, lower=True)
            variances = between(self._tables, slice(1), own, own)
            left = np.maximum(variances - (rows**2).sum(axis=0), _LEAST_VARIANCE * variances)
            scales = np.sqrt(left * self._squared_scale(len(factor)))
            tables.append((self._innovations @ rows)[:, None] + np.outer(scales, _SCORES))
        return self._undo(np.vstack(tables))

    def paths(self, inputs: Floats, count: int, seed: int) -> Floats:
        """A block at a time, each given the window before it, of values or of its own draws."""
        generator, known = np.random.default_rng(seed), len(self._steps)
        steps = np.append(self._steps, self._step + np.arange(len(inputs)))
        every = np.hstack([self._inputs, self._standard(inputs)])
        paths = np.empty((len(steps), count))
        paths[:known] = self._values[:, None]
        scales = np.sqrt(self._squared_scale(known) * (_FREEDOM - 2.0))
        scales /= np.sqrt(generator.chisquare(_FREEDOM, count))
        for start in range(known, len(steps), _BLOCK):
            first, end = max(start - _KEPT - _BLOCK, 0), start + _BLOCK
            factor, given = self._factorised(steps[first:end], every[:, first:end]), start - first
            past = solve_triangular(factor[:given, :given], paths[first:start], lower=True)
            draws = scales * generator.standard_normal((len(factor) - given, count))
            paths[start:end] = factor[given:] @ np.vstack([past, draws])
        return self._undo(paths[known:].T)

    def _catch_up(self, step: int) -> None:
        """Let the factor hold the window's values before `step`, whatever it held so far."""
        first = step // _BLOCK * _BLOCK - _KEPT
        if first != self._first:
            kept = self._steps >= first
            self._first, self._steps, self._values = first, self._steps[kept], self._values[kept]
            self._inputs = self._inputs[:, kept]
            old = int(np.searchsorted(self._steps, first + _KEPT))
            factor = self._factorised(self._steps[:old], self._inputs[:, :old])
            self._factor[: old * (old + 1) // 2] = factor[np.tri(old, dtype=bool)]
            self._innovations = solve_triangular(factor, self._values[:old], lower=True)
        for _ in range(len(self._innovations), np.searchsorted(self._steps, step)):
            self._add_row()

    def _add_row(self) -> Floats:
        count = len(self._innovations)
        lags, inputs = self._steps[count] - self._steps[: count + 1], self._inputs[:, : count + 1]
        row = between(self._tables, lags, inputs[:, -1:], inputs)
        if count:
            row[:-1] = blas.dtpsv(count, self._factor, row[:-1], trans=1)
        row[-1] = np.sqrt(max(row[-1] - row[:-1] @ row[:-1], _LEAST_VARIANCE * row[-1]))
        self._factor[count * (count + 1) // 2 :][: count + 1] = row
        innovation = (self._values[count] - row[:-1] @ self._innovations) / row[-1]
        self._innovations = np.append(self._innovations, innovation)
        return row

    def _describe(self, step: int, row: Floats, said: Floats) -> None:
        known = np.searchsorted(self._steps[: len(row)], step - step % np.array(LANE_LENGTHS))
        means = np.append(0.0, np.cumsum(row[:-1] * self._innovations[:-1]))[known]
        variances = np.cumsum(row[::-1] ** 2)[::-1][known]
        variances *= [self._squared_scale(count) for count in known.tolist()]
        medians, *ends = self._undo(means + _LANE_SCORES * np.sqrt(variances))
        said[:, MEDIAN] = medians
        said[:, INNER], said[:, OUTER] = (ends[0] - ends[1]) / 2, (ends[2] - ends[3]) / 2

    def _squared_scale(self, count: int) -> float:
        """A discounted mean of the first innovations' squares, which starts at 1."""
        weights = _DISCOUNTS[len(_DISCOUNTS) - count :]
        return float((1.0 + weights @ self._innovations[:count] ** 2) / (1.0 + weights.sum()))

    def _between(self, lags: Integers, left: Floats, right: Floats) -> Floats:
        least = lags.min(initial=lags.max(initial=0))
        tables = self._covariance.by_lag(np.arange(least, lags.max(initial=0) + 1))
        return between(tables, lags - least, left, right)

    def _factorised(self, steps: Integers, inputs: Floats) -> Floats:
        covariances = self._between(
            abs(steps[:, None] - steps), inputs[:, :, None], inputs[:, None]
        )
        return cholesky(jittered(covariances), lower=True)

    def _square_factor(self) -> Floats:
        count = len(self._innovations)
        factor = np.zeros((count, count))
        factor[np.tri(count, dtype=bool)] = self._factor[: count * (count + 1) // 2]
        return factor

    def _standard(self, inputs: Floats) -> Floats:
        standard = self._survey.standard(inputs)[:, self._columns]
        return np.ascontiguousarray(((standard - self._usual) / self._input_scales).T)

    def _undo(self, values: Floats) -> Floats:
        """Beyond the farthest value that was fitted, the exponential goes on as a line."""
        bent = self._unit * values
        within = bent.clip(-self._knee, self._knee)
        return self._centre + self._spread * (np.sinh(within) + np.cosh(within) * (bent - within))


def suits(survey: Survey, basis: Basis, values: Floats) -> bool:
    """Flags alone cannot bend, and the process needs recent values that vary."""
    recent = values[-FITTED_STEPS:]
    recent = recent[~np.isnan(recent)]
    has_numbers = not set(basis.columns[:_MOST_INPUTS].tolist()) <= set(survey.flags)
    return has_numbers and len(recent) >= FEWEST_VALUES and bool(np.ptp(recent))
