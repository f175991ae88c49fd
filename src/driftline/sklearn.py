"""Driftline's default models as scikit-learn estimators."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from driftline._extras import require
from driftline.features.batch import weights_of_rows
from driftline.models import late
from driftline.models.classifier import Classifier
from driftline.models.options import Bounds
from driftline.models.regressor import Regressor
from driftline.models.trace import Trace
from driftline.numerics.arrays import Floats

if TYPE_CHECKING:
    from sklearn import base
    from sklearn.utils import multiclass, validation
else:
    base, multiclass, validation = (
        require(name, extra="sklearn", purpose="driftline.sklearn")
        for name in ("sklearn.base", "sklearn.utils.multiclass", "sklearn.utils.validation")
    )

__all__ = ["SklearnClassifier", "SklearnRegressor"]

_FEATURES: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class _Estimator(base.BaseEstimator):
    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class SklearnRegressor(base.RegressorMixin, _Estimator):
    """`driftline.Regressor` for scikit-learn's pipelines and model selection.

    It learns the rows once, in order, and ends fitted to how things stood at the last of them.
    Features are numbers in any units, and NaN is a missing one.

    Parameters
    ----------
    effort, bounds, seed
        As for `Regressor`.
    memory
        If True, the model also uses the last targets that it learned, and takes the rows given to
        `predict` as the next steps of the stream, in order. That suits a loop that predicts a row
        and then passes it to `partial_fit`.

    Attributes
    ----------
    model_
        The fitted `Regressor`, which numbers its features from 0.
    n_features_in_, feature_names_in_
        How many features were fitted, and their names if they came in a data frame.

    Examples
    --------
    >>> import numpy as np
    >>> from driftline.sklearn import SklearnRegressor
    >>> generator = np.random.default_rng(0)
    >>> X = generator.uniform(-2, 2, (1000, 2))
    >>> y = X[:, 0] * X[:, 1] + generator.normal(0, 0.1, 1000)
    >>> mean, std = SklearnRegressor().fit(X, y).predict([[1.0, 1.0]], return_std=True)
    >>> print(f"{mean[0]:.0f} ± {std[0]:.1f}")
    1 ± 0.1
    """

    def __init__(
        self, *, effort: str = "default", bounds: Bounds = None, memory: bool = False, seed: int = 0
    ) -> None:
        self.effort, self.bounds, self.memory, self.seed = effort, bounds, memory, seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget what was learned, and learn these rows. A weight is a row's precision."""
        return self._learn(X, y, sample_weight, afresh=True)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn further rows. How the rows are split among calls changes no number."""
        return self._learn(X, y, sample_weight, afresh=not self.__sklearn_is_fitted__())

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Each row's predictive mean, and if asked its standard deviation, noise included."""
        trace = self._predictions(X, None)
        return (trace.mean, trace.std) if return_std else trace.mean

    def predict_interval(self, X: Any, *, level: float = 0.9) -> Floats:
        """Each row's central interval, as an array with a lower and an upper column."""
        trace = self._predictions(X, level)
        return np.column_stack([trace.lower, trace.upper])

    def _learn(self, X: Any, y: Any, sample_weight: Any, *, afresh: bool) -> Self:
        model: Regressor = self._new_model() if afresh else self.model_
        X, y = validation.validate_data(self, X, y, reset=afresh, y_numeric=True, **_FEATURES)
        model.learn_many(X, y, weight=_weights(sample_weight, afresh=afresh))
        self.model_: Regressor = model
        return self

    def _new_model(self) -> Regressor:
        return Regressor(effort=self.effort, bounds=self.bounds, memory=self.memory, seed=self.seed)

    def _predictions(self, X: Any, level: float | None) -> Trace:
        validation.check_is_fitted(self)
        X = validation.validate_data(self, X, reset=False, **_FEATURES)
        ahead = _ahead(len(X), memory=self.memory)
        return late.issue(self.model_, X, np.full(len(X), np.nan), ahead=ahead, level=level)[0]


