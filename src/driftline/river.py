"""Driftline's models as river estimators."""

from collections.abc import Hashable, Iterable, Mapping
from datetime import date
from itertools import repeat
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from driftline._extras import require
from driftline.features.rows import Name, numbers
from driftline.models import late
from driftline.models.forecaster import Forecaster
from driftline.models.options import Bounds
from driftline.models.predictive import Predictive
from driftline.models.regressor import Regressor
from driftline.state.checked import Saved
from driftline.streams.questions import OpenQuestions

if TYPE_CHECKING:
    from river import base, time_series
else:
    base, time_series = (
        require(name, extra="river", purpose="driftline.river")
        for name in ("river.base", "river.time_series")
    )

__all__ = ["RiverForecaster", "RiverRegressor"]


class RiverRegressor(base.MiniBatchRegressor):
    """`driftline.Regressor` for river's pipelines, metrics and evaluations.

    While each label follows its own prediction, the numbers are those of `Regressor`. Once labels
    prove to come late, each prediction counts as a step of time, and each label is set against
    the prediction that was made for its row. Features that are dates or times are passed over.

    Parameters
    ----------
    effort, bounds, memory, seed
        As for `Regressor`.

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
        self, *, effort: str = "default", bounds: Bounds = None, memory: bool = True, seed: int = 0
    ) -> None:
        self.effort, self.bounds, self.memory, self.seed = effort, bounds, memory, seed
        self.model = Regressor(effort=effort, bounds=bounds, memory=memory, seed=seed)
        self._questions = OpenQuestions()
        self._clock = 0  # the position of the latest question whose label has been learned

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        """Learn one row, whenever its label comes."""
        features, questions = _features(x), self._questions
        question, index = questions.find(features)
        position = questions.asked if question is None else question.position
        if question is None or not questions.delayed:
            self.model.learn_one(features, y)
        else:
            elapsed = max(0, position - self._clock)
            if question.pending is None:
                self.model.learn_one(features, y, min(1, elapsed))
            else:
                late.settle(self.model, [features], [y], question.pending, elapsed=elapsed)
        questions.close(question, index)
        self._clock = max(self._clock, position) if questions.delayed else position

    def predict_one(self, x: dict[Any, Any]) -> float:
        """The predictive mean."""
        features = _features(x)
        if not self._questions.delayed:
            mean, pending = self.model.predict_one(features), None
        else:
            ahead = self._ahead(features)
            trace, pending = late.issue(self.model, [features], [None], ahead=ahead, level=None)
            mean = float(trace.mean[0])
        self._questions.add(features, pending)
        return mean

    def predict_dist_one(self, x: dict[Any, Any]) -> Predictive:
        """The predictive distribution, whose mean `predict_one` gives."""
        self.predict_one(x)
        features = _features(x)
        return self.model.predict_dist_one(features, elapsed=self._ahead(features))

    def learn_many(self, X: Any, y: Any) -> None:
        """Learn the rows of a data frame in order, as `learn_one` would."""
        rows, targets = nw.from_native(X, eager_only=True), numbers("y", y)
        if len(rows) != len(targets):
            raise ValueError(f"X has {len(rows)} rows, but y has {len(targets)}")
        for x, target in zip(rows.iter_rows(named=True), targets.tolist(), strict=True):
            self.learn_one(x, target)

    def predict_many(self, X: Any) -> Any:
        """A series with what `predict_one` gives for each row of a data frame."""
        rows = nw.from_native(X, eager_only=True)
        means = [self.predict_one(x) for x in rows.iter_rows(named=True)]
        column = nw.new_series("mean", means, nw.Float64, backend=rows.implementation)
        return rows.with_columns(column)["mean"].to_native()

    def __getstate__(self) -> dict[str, Any]:
        if not (rows := self._questions.pending_rows()):
            return dict(vars(self))
        return vars(self) | {
            "_questions": self._questions.with_pending(repeat(np.empty(0))),
            "_pending": late.pending_to_tree(self.model, np.vstack(rows)),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if rows := self._questions.pending_rows():
            # Format 1 kept them in the questions.
            saved = Saved(vars(self).pop("_pending", None) or np.vstack(rows), "pending")
            pending_rows = late.pending_from_tree(self.model, saved, len(rows))
            self._questions = self._questions.with_pending(pending_rows[:, None])

    def _ahead(self, features: dict[Name, Any]) -> int:
        if not self._questions.delayed:
            return 1
        return max(1, self._questions.position_of(features) - self._clock)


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


def _features(x: Mapping[Hashable, Any] | None) -> dict[Name, Any]:
    """River lets any hashable name a feature, and leaves a row's time among its features."""
    return {
        name if isinstance(name, str | int) else str(name): value
        for name, value in ({} if x is None else x).items()
        if not isinstance(value, date)
    }
