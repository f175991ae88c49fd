import math
from dataclasses import astuple

import numpy as np
import pytest

from driftline.curves import estimate_similarity
from driftline.curves.grouping import GroupSums


def grouped_rows(similarity, count, columns):
    random = np.random.default_rng(0)
    groups = random.permutation(np.repeat(np.arange(count), random.integers(1, 12, count)))
    parents, own = random.normal(size=(count, columns)), random.normal(size=(groups.size, columns))
    return similarity * parents[groups] + math.sqrt(1 - similarity**2) * own, groups


def test_the_correlations_are_means_over_pairs_of_standardised_rows():
    X, groups = grouped_rows(0.6, 6, 4)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    correlations = 1 - np.mean((scaled[:, None] - scaled) ** 2, axis=2) / 2
    same = groups[:, None] == groups
    found = estimate_similarity(X, groups)
    assert found.within == pytest.approx(correlations[same & ~np.eye(len(X), dtype=bool)].mean())
    assert found.between == pytest.approx(correlations[~same].mean())


@pytest.mark.parametrize("similarity", [0, 0.6, 1])
def test_the_similarity_is_recovered_in_any_units_and_with_gaps(similarity):
    X, groups = grouped_rows(similarity, 300, 40)
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    X = np.column_stack([1e9 + X * np.geomspace(0.01, 1e4, 40), np.full(len(X), 0.1)])
    found = estimate_similarity(X, groups)
    # A correlation from one pair in each group and column would have this error; we have more.
    assert found.similarity**2 == pytest.approx(similarity**2, abs=4 / math.sqrt(300 * 40))
    assert (found.rows, found.groups, found.dimension) == (len(X), 300, 40)


def test_blocks_add_up_to_the_whole():
    X, groups = grouped_rows(0.6, 30, 3)
    X[:10, 0] = np.nan
    sums = GroupSums(3)
    for start in range(0, len(X), 7):
        sums.add(X[start : start + 7], groups[start : start + 7])
    assert astuple(sums.estimate()) == pytest.approx(astuple(estimate_similarity(X, groups)))


@pytest.mark.parametrize(
    ("X", "groups", "message"),
    [
        ([[1], [2]], "aa", "at least 2 groups"),
        ([[1], [2]], "ab", "no group has two rows"),
        ([[1], [1], [1]], "aab", "no column varies"),
        ([[1], [2]], "a", "one for each"),
        ([[1], [2]], ["a", None], "must not be missing"),
        ([[1], [np.inf]], "ab", "finite"),
    ],
)
def test_rows_that_cannot_tell_are_refused(X, groups, message):
    with pytest.raises(ValueError, match=message):
        estimate_similarity(X, groups)
