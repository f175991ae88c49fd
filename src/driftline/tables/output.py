"""Rows of results, as CSV or JSON Lines."""

import json
import math
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import IO, Any, Self

import numpy as np

from driftline._atomic import atomic_path, sync_file, sync_folder
from driftline.tables.cells.numerals import readings
from driftline.tables.limits import LONGEST_LINE

OutputColumns = Mapping[str, np.ndarray | Sequence[Any]]

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_UNWRITTEN_SUFFIXES = (".parquet", ".xlsx", ".xls", ".gz", ".bz2", ".xz", ".zip", ".feather")
# Where a spreadsheet may start a cell: at the start, or after a semicolon if it splits on those.
_FORMULA = re.compile(r"^(?=\s*[-+=@＝＋－＠])|(?<=;)(?=\s*[-+=@])")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_NEEDS_QUOTES = re.compile(r'[",;\n]')


class RowWriter:
    """Writes rows inside a `with` block. `-` is standard output.

    By default the file appears only when the block ends without an error. With `append`, rows are
    added to it as they come, after cutting it back to `length`, an earlier result of `sync`.
    """

    def __init__(
        self, path: str | Path, *, append: bool = False, length: int | None = None
    ) -> None:
        self._path = None if str(path) == "-" else Path(path)
        suffix = self._path.suffix.lower() if self._path else ""
        if suffix in _UNWRITTEN_SUFFIXES:
            raise ValueError(f"cannot write {suffix} files; end the name in .csv, .tsv or .jsonl")
        self._is_json = suffix in _JSON_SUFFIXES
        self._separator = "\t" if suffix == ".tsv" else ","
        self._append = append and self._path is not None and _is_file_or_absent(self._path)
        self._length = length
        self._names: list[str] | None = None
        self._file: IO[bytes] | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            if self._path is None:
                sys.stdout.flush()
                self._file = sys.stdout.buffer
            elif self._append:
                self._file = cleanup.enter_context(self._path.open("ab+"))
                self._check_length(self._file)
                sync_folder(self._path.resolve().parent)
            else:
                temporary = cleanup.enter_context(atomic_path(self._path))
                self._file = cleanup.enter_context(temporary.open("wb"))
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._cleanup.__exit__(kind, error, traceback)

    def write(self, columns: OutputColumns) -> None:
        """Add rows. Every call has the same columns; one without rows writes just the header."""
        if self._names is None:
            self._begin(list(columns))
        if list(columns) != self._names:
            raise ValueError("every block of output must have the same columns")
        if self._is_json:
            keys = [_json_text(name).replace("%", "%%") for name in columns]
            template = "{" + ",".join(f"{key}:%s" for key in keys) + "}"
            cells = [_render(values, _json_text, "null") for values in columns.values()]
            lines = [template % row for row in zip(*cells, strict=True)]
        else:
            cells = [_render(values, _csv_text, "") for values in columns.values()]
            lines = [self._separator.join(row) or '""' for row in zip(*cells, strict=True)]
        if lines:
            self._put("\n".join(lines) + "\n")

    def sync(self) -> int:
        """Make the rows so far outlast a crash, and give the file's length in bytes."""
        file = self._open_file()
        if not self._append:
            return 0
        self._cut_back(file)
        sync_file(file.fileno())
        return file.seek(0, os.SEEK_END)

    def _open_file(self) -> IO[bytes]:
        if self._file is None:
            raise RuntimeError("a RowWriter works inside a with block")
        return self._file

    def _put(self, text: str) -> None:
        file = self._open_file()
        try:
            file.write(text.encode("utf-8", "backslashreplace"))
            file.flush()
        except OSError as error:
            if self._path is not None:
                error.filename = str(self._path)
            raise

    def _check_length(self, file: IO[bytes]) -> None:
        size = file.seek(0, os.SEEK_END)
        if size == 0:
            self._length = None  # moved away or emptied, as when logs are rotated
        elif self._length is not None and size < self._length:
            raise ValueError(
                f"{self._path} is shorter than the last run left it ({size:,} bytes, not "
                f"{self._length:,}); restore it, or move it away to start a new one"
            )

    def _cut_back(self, file: IO[bytes]) -> None:
        """Drop what a crashed run wrote after its last checkpoint."""
        if self._length is not None:
            file.truncate(self._length)
            self._length = None

    def _begin(self, names: list[str]) -> None:
        header = "" if self._is_json else self._separator.join(map(_csv_text, names)) + "\n"
        file = self._open_file()
        if self._append and self._length != 0 and file.seek(0, os.SEEK_END):
            self._check_columns(file, names, header)
            header = ""
        if self._append:
            self._cut_back(file)
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                header = "" if file.read(1) == b"\n" else "\n"
        self._names = names
        self._put(header)

    def _check_columns(self, file: IO[bytes], names: list[str], header: str) -> None:
        file.seek(0)
        first = file.readline(LONGEST_LINE).decode("utf-8-sig", "replace")
        try:
            same = (
                list(json.loads(first)) == names
                if self._is_json
                else first.strip() == header.strip()
            )
        except (ValueError, TypeError):
            same = False
        if not same:
            raise ValueError(
                f"{self._path} has other columns than this run's, so `append` cannot add to it"
            )


def write_table(path: str | Path, columns: OutputColumns) -> None:
    with RowWriter(path) as writer:
        writer.write(columns)


def _is_file_or_absent(path: Path) -> bool:
    return path.is_file() or not path.exists()


def _render(values: np.ndarray | Sequence[Any], text: Callable[[str], str], gap: str) -> list[str]:
    """Floats take the shortest form that reads back exactly."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
        cells = list(map(repr, values.tolist()))
        for index in np.flatnonzero(~np.isfinite(values)).tolist():
            cells[index] = _render_number(values.item(index), gap)
        return cells
    items = values.tolist() if isinstance(values, np.ndarray) else values
    texts = {item: text(item) for item in set(items) if isinstance(item, str)}
    return [texts[item] if isinstance(item, str) else _render_number(item, gap) for item in items]


def _render_number(value: Any, gap: str) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        return "true" if value else "false"
    # JSON has no infinity.
    if value is None or math.isnan(value) or (gap and math.isinf(value)):
        return gap
    return repr(value)


def _json_text(text: str) -> str:
    return json.dumps(text)


def _csv_text(text: str) -> str:
    """Text that neither a terminal nor a spreadsheet will act on."""
    if not text.isprintable():
        text = _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
    if _FORMULA.search(text) and readings(text) == (None, None):
        text = _FORMULA.sub("'", text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
