"""The event log: each recent row, what was issued for it, and when its label came.

A row is known by its ordinal in its series. It has at most one label, so the labels' events are
fields of the rows: a correction changes a value where it stands, and a retraction erases it.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from driftline.features.rows import LARGEST_VALUE
from driftline.numerics.arrays import Integers
from driftline.state.checked import MOST_COUNT, Saved
from driftline.state.shapes import FARTHEST
from driftline.streams.log.named_columns import NamedColumns


class Status(IntEnum):
    """Of a row's label."""

    OPEN = 0  # none has come
    WAITING = 1  # for the delay
    LEARNED = 2
    HELD = 3  # until more data confirms or refutes it
    REFUTED = 4
    FORGOTTEN = 5  # format 1 kept no row that it had learned


ALARMS = ("", "outlier", "change", "input")
NO_ALARM, OUTLIER, CHANGE, INPUT = range(len(ALARMS))

_BLANK = {
    "number": ("<i8", 0),  # in the output
    "instant": ("<i8", 0),
    "tie": ("<i4", 0),
    "offset": ("<i8", 0),
    "position": ("<i8", 0),
    "weight": ("<f8", 1.0),
    "label": ("<f8", math.nan),
    "offered": ("<f8", math.nan),  # the label as its row in a table last gave it
    "joined": ("<f8", math.nan),  # and as a line of its own last did
    "status": ("i1", Status.OPEN),
    "accepted": ("i1", 0),  # by the user, and so beyond doubt
    "given_after": ("<i8", -1),  # rows that the series had when the label was given
    "after": ("<i8", -1),  # and when it reached the model
    "order": ("<i8", -1),  # labels that had reached the model by then
    "tail": ("<f8", math.nan),
    "crps": ("<f8", math.nan),
    "alarm": ("i1", NO_ALARM),
    # What the model and the baseline predict. Unlike what was issued, a replay renews these.
    "expected": ("<f8", math.nan),
    "spread": ("<f8", math.nan),
    "last_value": ("<f8", math.nan),
}
FACTS = np.dtype([(name, kind) for name, (kind, _) in _BLANK.items()])
_BLANK_ROW = np.array(tuple(value for _, value in _BLANK.values()), FACTS)
_OF_A_LABEL = list(_BLANK)[list(_BLANK).index("label") : list(_BLANK).index("expected")]
_LIMITS = {
    **dict.fromkeys(("instant", "offset"), (-FARTHEST, FARTHEST)),
    **dict.fromkeys(("given_after", "after", "order"), (-1, MOST_COUNT)),
    "tie": (-1, MOST_COUNT),
    "position": (0, FARTHEST),
    "weight": (0, LARGEST_VALUE),
    "status": (0, max(Status)),
    "alarm": (0, len(ALARMS) - 1),
}
_BYTES_AN_ENTRY = 150


