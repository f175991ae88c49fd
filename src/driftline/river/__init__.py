"""Driftline's models as river estimators."""

from driftline.river.classifier import RiverClassifier
from driftline.river.forecaster import RiverForecaster
from driftline.river.regressor import RiverRegressor

__all__ = ["RiverClassifier", "RiverForecaster", "RiverRegressor"]
