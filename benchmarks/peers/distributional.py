"""Online distributional regression, from the package ondil, with a Student's t."""

import numpy as np
import pandas as pd
from ondil.distributions import StudentT
from ondil.estimators import OnlineDistributionalRegression
from scipy import stats

from peers.laws import QUANTILES, Scores, point_scores, quantile_scores
from peers.task import Task

_BLOCK = 25


def _independent(inputs: np.ndarray) -> list[int]:
    """Ordinary least squares needs inputs of full rank."""
    kept: list[int] = []
    for column in range(inputs.shape[1]):
        trial = np.column_stack([np.ones(len(inputs)), inputs[:, [*kept, column]]])
        if np.linalg.svd(trial, compute_uv=False)[-1] > 0.05:
            kept.append(column)
    return kept


def score_ondil(task: Task) -> Scores:
    """The scale follows the target's level and recent changes. The better of two laws is kept."""
    moves = pd.Series(np.abs(task.scaled[task.labelled]))
    recent = [np.r_[1, moves.ewm(halflife=h).mean()][task.known] for h in (3, 30)]
    early = task.last[: task.first_scored]
    spread = [*np.log(np.array(recent) + 0.01), (task.last - early.mean()) / early.std()]
    begin = max(task.first_scored // 2, 90)
    kept = _independent(task.inputs[3:begin])
    x = np.column_stack([task.inputs[:, kept], *spread])
    equation = {0: np.arange(len(kept)), 1: len(kept) + np.arange(3), 2: "intercept"}
    model = OnlineDistributionalRegression(StudentT(), equation, forget=0.001, scale_inputs=False)
    model.fit(x[3:begin], task.scaled[3:begin])
    law = np.tile([0.0, 1.0, 5.0], (task.rows, 1))
    for block in (slice(row, row + _BLOCK) for row in range(begin, task.rows, _BLOCK)):
        law[block] = model.predict_distribution_parameters(x[block])
        model.update(x[block], task.scaled[block])
    mean, scale = task.base + task.unit * law[:, 0], task.unit * law[:, 1]
    quantiles = mean[:, None] + scale[:, None] * stats.t.ppf(QUANTILES, law[:, 2:])
    own = quantile_scores(task, mean, quantiles)
    return min(own, point_scores(task, mean), key=lambda scores: scores["crps"])
