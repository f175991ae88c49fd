"""A model driven one row at a time, with the row's pending prediction in the caller's hands.

Every row is `predict`ed and then `passed`, with its target or without, before the next one. A
target that comes later is `settle`d against the pending prediction. The numbers are those of `run`.
"""

import math
from typing import Any

import numpy as np

from driftline.features.rows import one_row
from driftline.models import late
from driftline.models.base import OnlineRegressor
from driftline.models.online_model import FIRST_OUTLIER, RUN
from driftline.models.predictive import central
from driftline.models.trace import InputFault
from driftline.numerics import report
from driftline.numerics.arrays import Floats

Features = dict[Any, Any]


class RowByRow:
    """A prediction is the values of `names`, then one for each quantile."""

    names: tuple[str, ...] = ("mean", "std", "lower", "upper", "noise", "drift", "missing")

    def __init__(self, model: OnlineRegressor, level: float, quantiles: tuple[float, ...]) -> None:
        self._model, self._probabilities = model, (*quantiles, *central(level))
        self._level, self._quantiles = level, quantiles
        self._fit()

    def run(self, X: Any, y: Floats, /, **rows: Any) -> tuple[Any, Floats]:
        """Many rows at once, with their `elapsed` and `weight`: a trace, and the pending forms."""
        asked: dict[str, Any] = {"level": self._level, "quantiles": self._quantiles}
        return late.run_with_tickets(self._model, X, y, **asked, **rows)

    def predict(
        self, x: Features, target: float, elapsed: float, weight: float
    ) -> tuple[list[float], bytes]:
        """The prediction, and its pending form. `target` serves only for `surprise`."""
        model = self._model
        if not self._load(x, target, elapsed, weight):
            self._features[:] = model._columns.encode(model._columns.check(one_row(x)))
        model._pass(report.PREDICT | report.DESCRIBE, self._batch)
        model._predicted = self._signature(elapsed)
        return self._values(), self._pending.tobytes()

    def _values(self) -> list[Any]:
        line = self._line.tolist()
        values = [line[report.MEAN], line[report.STD], *line[-2:]]
        values += line[report.NOISE], line[report.DRIFT], self._count_missing()
        return values + line[report.FIRST_QUANTILE : -2]

    def faults(self) -> list[InputFault]:
        """Those that the row last predicted announces."""
        return self._model._next_faults()

    def judge(self, x: Features, target: float, weight: float, pending: bytes) -> None:
        """Set a target against its pending prediction, for `surprise`. Nothing is learned."""
        if not pending:  # A model that keeps none judges by what it knows now.
            self.predict(x, target, 1.0, weight)
            return
        self._load({}, target, 0.0, weight)
        if pending != self._pending.tobytes():
            self._model._predicted = None
            self._pending[:] = np.frombuffer(pending)
        self._model._pass(report.DESCRIBE, self._batch)

    def surprise(self) -> tuple[float, float, bool]:
        """The tail probability and CRPS of the last target, and whether it is an outlier."""
        model, tail = self._model, self._line.item(report.TAIL)
        is_outlier = tail < model._false_alarm_rate and model._rows_learned >= FIRST_OUTLIER
        return tail, self._line.item(report.CRPS), is_outlier

    def pass_row(self, x: Features, target: float, elapsed: float, weight: float) -> bool:
        """Move the model on by the row last predicted. True if its target reveals a change."""
        if not self._load(x, target, elapsed, weight):
            return self._learn_new_columns(RUN, x, target, elapsed, weight)
        is_repeat = self._model._predicted == self._signature(elapsed)
        return self._learn(RUN | report.REPEAT if is_repeat else RUN, target, weight)

    def settle(self, x: Features, target: float, weight: float, pending: bytes) -> bool:
        """Learn the target of a row that has passed. True if it reveals a change."""
        is_plain = self._load(x, target, 0.0, weight)
        self._pending[:] = np.frombuffer(pending)
        if not is_plain:
            return self._learn_new_columns(report.LEARN, x, target, 0.0, weight)
        return self._learn(report.LEARN, target, weight)

    def _fit(self) -> None:
        """One row's arrays, which every call reuses."""
        model = self._model
        features, pending = np.empty((1, model._columns.width)), np.zeros((1, model._PENDING_WIDTH))
        self._batch = model._batch(features, np.empty(1), np.empty(1), pending, self._probabilities)
        self._features, self._pending, self._line = features[0], pending[0], self._batch.report[0]
        self._fields = [self._batch.rows[name] for name in ("target", "elapsed", "weight")]
        model._predicted = None

    def _load(self, x: Features, target: float, elapsed: float, weight: float) -> bool:
        if len(self._features) != self._model._columns.width:
            self._fit()
        targets, steps, weights = self._fields
        targets[0], steps[0], weights[0] = target, elapsed, weight
        self._line[report.TAIL] = self._line[report.CRPS] = math.nan
        return self._model._columns.encode_plain(x, self._features)

    def _signature(self, elapsed: float) -> tuple[bytes, float]:
        # It differs from the model's own mark for this row, whose work lies in other arrays.
        return self._features.tobytes() + b"by row", elapsed

    def _count_missing(self) -> int:
        if not math.isnan(sum(self._features.tolist())):
            return 0
        return int(self._model._columns.count_missing(self._batch.features)[0])

    def _learn(self, action: int, target: float, weight: float) -> bool:
        model = self._model
        model._predicted = None
        self._line[report.CHANGE] = 0.0
        model._pass(action, self._batch)
        model._rows_learned += weight > 0.0 and not math.isnan(target)
        model._latest[:] = self._features
        return self._line.item(report.CHANGE) == 1

    def _learn_new_columns(
        self, action: int, x: Features, target: float, elapsed: float, weight: float
    ) -> bool:
        pending = self._batch.pending_rows.copy()
        batch, _ = self._model._feed(
            action, one_row(x), np.array([target]), elapsed, pending, weight=weight
        )
        return batch.report.item(report.CHANGE) == 1