class SklearnClassifier(base.ClassifierMixin, _Estimator):
    """`driftline.Classifier` for scikit-learn's pipelines and model selection.

    It learns the rows once, in order, and ends fitted to how things stood at the last of them.
    Only a table that is sorted by its class, and so not by time, is shuffled first. Features are
    numbers in any units, and NaN is a missing one.

    Parameters
    ----------
    effort, seed
        As for `Classifier`.
    memory
        If True, the model also uses the last labels that it learned, and takes the rows given to
        `predict` as the next steps of the stream, in order.

    Attributes
    ----------
    classes_
        The labels so far, sorted, as the columns of `predict_proba` are.
    model_
        The fitted `Classifier`, which numbers its features from 0.
    n_features_in_, feature_names_in_
        How many features were fitted, and their names if they came in a data frame.

    Examples
    --------
    >>> import numpy as np
    >>> from driftline.sklearn import SklearnClassifier
    >>> X = np.random.default_rng(0).uniform(-2, 2, (1000, 2))
    >>> y = np.where(np.hypot(*X.T) < 1, "inside", "outside")
    >>> SklearnClassifier().fit(X, y).predict([[0.1, 0.0], [1.5, 1.0]]).tolist()
    ['inside', 'outside']
    """

    def __init__(self, *, effort: str = "default", memory: bool = False, seed: int = 0) -> None:
        self.effort, self.memory, self.seed = effort, memory, seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget what was learned, and learn these rows. A weight multiplies a log likelihood."""
        return self._learn(X, y, None, sample_weight, afresh=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn further rows. `classes` is optional: it gives a class a column before it comes."""
        return self._learn(X, y, classes, sample_weight, afresh=not self.__sklearn_is_fitted__())

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probabilities, with a column for each of `classes_`."""
        validation.check_is_fitted(self)
        X = validation.validate_data(self, X, reset=False, **_FEATURES)
        columns = {label: column for column, label in enumerate(self.classes_.tolist())}
        chances = np.zeros((len(X), len(columns)))
        chances[:, [columns[label] for label in self.model_.classes]] = (
            self.model_.predict_proba_many(X, elapsed=_ahead(len(X), memory=self.memory))
        )
        return chances

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest label."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any, *, afresh: bool) -> Self:
        model: Classifier = Classifier(**self.get_params()) if afresh else self.model_
        X, y = validation.validate_data(self, X, y, reset=afresh, **_FEATURES)
        multiclass.check_classification_targets(y)
        known = [y] if classes is None else [y, np.asarray(classes)]
        labels = multiclass.unique_labels(*known, *([] if afresh else [self.classes_]))
        weights = _weights(sample_weight, afresh=afresh)
        if afresh and not self.memory and _is_sorted_by_class(y):
            order = np.random.default_rng(self.seed).permutation(len(y))
            X, y, weights = X[order], y[order], weights_of_rows(weights, len(y))[order]
        model.learn_many(X, y, weight=weights)
        self.model_: Classifier = model
        self.classes_: np.ndarray = labels
        return self


def _is_sorted_by_class(y: np.ndarray) -> bool:
    """Whether each class fills one stretch of rows, too long for that to be chance."""
    classes, changes = len(np.unique(y)), int(np.count_nonzero(y[1:] != y[:-1]))
    return classes > 1 and len(y) >= 10 * classes and changes < classes


def _weights(sample_weight: Any, *, afresh: bool) -> Floats | float:
    if sample_weight is None or np.isscalar(sample_weight):
        weights = np.float64(1.0 if sample_weight is None else sample_weight)  # type: ignore[arg-type]
    else:
        weights = validation.column_or_1d(sample_weight, dtype=np.float64)
    if afresh and not weights.any():
        raise ValueError("each sample_weight is zero, which leaves no row to learn")
    return weights


def _ahead(rows: int, *, memory: bool) -> Floats | float:
    return np.arange(1.0, rows + 1) if memory else 1.0
