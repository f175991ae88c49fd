"""Driftline's models as river estimators."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, cast

import narwhals as nw
import numpy as np

from driftline._extras import require
from driftline.features.batch import checked_weight, weights_of_rows
from driftline.features.labels import Label, checked_labels
from driftline.features.rows import Name, number, numbers, one_row
from driftline.models import late
from driftline.models.classifier import Classifier
from driftline.models.forecaster import Forecaster
from driftline.models.options import Bounds, checked_bounds
from driftline.models.predictive import Predictive
from driftline.models.regressor import Regressor
from driftline.state.checked import Saved
from driftline.streams.class_questions import ClassQuestions
from driftline.streams.clock import Clock
from driftline.streams.predictions.job import PredictJob
from driftline.streams.predictions.series import PredictSeries
from driftline.streams.questions import MOST_OPEN, OpenQuestions
from driftline.streams.sparse_rows import SparseRows

if TYPE_CHECKING:
    from river import base, time_series
else:
    base, time_series = (
        require(name, extra="river", purpose="driftline.river")
        for name in ("river.base", "river.time_series")
    )

__all__ = ["RiverClassifier", "RiverForecaster", "RiverRegressor"]


class _TakesSparseRows:
    sparse: bool | None = None  # as in pickles from before there was the option

    def _row(self, x: dict[Any, Any], *, learns: bool = False) -> dict[Name, Any]:
        features, rows = _features(x), vars(self).get("_sparse_rows") or SparseRows()
        if learns:
            rows.learn(features, self.sparse)
            self._sparse_rows = rows
        return rows.filled(features)


class RiverRegressor(_TakesSparseRows, base.MiniBatchRegressor):
    """`driftline.Regressor` for river's pipelines, metrics and evaluations.

    While each label follows its own prediction, the numbers are those of `Regressor`. Once labels
    prove to come late, each prediction counts as a step of time, and each label is set against
    the prediction that was made for its row. Features that are dates or times are passed over.

    Parameters
    ----------
    effort, bounds, memory, seed
        As for `Regressor`.
    sparse
        Whether an absent key means 0 rather than a missing value. By default it does for integer
        keys and for keys that have only ever been 1 or −1, as hashers and one-hot encoders give.

    Attributes
    ----------
    model
        The `Regressor` inside, for `effects`, `save` and questions that are no part of the stream.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from driftline.river import RiverRegressor
    >>> polls = datasets.TrumpApproval()
    >>> evaluate.progressive_val_score(polls, RiverRegressor(), metrics.MAE(), delay=3).get() < 1
    True
    """

    def __init__(
        self,
        *,
        effort: str = "default",
        bounds: Bounds = None,
        memory: bool = True,
        seed: int = 0,
        sparse: bool | None = None,
    ) -> None:
        self.sparse = sparse
        self.effort, self.bounds, self.memory, self.seed = effort, bounds, memory, seed
        self.model = Regressor(effort=effort, bounds=bounds, memory=memory, seed=seed)
        self._questions = OpenQuestions()
        self._series: PredictSeries | None = None  # once labels have proved to come late

    def learn_one(self, x: dict[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learn one row, whenever its label comes. `w` is its weight."""
        weight = checked_weight(w)
        questions, target = self._questions, number("y", y)
        features = self._row(x, learns=True)
        question, index = questions.find(features)
        row = None if question is None else question.row
        if self._series is None:
            self.model.learn_one(features, target, weight=weight)
        elif row is not None and self._series.is_open(row):
            log = self._series.log
            log.facts["weight"][row - log.first] = weight
            self._series.label([(row, target)])
        else:
            self._add_row(features, questions.asked, target, weight)
        questions.close(question, index)
        if questions.delayed and self._series is None:
            self._series = self._start_series()

    def predict_one(self, x: dict[Any, Any]) -> float:
        """The predictive mean."""
        features, series = self._row(x), self._series
        position = self._questions.position_of(features)
        if series is None or (position == self._questions.asked and not series.log.end):
            self._questions.add(features, None)
            return self.model.predict_one(features)
        if position > self._questions.asked:
            self._questions.add(features, self._add_row(features, position, math.nan))
        return series.log.issued.column("mean").item(len(series.log) - 1)

    def predict_dist_one(self, x: dict[Any, Any]) -> Predictive:
        """The predictive distribution, whose mean `predict_one` gives."""
        self.predict_one(x)
        return self.model.predict_dist_one(self._row(x))

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """Learn the rows of a data frame in order, as `learn_one` would."""
        for x, target, weight in _rows(X, numbers("y", y), w):
            self.learn_one(x, target, weight)

    def predict_many(self, X: Any) -> Any:
        """A series with what `predict_one` gives for each row of a data frame."""
        rows = nw.from_native(X, eager_only=True)
        means = [self.predict_one(x) for x in rows.iter_rows(named=True)]
        column = nw.new_series("mean", means, nw.Float64, backend=rows.implementation)
        return rows.with_columns(column)["mean"].to_native()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({} if self._series is None else {"model": None})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_series": None} | state)
        if self._series is not None:
            self.model = cast(Regressor, self._series.model)
        elif self._questions.delayed:
            self._take_up_format_1(vars(self).pop("_clock"))

    def _start_series(self) -> PredictSeries:
        limits = checked_bounds(self.bounds)
        lowest, highest = (bound if math.isfinite(bound) else None for bound in limits)
        job = PredictJob(target="y", min=lowest, max=highest)
        series = PredictSeries.start(job, window=MOST_OPEN, revisable=False, model=self.model)
        series.timeline.clock = Clock(step=1, settled=True)
        return series

    def _add_row(
        self, features: dict[Name, Any], position: int, target: float, weight: float = 1.0
    ) -> int:
        assert self._series is not None
        facts = {"instant": position, "offset": 0, "label": target, "weight": weight}
        row = self._series.add_row(self._checked(features), facts, None, is_calendar=False)
        if row % MOST_OPEN == 0:
            self._series.report()  # River keeps the scores.
        return row

    def _checked(self, features: dict[Name, Any]) -> dict[Name, Any]:
        columns = self.model._columns.check(one_row(features)).columns
        return {k: v[0] if isinstance(v, list) else v.item() for k, v in columns.items()}

    def _take_up_format_1(self, clock: int) -> None:
        """There a question held its pending prediction, and those after `clock` were ahead."""
        self._series = series = self._start_series()
        if not (asked := self._questions.with_rows()):
            return
        saved = Saved(np.vstack([question.row for question in asked]), "pending")
        rows = [(each.position, self._checked(each.features)) for each in asked]
        series.adopt(rows, late.pending_from_tree(self.model, saved, len(asked)), clock)
        self._questions.renumber_rows()


