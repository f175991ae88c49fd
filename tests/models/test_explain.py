"""One prediction, split among its features."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import driftline as dl
from driftline.models import shapley


@pytest.mark.parametrize("features", [3, 12, 300])
def test_shapley_values_split_a_product_evenly_and_leave_sums_alone(features):
    def predict(flags):
        return 5 + flags @ np.arange(features) + 4.0 * flags[:, 0] * flags[:, 2]

    expected = np.arange(features) + np.isin(np.arange(features), (0, 2)) * 2.0
    assert_allclose(shapley.shares(predict, features), expected)


@pytest.mark.parametrize(
    ("make", "width", "every"),
    [
        (dl.Regressor, 3, 1),
        (dl.Regressor, 14, 1),
        (dl.Regressor, 3, 6),
        (lambda: dl.Regressor(bounds=(9, None), input_lags=2), 3, 1),
        (lambda: dl.Regressor(kind="count"), 3, 1),
        (lambda: dl.BootstrapRegressor(particles=100), 3, 1),
    ],
)
def test_the_shares_sum_to_the_prediction_less_one_usual_value(make, width, every):
    X = np.random.default_rng(0).normal(size=(405, width))
    targets = np.round(10 + X[:, 0] * X[:, 1] + np.roll(X[:, 2], 4)).clip(0)[:400]
    model = make()
    model.learn_many(X[:400], np.where(np.arange(400) % every, np.nan, targets))
    usual = [model.predict_one(x) - sum(model.explain(x).values()) for x in X[400:]]
    assert_allclose(usual, usual[0], rtol=1e-9)


def test_the_shares_are_the_terms_of_a_sum_with_categories_whole_and_lags_included():
    generator = np.random.default_rng(0)
    flow, heat, idle = generator.normal(size=(3, 1000))
    shift = generator.choice(["day", "night"], 1000, p=[0.8, 0.2])
    targets = 2 * flow + np.roll(heat, 3) + 5 * (shift == "night") + generator.normal(0, 0.1, 1000)
    model = dl.Regressor()
    model.learn_many({"flow": flow, "heat": heat, "idle": idle, "shift": shift}, targets)
    recent = slice(-256, None)
    expected = {
        "flow": 2 * (1.5 - flow[recent].mean()),
        "heat": heat[-3] - heat[recent].mean(),
        "idle": 0,
        "shift": 5 * np.mean(shift[recent] == "day"),
    }
    shares = model.explain({"flow": 1.5, "heat": 2.0, "idle": 1.0, "shift": "night"})
    assert shares == pytest.approx(expected, abs=0.1)


def test_asking_changes_no_later_prediction():
    X = np.random.default_rng(0).normal(size=(300, 2))
    targets = np.where(np.arange(300) % 3, np.nan, X[:, 0] + np.roll(X[:, 1], 5))
    model, means = dl.Regressor(), []
    assert model.explain({}) == model.gains() == model.dead_times() == {}
    for row, (x, target) in enumerate(zip(X, targets, strict=True)):
        means.append(model.predict_one(x))
        if row % 10 == 1:
            model.explain(-x), model.gains(-x), model.dead_times()
        model.learn_one(x, target)
    assert_array_equal(means, dl.Regressor().run(X, targets).mean)
