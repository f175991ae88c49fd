"""`Regressor` as a river estimator."""

import math
from typing import Any, cast

import narwhals as nw
import numpy as np

from driftline.features.batch import checked_weight
from driftline.features.rows import Name, number, numbers, one_row
from driftline.models import late
from driftline.models.options import Bounds, checked_bounds
from driftline.models.predictive import Predictive
from driftline.models.regressor import Regressor
from driftline.river.bases import base
from driftline.river.rows import TakesSparseRows, rows_of
from driftline.state.checked import Saved
from driftline.streams.clock import Clock
from driftline.streams.predictions.job import PredictJob
from driftline.streams.predictions.series import PredictSeries
from driftline.streams.questions import MOST_OPEN, OpenQuestions


class RiverRegressor(TakesSparseRows, base.MiniBatchRegressor):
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
        for x, target, weight in rows_of(X, numbers("y", y), w):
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
