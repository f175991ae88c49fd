"""Tables from files, pipes and frames, read a block at a time. See docs/files.md."""

import io
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from driftline.tables.block import Block
from driftline.tables.format import TableFormat
from driftline.tables.header import respell_names
from driftline.tables.limits import BLOCK_CELLS, SAMPLE_CELLS, SAMPLE_ROWS
from driftline.tables.options import ReadOptions
from driftline.tables.records import RowReader
from driftline.tables.sources.compressed import COMPRESSIONS, Unpacked
from driftline.tables.sources.delimited import read_delimited
from driftline.tables.sources.frames import FrameReader, read_frame
from driftline.tables.sources.json_lines import is_json, read_json_lines
from driftline.tables.sources.lines import Lines
from driftline.tables.sources.parquet import read_parquet
from driftline.tables.sources.workbook import read_workbook
from driftline.tables.times.stamps import StampFormat

__all__ = ["Block", "ReadOptions", "Table", "TableFormat", "frame_table", "open_table"]

_CONTAINERS = {b"PAR1\x15": "Parquet", b"PK\x03\x04": "xlsx"}
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "an xls or password-protected workbook; save it as plain xlsx or CSV",
    b"\x89DRIFT": "a state file, not a table; pass it with `state`",
    b"SQLite format 3\0": (
        "a SQLite database; to read it, give its URL, as in sqlite:///plant.db, and pass `query`"
    ),
    b"ARROW1": "an Arrow or Feather file; save it as Parquet or CSV",
    b"\x89HDF": "an HDF5 or NetCDF file; save it as Parquet or CSV",
    b"\x93NUMPY": "a NumPy array; save it as Parquet or CSV",
    b"7z\xbc\xaf": "a 7-Zip archive; unpack it",
    b"Rar!\x1a": "a RAR archive; unpack it",
    b"%PDF-": "a PDF document, not a table",
    b"\x89PNG": "a picture, not a table",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; pipe it through zstdcat",
}


