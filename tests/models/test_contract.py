"""What every model promises, whatever it does inside."""

import copy
import pickle
from dataclasses import fields
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import driftline as dl
from driftline.features.rows import number, numbers
from driftline.models import regressor
from driftline.models.persist import from_tree, to_tree
from driftline.state.container import state_to_bytes

REGRESSORS = {
    "fast": partial(dl.Regressor, effort="fast"),
    "default": dl.Regressor,
    "best": partial(dl.Regressor, effort="best"),
    "no memory": partial(dl.Regressor, effort="fast", memory=False, bounds=(-2, None)),
    "counts": partial(dl.Regressor, kind="count"),
    "bootstrap": partial(dl.BootstrapRegressor, particles=64),
}
MODELS = REGRESSORS | {"forecaster": partial(dl.Forecaster, seasons=7.5)}
SIZE = 140
LATER = [{"load": 0.3, "heat": -1.0, "late": 0.5, "shift": "night"}] * 3


@pytest.fixture(autouse=True)
def numbers_as_counts(monkeypatch):
    """The model for counts gets each target rounded to one. Classes are in their own file."""
    monkeypatch.setattr(regressor, "count", lambda *y: float(np.abs(number(*y) + 5).round()))
    monkeypatch.setattr(regressor, "counts", lambda *y: np.abs(numbers(*y) + 5).round())


@pytest.fixture(params=MODELS)
def make(request):
    return MODELS[request.param]


@pytest.fixture(params=REGRESSORS)
def make_regressor(request):
    return REGRESSORS[request.param]


def untidy(size=SIZE):
    """Rows with missing values and targets, and a feature and a level that appear late."""
    generator = np.random.default_rng(0)
    rows, targets = [], []
    for index in range(size):
        load, heat, late, noise = generator.normal(size=4).tolist()
        row = {"load": load, "heat": None if index % 11 == 5 else heat}
        if index >= 40:
            row["late"] = late
        if index >= 70 and index % 13:
            row["shift"] = ("day", "night", "rest")[index % (2 if index < 110 else 3)]
        rows.append(row)
        targets.append(np.nan if index % 17 == 3 else load + np.sin(heat) + 0.1 * noise)
    return rows, np.array(targets)


def learn_one(model, x, y):
    model.learn_one(y, x) if isinstance(model, dl.Forecaster) else model.learn_one(x, y)


def learn_many(model, X, y):
    model.learn_many(y, X) if isinstance(model, dl.Forecaster) else model.learn_many(X, y)
    return model


def outlook(model, rows=LATER):
    if isinstance(model, dl.Forecaster):
        steps = model.forecast_dist(len(rows), rows)
    else:
        steps = [model.predict_dist_one(row) for row in rows]
    return [(step.mean, step.std, *step.interval(0.8)) for step in steps]


def state(model):
    return state_to_bytes({"kind": "model", "model": to_tree(model)})


def arrays(trace):
    values = {field.name: getattr(trace, field.name) for field in fields(trace)}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def test_a_seed_fixes_every_number(make):
    first, again, other = (learn_many(make(seed=seed), *untidy()) for seed in (1, 1, 2))
    assert state(first) == state(again)
    assert outlook(first) == outlook(again) != outlook(other)


def test_the_order_of_keys_changes_no_number(make):
    rows, targets = untidy()
    generator, model = np.random.default_rng(1), make()
    for row, target in zip(rows, targets, strict=True):
        learn_one(model, {name: row[name] for name in generator.permutation(list(row))}, target)
    assert outlook(model) == outlook(learn_many(make(), rows, targets))


@pytest.mark.parametrize("size", [1, 10])
def test_the_size_of_batches_changes_no_number(make, size):
    rows, targets = untidy()
    model = make()
    for first in range(0, SIZE, size):
        learn_many(model, rows[first : first + size], targets[first : first + size])
    assert state(model) == state(learn_many(make(), rows, targets))
    assert model.rows_learned == np.count_nonzero(~np.isnan(targets))


@pytest.mark.parametrize("asks", ["predict_one", "predict_dist_one", "another row", "another time"])
def test_by_row_equals_in_bulk(make_regressor, asks):
    rows, targets = untidy()
    gaps = np.random.default_rng(2).choice([0.0, 0.5, 1.0, 1.0, 7.0], SIZE)
    whole, model = make_regressor(), make_regressor()
    trace = whole.run(rows, targets, elapsed=gaps)
    for row, target, gap, mean in zip(rows, targets, gaps, trace.mean, strict=True):
        if asks == "predict_dist_one":
            assert model.predict_dist_one(row, elapsed=gap).mean == pytest.approx(mean, abs=1e-5)
        else:
            assert model.predict_one(row, elapsed=gap) == mean
        if asks == "another row":
            model.predict_one({"load": 2.0}, elapsed=gap)
        elif asks == "another time":
            model.predict_one(row, elapsed=gap + 1)
        model.learn_one(row, target, gap)
    assert state(model) == state(whole)


