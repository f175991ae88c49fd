"""The settings of `driftline forecast`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from driftline._checks import real_number, whole_number
from driftline.features.lags import MAX_LAG
from driftline.forecasting.member import MAX_SEASONS
from driftline.models.forecaster import MAX_HORIZON, Forecaster
from driftline.numerics.arrays import Floats
from driftline.streams.clock import Span
from driftline.streams.model_job import ModelJob, check_list

# What a series counts of its steps, in the order of its terms.
COUNTS = ("learned", "missing", "repeated", "back_filled")
# One cycle cannot be told from a trend.
CYCLES_NEEDED = 2
FEWEST_VALUES = 10
_LEAST_KEPT = 1000


@dataclass(frozen=True, kw_only=True)
class ForecastSettings(ModelJob):
    """`seasons` is None to take them from the clock, and empty for none."""

    command: ClassVar[str] = "forecast"
    also_free: ClassVar[tuple[str, ...]] = ("level",)
    features_by_default: ClassVar[bool] = False
    answers_rows: ClassVar[bool] = False

    horizon: int = field(metadata={"free": True})
    seasons: tuple[float, ...] | None = None
    backtest: bool = field(default=False, metadata={"free": True})
    parts: bool = field(default=False, metadata={"free": True})
    rollup: bool = field(default=False, metadata={"free": True})
    share: bool = field(default=False, metadata={"free": True})

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("`horizon`", self.horizon, least=1, most=MAX_HORIZON)
        for season in self.seasons or ():
            real_number("`seasons`", season, least=2, most=MAX_LAG)
        check_list("`seasons`", self.seasons or (), MAX_SEASONS)
        if self.rollup and self.by is None:
            raise ValueError("`rollup` needs `by`, to name the keys that it sums over")
        if self.share and self.by is None:
            raise ValueError("`share` needs `by`, to name the series that learn from each other")
        if self.rollup and self.parts:
            raise ValueError("`parts` are those of a series' own model, which `rollup` adjusts")

    @property
    def given_step(self) -> int:
        """In microseconds; 0 if the times must tell. Without times, a row is a step."""
        if self.step is None:
            return 0 if self.time else 1
        return Span.parse("`step`", self.step).microseconds

    @property
    def part_names(self) -> tuple[str, ...]:
        if not self.parts:
            return ()
        seasons = [season_part(length) for length in self.seasons or ()]
        if self.time and self.seasons != ():
            seasons += ["monthly"] if seasons else ["daily", "weekly", "monthly", "yearly"]
        holidays = ["holidays"] if self.holidays else []
        inputs, lent = map(input_part, self.features or ()), ["shared"] * self.share
        return ("trend", *seasons, *holidays, *inputs, "other", *lent)

    @property
    def keeps_inputs(self) -> bool:
        """Whether a series' recent past is gone through again, once all rows have been read."""
        return self.rollup or self.share

    def new_model(self, seasons: tuple[float, ...]) -> Forecaster:
        return Forecaster(
            lags=self.lags or None,
            seasons=seasons,
            effort=self.effort,
            bounds=self.bounds,
            seed=self.seed,
        )

    @property
    def outputs(self) -> tuple[str, ...]:
        law = ("mean", "std", "lower", "upper", *self.quantile_names)
        return ("origin", "step", *law, *self.part_names)

    @property
    def terms(self) -> tuple[str, ...]:
        return COUNTS

    def needs(self, seasons: tuple[float, ...]) -> tuple[int, str]:
        """The fewest steps of a series that a forecast should rest on, and what asks for them."""
        season, lag = max(seasons, default=0), max(self.lags, default=0)
        demands = [
            (FEWEST_VALUES, "any forecast"),
            (self.horizon, f"`horizon={self.horizon}`"),
            (math.ceil(CYCLES_NEEDED * season), f"a season of {season:g} steps"),
            (lag + FEWEST_VALUES, f"`lags={lag}`"),
        ]
        return max(demands, key=lambda demand: demand[0])


def kept_steps(seasons: tuple[float, ...]) -> int:
    """How many of its last values a series keeps beside its model."""
    return max(_LEAST_KEPT, round(CYCLES_NEEDED * max(seasons, default=0)))


def season_lengths(given: Iterable[float]) -> tuple[float, ...]:
    """In order, and whole where they can be, so that a state's compare equal however typed."""
    lengths = sorted(float(real_number("`seasons`", each)) for each in given)
    return tuple(int(length) if length.is_integer() else length for length in lengths)


def season_part(length: float) -> str:
    return f"season_{length:.10g}"


def input_part(feature: str) -> str:
    return f"input_{feature}"


def sum_counts(sums: list[Floats]) -> dict[str, int]:
    """The `COUNTS` of several series together."""
    return {name: int(sum(each[index] for each in sums)) for index, name in enumerate(COUNTS)}
