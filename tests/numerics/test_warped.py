"""The warped law against SciPy's t and linear interpolation."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special

from driftline.numerics.laws import warped

_SHARES = np.diff(warped.GRID) * np.random.default_rng(0).lognormal(size=warped.BINS)
WARP = np.r_[0, np.cumsum(_SHARES)] / np.cumsum(_SHARES)[-1]


def distribution(z):
    return np.interp(special.stdtr(4, z), warped.GRID, WARP)


def applied(function, arguments, warp=WARP):
    results = np.empty(len(arguments))
    warped.apply(function, warp, np.array(arguments), results)
    return results


def test_the_distribution_is_the_warp_of_students():
    points = np.r_[np.linspace(-40, 40, 801), warped.EDGES[1:-1]]
    assert_allclose(applied(warped.CDF, points), distribution(points), rtol=1e-10)


def test_quantiles_invert_it_at_the_knots_and_stay_finite_next_to_one():
    chances = np.r_[1e-100, WARP[1:-1], 0.3, 1 - 2.0**-53]
    values = applied(warped.QUANTILE, chances)
    assert np.isfinite(values).all()
    assert_allclose(distribution(values), chances, rtol=1e-10)


def test_without_a_warp_the_moments_are_students():
    moments = warped.censored_moments(warped.GRID, 3.0, 2.0, -np.inf, np.inf)
    assert moments == pytest.approx((3, 2 * np.sqrt(2)))


@pytest.mark.parametrize("location", [-1e6, -1e12, -1e80])
def test_a_law_far_beyond_a_bound_sits_on_it(location):
    # The tail beyond a bound b has a second moment of about 1/b², times the warp's slope.
    for sign, bounds in ((1, (0.0, np.inf)), (-1, (-np.inf, 0.0))):
        mean, std = warped.censored_moments(WARP, sign * location, 1.0, *bounds)
        assert abs(mean) <= 1e-15 * abs(location)
        assert 0 <= std <= 1e-7 * abs(location)


@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (0.5, np.inf), (-1.0, 2.0)])
@pytest.mark.parametrize("actual", [-30.0, 0.5, 1.3])
def test_the_score_matches_quadrature(bounds, actual):
    def squared_gap(z):
        below = 0 if z < bounds[0] else 1 if z >= bounds[1] else distribution(z)
        return (below - (z >= actual)) ** 2

    points = np.unique([-np.inf, *warped.EDGES[1:-1], *bounds, actual, np.inf])
    exact = sum(integrate.quad(squared_gap, *ends)[0] for ends in pairwise(points))
    assert warped.crps(WARP, actual, *bounds) == pytest.approx(exact, rel=1e-8)
