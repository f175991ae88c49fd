import math
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, special, stats

from driftline.numerics.laws import mixture
from driftline.numerics.mixture_law import MixtureLaw

RNG = np.random.default_rng(0)
MIXTURES = {
    "single": ([2.0], [0.5]),
    "cloud": (RNG.normal(0, 0.2, 1000), RNG.lognormal(-2, 0.2, 1000)),
    "spiky": (RNG.normal(0, 3, 300), np.full(300, 0.01)),
    "two modes": ([-50.0, 50.0], [0.1, 1.0]),
    "straggler": (np.append(RNG.normal(0, 0.1, 199), 300), np.full(200, 0.1)),
    "nested": (np.zeros(7), 10.0 ** np.arange(-4, 3)),
}
BOUNDS = [(-np.inf, np.inf), (0.0, np.inf), (-np.inf, 0.1), (-0.2, 2.1), (400.0, 500.0)]


@pytest.fixture(params=MIXTURES)
def law(request):
    return MixtureLaw(*(np.array(values) for values in MIXTURES[request.param]))


def exact_cdf(law, values):
    return special.ndtr((np.asarray(values)[..., None] - law.means) / law.spreads).mean(axis=-1)


def integral(function, law, low, high):
    """By Gauss's rule, on panels that resolve every component."""
    knots = (law.means[:, None] + law.spreads[:, None] * np.linspace(-9, 9, 13)).ravel()
    knots = np.unique(np.round(knots / law.spreads.min())) * law.spreads.min()
    low, high = np.nan_to_num([low, high], neginf=min(knots[0], high), posinf=max(knots[-1], low))
    knots = np.unique(np.append(knots, [low, high]).clip(low, high))
    return sum(integrate.fixed_quad(function, a, b, n=10)[0] for a, b in pairwise(knots))


def test_distribution_function_and_density(law):
    values = np.array([-1e5, -60, -1, 0, 0.3, 2, 49, 1e5])
    terms = stats.norm.logpdf(values[:, None], law.means, law.spreads)
    np.testing.assert_allclose(law.cdf(values), exact_cdf(law, values), rtol=1e-10, atol=1e-290)
    exact = special.logsumexp(terms, axis=1) - math.log(len(law.means))
    np.testing.assert_allclose(law.logpdf(values), exact, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("value", [0.1, 1e4])
def test_weights_are_shares_of_the_density_even_when_it_underflows(law, value):
    weights = np.empty(len(law.means))
    mixture.weigh(law.means, law.spreads, value, weights)
    exact = special.softmax(stats.norm.logpdf(value, law.means, law.spreads))
    np.testing.assert_allclose(weights, exact, rtol=1e-9, atol=1e-90)


def test_quantiles_invert_the_nearer_tail(law):
    p = np.array([1e-200, 1e-12, 1e-3, 0.05, 0.3, 0.5])
    np.testing.assert_allclose(exact_cdf(law, law.quantile(p)), p, rtol=1e-9)
    mirrored, upper = MixtureLaw(-law.means, law.spreads), 1 - p[1:]
    np.testing.assert_allclose(exact_cdf(mirrored, -law.quantile(upper)), 1 - upper, rtol=1e-9)


@pytest.mark.parametrize("bounds", BOUNDS)
def test_moments_under_bounds(law, bounds):
    mean, std = law.moments(*bounds)
    below, above = (bounds[0], mean), (mean, bounds[1])
    shortfall = integral(lambda x: exact_cdf(law, x), law, *below)
    excess = integral(lambda x: 1 - exact_cdf(law, x), law, *above)
    variance = integral(lambda x: 2 * (mean - x) * exact_cdf(law, x), law, *below)
    variance += integral(lambda x: 2 * (x - mean) * (1 - exact_cdf(law, x)), law, *above)
    assert shortfall == pytest.approx(excess, abs=1e-8)
    assert std**2 == pytest.approx(variance, rel=1e-8, abs=1e-10)


@pytest.mark.parametrize("bounds", BOUNDS)
@pytest.mark.parametrize("actual", [0.05, 3.0])
def test_score_is_the_integral_that_defines_it(law, bounds, actual):
    inside = np.clip(actual, *bounds)
    exact = integral(lambda x: exact_cdf(law, x) ** 2, law, bounds[0], inside)
    exact += integral(lambda x: (1 - exact_cdf(law, x)) ** 2, law, inside, bounds[1])
    score = mixture.crps(law.means, law.spreads, actual, *bounds)
    assert abs(score - exact - abs(actual - inside)) < 1e-3 * law.moments(-np.inf, np.inf)[1]


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1.0), (0.0, 1e-60), (0.0, 1e60)])
def test_units_do_not_matter(offset, unit):
    def summary(offset, unit):
        means, spreads = MIXTURES["cloud"]
        law = MixtureLaw(offset + unit * means, unit * spreads)
        mean, std = law.moments(offset, np.inf)
        score = mixture.crps(law.means, law.spreads, offset, -np.inf, np.inf)
        return (
            np.array([mean - offset, std, law.quantile(np.array([0.9]))[0] - offset, score]) / unit
        )

    np.testing.assert_allclose(summary(offset, unit), summary(0.0, 1.0), atol=1e-6)
