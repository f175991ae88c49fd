"""A saved model outlives changes of the model."""

import pickle

import numpy as np
import pytest
from saved_states import FOLDER, NOISE, log

import driftline as dl
from driftline.features import series
from driftline.forecasting.networks import member
from driftline.models import late
from driftline.models.persist import from_tree, to_tree
from driftline.online.experts import spec
from driftline.online.inputs.places import PAST, VALUES
from driftline.online.saving.components import COMPONENTS
from driftline.online.saving.young import YOUNG_ROWS
from driftline.state.checked import Saved
from driftline.state.container import state_to_bytes

SAVED, LATER = slice(1500), slice(1500, None)
NEWCOMER = spec.Spec(
    "new", hidden=6, saturating=3, most_slots=8, dense_up_to=8, given=VALUES | PAST
)


def stream(rows=1800):
    """Its level moves, so that the recent rows have other scales than the whole."""
    generator = np.random.default_rng(0)
    X = generator.normal(size=(rows, 3))
    X[:, 2] = 40 * X[:, 2] * np.linspace(1, 0.3, rows) + np.linspace(0, 90, rows)
    y = np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 1] + X[:, 2] / 20
    return X, 1000 + y + generator.normal(0, NOISE, rows)


def rmse(predicted, actual):
    return np.sqrt(np.mean((np.asarray(predicted) - np.asarray(actual)) ** 2))


@pytest.fixture(scope="module")
def saved():
    X, y = stream()
    model = dl.Regressor()
    model.learn_many(X[SAVED], y[SAVED])
    return pickle.dumps(to_tree(model))


def go_on(tree):
    X, y = stream()
    return from_tree(tree).run(X[LATER], y[LATER])


def assert_as_good(now, then, slack=1.1):
    for rows in (10, 50, None):
        assert rmse(now.mean[:rows], now.actual[:rows]) < slack * rmse(
            then.mean[:rows], then.actual[:rows]
        )
    assert 0.8 < np.mean((now.lower <= now.actual) & (now.actual <= now.upper)) < 0.98


def remodel(monkeypatch):
    """Add an expert in front, and change another's size and version."""
    changed = [
        each._replace(version=each.version + 1, hidden=12) if each.name == "static" else each
        for each in spec.SPECS["default"]
    ]
    monkeypatch.setitem(spec.SPECS, "default", [NEWCOMER, *changed])


def test_a_new_and_a_changed_expert_spoil_no_file(saved, monkeypatch):
    before = go_on(pickle.loads(saved))
    remodel(monkeypatch)
    assert_as_good(go_on(pickle.loads(saved)), before)
    model = from_tree(pickle.loads(saved))
    networks = to_tree(model)["state"]["networks"]
    assert (networks["static"]["version"], networks["static"]["spec"]["hidden"]) == (2, 12)
    assert networks["linear"]["mean"].tobytes() == (
        pickle.loads(saved)["state"]["networks"]["linear"]["mean"].tobytes()
    )
    X, y = stream()
    issued = late.pending_to_tree(model, late.issue(model, X[LATER], y[LATER])[1])
    for name in ("new", "static"):
        at = issued["experts"].index(name)
        assert rmse(issued["fields"]["means"][:, at], y[LATER]) < 0.6 * y[LATER].std()
        assert issued["fields"]["weights"][0, at] < 0.02


def test_they_spoil_no_file_of_format_1(monkeypatch):
    path, later = FOLDER / "format-1" / "regressor.state", log(400)[300:]
    before = dl.load(path).run(later[["x"]], later["y"])
    remodel(monkeypatch)
    now = dl.load(path).run(later[["x"]], later["y"])
    for rows in (5, None):
        assert rmse(now.mean[:rows], now.actual[:rows]) < 1.1 * rmse(
            before.mean[:rows], before.actual[:rows]
        )


def test_an_expert_keeps_its_saved_spec_until_it_is_retired(saved, monkeypatch):
    before = go_on(pickle.loads(saved))
    fewer = [
        each._replace(hidden=2) for each in spec.SPECS["default"] if each.name != "autoregression"
    ]
    monkeypatch.setitem(spec.SPECS, "default", fewer[::-1])
    assert np.array_equal(go_on(pickle.loads(saved)).upper, before.upper)
    monkeypatch.setattr(spec, "RETIRED", {"autoregression"})
    assert "autoregression" not in to_tree(from_tree(pickle.loads(saved)))["state"]["networks"]
    assert_as_good(go_on(pickle.loads(saved)), before)


@pytest.mark.parametrize("name", COMPONENTS)
def test_a_component_that_the_file_lacks_is_warmed(saved, name):
    tree = pickle.loads(saved)
    del tree["state"][name]
    assert_as_good(go_on(tree), go_on(pickle.loads(saved)), slack=1.5 if name == "blend" else 1.1)
    if name == "calibrator":
        assert to_tree(from_tree(tree))["state"][name]["counts"].sum() > 100


