"""A query's result as a table.

All of it is fetched first, in batches, into a temporary file. So the database is held for no
longer than the query takes, and one that fails at its last row has changed nothing.
"""

import errno
import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from tempfile import TemporaryFile
from typing import IO, Any
from uuid import UUID

import numpy as np

from driftline.tables.cells.typed import as_cell
from driftline.tables.databases.connection import Database, is_url
from driftline.tables.header import column_names
from driftline.tables.limits import SAMPLE_CELLS, check_width
from driftline.tables.opening import ReadOptions, Table, TableFormat
from driftline.tables.row_arrays import RowArrays, take

_BATCH_ROWS = 8192
_TYPE_NAMES = {
    bool: "boolean",
    int: "integer",
    float: "float",
    Decimal: "decimal",
    date: "date",
    time: "time",
    datetime: "timestamp",
    UUID: "uuid",
}


@dataclass(frozen=True)
class Query:
    database: Database
    sql: str = field(repr=False)


def as_source(source: Any, query: str | None) -> Any:
    """A `Query` if `source` is a URL. A file's name or a frame stays as it is."""
    if is_url(source):
        if query is None or not query.strip():
            raise ValueError(
                "a URL is read as a database: pass `query`, such as "
                "'SELECT * FROM readings ORDER BY at', or else download the file"
            )
        return Query(Database(source), query)
    if query is not None:
        raise ValueError(
            "`query` needs a database's URL in place of the table, such as "
            "postgresql://user@host/plant, or sqlite:///plant.db for a SQLite file"
        )
    return source


def query_table(
    query: Query, options: ReadOptions, saved: TableFormat | None, cleanup: ExitStack
) -> tuple[Table, dict[str, str]]:
    """The table, and the type of each column whose values all have the same one."""
    reader: Any = _Reader(query, cleanup)
    form = TableFormat("a query", saved.continued(options) if saved else options)
    return Table(query.database.name, reader, form, saved, reader.progress), reader.types


class Batches:
    """Columns that wait in a temporary file, which has no name that another could open."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._file: IO[bytes] = cleanup.enter_context(TemporaryFile())  # noqa: SIM115
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, columns: RowArrays) -> None:
        pickle.dump(columns, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def drain(self) -> Iterator[RowArrays]:
        self._file.seek(0)
        for _ in range(self._count):
            yield pickle.load(self._file)
        self._count = self._file.seek(0)
        self._file.truncate()


class _Reader:
    def __init__(self, query: Query, cleanup: ExitStack) -> None:
        self.names: dict[int, str] = {}
        self._met: dict[str, set[str]] = {}
        self._total = self._given = 0
        batches = Batches(cleanup)
        with closing(query.database):
            for columns in self._fetch(query):
                batches.add(columns)
        self.types = {name: met.pop() for name, met in self._met.items() if len(met) == 1}
        self._batches = batches.drain()
        self._rest: RowArrays | None = None

    def __call__(self, size: int) -> RowArrays | None:
        batch = self._rest or next(self._batches, None)
        if batch is None:
            return None
        count = len(next(iter(batch.values())))
        self._rest = take(batch, slice(size, None)) if count > size else None
        self._given += min(size, count)
        return take(batch, slice(size))

    def progress(self) -> float:
        return self._given / max(1, self._total)

    def _fetch(self, query: Query) -> Iterator[RowArrays]:
        database = query.database
        if database.file is not None and not database.file.exists():  # SQLite would make it.
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(database.file))
        with database.connected(f"`query` failed in {database.name}") as connection:
            if database.kind == "sqlite":
                connection.exec_driver_sql("PRAGMA query_only = ON")
            elif database.kind == "postgresql":
                connection.execution_options(postgresql_readonly=True)
            # Sent as it was typed: a colon or a per cent sign marks no parameter.
            options = {"stream_results": True, "no_parameters": True}
            with connection.exec_driver_sql(query.sql, execution_options=options) as result:
                written = list(result.keys()) if result.returns_rows else []
                if not written:
                    raise ValueError("`query` gives no columns; it should be one SELECT")
                check_width(database.name, len(written))
                self.names = column_names(written, [[0] * len(written)])
                for rows in result.partitions(min(_BATCH_ROWS, SAMPLE_CELLS // len(written))):
                    self._total += len(rows)
                    columns = zip(self.names.values(), zip(*rows, strict=True), strict=True)
                    yield {name: self._cells(name, values) for name, values in columns}

    def _cells(self, name: str, values: Sequence[Any]) -> np.ndarray:
        classes = set(map(type, values))
        present = classes - {type(None)}
        types = {_TYPE_NAMES.get(each, "text") for each in present}
        if present == {datetime} and next(filter(None, values)).tzinfo is not None:
            types = {"zoned timestamp"}
        self._met.setdefault(name, set()).update(types)
        if present == {float}:
            return np.array(values, dtype=float)
        if classes == {int} and max(map(abs, values)) < 2**63:
            return np.array(values, dtype=np.int64)
        if classes == {datetime}:
            return np.array([value.isoformat() for value in values], dtype=object)
        return np.fromiter(map(_cell, values), object, len(values))


def _cell(value: Any) -> Any:
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return int(value)  # A long id keeps its digits.
    return as_cell(value)
