"""Where the series live between rows, and how they reach the state file together.

One series is one state file. A fleet is an SQLite database of such states, so that a save is
one transaction which writes only the series that changed, and a key is never a file's name.
Each row has its own version, so an older fleet needs no conversion that a kill could cut short: a
series is upgraded as it is read, and is written in the present format when it next changes.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from driftline.state.checked import Saved
from driftline.state.container import (
    FLEET_MAGIC,
    read_versioned,
    reading,
    state_to_bytes,
    versioned_from_bytes,
    write_state,
)
from driftline.state.migrations.commands import upgrade_head, upgrade_series
from driftline.streams.fleets.database import (
    Database,
    NamedRows,
    open_for_reading,
    open_for_writing,
)
from driftline.streams.job import Job, Series

Tree = dict[str, Any]
Restore = Callable[[Tree], Series]

_BYTES_A_VALUE = 64
_PLAIN = {int, float, str, bool, type(None)}


class Store(Protocol):
    """Series are known by their number, which counts keys in the order of their first rows."""

    def is_resident(self, number: int) -> bool: ...

    def check_out(self, number: int) -> Series: ...

    def check_in(self, number: int, series: Series, *, changed: bool = True) -> None: ...

    def put_away(self, number: int, series: Series, *, changed: bool = True) -> None:
        """Check in a series that is not wanted again soon, and so need not stay in memory."""

    def find_id(self, name: str) -> int | None:
        """The only series that may have a row with this id."""

    def index_ids(self, number: int, named_rows: NamedRows) -> None: ...

    def save(self, head: Tree) -> None:
        """Replace the saved state, all at once, by `head` and the series as they are now."""


class SingleStore:
    def __init__(self, path: Path | None, series: Series | None) -> None:
        self._path, self._series = path, series

    def is_resident(self, number: int) -> bool:
        return True

    def check_out(self, number: int) -> Series:
        assert self._series is not None
        return self._series

    def check_in(self, number: int, series: Series, *, changed: bool = True) -> None:
        self._series = series

    put_away = check_in

    def find_id(self, name: str) -> int | None:
        return 0

    def index_ids(self, number: int, named_rows: NamedRows) -> None:
        """One series needs no index."""

    def save(self, head: Tree) -> None:
        assert self._path is not None
        rest = self._series.to_tree() if self._series is not None else {"model": None}
        model = rest.pop("model")
        write_state(self._path, {"kind": "stream", "model": model, "series": rest, **head})


class FleetStore:
    """Keeps the most recently used series in `budget` bytes of memory, and the rest on disk."""

    def __init__(self, database: Database, restore: Restore, budget: int) -> None:
        self.database, self.restore, self._room = database, restore, budget
        self._resident: OrderedDict[int, tuple[Series, int]] = OrderedDict()
        self._unsaved: set[int] = set()

    def is_resident(self, number: int) -> bool:
        return number in self._resident

    def check_out(self, number: int) -> Series:
        if number not in self._resident:
            return _restore_row(self.database, number, self.restore)
        series, size = self._resident.pop(number)
        self._room += size
        return series

    def check_in(self, number: int, series: Series, *, changed: bool = True) -> None:
        size = _bytes_held(series, set())
        self._resident[number] = series, size
        self._room -= size
        if changed:
            self._unsaved.add(number)
        while self._room < 0:
            oldest = next(iter(self._resident))
            self.put_away(oldest, self._resident[oldest][0], changed=False)
            self._room += self._resident.pop(oldest)[1]

    def put_away(self, number: int, series: Series, *, changed: bool = True) -> None:
        if changed or number in self._unsaved:
            self._write_series(number, series)

    def lent_row(self, number: int) -> bytes:
        """What a worker needs to open the series, which from now on is only on disk."""
        if number in self._resident:
            self.put_away(number, self.check_out(number), changed=False)
        return self.database.lent_row(number)

    def find_id(self, name: str) -> int | None:
        return self.database.find_id(name)

    def index_ids(self, number: int, named_rows: NamedRows) -> None:
        self.database.index_ids(number, named_rows)

    def save(self, head: Tree) -> None:
        for number in sorted(self._unsaved):
            self._write_series(number, self._resident[number][0])
        self.database.write("head", 0, state_to_bytes({"kind": "fleet", **head}))
        self.database.commit()

    def _write_series(self, number: int, series: Series) -> None:
        self.database.write("series", number, state_to_bytes(series.to_tree()))
        self._unsaved.discard(number)


@contextmanager
def open_fleet(path: Path | None, restore: Restore, budget: int) -> Iterator[FleetStore]:
    """A fleet whose unsaved changes are dropped at the end. Without a path, all of it is."""
    with open_for_writing(path) as database:
        yield FleetStore(database, restore, budget)


def read_head(path: Path) -> Tree | None:
    """A state's top level in the present format, with the `format_version` that it was saved in.

    None for a fleet that was killed before its first save.
    """
    with path.open("rb") as file:
        is_fleet = file.read(len(FLEET_MAGIC)) == FLEET_MAGIC
    if is_fleet:
        with open_for_reading(path) as database:
            if database.is_empty():
                return None
            tree, version = versioned_from_bytes(database.read("head", 0), name=str(path))
    else:
        tree, version = read_versioned(path)
    with reading(path):
        if Saved(tree)["kind"].text(["fleet"] if is_fleet else ["model", "stream"]) != "model":
            Saved(tree)["command"].text()
        return upgrade_head(tree, version) | {"format_version": version}


def read_series(path: Path, head: Tree, number: int, restore: Restore) -> Series:
    """One series of the saved state whose top level is `head`."""
    if head["kind"] == "fleet":
        with open_for_reading(path) as database:
            return _restore_row(database, number, restore)
    with reading(path):
        tree = {"model": head["model"], **head["series"]}
        return restore(upgrade_series(tree, head["format_version"]))


def _restore_row(database: Database, number: int, restore: Restore) -> Series:
    return restore_series(database.read("series", number), database.name, restore)


def restore_series(data: bytes, name: str, restore: Restore) -> Series:
    tree, version = versioned_from_bytes(data, name=name)
    with reading(name):
        return restore(upgrade_series(tree, version))


def _bytes_held(value: Any, seen: set[int]) -> int:
    """About the memory behind an object, which is far more than its saved form takes."""
    if type(value) in _PLAIN:
        return _BYTES_A_VALUE
    while isinstance(value, np.ndarray) and isinstance(value.base, np.ndarray):
        value = value.base
    if id(value) in seen or isinstance(value, Job) or callable(value):  # shared
        return 0
    seen.add(id(value))
    if hasattr(value, "nbytes"):
        return value.nbytes
    parts = value if isinstance(value, list | tuple | dict) else getattr(value, "__dict__", ())
    parts = parts.values() if isinstance(parts, dict) else parts
    return _BYTES_A_VALUE + sum([_bytes_held(part, seen) for part in parts])
