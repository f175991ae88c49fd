"""A fleet's SQLite database: a row of bytes for its head, and one for each series."""

import errno
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from driftline._atomic import atomic_path
from driftline.state.container import damaged
from driftline.streams.fleets.log_files import (
    connect_without_log,
    drop_foreign_log,
    drop_log,
    mark_log,
)
from driftline.streams.fleets.rows import packed, state_in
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
_LOG_PAGES = 1000  # SQLite's own length at which a commit copies the log into the file
_MOSTLY = 0.75

IN_FILE = b"@"

NamedRows = Callable[[int], tuple[int, int, list[tuple[str, int]]]]


class Database:
    def __init__(self, connection: sqlite3.Connection, name: str, path: Path | None) -> None:
        self._connection, self.name = connection, name
        self._has_ids, self._unmarked = False, path
        self.shards = None if path is None else Shards.beside(path)
        self._loans = 0
        # The series whose rows the file alone lacks. None while that may be any.
        self._only_in_log: set[int] | None = None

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
        if table == "series" and self._only_in_log is not None:
            self._only_in_log.add(number)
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
        if (path := self._unmarked) is not None:
            self._unmarked = None
            mark_log(self._connection, path)

    @contextmanager
    def lending(self) -> Iterator[None]:
        """Keep the file itself unchanged, so that other machines may read it without the log."""
        if not self._connection.in_transaction:
            self._mark_log()
            busy, logged, copied = self._connection.execute("PRAGMA wal_checkpoint").fetchone()
            self._only_in_log = None if busy or logged != copied else set()
        self._loans += 1
        try:
            yield
        finally:
            self._loans -= 1

    def lent_row(self, number: int) -> bytes:
        """A series' row, or `IN_FILE` if that is more than a pointer and a worker can read it."""
        if self._only_in_log is not None and number not in self._only_in_log:
            query = "SELECT 1 FROM series WHERE id = ? AND length(state) >= ?"
            if self._connection.execute(query, (number, POINTER_BYTES)).fetchone():
                return IN_FILE
        return self.read_row("series", number)

    def commit(self) -> None:
        if not self._loans:
            self._only_in_log = None
        self._connection.execute(f"PRAGMA wal_autocheckpoint = {0 if self._loans else _LOG_PAGES}")
        self._connection.commit()
        self.sweep()

    def shrink(self) -> None:
        """Give back the room of series that have moved to their shards."""
        query = "SELECT freelist_count, page_count FROM pragma_freelist_count, pragma_page_count"
        free, pages = self._connection.execute(query).fetchone()
        if self._unmarked is None and free > _MOSTLY * pages:
            self._connection.execute("VACUUM")

    def sweep(self) -> None:
        """Remove the files that no row points to. Nothing may be uncommitted."""
        if self.shards is not None and self.shards.folder.exists():
            query = "SELECT CAST(state AS BLOB) FROM series WHERE length(state) < ?"
            self.shards.sweep({row for (row,) in self._connection.execute(query, (POINTER_BYTES,))})


@contextmanager
def open_for_writing(path: Path | None) -> Iterator[Database]:
    """What is not committed is dropped at the end. Without a path, all of it is."""
    name = str(path or "the temporary folder")
    with _translated(name):
        if path is not None and not path.exists():
            _create(path)
        elif path is not None:
            drop_foreign_log(path)
        # SQLite's empty name is a temporary file, which not even a killed process leaves behind.
        with closing(
            sqlite3.connect(path.resolve() if path else "", check_same_thread=False)
        ) as connection:
            if path is None:
                connection.executescript(f"{_SCHEMA} PRAGMA journal_mode = OFF;")
            connection.execute("PRAGMA fullfsync = ON")  # On macOS, fsync stops short of the disk.
            # Some builds would write zeros over every model that moves.
            connection.execute("PRAGMA secure_delete = OFF")
            database = Database(connection, name, path)
            try:
                yield database
            finally:
                if path is not None:
                    with suppress(sqlite3.Error):
                        connection.rollback()
                        database.sweep()
                        database.shrink()
                connection.close()
                if path is not None:
                    drop_foreign_log(path)


@contextmanager
def open_for_reading(path: Path) -> Iterator[Database]:
    with suppress(OSError):  # The folder may be read-only.
        drop_foreign_log(path, tidies=False)
    address = f"{path.resolve().as_uri()}?{_reading_mode(path.resolve())}"
    with _translated(str(path)), closing(sqlite3.connect(address, uri=True)) as connection:
        _check_tables(connection, path)
        yield Database(connection, str(path), path)


def read_lent(path: Path, number: int, name: str) -> bytes:
    """The row of a series for which a command that is `lending` has given `IN_FILE`."""
    with _translated(name), closing(connect_without_log(path)) as connection:
        return Database(connection, name, None).read_row("series", number)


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
    drop_log(path)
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
