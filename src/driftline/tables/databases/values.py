"""Output columns as typed values, for a database or a frame."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from driftline.tables.cells.kinds import BOOLEANS, as_written, quoted
from driftline.tables.databases.connection import sqlalchemy


def type_of(values: np.ndarray) -> str:
    if values.dtype != object:
        return {"b": "boolean", "i": "integer", "u": "integer", "U": "text"}.get(
            values.dtype.kind, "float"
        )
    present = np.array([cell for cell in values.tolist() if not _is_missing(cell)])
    return type_of(present) if len(present) and present.dtype != object else "text"


def fitting_type(expected: str | None, values: np.ndarray) -> str:
    """The `expected` type, if the values are of it. Seconds since 1970 are forecast as dates."""
    if expected is not None:
        with suppress(ValueError):
            typed_values("", values, expected)
            return expected
    return type_of(values)


def typed_values(name: str, values: np.ndarray, type_name: str) -> list[Any]:
    """Python's values of that type, with None for what is missing."""
    cells = values.tolist()
    if values.dtype.kind in "fiu" and type_name == type_of(values):
        for index in np.flatnonzero(np.isnan(values)).tolist():
            cells[index] = None
        return cells
    read = _READERS[type_name]
    for index, cell in enumerate(cells):
        try:
            cells[index] = None if _is_missing(cell) else read(cell)
        except (ValueError, KeyError, TypeError, ArithmeticError):
            raise ValueError(
                f"the output's column {name!r} is of type {type_name}, which {quoted(cell)} is not"
            ) from None
    return cells


def sql_types() -> dict[str, Any]:
    sql = sqlalchemy()
    return {
        "boolean": sql.Boolean(),
        "integer": sql.BigInteger(),
        "float": sql.Double(),
        "decimal": sql.Numeric(),
        "date": sql.Date(),
        "time": sql.Time(),
        "timestamp": sql.DateTime(),
        "zoned timestamp": sql.DateTime(timezone=True),
        "uuid": sql.Uuid(),
        "text": sql.UnicodeText(),
    }


def declared_type(column_type: Any) -> str:
    """The name here of a column's type in SQLAlchemy."""
    if getattr(column_type, "timezone", False) and column_type.python_type is datetime:
        return "zoned timestamp"
    try:
        held = column_type.python_type
    except NotImplementedError:
        return "text"
    return next((name for name, each in sql_types().items() if each.python_type is held), "text")


def _is_missing(cell: Any) -> bool:
    return cell is None or cell != cell or cell == ""


def _text(cell: Any) -> str:
    # No database takes a lone surrogate, and PostgreSQL takes no NUL.
    return as_written(cell).replace("\0", "\\x00").encode("utf-8", "backslashreplace").decode()


def _date(cell: str) -> date:
    moment = datetime.fromisoformat(cell.strip())
    if moment.time() != time():
        raise ValueError
    return moment.date()


_READERS: dict[str, Callable[[Any], Any]] = {
    "boolean": lambda cell: bool(BOOLEANS[str(cell).strip().casefold()]),
    "integer": lambda cell: int(as_written(cell)),
    "float": float,
    "decimal": lambda cell: Decimal(str(cell)),
    "date": _date,
    "time": lambda cell: time.fromisoformat(cell.strip()),
    "timestamp": lambda cell: datetime.fromisoformat(cell.strip()),
    "zoned timestamp": lambda cell: datetime.fromisoformat(cell.strip()),
    "uuid": lambda cell: UUID(cell.strip()),
    "text": _text,
}
