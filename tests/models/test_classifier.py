import copy
import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import driftline as dl
from driftline.models import late
from driftline.models.persist import from_tree, to_tree
from driftline.online.classes.pending import MAX_CLASSES
from driftline.state.checked import Saved
from driftline.state.container import state_to_bytes

SIZE = 300
MODELS = {
    "fast": partial(dl.Classifier, effort="fast"),
    "default": dl.Classifier,
    "no memory": partial(dl.Classifier, effort="best", memory=False),
}


@pytest.fixture(params=MODELS)
def make(request):
    return MODELS[request.param]


def untidy():
    """Missing values and labels, and a feature, a level and classes that appear late."""
    generator = np.random.default_rng(0)
    rows, labels = [], []
    for index in range(SIZE):
        load, heat, late, noise = generator.normal(size=4).tolist()
        row = {"load": load, "heat": None if index % 11 == 5 else heat}
        if index >= 40:
            row["late"] = late
        if index >= 70 and index % 13:
            row["shift"] = ("day", "night", "rest")[index % (2 if index < 110 else 3)]
        label = "high" if load + 0.3 * noise > 0 else "low"
        if index > 60 and heat > 0.8:
            label = "hot"
        if index > 150 and late > 0.5:
            label = f"fault {index % 7}"
        rows.append(row)
        labels.append(None if index % 17 == 3 else label)
    return rows, labels


def state(model):
    return state_to_bytes({"kind": "model", "model": to_tree(model)})


def taught(model, X, y, **options):
    model.learn_many(X, y, **options)
    return model


def logistic(size, seed=0, shift=0.0):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(size, 3))
    chance = 1 / (1 + np.exp(-(2 * X[:, 0] - X[:, 1] + shift)))
    return X, generator.random(size) < chance, chance


def chance_of(trace, label):
    return trace.probabilities[:, trace.classes.index(label)]


def holds(trace):
    return np.array([label in each for label, each in zip(trace.actual, trace.sets, strict=True)])


@pytest.mark.parametrize("asks", ["predict_proba_one", "predict_set_one", "other questions"])
def test_by_row_equals_in_bulk(make, asks):
    rows, labels = untidy()
    generator = np.random.default_rng(2)
    gaps, weights = generator.choice([0.0, 1.0, 7.0], SIZE), generator.choice([0, 1, 1, 3], SIZE)
    whole, model = make(), make()
    trace = whole.run(rows, labels, elapsed=gaps, weight=weights, level=0.8)
    for index, (row, sets) in enumerate(zip(rows, trace.sets, strict=True)):
        chances = model.predict_proba_one(row, elapsed=gaps[index])
        assert list(chances.values()) == trace.probabilities[index, : len(chances)].tolist()
        assert model.predict_one(row, elapsed=gaps[index]) == trace.predicted[index]
        if asks == "predict_set_one":
            assert model.predict_set_one(row, 0.8, elapsed=gaps[index]) == set(sets)
        elif asks == "other questions" and index % 5 == 0:
            model.predict_many([{"load": 1e90, "unseen": 1.0, "shift": "strike"}, {}])
            model.effects(row)
            model.importance()
        model.learn_one(row, labels[index], gaps[index], weight=weights[index])
    assert state(model) == state(whole)
    assert_allclose(trace.probabilities[5:].sum(axis=1), 1.0)


@pytest.mark.parametrize("stop", [0, 1, 100, 140, 270])
@pytest.mark.parametrize("restart", ["pickle", "deepcopy", "file"])
def test_a_restart_changes_no_number(make, restart, stop, tmp_path):
    rows, labels = untidy()
    original = taught(make(seed=3), rows[:stop], labels[:stop])
    original.save(tmp_path / "model.state")
    resumed = {
        "pickle": lambda: pickle.loads(pickle.dumps(original)),
        "deepcopy": lambda: copy.deepcopy(original),
        "file": lambda: dl.load(tmp_path / "model.state"),
    }[restart]()
    first, second = (each.run(rows[stop:], labels[stop:]) for each in (original, resumed))
    assert_array_equal(first.probabilities, second.probabilities)
    assert state(resumed) == state(original)
    assert (repr(resumed), resumed.classes) == (repr(original), original.classes)


