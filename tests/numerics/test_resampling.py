import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from driftline.numerics.sampling import resampling
from driftline.numerics.sampling.resampling import SCHEMES, effective_size, normalise, resample

EVERY_SCHEME = pytest.mark.parametrize("scheme", range(len(SCHEMES)), ids=SCHEMES)
AWKWARD = np.array([0.0, 0.3, 0.0, 0.7 - 1e-12, 0.0])


def draw(scheme, weights, key, count):
    ancestors = np.full(count, -1)
    resample(scheme, weights, key, ancestors, resampling.new_scratch(max(count, len(weights))))
    return ancestors


def copies(scheme, weights, count, runs):
    draws = (draw(scheme, weights, key, count) for key in range(runs))
    return np.array([np.bincount(ancestors, minlength=len(weights)) for ancestors in draws])


@EVERY_SCHEME
@pytest.mark.parametrize("count", [1, 4, 7])
def test_mean_copies_are_proportional_to_the_weights(scheme, count):
    weights, runs = np.array([0.5, 0.3, 0.15, 0.05]), 4000
    # No scheme varies more than the multinomial one.
    error = np.sqrt(count * weights * (1 - weights) / runs)
    assert np.all(abs(copies(scheme, weights, count, runs).mean(0) - count * weights) < 4 * error)


def test_multinomial_copies_are_binomial():
    runs = 4000
    first = copies(resampling.MULTINOMIAL, np.array([0.5, 0.3, 0.2]), 6, runs)[:, 1]
    observed = np.bincount(np.minimum(first, 5))
    expected = np.append(stats.binom.pmf(range(5), 6, 0.3), stats.binom.sf(4, 6, 0.3))
    assert stats.chisquare(observed, runs * expected).pvalue > 1e-3


@pytest.mark.parametrize(
    ("scheme", "below", "above"),
    [(resampling.SYSTEMATIC, 1, 1), (resampling.STRATIFIED, 2, 2), (resampling.RESIDUAL, 1, 50)],
)
def test_the_other_schemes_stay_near_the_expected_copies(scheme, below, above):
    weights = np.random.default_rng(0).dirichlet(np.ones(20))
    excess = copies(scheme, weights, 50, 300) - 50 * weights
    assert excess.min() > -below
    assert excess.max() < above


@EVERY_SCHEME
@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.just(0.0) | st.floats(1e-30, 1e3), min_size=1, max_size=40).filter(any),
    st.integers(1, 60),
    st.integers(0, 2**62),
)
def test_ancestors_are_in_range_and_have_weight(scheme, weights, count, key):
    weights = np.array(weights)
    ancestors = draw(scheme, weights, key, count)
    assert ancestors.min() >= 0
    assert np.all(weights[ancestors] > 0)


@pytest.mark.parametrize("extreme", [0.0, 1 - 2**-53, 1.0])
def test_an_extreme_draw_never_picks_a_zero_weight(extreme):
    ancestors = np.empty(5, np.int64)
    resampling.systematic(AWKWARD, extreme, ancestors)
    assert set(ancestors) == {1, 3}
    resampling.look_up(AWKWARD, np.full(5, extreme), ancestors, resampling.new_scratch(5))
    assert set(ancestors) == {3 if extreme else 1}


def test_the_look_up_finds_what_a_plain_search_finds():
    rng = np.random.default_rng(0)
    weights, points, ancestors = (
        rng.dirichlet(np.full(500, 0.1)),
        np.sort(rng.random(1999)),
        np.empty(1999, int),
    )
    resampling.look_up(weights, points, ancestors, resampling.new_scratch(2000))
    assert np.array_equal(ancestors, np.searchsorted(np.cumsum(weights), points))


def test_multinomial_points_are_the_order_statistics_of_uniform_draws():
    scratch, points = resampling.new_scratch(5), []
    for key in range(2000):
        resampling.multinomial(np.ones(5), key, np.empty(5, np.int64), scratch)
        points.append(scratch.points[:5].copy())
    for rank, draws in enumerate(np.transpose(points), 1):
        assert stats.kstest(draws, stats.beta(rank, 6 - rank).cdf).pvalue > 1e-3


def test_systematic_ancestors_ascend():
    ancestors = np.empty(10, np.int64)
    resampling.systematic(np.array([0.5, 0.3, 0.15, 0.05]), 0.6, ancestors)
    assert list(ancestors) == [0, 0, 0, 0, 0, 1, 1, 1, 2, 3]


@pytest.mark.parametrize("shift", [0.0, -1e6, 1e6])
def test_normalising_survives_underflow_and_overflow(shift):
    log_weights = np.array([0.0, -1.0, -np.inf, 2.0]) + shift
    weights = np.empty(4)
    assert normalise(log_weights, weights) == pytest.approx(special.logsumexp(log_weights))
    np.testing.assert_allclose(weights, special.softmax(log_weights), rtol=1e-14)


def test_impossible_and_undefined_weights_stay_finite():
    weights = np.array([-np.inf, np.nan])
    assert normalise(weights, weights) == -math.inf
    assert list(weights) == [0.5, 0.5]
    assert normalise(np.array([np.nan, 3.0]), weights) == 3.0
    assert list(weights) == [0.0, 1.0]


def test_effective_size_runs_from_one_to_the_count():
    assert effective_size(np.full(10, 3.0)) == pytest.approx(10)
    assert effective_size(np.array([0.0, 1.0, 0.0])) == 1
    assert effective_size(np.array([0.75, 0.25])) == pytest.approx(1.6)
