"""A fleet's SQLite database: a row of bytes for its head, and one for each series."""

import errno
import os
import secrets
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from driftline._atomic import atomic_path
from driftline.state.container import damaged
from driftline.streams.fleets.shards import POINTER_BYTES, Shards

_APPLICATION_ID = int.from_bytes(b"DRFT")
_TABLES = [
    f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, state BLOB NOT NULL)"
    for name in ("head", "series")
]
_SCHEMA = f"""
PRAGMA page_size = 4096;
PRAGMA application_id = {_APPLICATION_ID};
{";".join(_TABLES)};
"""
# Only a fleet whose rows have ids has this table.
_IDS = (
    "CREATE TABLE IF NOT EXISTS ids (id TEXT PRIMARY KEY, series INTEGER, row INTEGER)",
    "CREATE INDEX IF NOT EXISTS ids_by_row ON ids (series, row)",
)
_LOG_SUFFIXES = ("-wal", "-shm")
# A young series, which is its rows, shrinks to a third. A grown one's matrices hardly shrink.
_MOST_PACKED = 2**17
_ZLIB_START = b"\x78"

NamedRows = Callable[[int], tuple[int, int, list[tuple[str, int]]]]


class Database:
    def __init__(self, connection: sqlite3.Connection, name: str, path: Path | None) -> None:
        self._connection, self.name = connection, name
        self._has_ids, self._unmarked = False, path
        self.shards = None if path is None else Shards.beside(path)

    def is_empty(self) -> bool:
        query = "SELECT 1 FROM head UNION ALL SELECT 1 FROM series LIMIT 1"
        return self._connection.execute(query).fetchone() is None

    def read(self, table: str, number: int) -> bytes:
        while True:
            row = self.read_row(table, number)
            try:
                return state_in(row, self.shards, self.name)
            except ValueError:
                # A run may have saved just now, and removed the file that the row pointed to.
                if row == self.read_row(table, number):
                    raise

    def read_row(self, table: str, number: int) -> bytes:
        query = f"SELECT CAST(state AS BLOB) FROM {table} WHERE id = ?"
        row = self._connection.execute(query, (number,)).fetchone()
        if row is None or not row[0]:
            raise damaged(self.name, f"row {number} of its {table} is missing")
        return row[0]

    def write(self, table: str, number: int, data: bytes) -> None:
        self.write_row(table, number, packed(data))

    def write_row(self, table: str, number: int, row: bytes) -> None:
        self._mark_log()
        # SQLite before 3.35 needs the conflict's column named.
        update = "ON CONFLICT(id) DO UPDATE SET state = excluded.state"
        self._connection.execute(f"INSERT INTO {table} VALUES (?, ?) {update}", (number, row))

    def find_id(self, name: str) -> int | None:
        """The series of the row that has this id."""
        self._make_ids()
        row = self._connection.execute("SELECT series FROM ids WHERE id = ?", (name,)).fetchone()
        return row and row[0]

    def index_ids(self, number: int, named_rows: NamedRows) -> None:
        """Bring the index of a series' ids in step with its window."""
        self._make_ids()
        run = self._connection.execute
        (last,) = run("SELECT max(row) FROM ids WHERE series = ?", (number,)).fetchone()
        first, end, new = named_rows(0 if last is None else last)
        run("DELETE FROM ids WHERE series = ? AND row < ?", (number, first))
        run("DELETE FROM ids WHERE series = ? AND row >= ?", (number, min(end, last or 0)))
        rows = ((name, number, row) for name, row in new)
        self._connection.executemany("INSERT OR REPLACE INTO ids VALUES (?, ?, ?)", rows)

    def _make_ids(self) -> None:
        if not self._has_ids:
            self._mark_log()
            for statement in _IDS:
                self._connection.execute(statement)
            self._has_ids = True

    def _mark_log(self) -> None:
        """Before the first write, put one random number in the file and beside its log.

        SQLite would apply a killed run's log to any file of that name, a restored copy too.
        """
        if (path := self._unmarked) is not None:
            self._unmarked, number = None, secrets.randbits(31)
            _owner_of_log(path).unlink(missing_ok=True)
            self._connection.execute(f"PRAGMA user_version = {number}")
            if not self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                _owner_of_log(path).write_bytes(number.to_bytes(4))

    def commit(self) -> None:
        self._connection.commit()
        self.sweep()

    def sweep(self) -> None:
        """Remove the files that no row points to. Nothing may be uncommitted."""
        if self.shards is not None and self.shards.folder.exists():
            query = "SELECT CAST(state AS BLOB) FROM series WHERE length(state) < ?"
            self.shards.sweep({row for (row,) in self._connection.execute(query, (POINTER_BYTES,))})


def packed(data: bytes) -> bytes:
    return zlib.compress(data, 1) if len(data) <= _MOST_PACKED else data


