"""`Classifier` as a river estimator."""

from typing import Any

import narwhals as nw

from driftline.features.labels import Label, checked_labels
from driftline.models.classifier import Classifier
from driftline.river.bases import base
from driftline.river.rows import TakesSparseRows, rows_of
from driftline.streams.class_questions import ClassQuestions


class RiverClassifier(TakesSparseRows, base.MiniBatchClassifier):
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
        for x, label, weight in rows_of(X, checked_labels(y), w):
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
