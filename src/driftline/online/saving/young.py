"""A young model is saved as its rows, which are far smaller than its matrices."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from driftline.features.batch import MAX_ELAPSED, MAX_WEIGHT, Batch
from driftline.features.row_record import new_rows
from driftline.features.rows import LARGEST_VALUE
from driftline.numerics import report
from driftline.numerics.arrays import Floats, Integers, Records
from driftline.online.saving.pending import NUMBERS, Form
from driftline.state.checked import Saved
from driftline.state.components import Tree, without

YOUNG_ROWS = 128  # Loading learns them all again.
_MOST_READ = 1024


class Log(NamedTuple):
    features: Floats
    rows: Records
    widths: Integers  # how many columns there were at each row
    late: np.ndarray  # whether it was predicted earlier, and so came with its pending prediction
    pending_rows: Floats

    def passes(self) -> Iterator[tuple[int, Batch]]:
        """The actions and batches that learn these rows."""
        starts = np.flatnonzero(np.diff(2 * self.widths + self.late, prepend=-1)).tolist()
        for start, stop in pairwise([*starts, len(self.rows)]):
            rows, features = self.rows[start:stop], self.features[start:stop, : self.widths[start]]
            pending_rows = self.pending_rows[start:stop]
            batch = Batch.of(features.copy(), rows["target"], rows["elapsed"], pending_rows)
            action = report.LEARN if self.late[start] else report.PREDICT | report.LEARN
            yield action, batch._replace(rows=rows)


class FirstRows:
    """Keeps all that a model is taught, until that is too much."""

    def __init__(self) -> None:
        self.is_whole = True
        self._parts: list[tuple[Floats, Records, Floats | None]] = []
        self._count = 0

    def add(self, features: Floats, rows: Records, pending_rows: Floats | None = None) -> None:
        self._count += len(rows)
        self.is_whole &= self._count <= YOUNG_ROWS
        if self.is_whole:
            issued = None if pending_rows is None else pending_rows.copy()
            self._parts.append((features.copy(), rows.copy(), issued))
        else:
            self._parts.clear()

    def write(self, width: int, experts: list[str], form: Form = NUMBERS) -> Tree:
        features, widths = np.full((self._count, width), np.nan), np.zeros(self._count, np.int64)
        rows, late = new_rows(np.zeros(self._count), 0.0), np.zeros(self._count, bool)
        issued, start = [np.empty((0, form.width))], 0
        for own_features, own_rows, pending_rows in self._parts:
            part, own_width = slice(start, start + len(own_rows)), own_features.shape[1]
            features[part, :own_width], rows[part], widths[part] = own_features, own_rows, own_width
            if pending_rows is not None:
                late[part] = True
                issued.append(pending_rows)
            start = part.stop
        return {
            "features": features,
            "rows": without(rows, "time", "seen", "precision"),
            "widths": widths,
            "late": late,
            "pending": form.write(np.vstack(issued), experts) if late.any() else None,
        }


def read(saved: Saved, width: int, experts: list[str], form: Form = NUMBERS) -> Log:
    features = saved["features"].array(float, None, width)
    count = len(features)
    saved.require(count <= _MOST_READ, "holds too many rows")
    rows = new_rows(np.full(count, np.nan), 1.0)
    saved["rows"].fill(rows, {"elapsed": (0, MAX_ELAPSED), "weight": (0, MAX_WEIGHT)})
    for values in (features, rows["target"]):
        saved.require(not (np.abs(values) > LARGEST_VALUE).any(), "holds too large a value")
    widths = saved["widths"].array(np.int64, count)
    steps = np.diff(widths.clip(-1, width + 1), prepend=0, append=width)
    saved["widths"].require(steps.min() >= 0 and steps[-1] == 0, "do not rise to the columns")
    late, pending_rows = saved["late"].array(bool, count) != 0, np.zeros((count, form.width))
    if late.any():
        pending_rows[late] = form.read(saved["pending"], experts, int(late.sum()))
    return Log(features, rows, widths, late, pending_rows)
