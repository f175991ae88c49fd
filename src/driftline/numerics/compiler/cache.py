"""Machine code on disk, named by its digest. A file that is not whole counts as absent."""

import hashlib
import inspect
import os
import pickle
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.misc.appdirs import AppDirs

from driftline.numerics.compiler.digest import digest_of

_SUFFIX = ".compiled"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_KEPT_UNUSED_SECONDS = 30 * 24 * 3600
_LONGEST_WAIT_SECONDS = 600

# The functions that this process compiled, and that the next will have to compile again.
unsaved: set[str] = set()


class CachedDispatcher(CPUDispatcher):
    """A compiled function whose machine code outlives the process."""

    def compile(self, signature: tuple[Any, ...]) -> Any:
        with global_compiler_lock:
            if signature in self.overloads:
                return self.overloads[signature].entry_point
            processor = self.targetctx.codegen().magic_tuple()
            digest = digest_of(self.py_func, self.targetoptions, signature, processor)
            name = f"{self.py_func.__name__}-{digest}{_SUFFIX}"
            self._cache = _CodeFile(name, cache_folders(self.py_func))
            with self._cache.reserved():
                return super().compile(signature)


def cache_folders(function: Any) -> list[Path]:
    """Where to look, in order. The search ends at the first that can be written to."""
    chosen = [Path(config.CACHE_DIR) / "driftline"] if config.CACHE_DIR else []
    beside = Path(inspect.getfile(function)).parent / "__pycache__"
    return [*chosen, beside, Path(AppDirs("driftline", appauthor=False).user_cache_dir)]


class _CodeFile(NullCache):
    """The cache of one function with one signature."""

    def __init__(self, name: str, folders: list[Path]) -> None:
        self._payload: bytes | None = None
        self._path: Path | None = None  # With no writable folder, each process compiles for itself.
        for folder in folders:
            self._payload = _read(folder / name)
            if self._payload is not None or _is_writable(folder):
                self._path = folder / name
                break

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Wait for another process that is compiling the same code, and take its result."""
        with ExitStack() as stack:
            if self._payload is None and self._path is not None:
                from filelock import FileLock  # Slow to import, and most runs compile nothing.

                # The lock only saves work, so one that cannot be had is done without.
                with suppress(OSError, NotImplementedError):
                    stack.enter_context(FileLock(f"{self._path}.lock", _LONGEST_WAIT_SECONDS))
                self._payload = _read(self._path)
            yield

    def load_overload(self, signature: Any, context: Any) -> Any:
        payload, self._payload = self._payload, None
        if payload is None:
            return None
        context.refresh()
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        unsaved.add(result.fndesc.qualname)
        # Dynamic globals are addresses, which mean nothing to another process.
        if self._path is not None and not result.library.has_dynamic_globals:
            with suppress(OSError):  # A full disk costs the next run its quick start, no more.
                _remove_unused(self._path.parent)
                _write(self._path, serialize.dumps(result._reduce()))
                unsaved.remove(result.fndesc.qualname)


def _read(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    if hashlib.sha256(payload).digest() != checksum:
        return None
    with suppress(OSError):
        os.utime(path)  # Marks it as in use.
    return payload


def _write(path: Path, payload: bytes) -> None:
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        partial.write_bytes(hashlib.sha256(payload).digest() + payload)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _remove_unused(folder: Path) -> None:
    for path in folder.glob(f"*{_SUFFIX}*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _KEPT_UNUSED_SECONDS:
                path.unlink()
