"""SQLite's write-ahead log, which must only ever be applied to the file that it was written for.

SQLite would apply a killed run's log to any file of that name, a restored copy too.
"""

import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

_LOG_SUFFIXES = ("-wal", "-shm")


def mark_log(connection: sqlite3.Connection, path: Path) -> None:
    """Before the first write, put one random number in the file and beside its log."""
    number = secrets.randbits(31)
    _owner_of_log(path).unlink(missing_ok=True)
    connection.execute(f"PRAGMA user_version = {number}")
    if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        _owner_of_log(path).write_bytes(number.to_bytes(4))


def drop_foreign_log(path: Path, *, tidies: bool = True) -> None:
    """Remove a log that was written for another file. A writer also `tidies` a spent mark."""
    owner, log = _owner_of_log(path), Path(f"{path.resolve()}-wal")
    if not owner.exists():
        return
    number = owner.read_bytes()
    try:
        with closing(connect_without_log(path)) as alone:
            own = alone.execute("PRAGMA user_version").fetchone()[0].to_bytes(4, signed=True)
    except sqlite3.DatabaseError:  # A kill in a checkpoint leaves a file that needs its log.
        return
    # A run that has just begun changes both numbers, and so the mark is read again.
    if len(number) == 4 and number != own and owner.read_bytes() == number:
        for suffix in _LOG_SUFFIXES:
            Path(f"{path.resolve()}{suffix}").unlink(missing_ok=True)
    if tidies and not log.exists():
        owner.unlink()


def drop_log(path: Path) -> None:
    """Of a killed run whose database was then removed."""
    for suffix in (*_LOG_SUFFIXES, "-owner"):
        Path(f"{path.resolve()}{suffix}").unlink(missing_ok=True)


def connect_without_log(path: Path) -> sqlite3.Connection:
    """Takes no lock, and unlike a plain `open` it ends none of this process's when it closes."""
    return sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)


def _owner_of_log(path: Path) -> Path:
    return Path(f"{path.resolve()}-owner")