class RiverClassifier(_TakesSparseRows, base.MiniBatchClassifier):
    """`driftline.Classifier` for river's pipelines, metrics and evaluations.

    It treats late labels, dates and times as `RiverRegressor` does.

    Parameters
    ----------
    effort, memory, seed
        As for `Classifier`.
    sparse
        As for `RiverRegressor`.

    Attributes
    ----------
    model
        The `Classifier` inside, for `predict_set_one`, `effects` and `save`.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from driftline.river import RiverClassifier
    >>> bananas = datasets.Bananas().take(1000)
    >>> evaluate.progressive_val_score(bananas, RiverClassifier(), metrics.Accuracy()).get() > 0.8
    True
    """

    def __init__(
        self,
        *,
        effort: str = "default",
        memory: bool = True,
        seed: int = 0,
        sparse: bool | None = None,
    ) -> None:
        self.sparse = sparse
        self.effort, self.memory, self.seed = effort, memory, seed
        self.model = Classifier(effort=effort, memory=memory, seed=seed)
        self._questions = ClassQuestions(self.model)

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: dict[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learn one row, whenever its label comes. `w` is its weight."""
        self._questions.learn(self._row(x, learns=True), y, w)

    def predict_proba_one(self, x: dict[Any, Any], **_: Any) -> dict[Label, float]:
        """The probability of each class learned so far."""
        return self._questions.ask(self._row(x))

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """Learn the rows of a data frame in order, as `learn_one` would."""
        for x, label, weight in _rows(X, checked_labels(y), w):
            self.learn_one(x, label, weight)

    def predict_proba_many(self, X: Any) -> Any:
        """A frame with what `predict_proba_one` gives for each row of a data frame."""
        rows = nw.from_native(X, eager_only=True)
        answers = [self.predict_proba_one(x) for x in rows.iter_rows(named=True)]
        columns = {
            label: [each.get(label, 0.0) for each in answers] for label in self.model.classes
        }
        if rows.implementation.is_pandas_like():  # Only there may a column be named by any label.
            return type(X)(columns, index=X.index)
        named = {str(label): column for label, column in columns.items()}
        return nw.from_dict(named, backend=rows.implementation).to_native()

    def predict_many(self, X: Any) -> Any:
        """A series with what `predict_one` gives for each row of a data frame."""
        rows = nw.from_native(X, eager_only=True)
        labels = [self.predict_one(x) for x in rows.iter_rows(named=True)]
        column = nw.new_series("predicted", labels, backend=rows.implementation)
        return rows.with_columns(column)["predicted"].to_native()


class RiverForecaster(time_series.base.Forecaster):
    """`driftline.Forecaster` for river's pipelines and evaluations.

    The features in `x` are outside inputs, except dates and times, which are passed over.

    Parameters
    ----------
    lags, seasons, effort, bounds, seed
        As for `Forecaster`.

    Attributes
    ----------
    model
        The `Forecaster` inside, for `paths` and `save`.

    Examples
    --------
    >>> from river import datasets
    >>> from driftline.river import RiverForecaster
    >>> forecaster = RiverForecaster(seasons=12)
    >>> for x, passengers in datasets.AirlinePassengers():
    ...     forecaster.learn_one(passengers, x)
    >>> year = forecaster.forecast(12)
    >>> year.index(max(year)) in (6, 7)  # July or August
    True
    """

    def __init__(
        self,
        *,
        lags: int | Iterable[int] | None = None,
        seasons: float | Iterable[float] | None = None,
        effort: str = "default",
        bounds: Bounds = None,
        seed: int = 0,
    ) -> None:
        # River cannot clone an empty tuple.
        self.lags, self.seasons = (
            lags,
            None if isinstance(seasons, tuple) and not seasons else seasons,
        )
        self.effort, self.bounds, self.seed = effort, bounds, seed
        self.model = Forecaster(lags=lags, seasons=seasons, effort=effort, bounds=bounds, seed=seed)

    def learn_one(self, y: float | None, x: dict[Any, Any] | None = None) -> None:
        """Learn the next value, with its outside inputs."""
        self.model.learn_one(y, _features(x))

    def forecast(self, horizon: int, xs: Iterable[dict[Any, Any]] | None = None) -> list[float]:
        """The predictive mean of each of the next `horizon` steps."""
        return [step.mean for step in self.forecast_dist(horizon, xs)]

    def forecast_dist(
        self, horizon: int, xs: Iterable[dict[Any, Any]] | None = None
    ) -> list[Predictive]:
        """The predictive distribution of each of the next `horizon` steps."""
        return self.model.forecast_dist(horizon, None if xs is None else [_features(x) for x in xs])


def _rows(X: Any, targets: np.ndarray, w: Any) -> Iterator[tuple[dict[Any, Any], Any, float]]:
    rows = nw.from_native(X, eager_only=True)
    if len(rows) != len(targets):
        raise ValueError(f"X has {len(rows)} rows, but y has {len(targets)}")
    weights = weights_of_rows(w, len(rows)).tolist()
    return zip(rows.iter_rows(named=True), targets.tolist(), weights, strict=True)


def _features(x: Mapping[Hashable, Any] | None) -> dict[Name, Any]:
    """River lets any hashable name a feature, and leaves a row's time among its features."""
    return {
        name if isinstance(name, str | int) else str(name): value
        for name, value in ({} if x is None else x).items()
        if not isinstance(value, date)
    }
