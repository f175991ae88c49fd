import math

import numpy as np
import pytest
from curve_references import FUNCTIONS, RULES, TIMES, by_components, reference
from hypothesis import given, settings
from hypothesis import strategies as st

from driftline.curves import dynamics, effective_batch, floor, long_time_law, theory


def assert_same(first, second, rtol=1e-7):
    np.testing.assert_allclose(first, second, rtol=rtol, atol=0)


def test_theory_matches_the_reference():
    for row in reference("curves"):
        options = {"batch": int(row["K"]), "similarity": row["a"], "rate": row["eta"]}
        curve = theory(row["rule"], row["t"], **options)
        found = [*curve.error, *curve.overlap, *curve.length]
        assert_same(found, [row["error"], row["R"], row["l"]], rtol=1e-8)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("batch", "similarity", "rate"), [(10**5, 0.6, 1), (10**5, 0.05, 0.1), (300, 0.99, 7)]
)
def test_theory_matches_an_independent_integration(rule, batch, similarity, rate):
    along, across = by_components(rule, batch, similarity, rate)
    curve = theory(rule, TIMES, batch=batch, similarity=similarity, rate=rate)
    assert_same(curve.error, np.arctan2(across, along) / np.pi)
    assert_same(curve.length, np.hypot(along, across))
    assert_same(curve.overlap, along / np.hypot(along, across))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 10**5), st.floats(0, 1), st.floats(0.01, 100))
def test_hebb_follows_its_closed_solution(batch, similarity, rate):
    size = batch / (1 + (batch - 1) * similarity**2 * 2 * math.asin(similarity**2) / math.pi)
    tangent = np.sqrt(np.pi / (2 * size * TIMES) + np.pi / (2 * (batch * rate * TIMES) ** 2))
    curve = theory("hebb", TIMES, batch=batch, similarity=similarity, rate=rate)
    assert_same(curve.error, np.arctan(tangent) / np.pi)
    assert_same(curve.overlap * curve.length, batch * rate * math.sqrt(2 / math.pi) * TIMES, 1e-6)
    assert effective_batch("hebb", batch=batch, similarity=similarity) == pytest.approx(size)


@pytest.mark.parametrize("rule", RULES)
def test_the_exact_identities(rule):
    assert_same(theory(rule, TIMES, batch=50).error, theory(rule, 50 * TIMES).error)
    identical = theory(rule, TIMES, batch=50, similarity=1, rate=0.3)
    assert_same(identical.error, theory(rule, TIMES, rate=15).error)
    assert_same(theory(rule, TIMES, similarity=0.8).error, theory(rule, TIMES).error)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("similarity", [0, 0.6, 1])
def test_curves_approach_their_long_time_laws(rule, similarity):
    options = {"batch": 100, "similarity": similarity, "rate": 0.7}
    assert_same(theory(rule, 1e16, **options).error, long_time_law(rule, **options)([1e16]), 1e-4)


def test_known_limits():
    laws = [long_time_law("adatron", batch=size, similarity=0.6) for size in (1, 10, 100, 1000)]
    scaled = [law.coefficient * 10**power for power, law in enumerate(laws)]
    assert_same(scaled, [1.3409, 1.3716, 3.3612, 26.336], 5e-5)
    perceptron = floor("perceptron", [0.1, 1, 3, 10], similarity=0.6)
    assert_same(perceptron, [0.280, 0.0130, 1.70e-5, 1.4e-15], 0.02)
    assert_same(floor("adatron", 1e6, similarity=0.6), 0.02561e-6, 2e-4)
    assert_same(
        floor("hebb", 1e10, similarity=0.6), math.sqrt(0.36 * math.asin(0.36)) / np.pi / 1e5
    )
    assert floor("hebb", [0, 1], similarity=0).tolist() == [0.5, 0]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("similarity", [0.6, 1])
def test_the_floor_is_the_limit_of_large_batches(rule, similarity):
    huge = theory(rule, [0.01, 0.3, 1], batch=10**9, similarity=similarity, rate=3)
    assert_same(floor(rule, huge.t, similarity=similarity), huge.error, 1e-5)


def test_the_effective_batch_of_a_mistake_driven_rule_grows_to_the_whole_batch():
    sizes = [
        effective_batch("perceptron", batch=100, similarity=0.6, error=error)
        for error in (0.5, 0.01, 1e-9)
    ]
    assert sizes[0] == pytest.approx(100 / (1 + 99 * 0.36 * 2 * math.asin(0.36) / math.pi))
    assert sizes[0] < sizes[1] < sizes[2] == pytest.approx(100)


