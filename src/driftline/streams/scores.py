"""Running scores of the predictions, beside those of repeating the last known target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.streams.classes import class_scores
from driftline.tables.row_arrays import RowArrays

# What became of labels and rows, besides being learned.
_EVENTS = (
    "corrected",
    "retracted",
    "refuted",
    "expired",
    "late",
    "unmatched",
    "conflicting",
    "input_alarms",
)
# What a row adds to its series' sums, in the order of the columns of `score_terms`.
TERMS = (
    "learned",
    "back_filled",
    "outliers",
    "changes",
    "scored",
    "squared_error",
    "covered",
    "baseline_squared_error",
    "baseline_covered",
    "crps_scored",
    "crps",
    "baseline_crps",
    *_EVENTS,
    "weight",
    "crps_weight",
)
_WEIGHED = ("squared_error", "covered", "crps")
_VARIANCE_DECAY = 0.5 ** (1 / 50)


@dataclass
class LastValue:
    """The baseline: a Gaussian on the last known target, as wide as its own recent errors."""

    value: float = math.nan
    position: int = -1
    squares: float = 0.0
    weight: float = 0.0

    @property
    def std(self) -> float:
        return math.sqrt(self.squares / self.weight) if self.weight else 0.0

    def learn(self, target: float, position: int, predicted: float) -> None:
        """Take in a target, for which this baseline had `predicted` a value or NaN."""
        if math.isnan(target):
            return
        error = target - predicted
        if not math.isnan(error):
            self.squares = _VARIANCE_DECAY * self.squares + error * error
            self.weight = _VARIANCE_DECAY * self.weight + 1.0
        if position >= self.position:
            self.value, self.position = target, position


def counts(**amounts: float) -> Floats:
    """One row of terms that only counts events."""
    return np.array([[amounts.get(name, 0.0) for name in TERMS]])


def score_terms(actual: Floats, predicted: RowArrays, level: float) -> Floats:
    """One row of terms for each row that has both a target and an earlier known target.

    Before any target is known neither the model nor the baseline can know even the units.
    """
    weights = predicted.get("weight", np.ones(len(actual)))
    scored = ~np.isnan(actual - predicted["baseline"]) & (weights > 0)
    with np.errstate(all="ignore"):
        baseline_error, spread = np.abs(actual - predicted["baseline"]), predicted["baseline_std"]
        # Until the target has varied, a spread is a blind guess that could outweigh the rest.
        has_crps = ~np.isnan(predicted["crps"]) & (spread > 0)
        terms: dict[str, Any] = {
            "scored": 1.0,
            "squared_error": (actual - predicted["mean"]) ** 2,
            "covered": (predicted["lower"] <= actual) & (actual <= predicted["upper"]),
            "baseline_squared_error": baseline_error**2,
            "baseline_covered": baseline_error <= NormalDist().inv_cdf(0.5 + level / 2) * spread,
            "crps_scored": has_crps,
            "crps": np.where(has_crps, predicted["crps"], 0.0),
            "baseline_crps": np.where(has_crps, gaussian_crps(baseline_error, spread), 0.0),
        }
        for name in (*_WEIGHED, *(f"baseline_{name}" for name in _WEIGHED)):
            terms[name] = terms[name] * weights
        terms |= {"weight": weights, "crps_weight": has_crps * weights}
    matrix = np.zeros((len(actual), len(TERMS)))
    for name, values in terms.items():
        matrix[:, TERMS.index(name)] = values
    return matrix[scored]


def gaussian_crps(distance: Floats, std: Floats) -> Floats:
    """Gneiting and Raftery's (2007) closed form, which is `distance` where `std` is 0."""
    z = np.divide(distance, std, out=np.full_like(distance, np.inf), where=std > 0)
    central = np.array([math.erf(value) for value in (z / math.sqrt(2)).tolist()])
    return distance * central + std * (math.sqrt(2) * np.exp(-z * z / 2) - 1) / math.sqrt(math.pi)


def read_scores(sums: Floats, classes: Sequence[str] = ()) -> dict[str, Any]:
    """The figures of the summary, from sums of terms. With nothing scored they are NaN."""
    total = dict(zip(TERMS, sums[: len(TERMS)].tolist(), strict=True))

    def mean(name: str, count: str = "weight") -> float:
        return total[name] / total[count] if total[count] else math.nan

    def figures(prefix: str) -> dict[str, float]:
        return {
            "rmse": math.sqrt(mean(f"{prefix}squared_error")),
            "crps": mean(f"{prefix}crps", "crps_weight"),
            "coverage": mean(f"{prefix}covered"),
        }

    return {
        **{name: int(total[name]) for name in ("learned", "back_filled", "scored")},
        **(
            class_scores(sums[len(TERMS) :], classes)
            if len(sums) > len(TERMS)
            else figures("") | {"baseline": figures("baseline_")}
        ),
        **{name: int(total[name]) for name in ("outliers", "changes", *_EVENTS)},
    }
