"""The table of a database that takes a run's rows. Names are quoted, and values bound."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from driftline._text import listed
from driftline.tables.databases.connection import Database, is_url, sqlalchemy
from driftline.tables.databases.values import declared_type, fitting_type, sql_types, typed_values
from driftline.tables.row_arrays import RowArrays

SQLITE_SIGNATURE = b"SQLite format 3\0"
# SQLite nests at most 1,000 conditions, and SQL Server binds at most 2,100 values.
_CONDITIONS_AT_ONCE = 250


class OutTable:
    def __init__(self, database: Database, written: str) -> None:
        self.database = database
        schema, dot, table = written.partition(".")
        has_schema = bool(dot) and database.kind != "sqlite"
        self.schema = schema if has_schema else None
        self.table = table if has_schema else written
        if not self.table.strip() or self.schema == "" or not written.isprintable():
            raise ValueError(f"`out_table` takes a table's name, not {written!r}")
        self.name = f"table {written!r} of {database.name}"
        place = database.name if database.file is None else database.file.resolve()
        self.identity = f"table {written!r} of {place}"

    def check_reachable(self) -> None:
        """Fail before any work is done."""
        if (file := self.database.file) is not None and not file.exists():
            if not file.parent.is_dir():
                raise ValueError(f"{self.database.name}: the folder {file.parent} does not exist")
            return
        with closing(self.database), self.transaction(()):
            pass

    @contextmanager
    def transaction(self, names: Sequence[str]) -> Iterator["Transaction"]:
        """Changes to the columns `names`, which all hold if the block ends without an error."""
        with self.database.connected(f"cannot write to {self.name}") as connection:
            yield Transaction(self, connection, names)
            connection.commit()


def as_output(out: Any, out_table: str | None) -> Any:
    """An `OutTable` if `out` is a URL. A file's name stays as it is."""
    if is_url(out):
        if out_table is None:
            raise ValueError("`out` is a database's URL; pass `out_table` to name the table in it")
        table = OutTable(Database(out), out_table)
        table.check_reachable()
        return table
    if out_table is not None or (out is not None and _is_sqlite(Path(out))):
        raise ValueError(
            "to write to a database, pass `out_table`, and give `out` a URL such as "
            "postgresql://user@host/plant, or sqlite:///plant.db for a SQLite file"
        )
    return out


def _is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SQLITE_SIGNATURE)) == SQLITE_SIGNATURE


class Transaction:
    """A table that exists keeps its types, and may have more columns than `names`."""

    def __init__(self, out: OutTable, connection: Any, names: Sequence[str]) -> None:
        self._sql, self._out, self._connection = sqlalchemy(), out, connection
        self._keys = {name: f"c{position}" for position, name in enumerate(names)}
        self._types: dict[str, str] = {}
        self._table: Any = None
        for name in (out.table, *names):
            if len(name.encode()) > (most := connection.dialect.max_identifier_length):
                raise ValueError(f"{out.database.name} cuts names at {most} bytes: {name!r}")
        inspector = self._sql.inspect(connection)
        if out.schema is not None and not inspector.has_schema(out.schema):
            raise ValueError(f"{out.database.name} has no schema {out.schema!r}")
        self.exists: bool = inspector.has_table(out.table, out.schema)
        if self.exists:
            found = {c["name"]: c["type"] for c in inspector.get_columns(out.table, out.schema)}
            if lacking := [name for name in names if name not in found]:
                raise ValueError(
                    f"{out.name} lacks this run's columns {listed(map(repr, lacking))}; "
                    "add them to it, or name another table"
                )
            self._describe({name: self._as_stored(found[name]) for name in names})

    def create(self, types: dict[str, str], example: RowArrays, *, indexed: str | None) -> None:
        """A column that is not in `types` takes the type of its `example`."""
        self._describe({name: fitting_type(types.get(name), example[name]) for name in self._keys})
        # MySQL indexes no text of unlimited length.
        is_mysql = self._out.database.kind in ("mysql", "mariadb")
        if indexed is not None and not (is_mysql and self._types[indexed] == "text"):
            name = f"driftline_{zlib.crc32(self._out.table.encode()):08x}"
            self._sql.Index(name, self._column(indexed))
        self._table.create(self._connection)
        self.exists = True

    def greatest(self, name: str) -> Any:
        """None if there are no rows."""
        if not self.exists:
            return None
        return self._connection.scalar(self._sql.select(self._sql.func.max(self._column(name))))

    def insert(self, columns: RowArrays) -> None:
        keys = list(self._keys.values())
        rows = zip(*(self._values(name, columns) for name in self._keys), strict=True)
        if bound := [dict(zip(keys, row, strict=True)) for row in rows]:
            self._connection.execute(self._table.insert(), bound)

    def delete_all(self) -> None:
        self._connection.execute(self._table.delete())

    def delete_beyond(self, name: str, limit: int) -> None:
        self._connection.execute(self._table.delete().where(self._column(name) > limit))

    def delete_like(self, columns: RowArrays, names: Sequence[str]) -> None:
        """The rows that agree, in all of `names`, with any row of `columns`."""
        sql = self._sql
        distinct = dict.fromkeys(zip(*(self._values(name, columns) for name in names), strict=True))
        matches = [
            sql.and_(*(self._column(n) == value for n, value in zip(names, row, strict=True)))
            for row in distinct
        ]
        for start in range(0, len(matches), _CONDITIONS_AT_ONCE):
            any_match = sql.or_(*matches[start : start + _CONDITIONS_AT_ONCE])
            self._connection.execute(self._table.delete().where(any_match))

    def _as_stored(self, column_type: Any) -> str:
        """SQLite holds times as text, which is left as it was written so that joins find it."""
        name = declared_type(column_type)
        if self._out.database.kind != "sqlite" or name in ("boolean", "integer", "float"):
            return name
        return "float" if name == "decimal" else "text"

    def _describe(self, types: dict[str, str]) -> None:
        sql, out, known = self._sql, self._out, sql_types()
        self._types = {name: self._as_stored(known[each]) for name, each in types.items()}
        # The plain keys name the bound values, where a user's names might not be valid.
        columns = [
            sql.Column(name, known[self._types[name]], key=key, quote=True)
            for name, key in self._keys.items()
        ]
        self._table = sql.Table(
            out.table, sql.MetaData(), *columns, schema=out.schema, quote=True, quote_schema=True
        )

    def _column(self, name: str) -> Any:
        return self._table.c[self._keys[name]]

    def _values(self, name: str, columns: RowArrays) -> list[Any]:
        return typed_values(name, columns[name], self._types[name])