@pytest.mark.parametrize(
    ("rule", "options", "steady"),
    [
        ("hebb", {"drift": 0.01, "decay": 0.2692}, 0.08625),
        ("perceptron", {"drift": 0.01}, 0.05203),
        ("adatron", {"drift": 0.01}, 0.05495),
        ("perceptron", {"label_noise": 0.1}, 0.2048),
        ("adatron", {"label_noise": 0.1}, 0.2927),
    ],
)
@pytest.mark.parametrize("rate", [0.1, 5])
def test_steady_errors_do_not_depend_on_the_rate(rule, options, steady, rate):
    curve = theory(rule, 1e5, batch=10, similarity=0.6, rate=rate, **options)
    assert_same(curve.error, steady, 3e-4)


def test_hebb_without_decay_ends_up_guessing_about_a_drifting_teacher():
    assert_same(theory("hebb", 1e20, batch=11, similarity=0.4, rate=0.03, drift=0.6).error, 0.5)


def test_adatron_with_decay_and_large_correlated_batches_never_settles():
    errors = theory(
        "adatron", np.linspace(300, 400, 500), batch=100, similarity=0.6, decay=0.1
    ).error
    assert errors.max() > 100 * errors.min()


def test_a_curve_that_oscillates_too_fast_is_refused(monkeypatch):
    monkeypatch.setattr(dynamics, "_MOST_STEPS", 10_000)
    with pytest.raises(ValueError, match="changes too fast to be followed past t = "):
        theory("adatron", 1e9, batch=1000, decay=1e-6)


def test_a_varying_rate_is_followed_through_a_short_pulse():
    curve = theory("hebb", [1, 1000], rate=lambda t: 2.0 if 100 <= t < 105 else 0.0)
    assert_same(curve.error, [0.5, *theory("hebb", 5, rate=2).error])


@pytest.mark.parametrize("rule", RULES)
def test_a_function_gives_the_curve_of_its_named_rule(rule):
    options = {"batch": 100, "similarity": 0.6}
    exact = theory(rule, TIMES[:15], **options)
    assert_same(theory(FUNCTIONS[rule], exact.t, **options).error, exact.error, 2e-5)


def test_exchange_monte_carlo_drives_a_curve():
    options = {"batch": 5, "similarity": 0.6}
    sampled = theory(FUNCTIONS["perceptron"], [0.3, 1], method="exchange", **options)
    # Each average is good to 1.5% at worst, and the error varies as less than their first power.
    assert_same(sampled.error, theory("perceptron", [0.3, 1], **options).error, 4 * 0.015)


def test_a_rule_that_unlearns_mirrors_the_one_that_learns():
    mirrored = theory(lambda u, v: -np.sign(v), [1, 100])
    assert_same(1 - mirrored.error, theory("hebb", [1, 100]).error, 1e-5)


def test_runge_kutta_converges_at_fourth_order():
    options = {"batch": 3, "similarity": 0.6, "drift": 0.05, "decay": 0.1, "label_noise": 0.05}
    exact = theory("adatron", 2, **options).error
    coarse, fine = (
        theory("adatron", 2, solver="runge-kutta", step=step, **options).error - exact
        for step in (0.04, 0.02)
    )
    assert np.log2(coarse / fine) == pytest.approx([4], abs=0.2)


def test_runge_kutta_says_when_its_step_is_too_long():
    with pytest.warns(UserWarning, match="step 1 is too long"):
        theory("hebb", 1, decay=0.9, solver="runge-kutta", step=1)
    with pytest.raises(ValueError, match="step is too long"):
        theory("perceptron", 10, batch=1000, solver="runge-kutta", step=1)


def test_zero_and_repeated_times():
    curve = theory("hebb", [0, 1, 1])
    assert (curve.error[0], curve.overlap[0], curve.length[0]) == pytest.approx((0.5, 0, 1))
    assert curve.error[1] == curve.error[2]
    assert theory("hebb", 0).error.tolist() == [0.5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "hebbian"}, "rule must be one of"),
        ({"similarity": 1.1}, "similarity must be at most 1"),
        ({"similarity": -0.1}, "similarity must be at least 0"),
        ({"batch": 0}, "batch must be at least 1"),
        ({"batch": 2.5}, "batch must be a whole number"),
        ({"t": [1, 3, 2]}, "t must increase, but 2 follows 3"),
        ({"t": [-1]}, "t must be at least 0"),
        ({"t": [np.nan]}, "t must hold finite"),
        ({"t": []}, "t must be one time or a list"),
        ({"rate": 0}, "rate must be above 0"),
        ({"rate": lambda t: 0.5 - t}, "rate must lie between 0"),
        ({"rate": lambda t: 1 / t}, r"rate\(t\) failed"),
        ({"label_noise": 0.6}, "label_noise must be at most 0.5"),
        ({"drift": -1}, "drift must be at least 0"),
        ({"decay": math.inf}, "decay must be finite"),
        ({"solver": "euler"}, "solver must be one of"),
        ({"solver": "runge-kutta", "step": 1e-9}, "would take more than"),
    ],
)
def test_an_impossible_argument_is_refused_by_name(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        theory(**({"rule": "hebb", "t": [1]} | options))
