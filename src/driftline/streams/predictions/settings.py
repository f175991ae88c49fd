"""The settings of `driftline predict`, `run_table` and `Stream`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from driftline._checks import one_of, probability, whole_number
from driftline.features.calendar import DATED, MONTH, PERIODS, YEAR
from driftline.features.lags import lag_name
from driftline.models.base import OnlineRegressor
from driftline.models.bootstrap import BootstrapRegressor
from driftline.models.options import checked_input_lags
from driftline.models.regressor import Regressor
from driftline.models.trace import TRACE_COLUMNS
from driftline.streams.clock import Span
from driftline.streams.model_job import ModelJob
from driftline.streams.scores import TERMS

METHODS = ("default", "bootstrap")
MAX_WINDOW = 1_000_000


@dataclass(frozen=True, kw_only=True)
class PredictSettings(ModelJob):
    command: ClassVar[str] = "predict"
    also_free: ClassVar[tuple[str, ...]] = (
        *("level", "min", "max", "false_alarm_rate"),
        *("delay", "window", "id", "keep"),
    )

    delay: str | None = None
    calendar: bool = True
    method: str = "default"
    false_alarm_rate: float = 1e-4
    input_lags: tuple[int, ...] = ()
    window: int = 10_000
    id: str | None = None
    keep: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("`method`", self.method, METHODS)
        if self.method == "bootstrap" and self.effort != "default":
            raise ValueError("`effort` applies to the default method, not to `method='bootstrap'`")
        probability("`false_alarm_rate`", self.false_alarm_rate)
        if self.holidays is not None and not self.calendar:
            raise ValueError("`holidays` are calendar terms, which `calendar=False` leaves out")
        whole_number("`window`", self.window, least=1, most=MAX_WINDOW)
        checked_input_lags(self.input_lags)
        if self.method == "bootstrap" and self.input_lags:
            raise ValueError("`input_lags` applies to the default method")
        self._check_delay()

    def _check_delay(self) -> None:
        if self.wait is None:
            return
        if self.wait.unit in (MONTH, YEAR):
            raise ValueError("months differ in length: give `delay` in steps or in days, as in 31d")
        if self.wait.working:
            raise ValueError("give `delay` in steps, which `step='1B'` makes working days")
        if self.wait.unit is not None:
            return
        if not self.wait.amount.is_integer():
            raise ValueError(
                f"`delay` counts whole steps, or has a unit as in 1.5h, not {self.delay}"
            )
        if early := [lag for lag in self.lags if lag < self.wait.amount]:
            raise ValueError(
                f"`lags={early[0]}` is never known in time with `delay={self.delay!r}`; "
                f"use lags of {self.wait.amount:.0f} or more"
            )

    @cached_property
    def wait(self) -> Span | None:
        """The delay, or None if a target is known as soon as its row has been predicted."""
        span = None if self.delay is None else Span.parse("`delay`", self.delay)
        return span if span is not None and span.amount else None

    @property
    def limits(self) -> dict[str, Any]:
        """The model's options that do not shape what it has learned."""
        return {"bounds": (self.min, self.max), "false_alarm_rate": self.false_alarm_rate}

    def new_model(self) -> OnlineRegressor:
        if self.method == "bootstrap":
            return BootstrapRegressor(seed=self.seed, **self.limits)
        return Regressor(
            effort=self.effort, input_lags=self.input_lags, seed=self.seed, **self.limits
        )

    @property
    def id_column(self) -> str | None:
        return self.id

    @cached_property
    def copied_columns(self) -> tuple[str, ...]:
        return self.keep if self.id is None else (self.id, *self.keep)

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        return TRACE_COLUMNS + self.quantile_names

    @property
    def terms(self) -> tuple[str, ...]:
        return TERMS

    def check_table(self, *, is_calendar: bool, features: tuple[str, ...]) -> None:
        super().check_table(is_calendar=is_calendar, features=features)
        if self.wait is not None:
            self.wait.check_clock("`delay`", is_calendar=is_calendar)
        self.check_lag_names(features)

    def derives(self, feature: str) -> bool:
        """Whether this is the name of a lag or of a calendar term."""
        stem, bracket, _ = feature.rpartition("[")
        return bool(bracket) and stem in (self.target, *PERIODS, *DATED)

    def check_lag_names(self, features: tuple[str, ...]) -> None:
        for lag in self.lags:
            if (name := lag_name(self.target, lag)) in features:
                raise ValueError(f"the column {name!r} has the name of `lags={lag}`; rename it")
