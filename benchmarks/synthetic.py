"""Seeded synthetic streams, each of which stresses one thing."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from streams import Stream, from_columns, from_matrix, lags, season

ROWS = 3000


def _unit_uniform(rng: Generator, columns: int, rows: int = ROWS) -> np.ndarray:
    return rng.uniform(-np.sqrt(3), np.sqrt(3), (rows, columns))


def _smooth(x: np.ndarray) -> np.ndarray:
    return x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 0] * x[:, 2] / 2


def _friedman(x: np.ndarray) -> np.ndarray:
    a, b, c, d, e = x.T[:5]
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def _autoregressive(rng: Generator, memory: float, rows: int = ROWS) -> np.ndarray:
    """A first-order process of unit variance."""
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=rows))


def friedman_drift(rng: Generator) -> Stream:
    """Friedman's first function, whose inputs slowly trade places."""
    x = rng.uniform(size=(4000, 10))
    share = np.clip(np.arange(4000) / 2000 - 0.5, 0, 1)
    mean = (1 - share) * _friedman(x) + share * _friedman(x[:, [3, 5, 1, 0, 2]])
    return from_matrix(x, rng.normal(mean, 1.0))


def switching(rng: Generator) -> Stream:
    """Three functions that replace each other at once, every 600 rows."""
    x = _unit_uniform(rng, 3)
    means = [_smooth(x), 2 - x[:, 1] ** 2 + x[:, 2], np.abs(x[:, 0]) - 2 * np.tanh(x[:, 2])]
    return from_matrix(x, rng.normal(np.choose(np.arange(ROWS) // 600 % 3, means), 0.2))


def heteroscedastic(rng: Generator) -> Stream:
    """Noise whose size depends on an input, over a range of about 16 to 1."""
    x = _unit_uniform(rng, 3)
    return from_matrix(x, rng.normal(_smooth(x), 0.3 * np.exp(0.8 * x[:, 2])))


def heavy_tails(rng: Generator) -> Stream:
    """Student noise with 2.5 degrees of freedom."""
    x = _unit_uniform(rng, 3)
    return from_matrix(x, _smooth(x) + 0.3 * rng.standard_t(2.5, ROWS))


def skewed_counts(rng: Generator) -> Stream:
    """Overdispersed counts with a log-linear mean."""
    x = rng.normal(size=(ROWS, 4))
    rate = np.exp(1 + x @ [0.7, -0.4, 0.2, 0] + 0.3 * _autoregressive(rng, 0.995))
    return from_matrix(x, rng.poisson(rate * rng.gamma(8, 1 / 8, ROWS)))


def nearly_noiseless(rng: Generator) -> Stream:
    """A smooth function with noise of 0.001."""
    x = _unit_uniform(rng, 3)
    return from_matrix(x, rng.normal(_smooth(x), 0.001))


def exact_linear(rng: Generator) -> Stream:
    """A linear function in awkward units, with noise of a ten-thousandth of its spread."""
    x = rng.normal([736_000, 0, 20], [300, 0.001, 5], (2000, 3))
    return from_matrix(x, rng.normal(x @ [0.002, 500, -0.1], 1e-4))


def autocorrelated_noise(rng: Generator) -> Stream:
    """Noise with a memory of 0.9, and no lag among the features."""
    x = _unit_uniform(rng, 3)
    return from_matrix(x, _smooth(x) + 0.5 * _autoregressive(rng, 0.9))


def sensor_outages(rng: Generator) -> Stream:
    """A daily cycle that falls to near zero for 5 to 50 rows at a time; lags as features."""
    day = season(ROWS, 24, "day")
    y = 100 + 3 * day["day_sin"] + 2 * _autoregressive(rng, 0.97)
    for start in rng.choice(np.arange(200, ROWS - 60, 60), 10, replace=False):
        length = rng.integers(5, 51)
        y[start : start + length] = np.abs(rng.normal(0.5, 0.3, length))
    return from_columns(y, **day, **lags(y, 1, 2, 3, 24))


def idle_features(rng: Generator) -> Stream:
    """Three useful features and thirty idle ones."""
    x = _unit_uniform(rng, 33, 2000)
    return from_matrix(x, rng.normal(_smooth(x), 0.1))


def wide_linear(rng: Generator) -> Stream:
    """Eighty correlated features, all of which matter."""
    x = rng.normal(size=(ROWS, 80)) + 0.7 * rng.normal(size=(ROWS, 4)) @ rng.normal(size=(4, 80))
    return from_matrix(x, rng.normal(x @ rng.normal(size=80), 2.0))


def drifting_linear(rng: Generator) -> Stream:
    """Six slopes that each follow a random walk."""
    x = rng.normal(size=(ROWS, 6))
    slopes = rng.normal(size=6) + np.cumsum(rng.normal(0, 0.03, x.shape), axis=0)
    return from_matrix(x, rng.normal(np.sum(x * slopes, axis=1), 0.5))


def trend_and_seasons(rng: Generator) -> Stream:
    """A growing daily series with weekly and yearly cycles, and noise in proportion."""
    year, step = season(ROWS, 365.25, "year"), np.arange(ROWS)
    week = np.array([1.0, 1.05, 1.03, 1.0, 1.1, 0.8, 0.7])[step % 7]
    y = (50 + 0.1 * step) * week * (1 + 0.2 * year["year_sin"]) * rng.lognormal(0, 0.03, ROWS)
    return from_columns(y, step=step, **year, **season(ROWS, 7, "week"), **lags(y, 1, 7, 8))


def nonlinear_plant(rng: Generator) -> Stream:
    """A second-order plant driven through a cubic, seen with noise; lags of input and output."""
    drive, state = np.repeat(rng.uniform(-1.2, 1.2, ROWS // 5), 5), np.zeros(ROWS)
    for step in range(2, ROWS):
        last, before = state[step - 1], state[step - 2]
        state[step] = last / (1 + before**2) + drive[step - 1] ** 3 + 0.3 * drive[step - 2]
    y = rng.normal(state, 0.05)
    return from_columns(y, **lags(drive, 1, 2, 3, name="u"), **lags(y, 1, 2, 3))


def volatility_clusters(rng: Generator) -> Stream:
    """A weak linear signal under noise whose size wanders."""
    x = rng.normal(size=(ROWS, 4))
    spread = np.exp(0.7 * _autoregressive(rng, 0.98))
    return from_matrix(x, rng.normal(x @ [0.4, -0.2, 0, 0], spread))


def steps_and_categories(rng: Generator) -> Stream:
    """Thresholds and a category of six levels, as trees like them."""
    x, level = rng.uniform(size=(ROWS, 3)), rng.integers(6, size=ROWS)
    mean = rng.normal(0, 2, 6)[level] + 3 * (x[:, 0] > 0.6) - 2 * (x[:, 1] > 0.3) * (level < 3)
    return from_matrix(np.column_stack([x, np.eye(6)[level]]), rng.normal(mean, 0.5))


def level_shifts(rng: Generator) -> Stream:
    """A linear function on a level that jumps about every 250 rows."""
    x = rng.normal(size=(ROWS, 3))
    level = np.cumsum(rng.normal(0, 5, ROWS) * (rng.uniform(size=ROWS) < 0.004))
    return from_matrix(x, rng.normal(level + x @ [1, -0.5, 0.25], 0.3))


SYNTHETIC: tuple[Callable[[Generator], Stream], ...] = (
    friedman_drift,
    switching,
    heteroscedastic,
    heavy_tails,
    skewed_counts,
    nearly_noiseless,
    exact_linear,
    autocorrelated_noise,
    sensor_outages,
    idle_features,
    wide_linear,
    drifting_linear,
    trend_and_seasons,
    nonlinear_plant,
    volatility_clusters,
    steps_and_categories,
    level_shifts,
)
