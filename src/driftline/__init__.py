"""Learning from streams that drift: predictions with honest intervals, and learning curves."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from driftline._version import __version__ as __version__

if TYPE_CHECKING:
    from driftline import curves
    from driftline.models.bootstrap import BootstrapRegressor
    from driftline.models.class_trace import ClassTrace
    from driftline.models.classifier import Classifier
    from driftline.models.forecaster import Forecaster
    from driftline.models.persist import load
    from driftline.models.predictive import Predictive
    from driftline.models.regressor import Regressor
    from driftline.models.trace import Trace
    from driftline.runs.forecasts.frames import forecast_table
    from driftline.runs.frames import run_table
    from driftline.runs.live.stream import Stream

__all__ = [
    "BootstrapRegressor",
    "ClassTrace",
    "Classifier",
    "Forecaster",
    "Predictive",
    "Regressor",
    "Stream",
    "Trace",
    "curves",
    "forecast_table",
    "load",
    "run_table",
]

# Names load on first use, so that importing and the command's help do not wait for Numba.
_HOMES = {
    "BootstrapRegressor": "models.bootstrap",
    "ClassTrace": "models.class_trace",
    "Classifier": "models.classifier",
    "Forecaster": "models.forecaster",
    "Predictive": "models.predictive",
    "Regressor": "models.regressor",
    "Stream": "runs.live.stream",
    "Trace": "models.trace",
    "forecast_table": "runs.forecasts.frames",
    "load": "models.persist",
    "run_table": "runs.frames",
}


def __getattr__(name: str) -> Any:
    if name == "curves":
        return import_module("driftline.curves")
    if name in _HOMES:
        return getattr(import_module(f"driftline.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'driftline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
