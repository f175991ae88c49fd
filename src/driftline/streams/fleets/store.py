"""Where the series live between rows, and how they reach the state file together.

One series is one state file. A fleet is an SQLite database of such states, so that a save is
one transaction which writes only the series that changed, and a key is never a file's name.
"""

import errno
import sqlite3
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from driftline._atomic import atomic_path
from driftline.state.container import (
    FLEET_MAGIC,
    read_state,
    state_from_bytes,
    state_to_bytes,
    write_state,
)
from driftline.streams.job import Series

Tree = dict[str, Any]

_APPLICATION_ID = int.from_bytes(b"DRFT")
_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA application_id = {_APPLICATION_ID};
CREATE TABLE head (id INTEGER PRIMARY KEY, state BLOB NOT NULL);
CREATE TABLE series (id INTEGER PRIMARY KEY, state BLOB NOT NULL);
"""
_LOG_SUFFIXES = ("-wal", "-shm")


class Store(Protocol):
    """Series are known by their number, which counts keys in the order of their first rows."""

    def is_resident(self, number: int) -> bool: ...

    def check_out(self, number: int) -> Series: ...

    def check_in(self, number: int, series: Series, *, changed: bool = True) -> None: ...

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

    def save(self, head: Tree) -> None:
        assert self._path is not None
        rest = self._series.to_tree() if self._series is not None else {"model": None}
        model = rest.pop("model")
        write_state(self._path, {"kind": "stream", "model": model, "series": rest, **head})


class FleetStore:
    """Keeps the most recently used series in `budget` bytes of memory, and the rest on disk."""

    def __init__(
        self,
        database: sqlite3.Connection,
        name: str,
        restore: Callable[[Tree], Series],
        budget: int,
    ) -> None:
        self._database, self._name, self._restore, self._room = database, name, restore, budget
        self._resident: OrderedDict[int, tuple[Series, int]] = OrderedDict()
        self._unsaved: set[int] = set()

    def is_resident(self, number: int) -> bool:
        return number in self._resident

    def check_out(self, number: int) -> Series:
        if number not in self._resident:
            return self._restore(_read_row(self._database, "series", number, self._name))
        series, size = self._resident.pop(number)
        self._room += size
        return series

    def check_in(self, number: int, series: Series, *, changed: bool = True) -> None:
        size = _array_bytes(series.to_tree())
        self._resident[number] = series, size
        self._room -= size
        if changed:
            self._unsaved.add(number)
        while self._room < 0:
            oldest = next(iter(self._resident))
            self._write_series(oldest)
            self._room += self._resident.pop(oldest)[1]

    def save(self, head: Tree) -> None:
        for number in sorted(self._unsaved):
            self._write_series(number)
        self._write("head", 0, {"kind": "fleet", **head})
        self._database.commit()

    def _write_series(self, number: int) -> None:
        if number in self._unsaved:
            self._write("series", number, self._resident[number][0].to_tree())
            self._unsaved.remove(number)

    def _write(self, table: str, number: int, tree: Tree) -> None:
        query = (
            f"INSERT INTO {table} VALUES (?, ?) ON CONFLICT DO UPDATE SET state = excluded.state"
        )
        self._database.execute(query, (number, state_to_bytes(tree)))


@contextmanager
def open_fleet(
    path: Path | None, restore: Callable[[Tree], Series], budget: int
) -> Iterator[FleetStore]:
    """A fleet whose unsaved changes are dropped at the end. Without a path, all of it is."""
    name = str(path or "the temporary folder")
    with _translated(name):
        if path is not None and not path.exists():
            _create(path)
        # SQLite's empty name is a temporary file, which not even a killed process leaves behind.
        with closing(sqlite3.connect(path.resolve() if path else "")) as database:
            if path is None:
                database.executescript(f"{_SCHEMA} PRAGMA journal_mode = OFF;")
            yield FleetStore(database, name, restore, budget)


def read_head(path: Path) -> Tree | None:
    """A state's top level, or None for a fleet that was killed before its first save."""
    with path.open("rb") as file:
        is_fleet = file.read(len(FLEET_MAGIC)) == FLEET_MAGIC
    if not is_fleet:
        return read_state(path)
    with _translated(str(path)), closing(sqlite3.connect(path.resolve())) as database:
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise ValueError(f"{path} is not a Driftline state file")
        if not database.execute("SELECT count(*) FROM head").fetchone()[0]:
            return None
        return _read_row(database, "head", 0, str(path))


def read_series(path: Path, head: Tree, number: int) -> Tree:
    """One series of the saved state whose top level is `head`."""
    if head["kind"] == "stream":
        return {"model": head["model"], **head["series"]}
    with _translated(str(path)), closing(sqlite3.connect(path.resolve())) as database:
        return _read_row(database, "series", number, str(path))


def _create(path: Path) -> None:
    # The log of a killed run whose database was then removed must not be applied to this one.
    for suffix in _LOG_SUFFIXES:
        Path(f"{path.resolve()}{suffix}").unlink(missing_ok=True)
    with atomic_path(path) as temporary, closing(sqlite3.connect(temporary)) as database:
        database.executescript(f"{_SCHEMA} PRAGMA journal_mode = WAL;")


def _read_row(database: sqlite3.Connection, table: str, number: int, name: str) -> Tree:
    row = database.execute(f"SELECT state FROM {table} WHERE id = ?", (number,)).fetchone()
    if row is None or not isinstance(row[0], bytes):
        raise sqlite3.DatabaseError("a series is missing")
    return state_from_bytes(row[0], name=name)


@contextmanager
def _translated(name: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise ValueError(
                f"{name} is damaged; restore a copy, or remove it to start afresh ({error})"
            ) from None
        number = errno.ENOSPC if code == sqlite3.SQLITE_FULL else errno.EIO
        raise OSError(number, str(error), name) from None


def _array_bytes(tree: Any) -> int:
    if isinstance(tree, dict):
        return sum(map(_array_bytes, tree.values()))
    if isinstance(tree, list | tuple):
        return sum(map(_array_bytes, tree))
    return tree.nbytes if isinstance(tree, np.ndarray) else 64
