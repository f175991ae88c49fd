"""The peers' point predictions. Each function returns one for every row of a task."""

import lightgbm
import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import nnls

from peers.task import Task

TREES = {"max_bin": 63, "num_threads": 1, "verbose": -1, "force_col_wise": True, "seed": 0}


def last_value(task: Task) -> np.ndarray:
    return task.last


def least_squares(task: Task, forgetting: float) -> np.ndarray:
    """In information form with a small lasting ridge, so that collinear inputs do no harm."""
    inputs = np.column_stack([np.ones(task.rows), task.inputs])
    ridge = np.diag([1e-3] * (inputs.shape[1] - task.flags) + [1.0] * task.flags)
    gram, moment, out = np.zeros_like(ridge), np.zeros(inputs.shape[1]), np.zeros(task.rows)
    for row, ahead in task.steps():
        gram = forgetting * gram + inputs[row][:, None] * inputs[row]
        moment = forgetting * moment + inputs[row] * task.scaled[row]
        out[ahead] = inputs[ahead] @ lapack.dposv(gram + ridge, moment)[1]
    return task.base + task.unit * out


def boosted(task: Task, base: np.ndarray | None) -> np.ndarray:
    """LightGBM, refitted on all the past, on what `base` leaves. Small samples get small leaves."""
    is_new = base is not None and base is not task.last
    inputs = np.column_stack([task.inputs, base]) if is_new else task.inputs
    base = np.zeros(task.rows) if base is None else base
    out = task.last.copy()
    for past, ahead in task.refits():
        if len(past) >= 8:
            options = TREES | {"min_data_in_leaf": int(np.clip(len(past) // 20, 2, 20))}
            data = lightgbm.Dataset(inputs[past], (task.target - base)[past])
            model = lightgbm.train(options, data)
            out[ahead] = base[ahead] + model.predict(inputs[ahead], num_threads=1)
    return out


def boosted_level_or_change(task: Task) -> np.ndarray:
    """Trees for the level or trees for the change, whichever have erred less so far."""
    level, change = boosted(task, None), boosted(task, task.last)
    lead = np.cumsum((np.abs(task.target - level) - np.abs(task.target - change))[task.labelled])
    return np.where(np.r_[0, lead][task.known] < 0, level, change)


def kalman_network(task: Task, process_noise: float) -> np.ndarray:
    """A tanh network with a direct linear term, and a full covariance over about 500 weights."""
    inputs = np.column_stack([np.ones(task.rows), task.inputs])
    width = inputs.shape[1]
    units = int(np.clip(500 // width - 1, 6, 16))
    inner, rng = units * width, np.random.default_rng(0)
    prior = np.r_[np.full(inner, 0.3 / width), np.full(units, 1 / units), np.ones(width)]
    weights = np.r_[rng.normal(0, width**-0.5, inner), rng.normal(0, 0.1, units), np.zeros(width)]
    first, second = weights[:inner].reshape(units, width), weights[inner:-width]
    direct = weights[-width:]
    covariance = np.asfortranarray(np.diag(prior))
    diagonal, drift = np.einsum("ii->i", covariance), process_noise * prior * task.delay
    noise, out = 0.3, np.zeros(task.rows)
    for row, ahead in task.steps():
        x = inputs[row]
        hidden = np.tanh(first @ x)
        gradient = np.r_[np.outer(second * (1 - hidden**2), x).ravel(), hidden, x]
        error = task.scaled[row] - second @ hidden - direct @ x
        diagonal += drift
        spread = blas.dsymv(1.0, covariance, gradient)
        total = gradient @ spread + noise
        # A running estimate of the noise, and a gate on wild errors, as any deployment would have.
        noise += 0.02 * (min(error**2, 25 * total) * (noise / total) ** 0.5 - noise) + 1e-9
        total = max(total, error**2 / 9)
        weights += spread * (error / total)
        blas.dsyr(-1 / total, spread, a=covariance, overwrite_a=True)
        out[ahead] = np.tanh(inputs[ahead] @ first.T) @ second + inputs[ahead] @ direct
    return task.base + task.unit * out


def stack(task: Task, *parts: np.ndarray, forgetting: float = 0.995) -> np.ndarray:
    """Convex weights that minimise the discounted absolute error, by reweighted least squares."""
    experts, count = np.column_stack(parts), len(parts)
    errors = (task.target[:, None] - experts) / task.unit
    gram, weights, size = np.zeros((count, count)), np.full(count, 1 / count), 1.0
    out = task.last.copy()
    for row, ahead in task.steps():
        if row >= task.first_scored // 2:  # Cold-start errors say nothing of later skill.
            miss = abs(weights @ errors[row])
            size += 0.02 * (miss - size)
            gram = forgetting * gram + np.outer(errors[row], errors[row]) / max(miss, size, 1e-9)
            root = np.linalg.cholesky(gram + np.diag(0.003 * gram.diagonal() + 1e-12))
            weights = nnls(root.T, lapack.dtrtrs(root, np.ones(count), lower=1)[0])[0]
            weights /= weights.sum()
        out[ahead] = experts[ahead] @ weights
    return out
