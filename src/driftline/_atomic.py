"""Files that appear whole or not at all."""

import errno
import glob
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "darwin":
    import fcntl

_TOKEN_BYTES = 4
_UNSUPPORTED = (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL)


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """A temporary file, with the same suffix, that takes the place of `path` if all goes well.

    A link keeps pointing at the file, which keeps its permissions. A device or a named pipe
    cannot be replaced, so it is handed back as it is.
    """
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not path.is_file():
        yield path
        return
    target = path.resolve()
    token = os.urandom(_TOKEN_BYTES).hex()
    temporary = target.with_name(f".{target.name}.{token}.partial{target.suffix}")
    try:
        temporary.touch(exist_ok=False)
        yield temporary
        with temporary.open("rb+") as written:
            sync_file(written.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno and error.filename == str(temporary):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()
    sync_folder(target.parent)


def sync_file(descriptor: int) -> None:
    """Wait until what was written is on the disk itself."""
    if sys.platform == "darwin":
        # There fsync stops at the drive's cache; see Apple's fsync(2). Network shares have no more.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make a new name in `folder` outlast a power cut, on the file systems that allow it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)


def remove_leftovers(path: Path) -> None:
    """Remove the temporary files of killed writers. The caller holds the lock on `path`."""
    target = path.resolve()
    token = "[0-9a-f]" * (2 * _TOKEN_BYTES)
    pattern = f".{glob.escape(target.name)}.{token}.partial{glob.escape(target.suffix)}"
    for leftover in target.parent.glob(pattern):
        leftover.unlink(missing_ok=True)
