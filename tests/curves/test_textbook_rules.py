"""Rules that see the state, shared labels and several parents, against plain SGD."""

import math
import warnings
from functools import partial
from itertools import islice

import numpy as np
import pytest
from curve_references import FUNCTIONS, four
from scipy import integrate, special, stats

from driftline.curves import Student, averages, correlated_batches, long_time_law, simulate, theory

ENGINES = ("microscopic", "reduced")
TEXTBOOK = ("logistic", "hinge", "lms", "optimal")


def kinouchi_caticha(field, target, length, overlap):
    sine = np.sqrt(1 - overlap**2)
    margin = np.sign(target) * overlap * field / length / sine
    hazard = np.exp(stats.norm.logpdf(margin) - special.log_ndtr(margin))
    return np.sign(target) * length * sine / overlap * hazard


# As a textbook writes them: in the plain field J·x.
GRADIENTS = {
    "logistic": lambda field, target, *_: (target > 0) - special.expit(field),
    "hinge": lambda field, target, *_: np.sign(target) * (np.sign(target) * field < 1),
    "lms": lambda field, target, *_: target - field,
    "optimal": kinouchi_caticha,
} | {
    name: lambda field, target, length, _, rule=rule: rule(field / length, target)
    for name, rule in FUNCTIONS.items()
}


def plain_sgd(
    rule, t, *, batch, similarity, rate, start_overlap, start_length, labels="teacher", parents=1
):
    """Each run's error and length, with the teacher along the first axis."""
    random, runs, dimension = np.random.default_rng(0), 16, 300
    students = np.zeros((runs, dimension, 1))
    students[:, :2, 0] = start_overlap, math.sqrt(1 - start_overlap**2)
    students *= start_length * math.sqrt(dimension)
    family = np.arange(batch) % parents
    for _ in range(round(t * dimension)):
        sources = random.standard_normal((runs, parents, dimension), np.float32)[:, family]
        own = random.standard_normal((runs, batch, dimension), np.float32)
        inputs = similarity * sources + math.sqrt(1 - similarity**2) * own
        targets = (sources if labels == "shared" else inputs)[..., :1]
        inputs = inputs / math.sqrt(dimension)
        length = np.sqrt(np.mean(students**2, axis=1, keepdims=True))
        overlap = students[:, :1] / length / math.sqrt(dimension)
        sizes = GRADIENTS[rule](inputs @ students, targets, length, overlap)
        students += rate * inputs.transpose(0, 2, 1) @ sizes
    norms = np.linalg.norm(students[..., 0], axis=1)
    return np.arccos(students[:, 0, 0] / norms) / np.pi, norms / math.sqrt(dimension)


def assert_within_error(mean, spread, runs, expected, batch_over_dimension):
    """Four standard errors, and the bias of a finite N, which is of the order of K/N."""
    allowed = 4 * spread / math.sqrt(runs) + batch_over_dimension * expected
    np.testing.assert_array_less(np.abs(mean - expected), allowed)


WARM = {"batch": 3, "similarity": 0.7, "rate": 0.5, "start_overlap": 0.3, "start_length": 0.7}
CASES = [(rule, {}) for rule in TEXTBOOK]
CASES += [(rule, {"labels": "shared"}) for rule in GRADIENTS if rule != "optimal"]
CASES += [("perceptron", {"labels": "shared", "parents": 2}), ("lms", {"parents": 2})]


@pytest.mark.parametrize(("rule", "options"), CASES, ids=str)
def test_theory_follows_plain_sgd(rule, options):
    curve = theory(rule, 1.5, **WARM, **options)
    errors, lengths = plain_sgd(rule, 1.5, **WARM, **options)
    for runs, expected in ((errors, curve.error), (lengths, curve.length)):
        assert_within_error(runs.mean(), runs.std(ddof=1), runs.size, expected, 3 / 300)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("rule", "options"),
    [
        *CASES,
        ("optimal", {"labels": "shared", "label_noise": 0.1}),
        ("adatron", {"labels": "shared", "label_noise": 0.1, "batch": 5, "parents": 2}),
        ("hinge", {"label_noise": 0.1, "drift": 0.05, "decay": 0.2}),
        ("hebb", {"rate": lambda t, *, length, overlap: length * (1 - overlap)}),
    ],
    ids=lambda value: value if isinstance(value, str) else ",".join(value),
)
def test_both_engines_follow_the_theory(engine, rule, options):
    options, times = WARM | options, [0.3, 1.5]
    curve, runs = theory(rule, times, **options), 4 if callable(options["rate"]) else 24
    simulated = simulate(rule, times, engine=engine, runs=runs, workers=1, **options)
    for name in curve.columns[1:]:
        mean, spread = getattr(simulated, name), getattr(simulated, f"{name}_std")
        assert_within_error(mean, spread, runs, getattr(curve, name), options["batch"] / 1000)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_optimal_rule_starts_from_its_limit_in_both_engines(engine):
    simulated = simulate("optimal", [0.5, 3], engine=engine, runs=24, workers=1)
    expected = theory("optimal", simulated.t).error
    assert_within_error(simulated.error, simulated.error_std, 24, expected, 1 / 1000)


