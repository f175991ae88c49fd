"""The settings that every command's models and outputs share."""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from driftline._checks import one_of, probability, real_number, whole_number
from driftline.features.lags import MAX_LAG, MAX_LAGS
from driftline.streams.job import Job

EFFORTS = ("fast", "default", "best")
MAX_QUANTILES = 199


@dataclass(frozen=True, kw_only=True)
class ModelJob(Job):
    lags: tuple[int, ...] = ()
    min: float | None = None
    max: float | None = None
    effort: str = "default"
    level: float = 0.9
    quantiles: tuple[float, ...] = field(default=(), metadata={"free": True})

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("`effort`", self.effort, EFFORTS)
        probability("`level`", self.level)
        for quantile in self.quantiles:
            probability("`quantiles`", quantile)
        for lag in self.lags:
            whole_number("`lags`", lag, least=1, most=MAX_LAG)
        check_list("`quantiles`", self.quantiles, MAX_QUANTILES)
        check_list("`lags`", self.lags, MAX_LAGS)
        for option, bound in (("`bounds[0]`", self.min), ("`bounds[1]`", self.max)):
            if bound is not None:
                real_number(option, bound)
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(
                f"`bounds[0]` must be below `bounds[1]`, not {self.min:g} and {self.max:g}"
            )

    @property
    def bounds(self) -> tuple[float, float]:
        return (-inf if self.min is None else self.min, inf if self.max is None else self.max)

    @cached_property
    def quantile_names(self) -> tuple[str, ...]:
        return tuple(f"q{quantile}" for quantile in self.quantiles)


def check_list(option: str, values: tuple[float | str, ...], most: int) -> None:
    if len(values) > most:
        raise ValueError(f"{option} takes at most {most} values, not {len(values):,}")
    if len(set(values)) < len(values):
        raise ValueError(f"{option} names a value twice")
