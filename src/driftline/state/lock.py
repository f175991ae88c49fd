"""One process at a time on a state file."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from driftline._atomic import remove_leftovers


@contextmanager
def locked(path: str | Path) -> Iterator[None]:
    """Hold `path` against other processes, or raise a ValueError if one holds it already.

    The lock is the operating system's, on a file beside `path`, so it ends with the process
    however that ends.
    """
    target = Path(path).resolve()
    if not target.parent.exists():  # filelock would make the folder, and so hide a typing error.
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    marker = target.with_name(f".{target.name}.lock")
    lock = FileLock(marker, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ValueError(f"{path} is in use by another process; wait for it to end") from None
    except OSError as error:
        error.filename = str(path)
        raise
    try:
        remove_leftovers(target)
        yield
    finally:
        # Removed while it is held: filelock does not accept a lock on a removed file.
        with suppress(OSError):
            marker.unlink()
        lock.release()