def test_a_seed_fixes_every_number():
    first, again, other = (taught(dl.Classifier(seed=seed), *untidy()) for seed in (1, 1, 2))
    assert state(first) == state(again)
    assert first.predict_proba_one({"load": 0.1}) != other.predict_proba_one({"load": 0.1})


@pytest.mark.parametrize("row", [1, 31, 200])
def test_a_label_changes_no_prediction_up_to_its_row(row):
    X, y, _ = logistic(SIZE)
    plain = chance_of(dl.Classifier().run(X, y), y[0])
    y[row] = not y[row]
    changed = chance_of(dl.Classifier().run(X, y), y[0])
    assert_array_equal(changed[: row + 1], plain[: row + 1])
    assert changed[row + 1] != plain[row + 1]


@pytest.mark.parametrize("series", [pd.Series, partial(pd.Series, dtype="category"), pl.Series])
def test_frames_give_the_numbers_of_dicts(series):
    rows, labels = untidy()
    model = taught(dl.Classifier(), pd.DataFrame(rows), series(labels))
    assert state(model) == state(taught(dl.Classifier(), rows, labels))


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (["007", "7", "nan", ""], ("007", "7", "nan", "")),
        (np.array([True, False]), (True, False)),
        (pd.Series([3, None, -1]), (3, -1)),
        (pd.Series([True, pd.NA], dtype="boolean"), (True,)),
        (np.array([5, 2], np.uint8), (5, 2)),
    ],
)
def test_a_label_keeps_its_type_through_a_file(given, kept, tmp_path):
    taught(dl.Classifier(), np.zeros((len(given), 1)), given).save(tmp_path / "model.state")
    assert repr(dl.load(tmp_path / "model.state").classes) == repr(kept)


def test_before_any_label_there_is_no_answer():
    model = dl.Classifier()
    assert model.predict_one({"a": 1}) is None
    assert (model.predict_proba_one({"a": 1}), model.predict_set_one({"a": 1})) == ({}, set())
    assert repr(model.run(np.empty((0, 2)), [])) == "ClassTrace(0 rows, 0 classes, 0 alarms)"
    model.learn_one({"a": 1}, "only")
    assert model.predict_proba_one({"a": 1}) == {"only": 1.0}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"y": ["new", 0.5]}, "y in row 1 is 0.5.*use Regressor"),
        ({"y": ["new", b"a"]}, "y in row 1 .* must be text"),
        ({"y": ["new", "1"]}, "y in row 1 is '1', but has been 1"),
        ({"y": ["new"]}, "X has 2 rows, but y has 1"),
        ({"weight": [1, -1]}, "weight in row 1"),
        ({"elapsed": -1}, "elapsed"),
        ({"level": 90}, "level"),
        ({"X": {"a": ["text", "here"]}}, "has been a number"),
    ],
)
def test_bad_input_is_refused_by_its_cause_and_leaves_no_mark(arguments, cause):
    model, twin = (taught(dl.Classifier(), {"a": [1.0, 2.0]}, [0, 1]) for _ in range(2))
    with pytest.raises((ValueError, TypeError), match=cause):
        model.run(**{"X": {"a": [1.0, 2.0], "b": [0, 1]}, "y": ["new", "newer"]} | arguments)
    assert state(model) == state(twin)
    assert state(taught(model, *untidy())) == state(taught(twin, *untidy()))


