"""Streams that have broken online filters, and measures of recovery. Benchmarks use them too."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import driftline as dl

NOISE = 0.1
EVENT = 1000
IDLE_ROWS = 50_000
WINDOW = 50
_IDEAL_WIDTH = 3.29  # of a normal law's 90% interval, in standard deviations


class Case(NamedTuple):
    features: np.ndarray
    truth: np.ndarray
    targets: np.ndarray
    start: int = 0  # the first row from which recovery is awaited
    noise: float | np.ndarray = NOISE
    scored: np.ndarray | None = None


def curved(features):
    first, second, third = features[:, :3].T
    return first + np.sin(2 * second) + first * third / 2


def curved_slopes(row):
    return np.array([1 + row[2] / 2, 2 * np.cos(2 * row[1]), row[0] / 2])


def flat(features):
    return features[:, :3] @ [1.0, 0.5, -1.0]


def draws(seed, rows=3000, width=3):
    """Uniform features of unit variance, and standard normal noise."""
    generator = np.random.default_rng(seed)
    return generator.uniform(-(3**0.5), 3**0.5, (rows, width)), generator.normal(size=rows)


def clean(seed, rows=3000, width=3):
    features, noise = draws(seed, rows, width)
    return Case(features, curved(features), curved(features) + NOISE * noise)


def heavy_tailed(seed, rows):
    case = clean(seed, rows)
    noise = np.random.default_rng([seed, 1]).standard_t(3, rows)
    return case._replace(targets=case.truth + NOISE * noise)


def _with_truth(case, truth, **changes):
    return case._replace(truth=truth, targets=truth + (case.targets - case.truth), **changes)


def _after(case, row=EVENT):
    return np.arange(len(case.targets)) >= row


def wild_target(seed, row=EVENT):
    case = clean(seed)
    case.targets[row] = 1e9
    return case._replace(start=row + 1)


def wild_feature(seed, row=EVENT):
    case = clean(seed)
    case.features[row, 0] = 1e9
    return case._replace(start=row + 1)


def sentinels(seed):
    case = clean(seed)
    wild = np.random.default_rng([seed, 1]).random(len(case.targets)) < 0.01
    case.features[wild, 0] = -9999.0
    return case._replace(start=EVENT, scored=~wild)


def level_jump(seed, size, rows=3000):
    case = clean(seed, rows)
    return _with_truth(case, case.truth + size * NOISE * _after(case), start=EVENT)


def noise_change(seed, factor, rows=3000):
    """A falling noise is put on a linear function, as a network's own error would hide it."""
    features, noise = draws(seed, rows)
    truth = flat(features) if factor < 1 else curved(features)
    sizes = NOISE * np.where(np.arange(rows) >= EVENT, factor, 1.0)
    return Case(features, truth, truth + sizes * noise, EVENT, sizes)


def wider_features(seed):
    case = clean(seed)
    case.features[500:] *= 100
    return _with_truth(case, flat(case.features), start=500)


def timestamp(seed):
    case = clean(seed)
    stamps = 1.7e9 + 60 * np.arange(len(case.targets))
    return case._replace(features=np.column_stack([case.features, stamps]))


def exponential(seed):
    features, noise = draws(seed)
    truth = np.exp(np.arange(len(noise)) / 300 + 0.3 * features[:, 0])
    return Case(features, truth, truth * (1 + 0.01 * noise), noise=0.01 * truth)


def idle(seed, row):
    case = clean(seed)
    order = np.r_[np.arange(row), np.full(IDLE_ROWS, row), np.arange(row, len(case.targets))]
    return Case(case.features[order], case.truth[order], case.targets[order], row + IDLE_ROWS)


def constant_at_first(seed):
    case = clean(seed)
    case.truth[:EVENT] = case.targets[:EVENT] = 0.0
    return case._replace(start=EVENT)


def twins(seed, noise=1e-5, rows=200_000):
    features, errors = draws(seed, rows)
    truth = flat(features)
    return Case(
        np.column_stack([features, features[:, 0]]), truth, truth + noise * errors, 0, noise
    )


def late_flag(seed):
    case = clean(seed, 4200)
    flag = _after(case, 3000) & (np.random.default_rng([seed, 1]).random(4200) < 0.3)
    features = np.column_stack([case.features, flag])
    return _with_truth(case, case.truth + 3 * flag, features=features, start=3000)


def switch(seed):
    case = clean(seed)
    first, second, third = case.features.T
    other = first * np.cos(2 * third) - second
    return _with_truth(case, np.where(_after(case), other, case.truth), start=EVENT)


