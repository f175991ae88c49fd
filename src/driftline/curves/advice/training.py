"""Training on a user's own rows, to see what a plan is worth there."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from driftline.curves.rules import Situation, respond
from driftline.curves.setting import Setting
from driftline.numerics.arrays import Floats, Integers
from driftline.numerics.jit import entry, kernel
from driftline.numerics.sampling.keyed import derive, uniform
from driftline.numerics.vectors import add_multiple, dot

RUNS = 16
MAX_CELLS = 5 * 10**7

_HELD_OUT = 4  # One group in so many.
_FEWEST_GROUPS = 8
_RIDGES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8)
_MOST_WORK = 3e8  # Of one run: steps × inputs × dimension.
_PATIENCE = 10  # Training stops at so many times the planned steps.
_CHECK_RATIO = 1.02
_TRIED_RATES = (0.3, 1.0, 0.1, 3.0, 0.03, 10.0, 0.01)


class Training(NamedTuple):
    """Of the mean error on held-out rows, over `RUNS` runs."""

    steps: float  # Until it first meets the target; infinite if it does not.
    error: float  # After the planned steps; NaN if they are too many.


class _Pool(NamedTuple):
    """The rows to train on, group after group."""

    inputs: Floats
    labels: Floats
    members: Integers  # Rows, which each draw shuffles within their group.
    starts: Integers


class _Batch(NamedTuple):
    rows: Integers
    student: Floats
    teacher: Floats
    responses: Floats


@kernel
def _draw(pool: _Pool, parents: int, key: np.uint64, rows: Integers) -> None:
    """For each parent a group, and different rows of it for as long as it has any."""
    for parent in range(parents):
        group = int(uniform(key, -1 - parent) * (len(pool.starts) - 1))
        members = pool.members[pool.starts[group] : pool.starts[group + 1]]
        for slot in range(parent, len(rows), parents):
            taken = slot // parents % len(members)
            chosen = taken + int(uniform(key, slot) * (len(members) - taken))
            members[taken], members[chosen] = members[chosen], members[taken]
            rows[slot] = members[taken]


@entry
def _train(
    pool: _Pool,
    batch: _Batch,
    rule: int,
    parents: int,
    rate: float,
    kept: float,
    run: int,
    first_step: int,
    last_step: int,
    weights: Floats,
) -> None:
    for step in range(first_step, last_step):
        _draw(pool, parents, derive(run, step), batch.rows)
        length = math.sqrt(dot(weights, weights) / len(weights))
        for slot in range(len(batch.rows)):
            batch.student[slot] = dot(weights, pool.inputs[batch.rows[slot]]) / length
            batch.teacher[slot] = pool.labels[batch.rows[slot]]
        situation = Situation(length, math.nan, math.nan, 0.0, 1.0)
        respond(rule, batch.student, batch.teacher, situation, batch.responses)
        if kept != 1.0:
            for index in range(len(weights)):
                weights[index] *= kept
        for slot in range(len(batch.rows)):
            if batch.responses[slot] != 0.0:
                add_multiple(weights, rate * batch.responses[slot], pool.inputs[batch.rows[slot]])


class LabelledRows:
    """Rows in groups, with labels whose sign is their class. A quarter of the groups is held out.

    Each column is centred and scaled, a missing cell becomes its column's mean, a constant column
    serves as the intercept, and a row has a length of about 1, as in the theory.
    """

    def __init__(self, rows: Floats, labels: Floats, groups: Sequence[Hashable]) -> None:
        places: dict[Hashable, int] = {}
        group = np.array([places.setdefault(name, len(places)) for name in groups], np.int64)
        if len(places) < _FEWEST_GROUPS:
            raise ValueError(
                f"training needs labelled rows in at least {_FEWEST_GROUPS} groups, "
                f"as some are held out, but there are {len(places)}"
            )
        inputs, sizes = _standardised(rows), np.bincount(group)
        by_group = labels[np.unique(group, return_index=True)[1]]
        self.shares_labels = bool(sizes.max() > 1 and np.array_equal(labels, by_group[group]))
        self.usual_group = int(np.median(sizes))
        held = np.random.default_rng(0).permutation(len(places)) % _HELD_OUT == 0
        self._test_inputs, self._test_signs = inputs[held[group]], labels[held[group]] >= 0
        order = np.argsort(group, kind="stable")
        order = order[~held[group[order]]]
        starts = np.append(0, np.cumsum(sizes[~held]))
        self._pool = _Pool(inputs[order], labels[order], np.arange(order.size), starts)

    @property
    def held_out(self) -> int:
        return len(self._test_signs)

    def _error(self, weights: Floats) -> float:
        """The mean over the held-out rows, and over students if there are several."""
        return float(np.mean((weights @ self._test_inputs.T >= 0) != self._test_signs))

    def least_linear_error(self) -> float:
        """The held-out error of logistic regression, at the ridge that suits those rows best."""
        signed = self._pool.inputs * np.where(self._pool.labels >= 0, 1.0, -1.0)[:, None]

        def loss(weights: Floats, ridge: float) -> tuple[float, Floats]:
            margins = signed @ weights
            value = np.logaddexp(0, -margins).mean() + ridge * weights @ weights / 2
            return value, ridge * weights - expit(-margins) @ signed / len(signed)

        weights, errors = np.zeros(signed.shape[1]), []
        for ridge in _RIDGES:
            options = {"maxiter": 200, "gtol": 1e-8}
            weights = minimize(loss, weights, ridge, "L-BFGS-B", jac=True, options=options).x
            errors.append(self._error(weights))
        return min(errors)

    def train(self, setting: Setting, error: float, planned: float, most: float) -> Training:
        """Train with a named rule at a constant rate, for at `most` so many steps."""
        pool, size = self._pool._replace(members=self._pool.members.copy()), setting.batch
        dimension = pool.inputs.shape[1]
        last = max(min(most, _PATIENCE * planned, _MOST_WORK / (size * dimension)), 1)
        checks = np.geomspace(1, last, 2 + int(math.log(last, _CHECK_RATIO))).round()
        students = np.random.default_rng(0).standard_normal((RUNS, dimension))
        students *= setting.start_length / np.sqrt(np.mean(students**2, axis=1, keepdims=True))
        batch = _Batch(np.zeros(size, np.int64), *np.zeros((3, size)))
        kept = 1 - setting.decay / dimension
        learner = setting.rule.code, setting.parents, setting.rate.constant, kept
        done, reached, after_plan = 0, math.inf, math.nan
        for step in np.union1d(checks, min(planned, checks[-1])).astype(int).tolist():
            for run, weights in enumerate(students):
                _train(pool, batch, *learner, run, done, step, weights)  # type: ignore[arg-type]
            if not np.abs(students).max() < 1e150:
                break
            done, now = step, self._error(students)
            reached = min(reached, step) if now <= error else reached
            after_plan = now if step == planned else after_plan
            if reached < math.inf and (step >= planned or planned > last):
                break
        return Training(reached, after_plan)

    def quickest_rate(self, setting: Setting, error: float, most: float) -> tuple[float, float]:
        """Of a few rates, the one that meets the target in the fewest steps, and those steps."""
        best, fewest = math.nan, math.inf
        for rate in _TRIED_RATES:
            steps = self.train(setting.with_rate(rate), error, math.inf, min(most, fewest)).steps
            best, fewest = (rate, steps) if steps < fewest else (best, fewest)
        return best, fewest


def _standardised(rows: Floats) -> Floats:
    rows = rows[:, np.fmax.reduce(rows) > np.fmin.reduce(rows)]
    scaled = np.nan_to_num((rows - np.nanmean(rows, axis=0)) / np.nanstd(rows, axis=0))
    return np.column_stack([scaled, np.ones(len(rows))]) / math.sqrt(rows.shape[1] + 1)


def error_against_teacher(setting: Setting, row_error: float) -> float:
    """The theory's error θ/π at which so many rows' own labels are missed; 0 if at none.

    Even the teacher misses a wrong label, and a copy that has crossed its boundary.
    """
    trust = 1 - 2 * setting.label_noise
    if row_error <= setting.label_noise or not trust * setting.label_similarity:
        return 0.0
    cosine = math.cos(math.pi * (row_error - setting.label_noise) / trust)
    return math.acos(min(cosine / setting.label_similarity, 1.0)) / math.pi
