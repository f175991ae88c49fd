"""The laws of counts against SciPy's, and against plain sums."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from driftline.models.predictive import Predictive
from driftline.numerics.laws import negative_binomial
from driftline.numerics.laws.counts import NegativeBinomialLaw, TabulatedCountLaw

UNBOUNDED = (-math.inf, math.inf)
CHANCES = np.array([1e-6, 0.013, 0.31, 0.77, 0.999])
MIXTURE = np.array([[0.3, 0.7], [0.8, 9.0], [1.5, 0.1]])
COUNTS = np.arange(400.0)


def reference(mean, dispersion):
    if not dispersion:
        return stats.poisson(mean)
    return stats.nbinom(1 / dispersion, 1 / (1 + mean * dispersion))


MASSES = sum(weight * reference(*law).pmf(COUNTS) for weight, *law in MIXTURE.T)


@pytest.mark.parametrize("mean", [0.01, 3.0, 250.0])
@pytest.mark.parametrize("dispersion", [0.0, 0.02, 4.0])
def test_one_law_is_scipys(mean, dispersion):
    law = NegativeBinomialLaw(np.array([[1.0], [mean], [dispersion]]))
    exact = reference(mean, dispersion)
    counts = exact.ppf(CHANCES)
    assert_array_equal(law.quantile(CHANCES), counts)
    assert_allclose(law.cdf(counts + 0.5), exact.cdf(counts), rtol=1e-4)
    assert_allclose(law.logpdf(counts), exact.logpmf(counts), atol=1e-4)
    assert_allclose(law.moments(*UNBOUNDED), (exact.mean(), exact.std()))


@pytest.mark.parametrize(
    "law", [NegativeBinomialLaw(MIXTURE), TabulatedCountLaw(np.cumsum(MASSES) / MASSES.sum())]
)
@pytest.mark.parametrize("bounds", [UNBOUNDED, (2.0, 11.0)])
def test_a_predictive_lies_on_whole_numbers(law, bounds):
    predicted, held = Predictive(law, bounds), COUNTS.clip(*bounds)
    masses = np.bincount(held.astype(int), MASSES, 40)[:40]
    assert_allclose(np.exp(predicted.logpdf(COUNTS[:40])), masses, atol=1e-10)
    assert_allclose(predicted.cdf(COUNTS[:40]), np.cumsum(masses), atol=1e-10)
    assert predicted.logpdf(2.5) == predicted.logpdf(-1) == -math.inf
    assert_array_equal(predicted.quantile(CHANCES), np.searchsorted(np.cumsum(masses), CHANCES))
    assert predicted.mean == pytest.approx(MASSES @ held)
    assert predicted.std**2 == pytest.approx(MASSES @ (held - predicted.mean) ** 2)


@pytest.mark.parametrize("actual", [0.0, 7.0, 300.0])
def test_the_ranked_probability_score_is_its_sum(actual):
    exact = np.sum((np.cumsum(MASSES) - (actual <= COUNTS)) ** 2)
    assert negative_binomial.crps(MIXTURE, actual, *UNBOUNDED) == pytest.approx(exact)
