"""Classes in a series' log, where a label is the place of its name among the job's `classes`."""

import json
import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.online.classes.pending import MAX_CLASSES
from driftline.tables.cells.column_format import Missing
from driftline.tables.cells.kinds import BOOLEANS, MISSING_TEXT, quoted, tidy_text
from driftline.tables.row_arrays import RowArrays

_TOTALS = ("log_loss", "covered", "set_size", "repeats")
_BY_CLASS = ("actual", "predicted", "correct")
CLASS_TERMS = (
    *(f"class_{name}" for name in _TOTALS),
    *(f"class_{name}_{code}" for name in _BY_CLASS for code in range(MAX_CLASSES)),
)
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0")
# Sums of multiples of this are exact, however the rows are grouped.
_LOSS_GRAIN = 2.0**-24


@lru_cache(maxsize=4096)
def spelling_of(name: str) -> str:
    """True and TRUE are one class, as are 1 and the 1.0 that pandas writes beside a gap."""
    if whole := _WHOLE_FLOAT.fullmatch(name):
        return whole[1]
    return name.casefold() if name.casefold() in BOOLEANS else name


def class_name(cell: str, missing: Missing) -> str | None:
    name = tidy_text(cell)
    is_gap = name in MISSING_TEXT or {name.casefold(), spelling_of(name)} & missing.words
    return None if is_gap else name


def code_of(name: str | None, classes: list[str]) -> float:
    """A new name is added to `classes`."""
    if name is None:
        return math.nan
    if name in classes:
        return float(classes.index(name))
    for code, known in enumerate(classes):
        if spelling_of(known) == spelling_of(name):
            return float(code)
    if len(classes) >= MAX_CLASSES:
        raise ValueError(
            f"{quoted(name)} would be one class more than the limit of {MAX_CLASSES}; merge the "
            "rare classes"
        )
    classes.append(name)
    return len(classes) - 1.0


def names_of(codes: Floats, classes: Sequence[str]) -> np.ndarray:
    return np.array([*classes, None], object)[np.nan_to_num(codes, nan=-1).astype(int)]


def listed_set(members: str | None, classes: Sequence[str]) -> str:
    """As a JSON list. The log has a set as one character for each code."""
    return json.dumps([classes[ord(code)] for code in members or ""], ensure_ascii=False)


def with_names(columns: RowArrays, classes: Sequence[str]) -> RowArrays:
    sets = columns["set"].tolist()
    listed = {members: listed_set(members, classes) for members in set(sets)}
    named = {name: names_of(columns[name], classes) for name in ("actual", "predicted")}
    return columns | named | {"set": np.array([listed[members] for members in sets], object)}


def class_sums(actual: Floats, issued: RowArrays, losses: Floats, weights: Floats) -> Floats:
    """The `CLASS_TERMS` of rows that each had a prediction and a label."""
    codes, predicted = actual.astype(int), issued["predicted"].astype(int)
    sets = issued["set"].tolist()
    totals = (
        np.round(losses / _LOSS_GRAIN) * _LOSS_GRAIN,
        [chr(code) in members for code, members in zip(codes.tolist(), sets, strict=True)],
        [len(members) for members in sets],
        actual == issued["baseline"],
    )
    by_class = ((codes, weights), (predicted, weights), (codes, weights * (codes == predicted)))
    return np.concatenate(
        [
            np.array(totals, float) @ weights,
            *(np.bincount(at, w, MAX_CLASSES) for at, w in by_class),
        ]
    )


def class_scores(sums: Floats, classes: Sequence[str]) -> dict[str, Any]:
    """`shares` is the baseline that knows each class's share of all these rows, and no more."""
    actual, predicted, correct = sums[len(_TOTALS) :].reshape(len(_BY_CLASS), -1)
    with np.errstate(all="ignore"):
        loss, covered, size, repeats = (sums[: len(_TOTALS)] / actual.sum()).tolist()
        shares, accuracy = actual / actual.sum(), float(correct.sum() / actual.sum())
        precision, recall = (correct / predicted).tolist(), (correct / actual).tolist()
        entropy = float((shares * np.log(1 / np.where(shares > 0, shares, 1.0))).sum())
    return {
        "log_loss": loss,
        "accuracy": accuracy,
        "coverage": covered,
        "set_size": size,
        "baseline": {"accuracy": repeats},
        "shares": {"log_loss": entropy, "accuracy": float(shares.max())},
        "classes": {
            classes[code]: {
                "share": shares.item(code),
                "precision": precision[code],
                "recall": recall[code],
            }
            for code in np.argsort(-actual, kind="stable").tolist()
            if code < len(classes) and (actual[code] or predicted[code])
        },
    }
