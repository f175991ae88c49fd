"""An output file that moves in step with the state, so that a crash loses and doubles no row.

The state keeps a *mark*: how long the file was at the save. The next run cuts it back to that.
"""

import hashlib
import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from driftline._atomic import sync_folder
from driftline.tables.output import RowWriter
from driftline.tables.row_arrays import RowArrays, take

Mark = dict[str, Any]

_TAIL_BYTES = 4096
_ROWS_AT_ONCE = 4096


class Delivery:
    """Without `append`, the rows of a resumable run gather in a hidden file until `publish`."""

    def __init__(
        self,
        out: str | Path,
        cleanup: ExitStack,
        *,
        append: bool,
        staging: str | None,
        saved: Mark | None,
    ) -> None:
        path = Path(out)
        is_file = str(out) != "-" and (path.is_file() or not path.exists())
        self._target = path.resolve()
        self._growing: Path | None = None
        self._is_staged = is_file and not append and staging is not None
        if self._is_staged:
            self._growing = self._staging_file(str(staging), saved)
        elif is_file and append:
            self._growing = path
        length = _saved_length(self._growing, saved) if self._growing else None
        # Until the state knows where this file stood, a crash could not be undone.
        self.needs_mark = length is None and self._growing is not None and not self._is_staged
        self._kept = length if length is not None else _size(self._growing)
        cleanup.push(self._undo_on_error)
        writer = RowWriter(self._growing or out, append=self._growing is not None, length=length)
        self._open = cleanup.enter_context(ExitStack())
        self._writer = self._open.enter_context(writer)

    def write(self, columns: RowArrays) -> None:
        count = len(next(iter(columns.values())))
        for start in range(0, max(count, 1), _ROWS_AT_ONCE):
            self._writer.write(take(columns, slice(start, start + _ROWS_AT_ONCE)))

    def mark(self) -> Mark | None:
        """Make the rows so far durable. A later error takes back only the rows after them."""
        if self._growing is None:
            return None
        length = self._writer.sync()
        self._kept = length or self._kept
        return {
            "target": str(self._target),
            "file": str(self._growing.resolve()),
            "length": length,
            "tail": _tail_digest(self._growing, length),
        }

    def publish(self) -> None:
        if self._is_staged and self._growing is not None:
            self._open.close()  # Windows renames no open file.
            with suppress(FileNotFoundError):
                shutil.copymode(self._target, self._growing)
            self._growing.replace(self._target)
            sync_folder(self._target.parent)

    def _staging_file(self, token: str, saved: Mark | None) -> Path:
        if saved is not None and saved["target"] == str(self._target) != saved["file"]:
            unfinished = Path(saved["file"])
            if unfinished.parent == self._target.parent and unfinished.exists():
                return unfinished
        fresh = self._target.with_name(f".{self._target.stem}.after-{token}{self._target.suffix}")
        fresh.unlink(missing_ok=True)
        return fresh

    def _undo_on_error(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None or self._growing is None:
            return
        with suppress(OSError):
            if self._kept is None:
                self._growing.unlink()
            elif self._growing.stat().st_size > self._kept:
                os.truncate(self._growing, self._kept)


def _size(path: Path | None) -> int | None:
    return path.stat().st_size if path is not None and path.exists() else None


def _saved_length(path: Path, saved: Mark | None) -> int | None:
    """The length to go on from, if `path` is the file that the mark describes."""
    size = _size(path)
    if saved is None or not size:
        return None
    same_place = saved["file"] == str(path.resolve())
    if size < saved["length"]:
        return saved["length"] if same_place else None  # which the writer refuses, with advice
    same_bytes = _tail_digest(path, saved["length"]) == saved["tail"]
    return saved["length"] if same_bytes and (same_place or saved["length"] > _TAIL_BYTES) else None


def _tail_digest(path: Path, length: int) -> str:
    with path.open("rb") as file:
        file.seek(max(0, length - _TAIL_BYTES))
        return hashlib.sha256(file.read(min(length, _TAIL_BYTES))).hexdigest()