class EventLog:
    """Holds the rows from `first` up to `end`. Row n lies at index n − `first` of each column.

    `pending` has the pending prediction of each row whose label may yet have to be learned.
    """

    def __init__(self, first: int = 0) -> None:
        self.first = self.end = first
        self.labels = 0
        self.features, self.issued = NamedColumns(), NamedColumns()
        self.pending: dict[int, bytes] = {}
        self.ids: list[str | None] = []
        self.rows_by_id: dict[str, int] = {}
        self._hold(np.empty(0, FACTS))

    def __len__(self) -> int:
        return self.end - self.first

    def extend(self, ids: list[str | None]) -> slice:
        """Add a blank row for each id, and give their indices."""
        rows = slice(len(self), len(self) + len(ids))
        self._make_room(rows.stop)
        for row, name in enumerate(ids, self.end):
            if name is not None:
                self.rows_by_id[name] = row
        self.ids += ids
        self.end += len(ids)
        return rows

    def append(self, name: str | None) -> int:
        """`extend` for one row."""
        at = self.end - self.first
        self._make_room(at + 1)
        if name is not None:
            self.rows_by_id[name] = self.end
        self.ids.append(name)
        self.end += 1
        return at

    def _make_room(self, rows: int) -> None:
        if rows > len(self._records):
            self._keep(slice(len(self)), rows + max(8, len(self) // 4))

    def column(self, name: str) -> np.ndarray:
        """One of the `facts`, for just the rows that there are."""
        return self.facts[name][: len(self)]

    def arrive(self, row: int, after: int) -> None:
        """Note that the row's label reaches the model now, which has had `after` rows."""
        at = row - self.first
        self.facts["after"][at], self.facts["order"][at] = after, self.labels
        self.labels += 1

    def arrivals(self, since: int) -> list[tuple[int, int]]:
        """(after, row) for each label whose order is `since` or later, in that order."""
        order = self.column("order")
        indices = np.flatnonzero(order >= since)
        indices = indices[np.argsort(order[indices])]
        rows = (indices + self.first).tolist()
        return list(zip(self.facts["after"][indices].tolist(), rows, strict=True))

    def erase_labels(self, indices: Integers | int) -> None:
        for name in _OF_A_LABEL:
            self.facts[name][indices] = _BLANK[name][1]

    def keep(self, first: int, end: int) -> None:
        """Forget all rows but these."""
        if (first, end) == (self.first, self.end):
            return
        rows = slice(first - self.first, end - self.first)
        for name in self.ids[: rows.start] + self.ids[rows.stop :]:
            if name is not None and not first <= self.rows_by_id.get(name, first) < end:
                del self.rows_by_id[name]
        self._keep(rows, end - first)
        self.pending = {row: held for row, held in self.pending.items() if first <= row < end}
        self.ids, self.first, self.end = self.ids[rows], first, end

    @property
    def nbytes(self) -> int:
        width = len(next(iter(self.pending.values()), b""))
        entries = _BYTES_AN_ENTRY * (len(self.pending) + len(self.rows_by_id))
        columns = self._records.nbytes + self.features.nbytes + self.issued.nbytes
        return columns + entries + width * len(self.pending)

    def _keep(self, rows: slice, capacity: int) -> None:
        records, kept = np.full(capacity, _BLANK_ROW), self._records[rows]
        records[: len(kept)] = kept
        self._hold(records)
        self.features.keep(rows, capacity)
        self.issued.keep(rows, capacity)

    def _hold(self, records: np.ndarray) -> None:
        self._records = records
        self.facts = {name: records[name] for name in _BLANK}

    def to_tree(self) -> dict[str, Any]:
        """All but `pending`, whose saved form is the model's affair."""
        return {
            "first": self.first,
            "labels": self.labels,
            "facts": self._records[: len(self)].copy(),
            "features": self.features.to_tree(len(self)),
            "issued": self.issued.to_tree(len(self)),
            "ids": list(self.ids) if self.rows_by_id else None,
        }

    @classmethod
    def read(cls, saved: Saved) -> "EventLog":
        log = cls(saved["first"].integer())
        saved["facts"].require(isinstance(saved["facts"].value, np.ndarray), "is not an array")
        count = saved["facts"].value.size
        ids = saved["ids"].value or [None] * count
        is_text = isinstance(ids, list) and set(map(type, ids)) <= {str, type(None)}
        saved["ids"].require(is_text and len(ids) == count, "do not fit the rows")
        log._hold(np.full(count, _BLANK_ROW))
        log.extend(ids)
        saved["facts"].fill(log._records, _LIMITS)
        log.labels = saved["labels"].integer()
        log.features = NamedColumns.read(saved["features"], count)
        log.issued = NamedColumns.read(saved["issued"], count)
        log._check(saved)
        return log

    def _check(self, saved: Saved) -> None:
        facts = self.facts
        for name in ("instant", "position"):
            saved.require((np.diff(facts[name]) >= 0).all(), "rows are out of order")
        for values in (self.features.matrix, facts["label"]):
            saved.require(not (np.abs(values) > LARGEST_VALUE).any(), "holds too large a value")
        is_bare = np.isin(facts["status"], (Status.OPEN, Status.FORGOTTEN))
        saved.require((np.isnan(facts["label"]) == is_bare).all(), "labels do not fit their status")
        after, rows = np.array(self.arrivals(0), np.int64).reshape(-1, 2).T
        is_sound = (np.diff(after, append=self.end) >= 0).all() and (rows < after).all()
        is_sound &= (facts["order"] < self.labels).all() and not is_bare[rows - self.first].any()
        saved.require(is_sound, "labels are out of order")
