"""Advice on the rate, against a plain search and against real training."""

import math

import numpy as np
import pytest

from driftline.curves import Student, best_schedule, plan, simulate, theory

PROBLEM = {"similarity": 0.6, "dimension": 100}


def test_the_perceptrons_cheapest_batch_is_no_artefact_of_the_rate():
    found = plan("perceptron", 0.01, rate="best", **PROBLEM)
    assert (found.cheapest, found.settings["rate"]) == (1, "best")
    assert found.cost[0] < plan("perceptron", 0.01, rate=0.03, batches=[1], **PROBLEM).cost[0]
    assert np.all(np.diff(found.cost) > 0)


@pytest.mark.parametrize("rule", ["perceptron", "adatron", "logistic", "lms", "optimal"])
def test_no_rate_on_a_grid_beats_the_best_one(rule):
    found = plan(rule, 0.05, rate="best", batches=[1, 30, 500], similarity=0.6, dimension=10**4)
    for size, rate, steps in zip(found.batch.tolist(), found.rate, found.steps, strict=True):

        def errors(rate, size=size, steps=steps):
            times = np.linspace(0.2, 0.995, 30) * steps / 10**4
            return theory(
                rule, [*times, steps / 10**4], batch=size, similarity=0.6, rate=rate
            ).error

        assert errors(rate)[-1] == pytest.approx(0.05, rel=2e-3)
        # These two diverge not far above their best rate.
        for other in rate * np.geomspace(0.01, {"lms": 1.5, "optimal": 1}.get(rule, 100), 12):
            assert errors(other)[:-1].min() > 0.05


def test_the_best_rate_of_lms_is_the_textbooks():
    early = theory("lms", 1, batch=9, similarity=0.6, rate="best", start_overlap=0.999)
    assert early.settings["rate"] == pytest.approx(1 / (1 + 8 * 0.6**4), rel=0.02)
    runs = simulate("lms", 1, batch=9, similarity=0.6, rate="best", start_overlap=0.999, runs=1)
    assert runs.settings["rate"] == early.settings["rate"]


def test_the_perceptrons_best_schedule_reaches_its_known_limit():
    """With s = G tan θ / Q, dθ/dt = −θ²/4, so ε t → 4/π."""
    schedule = best_schedule("perceptron", 1e-5, dimension=1)
    assert schedule.steps * 1e-5 == pytest.approx(4 / math.pi, rel=1e-3)


@pytest.mark.parametrize("rule", ["perceptron", "logistic"])
def test_a_schedule_beats_the_best_constant_and_holds_in_simulation(rule):
    problem = {"similarity": 0.6, "dimension": 1000}
    schedule = best_schedule(rule, 0.03, batch=4, **problem)
    assert schedule.steps < 0.9 * plan(rule, 0.03, rate="best", batches=[4], **problem).steps[0]
    options = {"batch": 4, "rate": schedule, "runs": 24, "engine": "reduced", "workers": 1}
    runs = simulate(rule, schedule.steps / 1000, **problem, **options)
    assert abs(runs.error[0] - 0.03) < 4 * runs.error_std[0] / math.sqrt(24) + 0.02 * 0.03


def trained_on_gaussian_groups(rule, size, rate, steps, similarity, dimension, runs):
    random, errors = np.random.default_rng(0), []
    for seed in range(runs):
        teacher = random.standard_normal(dimension)
        student = Student(rule, dimension=dimension, rate=rate, seed=seed)
        for _ in range(int(steps)):
            parent, own = (
                random.standard_normal(dimension),
                random.standard_normal((size, dimension)),
            )
            rows = similarity * parent + math.sqrt(1 - similarity**2) * own
            student.learn_batch(
                rows / math.sqrt(dimension), np.full(size, np.sign(parent @ teacher))
            )
        errors.append(student.error(teacher))
    return np.mean(errors)


@pytest.mark.parametrize("rule", ["hebb", "logistic"])
def test_training_on_groups_with_shared_labels_ends_at_the_planned_error(rule):
    problem = {"similarity": 0.8, "dimension": 100}
    found = plan(rule, 0.12, labels="shared", rate="best", batches=[1, 8, 64], **problem)
    for size, rate, steps in zip(found.batch, found.rate, found.steps, strict=True):
        error = trained_on_gaussian_groups(rule, size, rate, steps, runs=6, **problem)
        assert error == pytest.approx(0.12, rel=0.15)


def test_shared_labels_put_a_floor_under_adatron():
    with pytest.raises(ValueError, match=r"error 0.08 is out of reach: the floor is 0.2"):
        plan("adatron", 0.08, similarity=0.8, dimension=100, labels="shared")


def test_a_plan_prices_each_parent_and_skips_sizes_that_diverge():
    found = plan("lms", 0.05, parents=4, fresh_cost=10, batches=[4, 8, 400], **PROBLEM)
    assert found.cost.tolist() == [40 * found.steps[0], 44 * found.steps[1], math.inf]
    with pytest.raises(ValueError, match=r"below 0.1436, which the student has at the start"):
        plan("lms", 0.2, start_overlap=0.9, **PROBLEM)
