"""What a classifier predicted for each row of a run, before it learned that row."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftline._notebook import to_frame
from driftline.charts.classes import ClassPlotData, draw_classes
from driftline.features.batch import Batch
from driftline.features.labels import Label
from driftline.models.trace import InputFault, alarms_of
from driftline.numerics import report
from driftline.numerics.arrays import Floats, Integers
from driftline.online.classes.pipeline import FIRST_CLASS, THRESHOLD


@dataclass(frozen=True, repr=False, eq=False)
class ClassTrace:
    """The result of `Classifier.run`: arrays with one entry a row.

    Attributes
    ----------
    classes
        The labels learned by the end of the run, in the order in which they first came.
    probabilities
        One column for each of `classes`. A class has 0 until its first row has been learned.
    predicted
        The likeliest label, or None before any was learned.
    actual
        The labels, None where missing.
    in_set
        Shaped like `probabilities`: whether the class is in the row's set at `level`.
    tail
        The probability of a class no likelier than the actual one.
    alarm
        "outlier" for one surprising row, "change" where a lasting shift is found, "input" where a
        feature is found at fault, or "".
    evidence
        The log of the actual label's probability, which is −∞ for a class's first row.
    missing
        How many of the features seen so far the row lacks.
    faults
        (row, feature, kind) for each feature found at fault.
    """

    classes: tuple[Label, ...]
    probabilities: Floats
    predicted: np.ndarray
    actual: np.ndarray
    in_set: np.ndarray
    tail: Floats
    alarm: np.ndarray
    evidence: Floats
    missing: Integers
    level: float | None
    faults: tuple[InputFault, ...] = ()

    def __len__(self) -> int:
        return len(self.predicted)

    def __repr__(self) -> str:
        known = ~np.isnan(self.evidence)
        facts = [f"{len(self):,} rows", f"{len(self.classes)} classes"]
        if known.any():
            facts.append(f"accuracy {np.mean(self.predicted[known] == self.actual[known]):.1%}")
            if self.level is not None:
                holds = self.in_set & (self.actual[:, None] == np.array(self.classes, object))
                share = holds.any(axis=1)[known].mean()
                facts.append(f"{100 * self.level:g}% set holds {share:.1%}")
        facts.append(f"{np.count_nonzero(self.alarm)} alarms")
        return f"ClassTrace({', '.join(facts)})"

    @property
    def probability(self) -> Floats:
        """The probability of the predicted label."""
        return self.probabilities.max(axis=1, initial=0.0)

    @property
    def sets(self) -> list[list[Label]]:
        """Each row's set at `level`, the likeliest label first."""
        order = np.argsort(-self.probabilities, axis=1, kind="stable").tolist()
        sizes = self.in_set.sum(axis=1).tolist()
        rows = zip(order, sizes, strict=True)
        return [[self.classes[number] for number in row[:size]] for row, size in rows]

    def to_frame(self, backend: str = "pandas") -> Any:
        """A "pandas" or "polars" data frame, in which labels are text and a set is a JSON list."""
        columns = {
            "actual": _as_text(self.actual),
            "predicted": _as_text(self.predicted),
            "probability": self.probability,
            "set": [json.dumps(list(map(str, each)), ensure_ascii=False) for each in self.sets],
            "alarm": self.alarm,
        }
        return to_frame(columns, backend)

    def plot(self, figure: Any = None) -> Any:
        """Draw the rolling log loss, the calibration and the confusions, and return the figure."""
        data, names = ClassPlotData(), ("actual", "predicted", "probability")
        data.add({name: getattr(self, name) for name in names} | {"log_loss": -self.evidence})
        return draw_classes(data, figure=figure)


def _as_text(labels: np.ndarray) -> list[str | None]:
    return [None if label is None else str(label) for label in labels]


def members_of_sets(probabilities: Floats, thresholds: Floats) -> np.ndarray:
    """The likeliest class of each row, and those that reach its threshold."""
    members = probabilities >= thresholds[:, None]
    if probabilities.size:
        members[np.arange(len(members)), probabilities.argmax(axis=1)] = ~np.isnan(thresholds)
    return members & (probabilities > 0.0)


def class_trace_of(
    batch: Batch,
    classes: tuple[Label, ...],
    actual: np.ndarray,
    missing: Integers,
    outliers: np.ndarray,
    level: float | None,
    faults: Sequence[InputFault] = (),
) -> ClassTrace:
    table = batch.report
    probabilities = table[:, FIRST_CLASS:].copy()
    # Where no class has any probability, the first column wins, and stands for None.
    winners = np.pad(probabilities, ((0, 0), (1, 0))).argmax(axis=1)
    return ClassTrace(
        classes=classes,
        probabilities=probabilities,
        predicted=np.array([None, *classes], object)[winners],
        actual=actual,
        in_set=members_of_sets(probabilities, table[:, THRESHOLD]),
        tail=table[:, report.TAIL].copy(),
        alarm=alarms_of(table, outliers, faults),
        evidence=table[:, report.EVIDENCE].copy(),
        missing=missing,
        level=level,
        faults=tuple(faults),
    )