def state_in(row: bytes, shards: Shards | None, name: str) -> bytes:
    """The state that a row of the database holds, or points to."""
    try:
        return unpacked(row if shards is None else shards.follow(row, name))
    except zlib.error as error:
        raise damaged(name, str(error)) from None


def unpacked(row: bytes) -> bytes:
    if row.startswith(_ZLIB_START):
        unpacker = zlib.decompressobj()
        row = unpacker.decompress(row, _MOST_PACKED + 1)
        if not unpacker.eof:
            raise zlib.error("its packed bytes do not end")
    return row


@contextmanager
def open_for_writing(path: Path | None) -> Iterator[Database]:
    """What is not committed is dropped at the end. Without a path, all of it is."""
    name = str(path or "the temporary folder")
    with _translated(name):
        if path is not None and not path.exists():
            _create(path)
        elif path is not None:
            _drop_foreign_log(path)
        # SQLite's empty name is a temporary file, which not even a killed process leaves behind.
        with closing(
            sqlite3.connect(path.resolve() if path else "", check_same_thread=False)
        ) as connection:
            if path is None:
                connection.executescript(f"{_SCHEMA} PRAGMA journal_mode = OFF;")
            connection.execute("PRAGMA fullfsync = ON")  # On macOS, fsync stops short of the disk.
            database = Database(connection, name, path)
            try:
                yield database
            finally:
                if path is not None:
                    with suppress(sqlite3.Error):
                        connection.rollback()
                        database.sweep()
                connection.close()
                if path is not None:
                    _drop_foreign_log(path)


@contextmanager
def open_for_reading(path: Path) -> Iterator[Database]:
    with suppress(OSError):  # The folder may be read-only.
        _drop_foreign_log(path, tidies=False)
    address = f"{path.resolve().as_uri()}?{_reading_mode(path.resolve())}"
    with _translated(str(path)), closing(sqlite3.connect(address, uri=True)) as connection:
        _check_tables(connection, path)
        yield Database(connection, str(path), path)


def _owner_of_log(path: Path) -> Path:
    return Path(f"{path.resolve()}-owner")


def _drop_foreign_log(path: Path, *, tidies: bool = True) -> None:
    """Remove a log that was written for another file. A writer also `tidies` a spent mark."""
    owner, log = _owner_of_log(path), Path(f"{path.resolve()}-wal")
    if not owner.exists():
        return
    number = owner.read_bytes()
    # Through SQLite, as closing the file in any other way would end this process's locks on it.
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as alone:
            own = alone.execute("PRAGMA user_version").fetchone()[0].to_bytes(4, signed=True)
    except sqlite3.DatabaseError:  # A kill in a checkpoint leaves a file that needs its log.
        return
    # A run that has just begun changes both numbers, and so the mark is read again.
    if len(number) == 4 and number != own and owner.read_bytes() == number:
        for suffix in _LOG_SUFFIXES:
            Path(f"{path.resolve()}{suffix}").unlink(missing_ok=True)
    if tidies and not log.exists():
        owner.unlink()


def _reading_mode(path: Path) -> str:
    """Even a reader makes log files beside the database, and only a writer can remove them."""
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        return "mode=rw"
    # Without a log, no run has the database open, and all that was saved is in the one file.
    return "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"


def _check_tables(connection: sqlite3.Connection, path: Path) -> None:
    query = "SELECT CAST(sql AS BLOB) FROM sqlite_master WHERE name IN ('head', 'series')"
    try:
        application = connection.execute("PRAGMA application_id").fetchone()[0]
        tables = {sql for (sql,) in connection.execute(query)}
    except UnicodeDecodeError:  # SQLite's complaint quotes the damaged bytes.
        raise damaged(str(path), "its list of tables cannot be read") from None
    except sqlite3.OperationalError as error:
        # Every SQLite knows these two queries, so it is the file that it does not know.
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise
        raise damaged(str(path), str(error)) from None
    if application != _APPLICATION_ID:
        raise ValueError(f"{path} is not a Driftline state file")
    if tables != {table.encode() for table in _TABLES}:
        raise damaged(str(path), "its tables are not those of a fleet")


def _create(path: Path) -> None:
    # The log of a killed run whose database was then removed must not be applied to this one.
    for suffix in (*_LOG_SUFFIXES, "-owner"):
        Path(f"{path.resolve()}{suffix}").unlink(missing_ok=True)
    with atomic_path(path) as temporary, closing(sqlite3.connect(temporary)) as connection:
        connection.executescript(f"{_SCHEMA} PRAGMA journal_mode = WAL;")


@contextmanager
def _translated(name: str) -> Iterator[None]:
    """Only what SQLite finds wrong with the file is damage, as the advice may be to remove it."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(name, str(error)) from None
        number = errno.ENOSPC if code == sqlite3.SQLITE_FULL else errno.EIO
        raise OSError(number, f"{error} (SQLite {sqlite3.sqlite_version})", name) from None
