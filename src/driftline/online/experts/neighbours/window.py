"""The last rows with a target, column by column in standard units, for quick passes over all."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftline.numerics.arrays import Floats, Integers, Record, Records, record_type
from driftline.numerics.jit import kernel
from driftline.numerics.vectors import clip

WINDOW_ROWS = 2048
FURTHEST = 1e7

Singles = NDArray[np.float32]
UNITS = record_type(centre=float, scale=float)


class Window(NamedTuple):
    """Row number n lies at n modulo the window's length."""

    count: Integers  # type: ignore[assignment]  # one number: the rows added so far
    units: Records  # of each column
    values: Singles  # (columns, rows)
    targets: Floats
    weights: Floats


def new_window(columns: int, rows: int = WINDOW_ROWS) -> Window:
    values = np.zeros((columns, rows), np.float32)
    rings = np.zeros(rows), np.zeros(rows)
    return Window(np.zeros(1, np.int64), np.zeros(columns, UNITS), values, *rings)


def widened_window(old: Window, columns: int) -> Window:
    new = new_window(columns, len(old.targets))
    new.units[: len(old.units)], new.values[: len(old.units)] = old.units, old.values
    return old._replace(units=new.units, values=new.values)


@kernel
def held(window: Window) -> int:
    return min(window.count[0], len(window.targets))


@kernel
def follow(window: Window, column: int, scaler: Record) -> None:
    """Convert a column to its scaler's units, if those have stepped."""
    units = window.units[column]
    if scaler.scale > 0.0 and (units.scale != scaler.scale or units.centre != scaler.centre):
        stretch = clip(units.scale / scaler.scale, 0.0, FURTHEST)
        shift = clip((units.centre - scaler.centre) / scaler.scale, -FURTHEST, FURTHEST)
        values = window.values[column]
        for at in range(held(window)):
            values[at] = clip(stretch * values[at] + shift, -FURTHEST, FURTHEST)
    units.centre, units.scale = scaler.centre, scaler.scale


@kernel
def add(window: Window, point: Floats, target: float, weight: float) -> int:
    """Returns where the row lies, for a caller who keeps more of it."""
    at = window.count[0] % len(window.targets)
    for column in range(len(point)):
        value = point[column]
        window.values[column, at] = 0.0 if math.isnan(value) else clip(value, -FURTHEST, FURTHEST)
    window.targets[at], window.weights[at] = target, weight
    window.count[0] += 1
    return at