class Table:
    """A table whose format is settled. Its rows can be read once.

    `unended_row` is the number of a row of text that had no line end, once it has been read.
    `indexes` are the columns that pandas held as its index, which are no features unless named.
    The rows of a `reshaped` table are not its source's, and shaping may have settled its `stamps`.
    """

    indexes: tuple[str, ...] = ()
    reshaped = False
    stamps: StampFormat | None = None

    def __init__(
        self,
        name: str,
        read: RowReader | FrameReader,
        form: TableFormat,
        saved: TableFormat | None,
        progress: Callable[[], float | None],
        lines: Lines | None = None,
    ) -> None:
        if saved is not None:
            respell_names(read.names, saved.columns)
        self.name = name
        self.columns = tuple(read.names.values())
        self.format = form
        self.progress = progress
        self.live = lines is not None and lines.live
        self._read = read
        self._lines = lines
        self._rows_read = 0
        self.unended_row: int | None = None
        sample = read(self.sample_rows)
        sample = sample or {column: np.empty(0, object) for column in self.columns}
        form.decide_columns(sample, saved)
        self.sample = self._block(sample)

    def blocks(self, size: int, *, stop: Callable[[], bool] | None = None) -> Iterator[Block]:
        """All the rows, at most `size` at a time; from a live pipe, those that have arrived.

        While a live pipe is silent, `stop` is asked ten times a second whether to end.
        """
        if stop is not None and self._lines is not None:
            self._lines.stop = stop
        size = min(size, self._rows_within(BLOCK_CELLS))
        for start in range(0, len(self.sample), size):
            yield self.sample.take(slice(start, start + size))
        while data := self._read(size):
            yield self._block(data)

    @property
    def sample_rows(self) -> int:
        return min(SAMPLE_ROWS, self._rows_within(SAMPLE_CELLS))

    @property
    def ends_line(self) -> bool:
        """Whether this is a file of text, read to its end, whose last line has a line end."""
        lines = self._lines
        return lines is not None and lines.ended and not (lines.live or lines.unfinished)

    def _rows_within(self, cells: int) -> int:
        return max(1, cells // max(1, len(self.columns)))

    def _block(self, data: dict[str, np.ndarray]) -> Block:
        first = self._rows_read + 1
        self._rows_read += len(next(iter(data.values()), ()))
        if self._lines and self._lines.unfinished_was_read and "footer" not in self.format.notes:
            self.unended_row = self._rows_read
        return Block(self.name, self.format, np.arange(first, self._rows_read + 1), data)


def frame_table(
    frame: Any, options: ReadOptions | None = None, saved: TableFormat | None = None
) -> Table:
    """A table over a pandas or Polars frame."""
    name = "the frame"
    form = TableFormat("data frame", _continued(options, saved))
    return _typed_table(name, read_frame(name, frame), form, saved)


def _typed_table(
    name: str, reader: FrameReader, form: TableFormat, saved: TableFormat | None
) -> Table:
    earlier = saved.kinds if saved else {}
    typed = tuple(column for column in reader.categories if earlier.get(column) != "number")
    form.options = replace(form.options, categories=form.options.categories + typed)
    table = Table(name, reader, form, saved, reader.progress)
    table.indexes = reader.indexes
    return table


@contextmanager
def open_table(
    source: str | Path, options: ReadOptions | None = None, saved: TableFormat | None = None
) -> Iterator[Table]:
    """A table over a file, told by its contents, or over standard input if `source` is "-".

    `saved` is the format of an earlier run, whose decisions about the columns stand.
    """
    with ExitStack() as cleanup:
        if str(source) == "-":
            name, file = "standard input", _peekable(sys.stdin.buffer)
        else:
            name, file = str(source), cleanup.enter_context(Path(source).open("rb"))
        yield _open(name, file, TableFormat("text", _continued(options, saved)), saved, cleanup)


def _continued(options: ReadOptions | None, saved: TableFormat | None) -> ReadOptions:
    options = options or ReadOptions()
    return saved.continued(options) if saved else options


def _peekable(stream: Any) -> Any:
    return stream if hasattr(stream, "peek") else io.BufferedReader(io.BytesIO(stream.read()))


def _open(
    name: str, file: Any, form: TableFormat, saved: TableFormat | None, cleanup: ExitStack
) -> Table:
    start = file.peek(16)
    if refusal := _by_signature(start, _REFUSED):
        raise ValueError(f"{name} is {refusal}")
    is_pipe = _is_pipe(file)
    form.container = _by_signature(start, _CONTAINERS) or "text"
    if form.container != "text" and is_pipe:
        raise ValueError(f"{form.container} cannot be read from a pipe; pass the file's name")
    if form.container == "Parquet":
        return _typed_table(name, read_parquet(name, file), form, saved)
    size = _size(file)

    def progress() -> float | None:
        return min(1.0, file.tell() / size) if size else None

    if form.container == "xlsx":
        return Table(name, read_workbook(name, file, form, saved, cleanup), form, saved, progress)
    stream = file
    if compression := _by_signature(start, COMPRESSIONS):
        stream = Unpacked(name, file, compression)
        if not is_pipe:
            cleanup.push(stream.blame_damage)
    live = is_pipe and not compression
    lines = Lines(name, stream, encoding=form.options.encoding, live=live, notes=form.notes)
    if is_json(lines):
        form.container = "JSON Lines"
        return Table(name, read_json_lines(lines, form, saved), form, saved, progress, lines)
    return Table(name, read_delimited(lines, form, saved), form, saved, progress, lines)


def _by_signature(start: bytes, meanings: dict[bytes, str]) -> str | None:
    return next((meaning for mark, meaning in meanings.items() if start.startswith(mark)), None)


def _is_pipe(file: Any) -> bool:
    """By the kind of file, as on Windows a pipe says that it can seek."""
    try:
        return not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
    except io.UnsupportedOperation:
        return not file.seekable()


def _size(file: Any) -> int | None:
    try:
        status = os.fstat(file.fileno())
    except io.UnsupportedOperation:
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None
