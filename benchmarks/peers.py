"""The online regressors that Driftline is measured against, all with river's row interface."""

from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np
from river import base, forest, linear_model, preprocessing

Row = dict[str, float]


class Learner(Protocol):
    def predict_one(self, x: Row) -> float: ...

    def learn_one(self, x: Row, y: float) -> None: ...


class LastValue(base.Regressor):
    def __init__(self) -> None:
        self.last = 0.0

    def predict_one(self, x: Row) -> float:
        return self.last

    def learn_one(self, x: Row, y: float) -> None:
        self.last = y


class RecursiveLeastSquares(base.Regressor):
    """Least squares with an intercept, in which a row's weight shrinks by `forgetting` a step."""

    def __init__(self, forgetting: float, prior_variance: float = 100.0) -> None:
        self.forgetting = forgetting
        self.prior_variance = prior_variance
        self.weights = np.empty(0)
        self.covariance = np.empty((0, 0))

    def predict_one(self, x: Row) -> float:
        return float(self.weights @ [1.0, *x.values()]) if self.weights.size else 0.0

    def learn_one(self, x: Row, y: float) -> None:
        inputs = np.array([1.0, *x.values()])
        if not self.weights.size:
            self.weights = np.zeros(len(inputs))
            self.covariance = self.prior_variance * np.eye(len(inputs))
        spread = self.covariance @ inputs
        variance = self.forgetting + inputs @ spread
        self.weights += spread * (y - self.weights @ inputs) / variance
        self.covariance = (self.covariance - np.outer(spread, spread) / variance) / self.forgetting


def scaled(regressor: base.Regressor) -> Learner:
    """Behind online scalers of the features and of the target."""
    return preprocessing.StandardScaler() | preprocessing.TargetStandardScaler(regressor)


PEERS: dict[str, Callable[[], Learner]] = {
    "last_value": LastValue,
    "rls_0.99": lambda: scaled(RecursiveLeastSquares(0.99)),
    "rls_0.999": lambda: scaled(RecursiveLeastSquares(0.999)),
    "rls_0.99_raw": lambda: RecursiveLeastSquares(0.99, prior_variance=1e4),
    "rls_0.999_raw": lambda: RecursiveLeastSquares(0.999, prior_variance=1e4),
    "bayes_linear": lambda: scaled(linear_model.BayesianLinearRegression()),
    "bayes_linear_raw": linear_model.BayesianLinearRegression,
    "amf": lambda: scaled(forest.AMFRegressor(seed=0)),
    "amf_raw": lambda: forest.AMFRegressor(seed=0),
    "arf": lambda: scaled(forest.ARFRegressor(seed=0)),
}


def predict_then_learn(learner: Learner, rows: Iterable[tuple[Row, float]]) -> np.ndarray:
    predictions: list[float] = []
    for x, y in rows:
        # Some of river's models cannot predict until they have learned a row.
        predictions.append(learner.predict_one(x) if predictions else 0.0)
        learner.learn_one(x, y)
    return np.array(predictions, dtype=float)
