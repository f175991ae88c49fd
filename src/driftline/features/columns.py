"""From names to columns: features that come and go, in any order, with text as categories."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from driftline.features.rows import LARGEST_VALUE, Column, Name, Rows
from driftline.numerics.arrays import Floats
from driftline.state.checked import Saved

MAX_COLUMNS = 10_000
# Compiled code cannot be interrupted, so long inputs go through it in parts.
_PART = 4096
MAX_LEVELS = 64  # A feature's later levels count as none of the first ones.


class Columns:
    """Gives each numeric feature a column, and each level of a categorical one a flag.

    Columns are added when a value first appears, those of one row in the order of their names,
    so neither the order of a dict's keys nor the size of a batch changes any number.
    """

    def __init__(self) -> None:
        self.names: list[Name] = []  # in the order given, which a bare array follows
        self.numeric: dict[Name, int] = {}
        self.levels: dict[Name, dict[str, int]] = {}
        self.positional = False
        self.width = 0

    def to_tree(self) -> dict[str, Any]:
        features = [
            [name, dict(self.levels[name]) if name in self.levels else self.numeric[name]]
            for name in self.names
        ]
        return {"features": features, "positional": self.positional, "width": self.width}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Columns":
        saved, columns = Saved(tree, "model.columns"), cls()
        columns.positional = saved["positional"].flag()
        columns.width = saved["width"].integer(0, MAX_COLUMNS)
        places: list[int] = []
        for feature in saved["features"].items():
            named, place = feature.items(2)
            name = named.value
            named.require(isinstance(name, str | int), "is no name of a feature")
            named.require(name not in columns.numeric and name not in columns.levels, "repeats")
            columns.names.append(name)
            if isinstance(place.value, dict) and place.value:
                columns.levels[name] = {key: at.integer() for key, at in place.entries().items()}
                places += columns.levels[name].values()
            else:
                columns.numeric[name] = place.integer()
                places.append(place.value)
        saved.require(sorted(places) == list(range(columns.width)), "do not fill their width")
        return columns

    def saved_names(self) -> list[str]:
        """A name for each column, in order. Unlike `labels`, no two can be the same."""
        names = {at: ascii(name) for name, at in self.numeric.items()}
        for name, levels in self.levels.items():
            names |= {at: f"{name!a}={level!a}" for level, at in levels.items()}
        return [names[at] for at in range(self.width)]

    def labels(self) -> dict[Name, int]:
        """Each column by its feature's name, or `name=level` for a flag."""
        labels: dict[Name, int] = {}
        for name in self.names:
            if name in self.numeric:
                labels[name] = self.numeric[name]
            else:
                labels.update({f"{name}={level}": at for level, at in self.levels[name].items()})
        return labels

    def encode_plain(self, x: Any, row: Floats) -> bool:
        """The quick path: fill `row` if `x` holds ordinary values of known features."""
        if type(x) is dict:
            values = [math.nan] * self.width
            for name, value in x.items():
                at = self.numeric.get(name)
                if at is not None and type(value) in _PLAIN and not abs(value) > LARGEST_VALUE:
                    values[at] = value
                elif type(value) is str and value in self.levels.get(name, ()):
                    for level, flag in self.levels[name].items():
                        values[flag] = level == value
                elif self.positional or type(name) is not str or not _is_gap(value):
                    return False
            row[:] = values
            return True
        is_array = self.positional and type(x) is np.ndarray and not self.levels
        if is_array and x.dtype.kind == "f" and x.shape == row.shape:
            row[:] = x
            return bool(abs(row).max() <= LARGEST_VALUE)
        return False

    def check(self, rows: Rows) -> Rows:
        """The rows under the names known here, or an error if they contradict what is known."""
        if rows.positional and self.names:
            if len(rows.columns) != len(self.names):
                raise ValueError(
                    f"the model has learned {len(self.names)} features, but this array has "
                    f"{len(rows.columns)}; pass a dict or a data frame to add or leave out features"
                )
            rows = Rows(rows.size, dict(zip(self.names, rows.columns.values(), strict=True)), True)
        elif self.positional and not set(rows.columns) <= set(self.names):
            raise ValueError("the model has learned from arrays without names: pass an array")
        for name, column in rows.columns.items():
            if isinstance(column, list) and name in self.numeric:
                word = next(level for level in column if level is not None)
                raise ValueError(f"feature {name!r} has been a number, but is now {word!r}")
            if name in self.levels and not isinstance(column, list) and not np.isnan(column).all():
                raise ValueError(f"feature {name!r} has been text, but is now a number")
        return rows

    def parts(
        self, rows: Rows, *, on_growth: Callable[[], None] | None
    ) -> Iterator[tuple[int, Floats]]:
        """Check all the rows, then give them as (first row, matrix), part by part.

        With `on_growth`, new features get their columns at the row where they appear, and it is
        called then. Without it they are passed over, and nothing changes.
        """
        rows = self.check(rows)
        arrivals = self._arrivals(rows) if on_growth else {}
        starts = sorted({*range(0, rows.size, _PART), *arrivals})
        for start, stop in zip(starts, [*starts[1:], rows.size], strict=False):
            if on_growth and start in arrivals:
                self._add(arrivals[start], rows)
                on_growth()
            yield start, self.encode(rows.part(start, stop))

    def _arrivals(self, rows: Rows) -> dict[int, list[tuple[Name, str | None]]]:
        """The (feature, level) pairs that need new columns, by the row at which each appears."""
        arrivals: dict[int, list[tuple[Name, str | None]]] = {}
        for name, column in rows.columns.items():
            for row, level in self._first_rows(name, column, rows.positional):
                arrivals.setdefault(row, []).append((name, level))
        width = self.width + sum(map(len, arrivals.values()))
        if width > MAX_COLUMNS:
            raise ValueError(f"{width:,} features and levels are too many: at most {MAX_COLUMNS:,}")
        return arrivals

    def _first_rows(
        self, name: Name, column: Column, positional: bool
    ) -> Iterator[tuple[int, str | None]]:
        if isinstance(column, list):
            seen: set[str | None] = set(self.levels.get(name, ()))
            for row, level in enumerate(column):
                if level is not None and level not in seen and len(seen) < MAX_LEVELS:
                    seen.add(level)
                    yield row, level
        elif name not in self.numeric and name not in self.levels:
            present = np.flatnonzero(positional | ~np.isnan(column))
            if len(present):
                yield int(present[0]), None

    def _add(self, arrivals: list[tuple[Name, str | None]], rows: Rows) -> None:
        self.positional |= rows.positional and not self.names
        self._place_names({name for name, _ in arrivals}, list(rows.columns))
        for name, level in sorted(arrivals, key=lambda arrival: _natural_order(arrival[0])):
            if level is None:
                self.numeric[name] = self.width
            else:
                self.levels.setdefault(name, {})[level] = self.width
            self.width += 1

    def _place_names(self, arriving: set[Name], given: list[Name]) -> None:
        """Put each new name ahead of the known one that follows it, as a table's columns stand."""
        known = set(self.names)
        ahead_of: dict[Name, list[Name]] = {}
        waiting: list[Name] = []
        for name in given:
            if name in known:
                ahead_of[name], waiting = waiting, []
            elif name in arriving:
                waiting.append(name)
        self.names = [name for old in self.names for name in (*ahead_of.get(old, ()), old)]
        self.names += waiting

    def encode(self, rows: Rows) -> Floats:
        """A matrix with NaN for what is missing. Features not yet added are passed over."""
        matrix = np.full((rows.size, self.width), np.nan)
        for name, column in rows.columns.items():
            if name in self.numeric:
                matrix[:, self.numeric[name]] = column
            elif name in self.levels and isinstance(column, list):
                flags = self.levels[name]
                places = np.array([-1 if v is None else flags.get(v, -2) for v in column])[:, None]
                columns = list(flags.values())
                matrix[:, columns] = np.where(places == -1, np.nan, places == columns)
        return matrix

    def count_missing(self, matrix: Floats) -> np.ndarray:
        """How many of the known features each encoded row lacks."""
        flags = (next(iter(levels.values())) for levels in self.levels.values())
        return np.isnan(matrix[:, [*self.numeric.values(), *flags]]).sum(axis=1)


_PLAIN = frozenset({float, int, bool, np.float64})


def _is_gap(value: Any) -> bool:
    return value is None or (type(value) is float and math.isnan(value))


def _natural_order(name: Name) -> tuple[list[Any], str]:
    """x2 comes before x10, so that numbered names keep the order of an array's columns."""
    parts = re.split("([0-9]+)", str(name))
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], repr(name)