def test_one_class_too_many_is_refused_with_its_row():
    model = dl.Classifier(effort="fast")
    with pytest.raises(ValueError, match=f"row {MAX_CLASSES} .* limit of {MAX_CLASSES}"):
        model.learn_many(np.zeros((5000, 1)), range(5000))
    assert state(model) == state(dl.Classifier(effort="fast"))
    labels = np.tile(np.arange(MAX_CLASSES), 5)
    trace = model.run(np.column_stack([labels % 16, labels // 16]), labels)
    assert np.mean(trace.predicted[-MAX_CLASSES:] == labels[-MAX_CLASSES:]) > 0.95
    before = state(model)
    with pytest.raises(ValueError, match="limit"):
        model.learn_one([0, 0], "another")
    assert state(model) == before


def test_probabilities_come_near_the_true_ones_and_are_calibrated():
    X, y, chance = logistic(6000)
    trace = dl.Classifier().run(X, y)
    given, y, chance = chance_of(trace, True)[1000:], y[1000:], chance[1000:]
    assert np.abs(given - chance).mean() < 0.03
    for low in (0.0, 0.25, 0.5, 0.75):
        part = (given >= low) & (given < low + 0.25)
        error = np.sqrt(np.sum(given[part] * (1 - given[part])))
        assert abs(np.sum(y[part] - given[part])) < 3.5 * error
    assert np.count_nonzero(trace.alarm) <= 3  # 1.2 are expected at most


def test_a_rare_class_gets_its_share_where_it_is_likely():
    X, y, chance = logistic(8000, shift=-7.0)
    given = chance_of(dl.Classifier().run(X, y), True)[3000:]
    assert abs(given.sum() - chance[3000:].sum()) < 3 * np.sqrt(chance.sum())
    assert np.corrcoef(given, chance[3000:])[0, 1] > 0.75


def test_a_late_class_is_learned_quickly_and_the_old_ones_are_kept():
    generator = np.random.default_rng(0)
    y = np.r_[generator.integers(2, size=3000), generator.integers(3, size=200)]
    X = np.array([[0, 0], [4, 0], [0, 4]])[y] + generator.normal(size=(len(y), 2))
    trace = dl.Classifier().run(X, y)
    first = np.flatnonzero(y == 2)[0]
    assert trace.alarm[first] == "change"
    assert not chance_of(trace, 2)[: first + 1].any()
    assert np.mean(trace.predicted[3030:] == y[3030:]) > 0.92  # The best possible is 0.967.


def test_a_reversal_raises_an_alarm_and_the_sets_keep_their_level():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(6000, 4))
    y = ((2 * X + generator.gumbel(size=X.shape)).argmax(axis=1) + np.arange(6000) // 1500) % 4
    trace = dl.Classifier().run(X, y, level=0.9)
    changes = np.flatnonzero(trace.alarm == "change")
    for start in (1500, 3000, 4500):
        assert ((changes >= start) & (changes < start + 30)).any()
        assert np.mean(trace.predicted[start + 200 :][:300] == y[start + 200 :][:300]) > 0.55
    assert abs(holds(trace).mean() - 0.9) < 0.01
    assert trace.in_set.sum(axis=1).mean() < 2.4


@pytest.mark.parametrize("level", [0.6, 0.85, 0.99])
def test_sets_keep_any_level_among_many_classes(level):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(4000, 12))
    y = (X + generator.gumbel(size=X.shape)).argmax(axis=1)
    covered = holds(dl.Classifier(effort="fast").run(X, y, level=level))[500:]
    assert abs(covered.mean() - level) < 3 * np.sqrt(level * (1 - level) / len(covered))


def test_a_run_of_equal_labels_is_learned_and_is_no_fault():
    y = np.repeat(["off", "on", "off"], [600, 600, 600])
    trace = dl.Classifier().run(np.zeros((len(y), 1)), y)
    assert chance_of(trace, "on")[1100] > 0.99
    assert chance_of(trace, "off")[1210] > 0.9
    assert set(np.flatnonzero(trace.alarm)) <= {*range(600, 610), *range(1200, 1210)}


def test_only_with_memory_does_the_last_label_count():
    y = np.arange(600) % 3
    traces = [dl.Classifier(memory=memory).run(np.zeros((600, 1)), y) for memory in (True, False)]
    assert traces[0].evidence[300:].mean() > -0.05
    assert traces[1].evidence[300:].mean() < -0.8  # The shares give −1.1.


def test_weights_multiply_the_likelihood_and_zero_teaches_nothing():
    y = np.random.default_rng(0).random(3000) < 0.5
    X, weights = np.zeros((3000, 1)), np.where(y, 4.0, 1.0)
    trace = dl.Classifier(memory=False).run(X, y, weight=weights)
    assert chance_of(trace, True)[1000:].mean() == pytest.approx(0.8, abs=0.025)
    rows, labels = untidy()
    skipped = [index % 4 == 0 or label == "hot" for index, label in enumerate(labels)]
    weighted = taught(dl.Classifier(), rows, labels, weight=np.logical_not(skipped))
    unlabelled = taught(dl.Classifier(), rows, np.where(skipped, None, labels))
    assert state(weighted) == state(unlabelled)


def test_very_many_weak_features_add_up():
    generator = np.random.default_rng(0)
    X = generator.random((2500, 150)) < 0.1
    log_odds = (X - 0.1) @ generator.normal(size=150)
    y = log_odds + generator.logistic(size=2500) > 0
    trace = dl.Classifier().run(X, y)
    assert np.mean(trace.predicted[1500:] == y[1500:]) > np.mean((log_odds > 0) == y) - 0.06


def test_a_narrow_band_of_one_feature_is_found():
    X = np.random.default_rng(0).uniform(size=(3000, 6))
    y = np.digitize(X[:, 0], [0.2, 0.3, 0.6, 0.7]) % 2
    assert np.mean(dl.Classifier().run(X, y).predicted[2000:] == y[2000:]) > 0.97


def test_effects_are_the_slopes_of_the_log_odds():
    X, y, _ = logistic(4000)
    model = taught(dl.Classifier(), X * [1, 100, 1], y)
    effects = model.effects([0.0, 0.0, 0.0])
    for feature, true in enumerate([2.0, -0.01, 0.0]):
        assert abs(effects[feature][0] - true) < 3 * effects[feature][1]
    assert effects[0][1] < 0.7
    assert model.effects([0.0, 0.0, 0.0], False)[0] == (-effects[0][0], effects[0][1])
    assert [effect.feature for effect in model.importance()] == [0, 1, 2]


def test_late_labels_are_set_against_what_was_issued():
    """With labels in runs, a model that took late ones as fresh would be far too sure."""
    generator, delay = np.random.default_rng(0), 40
    y = np.cumsum(generator.random(1500) < 0.1) % 2
    X = generator.normal(size=(1500, 1))
    model, issued, chances = dl.Classifier(effort="fast"), [], []
    for row in range(len(y)):
        trace, pending = late.run_with_tickets(model, X[row : row + 1], [None])
        issued.append(pending)
        chances.append(dict(zip(trace.classes, trace.probabilities[0], strict=True)).get(y[row]))
        if row in (100, 700):
            tree = late.pending_to_tree(model, np.vstack(issued))
            model = pickle.loads(pickle.dumps(model))
            issued = list(late.pending_from_tree(model, Saved(tree), len(issued))[:, None])
        if row >= delay:
            late.settle(model, X[[row - delay]], y[[row - delay]], issued.pop(0), elapsed=0)
    assert -np.log(chances[500:]).mean() < np.log(2) + 0.06


@pytest.mark.parametrize(
    "lacking", ["pools", "neighbours", "sequence", "forest", "sets", "a network"]
)
def test_what_a_file_lacks_is_warmed_on_its_recent_rows(lacking):
    X, y, _ = logistic(1500)
    y = np.where(X[:, 2] > 1, 2, y)
    model = taught(dl.Classifier(), X[:1000], y[:1000])
    tree = to_tree(model)
    if lacking == "a network":
        del tree["state"]["networks"]["linear of class 1"]
    else:
        del tree["state"][lacking]
    losses = [-each.run(X[1000:], y[1000:]).evidence.mean() for each in (model, from_tree(tree))]
    assert losses[0] != losses[1] or lacking == "sets"
    assert losses[1] < 1.08 * losses[0]


def test_the_state_does_not_grow_with_the_stream():
    X, y, _ = logistic(6000)
    model = taught(dl.Classifier(), X[:3000], y[:3000])
    sizes = []
    for _ in range(2):
        tree = to_tree(model)
        del tree["state"]["networks"]  # They grow until their slots are full.
        sizes.append(len(state_to_bytes(tree)))
        model.learn_many(X[3000:], y[3000:])
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_a_frame_keeps_labels_as_text(backend):
    frame = dl.Classifier().run(np.zeros((3, 1)), [7, 7, None]).to_frame(backend)
    assert list(frame.columns) == ["actual", "predicted", "probability", "set", "alarm"]
    assert (frame["predicted"][2], frame["set"][0], frame["set"][2]) == ("7", "[]", '["7"]')
