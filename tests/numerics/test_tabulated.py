"""A table of quantiles as a law."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from driftline.numerics.laws.tabulated import CHANCES, TabulatedLaw

EVERYWHERE = (np.arange(400_000) + 0.5) / 400_000


def test_a_table_of_students_t_is_that_law():
    exact = stats.t(4, 1e6, 3)
    law, chances = TabulatedLaw(exact.ppf(CHANCES)), np.array([1e-7, 0.033, 0.5, 0.87, 0.9999])
    values = exact.ppf(chances)
    assert_allclose(law.quantile(chances), values, rtol=1e-9)
    assert_allclose(law.cdf(values), chances, rtol=1e-5)
    assert_allclose(law.logpdf(values), exact.logpdf(values), atol=1e-5)
    assert_allclose(law.moments(-math.inf, math.inf), (exact.mean(), exact.std()), rtol=1e-6)


@pytest.mark.parametrize("bounds", [(-math.inf, 4.0), (0.7, 2.0), (30.0, 40.0)])
def test_a_skewed_table_with_an_atom_has_the_moments_of_its_quantiles(bounds):
    law = TabulatedLaw(stats.lognorm(0.8).ppf(CHANCES).clip(0.5))
    held = law.quantile(EVERYWHERE).clip(*bounds)
    assert_allclose(law.moments(*bounds), (held.mean(), held.std()), atol=2e-3)
    assert_allclose(law.cdf(np.array([0.49, 0.5])), [0, 0.15], atol=1e-100)


def test_a_table_of_one_value_is_certain():
    law = TabulatedLaw(np.full(len(CHANCES), 7.0))
    assert law.moments(-math.inf, math.inf) == (7.0, 0.0)
    assert_allclose(law.cdf(np.array([6.9, 7.0])), [0, 1], atol=1e-100)
