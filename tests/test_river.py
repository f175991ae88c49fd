import pickle
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks, datasets, evaluate, metrics, preprocessing, stream, time_series

import driftline as dl
from driftline.river import RiverClassifier, RiverForecaster, RiverRegressor

ROWS = 2000


def wandering_rows(count=ROWS):
    """A relation on a level that wanders, so that a stale target is a poor guide."""
    generator = np.random.default_rng(0)
    x = generator.normal(5, 2, (count, 2))
    y = x[:, 0] + generator.normal(0, 0.3, count).cumsum() + generator.normal(0, 0.05, count)
    return [({"a": a, "b": b}, target) for (a, b), target in zip(x.tolist(), y, strict=True)]


def late_coverage(model, delay, scaler=None):
    rows, inside = wandering_rows(), []
    for index, x, y in stream.simulate_qa(rows, None, delay):
        if scaler is not None and y is not None:
            scaler.learn_one(x)
        features = x if scaler is None else scaler.transform_one(x)
        if y is None:
            lower, upper = model.predict_dist_one(features).interval(0.9)
            inside.append(lower <= rows[index][1] <= upper)
        else:
            model.learn_one(features, y)
    return np.mean(inside[ROWS // 4 :])


@pytest.mark.parametrize("model", [RiverRegressor(), RiverClassifier(), RiverForecaster()], ids=str)
def test_rivers_own_checks_pass_with_no_skip(model):
    assert not model._unit_test_skips()
    checks.check_estimator(model)


def test_prompt_labels_give_the_regressors_numbers_whatever_else_is_asked():
    adapter, model = RiverRegressor(seed=3), dl.Regressor(seed=3)
    for index, (x, y) in enumerate(wandering_rows(300)):
        adapter.predict_one({"a": index, "b": 0.0})
        assert adapter.predict_one(x) == model.predict_one(x)
        adapter.predict_one({"a": -index, "b": 1.0})
        adapter.learn_one(x, y)
        model.learn_one(x, y)


def test_scoring_a_held_out_table_changes_no_later_number():
    rows = wandering_rows(900)
    adapter, model = RiverRegressor(), dl.Regressor()
    for x, _ in rows[600:]:
        adapter.predict_one(x)
    for x, y in rows[:600]:
        adapter.learn_one(x, y)
        model.learn_one(x, y)
    assert adapter.predict_one(rows[0][0]) == model.predict_one(rows[0][0])


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("delay", [10, lambda x, y: 1 + int(1e6 * x["b"]) % 10], ids=["10", "any"])
def test_late_labels_leave_the_intervals_honest(delay, scaled):
    scaler = preprocessing.StandardScaler() if scaled else None
    # Errors up to 10 rows apart share steps of the walk, so one row in 10 counts as independent.
    tolerance = 3 * np.sqrt(0.9 * 0.1 / (0.75 * ROWS / 10))
    assert late_coverage(RiverRegressor(), delay, scaler) == pytest.approx(0.9, abs=tolerance)
    assert late_coverage(dl.Regressor(), delay) < 0.9 - tolerance


def test_a_pipeline_is_scored_with_delays_in_time():
    rows = [
        (x | {"at": datetime.fromordinal(700_000 + day), ("tuple", "name"): 1.0}, 3 * x["a"])
        for day, (x, _) in enumerate(wandering_rows(600))
    ]
    week = datetime(2000, 1, 8) - datetime(2000, 1, 1)
    error = evaluate.progressive_val_score(rows, RiverRegressor(), metrics.MAE(), "at", week)
    pipeline = preprocessing.StandardScaler() | RiverRegressor()
    plain = [({"a": x["a"]}, y) for x, y in rows]
    scaled_error = evaluate.progressive_val_score(plain, pipeline, metrics.MAE(), delay=7)
    assert max(error.get(), scaled_error.get()) < 0.2 * np.std([y for _, y in rows])


def test_a_pickle_keeps_the_open_questions():
    events = list(stream.simulate_qa(wandering_rows(200), None, 5))

    def answers(model, part):
        return [model.predict_one(x) if y is None else model.learn_one(x, y) for _, x, y in part]

    model = RiverRegressor()
    answers(model, events[:200])
    copy = pickle.loads(pickle.dumps(model))
    assert answers(copy, events[200:]) == answers(model, events[200:])


def test_frames_give_a_series_of_their_own_kind():
    columns, model = {"a": [1.0, 2.0, 3.0]}, RiverRegressor()
    model.learn_many(pl.DataFrame(columns), pl.Series([2.0, 4.0, 6.0]))
    means = model.predict_many(pd.DataFrame(columns, index=[7, 8, 9]))
    assert list(means.index) == [7, 8, 9]
    assert model.predict_many(pl.DataFrame(columns)).to_list() == means.tolist()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_rivers_evaluation_scores_the_forecasters_own_numbers():
    passengers = datasets.AirlinePassengers()
    scored = time_series.evaluate(passengers, RiverForecaster(seasons=12), metrics.MAE(), 3)
    values, model, errors = np.array([y for _, y in passengers]), dl.Forecaster(seasons=12), []
    model.learn_many(values[:3])
    for now in range(3, len(values) - 3):
        # River asks before it shows the present value, and scores the values after that one.
        errors.append(abs(model.forecast(3) - values[now + 1 : now + 4]))
        model.learn_one(values[now])
    assert scored.get() == pytest.approx(np.mean(errors, axis=0))


def test_a_pipeline_hands_outside_inputs_to_the_forecaster():
    pipeline = preprocessing.StandardScaler() | RiverForecaster()
    for x, _ in wandering_rows(500):
        pipeline.learn_one(x, 3 * x["a"])
    ahead = pipeline.forecast(2, [{"a": 4.0, "b": 5.0}, {"a": 7.0, "b": 5.0}])
    assert [round(value / 3) for value in ahead] == [4, 7]


def spells(count):
    """Labels in runs, with a weak hint among the features."""
    generator = np.random.default_rng(0)
    y = np.cumsum(generator.random(count) < 0.1) % 2
    return [
        ({"hint": hint}, bool(label))
        for hint, label in zip(y + generator.normal(0, 2, count), y, strict=True)
    ]


def test_prompt_labels_and_weights_give_the_models_numbers():
    for adapter, model, rows in [
        (RiverRegressor(), dl.Regressor(), wandering_rows(200)),
        (RiverClassifier(), dl.Classifier(), spells(200)),
    ]:
        frame, weights = pd.DataFrame([x for x, _ in rows]), pd.Series([0, 1, 4, 1] * 50)
        targets = pd.Series([y for _, y in rows])
        adapter.learn_many(frame, targets, w=weights)
        model.learn_many(frame, targets, weight=weights)
        assert pickle.dumps(adapter.model) == pickle.dumps(model)


@pytest.mark.parametrize("make", [RiverRegressor, RiverClassifier])
def test_a_late_label_of_weight_zero_teaches_nothing(make):
    adapter, rows = make(), spells(200)
    for index, x, y in stream.simulate_qa(rows, None, 5):
        adapter.predict_one(x) if y is None else adapter.learn_one(x, y, w=float(index < 150))
    assert adapter.model.rows_learned == 150


def test_late_labels_leave_the_probabilities_honest_through_a_pickle():
    adapter, twin, rows, losses = RiverClassifier(), None, spells(1500), []
    for index, x, y in stream.simulate_qa(rows, None, 30):
        if y is not None:
            for each in filter(None, (adapter, twin)):
                each.learn_one(x, y)
            continue
        chances = adapter.predict_proba_one(x)
        if twin is not None:
            assert twin.predict_proba_one(x) == chances
        elif index == 1400:
            twin = pickle.loads(pickle.dumps(adapter))
        if index >= 500:
            losses.append(-np.log(chances[rows[index][1]]))
    # The hint alone gives 0.663, and taking the labels for prompt ones gives more than 1.
    assert np.mean(losses) < 0.72


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_probabilities_has_a_column_for_each_class(frame):
    adapter, rows = RiverClassifier(), spells(100)
    for x, y in rows:
        adapter.learn_one(x, y)
    table = frame({"hint": [0.0, 1.0]})
    assert sorted(map(str, adapter.predict_proba_many(table).columns)) == ["False", "True"]
    assert list(adapter.predict_many(table)) == [adapter.predict_one({"hint": h}) for h in (0, 1)]


@pytest.mark.parametrize(
    "encoder",
    [preprocessing.OneHotEncoder(drop_zeros=True), preprocessing.FeatureHasher(seed=1)],
    ids=["one-hot", "hashed"],
)
def test_an_encoders_absent_keys_are_zeros(encoder):
    generator = np.random.default_rng(0)
    levels = generator.integers(0, 4, (500, 2))
    targets = levels @ [1.0, -0.5] + generator.normal(0, 0.1, len(levels))
    pipeline, errors = encoder.clone() | RiverRegressor(effort="fast"), []
    for (a, b), target in zip(levels, targets, strict=True):
        x = {"a": f"a{a}", "b": f"b{b}"}
        errors.append(pipeline.predict_one(x) - target)
        pipeline.learn_one(x, target)
    assert np.sqrt(np.mean(np.square(errors[250:]))) < 1.5 * 0.1


@pytest.mark.parametrize(("sparse", "stands_for"), [(None, None), (True, 0.0)])
def test_an_absent_measurement_is_missing_unless_rows_are_sparse(sparse, stands_for):
    model = RiverRegressor(effort="fast", sparse=sparse)
    for x, y in wandering_rows(50):
        model.learn_one(x, y)
    assert model.predict_one({"b": 5.0}) == model.model.predict_one({"a": stands_for, "b": 5.0})
