"""Any edit of a saved model gives a ValueError or a model that runs."""

import copy
import math
import os

import numpy as np
import pytest
from saved_states import FOLDER

import driftline as dl
from driftline.features.scaling import SCALER
from driftline.models import late
from driftline.models.persist import from_tree, to_tree
from driftline.state.container import read_state

EDITS = int(os.environ.get("DRIFTLINE_EDITS", "120"))
NUMBERS = [-(2**62), -1, 0, 1, 2, 3, 7, 47, 49, 255, 257, 10**6, 2**53, 2**62]
FLOATS = [*NUMBERS, 0.5, 1e-300, 1e40, -1e300, math.inf, -math.inf, math.nan]
VALUES = [*FLOATS, 10**400, None, True, "", "level", "projection", [], [1], {}, np.zeros(3)]
SCALES = {*SCALER.names, "variance"}  # Format 1 holds the square of a scaler's spread.


def targets_for(model, values):
    """The values as classes or counts, if that is what the model takes."""
    is_number = not isinstance(model, dl.Classifier) and "kind" not in model._options()
    return values if is_number else np.abs(2 * values).round().clip(0, 3)


def trained(model, rows, width):
    X = np.random.default_rng(0).normal(size=(rows, width))
    y = targets_for(model, np.sin(X).sum(axis=1))
    if isinstance(model, dl.Forecaster):
        model.learn_many(y, X)
    else:
        model.learn_many(X[:-5], y[:-5])
        late.settle(model, X[-5:], y[-5:], late.issue(model, X[-5:], y[-5:])[1])
    return to_tree(model)


def released(name):
    return read_state(FOLDER / "format-1" / f"{name}.state")["model"]


TREES = {
    "regressor": lambda: trained(dl.Regressor(), 200, 2),
    "wide": lambda: trained(dl.Regressor(effort="fast"), 300, 14),
    "young": lambda: trained(dl.Regressor(effort="fast"), 20, 2),
    "classifier": lambda: trained(dl.Classifier(effort="fast"), 200, 2),
    "young classifier": lambda: trained(dl.Classifier(effort="fast"), 20, 2),
    "counts": lambda: trained(dl.Regressor(kind="count", effort="fast"), 200, 2),
    "young counts": lambda: trained(dl.Regressor(kind="count", effort="fast"), 20, 2),
    "forecaster": lambda: trained(dl.Forecaster(lags=2, seasons=4, effort="fast"), 200, 1),
    "young forecaster": lambda: trained(dl.Forecaster(lags=2, effort="fast"), 20, 1),
    "bootstrap": lambda: trained(dl.BootstrapRegressor(particles=50, hidden=2), 50, 2),
    "released regressor": lambda: released("regressor"),
    "released forecaster": lambda: released("forecaster"),
    "released bootstrap": lambda: released("bootstrap"),
}


def places(node):
    """Each (container, key), down to the fields of records."""
    if isinstance(node, np.ndarray):
        keys = node.dtype.names or ()
    else:
        keys = node if isinstance(node, dict) else range(len(node) if type(node) is list else 0)
    for key in keys:
        yield node, key
        yield from places(node[key])


def edit(tree, generator):
    def one_of(choices):
        return choices[generator.integers(len(choices))]

    parent, key = one_of(list(places(tree)))
    old, how = parent[key], generator.random()
    is_field = isinstance(parent, np.ndarray)
    if isinstance(old, np.ndarray) and (is_field or how < 0.6):
        while old.dtype.names:
            old = old[one_of(old.dtype.names)]
        if old.size:
            at = tuple(generator.integers(old.shape)) if generator.random() < 0.5 else ...
            with np.errstate(over="ignore"):
                value = one_of(FLOATS if old.dtype.kind == "f" else NUMBERS)
                old[at] = np.array(value).astype(old.dtype)
    elif isinstance(old, np.ndarray) and how < 0.85:
        parent[key] = one_of([old[1:], old[..., :-1], old[None], np.concatenate([old, old])])
    elif how > 0.93:
        del parent[key]
    else:
        parent[key] = one_of(NUMBERS if type(old) is int and how < 0.7 else VALUES)
    return key, parent[key] if how <= 0.93 else None


def exercise(model):
    X = np.random.default_rng(1).normal(size=(12, len(model._columns.names)))
    rows = [dict(zip(model._columns.names, row, strict=True)) for row in X.tolist()]
    y = targets_for(model, X.sum(axis=1))
    if isinstance(model, dl.Forecaster):
        model.learn_many(y, rows)
        means = model.forecast(3, rows)
    else:
        trace = model.run(rows, y)
        means = trace.probabilities if isinstance(model, dl.Classifier) else trace.mean
        model.importance()
    to_tree(model)
    return means


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", TREES)
def test_an_edited_model_is_refused_or_runs(kind):
    whole, refused, faults = TREES[kind](), 0, []
    for seed in range(EDITS):
        tree = copy.deepcopy(whole)
        edited = edit(tree, np.random.default_rng(seed))
        try:
            model = from_tree(tree)
        except ValueError as error:
            assert str(error).startswith(("the saved", "the state holds", "the model was")), seed
            refused += 1
        else:
            # Real data can have any scale, so an absurd one cannot be refused, and may overflow.
            if not np.isfinite(exercise(model)).all() and edited[0] not in SCALES:
                faults.append((seed, edited[0], str(edited[1])[:40]))
    assert not faults, str(faults)
    assert 0 < refused < EDITS
