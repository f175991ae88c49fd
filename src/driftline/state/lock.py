"""One process at a time on a state file."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from driftline._atomic import remove_leftovers

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

else:
    import fcntl

    def _try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


@contextmanager
def locked(path: str | Path) -> Iterator[None]:
    """Hold `path` against other processes, or raise a ValueError if one holds it already.

    The lock is the operating system's, on a file beside `path`, so it ends with the process
    however that ends.
    """
    target = Path(path).resolve()
    marker = target.with_name(f".{target.name}.lock")
    descriptor = _acquire(marker, Path(path))
    try:
        remove_leftovers(target)
        yield
    finally:
        with suppress(OSError):
            marker.unlink()
        os.close(descriptor)


def _acquire(marker: Path, path: Path) -> int:
    while True:
        try:
            descriptor = os.open(marker, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            error.filename = str(path)
            raise
        if not _try_lock(descriptor):
            os.close(descriptor)
            raise ValueError(f"{path} is in use by another process; wait for it to end")
        # The last holder may have removed the marker between our opening and locking it.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), marker.stat()):
                return descriptor
        os.close(descriptor)