def test_the_recent_rows_alone_give_a_useful_model(saved):
    tree = pickle.loads(saved)
    tree["state"] = {"inputs": tree["state"]["inputs"], "networks": {}}
    trace = go_on(tree)
    assert rmse(trace.mean[:20], trace.actual[:20]) < 0.3 * trace.actual.std()


@pytest.mark.parametrize("path", [("format",), ("state", "blend", "version")])
def test_what_is_newer_is_refused(saved, path):
    tree = place = pickle.loads(saved)
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] += 1
    with pytest.raises(ValueError, match="upgrade Driftline"):
        from_tree(tree)


def test_pending_predictions_of_other_experts_and_fields_still_teach(saved, monkeypatch):
    X, y = stream()
    waiting, last = slice(1500, 1520), slice(1520, None)

    def settled(issued):
        model = from_tree(pickle.loads(saved))
        late.settle(model, X[waiting], y[waiting], late.pending_from_tree(model, Saved(issued), 20))
        return to_tree(model)["state"], model.run(X[last], y[last])

    model = from_tree(pickle.loads(saved))
    pending = late.issue(model, X[waiting], y[waiting], ahead=np.arange(1.0, 21))[1]
    issued = late.pending_to_tree(model, pending)
    assert np.array_equal(late.pending_from_tree(model, Saved(issued), 20), pending)
    state, before = settled(issued)
    remodel(monkeypatch)
    issued["fields"]["former"] = issued["fields"].pop("disagreement")
    remodelled, now = settled(issued)
    assert np.array_equal(remodelled["calibrator"]["counts"], state["calibrator"]["counts"])
    assert_as_good(now, before)


@pytest.mark.parametrize("stop", [30, YOUNG_ROWS, YOUNG_ROWS + 1])
def test_late_targets_resume_exactly_at_any_age(stop):
    X, y = stream(200)

    def teach(model, rows):
        for row in rows:
            part = slice(row, row + 1)
            if row % 3:
                late.settle(
                    model, X[part], y[part], late.issue(model, X[part], y[part], ahead=2)[1]
                )
            else:
                model.learn_one(X[row], y[row], 0.5)
        return model

    unbroken = teach(dl.Regressor(), range(stop))
    assert ("young" in to_tree(unbroken)["state"]) == (stop <= YOUNG_ROWS)
    resumed = teach(from_tree(to_tree(unbroken)), range(stop, 200))
    teach(unbroken, range(stop, 200))
    assert state_to_bytes(to_tree(resumed)) == state_to_bytes(to_tree(unbroken))


def test_thirty_rows_are_saved_in_few_bytes():
    model, X = dl.Regressor(), np.random.default_rng(0).normal(size=(30, 10))
    model.learn_many(X, X.sum(axis=1))
    assert len(state_to_bytes(to_tree(model))) < 6000


def seasonal(with_inputs):
    generator, steps = np.random.default_rng(0), np.arange(724)
    x = generator.normal(size=(724, 1))
    y = 50 + 5 * np.sin(steps * np.pi / 6) + 3 * np.cos(steps * np.pi / 2) + with_inputs * x[:, 0]
    y += generator.normal(0, 0.3, 724)
    model = dl.Forecaster(seasons=12)
    model.learn_many(y[:700], x[:700] if with_inputs else None)
    return model, x[700:] if with_inputs else None, y[700:]


@pytest.mark.parametrize("with_inputs", [False, True])
@pytest.mark.parametrize("change", ["reordered", "replaced", "expert", "components"])
def test_a_forecaster_outlives_a_change(change, with_inputs, monkeypatch):
    model, xs, actual = seasonal(with_inputs)
    tree, design = to_tree(model), series.choose_terms(None, (12.0,))
    if change == "components":
        for name in ("averages", "horizons", "rehearsals"):
            del tree["state"]["networks"][name]
        del tree["state"]["blend"]
    elif change == "expert":
        del tree["state"]["networks"]["one_step"]["networks"]["linear"]
    else:
        terms = design.terms[::-1].copy()
        if change == "replaced":
            terms["lag"][terms["lag"] == 2] = 36
        monkeypatch.setattr(member, "choose_terms", lambda *_: design._replace(terms=terms))
    loaded, before = from_tree(tree), model.forecast(24, xs)
    if change == "replaced":  # Every expert is warmed, so it can only match a new forecaster.
        before = seasonal(with_inputs)[0].forecast(24, xs)
    if change == "reordered":
        assert loaded.forecast(24, xs) == pytest.approx(before, abs=1e-9)
    assert rmse(loaded.forecast(24, xs), actual) < 1.15 * rmse(before, actual)
