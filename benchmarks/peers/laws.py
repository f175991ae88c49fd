"""Scores of a prediction. A point peer gets the distribution of its own recent errors."""

import lightgbm
import numpy as np
import pandas as pd

from peers.points import TREES
from peers.task import Task

Scores = dict[str, float]

QUANTILES = (np.arange(100) + 0.5) / 100
_WINDOW = 1000
_REFRESH = 20
_HALF_LIVES = (5, 25, 200)


def summarise(task: Task, mean: np.ndarray, crps: np.ndarray, covered: np.ndarray) -> Scores:
    scored = slice(task.first_scored, None)
    errors = (task.target - mean)[scored]
    return {
        "rmse": np.sqrt(np.mean(errors**2)),
        "mae": np.abs(errors).mean(),
        "crps": crps[scored].mean(),
        "coverage90": covered[scored].mean(),
    }


def quantile_scores(task: Task, mean: np.ndarray, quantiles: np.ndarray) -> Scores:
    misses = task.target[:, None] - quantiles
    crps = 2 * (misses * (QUANTILES - (misses < 0))).mean(axis=1)
    lower, upper = quantiles[:, 4:6].mean(axis=1), quantiles[:, 94:96].mean(axis=1)
    return summarise(task, mean, crps, (lower <= task.target) & (task.target <= upper))


def point_scores(task: Task, mean: np.ndarray) -> Scores:
    """With the best of three half-lives for the errors' size, in hindsight."""
    options = (residual_scores(task, mean, _recent_size(task, mean, h)) for h in _HALF_LIVES)
    return min(options, key=lambda scores: scores["crps"])


def _recent_size(task: Task, mean: np.ndarray, half_life: float) -> np.ndarray:
    """The running mean of the absolute errors known at each row, from the first twentieth on."""
    skipped = task.known[task.first_scored // 2]
    sizes = pd.Series(np.abs(task.target - mean)[task.labelled[skipped:]])
    # The floor keeps a calm spell from turning the next residual into a giant.
    sizes = sizes.ewm(halflife=half_life).mean() + 0.05 * sizes.expanding().mean()
    return np.r_[np.full(skipped + 1, np.nan), sizes + 1e-6 * task.unit][task.known]


def learned_size(task: Task, mean: np.ndarray, *experts: np.ndarray) -> np.ndarray:
    """The recent size, times a factor learned from the inputs and the experts' disagreement."""
    fast, size, slow = (_recent_size(task, mean, h) for h in _HALF_LIVES)
    hints = np.column_stack([fast, slow, np.std(experts, axis=0), np.abs(mean - task.last)])
    inputs = np.column_stack([task.inputs, mean, size, hints / size[:, None]])
    ratio, factor = np.clip(np.abs(task.target - mean) / size, 0.01, 10), np.ones(task.rows)
    options = TREES | {"objective": "gamma", "num_leaves": 7, "max_bin": 31, "min_data_in_leaf": 40}
    for past, ahead in task.refits():
        usable = past[np.isfinite(ratio[past])]
        if len(usable) >= 100:
            model = lightgbm.train(options, lightgbm.Dataset(inputs[usable], ratio[usable]), 40)
            factor[ahead] = model.predict(inputs[ahead], num_threads=1)
    return size * factor


def residual_scores(task: Task, mean: np.ndarray, scale: np.ndarray) -> Scores:
    """The exact CRPS of the empirical law of past scaled residuals."""
    skipped = task.known[task.first_scored // 2]
    z = (task.target - mean) / scale
    past, crps, covered = z[task.labelled], np.zeros(task.rows), np.zeros(task.rows, bool)
    for row in range(task.first_scored, task.rows, _REFRESH):
        block, known = slice(row, row + _REFRESH), task.known[row]
        law = np.sort(past[max(skipped + 3, known - _WINDOW) : known]).clip(-100, 100)
        n, sums, rank = len(law), np.r_[0, np.cumsum(law)], np.searchsorted(law, z[block])
        distance = (z[block] * (2 * rank - n) + sums[-1] - 2 * sums[rank]) / n
        crps[block] = scale[block] * (distance - law @ (2 * np.arange(n) + 1 - n) / n**2)
        covered[block] = (0.05 * n <= rank) & (rank <= 0.95 * n)
    return summarise(task, mean, crps, covered)
