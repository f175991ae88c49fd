"""The paper's filter as a jitted JAX scan: the yardstick for `BootstrapRegressor`'s speed.

It does the same work in the same precision: single-precision particles, multinomial resampling at
every row, and the predictive mean, evidence and effective sample size of each row. Particles lie
along the last axis and the generator is the default one, as the alternatives were slower.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

START_PRECISION = 100.0
PRECISION_STEP = 0.01


def _network(weights: jax.Array, x: jax.Array, hidden: int) -> jax.Array:
    outer, biases = weights[1 : 1 + hidden], weights[1 + hidden : 1 + 2 * hidden]
    inner = weights[1 + 2 * hidden :].reshape(len(x), hidden, -1)
    units = jax.nn.sigmoid(biases + jnp.sum(inner * x[:, None, None], axis=0))
    return weights[0] + jnp.sum(outer * units, axis=0)


def _step(hidden: int, particles: jax.Array, row: tuple) -> tuple[jax.Array, tuple]:
    """A particle is a column: log β, log γ and then the weights."""
    key, x, y = row
    move_key, resample_key = jax.random.split(key)
    normals = jax.random.normal(move_key, particles.shape)
    precisions = particles[:2] + PRECISION_STEP * normals[:2]
    weights = particles[2:] + jnp.exp(-0.5 * precisions[1]) * normals[2:]
    outputs, log_noise = _network(weights, x, hidden), precisions[0]
    log_weights = 0.5 * (log_noise - jnp.log(2 * jnp.pi) - jnp.exp(log_noise) * (y - outputs) ** 2)
    log_total = jax.nn.logsumexp(log_weights)
    shares, count = jnp.exp(log_weights - log_total), len(outputs)
    ancestors = jax.random.choice(resample_key, count, (count,), p=shares)
    report = outputs.mean(), log_total - jnp.log(count), 1 / jnp.sum(shares**2)
    return jnp.concatenate([precisions, weights])[:, ancestors], report


def jax_filter(particles: int, hidden: int) -> Callable[[np.ndarray, np.ndarray, int], np.ndarray]:
    """A function from features, targets and a seed to the predictive means."""

    @jax.jit
    def scan(features: jax.Array, targets: jax.Array, key: jax.Array) -> tuple:
        keys = jax.random.split(key, len(targets) + 1)
        weights = jax.random.normal(keys[0], (hidden * (features.shape[1] + 2) + 1, particles))
        start = jnp.concatenate([jnp.full((2, particles), np.log(START_PRECISION)), weights])
        return jax.lax.scan(partial(_step, hidden), start, (keys[1:], features, targets))[1]

    def run(features: np.ndarray, targets: np.ndarray, seed: int) -> np.ndarray:
        single = (jnp.asarray(array, jnp.float32) for array in (features, targets))
        return np.asarray(scan(*single, jax.random.key(seed))[0])

    return run