def test_the_optimal_rule_ends_at_kinouchi_and_catichas_constant_and_beats_the_others():
    def density(x):
        return math.exp(-(x**2) - special.log_ndtr(x)) / math.sqrt(2 * math.pi)

    constant = 2 / integrate.quad(density, -12, 12)[0]
    curve = theory("optimal", [0, 1e-6, 1, 10, 1e7])
    assert constant == pytest.approx(0.88, abs=0.005)
    assert curve.error[-1] * 1e7 == pytest.approx(constant, rel=1e-4)
    assert long_time_law("optimal") == pytest.approx((constant, -1), rel=1e-4)
    assert curve.overlap[:2] == pytest.approx([0, math.sqrt(2e-6 / math.pi)], rel=1e-3)
    assert curve.length == pytest.approx(curve.overlap, rel=1e-3)
    for rule in (*FUNCTIONS, "logistic", "hinge"):
        assert np.all(curve.error[2:4] < theory(rule, [1, 10]).error)


@pytest.mark.parametrize("rate", [0.5, 1.9])
def test_lms_follows_its_closed_solution(rate):
    curve = theory("lms", [0, 1, 10], rate=rate)
    assert curve.squared_error == pytest.approx(2 * np.exp(-rate * (2 - rate) * curve.t))
    assert curve.overlap * curve.length == pytest.approx(1 - np.exp(-rate * curve.t))
    assert "squared_error" in curve.to_dict()
    assert "squared_error" not in theory("hinge", 1).to_dict()


@pytest.mark.parametrize("rule", [*FUNCTIONS, *TEXTBOOK])
@pytest.mark.parametrize("labels", ["teacher", "shared"])
@pytest.mark.parametrize(("overlap", "similarity", "noise"), [(0.3, 0.9, 0.15), (0.95, 1, 0.1)])
def test_a_rules_own_formulas_agree_with_simpson(rule, labels, overlap, similarity, noise):
    options = {"similarity": similarity, "label_noise": noise, "labels": labels, "length": 2.0}
    exact, numeric = (averages(rule, overlap, method=way, **options) for way in (None, "simpson"))
    np.testing.assert_allclose(four(numeric), four(exact), atol=2e-6, rtol=1e-6)


def test_shared_labels_by_exchange_monte_carlo():
    options = {"similarity": 0.8, "label_noise": 0.1, "labels": "shared"}
    found = averages(FUNCTIONS["adatron"], 0.9, method="exchange", sweeps=50, **options)
    gaps = np.abs(four(found) - four(averages("adatron", 0.9, **options)))
    assert np.all(gaps < 4 * four(found.standard_error))


def test_a_long_student_makes_the_logistic_and_hinge_rules_the_perceptron():
    overlap, options = math.cos(1e-3), {"similarity": 0.6, "length": 1e9}
    expected = four(averages("perceptron", overlap, **options))
    for rule in ("logistic", "hinge"):
        np.testing.assert_allclose(four(averages(rule, overlap, **options)), expected, rtol=1e-4)


def test_parents_multiply_time_and_each_has_at_least_one_copy():
    options = {"similarity": 0.8, "labels": "shared"}
    one = theory("adatron", [4, 40], batch=3, **options).error
    assert theory("adatron", [1, 10], batch=12, parents=4, **options).error == pytest.approx(one)
    assert theory("hebb", 1, parents=4).settings["batch"] == 4


def test_a_function_gets_the_state_that_it_names_and_no_other():
    own = theory(lambda u, v, *, length: v - length * u, [0.2, 1], rate=0.5)
    assert own.error == pytest.approx(theory("lms", own.t, rate=0.5).error, rel=1e-5)
    released = averages(lambda u, v, length=1.0, *, overlap=1.0: length * overlap, 0.3, length=5)
    assert released.square == pytest.approx(1)


