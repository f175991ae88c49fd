"""A classifier behind the face of `RowByRow`, with labels as the log's codes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftline.models import late
from driftline.models.row_by_row import Features, RowByRow
from driftline.models.trace import InputFault
from driftline.numerics import report
from driftline.numerics.arrays import Floats, Integers
from driftline.online.classes.pending import MAX_CLASSES
from driftline.online.classes.pipeline import FIRST_CLASS, THRESHOLD
from driftline.streams.classes import names_of


@dataclass
class CodedTrace:
    """The log keeps a class's log loss in the place of a number's CRPS."""

    predicted: Floats
    probability: Floats
    set: np.ndarray
    missing: Integers
    tail: Floats
    crps: Floats
    alarm: np.ndarray
    faults: tuple[InputFault, ...]

    def __len__(self) -> int:
        return len(self.predicted)


class ClassRows(RowByRow):
    """A class's first row costs the log of the chance of any new class, which is its tail."""

    names: tuple[str, ...] = ("predicted", "probability", "set", "missing")
    _model: Any

    def __init__(self, model: Any, level: float, classes: list[str]) -> None:
        self._model, self._probabilities, self._classes = model, (level,), classes
        self._fit()

    def run(self, X: Any, codes: Floats, /, **rows: Any) -> tuple[Any, Floats]:
        labels, level = names_of(codes, self._classes), self._probabilities[0]
        trace, pending = late.run_with_tickets(self._model, X, labels, level=level, **rows)
        letters = dict(zip(trace.classes, self._letters(), strict=True))
        sets = ["".join(map(letters.__getitem__, members)) for members in trace.sets]
        losses = -np.where(np.isinf(trace.evidence), np.log(trace.tail), trace.evidence)
        coded = CodedTrace(
            np.array([ord(members[0]) if members else math.nan for members in sets], float),
            np.where(trace.probability > 0, trace.probability, math.nan),
            np.array(sets, object),
            *(trace.missing, trace.tail, losses, trace.alarm, trace.faults),
        )
        return coded, pending

    def surprise(self) -> tuple[float, float, bool]:
        tail, _, is_outlier = super().surprise()
        evidence = self._line.item(report.EVIDENCE)
        return tail, -(math.log(tail) if math.isinf(evidence) else evidence), is_outlier

    def _values(self) -> list[Any]:
        chances, threshold = self._line[FIRST_CLASS:].tolist(), self._line.item(THRESHOLD)
        if not chances:
            return [math.nan, math.nan, "", self._count_missing()]
        best, *others = sorted(range(len(chances)), key=lambda number: -chances[number])
        members = [best, *(at for at in others if chances[at] >= threshold and chances[at] > 0)]
        letters = "".join(self._own_letters[number] for number in members)
        return [float(ord(letters[0])), chances[best], letters, self._count_missing()]

    def _letters(self) -> list[str]:
        return [chr(self._classes.index(name)) for name in self._model.classes]

    def _fit(self) -> None:
        super()._fit()
        self._own_letters = self._letters()

    def _set_row(self, target: float, elapsed: float, weight: float) -> bool:
        if len(self._own_letters) != len(self._model.classes):
            self._fit()
        self._name = None if math.isnan(target) else self._classes[int(target)]
        number = self._model._labels.numbers.get(self._name, MAX_CLASSES)
        super()._set_row(number, elapsed, weight)
        self._line[report.EVIDENCE] = math.nan
        return number != MAX_CLASSES

    def _learn_new_columns(
        self, action: int, x: Features, target: float, elapsed: float, weight: float
    ) -> bool:
        """Or a new class."""
        labels, pending = np.array([self._name], object), self._batch.pending_rows.copy()
        batch, _ = self._model._feed(
            action, self._named(x), labels, elapsed, pending, weight=weight
        )
        return batch.report.item(report.CHANGE) == 1
