"""Input health: which feature has frozen, died, changed its unit or left the others."""

from typing import Any

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.numerics.dispatch import FixedTypes
from driftline.online.inputs import relations, sensors
from driftline.online.inputs.sensors import KINDS, Sensors
from driftline.state.checked import Saved
from driftline.state.components import Tree, has_version, is_finite

_VERSION = 1
_LIMITS = {"fault": (0, len(KINDS) - 1), "is_new": (0, 0)}
_check = FixedTypes(sensors.check)


class InputHealth:
    """Any model of rows can hold one, and give it each row once, in order.

    A fault is announced on the row after the one that settles it, so that it is known when that
    row is predicted.
    """

    def __init__(self, false_alarm_rate: float) -> None:
        self._false_alarm_rate = false_alarm_rate
        self.next_faults: list[tuple[int, str]] = []  # (column, kind), to announce on the next row
        self._start(0)

    def _start(self, features: int) -> None:
        self._state = Sensors(
            np.zeros(1, sensors.TALLY),
            np.zeros(features, sensors.SENSOR),
            relations.new_relations(features),
            np.zeros(features),
            np.zeros((4, features)),
        )
        self._row_by_row: tuple[Any, Any] = None, None

    def _arrays(self) -> dict[str, np.ndarray]:
        state = self._state
        matrices = {
            "covariance": state.relations.covariance,
            "precision": state.relations.precision,
        }
        return {"tally": state.tally, "sensors": state.sensors, "scales": state.scales} | matrices

    def _widen(self, features: int) -> None:
        old = self._arrays()
        self._start(features)
        for name, array in self._arrays().items():
            array[tuple(map(slice, old[name].shape))] = old[name]

    def check(self, features: Floats) -> list[tuple[int, int, str]]:
        """Take in rows, and give (row, column, kind) for each fault announced on one of them."""
        if features is not self._row_by_row[0] and features.shape[1] > len(self._state.sensors):
            self._widen(features.shape[1])
        state, rate = self._state, self._false_alarm_rate
        if features is not self._row_by_row[0]:
            compiled = _check.select((state, rate, features))
            self._row_by_row = features if len(features) == 1 else None, compiled
        announced: list[tuple[int, int, str]] = []
        done = 0
        while done < len(features):
            if self.next_faults:
                announced += [(done, *fault) for fault in self.next_faults]
                self.next_faults = []
            count = self._row_by_row[1](state, rate, features[done:] if done else features)
            done += abs(count)
            if count < 0:
                new = np.flatnonzero(state.sensors["is_new"]).tolist()
                self.next_faults = [(at, KINDS[state.sensors["fault"][at]]) for at in new]
                state.sensors["is_new"] = 0
        return announced

    def faults(self) -> dict[int, str]:
        """The columns that are at fault now."""
        kinds = self._state.sensors["fault"]
        return {at: KINDS[kinds[at]] for at in np.flatnonzero(kinds).tolist()}

    def to_tree(self) -> Tree:
        arrays = {name: array.copy() for name, array in self._arrays().items()}
        return arrays | {"version": _VERSION, "next_faults": [list(f) for f in self.next_faults]}

    def read(self, saved: Saved, most_features: int) -> None:
        """From a spoilt component, it learns again what is usual."""
        if not has_version(saved, _VERSION) or not is_finite(saved):
            return
        features = len(saved["scales"].array(float, None))
        saved["scales"].require(features <= most_features, "are more than the columns")
        self._start(features)
        for name, array in self._arrays().items():
            saved[name].fill(array, _LIMITS, name)
        pairs = (fault.items(2) for fault in saved["next_faults"].items(most=features))
        self.next_faults = [
            (at.integer(0, features - 1), kind.text(KINDS[1:])) for at, kind in pairs
        ]
