"""Seeded edits of a state's index and arrays with the checksum renewed, and what comes of them."""

import hashlib
import json
import math
import random
import sqlite3
import struct
import warnings
from contextlib import closing
from dataclasses import replace

import numpy as np
from numpy.lib.format import descr_to_dtype
from saved_states import CASES, FOLDER, SavedModel, unpack
from stream_support import driftline

from driftline.streams.fleets.rows import unpacked

SUBJECTS = (
    "regressor-fast.state",
    "regressor.state",
    "bootstrap.state",
    "forecaster.state",
    "predict.state",
    "predict-untimed.state",
    "predict-bootstrap.state",
    "fleet-waiting.state",
    "forecast.state",
    "forecast-inputs.state",
)
_NUMBERS = (0, 1, -1, 7, 1000, 2**31, -(2**40), 2**53, 2**62, 2**63 - 1)
_VALUES = (*_NUMBERS, 10**30, 0.5, -1e300, None, True, "", "text", [], {}, [1], {"$array": 0})
_FLOATS = (0.0, -1.0, 1e-300, 1e300, -1e300, math.inf, math.nan)
_MORE_ROWS = 6


def originals(folder):
    """Each subject's bytes as the release wrote them, and as they are saved today."""
    found = []
    for name in SUBJECTS:
        (own := folder / name).mkdir()
        path, case = unpack(FOLDER / "format-1", name, own), CASES[name]
        found.append((name, path.read_bytes()))
        if isinstance(case, SavedModel):
            case.open(path).save(path)
        else:
            outcome = case.run(path, case.rows + 3, unfilled=case.unfilled + 3)
            assert outcome.status == 0, outcome.err
        found.append((name, path.read_bytes()))
    return found


def try_edit(originals, seed, folder):
    """Edit one state and use it. Gives "refused" or "worked", and raises on anything else."""
    name, data = originals[seed % len(originals)]
    path, case, rng = folder / name, CASES[name], random.Random(seed)
    path.write_bytes(data)
    if data.startswith(b"SQLite"):
        with closing(sqlite3.connect(path)) as database, database:
            table = rng.choice(["head", "series"])
            (row,) = database.execute(f"SELECT state FROM {table} WHERE id = 0").fetchone()
            database.execute(
                f"UPDATE {table} SET state = ? WHERE id = 0", (edited(unpacked(row), rng),)
            )
    else:
        path.write_bytes(edited(data, rng))
    before = path.read_bytes()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # of an overflow in an edited number
        outcomes = [driftline("inspect", path)]
        if isinstance(case, SavedModel):
            try:
                case.go_on(path)
            except ValueError:
                return "refused"
        else:
            ahead = case.unfilled if case.is_forecast else 0
            # A new file to append to would be marked in the state before any series is read.
            case = replace(case, appends=False)
            outcomes.append(case.run(path, case.rows + _MORE_ROWS, unfilled=ahead))
    for outcome in outcomes:
        lines = [line for line in outcome.err.splitlines() if "compiling" not in line]
        assert outcome.status == 0 or (outcome.status, len(lines)) == (2, 1), outcome.err
    assert outcomes[-1].status == 0 or path.read_bytes() == before, outcomes[-1].err
    return "refused" if outcomes[-1].status else "worked"


def edited(data, rng):
    version, length = struct.unpack_from("<IQ", data, 12)
    index, start, arrays = json.loads(data[24 : 24 + length]), 24 + length, []
    for entry in index["arrays"]:
        dtype, count = descr_to_dtype(entry["dtype"]), math.prod(entry["shape"])
        arrays.append(np.frombuffer(bytearray(data[start:][: count * dtype.itemsize]), dtype))
        start += arrays[-1].nbytes
    filled = [number for number, array in enumerate(arrays) if array.size]
    kind = rng.choice(["tree", "tree", "tree", "element", "element", "length", "entry"])
    if kind == "tree":
        tree = index["tree"]
        large = [tree[name] for name in ("model", "series") if tree.get(name)]
        _edit_json(rng.choice([tree, *large]), rng)
    elif kind == "entry":
        _edit_json(index["arrays"], rng)
    elif kind == "element":
        _edit_element(arrays[rng.choice(filled)], rng)
    else:
        number = rng.choice(filled)
        shape = index["arrays"][number]["shape"] or [1]
        shape[0] = rng.choice([0, shape[0] - 1, shape[0] + 1])
        index["arrays"][number]["shape"] = shape
        size = math.prod(shape) * arrays[number].itemsize
        arrays[number] = np.resize(arrays[number].view(np.uint8), size)
    text = json.dumps(index).encode()
    body = data[:12] + struct.pack("<IQ", version, len(text)) + text
    body += b"".join(array.tobytes() for array in arrays)
    return body + hashlib.sha256(body).digest()


def _edit_json(node, rng):
    """A walk down from the top, so that a large model does not crowd out the small parts."""
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (node[key] and isinstance(node[key], dict | list)) or rng.random() < 0.1:
            break
        node = node[key]
    if rng.random() < 0.2:
        del node[key]
    elif type(node[key]) is int and rng.random() < 0.7:
        node[key] = rng.choice([node[key] - 1, node[key] + 1, 2 * node[key], *_NUMBERS])
    else:
        node[key] = rng.choice(_VALUES)


def _edit_element(array, rng):
    while array.dtype.names:
        array = array[rng.choice([name for name in array.dtype.names if array[name].size])]
    value = np.array(rng.choice(_FLOATS if array.dtype.kind == "f" else _NUMBERS))
    with np.errstate(over="ignore"):
        array[tuple(map(rng.randrange, array.shape))] = value.astype(array.dtype)
