"""An output file that moves in step with the state, so that a crash loses and doubles no row.

The state keeps a *mark*: how long the file was at the save. What a killed run wrote after it
is cut off, and comes again. Rows that a finished run delivered are never cut, even if the state is
an older copy.
"""

import hashlib
import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from driftline._atomic import sync_folder
from driftline.tables.limits import LONGEST_LINE
from driftline.tables.output import RowWriter
from driftline.tables.row_arrays import RowArrays, take

Mark = dict[str, Any]

_TAIL_BYTES = 4096
_ROWS_AT_ONCE = 4096


class Tally:
    """A file beside the state while a run appends: its mark, and the last row written since."""

    def __init__(self, state: Path, role: str) -> None:
        target = state.resolve()
        self._path = target.with_name(f".{target.name}.{role}")

    def left_after(self, mark: Mark | None) -> int | None:
        """The last row that a run wrote after this mark before it was killed, if one was."""
        with suppress(FileNotFoundError, ValueError):
            length, tail, row = self._path.read_text().split()
            if mark is not None and (int(length), tail) == (mark["length"], mark["tail"]):
                return int(row)
        return None

    def note(self, mark: Mark, row: int) -> None:
        # Of one length, and written in place, so that a kill leaves the old line or the new.
        with self._path.open("r+" if self._path.exists() else "w") as file:
            file.write(f"{mark['length']:20} {mark['tail']} {row:20}\n")

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)


class _Rewriter(RowWriter):
    """Passes over rows for as long as the file holds the very same ones from `start` on."""

    def __init__(self, path: Path, start: int) -> None:
        super().__init__(path, append=True)
        self._start: int | None = start

    def _put(self, text: str) -> None:
        lines, file = [f"{line}\n" for line in text.split("\n")[:-1]], self._open_file()
        while lines and self._start is not None:
            line = lines[0].encode("utf-8", "backslashreplace")
            file.seek(self._start)
            is_there = file.read(len(line)) == line
            self._start, lines = (self._start + len(line), lines[1:]) if is_there else (None, lines)
        super()._put("".join(lines))


class Delivery:
    """Without `append`, the rows of a resumable run gather in a hidden file until `publish`."""

    def __init__(
        self,
        out: str | Path,
        cleanup: ExitStack,
        notes: list[str],
        tally: Tally | None,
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
        if saved is not None and self._growing != Path(saved["file"]):
            publish_leftover(saved, notes)
        length = _saved_length(self._growing, saved) if self._growing else None
        killed_at = tally and tally.left_after(saved)
        # Those rows stand in a file that has been moved away since, or that had another name.
        self._row = self._delivered_row = (killed_at or 0) if length is None else 0
        self._tally = None if self._is_staged else tally
        self._saved = self._latest = saved if length is not None else None
        writer = RowWriter(self._growing or out, append=self._growing is not None, length=length)
        if self._growing and length and not self._is_staged and killed_at is None:
            whole = _whole_lines(self._growing) if _size(self._growing) != length else length
            if whole > length:
                notes.append(
                    f"{out} goes on beyond the state, which may be an older copy; its rows are "
                    "kept, and those that come again are not added twice"
                )
                os.truncate(self._growing, whole)
                writer, length = _Rewriter(self._growing, length), whole
        # Until the state knows where this file stood, a crash could not be undone.
        self.needs_mark = length is None and self._growing is not None and not self._is_staged
        self._kept = length if length is not None else _size(self._growing)
        cleanup.push(self._undo_on_error)
        self._open = cleanup.enter_context(ExitStack())
        self._writer: RowWriter = self._open.enter_context(writer)

    def write(self, columns: RowArrays) -> None:
        if self._delivered_row and "row" in columns and "event" not in columns:
            columns = take(columns, columns["row"] > self._delivered_row)
        count = len(next(iter(columns.values())))
        self._note()
        for start in range(0, max(count, 1), _ROWS_AT_ONCE):
            self._writer.write(take(columns, slice(start, start + _ROWS_AT_ONCE)))
        if count and "row" in columns:
            self._row = int(columns["row"][-1])
            self._note()

    def confirm(self) -> None:
        """The state now holds the latest mark."""
        self._saved = self._latest
        self._note()

    def _note(self) -> None:
        # A file that went on beyond the state must not be cut back to the state's mark.
        if self._tally and self._saved and self._saved["length"] >= (self._kept or 0):
            self._tally.note(self._saved, self._row)

    def mark(self) -> Mark | None:
        """Make the rows so far durable. A later error takes back only the rows after them."""
        if self._growing is None:
            return None
        length = self._writer.sync()
        self._kept = length or self._kept
        self._latest = {
            "target": str(self._target),
            "file": str(self._growing.resolve()),
            "length": length,
            "tail": _tail_digest(self._growing, length),
        }
        return self._latest

    def publish(self) -> None:
        if self._tally is not None:
            self._tally.remove()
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
            if self._tally is not None and not self._delivered_row:
                self._tally.remove()


def publish_leftover(mark: Mark | None, notes: list[str]) -> None:
    """Deliver the saved rows of a killed run, whose hidden file this run does not complete."""
    if mark is None or mark["file"] == mark["target"]:
        return
    hidden, target = Path(mark["file"]), Path(mark["target"])
    is_its_own = hidden.parent == target.parent and hidden.name.startswith(f".{target.stem}.after-")
    if is_its_own and hidden.is_file() and _saved_length(hidden, mark) == mark["length"]:
        os.truncate(hidden, mark["length"])
        hidden.replace(target)
        notes.append(f"the rows that an unfinished run had saved are now in {target}")


def _whole_lines(path: Path) -> int:
    """The file's length without a last line that was cut short."""
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - LONGEST_LINE))
        return start + file.read().rfind(b"\n") + 1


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
