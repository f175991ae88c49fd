import math
import pickle
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from curve_references import RULES

from driftline.curves import Student, correlated_batches, theory


@pytest.mark.parametrize(
    ("rule", "expected"), [("hebb", [1, -2.5]), ("perceptron", [0.5, -2.5]), ("adatron", [-1, -3])]
)
def test_one_step_by_hand(rule, expected):
    student = Student(rule, dimension=2, rate=0.5, decay=1)
    student.weights = np.array([4.0, -4.0])  # Decay halves them; the second input has u = 2.
    student.learn_batch([[1, 0], [3, 1]], [1, -1])
    np.testing.assert_allclose(student.weights, expected)


@pytest.mark.parametrize("rule", RULES)
def test_students_fed_by_the_generator_follow_the_theory(rule):
    dimension, runs, errors = 400, 10, []
    learner = {"rate": lambda t: 2 / (1 + t), "decay": 0.1}
    data = {"batch": 4, "similarity": 0.6, "label_noise": 0.05}
    for seed in range(runs):
        teacher = np.random.default_rng(seed).standard_normal(dimension)
        student = Student(rule, dimension=dimension, seed=seed, **learner)
        for X, labels in islice(correlated_batches(teacher, seed=seed, **data), dimension):
            student.learn_batch(X, labels)
        errors.append(student.error(teacher))
    expected = theory(rule, 1, **learner, **data).error[0]
    allowed = 4 * np.std(errors, ddof=1) / math.sqrt(runs) + 0.02 * expected
    assert abs(np.mean(errors) - expected) < allowed


def test_two_inputs_of_a_batch_overlap_by_the_square_of_the_similarity():
    dimension = 100_000
    (first, second), _ = next(correlated_batches(np.ones(dimension), batch=2, similarity=0.6))
    np.testing.assert_array_equal(np.abs(first), np.abs(second))
    assert first @ second == pytest.approx(0.36, abs=4 * math.sqrt(3 / dimension))


def test_predictions_err_at_the_exact_rate_and_survive_pickling():
    random, student = np.random.default_rng(0), Student("hebb", dimension=5)
    teacher, X = random.standard_normal(5), random.standard_normal((40_000, 5))
    predicted = pickle.loads(pickle.dumps(student)).predict_many(pd.DataFrame(X))
    wrong = np.mean(predicted != np.sign(X @ teacher))
    assert wrong == pytest.approx(student.error(teacher), abs=4 * 0.5 / math.sqrt(len(X)))
    assert student.error(teacher) > 0.01


@pytest.mark.parametrize(
    ("X", "labels", "message"),
    [
        ([[1, 2]], [0], "labels must be -1 or 1"),
        ([[1, 2]], [1, 1], "labels must have shape"),
        ([[1, 2, 3]], [1], r"X must have shape \(rows, 2\)"),
        ([[1, np.nan]], [1], "X must hold finite"),
        ([[1, "a"]], [1], "X must be an array of numbers"),
        ([[1e308, 1e308]], [1], "overflow"),
    ],
)
def test_a_bad_batch_is_refused_and_changes_nothing(X, labels, message):
    student = Student("hebb", dimension=2)
    before = student.weights.copy()
    with pytest.raises((TypeError, ValueError), match=message):
        student.learn_batch(X, labels)
    assert (student.steps, *student.weights) == (0, *before)
