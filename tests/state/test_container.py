import errno
import hashlib
import json
import math
import struct
from pathlib import Path

import numpy as np
import pytest

from driftline.state.container import read_state, state_from_bytes, state_to_bytes, write_state

RECORD = np.dtype([("on", "?"), ("weights", "f8", (2,)), ("count", "i4")], align=True)


def assembled(index, payload=b"", version=1):
    """A file built from docs/state-format.md alone."""
    text = json.dumps(index).encode()
    body = b"\x89DRIFTLINE\r\n" + struct.pack("<IQ", version, len(text)) + text + payload
    return body + hashlib.sha256(body).digest()


def test_json_values_come_back_exactly():
    tree = {"$array": [1, 0.1, -0.0, None, True, 2**70], "$$": {"é\n": "\ud800"}, "": -math.inf}
    assert repr(state_from_bytes(state_to_bytes(tree))) == repr(tree)
    assert math.isnan(state_from_bytes(state_to_bytes([math.nan]))[0])


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6.0).reshape(2, 3).T,
        np.array([np.nan, -np.inf], np.float32),
        np.array([True, False]),
        np.array(2**64 - 1, np.uint64),
        np.zeros((0, 3)),
        np.array([(True, (1.5, 2.5), 7)], RECORD),
    ],
    ids=lambda array: f"{array.dtype.name}{array.shape}",
)
def test_arrays_come_back_writable_with_their_type(array):
    _, back = state_from_bytes(state_to_bytes([np.ones(3, np.int8), array]))
    np.testing.assert_array_equal(back, array, strict=True)
    assert back.flags.writeable and back.flags.c_contiguous and back.flags.aligned
    assert back.dtype.isalignedstruct == array.dtype.isalignedstruct


def test_the_documented_layout_is_the_one_that_is_read():
    index = {"arrays": [{"dtype": "<f8", "shape": [2]}], "tree": {"mean": {"$array": 0}}}
    assert state_from_bytes(assembled(index, struct.pack("<2d", 1, 2)))["mean"].tolist() == [1, 2]


def test_the_size_does_not_depend_on_the_numbers():
    values = [0, 10**18, 0.5, -1.2345678901234567e-300, math.nan, None, False]
    assert len({len(state_to_bytes({"rows": value})) for value in values}) == 1


@pytest.mark.parametrize("tree", [{1: 2}, [object()], np.array(["a"]), np.array([None]), b"a"])
def test_only_numbers_and_json_are_written(tree):
    with pytest.raises(TypeError, match="state"):
        state_to_bytes(tree)


def test_every_changed_byte_and_every_cut_is_refused():
    data = state_to_bytes({"kind": "model", "mean": np.arange(3.0)})
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            with pytest.raises(ValueError, match=r"damaged|not a Driftline state"):
                state_from_bytes(damaged)


def test_a_newer_format_is_refused():
    with pytest.raises(ValueError, match=r"newer Driftline \(format 3"):
        state_from_bytes(assembled({}, version=3))


@pytest.mark.parametrize(("dtype", "shape"), [("|O", [1]), ("<f8", [10**12]), ("<f4", [1])])
def test_arrays_that_break_the_format_are_refused(dtype, shape):
    index = {"arrays": [{"dtype": dtype, "shape": shape}], "tree": {"$array": 0}}
    with pytest.raises(ValueError, match="break the format"):
        state_from_bytes(assembled(index, bytes(8)))


def test_a_full_disk_leaves_the_old_state(tmp_path, monkeypatch):
    path = tmp_path / "plant.state"
    write_state(path, {"rows": 1})

    def fill_up(self, data):
        with self.open("wb") as file:
            file.write(data[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match=r"No space.*plant\.state'"):
        write_state(path, {"rows": 2})
    assert read_state(path) == {"rows": 1}
    assert list(tmp_path.iterdir()) == [path]
