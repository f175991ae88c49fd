"""What all models of rows share: checks of input, the passes over rows, and saving."""

import math
import threading
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np

from driftline._checks import probability
from driftline.features.batch import (
    NO_SCRIPT,
    Batch,
    checked_elapsed,
    checked_weight,
    elapsed_of_rows,
    weights_of_rows,
)
from driftline.features.columns import Columns
from driftline.features.rows import Name, Rows, many_rows, one_row
from driftline.models.envelope import envelope, open_envelope
from driftline.models.options import checked_seed
from driftline.models.trace import InputFault
from driftline.numerics import report
from driftline.numerics.arrays import Floats, Integers
from driftline.online.inputs.health import InputHealth
from driftline.state.checked import Saved
from driftline.state.container import write_state

RUN = report.PREDICT | report.LEARN
FIRST_OUTLIER = 30  # A model that has learned fewer rows is surprised by everything.


class OnlineModel(ABC):
    """A model that predicts a target from features, and learns row by row."""

    _PENDING_WIDTH: int = 0

    def __init__(self, *, false_alarm_rate: float, seed: int) -> None:
        self._false_alarm_rate = probability("false_alarm_rate", false_alarm_rate)
        self._seed = checked_seed(seed)
        self._columns = Columns()
        self._health = InputHealth(self._false_alarm_rate)
        self._announced: list[tuple[int, int, str]] = []  # by the last pass
        self._faults: list[InputFault] = []  # by the last `_feed`
        self._rows_learned = 0
        self._latest = np.empty(0)
        self._predicted: tuple[bytes, float] | None = None  # the row of the last pass, if one
        self._lock = threading.RLock()
        self._single = self._batch(np.empty((1, 0)), np.empty(1), np.empty(1))

    @abstractmethod
    def _pass(self, action: int, batch: Batch) -> None:
        """Do `action`, a sum of the flags in `numerics.report`, to each row of the batch."""

    @abstractmethod
    def _widen(self, width: int) -> None:
        """Make room for more columns, in a way that changes no prediction."""

    @abstractmethod
    def _options(self) -> dict[str, Any]:
        """The constructor's arguments."""

    @abstractmethod
    def _targets(self, y: Any) -> np.ndarray:
        """The user's targets, checked, as `_feed` takes them."""

    @abstractmethod
    def _state_tree(self) -> dict[str, Any]:
        """All that has been learned, as arrays and JSON values."""

    @abstractmethod
    def _adopt_state(self, saved: Saved) -> None:
        """Go on from what `_state_tree` gave, in this or an earlier version."""

    @property
    def rows_learned(self) -> int:
        """How many rows with a target the model has learned."""
        return self._rows_learned

    @property
    def _takes_scripts(self) -> bool:
        """Whether `_pass` follows a batch's `script`."""
        return False

    @property
    def features(self) -> tuple[Name, ...]:
        """The features seen so far, in the order that an array without names must follow."""
        return tuple(self._columns.names)

    def faulty_inputs(self) -> dict[Name, str]:
        """The features that are at fault now: "frozen", "dead", "unit" or "relation"."""
        with self._lock:
            faults = self._health.faults()
            return {name: faults[at] for name, at in self._columns.labels().items() if at in faults}

    def save(self, path: str | Path) -> None:
        """Write the model to a file, atomically. `driftline.load` reads it."""
        write_state(path, {"kind": "model", "model": self.__getstate__()})

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = self._state_tree()
            tree = envelope(self) | {"latest": self._latest.copy(), "state": state}
            # A young model is its rows, which are checked again when it is loaded.
            return tree if "young" in state else tree | {"health": self._health.to_tree()}

    def __setstate__(self, tree: dict[str, Any]) -> None:
        saved = open_envelope(self, tree)
        self._fit_buffers()
        saved["latest"].fill(self._latest)
        self._adopt_state(saved["state"])
        if health := saved.get("health"):
            self._health.read(health, self._columns.width)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._options().items())
        return f"{type(self).__name__}({options})"

    def _learn_one(self, x: Any, target: float, elapsed: float, weight: float) -> None:
        steps, weight = checked_elapsed(elapsed), checked_weight(weight)
        with self._lock:
            single = self._single
            if not self._columns.encode_plain(x, single.features[0]):
                self._feed(RUN, one_row(x), np.array([target]), steps, weight=weight)
                return
            repeats = self._predicted == (single.features.tobytes(), steps)
            self._predicted = None
            single.rows[0] = target, steps, weight, 0.0, 0, 1.0
            self._pass(RUN | report.REPEAT if repeats else RUN, single)
            self._rows_learned += weight > 0.0 and not math.isnan(target)
            self._latest[:] = single.features[0]

    def _judge(self, batch: Batch) -> None:
        """Set the target of one row against its pending prediction."""
        self._pass(report.DESCRIBE, batch)

    def _check_inputs(self, action: int, batch: Batch) -> None:
        """For `_pass`. A row whose target comes late was checked when it first passed."""
        if len(batch.script):
            new = np.flatnonzero(batch.script[:, 0] & report.PREDICT)
            faults = self._health.check(batch.features[new])
            self._announced = [(new.item(row), at, kind) for row, at, kind in faults]
        elif action & RUN == RUN:
            self._announced = self._health.check(batch.features)

    def _next_faults(self) -> list[InputFault]:
        """Those that the next row will announce."""
        return self._named([(0, *fault) for fault in self._health.next_faults], 0)

    def _named(self, faults: list[tuple[int, int, str]], first_row: int) -> list[InputFault]:
        names = {at: name for name, at in self._columns.labels().items()} if faults else {}
        return [InputFault(first_row + row, names[at], kind) for row, at, kind in faults]

    def _asking(self, x: Any, elapsed: float) -> Batch:
        single, steps = self._single, checked_elapsed(elapsed)
        if not self._columns.encode_plain(x, single.features[0]):
            single.features[:] = self._columns.encode(self._columns.check(one_row(x)))
        single.rows[0] = math.nan, steps, 1.0, 0.0, 0, 1.0
        self._predicted = single.features.tobytes(), steps
        return single

    def _grow(self) -> None:
        self._widen(self._columns.width)
        self._fit_buffers()

    def _fit_buffers(self) -> None:
        self._latest = np.full(self._columns.width, math.nan)
        self._single = self._single._replace(features=np.empty((1, self._columns.width)))

    def _batch(
        self,
        features: Floats,
        targets: Floats,
        elapsed: Floats,
        pending_rows: Floats | None = None,
        probabilities: tuple[float, ...] = (),
    ) -> Batch:
        if pending_rows is None:
            pending_rows = np.zeros((1, self._PENDING_WIDTH))
        return Batch.of(features, targets, elapsed, pending_rows, probabilities)

    def _feed(
        self,
        action: int,
        rows: Rows,
        targets: Floats,
        elapsed: Any,
        pending_rows: Floats | None = None,
        probabilities: tuple[float, ...] = (),
        *,
        weight: Any = 1.0,
        script: Integers = NO_SCRIPT,
    ) -> tuple[Batch, np.ndarray]:
        """Check everything, then pass over the rows. Also counts the features that each lacks."""
        if len(targets) != rows.size:
            raise ValueError(f"X has {rows.size} rows, but y has {len(targets)}")
        steps = elapsed_of_rows(elapsed, rows.size)
        whole = self._batch(np.empty(0), targets, steps, pending_rows, probabilities)
        whole = whole._replace(script=script)
        whole.rows["weight"] = weights_of_rows(weight, rows.size)
        teaches, missing = _teaching(whole), np.zeros(rows.size, np.int64)
        with self._lock:
            self._predicted, self._faults = None, []
            learns = action & report.LEARN
            for start, features in self._columns.parts(
                rows, on_growth=self._grow if learns else None
            ):
                part = slice(start, start + len(features))
                missing[part] = self._columns.count_missing(features)
                self._announced = []
                self._pass(action, whole.part(features, part))
                self._faults += self._named(self._announced, start)
                if learns:
                    self._rows_learned += int(np.count_nonzero(teaches[part]))
                    self._latest[:] = features[-1]
        return whole, missing

    def _describe(
        self,
        action: int,
        X: Any,
        y: Any,
        elapsed: Any,
        probabilities: tuple[float, ...],
        *,
        keep_pending: bool,
        weight: Any,
    ) -> tuple[Batch, np.ndarray, np.ndarray]:
        """A pass with a full report. Also what `_feed` counts, and which rows are outliers."""
        targets = self._targets(y)
        pending_rows = np.zeros((len(targets), self._PENDING_WIDTH)) if keep_pending else None
        rows = many_rows(X, size=len(targets))
        learned_before = self._rows_learned
        batch, missing = self._feed(
            action | report.DESCRIBE,
            rows,
            targets,
            elapsed,
            pending_rows,
            probabilities,
            weight=weight,
        )
        return batch, missing, self._outliers(action, batch, learned_before)

    def _outliers(self, action: int, batch: Batch, learned_before: int) -> np.ndarray:
        known = _teaching(batch) * bool(action & report.LEARN)
        learned = learned_before + np.cumsum(known) - known
        return (batch.report[:, report.TAIL] < self._false_alarm_rate) & (learned >= FIRST_OUTLIER)


def _teaching(batch: Batch) -> np.ndarray:
    teaches = ~np.isnan(batch.rows["target"]) & (batch.rows["weight"] > 0.0)
    return teaches & (batch.script[:, 0] & report.WITHHELD == 0) if len(batch.script) else teaches
