"""The state file: a tree of JSON values and numeric arrays, with a version and a checksum.

docs/state-format.md gives the layout. Reading one runs no code from it.
"""

import hashlib
import json
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from driftline._atomic import atomic_path
from driftline.state.checked import DamagedStateError

FORMAT_VERSION = 2

# The line ends and the high byte reveal a transfer that treated the file as text.
FLEET_MAGIC = b"SQLite format 3\0"  # The state of many series is a database of states.
_MAGIC = b"\x89DRIFTLINE\r\n"
_PREAMBLE = struct.Struct(f"<{len(_MAGIC)}sIQ")
_CHECKSUM_BYTES = 32
# Every JSON scalar but a string is allotted this room, so that counters can gain digits
# without the file growing.
_SCALAR_ROOM = 32


def write_state(path: str | Path, tree: Any) -> None:
    """Replace `path` by the tree. If that fails at any point, the old file stays as it was."""
    data = state_to_bytes(tree)
    try:
        with atomic_path(path) as temporary:
            temporary.write_bytes(data)
    except OSError as error:
        error.filename = str(path)
        raise


def damaged(name: str, cause: str) -> ValueError:
    return ValueError(f"{name} is damaged; restore a copy, or remove it to start afresh ({cause})")


@contextmanager
def reading(name: str | Path) -> Iterator[None]:
    """Around whatever is built from a file's tree, so that a failure blames the file."""
    try:
        yield
    except DamagedStateError as error:
        raise damaged(str(name), str(error)) from None
    except ValueError as error:  # such as a component of a newer release
        raise ValueError(f"{name}: {error}") from None
    except (TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise damaged(str(name), f"its contents cannot be used: {error!r}") from error


def read_state(path: str | Path) -> Any:
    return read_versioned(path)[0]


def read_versioned(path: str | Path) -> tuple[Any, int]:
    """The tree as it was written, and the version of its format."""
    with Path(path).open("rb") as file:
        start = file.read(len(_MAGIC))
        if start == FLEET_MAGIC[: len(_MAGIC)]:
            raise ValueError(
                f"{path} is a database, as the state of many series is, not a single model; "
                "`driftline inspect` describes such a state"
            )
        # A large table passed by mistake is refused without being read.
        rest = file.read() if start == _MAGIC else b""
    return versioned_from_bytes(start + rest, name=str(path))


def state_to_bytes(tree: Any) -> bytes:
    packer = _Packer()
    packed = packer.pack(tree)
    index = {"arrays": [_describe(array) for array in packer.arrays], "tree": packed}
    text = _to_json(index).encode("ascii") + b" " * packer.padding
    parts = [_PREAMBLE.pack(_MAGIC, FORMAT_VERSION, len(text)), text]
    body = b"".join(parts + [array.tobytes() for array in packer.arrays])
    return body + hashlib.sha256(body).digest()


def state_from_bytes(data: bytes) -> Any:
    return versioned_from_bytes(data, name="the data")[0]


def versioned_from_bytes(data: bytes, *, name: str) -> tuple[Any, int]:
    if not data.startswith(_MAGIC):
        raise ValueError(f"{name} is {'not' if data else 'empty, not'} a Driftline state file")
    body = memoryview(data)[:-_CHECKSUM_BYTES]
    if len(body) < _PREAMBLE.size or hashlib.sha256(body).digest() != data[-_CHECKSUM_BYTES:]:
        raise damaged(name, "its checksum does not match")
    _, version, text_length = _PREAMBLE.unpack_from(body)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{name} was written by a newer Driftline (format {version}; this one reads up to "
            f"{FORMAT_VERSION}): upgrade Driftline to open it"
        )
    if version < 1:
        raise damaged(name, "it has no version")
    text_end = _PREAMBLE.size + text_length
    try:
        index = json.loads(bytes(body[_PREAMBLE.size : text_end]))
        return _unpack(index["tree"], _read_arrays(index["arrays"], body[text_end:])), version
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError, struct.error):
        raise damaged(name, "its contents break the format") from None


class _Packer:
    """Turns a tree into plain JSON values, setting its arrays aside."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.padding = 0

    def pack(self, value: Any) -> Any:
        if isinstance(value, str):
            return value
        if isinstance(value, dict):
            return {_escape(key): self.pack(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.pack(item) for item in value]
        if isinstance(value, np.ndarray):
            if not _is_numeric(value.dtype):
                raise TypeError(f"a state holds arrays of numbers, not of {value.dtype}")
            self.arrays.append(value)
            return {"$array": len(self.arrays) - 1}
        return self._pack_scalar(value.item() if isinstance(value, np.generic) else value)

    def _pack_scalar(self, value: Any) -> Any:
        if value is not None and not isinstance(value, int | float):
            raise TypeError(f"a state cannot hold a {type(value).__name__}")
        if isinstance(value, float) and not math.isfinite(value):
            value = {"$float": struct.pack(">d", value).hex()}
            written = _to_json(value)
        else:
            written = repr(value)  # as long as its JSON, and quicker
        self.padding += max(0, _SCALAR_ROOM - len(written))
        return value


def _to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _escape(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError(f"the keys of a state are text, not {key!r}")
    return f"${key}" if key.startswith("$") else key


def _is_numeric(dtype: np.dtype) -> bool:
    if dtype.base.names is None:
        return dtype.base.kind in "biufc"
    return all(_is_numeric(dtype.base[name]) for name in dtype.base.names)


def _describe(array: np.ndarray) -> dict[str, Any]:
    entry = {"dtype": dtype_to_descr(array.dtype), "shape": array.shape}
    return {**entry, "aligned": True} if array.dtype.isalignedstruct else entry


def _read_arrays(entries: list[dict[str, Any]], data: memoryview) -> list[np.ndarray]:
    arrays, start = [], 0
    for entry in entries:
        dtype = descr_to_dtype(entry["dtype"])
        if not _is_numeric(dtype):
            raise TypeError(dtype)
        if entry.get("aligned"):
            dtype = np.dtype([(name, dtype[name]) for name in dtype.names or ()], align=True)
        if min(entry["shape"], default=0) < 0:
            raise ValueError("a negative length")
        end = start + dtype.itemsize * math.prod(entry["shape"])
        arrays.append(np.frombuffer(bytearray(data[start:end]), dtype).reshape(entry["shape"]))
        start = end
    if start != len(data):
        raise ValueError("the arrays do not fill the file")
    return arrays


def _unpack(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, list):
        return [_unpack(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return arrays[value["$array"]]
    if "$float" in value:
        return struct.unpack(">d", bytes.fromhex(value["$float"]))[0]
    return {key.removeprefix("$"): _unpack(item, arrays) for key, item in value.items()}
