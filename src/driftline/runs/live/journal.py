"""The events since a state's last save, in a file beside it, so that a crash loses none.

Each line is a checksum and one call's events in JSON. The first holds a token that the state holds
too, so a journal is never applied to any state but the one that it continues.
"""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from driftline._atomic import sync_file, sync_folder


def journal_path(state: Path) -> Path:
    target = state.resolve()
    return target.with_name(f"{target.name}.journal")


class Journal:
    def __init__(self, state: Path, token: str) -> None:
        self._path, self._length, self._is_synced = journal_path(state), 0, False
        self._file = self._path.open("wb", buffering=0)
        try:
            self.write(token)
            sync_folder(self._path.parent)
        except OSError:
            self._file.close()
            raise

    def write(self, entry: Any) -> None:
        """It outlasts this process at once. If it fails, none of it is kept."""
        text = json.dumps(entry, separators=(",", ":")).encode("ascii")
        line = b"%08x %b\n" % (zlib.crc32(text), text)
        try:
            written = 0
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError as error:
            with suppress(OSError):
                os.truncate(self._file.fileno(), self._length)
            self._file.seek(self._length)
            error.filename = str(self._path)
            raise
        self._length, self._is_synced = self._length + len(line), False

    def sync(self) -> None:
        """Make all that was written outlast a power cut."""
        if not self._is_synced:
            sync_file(self._file.fileno())
            self._is_synced = True

    def close(self) -> None:
        self._file.close()


def read_journal(state: Path, token: str | None) -> Iterator[Any]:
    """The entries that continue the state with this token, up to one that a crash cut short."""
    with journal_path(state).open("rb") as file:
        for number, line in enumerate(file):
            checksum, _, text = line.rstrip(b"\n").partition(b" ")
            if checksum != b"%08x" % zlib.crc32(text) or not text:
                return
            if number:
                yield json.loads(text)
            elif json.loads(text) != token:
                return
