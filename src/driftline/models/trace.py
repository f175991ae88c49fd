"""What a model predicted for each row of a run, before it learned that row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from driftline._notebook import to_frame
from driftline.charts.bands import draw_trace
from driftline.features.batch import Batch
from driftline.features.rows import Name
from driftline.numerics import report
from driftline.numerics.arrays import Floats, Integers

# What a trace's frame and the rows of `driftline predict` hold, in this order.
TRACE_COLUMNS = (
    "actual",
    "mean",
    "std",
    "lower",
    "upper",
    "noise",
    "drift",
    "tail",
    "alarm",
    "missing",
)


class InputFault(NamedTuple):
    """An entry of a trace's `faults`: the row of the alarm, the feature, and what was seen."""

    row: int
    feature: Name
    kind: str  # "frozen", "dead", "unit" or "relation"


@dataclass(frozen=True, repr=False, eq=False)
class Trace:
    """The result of `run`: arrays with one entry a row.

    Attributes
    ----------
    actual
        The targets, NaN where missing.
    mean, std
        The predictive mean and standard deviation.
    lower, upper
        The central interval at `level`; NaN if `level` is None.
    quantiles
        One column for each of `probabilities`.
    noise
        The standard deviation of the observation noise, in the target's units.
    drift
        The standard deviation of the prediction's change in one step, in the target's units.
    tail
        The two-sided tail probability of the actual value.
    alarm
        "outlier" for one surprising row, "change" where a lasting shift is found, "input" where a
        feature is found at fault, or "".
    crps
        The continuous ranked probability score of the prediction.
    missing
        How many of the features seen so far the row lacks.
    evidence
        The log of the predictive density at the actual value, before `bounds` censor it.
    effective_size
        The effective number of experts behind the prediction; for `BootstrapRegressor`, that of
        particles after weighing them by the row.
    faults
        (row, feature, kind) for each feature found at fault.
    """

    actual: Floats
    mean: Floats
    std: Floats
    lower: Floats
    upper: Floats
    quantiles: Floats
    noise: Floats
    drift: Floats
    tail: Floats
    alarm: np.ndarray
    crps: Floats
    missing: Integers
    evidence: Floats
    effective_size: Floats
    level: float | None
    probabilities: tuple[float, ...]
    faults: tuple[InputFault, ...] = field(default=(), kw_only=True)

    def __len__(self) -> int:
        return len(self.mean)

    def __repr__(self) -> str:
        known = ~np.isnan(self.actual)
        facts = [f"{len(self):,} rows"]
        if known.any():
            actual = self.actual[known]
            facts.append(f"RMSE {np.sqrt(np.mean((actual - self.mean[known]) ** 2)):.4g}")
            if self.level is not None:
                inside = (self.lower[known] <= actual) & (actual <= self.upper[known])
                facts.append(f"{100 * self.level:g}% interval covers {inside.mean():.1%}")
        facts.append(f"{np.count_nonzero(self.alarm)} alarms")
        return f"Trace({', '.join(facts)})"

    def to_frame(self, backend: str = "pandas") -> Any:
        """A "pandas" or "polars" data frame with the columns that `driftline predict` writes."""
        columns = {name: getattr(self, name) for name in TRACE_COLUMNS}
        columns |= {f"q{p:g}": self.quantiles[:, i] for i, p in enumerate(self.probabilities)}
        return to_frame(columns, backend)

    def plot(self, ax: Any = None) -> Any:
        """Draw the actual values in the predicted band, and return the axes."""
        return draw_trace({name: getattr(self, name) for name in TRACE_COLUMNS}, self.level, ax)


def alarms_of(table: Floats, outliers: np.ndarray, faults: Sequence[InputFault]) -> np.ndarray:
    """A faulty input goes first, as it explains the other two."""
    alarms = np.where(table[:, report.CHANGE] == 1, "change", np.where(outliers, "outlier", ""))
    alarms[[fault.row for fault in faults]] = "input"
    return alarms


def trace_of(
    batch: Batch,
    missing: Integers,
    outliers: np.ndarray,
    level: float | None,
    probabilities: tuple[float, ...],
    faults: Sequence[InputFault] = (),
) -> Trace:
    """From a report whose quantiles are at `probabilities` and then at the interval's ends."""
    columns = batch.report.T.copy()
    lower, upper = np.full((2, len(missing)), math.nan) if level is None else columns[-2:]
    return Trace(
        actual=batch.rows["target"].copy(),
        mean=columns[report.MEAN],
        std=columns[report.STD],
        lower=lower,
        upper=upper,
        quantiles=columns[report.FIRST_QUANTILE :][: len(probabilities)].T,
        noise=columns[report.NOISE],
        drift=columns[report.DRIFT],
        tail=columns[report.TAIL],
        alarm=alarms_of(batch.report, outliers, faults),
        crps=columns[report.CRPS],
        missing=missing,
        evidence=columns[report.EVIDENCE],
        effective_size=columns[report.EFFECTIVE_SIZE],
        level=level,
        probabilities=probabilities,
        faults=tuple(faults),
    )
