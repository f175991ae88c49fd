"""A model driven one row at a time, with the row's pending prediction in the caller's hands.

Every row is `predict`ed and then `passed`, with its target or without, before the next one. A
target that comes later is `settle`d against the pending prediction. The numbers are those of `run`.
"""

import math
from typing import Any

import numpy as np

from driftline.features.rows import Rows, many_rows, one_row
from driftline.models import late
from driftline.models.base import OnlineRegressor
from driftline.models.online_model import FIRST_OUTLIER, RUN
from driftline.models.predictive import central
from driftline.models.trace import InputFault, Trace, trace_of
from driftline.numerics import report
from driftline.numerics.arrays import Floats, Integers

Features = dict[Any, Any] | Floats  # An array has the model's own columns, all of them numbers.


# The model's mark that its last pass predicted the row in a `RowByRow`'s arrays.
_PREDICTED_HERE = b"by row", math.nan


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

    @property
    def takes_late_targets(self) -> bool:
        return self._model._takes_scripts

    def run_with_late(
        self, X: Any, y: Floats, script: Integers, pending: Floats, elapsed: Floats, weight: Floats
    ) -> tuple[Trace, np.ndarray]:
        """`run` for a mix of new rows and late targets, whose `script` indexes `pending`.

        Gives a trace of the new rows, without changes, and which of all the rows reveal one.
        """
        model, learned = self._model, self._model._rows_learned
        rows, asked = many_rows(X, size=len(y)), self._probabilities
        batch, missing = model._feed(
            RUN, rows, y, elapsed, pending, asked, weight=weight, script=script
        )
        outliers, changed = (
            model._outliers(RUN, batch, learned),
            batch.report[:, report.CHANGE] == 1,
        )
        new = np.flatnonzero(script[:, 0] & report.PREDICT)
        batch = batch._replace(rows=batch.rows[new], report=batch.report[new])
        batch.report[:, report.CHANGE] = 0.0
        faults = [each._replace(row=int(new.searchsorted(each.row))) for each in model._faults]
        trace = trace_of(batch, missing[new], outliers[new], self._level, self._quantiles, faults)
        return trace, changed

    def predict(
        self, x: Features, target: float, elapsed: float, weight: float
    ) -> tuple[list[float], bytes]:
        """The prediction, and its pending form. `target` serves only for `surprise`."""
        model = self._model
        self._set_row(target, elapsed, weight)
        if not (is_plain := self._encode(x)):
            self._features[:] = model._columns.encode(model._columns.check(self._named(x)))
        model._pass(report.PREDICT | report.DESCRIBE, self._batch)
        model._predicted = _PREDICTED_HERE if is_plain else None
        return self._values(), bytes(self._pending)

    def _values(self) -> list[Any]:
        line = self._line.tolist()
        values = [line[report.MEAN], line[report.STD], *line[-2:]]
        values += line[report.NOISE], line[report.DRIFT], self._count_missing()
        return values + line[report.FIRST_QUANTILE : -2]

    def faults(self) -> list[InputFault]:
        """Those that the row last predicted announces."""
        return self._model._next_faults() if self._model._health.next_faults else []

    def judge(self, x: Features, target: float, weight: float, pending: bytes) -> None:
        """Set a target against its pending prediction, for `surprise`. Nothing is learned."""
        if not pending:  # A model that keeps none judges by what it knows now.
            self.predict(x, target, 1.0, weight)
            self._model._predicted = None
            return
        # The last prediction is put back, so that its row can pass without being predicted again.
        self._set_row(target, 0.0, weight)
        line, kept = self._line, bytes(self._pending)
        mean, std = line.item(report.MEAN), line.item(report.STD)
        self._pending[:] = pending
        self._model._judge(self._batch)
        self._pending[:], line[report.MEAN], line[report.STD] = kept, mean, std

    def surprise(self) -> tuple[float, float, bool]:
        """The tail probability and CRPS of the last target, and whether it is an outlier."""
        model, tail = self._model, self._line.item(report.TAIL)
        is_outlier = tail < model._false_alarm_rate and model._rows_learned >= FIRST_OUTLIER
        return tail, self._line.item(report.CRPS), is_outlier

    def pass_again(self, target: float, elapsed: float, weight: float) -> bool | None:
        """`pass_row`, with the work of the last prediction. None if that is of no use."""
        if self._set_row(target, elapsed, weight) and self._model._predicted is _PREDICTED_HERE:
            return self._learn(RUN | report.REPEAT, target, weight)
        return None

    def pass_row(self, x: Features, target: float, elapsed: float, weight: float) -> bool:
        """Move the model on by the row last predicted. True if its target reveals a change."""
        if not self._load(x, target, elapsed, weight):
            return self._learn_new_columns(RUN, x, target, elapsed, weight)
        return self._learn(RUN, target, weight)

    def settle(self, x: Features, target: float, weight: float, pending: bytes) -> bool:
        """Learn the target of a row that has passed. True if it reveals a change."""
        is_plain = self._load(x, target, 0.0, weight)
        self._pending[:] = pending
        if not is_plain:
            return self._learn_new_columns(report.LEARN, x, target, 0.0, weight)
        return self._learn(report.LEARN, target, weight)

    def _fit(self) -> None:
        """One row's arrays, which every call reuses."""
        model = self._model
        features, pending = np.empty((1, model._columns.width)), np.zeros((1, model._PENDING_WIDTH))
        self._batch = model._batch(features, np.empty(1), np.empty(1), pending, self._probabilities)
        self._features, self._line = features[0], self._batch.report[0]
        self._pending = pending[0].view(np.uint8).data
        self._fields = [self._batch.rows[name] for name in ("target", "elapsed", "weight")]
        model._predicted = None

    def _set_row(self, target: float, elapsed: float, weight: float) -> bool:
        """False if the model has to grow for this target."""
        if len(self._features) != self._model._columns.width:
            self._fit()
        targets, steps, weights = self._fields
        targets[0], steps[0], weights[0] = target, elapsed, weight
        self._line[report.TAIL] = self._line[report.CRPS] = math.nan
        return True

    def _load(self, x: Features, target: float, elapsed: float, weight: float) -> bool:
        is_known = self._set_row(target, elapsed, weight)
        return self._encode(x) and is_known

    def _encode(self, x: Features) -> bool:
        if isinstance(x, dict):
            return self._model._columns.encode_plain(x, self._features)
        self._features[:] = x
        return True

    def _named(self, x: Features) -> Rows:
        if not isinstance(x, dict):
            x = {name: x.item(at) for name, at in self._model._columns.numeric.items()}
        return one_row(x)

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
            action, self._named(x), np.array([target]), elapsed, pending, weight=weight
        )
        return batch.report.item(report.CHANGE) == 1
