"""Shapley's split of one prediction among its features, from predictions alone."""

from collections.abc import Callable
from math import comb

import numpy as np

from driftline.numerics.arrays import Floats

# From rows of flags, which say what has its own value and not its usual one, to the predictions.
Predictor = Callable[[np.ndarray], Floats]

_MOST_EXACT = 8  # features
_BUDGET = 2000  # predictions
_PART = 256


def shares(predict: Predictor, features: int) -> Floats:
    """They sum to the prediction less the usual one: exactly, even where they are sampled."""
    return (_exact if features <= _MOST_EXACT else _sampled)(predict, features)


def _exact(predict: Predictor, features: int) -> Floats:
    subsets = np.arange(2**features)
    flags = (subsets[:, None] >> np.arange(features)) % 2 == 1
    values, found = predict(flags), np.zeros(features)
    chances = np.array([1 / (features * comb(features - 1, size)) for size in range(features)])
    for feature in range(features):
        others = subsets[~flags[:, feature]]
        changes = values[others + 2**feature] - values[others]
        found[feature] = chances[flags[others].sum(axis=1)] @ changes
    return found


def _sampled(predict: Predictor, features: int) -> Floats:
    """Features come in one by one. An order and its reverse split any pair's effect evenly."""
    generator, found = np.random.default_rng(0), np.zeros(features)
    pairs = max(1, _BUDGET // (2 * features))
    parts = np.array_split(np.arange(features + 1), 1 + features // _PART)
    for _ in range(pairs):
        turns = generator.permutation(features)
        for turn in (turns, features - 1 - turns):
            values = np.concatenate([predict(turn < counts[:, None]) for counts in parts])
            found += np.diff(values)[turn]
    return found / (2 * pairs)
