"""A database by its URL, whose password stays out of every name and message."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote

from driftline._extras import MissingExtraError, require

_URL = re.compile(r"\s*[\w+:]{2,}://")
_EXAMPLE = "such as postgresql://user@host/plant or sqlite:///plant.db"
# Of a URL's parameters, only these are ever shown.
_PLACE_PARAMETERS = ("host", "port", "dbname", "service")
_SECRET_PARAMETER = re.compile("pass|pwd|secret|token|key|credential|connect$", re.IGNORECASE)
_CONNECT_SECONDS = 10
_LOCKED_SECONDS = 60
_LONGEST_CAUSE = 400


def sqlalchemy() -> ModuleType:
    return require("sqlalchemy", extra="sql", purpose="A database")


def is_url(text: object) -> bool:
    return isinstance(text, str) and _URL.match(text) is not None


class Database:
    """`name` is the URL without its password. `file` is the file of a SQLite database."""

    def __init__(self, url: str) -> None:
        self._url = url = _parsed(url)
        self.kind: str = url.get_backend_name()
        is_file = self.kind == "sqlite" and "uri" not in url.query
        self.file = Path(url.database or "") if is_file else None
        if is_file and url.database in (None, "", ":memory:"):
            raise ValueError("a SQLite URL names a file: sqlite:///plant.db, or sqlite:////a/b.db")
        place = {key: url.query[key] for key in _PLACE_PARAMETERS if key in url.query}
        shown = url.create(self.kind, url.username, None, url.host, url.port, url.database, place)
        self.name: str = f"sqlite:///{url.database}" if is_file else shown.render_as_string()
        self._engine: Any = None

    def __repr__(self) -> str:
        return f"Database({self.name!r})"

    @contextmanager
    def connected(self, failure: str) -> Iterator[Any]:
        """A connection that rolls back what was not committed.

        Whatever the database refuses is a ValueError of one line, which starts with `failure`.
        """
        errors = sqlalchemy().exc
        engine = self._engine = self._engine or self._new_engine()
        lead = f"cannot connect to {self.name}"
        try:
            with engine.connect() as connection:
                lead = failure
                yield connection
        except (errors.SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
            raise ValueError(f"{lead}: {self._cause(error)}") from None

    def close(self) -> None:
        if self._engine is not None:
            self._engine.dispose()

    def _new_engine(self) -> Any:
        sql, url = sqlalchemy(), self._url
        if self.kind == "sqlite":
            url = url.update_query_dict({"timeout": str(_LOCKED_SECONDS), **url.query})
        try:
            if url.get_driver_name() in ("psycopg", "psycopg2", "pymysql", "mysqldb"):
                wait = {"connect_timeout": str(_CONNECT_SECONDS)}
                url = url.update_query_dict({**wait, **url.query})
            if url.get_dialect().is_async:
                raise ValueError("its driver is asynchronous; name another, or none")
            # A connection may be dropped while a live pipe is silent.
            return sql.create_engine(url, pool_pre_ping=True)
        except sql.exc.NoSuchModuleError:
            raise ValueError(
                f"{url.drivername!r} is no database that SQLAlchemy knows; give a URL {_EXAMPLE}"
            ) from None
        except ImportError as error:
            package = '"psycopg[binary]"' if url.get_driver_name() == "psycopg" else error.name
            raise MissingExtraError(f"{self.name} needs its driver: install {package}") from None
        except (sql.exc.SQLAlchemyError, TypeError, ValueError) as error:
            raise ValueError(f"cannot connect to {self.name}: {self._cause(error)}") from None

    def _cause(self, error: Exception) -> str:
        """The driver's own first line. Later ones repeat the statement and its values."""
        cause = getattr(error, "orig", None) or error
        text = str(cause.args[0] if len(cause.args) == 1 else cause)
        for secret in sorted(self._secrets(), key=len, reverse=True):
            text = text.replace(secret, "***")
        lines = text.strip().splitlines() or [type(cause).__name__]
        return " ".join(lines[0].split())[:_LONGEST_CAUSE]

    def _secrets(self) -> set[str]:
        secrets = {self._url.password or ""}
        for key, values in self._url.normalized_query.items():
            if _SECRET_PARAMETER.search(key):
                secrets.update(values)
        return {form for secret in secrets if secret for form in (secret, quote(secret, safe=""))}


def _parsed(text: str) -> Any:
    """No message repeats a URL that was not understood, as any part of it may be the password."""
    sql = sqlalchemy()
    try:
        url = sql.make_url(text.strip())
    except (sql.exc.ArgumentError, ValueError):
        raise ValueError(f"the database's URL cannot be read; give one {_EXAMPLE}") from None
    if url.password is not None and text.count("@") > 1 + (url.username or "").count("@"):
        raise ValueError("the database's URL has a second @; in a password, write it as %40")
    # Hosting services spell it so.
    return url.set(drivername="postgresql") if url.drivername == "postgres" else url
