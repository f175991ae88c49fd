"""Rows whose targets are known only later, such as laboratory results.

A *pending prediction* records what was predicted for a row. Handing it back with the target lets
the model weigh its experts and calibrate its intervals on the predictions that it really issued.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from driftline.features.rows import many_rows
from driftline.models.base import OnlineRegressor
from driftline.models.classifier import Classifier
from driftline.models.regressor import Regressor
from driftline.numerics import report
from driftline.numerics.arrays import Floats
from driftline.online.saving import pending
from driftline.state.checked import Saved
from driftline.state.components import Tree
from driftline.state.migrations.models import upgrade_pending

Model = OnlineRegressor | Classifier  # A classifier's trace is a `ClassTrace`.


def run_with_tickets(
    model: Model,
    X: Any,
    y: Any,
    *,
    elapsed: Any = 1.0,
    weight: Any = 1.0,
    level: float | None = 0.9,
    quantiles: Iterable[float] = (),
) -> tuple[Any, Floats]:
    """`model.run`, and a pending prediction for each row."""
    action = report.PREDICT | report.LEARN
    return model._trace(action, X, y, elapsed, level, quantiles, keep_pending=True, weight=weight)


def issue(
    model: Model,
    X: Any,
    y: Any,
    *,
    ahead: Any = 1.0,
    level: float | None = 0.9,
    quantiles: Iterable[float] = (),
) -> tuple[Any, Floats]:
    """Predict rows `ahead` steps after the model's clock. `y` serves only to score them."""
    return model._trace(report.PREDICT, X, y, ahead, level, quantiles, keep_pending=True)


def settle(
    model: Model, X: Any, y: Any, pending_rows: Floats, *, elapsed: Any = 1.0, weight: Any = 1.0
) -> np.ndarray:
    """Move the clock by `elapsed` and learn rows issued earlier. True where a change is found."""
    targets = model._targets(y)
    pending_rows = np.array(pending_rows, dtype=np.float64).reshape(
        len(targets), model._PENDING_WIDTH
    )
    batch, _ = model._feed(
        report.LEARN, many_rows(X, size=len(targets)), targets, elapsed, pending_rows, weight=weight
    )
    return batch.report[:, report.CHANGE] == 1


def pending_to_tree(model: Model, pending_rows: Floats) -> Tree:
    """By name, so that they outlive a change of the experts or of the record."""
    if not isinstance(model, Regressor | Classifier):
        return {}
    return model._PENDING_FORM.write(pending_rows, model._engine.expert_names)


def pending_from_tree(model: Model, saved: Saved, count: int) -> Floats:
    """From what `pending_to_tree` gave, or from the bare array that format 1 held."""
    if not isinstance(model, Regressor | Classifier):
        return np.empty((count, 0))
    if isinstance(saved.value, np.ndarray) and model._PENDING_FORM is pending.NUMBERS:
        saved = Saved(upgrade_pending(saved, Saved(model._options())), saved.path)
    return model._PENDING_FORM.read(saved, model._engine.expert_names, count)