def test_arrays_by_row_equal_arrays_in_bulk_when_there_are_many_features(make_regressor):
    generator = np.random.default_rng(0)
    features = generator.normal(size=(60, 14))
    features[generator.random(features.shape) < 0.02] = np.nan
    targets = np.nansum(features, axis=1)
    whole, model = make_regressor(), make_regressor()
    trace = whole.run(features, targets)
    for index, (row, target) in enumerate(zip(features, targets, strict=True)):
        assert model.predict_one(row) == trace.mean[index]
        model.learn_one(row, target)
    assert state(model) == state(whole)
    assert model.predict_many(features).tolist() == [model.predict_one(row) for row in features]


@pytest.mark.parametrize("row", [0, 1, 7, 31, 100])
def test_a_target_changes_no_prediction_up_to_its_row(make_regressor, row):
    rows, targets = untidy()
    plain = make_regressor().run(rows, targets, quantiles=[0.3])
    targets[row] += 1.5
    changed = make_regressor().run(rows, targets, quantiles=[0.3])
    for name in ("mean", "std", "lower", "upper", "quantiles", "noise", "drift"):
        assert_array_equal(getattr(changed, name)[: row + 1], getattr(plain, name)[: row + 1])
    assert changed.mean[row + 1] != plain.mean[row + 1]


def test_inputs_are_neither_changed_nor_kept(make):
    rows, targets = untidy()
    features = np.random.default_rng(0).normal(size=(SIZE, 2))
    before = copy.deepcopy((rows, features, targets))
    learn_many(make(), rows, targets)
    model = learn_many(make(), features, targets)
    learn_one(model, features[0], 1.0)
    np.testing.assert_equal((rows, features, targets), before)
    learned = state(model)
    features[:] = targets[:] = 0.0
    assert state(model) == learned


def reloaded(model, folder):
    model.save(folder / "model.state")
    return dl.load(folder / "model.state")


@pytest.mark.parametrize("stop", [0, 1, 20, 100])
@pytest.mark.parametrize(
    "restart",
    [
        pytest.param(lambda model, _: pickle.loads(pickle.dumps(model)), id="pickle"),
        pytest.param(lambda model, _: copy.deepcopy(model), id="deepcopy"),
        reloaded,
    ],
)
def test_a_restart_changes_no_number(make, restart, stop, tmp_path):
    rows, targets = untidy()
    original = learn_many(make(seed=3), rows[:stop], targets[:stop])
    stopped = state(original)
    resumed = learn_many(restart(original, tmp_path), rows[stop:], targets[stop:])
    assert state(original) == stopped
    learn_many(original, rows[stop:], targets[stop:])
    assert state(resumed) == state(original)
    assert outlook(resumed) == outlook(original)
    assert repr(resumed) == repr(original)


def test_a_state_that_does_not_fit_its_options_is_refused():
    tree = to_tree(learn_many(dl.Regressor(), *untidy()))
    tree["options"]["memory"] = False
    with pytest.raises(ValueError, match="does not fit"):
        from_tree(tree)
    with pytest.raises(ValueError, match="does not know"):
        from_tree(tree | {"class": "load"})


