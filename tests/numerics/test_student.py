import numpy as np
import pytest
from scipy import integrate, stats

from driftline.numerics.laws import student

LAW = stats.t(4)


@pytest.mark.parametrize("z", [-1e30, -1e5, -7.0, -0.3, 0.0, 1e-9, 2.0, 1e5])
def test_density_and_distribution_keep_their_digits_in_the_tails(z):
    assert student.log_density(z) == pytest.approx(LAW.logpdf(z), rel=1e-13)
    assert student.cdf(z) == pytest.approx(LAW.cdf(z), rel=1e-12, abs=0)


def test_the_far_ends_overflow_nothing():
    assert student.cdf(-np.inf) < 1e-200
    assert student.cdf(np.inf) == 1
    assert np.isfinite(student.log_density(1e300))


@pytest.mark.parametrize("p", [1e-200, 1e-12, 0.0999, 0.1001, 0.5, 0.5 + 1e-12, 0.9, 1 - 1e-12])
def test_the_quantile_inverts_the_distribution(p):
    z = student.quantile(p)
    assert student.cdf(-abs(z)) == pytest.approx(min(p, 1 - p), rel=1e-13, abs=0)
    assert np.sign(z) == np.sign(p - 0.5)


@pytest.mark.parametrize("ends", [(-3.0, 0.5), (1.0, 40.0), (-student.FAR, student.FAR)])
def test_antiderivatives_match_quadrature(ends):
    start, end = ([*student.partial_moments(z), student.partial_rank_moment(z)] for z in ends)
    limits = [np.copysign(np.inf, z) if abs(z) == student.FAR else z for z in ends]
    exact = integrate.quad_vec(lambda z: z * LAW.pdf(z) * np.array([1, z, LAW.cdf(z)]), *limits)[0]
    np.testing.assert_allclose(np.subtract(end, start), exact, atol=1e-8)
