"""Series as files beside the database, which a cluster's workers read and write themselves.

A file is written once, under a new name, and counts only when the database commits a row that
points to it. So a task may run twice, or outlive its command, and harm nothing.
"""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from driftline._atomic import atomic_path, sync_folder
from driftline.state.container import damaged

SHARDS = 64
POINTER_BYTES = 64  # No state is this short.
_POINTER = re.compile(rb"@([0-9]{2}/[0-9]+-[0-9a-f]{16})")


@dataclass(frozen=True)
class Shards:
    database: Path
    _marks: set[bytes] = field(default_factory=set)

    @classmethod
    def beside(cls, state: Path) -> "Shards":
        return cls(state.resolve())

    @cached_property
    def folder(self) -> Path:
        return Path(f"{self.database}.shards")

    @contextmanager
    def inviting(self) -> Iterator[str]:
        """Make the folders, and a mark by which a worker knows that it sees these very ones."""
        for shard in range(SHARDS):
            (self.folder / f"{shard:02}").mkdir(parents=True, exist_ok=True)
        for folder in (self.folder, self.folder.parent):
            sync_folder(folder)
        mark = f"00/mark-{secrets.token_hex(8)}"
        (self.folder / mark).touch()
        self._marks.add(pointer := f"@{mark}".encode())
        try:
            yield mark
        finally:
            self._marks.remove(pointer)
            (self.folder / mark).unlink(missing_ok=True)

    def is_reached(self, mark: str) -> bool:
        return os.access(self.folder / mark, os.R_OK | os.W_OK) and os.access(
            self.database, os.R_OK
        )

    def write(self, number: int, data: bytes) -> bytes:
        """Keep the data, and give the row that points to it."""
        name = f"{number % SHARDS:02}/{number}-{secrets.token_hex(8)}"
        with atomic_path(self.folder / name) as temporary:
            temporary.write_bytes(data)
        return f"@{name}".encode()

    def follow(self, row: bytes, state_name: str) -> bytes:
        """The data that a row points to, or the row itself if it is no pointer."""
        if (pointer := _POINTER.fullmatch(row)) is None:
            return row
        path = self.folder / pointer[1].decode()
        try:
            return path.read_bytes()
        except FileNotFoundError:
            cause = f"{path} is missing; the folder {self.folder.name} belongs to it"
            raise damaged(state_name, cause) from None

    def sweep(self, pointers: set[bytes]) -> None:
        """Remove the files that none of these rows points to, and the folders that this empties."""
        kept = pointers | self._marks
        for shard in range(SHARDS):
            with suppress(OSError):  # What stays is only waste, and the next save tries again.
                folder = self.folder / f"{shard:02}"
                for path in list(folder.iterdir()):
                    if f"@{folder.name}/{path.name}".encode() not in kept:
                        path.unlink()
                folder.rmdir()
        with suppress(OSError):
            self.folder.rmdir()
