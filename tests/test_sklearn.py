import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import driftline as dl
from driftline.sklearn import SklearnClassifier, SklearnRegressor

GENERATOR = np.random.default_rng(0)
X = GENERATOR.uniform(-2, 2, (2000, 2))
Y = np.sin(2 * X[:, 0]) + X[:, 1] + GENERATOR.normal(0, 0.1, len(X))
CANNOT_PASS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "The model follows the rows' order, so a repeated row is a further step of the stream."
    )
}


@pytest.mark.parametrize("estimator", [SklearnRegressor(), SklearnClassifier()], ids=repr)
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator, on_skip=None, expected_failed_checks=CANNOT_PASS)
    skipped = {result["check_name"] for result in results if result["status"] != "passed"}
    # The suite itself skips this one unless SCIPY_ARRAY_API is set.
    assert skipped <= {"check_array_api_input", *CANNOT_PASS}
    assert len(results) > 40


def test_fit_and_partial_fit_give_the_regressors_numbers():
    model, parts = dl.Regressor(memory=False, seed=2), SklearnRegressor(seed=2)
    model.learn_many(X[:300], Y[:300])
    parts.partial_fit(X[:7], Y[:7]).partial_fit(X[7:300], Y[7:300])
    refitted = clone(parts).fit(X[500:600], -Y[500:600]).fit(X[:300], Y[:300])
    law = model.predict_dist_one(X[-1])
    for estimator in (parts, refitted):
        mean, std = estimator.predict(X[-5:], return_std=True)
        assert (mean[-1], std[-1]) == (law.mean, law.std)
        assert estimator.predict_interval(X[-1:], level=0.8)[0] == pytest.approx(law.interval(0.8))


def test_a_pipeline_is_validated_on_later_rows():
    pipeline = make_pipeline(StandardScaler(), SklearnRegressor())
    scores = cross_val_score(pipeline, X, Y, cv=TimeSeriesSplit(3))
    # A linear fit explains at most 75% of this target.
    assert scores.min() > 0.95


def test_intervals_cover_a_held_out_table():
    lower, upper = SklearnRegressor().fit(X[:1500], Y[:1500]).predict_interval(X[1500:]).T
    covered = np.mean((lower <= Y[1500:]) & (Y[1500:] <= upper))
    # The rows scored and the rows calibrated on each add their binomial error.
    assert covered == pytest.approx(0.9, abs=3 * np.sqrt(0.09 / 500 + 0.09 / 1500))


def test_with_memory_later_rows_are_less_certain():
    walk = np.random.default_rng(1).normal(size=500).cumsum()
    estimator = SklearnRegressor(memory=True).fit(X[:500], walk)
    _, std = estimator.predict(np.zeros((100, 2)), return_std=True)
    assert std[-1] > 2 * std[0]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_feature_names_are_kept_and_enforced(frame):
    table = frame({"heat": X[:50, 0], "flow": X[:50, 1]})
    estimator = SklearnRegressor().fit(table, Y[:50])
    assert list(estimator.feature_names_in_) == ["heat", "flow"]
    with pytest.raises(ValueError, match="feature names should match"):
        estimator.predict(table[["flow", "heat"]])


def test_weights_reach_both_models():
    weights = np.random.default_rng(1).choice([0.0, 1.0, 5.0], 300)
    regressor, classifier = dl.Regressor(memory=False), dl.Classifier(memory=False)
    regressor.learn_many(X[:300], Y[:300], weight=weights)
    classifier.learn_many(X[:300], Y[:300] > 0, weight=weights)
    fitted = SklearnRegressor().fit(X[:300], Y[:300], sample_weight=weights)
    assert fitted.predict(X[-1:])[0] == regressor.predict_one(X[-1])
    parts = SklearnClassifier().fit(X[:9], Y[:9] > 0, sample_weight=weights[:9])
    parts.partial_fit(X[9:300], Y[9:300] > 0, sample_weight=weights[9:])
    assert parts.predict_proba(X[-1:])[0, 1] == classifier.predict_proba_one(X[-1])[True]


def test_columns_follow_the_sorted_classes_as_they_come():
    labels = np.array(["west", "middle", "east"])[np.digitize(X[:, 0], [-1, 1])]
    early = labels != "east"
    estimator = SklearnClassifier().partial_fit(X[early][:200], labels[early][:200], ["north"])
    assert estimator.classes_.tolist() == ["middle", "north", "west"]
    estimator.partial_fit(X[:500], labels[:500])
    chances = estimator.predict_proba([[1.8, 0.0], [0.0, 0.0], [-1.8, 0.0]])
    assert chances.round().tolist() == [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]]


def test_a_table_sorted_by_its_class_is_learned():
    assert cross_val_score(SklearnClassifier(), *load_iris(return_X_y=True)).mean() > 0.9
