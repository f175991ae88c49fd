"""The settings of `driftline forecast`."""

import math
from dataclasses import dataclass, field
from typing import ClassVar

from driftline._checks import real_number, whole_number
from driftline.features.lags import MAX_LAG
from driftline.forecasting.networks.horizons import MAX_SEASONS
from driftline.models.forecaster import MAX_HORIZON
from driftline.numerics.arrays import Floats
from driftline.streams.model_job import ModelJob, check_list

# What a series counts of its steps, in the order of its terms.
COUNTS = ("learned", "missing", "repeated", "back_filled")
# One cycle cannot be told from a trend.
CYCLES_NEEDED = 2
FEWEST_VALUES = 10


@dataclass(frozen=True, kw_only=True)
class ForecastSettings(ModelJob):
    """`seasons` is None to take them from the clock, and empty for none."""

    command: ClassVar[str] = "forecast"
    features_by_default: ClassVar[bool] = False
    answers_rows: ClassVar[bool] = False

    horizon: int = field(metadata={"free": True})
    seasons: tuple[float, ...] | None = None
    backtest: bool = field(default=False, metadata={"free": True})

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("`horizon`", self.horizon, least=1, most=MAX_HORIZON)
        for season in self.seasons or ():
            real_number("`seasons`", season, least=2, most=MAX_LAG)
        check_list("`seasons`", self.seasons or (), MAX_SEASONS)

    @property
    def outputs(self) -> tuple[str, ...]:
        return ("origin", "step", "mean", "std", "lower", "upper", *self.quantile_names)

    @property
    def terms(self) -> tuple[str, ...]:
        return COUNTS

    def needs(self, seasons: tuple[float, ...]) -> tuple[int, str]:
        """The fewest steps of a series that a forecast may rest on, and what asks for them."""
        season, lag = max(seasons, default=0), max(self.lags, default=0)
        demands = [
            (FEWEST_VALUES, "any forecast"),
            (self.horizon, f"`horizon={self.horizon}`"),
            (math.ceil(CYCLES_NEEDED * season), f"a season of {season:g} steps"),
            (lag + FEWEST_VALUES, f"`lags={lag}`"),
        ]
        return max(demands, key=lambda demand: demand[0])


def sum_counts(sums: list[Floats]) -> dict[str, int]:
    """The `COUNTS` of several series together."""
    return {name: int(sum(each[index] for each in sums)) for index, name in enumerate(COUNTS)}
