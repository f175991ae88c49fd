"""A name for machine code, made from everything that decides it and from nothing else.

The digest follows a function's bytecode to each kernel, constant and type that it can reach. So no
path, time stamp, comment or unrelated function changes it.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator
from enum import EnumMeta
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config, types
from numba.core.extending import _Intrinsic

_LIBRARIES = {*sys.stdlib_module_names, "numba", "llvmlite", "numpy", "scipy"}
_SETTINGS = (
    "BOUNDSCHECK",
    "DEBUGINFO_DEFAULT",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
    "USING_SVML",
)
_LOAD_CONST = dis.opmap["LOAD_CONST"]


def digest_of(
    function: Any, options: dict[str, Any], signature: tuple[Any, ...], processor: tuple[str, ...]
) -> str:
    facts = (
        _compiler_digest(),
        sys.implementation.cache_tag,
        getattr(sys, "abiflags", ""),
        [library.__version__ for library in (numba, llvmlite, np)],
        [getattr(config, name, None) for name in _SETTINGS],
        processor,
        [_describe_type(argument) for argument in signature],
        list(_Walk().compiled(function, options)),
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]


@cache
def _compiler_digest() -> list[str]:
    folder = Path(__file__).parent
    sources = [folder / f"{name}.py" for name in ("linking", "lowering", "pipeline")]
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in sources]


def _describe_type(kind: Any) -> Any:
    """Numba's name for a named tuple leaves out the names of its fields."""
    if not isinstance(kind, types.BaseTuple):
        return str(kind)
    named = getattr(kind, "instance_class", tuple)
    parts = [_describe_type(part) for part in kind]
    return named.__module__, named.__qualname__, getattr(named, "_fields", ()), parts


def _in_library(module: str | None) -> bool:
    return (module or "builtins").partition(".")[0] in _LIBRARIES


class _Walk:
    """Plain facts about values, in an order that is the same in every process."""

    def __init__(self) -> None:
        self._seen: dict[Any, int] = {}

    def compiled(self, function: Any, options: dict[str, Any]) -> Iterator[Any]:
        yield from self._value(options)
        yield from self._function(function)

    def _function(self, function: Any) -> Iterator[Any]:
        if function in self._seen:
            yield self._seen[function]
            return
        self._seen[function] = len(self._seen)
        yield function.__module__, function.__qualname__
        yield from self._code(function.__code__, function.__globals__, function.__doc__)
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        yield from self._value([function.__defaults__, function.__kwdefaults__, *cells])

    def _code(self, code: CodeType, scope: dict[str, Any], doc: str | None) -> Iterator[Any]:
        yield code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames
        yield code.co_argcount, code.co_kwonlyargcount, code.co_freevars
        for place, constant in enumerate(code.co_consts):
            if isinstance(constant, CodeType):
                yield from self._code(constant, scope, None)
            elif place or constant is not doc or bytes([_LOAD_CONST, 0]) in code.co_code:
                yield from self._value(constant)
        yield from self._names(code.co_names, scope, ())

    def _names(
        self, names: tuple[str, ...], scope: dict[str, Any], within: tuple[ModuleType, ...]
    ) -> Iterator[Any]:
        """Any of a function's names may be an attribute of any module that it names."""
        for name in filter(scope.__contains__, names):
            value = scope[name]
            yield name
            yield from self._value(value)
            if (
                isinstance(value, ModuleType)
                and value not in within
                and not _in_library(value.__name__)
            ):
                yield from self._names(names, vars(value), (*within, value))

    def _value(self, value: Any) -> Iterator[Any]:
        if isinstance(value, ModuleType):
            yield value.__name__
        elif hasattr(value, "py_func"):
            yield from self.compiled(value.py_func, value.targetoptions)
        elif isinstance(value, _Intrinsic):
            yield from self._function(value._defn)
        elif isinstance(value, np.ndarray):
            yield str(value.dtype), value.shape, value.strides, value.tobytes()
        elif isinstance(value, tuple | list | dict):
            yield from self._value(type(value))
            yield len(value)
            for item in value.items() if isinstance(value, dict) else value:
                yield from self._value(item)
        elif isinstance(value, set | frozenset):
            yield sorted(map(repr, value))
        elif isinstance(value, type | FunctionType):
            yield value.__module__, value.__qualname__
            if not _in_library(value.__module__):
                yield from self._definition(value)
        elif type(value).__repr__ is object.__repr__:  # That would be an address.
            yield from self._value(type(value))
        else:
            yield repr(value)

    def _definition(self, value: Any) -> Iterator[Any]:
        if isinstance(value, EnumMeta):
            yield repr(list(value.__members__.items()))
        elif isinstance(value, type):
            yield getattr(value, "_fields", ()), repr(getattr(value, "_field_defaults", ()))
        else:
            # A plain function may stand for an `@overload`, which is then looked for beside it.
            first_meeting = value not in self._seen
            yield from self._function(value)
            for other in list(value.__globals__.values()) if first_meeting else ():
                if isinstance(other, FunctionType) and other.__module__ == value.__module__:
                    yield from self._function(other)
