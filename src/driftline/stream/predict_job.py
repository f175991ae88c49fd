"""The settings of `driftline predict` and `run_table`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from driftline._checks import one_of, probability, real_number, whole_number
from driftline.features.calendar import MONTH, YEAR
from driftline.features.lags import MAX_LAG, MAX_LAGS, lag_name
from driftline.stream.clock import Span
from driftline.stream.job import Job, Series
from driftline.stream.scores import TERMS

METHODS = ("default", "bootstrap")
EFFORTS = ("fast", "default", "best")
TRACE_COLUMNS = (
    "actual",
    "mean",
    "std",
    "lower",
    "upper",
    "noise",
    "drift",
    "tail",
    "alarm",
    "missing",
)
MAX_QUANTILES = 199


@dataclass(frozen=True, kw_only=True)
class PredictJob(Job):
    command: ClassVar[str] = "predict"

    lags: tuple[int, ...] = ()
    delay: str | None = None
    calendar: bool = True
    min: float | None = None
    max: float | None = None
    method: str = "default"
    effort: str = "default"
    level: float = 0.9
    quantiles: tuple[float, ...] = field(default=(), metadata={"free": True})
    false_alarm_rate: float = 1e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("--method", self.method, METHODS)
        one_of("--effort", self.effort, EFFORTS)
        if self.method == "bootstrap" and self.effort != "default":
            raise ValueError("--effort applies to the default method, not to --method bootstrap")
        probability("--level", self.level)
        probability("--false-alarm-rate", self.false_alarm_rate)
        for quantile in self.quantiles:
            probability("--quantiles", quantile)
        for lag in self.lags:
            whole_number("--lags", lag, least=1, most=MAX_LAG)
        _check_list("--quantiles", self.quantiles, MAX_QUANTILES)
        _check_list("--lags", self.lags, MAX_LAGS)
        self._check_bounds()
        self._check_delay()

    def _check_bounds(self) -> None:
        for option, bound in (("--min", self.min), ("--max", self.max)):
            if bound is not None:
                real_number(option, bound)
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(f"--min must be below --max, not {self.min:g} and {self.max:g}")

    def _check_delay(self) -> None:
        if self.wait is None:
            return
        if self.wait.unit in (MONTH, YEAR):
            raise ValueError("months differ in length: give --delay in steps or in days, as in 31d")
        if self.wait.unit is not None:
            return
        if not self.wait.amount.is_integer():
            raise ValueError(
                f"--delay counts whole steps, or has a unit as in 1.5h, not {self.delay}"
            )
        if early := [lag for lag in self.lags if lag < self.wait.amount]:
            raise ValueError(
                f"--lags {early[0]} is never known in time with --delay {self.delay}; "
                f"use lags of {self.wait.amount:.0f} or more"
            )

    @cached_property
    def wait(self) -> Span | None:
        """The delay, or None if a target is known as soon as its row has been predicted."""
        span = None if self.delay is None else Span.parse("--delay", self.delay)
        return span if span is not None and span.amount else None

    @property
    def outputs(self) -> tuple[str, ...]:
        return TRACE_COLUMNS + tuple(f"q{quantile}" for quantile in self.quantiles)

    @property
    def term_count(self) -> int:
        return len(TERMS)

    def check_table(self, *, is_calendar: bool, features: tuple[str, ...]) -> None:
        super().check_table(is_calendar=is_calendar, features=features)
        if self.wait is not None:
            self.wait.check_clock("--delay", is_calendar=is_calendar)
        for lag in self.lags:
            if (name := lag_name(self.target, lag)) in features:
                raise ValueError(f"the column {name!r} has the name of --lags {lag}; rename it")

    def start(self, *, resumable: bool) -> Series:
        from driftline.stream.predictor import Predictor

        return Predictor.start(self, resumable=resumable)

    def restore(self, tree: dict[str, Any]) -> Series:
        from driftline.stream.predictor import Predictor

        return Predictor.from_tree(self, tree)


def _check_list(option: str, values: tuple[float, ...], most: int) -> None:
    if len(values) > most:
        raise ValueError(f"{option} takes at most {most} values, not {len(values):,}")
    if len(set(values)) < len(values):
        raise ValueError(f"{option} names a value twice")
