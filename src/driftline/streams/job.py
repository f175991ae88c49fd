"""What the driver asks of a command: its settings, and a worker for each series."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from driftline._checks import whole_number
from driftline.features.days import check_region
from driftline.numerics.arrays import Floats, Integers
from driftline.parallel.mapping import Mapper
from driftline.streams.clock import Span
from driftline.tables.row_arrays import RowArrays, take
from driftline.tables.times.parts import check_count

# The tie of a label that belongs to the row of its id, or else to the nearest in time.
NEAREST = -1


@dataclass(frozen=True)
class SeriesRows:
    """Rows of one series, in order.

    An instant and a tie, the number of earlier rows at that instant, identify a row for good.
    Without a time column the instants count the series' rows.
    """

    instants: Integers
    ties: Integers
    offsets: Integers
    targets: Floats
    features: RowArrays
    is_calendar: bool = False
    numbers: Integers | None = None
    """A new row's number in the output. For a row seen before, that of the last new row ahead."""
    ids: np.ndarray | None = None
    joined: Floats | None = None
    """Labels for new rows from a table of their own, which outrank the rows' `targets`.

    There is a column for each target.
    """
    about: np.ndarray | None = None
    """For a late label from such a table, the name of the target that `targets` holds."""
    offers: Floats | None = None
    """What the rest of the fleet expects of each new row."""

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Any) -> "SeriesRows":
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays, features=take(self.features, rows))


class Answer(NamedTuple):
    columns: RowArrays
    """The job's `outputs`, with one value for each new row."""
    terms: Floats
    """Rows of numbers that the driver adds, in order, to the series' sums."""
    amends: Floats | None = None
    """Likewise, for what a correction or a rewind changes in the sums of earlier runs."""
    labels: RowArrays | None = None
    """A record of each label that came, and of what became of it."""
    doubted: int = 0
    """How many of its labels are now held or refuted."""


class Series(Protocol):
    """One series' models and memory. It must pickle, and is used by one thread at a time."""

    def advance(self, seen: SeriesRows, new: SeriesRows) -> Answer:
        """Look again at rows `seen` before, which may have been filled in, then take `new` ones.

        How the rows are divided among calls must change no number.
        """

    def open_since(self) -> int | None:
        """The earliest instant of a row that the series would like to see again, if any."""

    def future_since(self) -> int | None:
        """The earliest instant of rows that a different table without times would replace."""

    def to_tree(self) -> dict[str, Any]:
        """The whole state, with the model under "model"."""


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    """The settings that all table commands share. A command adds its own, and its worker.

    Every field is a JSON value or a tuple of them, is named as its option is, and is kept in
    the state. A later run may change only those marked `metadata={"free": True}`, and those
    that its command lists as `also_free`.
    """

    command: ClassVar[str]
    also_free: ClassVar[tuple[str, ...]] = ()
    features_by_default: ClassVar[bool] = True
    answers_rows: ClassVar[bool] = True
    """If not, the output describes the series' ends, and rows after a last target may change."""

    target: str
    features: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = field(default=(), metadata={"free": True})
    time: tuple[str, ...] = ()
    time_format: str | None = field(default=None, metadata={"free": True})
    time_zone: str | None = None
    step: str | None = None
    holidays: str | None = None
    by: str | tuple[str, ...] | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        whole_number("`seed`", self.seed, most=np.iinfo(np.int64).max)
        check_count(self.time)
        for name in ("time_format", "time_zone", "step", "holidays"):
            if getattr(self, name) is not None and not self.time:
                raise ValueError(f"`{name}` needs `time`, to name the time column")
        if self.step is not None and Span.parse("`step`", self.step).microseconds <= 0:
            raise ValueError("`step` must be above 0")
        if self.holidays is not None:
            check_region(self.holidays)
        if self.by == ():
            raise ValueError("`by` names no column")

    @cached_property
    def counts_working_days(self) -> bool:
        return self.step is not None and Span.parse("`step`", self.step).working

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """The columns that tell the series apart."""
        return (self.by,) if isinstance(self.by, str) else self.by or ()

    @cached_property
    def label_columns(self) -> tuple[str, ...]:
        """The columns that are copied into the output."""
        return (*self.keys, *self.time)

    @property
    def id_column(self) -> str | None:
        return None

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,)

    @property
    def members(self) -> tuple[Self, ...]:
        """The job of each target alone."""
        return (self,)

    @property
    def weight_column(self) -> str | None:
        return None

    @property
    def has_classes(self) -> bool:
        return False

    @property
    def copied_columns(self) -> tuple[str, ...]:
        """Further columns that are copied, after all the others."""
        return ()

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and highest possible targets."""
        return -np.inf, np.inf

    def label_name(self, column: str) -> str:
        """A copied column's name in the output, where its own may be taken."""
        taken = ("row", "table_row", "wall_time", "baseline", *self.outputs)
        return f"{column}_input" if column in taken else column

    @property
    @abstractmethod
    def outputs(self) -> tuple[str, ...]:
        """The columns of the output that a series fills."""

    @property
    @abstractmethod
    def terms(self) -> tuple[str, ...]:
        """The names of the columns of `Answer.terms`."""

    @abstractmethod
    def start(self, *, resumable: bool) -> Series:
        """A new series. Unless it is `resumable`, it will never see a row twice."""

    @abstractmethod
    def restore(self, tree: dict[str, Any]) -> Series:
        """The series that `Series.to_tree` described."""

    def brief(self, series: Series, mapper: Mapper) -> None:  # noqa: B027
        """Bring up to date a series that has been in another process, with a copy of this job.

        `mapper` runs the parts of the series that do not depend on each other.
        """

    def check_table(self, *, is_calendar: bool, features: tuple[str, ...]) -> None:
        """Refuse settings that do not suit the table, once its format is known."""
        if self.holidays is not None and not is_calendar:
            raise ValueError("`holidays` needs `time` to name a column of dates")
        if self.step is not None:
            Span.parse("`step`", self.step).check_clock("`step`", is_calendar=is_calendar)
            if is_calendar and Span.parse("`step`", self.step).unit is None:
                raise ValueError(f"`step` needs a unit, as in {self.step}min or {self.step}h")

    def to_tree(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        values: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in tree.items()
        }
        return cls(**values)

    def continued(self, given: dict[str, Any], state_name: str) -> Self:
        """This saved job, under a later run's options. Those not given stay as they were."""
        free = {entry.name for entry in fields(self) if entry.metadata.get("free")}
        free |= {*self.also_free, *(() if self.time_zone else ("time_zone",))}
        for name, value in given.items():
            if name not in free and value != getattr(self, name):
                raise ValueError(
                    f"{state_name} was made with {as_keyword(name, getattr(self, name))}, not "
                    f"{as_keyword(name, value)}; use its setting, or start a new state file"
                )
        return self.from_tree({**self.to_tree(), **given})


def as_keyword(name: str, value: object) -> str:
    """A job's setting, as a message names it."""
    keyword = {"min": "bounds[0]", "max": "bounds[1]"}.get(name, name)
    if value is None or (value in ((), []) and name != "seasons"):
        return f"no `{keyword}`"
    return f"`{keyword}={value!r}`"
