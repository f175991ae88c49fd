"""The distributions of the steps ahead, as a list that can show itself."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from driftline._notebook import to_frame
from driftline.charts.fans import FAN_LEVELS, draw_steps, draw_steps_parts
from driftline.features.rows import Name
from driftline.forecasting.outlook import Outlook
from driftline.models.predictive import Predictive, central
from driftline.numerics.arrays import Floats


class Parts(NamedTuple):
    """What `Forecaster.parts` returns. Each array has a value for each step."""

    trend: Floats
    seasons: dict[float, Floats]  # by their length
    inputs: dict[Name, Floats]  # beyond their usual values
    other: Floats  # what is passing, and what the other members add

    def to_frame(self, backend: str = "pandas") -> Any:
        """A "pandas" or "polars" data frame, with a column for each part."""
        return to_frame({"step": np.arange(1, len(self.trend) + 1), **self._named()}, backend)

    def plot(self, figure: Any = None) -> Any:
        """Draw a panel for each part that is not all zero, and return the figure."""
        return draw_steps_parts(self._named(), figure)

    def _named(self) -> dict[str, Floats]:
        seasons = {f"season {length:g}": values for length, values in self.seasons.items()}
        inputs = {f"input {name}": values for name, values in self.inputs.items()}
        return {"trend": self.trend, **seasons, **inputs, "other": self.other}


class Steps(list[Predictive]):
    """What `Forecaster.forecast_dist` returns: a list with one `Predictive` for each step."""

    def __init__(self, outlook: Outlook, bounds: tuple[float, float], recent: Floats) -> None:
        super().__init__(Predictive(law, bounds) for law in outlook.laws.apart())
        self._outlook, self._bounds, self._recent = outlook, bounds, recent

    @cached_property
    def _moments(self) -> Floats:
        return self._outlook.laws.moments(*self._bounds)

    @property
    def means(self) -> Floats:
        """The mean of each step."""
        return self._moments[0].copy()

    @property
    def stds(self) -> Floats:
        """The standard deviation of each step."""
        return self._moments[1].copy()

    @property
    def members(self) -> dict[str, float]:
        """The weight of each member of the blend, averaged over the steps."""
        return {name: float(weights.mean()) for name, weights in self._outlook.weights.items()}

    def quantiles(self, probabilities: ArrayLike) -> Floats:
        """An array (probabilities, steps). Each probability lies strictly between 0 and 1."""
        chances = np.asarray(probabilities, float).ravel()
        if not ((chances > 0) & (chances < 1)).all():
            raise ValueError(f"probabilities must lie between 0 and 1, not {probabilities!r}")
        each = np.broadcast_to(chances, (len(self._outlook.laws[0]), len(chances)))
        return self._outlook.laws.quantiles(each).T.clip(*self._bounds)

    def to_frame(self, backend: str = "pandas", *, level: float = 0.9) -> Any:
        """A "pandas" or "polars" data frame of step, mean, std, lower and upper."""
        lower, upper = self.quantiles(central(level))
        steps = np.arange(1, len(lower) + 1)
        columns = {"step": steps, "mean": self.means, "std": self.stds}
        return to_frame(columns | {"lower": lower, "upper": upper}, backend)

    def plot(self, ax: Any = None) -> Any:
        """Draw a fan chart after the last values of the series, and return the axes."""
        ends = {level: self.quantiles(central(level)) for level in FAN_LEVELS}
        bands = {level: (lower, upper) for level, (lower, upper) in ends.items()}
        return draw_steps(self._recent, self.means, bands, ax)

    def __repr__(self) -> str:
        shown = range(len(self)) if len(self) <= 6 else [0, 1, 2, len(self) - 2, len(self) - 1]
        lines = (f"{index + 1:>6}  {self[index]!r}" for index in shown)
        return "\n".join([f"Forecast of {len(self):,} steps", *lines])