def episode(seed, rows=30):
    """The switch, but only for a while. Recovery is awaited from its end."""
    case, during = clean(seed), slice(EVENT, EVENT + rows)
    truth = case.truth.copy()
    truth[during] = switch(seed).truth[during]
    return _with_truth(case, truth, start=EVENT + rows)


def friedman_swapped(seed):
    """Friedman's first function, with five idle features, whose roles change at row 2,000."""
    generator = np.random.default_rng(seed)
    features = generator.random((5000, 10))
    used = np.r_[features[:2000, :5], features[2000:, [3, 4, 1, 0, 2]]].T
    truth = 10 * np.sin(np.pi * used[0] * used[1]) + 20 * (used[2] - 0.5) ** 2
    truth += 10 * used[3] + 5 * used[4]
    return Case(features, truth, truth + generator.normal(size=5000), 2000, 1.0)


def idle_features(seed):
    return clean(seed, 2000, 33)


def outages(seed):
    """Two lags as features, the targets, and whether the sensor is out at each row."""
    generator = np.random.default_rng(seed)
    series, out = np.zeros(4002), np.zeros(4002, bool)
    for step, shock in enumerate(generator.normal(size=4001)):
        series[step + 1] = 0.95 * series[step] + shock
    for first in range(500, 4000, 400):
        out[first : first + generator.integers(5, 51)] = True
    series = np.where(out, 0.05 * generator.normal(size=4002), 100 + series)
    return np.column_stack([series[1:-1], series[:-2]]), series[2:], out[2:]


def outage_ratios(seed):
    """RMSE over that of repeating the last value: in all, in outages, and for 50 rows after."""
    features, targets, out = outages(seed)
    ours = (dl.Regressor(seed=seed).run(features, targets, level=None).mean - targets) ** 2
    last = (features[:, 0] - targets) ** 2
    # Nothing can foresee the row at which an outage begins or ends.
    foreseeable = out == np.roll(out, 1)
    after = (np.convolve(out, np.ones(WINDOW + 1))[: len(out)] > 0) & ~out
    parts = (np.arange(len(out)) >= WINDOW, out & foreseeable, after & foreseeable)
    return [np.sqrt(ours[part].mean() / last[part].mean()) for part in parts]


def cold_start_hits(seeds):
    """Whether the 90% interval holds each of the first 50 targets, as (seeds, rows)."""
    hits = []
    for seed in seeds:
        case = clean(seed, 50)
        targets = 200 + 30 * case.targets
        hits.append(covered(dl.Regressor(seed=seed).run(case.features, targets)))
    return np.array(hits)


def covered(trace):
    return (trace.lower <= trace.actual) & (trace.actual <= trace.upper)


class Recovery(NamedTuple):
    rows: float  # until a window is accurate, sharp and covered; infinite if none is
    error: float  # RMS distance to the truth over the last 1,000 rows, in noise deviations
    early_error: float  # the same over the first 200 rows from the start


def recovery(case, seed, effort="default"):
    trace = dl.Regressor(seed=seed, effort=effort).run(case.features, case.targets)
    kept = np.arange(len(trace)) >= case.start
    if case.scored is not None:
        kept &= case.scored
    squares = (((trace.mean - case.truth) / case.noise) ** 2)[kept]
    widths = ((trace.upper - trace.lower) / (_IDEAL_WIDTH * case.noise))[kept]
    error, width, coverage = (
        sliding_window_view(values, WINDOW).mean(axis=1)
        for values in (squares, widths, covered(trace)[kept])
    )
    good = np.flatnonzero((error < 2**2) & (width < 2.5) & (coverage >= 0.8))
    rows = good[0] if len(good) else np.inf
    return Recovery(rows, np.sqrt(squares[-1000:].mean()), np.sqrt(squares[:200].mean()))


def median_recovery(make, seeds=range(3)):
    return Recovery(*np.median([recovery(make(seed), seed) for seed in seeds], axis=0))


def slope_scores(shape, seeds, rows=1000, points=10):
    """Errors of the slopes in their stated deviations, as (seeds, points, features)."""
    scores = np.empty((len(seeds), points, 3))
    for own, seed in zip(scores, seeds, strict=True):
        features, noise = draws(seed, rows + points)
        truth = curved(features) if shape == "curved" else flat(features)
        model = dl.Regressor(seed=seed)
        model.learn_many(features[:rows], (truth + NOISE * noise)[:rows])
        for score, row in zip(own, features[rows:], strict=True):
            slopes, deviations = np.array(list(model.effects(row).values())).T
            true_slopes = curved_slopes(row) if shape == "curved" else flat(np.eye(3))
            score[:] = (slopes - true_slopes) / deviations
    return scores