def test_predicting_changes_nothing(make):
    rows, targets = untidy()
    wild = [{"load": 1e90, "heat": -1e9, "unseen": 1.0, "shift": "strike"}, {}]
    model = make()
    for index, (row, target) in enumerate(zip(rows, targets, strict=True)):
        if index % 3 == 0:
            assert np.isfinite(outlook(model, wild)).all()
            if isinstance(model, dl.Forecaster):
                model.paths(2, wild, count=2)
            else:
                model.predict_many(wild, elapsed=1e6)
                model.predict_one(row)
                model.effects(row)
                model.importance()
        learn_one(model, row, target)
    assert state(model) == state(learn_many(make(), rows, targets))


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (np.ones(4), 1.0, "learned 2 features, but this array has 4"),
        ({"new": 1.0, "a": {"inner": 1.0}}, 1.0, "feature 'a'.*dict"),
        ({"new": 1.0, "a": [1.0, 2.0]}, 1.0, "feature 'a'"),
        ({"b": 2.0, "a": np.inf}, 1.0, "feature 'a'.*finite"),
        ({"new": 1.0, "a": "high"}, 1.0, "feature 'a' has been a number"),
        ({"a": 1j}, 1.0, "feature 'a'.*complex"),
        ({("a", 1): 1.0}, 1.0, "name must be"),
        ({"new": 1.0}, -np.inf, "y.*finite"),
        ({"new": 1.0}, "3", "y.* must be a number"),
    ],
)
def test_a_bad_row_is_refused_by_its_cause_and_leaves_no_mark(make, x, y, cause):
    good = {"a": [1.0, 2.0, 4.0], "b": [0.0, 1.0, 0.5]}
    model, twin = (learn_many(make(), good, [1.0, 3.0, 2.0]) for _ in range(2))
    with pytest.raises((ValueError, TypeError), match=cause):
        learn_one(model, x, y)
    with pytest.raises((ValueError, TypeError)):
        learn_many(model, [{"a": 1.0, "other": 2.0}, x] if isinstance(x, dict) else [x, x], [1, y])
    assert state(model) == state(twin)
    for each in (model, twin):
        learn_one(each, {"a": 1.0, "b": 2.0}, 3.0)
    assert state(model) == state(twin)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"y": [1.0]}, "X has 2 rows, but y has 1"),
        ({"elapsed": -1}, "elapsed"),
        ({"elapsed": [1.0, np.nan]}, "elapsed"),
        ({"elapsed": [1.0]}, "elapsed has 1"),
        ({"level": 90}, "level"),
        ({"quantiles": [0.5, 1.0]}, "quantiles"),
    ],
)
def test_a_bad_argument_of_run_leaves_no_mark(make_regressor, arguments, cause):
    model = make_regressor()
    with pytest.raises(ValueError, match=cause):
        model.run(**{"X": {"a": [1.0, 2.0]}, "y": [1.0, 2.0]} | arguments)
    assert state(model) == state(make_regressor())


@pytest.mark.parametrize("kind", [dl.Regressor, dl.Forecaster])
@pytest.mark.parametrize(
    ("name", "value"),
    [("effort", "most"), ("bounds", (1, 1)), ("bounds", 0), ("seed", -1), ("seed", 0.5)],
)
def test_a_bad_option_is_refused_by_name(kind, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        kind(**{name: value})


@pytest.mark.parametrize(
    ("frame", "series"),
    [
        pytest.param(pd.DataFrame, pd.Series, id="pandas"),
        pytest.param(
            lambda rows: pd.DataFrame(rows).convert_dtypes().astype({"shift": "category"}),
            partial(pd.Series, dtype="Float64"),
            id="nullable pandas",
        ),
        pytest.param(partial(pl.DataFrame, infer_schema_length=None), pl.Series, id="polars"),
    ],
)
def test_frames_give_the_numbers_of_dicts(make, frame, series):
    rows, targets = untidy()
    model = learn_many(make(), frame(rows), series(targets))
    assert state(model) == state(learn_many(make(), rows, targets))


def test_an_array_follows_the_columns_of_the_frame_learned(make_regressor):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=["c", "a", "b"])
    targets = frame["c"].to_numpy(copy=True)
    frame.loc[:4, "c"] = np.nan
    model = learn_many(make_regressor(), frame, targets)
    assert model.features == ("c", "a", "b")
    assert_array_equal(model.predict_many(frame.to_numpy()), model.predict_many(frame))


def test_no_rows_give_an_empty_trace(make_regressor):
    trace = make_regressor().run(np.empty((0, 2)), [], quantiles=[0.5])
    assert {len(values) for values in arrays(trace).values()} == {0}
    assert repr(trace) == "Trace(0 rows, 0 alarms)"


def test_skipping_the_intervals_changes_no_mean(make_regressor):
    bare = make_regressor().run(*untidy(), level=None)
    assert np.isnan([bare.lower, bare.upper]).all()
    assert_allclose(bare.mean, make_regressor().run(*untidy()).mean, rtol=0, atol=0)


def without_networks(tree):
    """The bytes that are saved besides the networks, which grow until their slots are full."""
    tree["state"].pop("networks", None)
    return len(state_to_bytes(tree))


def test_the_state_does_not_grow_with_the_stream(make):
    full = 8100 if "best" in repr(make()) else 2100  # rows that fill the neighbours' window
    features = np.random.default_rng(0).normal(size=(full + 2048, 2))
    targets = np.sin(features).sum(axis=1)
    model = learn_many(make(), features[:full], targets[:full])
    early = without_networks(to_tree(model))
    learn_many(model, features[full:], targets[full:])
    assert without_networks(to_tree(model)) == early
