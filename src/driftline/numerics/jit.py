"""How Driftline compiles: small kernels, chained by a few entry points that are cached on disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from driftline.numerics.compiler.cache import CachedDispatcher
from driftline.numerics.compiler.pipeline import EntryCompiler, KernelCompiler, KernelDispatcher

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts, which would cost an atomic
# operation for each array in each call.
_OPTIONS: dict[str, Any] = {
    "nopython": True,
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
        self.targetoptions = _OPTIONS | options

    @cached_property
    def _for_kernels(self) -> Any:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        return KernelDispatcher(self.py_func, targetoptions=options, pipeline_class=KernelCompiler)

    @property
    def _numba_type_(self) -> Any:
        return numba.typeof(self._for_kernels)

    @cached_property
    def for_python(self) -> Any:
        return numba.jit(self.py_func, pipeline_class=EntryCompiler, **self.targetoptions)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.for_python(*arguments, **named)


class Entry(_Kernel):
    """A kernel that Python calls in earnest, so that its machine code is kept on disk."""

    @cached_property
    def for_python(self) -> Any:
        return CachedDispatcher(
            self.py_func, targetoptions=self.targetoptions, pipeline_class=EntryCompiler
        )


def kernel(function: Function) -> Function:
    """Compile a step of a larger computation. It cannot allocate arrays, but may return views."""
    return cast(Function, _Kernel(function))


def vector_kernel(function: Function) -> Function:
    """A kernel whose arithmetic may be reordered and fused, so that its loops vectorise."""
    return cast(Function, _Kernel(function, fastmath=_REORDER))


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return cast(Function, Entry(function))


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