def test_a_function_with_a_pole_in_the_overlap_is_followed_from_a_warm_start():
    def own(u, v, *, overlap):
        return np.sign(v) * (1 - overlap) / overlap

    def rate(t, *, overlap):
        return (1 - overlap) / overlap

    expected = theory("hebb", [0.05, 1], rate=rate, start_overlap=0.2).error
    assert theory(own, [0.05, 1], start_overlap=0.2).error == pytest.approx(expected, rel=1e-4)
    with pytest.raises(ValueError, match=r"rule\(u, v\) failed at overlap = 0|overlap = 0; it"):
        theory(own, 1)


def test_a_warm_start_goes_on_along_the_same_curve():
    whole = theory("logistic", [2, 5], batch=4, similarity=0.6)
    start = {"start_overlap": whole.overlap[0], "start_length": whole.length[0]}
    for solver in ("stiff", "runge-kutta"):
        rest = theory("logistic", 3, batch=4, similarity=0.6, solver=solver, **start)
        assert rest.error == pytest.approx(whole.error[1:], rel=1e-6)


@pytest.mark.parametrize("run", [theory, simulate])
def test_a_diverging_rule_warns_while_it_is_finite_and_is_then_refused(run):
    if run is simulate:
        run = partial(simulate, dimension=100, runs=2, workers=1)
    with pytest.warns(UserWarning, match="diverges at this rate"):
        curve = run("lms", [1, 10, 200], rate=2.5)
    assert all(np.isfinite(values).all() for values in curve.to_dict().values())
    assert curve.squared_error[1] > 1e5
    with pytest.raises(ValueError, match="length is out of range by t = "):
        run("lms", [1, 1000], rate=2.5)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for rule in TEXTBOOK:
            run(rule, 5, rate=1.9)


@pytest.mark.parametrize("rule", ["logistic", "hinge", "lms"])
def test_a_student_makes_the_textbooks_step_on_its_generators_batches(rule):
    teacher, weights = np.random.default_rng(0).standard_normal((2, 20))
    student = Student(rule, dimension=20, rate=0.3, weights=weights)
    batches = correlated_batches(teacher, batch=4, similarity=0.6, real_labels=rule == "lms")
    for X, labels in islice(batches, 10):
        student.learn_batch(X, labels)
        weights = weights + 0.3 * GRADIENTS[rule](X @ weights, labels) @ X
    np.testing.assert_allclose(student.weights, weights)


def test_generated_copies_share_their_parents_label():
    teacher, options = np.ones(400), {"batch": 6, "parents": 2, "similarity": 0.6}
    batches = correlated_batches(teacher, labels="shared", real_labels=True, **options)
    X, labels = map(np.array, zip(*islice(batches, 2000), strict=True))
    assert np.array_equal(labels, labels[:, [0, 0, 0, 3, 3, 3]])
    products = np.einsum("bi,bj->ij", labels[:, ::3], X[:, ::3] @ teacher) / 2000
    np.testing.assert_allclose(products, 0.6 * np.eye(2), atol=4 * math.sqrt(1.36 / 2000))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": lambda u, v, *, lenght: u}, "rule needs the argument 'lenght'.*mean 'length'"),
        ({"rate": lambda t, *, step: 1}, "rate needs the argument 'step'"),
        ({"rule": lambda u, v, *, length: math.nan}, "rule returned NaN.*length = 1.1"),
        ({"rate": lambda t, *, overlap: math.nan}, "rate returned NaN.*overlap = 0"),
        ({"rate": "fast"}, "rate must be a number, a function or 'best'"),
        ({"labels": "parent"}, "labels must be one of teacher, shared"),
        ({"batch": 2, "parents": 3}, "cannot have 3 parents"),
        ({"start_overlap": 1.5}, "start_overlap` must be at most 1"),
        ({"start_length": 0}, "start_length` must be at least"),
        ({"rule": "optimal", "start_overlap": -0.1}, "of 0 or more"),
        ({"rule": "optimal", "batch": 100, "similarity": 0.6}, "cannot leave an overlap of 0"),
    ],
)
@pytest.mark.parametrize("run", [theory, simulate])
def test_an_impossible_problem_is_refused_by_name(run, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(**{"rule": "hebb", "t": 1} | options)


def test_a_student_cannot_know_its_overlap():
    with pytest.raises(ValueError, match="rule needs the overlap"):
        Student("optimal", dimension=5)
