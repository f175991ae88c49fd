"""What shaping hands from one run to the next, inside the table's saved format."""

from dataclasses import asdict, dataclass, field
from typing import Any

from driftline.state.checked import Saved
from driftline.state.shapes import conform, fields_of, mapping, whole
from driftline.tables.cells.column_format import ColumnFormat
from driftline.tables.cells.dates import DAY
from driftline.tables.times.stamps import StampFormat


@dataclass(frozen=True)
class SeriesProgress:
    """The instants of a series' first and latest rows, and its first step not yet answered."""

    origin: int
    latest: int
    offset: int
    next_step: int


@dataclass(frozen=True)
class WaitingRow:
    """A row of a step that is still filling. It `is_recent` if the last table gave it."""

    key: str
    number: int
    instant: int
    offset: int
    is_recent: bool
    is_unended: bool
    cells: list[str]


@dataclass
class Carried:
    """`columns` are those that shaping made, and `names` those of the waiting rows' cells.

    `held` has each series' tags, with the values that they had after its last whole step.
    """

    stamps: StampFormat | None = None
    anchor: int | None = None
    columns: dict[str, ColumnFormat] = field(default_factory=dict)
    series: dict[str, SeriesProgress] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    waiting: list[WaitingRow] = field(default_factory=list)
    held: dict[str, dict[str, str]] = field(default_factory=dict)

    def to_tree(self) -> dict[str, Any]:
        return vars(self) | {
            "stamps": self.stamps and self.stamps.to_tree(),
            "columns": {name: asdict(each) for name, each in self.columns.items()},
            "series": {key: dict(vars(each)) for key, each in self.series.items()},
            "waiting": [dict(vars(row)) for row in self.waiting],
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any] | None) -> "Carried":
        if tree is None:
            return cls()
        return cls(
            tree["stamps"] and StampFormat.from_tree(tree["stamps"]),
            tree["anchor"],
            {name: ColumnFormat.from_tree(each) for name, each in tree["columns"].items()},
            {key: SeriesProgress(**each) for key, each in tree["series"].items()},
            tree["names"],
            [WaitingRow(**row) for row in tree["waiting"]],
            tree["held"],
        )


def check_carried(saved: Saved) -> None:
    offset = whole(-DAY, DAY)
    rows = fields_of(WaitingRow, number=whole(1), offset=offset)
    series = mapping(fields_of(SeriesProgress, offset=offset))
    conform(saved, fields_of(Carried, waiting=[rows], series=series))
    carried = Carried.from_tree(saved.value)
    for row in carried.waiting:
        saved["waiting"].require(row.key in carried.series, "belong to no series")
        saved["waiting"].require(len(row.cells) == len(carried.names), "do not fit their names")
