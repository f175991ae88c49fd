"""What the regressors share: checks of input, and the row, bulk and `run` methods."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from driftline._checks import probability, whole_number
from driftline.features.batch import (
    Batch,
    checked_elapsed,
    checked_weight,
    elapsed_of_rows,
    weights_of_rows,
)
from driftline.features.columns import Columns
from driftline.features.rows import Name, Rows, many_rows, number, numbers, one_row
from driftline.models.envelope import envelope, open_envelope
from driftline.models.options import Bounds, bounds_option, checked_bounds, checked_seed
from driftline.models.predictive import Law, Predictive, central
from driftline.models.trace import Trace, trace_of
from driftline.numerics import report
from driftline.numerics.arrays import Floats
from driftline.state.checked import Saved
from driftline.state.container import write_state

MAX_QUANTILES = 10_000
_RUN = report.PREDICT | report.LEARN
_FIRST_OUTLIER = 30  # A model that has learned fewer rows is surprised by everything.


class Effect(NamedTuple):
    feature: Name
    slope: float
    std: float
    size: float  # the prediction's change for a typical change of the feature


class OnlineRegressor(ABC):
    """A model that predicts a target from features, and learns row by row."""

    _PENDING_WIDTH: ClassVar[int] = 0

    def __init__(self, *, bounds: Bounds, false_alarm_rate: float, seed: int) -> None:
        self._bounds = checked_bounds(bounds)
        self._false_alarm_rate = probability("false_alarm_rate", false_alarm_rate)
        self._seed = checked_seed(seed)
        self._columns = Columns()
        self._rows_learned = 0
        self._latest = np.empty(0)
        self._predicted: tuple[bytes, float] | None = None  # the row of the last pass, if one
        self._lock = threading.RLock()
        self._single = self._batch(np.empty((1, 0)), np.empty(1), np.empty(1))

    @abstractmethod
    def _pass(self, action: int, batch: Batch) -> None:
        """Do `action`, a sum of the flags in `numerics.report`, to each row of the batch."""

    @abstractmethod
    def _law(self, batch: Batch) -> Law:
        """The uncensored predictive distribution of a batch of one row."""

    @abstractmethod
    def _slopes(self, features: Floats) -> Floats:
        """For each column at this row: the slope, its standard deviation and the column's scale."""

    @abstractmethod
    def _widen(self, width: int) -> None:
        """Make room for more columns, in a way that changes no prediction."""

    @abstractmethod
    def _own_options(self) -> dict[str, Any]:
        """The constructor's arguments, other than those of this base class."""

    @abstractmethod
    def _state_tree(self) -> dict[str, Any]:
        """All that has been learned, as arrays and JSON values."""

    @abstractmethod
    def _adopt_state(self, saved: Saved) -> None:
        """Go on from what `_state_tree` gave, in this or an earlier version."""

    @property
    def rows_learned(self) -> int:
        """How many rows with a target the model has learned."""
        return self._rows_learned

    @property
    def features(self) -> tuple[Name, ...]:
        """The features seen so far, in the order that an array without names must follow."""
        return tuple(self._columns.names)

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
        target, steps, weight = number("y", y), checked_elapsed(elapsed), checked_weight(weight)
        with self._lock:
            single = self._single
            if not self._columns.encode_plain(x, single.features[0]):
                self._feed(_RUN, one_row(x), np.array([target]), steps, weight=weight)
                return
            repeats = self._predicted == (single.features.tobytes(), steps)
            self._predicted = None
            single.rows[0] = target, steps, weight, 0.0, 0, 1.0
            self._pass(_RUN | report.REPEAT if repeats else _RUN, single)
            self._rows_learned += weight > 0.0 and not math.isnan(target)
            self._latest[:] = single.features[0]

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
        targets = numbers("y", y)
        self._feed(_RUN, many_rows(X, size=len(targets)), targets, elapsed, weight=weight)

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
        return self._trace(_RUN, X, y, elapsed, level, quantiles, weight=weight)[0]

    def effects(self, x: Any) -> dict[Name, tuple[float, float]]:
        """The slope of the prediction in each feature at `x`, and its standard deviation.

        Both are in the user's units. A level of a categorical feature is named `feature=level`.
        """
        with self._lock:
            effects = self._effects(self._asking(x, 1.0).features[0])
        return {effect.feature: (effect.slope, effect.std) for effect in effects}

    def importance(self) -> list[Effect]:
        """(feature, slope, std, size) at the last row learned, the largest size first.

        The size is how far the prediction moves when the feature moves by its usual spread.
        """
        with self._lock:
            return sorted(self._effects(self._latest), key=lambda effect: -effect.size)

    def save(self, path: str | Path) -> None:
        """Write the model to a file, atomically. `driftline.load` reads it."""
        write_state(path, {"kind": "model", "model": self.__getstate__()})

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return envelope(self) | {"latest": self._latest.copy(), "state": self._state_tree()}

    def __setstate__(self, tree: dict[str, Any]) -> None:
        saved = open_envelope(self, tree)
        self._fit_buffers()
        saved["latest"].fill(self._latest)
        self._adopt_state(saved["state"])

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._options().items())
        return f"{type(self).__name__}({options})"

    def _options(self) -> dict[str, Any]:
        return self._own_options() | {
            "bounds": bounds_option(self._bounds),
            "false_alarm_rate": self._false_alarm_rate,
            "seed": self._seed,
        }

    def _effects(self, features: Floats) -> list[Effect]:
        self._predicted = None
        slopes = self._slopes(features).tolist()
        return [
            Effect(label, slopes[at][0], slopes[at][1], abs(slopes[at][0]) * slopes[at][2])
            for label, at in self._columns.labels().items()
        ]

    def _asking(self, x: Any, elapsed: float) -> Batch:
        single, steps = self._single, checked_elapsed(elapsed)
        if not self._columns.encode_plain(x, single.features[0]):
            single.features[:] = self._columns.encode(self._columns.check(one_row(x)))
        single.rows[0] = math.nan, steps, 1.0, 0.0, 0, 1.0
        self._predicted = single.features.tobytes(), steps
        return single

    def _grow(self) -> None:
        self._widen(self._columns.width)
        self._fit_buffers()

    def _fit_buffers(self) -> None:
        self._latest = np.full(self._columns.width, math.nan)
        self._single = self._single._replace(features=np.empty((1, self._columns.width)))

    def _batch(
        self,
        features: Floats,
        targets: Floats,
        elapsed: Floats,
        pending_rows: Floats | None = None,
        probabilities: tuple[float, ...] = (),
    ) -> Batch:
        if pending_rows is None:
            pending_rows = np.zeros((1, self._PENDING_WIDTH))
        return Batch.of(features, targets, elapsed, pending_rows, probabilities)

    def _feed(
        self,
        action: int,
        rows: Rows,
        targets: Floats,
        elapsed: Any,
        pending_rows: Floats | None = None,
        probabilities: tuple[float, ...] = (),
        *,
        weight: Any = 1.0,
    ) -> tuple[Batch, np.ndarray]:
        """Check everything, then pass over the rows. Also counts the features that each lacks."""
        if len(targets) != rows.size:
            raise ValueError(f"X has {rows.size} rows, but y has {len(targets)}")
        steps = elapsed_of_rows(elapsed, rows.size)
        whole = self._batch(np.empty(0), targets, steps, pending_rows, probabilities)
        whole.rows["weight"] = weights_of_rows(weight, rows.size)
        teaches, missing = _teaching(whole), np.zeros(rows.size, np.int64)
        with self._lock:
            self._predicted = None
            learns = action & report.LEARN
            for start, features in self._columns.parts(
                rows, on_growth=self._grow if learns else None
            ):
                part = slice(start, start + len(features))
                missing[part] = self._columns.count_missing(features)
                self._pass(action, whole.part(features, part))
                if learns:
                    self._rows_learned += int(np.count_nonzero(teaches[part]))
                    self._latest[:] = features[-1]
        return whole, missing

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
        targets = numbers("y", y)
        pending_rows = np.zeros((len(targets), self._PENDING_WIDTH)) if keep_pending else None
        probabilities = asked if level is None else (*asked, *central(level))
        rows = many_rows(X, size=len(targets))
        learned_before = self._rows_learned
        batch, missing = self._feed(
            action | report.DESCRIBE,
            rows,
            targets,
            elapsed,
            pending_rows,
            probabilities,
            weight=weight,
        )
        known = _teaching(batch) * bool(action & report.LEARN)
        learned = learned_before + np.cumsum(known) - known
        outliers = (batch.report[:, report.TAIL] < self._false_alarm_rate) & (
            learned >= _FIRST_OUTLIER
        )
        return trace_of(batch, missing, outliers, level, asked), batch.pending_rows


def _teaching(batch: Batch) -> np.ndarray:
    return ~np.isnan(batch.rows["target"]) & (batch.rows["weight"] > 0.0)
