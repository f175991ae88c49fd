"""The distributions of the steps ahead, as a list that can show itself."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from driftline._notebook import to_frame
from driftline.charts.fans import FAN_LEVELS, draw_steps
from driftline.models.predictive import Predictive
from driftline.numerics.arrays import Floats


class Steps(list[Predictive]):
    """What `Forecaster.forecast_dist` returns: a list with one `Predictive` for each step."""

    def __init__(self, steps: Iterable[Predictive], recent: Floats) -> None:
        super().__init__(steps)
        self._recent = recent

    def to_frame(self, backend: str = "pandas", *, level: float = 0.9) -> Any:
        """A "pandas" or "polars" data frame of step, mean, std, lower and upper."""
        lower, upper = np.array([step.interval(level) for step in self]).T
        columns = {
            "step": np.arange(1, len(self) + 1),
            "mean": np.array([step.mean for step in self]),
            "std": np.array([step.std for step in self]),
            "lower": lower,
            "upper": upper,
        }
        return to_frame(columns, backend)

    def plot(self, ax: Any = None) -> Any:
        """Draw a fan chart after the last values of the series, and return the axes."""
        ends = {level: np.array([step.interval(level) for step in self]) for level in FAN_LEVELS}
        bands = {level: (pairs[:, 0], pairs[:, 1]) for level, pairs in ends.items()}
        return draw_steps(self._recent, np.array([step.mean for step in self]), bands, ax)

    def __repr__(self) -> str:
        shown = range(len(self)) if len(self) <= 6 else [0, 1, 2, len(self) - 2, len(self) - 1]
        lines = (f"{index + 1:>6}  {self[index]!r}" for index in shown)
        return "\n".join([f"Forecast of {len(self):,} steps", *lines])
