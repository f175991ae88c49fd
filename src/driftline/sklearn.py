"""Driftline's default model as a scikit-learn estimator."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from driftline._extras import require
from driftline.models import late
from driftline.models.options import Bounds
from driftline.models.regressor import Regressor
from driftline.models.trace import Trace
from driftline.numerics.arrays import Floats

if TYPE_CHECKING:
    from sklearn import base
    from sklearn.utils import validation
else:
    base, validation = (
        require(name, extra="sklearn", purpose="driftline.sklearn")
        for name in ("sklearn.base", "sklearn.utils.validation")
    )

__all__ = ["SklearnRegressor"]

_FEATURES: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class SklearnRegressor(base.RegressorMixin, base.BaseEstimator):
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

    def fit(self, X: Any, y: Any) -> Self:
        """Forget what was learned, and learn these rows."""
        return self._learn(X, y, afresh=True)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Learn further rows. How the rows are split among calls changes no number."""
        return self._learn(X, y, afresh=not self.__sklearn_is_fitted__())

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Each row's predictive mean, and if asked its standard deviation, noise included."""
        trace = self._predictions(X, None)
        return (trace.mean, trace.std) if return_std else trace.mean

    def predict_interval(self, X: Any, *, level: float = 0.9) -> Floats:
        """Each row's central interval, as an array with a lower and an upper column."""
        trace = self._predictions(X, level)
        return np.column_stack([trace.lower, trace.upper])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _learn(self, X: Any, y: Any, *, afresh: bool) -> Self:
        model: Regressor = self._new_model() if afresh else self.model_
        X, y = validation.validate_data(self, X, y, reset=afresh, y_numeric=True, **_FEATURES)
        model.learn_many(X, y)
        self.model_: Regressor = model
        return self

    def _new_model(self) -> Regressor:
        return Regressor(effort=self.effort, bounds=self.bounds, memory=self.memory, seed=self.seed)

    def _predictions(self, X: Any, level: float | None) -> Trace:
        validation.check_is_fitted(self)
        X = validation.validate_data(self, X, reset=False, **_FEATURES)
        ahead = np.arange(1.0, len(X) + 1) if self.memory else 1.0
        return late.issue(self.model_, X, np.full(len(X), np.nan), ahead=ahead, level=level)[0]
