import math

import mpmath
import numpy as np
import pytest
from curve_references import FUNCTIONS, RULES, four, reference
from scipy import integrate, stats

from driftline.curves import averages, closed_forms

ROWS = reference("averages")
MODERATE = [row for row in ROWS if abs(row["R"]) <= 0.9 and row["a"] <= 0.95]


def label(row):
    return f"{row['rule']}-R{row['R']}-a{row['a']}"


def expected(row):
    return np.array([row["fv"], row["fu"], row["ff"], row["ff_cross"]])


@pytest.mark.parametrize("row", ROWS, ids=label)
def test_closed_forms_match_the_reference(row):
    found = averages(row["rule"], row["R"], similarity=row["a"])
    np.testing.assert_allclose(four(found), expected(row), rtol=1e-9, atol=1e-16 * (row["R"] == 0))


@pytest.mark.parametrize("angle", [1e-12, 1e-8, 1e-4, 0.3, 0.99, 1.01, 2.0, 3.1])
@pytest.mark.parametrize("similarity", [1e-3, 0.6, 0.999999])
def test_no_digit_is_lost_against_the_short_formulas_in_long_arithmetic(angle, similarity):
    with mpmath.workdps(120):
        theta, c = mpmath.mpf(angle), mpmath.mpf(similarity) ** 2
        R, S, A = mpmath.cos(theta), mpmath.sin(theta), mpmath.asin(c)
        B = mpmath.asin(c * R)
        P = c * (A**2 - B**2 + theta**2 - 2 * theta * R * S)
        P += (1 + R**2) * A * mpmath.sqrt(1 - c**2) - 2 * R * mpmath.sqrt(1 - (c * R) ** 2) * B
        exact = [(A - B) / mpmath.pi, P / mpmath.pi**2, (theta - R * S) / mpmath.pi]
    adatron = closed_forms.adatron(angle, similarity, 0)
    found = [closed_forms.perceptron(angle, similarity, 0).cross, adatron.cross, adatron.square]
    np.testing.assert_allclose(found, [float(value) for value in exact], rtol=1e-13)


@pytest.mark.parametrize("row", [row for row in ROWS if not 0.999 < row["a"] < 1], ids=label)
def test_simpson_matches_the_reference_even_at_tiny_angles(row):
    found = four(averages(FUNCTIONS[row["rule"]], row["R"], similarity=row["a"]))
    np.testing.assert_allclose(found, expected(row), rtol=0, atol=2e-6)
    sizable = np.abs(expected(row)) > 0
    np.testing.assert_allclose(found[sizable], expected(row)[sizable], rtol=1e-4)


@pytest.mark.parametrize("row", MODERATE, ids=label)
def test_exchange_monte_carlo_is_within_its_own_small_error(row):
    found = averages(FUNCTIONS[row["rule"]], row["R"], similarity=row["a"], method="exchange")
    assert np.all(np.abs(four(found) - expected(row)) <= 4 * four(found.standard_error) + 1e-12)
    assert row["ff_cross"] <= 1e-3 or found.standard_error.cross < 0.02 * row["ff_cross"]
    assert all(0.3 < rate <= 1 + 1e-12 for rate in found.swap_rates)


def test_the_standard_error_is_the_spread_over_seeds():
    exact, count = four(averages("perceptron", 0.8, similarity=0.6)), 30
    estimates = [
        averages("perceptron", 0.8, similarity=0.6, method="exchange", sweeps=20, seed=seed)
        for seed in range(count)
    ]
    scores = np.array([(four(each) - exact) / four(each.standard_error) for each in estimates])
    assert np.all(np.abs(scores.mean(axis=0)) < 4 / math.sqrt(count))
    assert np.all(np.abs(scores.std(axis=0, ddof=1) - 1) < 4 / math.sqrt(2 * count))


def test_exchange_monte_carlo_finds_a_wedge_that_plain_sampling_would_miss():
    overlap = math.cos(1e-4)  # Both inputs are mistakes about once in a billion pairs.
    found = averages("adatron", overlap, similarity=0.6, method="exchange", sweeps=100)
    exact = four(averages("adatron", overlap, similarity=0.6))
    assert np.all(np.abs(four(found) - exact) < 4 * four(found.standard_error))
    assert np.all(four(found.standard_error) < 0.1 * np.abs(exact))


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("overlap", "similarity"), [(0.7, 0.6), (-0.4, 0.9), (0.95, 1.0)])
def test_label_noise_in_closed_form_agrees_with_quadrature(rule, overlap, similarity):
    options = {"similarity": similarity, "label_noise": 0.15}
    exact, numeric = (four(averages(each, overlap, **options)) for each in (rule, FUNCTIONS[rule]))
    np.testing.assert_allclose(numeric, exact, atol=2e-6)


@pytest.mark.parametrize("overlap", [-0.6, 0.0, 0.5, 0.9])
def test_simpson_finds_a_jump_away_from_the_axes(overlap):
    margin, spread = 0.37, math.sqrt(1 - overlap**2)

    def with_margin(u, v):
        return math.copysign(1, v) if u * math.copysign(1, v) < margin else 0

    def mean_of(power):
        def integrand(v):
            return v**power * stats.norm.pdf(v) * stats.norm.cdf((margin - overlap * v) / spread)

        return 2 * integrate.quad(integrand, 0, 10)[0]

    found = averages(with_margin, overlap, similarity=0.6)
    assert [found.square, found.teacher] == pytest.approx([mean_of(0), mean_of(1)], abs=2e-6)


def test_a_rule_that_is_not_odd_has_the_cross_average_of_a_bivariate_normal():
    def above(u, v):
        return 1.0 * (u > 0.4)

    both = stats.multivariate_normal(cov=[[1, 0.64], [0.64, 1]]).cdf([-0.4, -0.4])
    assert averages(above, 0.3, similarity=0.8).cross == pytest.approx(both, abs=1e-5)
    sampled = averages(above, 0.3, similarity=0.8, method="exchange", sweeps=50)
    assert abs(sampled.cross - both) < 4 * sampled.standard_error.cross


def test_a_function_that_sums_its_argument_or_works_in_place_is_not_misread():
    def summing(u, v):
        return np.sign(v) * (np.sum(u * v) < 0)

    def in_place(u, v):
        v *= u * v < 0
        return np.sign(v)

    for rule in (summing, in_place):
        assert averages(rule, 0.5).square == pytest.approx(1 / 3, abs=1e-6)


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        (lambda u, v: math.nan, {}, "rule returned NaN"),
        (lambda u, v: np.log(u + 3), {}, "rule returned NaN or None at u = -"),
        (lambda u, v: 1 if u > 0 else None, {}, "rule returned NaN or None"),
        (lambda u, v: math.sqrt(u), {}, r"rule\(u, v\) failed"),
        (lambda u: u, {}, r"rule\(u, v\) failed"),
        (lambda u, v: (u, v), {}, "rule must return one number"),
        (3, {}, "rule must be hebb, perceptron, adatron, .* or a function"),
        (FUNCTIONS["hebb"], {"method": "exact"}, "needs a named rule"),
        (FUNCTIONS["hebb"], {"similarity": 0.9999}, "method='exchange'"),
    ],
)
def test_a_bad_rule_is_refused(rule, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        averages(rule, 0.5, **options)
