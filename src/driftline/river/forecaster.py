"""`Forecaster` as a river estimator."""

from collections.abc import Iterable
from typing import Any

from driftline.models.forecaster import Forecaster
from driftline.models.options import Bounds
from driftline.models.predictive import Predictive
from driftline.river.bases import time_series
from driftline.river.rows import features_of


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
        self.model.learn_one(y, features_of(x))

    def forecast(self, horizon: int, xs: Iterable[dict[Any, Any]] | None = None) -> list[float]:
        """The predictive mean of each of the next `horizon` steps."""
        return [step.mean for step in self.forecast_dist(horizon, xs)]

    def forecast_dist(
        self, horizon: int, xs: Iterable[dict[Any, Any]] | None = None
    ) -> list[Predictive]:
        """The predictive distribution of each of the next `horizon` steps."""
        return self.model.forecast_dist(
            horizon, None if xs is None else [features_of(x) for x in xs]
        )
