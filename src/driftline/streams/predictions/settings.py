"""The settings of `driftline predict`, `run_table` and `Stream`."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, ClassVar, Self

from driftline._checks import one_of, probability, whole_number
from driftline._text import listed
from driftline.features.calendar import DATED, MONTH, PERIODS, YEAR
from driftline.features.lags import lag_name
from driftline.models.bootstrap import BootstrapRegressor
from driftline.models.classifier import Classifier
from driftline.models.options import checked_input_lags
from driftline.models.regressor import Regressor
from driftline.models.trace import TRACE_COLUMNS
from driftline.streams.classes import CLASS_TERMS, MAX_CLASSES, with_names
from driftline.streams.clock import Span
from driftline.streams.model_job import ModelJob, check_list
from driftline.streams.scores import TERMS
from driftline.tables.row_arrays import RowArrays

METHODS = ("default", "bootstrap")
KINDS = ("number", "count", "class")
CLASS_COLUMNS = ("actual", "predicted", "probability", "set", "alarm")
MAX_TARGETS = 100
MAX_WINDOW = 1_000_000

_FOR_NUMBERS = {"lags": (), "input_lags": (), "quantiles": (), "min": None, "max": None}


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
    kind: str = "number"
    others: tuple[str, ...] = ()
    """The targets after the first. Without `other_kinds`, they are of its `kind`."""
    other_kinds: tuple[str, ...] = ()
    weight: str | None = None
    share: bool = field(default=False, metadata={"free": True})
    classes: list[str] = field(default_factory=list, compare=False)
    """No option: the names met so far, which all series share. It only grows."""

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
        object.__setattr__(self, "classes", list(self.classes))
        self._check_kind()
        self._check_share()
        if len(self.other_kinds) not in (0, len(self.others)):
            raise ValueError("give one `kind` for all the targets, or one for each")
        check_list("`target`", self.targets, MAX_TARGETS)
        self.members  # noqa: B018 (each checks its own settings)

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target, *self.others)

    @cached_property
    def members(self) -> tuple[Self, ...]:
        if not self.others:
            return (self,)
        kinds = (self.kind, *(self.other_kinds or [self.kind] * len(self.others)))
        # Beside a number, a class goes without the options that only numbers take.
        unused: dict[str, Any] = {"class": _FOR_NUMBERS} if set(kinds) != {"class"} else {}
        members = tuple(
            replace(
                self, target=target, kind=kind, others=(), other_kinds=(), **unused.get(kind, {})
            )
            for target, kind in zip(self.targets, kinds, strict=True)
        )
        for member in members:
            object.__setattr__(member, "classes", self.classes)
        return members

    def with_classes_for(self, worded: list[bool]) -> Self:
        """The job in which just these targets are classes."""
        kind, *others = ("class" if is_worded else "number" for is_worded in worded)
        return replace(self, kind=kind, other_kinds=tuple(others) if set(others) - {kind} else ())

    def continued(self, given: dict[str, Any], state_name: str) -> Self:
        asked = (given.get("target"), *given.get("others", ()))
        if "target" in given and asked != self.targets and len(asked + self.others) > 1:
            raise ValueError(
                f"{state_name} was made for the targets {listed(self.targets)}, not "
                f"{listed(asked)}; name those in that order, or start a new state file"
            )
        kinds = [member.kind for member in self.members]
        if self.others and "kind" in given:
            if [
                given["kind"],
                *given.get("other_kinds", [given["kind"]] * len(self.others)),
            ] != kinds:
                raise ValueError(
                    f"{state_name} was made with the `kind` {', '.join(kinds)}; leave it out"
                )
            given = given | {"other_kinds": self.other_kinds}
        return super().continued(given, state_name)

    def _check_kind(self) -> None:
        one_of("`kind`", self.kind, KINDS)
        if len(set(self.classes)) != len(self.classes) or len(self.classes) > MAX_CLASSES:
            raise ValueError("the classes repeat, or are too many")
        if self.method == "bootstrap" and (self.kind != "number" or self.weight is not None):
            raise ValueError("`method='bootstrap'` takes only numbers, without `weight`")
        for name, default in _FOR_NUMBERS.items():
            if self.has_classes and not self.others and getattr(self, name) != default:
                option = {"min": "bounds[0]", "max": "bounds[1]"}.get(name, name)
                raise ValueError(f"`{option}` is for numbers, but {self.target!r} is a class")

    def _check_share(self) -> None:
        if self.share and self.by is None:
            raise ValueError("`share` needs `by`, to name the series that learn from each other")
        obstacles = {
            f"`kind={self.kind!r}`": self.kind != "number",
            "`method='bootstrap'`": self.method == "bootstrap",
            "`weight`": self.weight is not None,
            "several targets": self.others,
        }
        for obstacle, is_given in obstacles.items():
            if self.share and is_given:
                raise ValueError(f"`share` is for one plain number, and cannot go with {obstacle}")

    def to_tree(self) -> dict[str, Any]:
        return super().to_tree() | {"classes": tuple(self.classes)}

    @cached_property
    def has_classes(self) -> bool:
        return self.kind == "class"

    @property
    def weight_column(self) -> str | None:
        return self.weight

    @cached_property
    def prediction_names(self) -> tuple[str, ...]:
        """What a label is set against."""
        return CLASS_COLUMNS[1:4] if self.has_classes else ("mean", "lower", "upper")

    def readable(self, columns: RowArrays) -> RowArrays:
        """Columns of the log, with names for the codes of classes."""
        return with_names(columns, self.classes) if self.has_classes else columns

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
        bounds = {} if self.has_classes else {"bounds": (self.min, self.max)}
        return bounds | {"false_alarm_rate": self.false_alarm_rate}

    def new_model(self) -> Any:
        if self.has_classes:
            return Classifier(effort=self.effort, seed=self.seed, **self.limits)
        if self.method == "bootstrap":
            return BootstrapRegressor(seed=self.seed, **self.limits)
        return Regressor(
            kind=self.kind,
            effort=self.effort,
            input_lags=self.input_lags,
            seed=self.seed,
            **self.limits,
        )

    @property
    def id_column(self) -> str | None:
        return self.id

    @cached_property
    def copied_columns(self) -> tuple[str, ...]:
        return self.keep if self.id is None else (self.id, *self.keep)

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        if self.others:
            return (
                "target",
                *dict.fromkeys(name for each in self.members for name in each.outputs),
            )
        return CLASS_COLUMNS if self.has_classes else TRACE_COLUMNS + self.quantile_names

    @cached_property
    def terms(self) -> tuple[str, ...]:
        if self.others:
            members = enumerate(self.members)
            return tuple(f"{index}:{term}" for index, each in members for term in each.terms)
        return TERMS + CLASS_TERMS if self.has_classes else TERMS

    def check_table(self, *, is_calendar: bool, features: tuple[str, ...]) -> None:
        super().check_table(is_calendar=is_calendar, features=features)
        if self.wait is not None:
            self.wait.check_clock("`delay`", is_calendar=is_calendar)
        self.check_lag_names(features)

    @cached_property
    def blank_lags(self) -> dict[str, float]:
        return {lag_name(self.target, lag): math.nan for lag in self.lags}

    def derives(self, feature: str) -> bool:
        """Whether this is the name of a lag or of a calendar term."""
        stem, bracket, _ = feature.rpartition("[")
        return bool(bracket) and stem in (self.target, *PERIODS, *DATED)

    def check_lag_names(self, features: tuple[str, ...]) -> None:
        for target, lag in product(self.targets, self.lags):
            if (name := lag_name(target, lag)) in features:
                raise ValueError(f"the column {name!r} has the name of `lags={lag}`; rename it")
