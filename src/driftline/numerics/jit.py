"""How Driftline compiles: small kernels, chained by a few entry points that are cached on disk."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from driftline.numerics.linking import SelfContainedCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_SHARED_PACKAGES = ("numerics", "features")
# Kernels allocate nothing, so they need no reference counts, which would cost an atomic
# operation for each array in each call.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": False,  # Stated, or a kernel would inherit the flags of its first caller.
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
# These flags let sums be vectorised. The rest of fastmath would assume that there is no NaN.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}


class _Kernel:
    """A compiled function that gets its Python wrapper only if Python calls it.

    Most kernels are called only by others, and wrappers would double the time to compile them.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self.py_func = function
        self._options = _OPTIONS | options
        bare: dict[str, Any] = {**self._options, "no_cpython_wrapper": True}
        self._bare = numba.njit(function, **bare)
        self._numba_type_ = numba.typeof(self._bare)

    @cached_property
    def _wrapped(self) -> Any:
        return numba.njit(self.py_func, **self._options)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._wrapped(*arguments, **named)


def kernel(function: Function) -> Function:
    """Compile a step of a larger computation. It cannot allocate arrays."""
    return cast(Function, _Kernel(function))


def vector_kernel(function: Function) -> Function:
    """A kernel whose arithmetic may be reordered and fused, so that its loops vectorise."""
    return cast(Function, _Kernel(function, fastmath=_REORDER))


def inlined_kernel(function: Function) -> Function:
    """A kernel that is pasted into its caller, and that Python cannot call.

    Only so may a kernel return part of an array. It also suits glue above large kernels, as
    Numba optimises everything below a function again at each level.
    """
    return cast(Function, numba.njit(function, inline="always", **_OPTIONS))


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk.

    Numba's cache notices a change only in the function's own file. The name of the cache file
    therefore carries a digest of every kernel that the function could call.
    """
    function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
    compiled = numba.njit(function, pipeline_class=SelfContainedCompiler, **_OPTIONS)
    with suppress(RuntimeError):  # With no writable folder, each process compiles for itself.
        compiled.enable_caching()
    return cast(Function, compiled)


@cache
def _digest(package: Path) -> str:
    digest = hashlib.sha256()
    for folder in (package, *(_ROOT / name for name in _SHARED_PACKAGES)):
        for path in sorted(folder.glob("*.py")):
            source = path.read_bytes()
            if b"numerics.jit import" in source or path.name in ("jit.py", "linking.py"):
                digest.update(source)
    return digest.hexdigest()[:12]


class _FirstCompilation(event.Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self._announce = announce
        self._announced = False

    def on_start(self, event: event.Event) -> None:
        if not self._announced:
            self._announced = True
            self._announce()

    def on_end(self, event: event.Event) -> None:
        """The end of a compilation needs no announcement."""


@contextmanager
def on_first_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if anything in the block has to be compiled rather than loaded."""
    with event.install_listener("numba:compile", _FirstCompilation(announce)):
        yield
