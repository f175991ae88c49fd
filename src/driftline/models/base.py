"""What the regressors share: the row, bulk and `run` methods, for a target that is a number."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from driftline._checks import probability, whole_number
from driftline.features.batch import (
    Batch,
)
from driftline.features.columns import Columns
from driftline.features.rows import Name, many_rows, number, numbers
from driftline.models import shapley
from driftline.models.online_model import RUN, OnlineModel
from driftline.models.options import Bounds, bounds_option, checked_bounds
from driftline.models.predictive import Law, Predictive, central
from driftline.models.trace import Trace, trace_of
from driftline.numerics import report
from driftline.numerics.arrays import Floats

MAX_QUANTILES = 10_000


class Effect(NamedTuple):
    """An entry of `importance`: a feature, the prediction's slope in it, and that slope's doubt."""

    feature: Name
    slope: float
    std: float
    size: float  # the prediction's change for a typical change of the feature


def effects_of(columns: Columns, table: Floats) -> list[Effect]:
    """From each column's slope, its standard deviation and the column's scale.

    A fourth number is the size of the effect, where that is more than the slope times the scale.
    """
    sizes = table[:, 3] if table.shape[1] > 3 else np.abs(table[:, 0]) * table[:, 2]
    slopes = table.tolist()
    return [
        Effect(label, slopes[at][0], slopes[at][1], sizes.item(at))
        for label, at in columns.labels().items()
    ]


class OnlineRegressor(OnlineModel):
    """A model that predicts a number from features, and learns row by row."""

    def __init__(self, *, bounds: Bounds, false_alarm_rate: float, seed: int) -> None:
        self._bounds = checked_bounds(bounds)
        super().__init__(false_alarm_rate=false_alarm_rate, seed=seed)

    @abstractmethod
    def _law(self, batch: Batch) -> Law:
        """The uncensored predictive distribution of a batch of one row."""

    @abstractmethod
    def _slopes(self, features: Floats) -> Floats:
        """For each column at this row: the slope, its standard deviation and the column's scale."""

    @abstractmethod
    def _own_options(self) -> dict[str, Any]:
        """The constructor's arguments, other than those of this base class."""

    def learn_one(
        self, x: Any, y: float | None, elapsed: float = 1.0, *, weight: float = 1.0
    ) -> None:
        """Learn one row.

        Parameters
        ----------
        x
            A dict or a 1-D array. None or NaN is missing, and text is a category.
        y
            The target. If it is None or NaN, time passes and the intervals widen.
        elapsed
            Steps since the previous row, which scale the drift.
        weight
            The row's precision: one of weight 4 has half the noise, and one of weight 0 is as if
            its target were missing.
        """
        self._learn_one(x, self._target(y), elapsed, weight)

    def predict_one(self, x: Any, *, elapsed: float = 1.0) -> float:
        """The predictive mean for a row `elapsed` steps after the last one learned."""
        with self._lock:
            single = self._asking(x, elapsed)
            self._pass(report.PREDICT, single)
            return single.report.item(report.MEAN)

    def predict_dist_one(self, x: Any, *, elapsed: float = 1.0) -> Predictive:
        """The predictive distribution for a row `elapsed` steps after the last one learned."""
        with self._lock:
            return Predictive(self._law(self._asking(x, elapsed)), self._bounds)

    def learn_many(self, X: Any, y: Any, *, elapsed: Any = 1.0, weight: Any = 1.0) -> None:
        """Learn rows in order, exactly as `learn_one` would.

        `X` is a 2-D array, a pandas or Polars frame, a dict of columns or a list of dicts.
        `elapsed` and `weight` are each one number, or one for each row.
        """
        targets = self._targets(y)
        self._feed(RUN, many_rows(X, size=len(targets)), targets, elapsed, weight=weight)

    def predict_many(self, X: Any, *, elapsed: Any = 1.0) -> Floats:
        """The predictive mean of each row, as `predict_one` would give it."""
        rows = many_rows(X)
        batch, _ = self._feed(report.PREDICT, rows, np.full(rows.size, math.nan), elapsed)
        return batch.report[:, report.MEAN].copy()

    def run(
        self,
        X: Any,
        y: Any,
        *,
        level: float | None = 0.9,
        quantiles: Iterable[float] = (),
        elapsed: Any = 1.0,
        weight: Any = 1.0,
    ) -> Trace:
        """Predict each row and then learn it.

        Parameters
        ----------
        X, y, elapsed, weight
            As for `learn_many`. A row's interval allows for its weight.
        level
            The probability of the central interval; None skips the intervals.
        quantiles
            The probabilities of further quantiles to record.
        """
        return self._trace(RUN, X, y, elapsed, level, quantiles, weight=weight)[0]

    def effects(self, x: Any) -> dict[Name, tuple[float, float]]:
        """The slope of the prediction in each feature at `x`, and its standard deviation.

        Both are in the user's units. A level of a categorical feature is named `feature=level`.
        """
        with self._lock:
            effects = self._effects(self._asking(x, 1.0).features[0])
        return {effect.feature: (effect.slope, effect.std) for effect in effects}

    def importance(self) -> list[Effect]:
        """(feature, slope, std, size) at the last row learned, the largest size first.

        The size is how far the prediction moves when the feature moves by its usual spread,
        at once or after a dead time.
        """
        with self._lock:
            return sorted(self._effects(self._latest), key=lambda effect: -effect.size)

    def gains(self, x: Any = None) -> dict[Name, tuple[float, float]]:
        """How far the target settles after each feature rises by 1 for good, and the deviation.

        Where a feature acts after a dead time, or slowly, this is more than its slope in `effects`.
        By default it is taken at the last row learned.
        """
        with self._lock:
            features = self._latest if x is None else self._asking(x, 1.0).features[0]
            self._predicted = None
            table = self._gains(features).tolist()
            return {
                name: (table[at][0], table[at][1]) for name, at in self._columns.labels().items()
            }

    def explain(self, x: Any) -> dict[Name, float]:
        """Each feature's share of the prediction at `x`, less the usual prediction.

        The usual one is made with every feature at its recent mean, and the same recent targets.
        The shares are Shapley values, and a feature's includes the effect of its past values.
        """
        with self._lock:
            predict = self._masked_predictor(self._asking(x, 1.0).features[0])
            self._predicted, names = None, self._columns.names
            owners = np.empty(self._columns.width, np.int64)
            for owner, name in enumerate(names):
                levels = self._columns.levels.get(name)
                owners[list(levels.values()) if levels else self._columns.numeric[name]] = owner
            shares = shapley.shares(lambda flags: predict(flags[:, owners]), len(names))
            return dict(zip(names, shares.tolist(), strict=True))

    def _gains(self, features: Floats) -> Floats:
        """For each column: the settled gain, which without memory is the slope, and its doubt."""
        return self._slopes(features)

    def _masked_predictor(self, features: Floats) -> shapley.Predictor:
        """Predicts this row with some columns at their usual values, as it takes missing ones."""

        def predict(flags: np.ndarray) -> Floats:
            rows = np.ascontiguousarray(np.where(flags, features, math.nan))
            batch = self._batch(rows, np.full(len(rows), math.nan), np.ones(len(rows)))
            self._pass(report.PREDICT, batch)
            return batch.report[:, report.MEAN]

        return predict

    def _target(self, y: Any) -> float:
        return number("y", y)

    def _targets(self, y: Any) -> Floats:
        return numbers("y", y)

    def _options(self) -> dict[str, Any]:
        return self._own_options() | {
            "bounds": bounds_option(self._bounds),
            "false_alarm_rate": self._false_alarm_rate,
            "seed": self._seed,
        }

    def _effects(self, features: Floats) -> list[Effect]:
        self._predicted = None
        return effects_of(self._columns, self._slopes(features))

    def _trace(
        self,
        action: int,
        X: Any,
        y: Any,
        elapsed: Any,
        level: float | None,
        quantiles: Iterable[float],
        *,
        keep_pending: bool = False,
        weight: Any = 1.0,
    ) -> tuple[Trace, Floats]:
        asked = tuple(probability("each of quantiles", p) for p in quantiles)
        whole_number("the number of quantiles", len(asked), most=MAX_QUANTILES)
        probabilities = asked if level is None else (*asked, *central(level))
        batch, missing, outliers = self._describe(
            action, X, y, elapsed, probabilities, keep_pending=keep_pending, weight=weight
        )
        return trace_of(batch, missing, outliers, level, asked, self._faults), batch.pending_rows
