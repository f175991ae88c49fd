"""The frozen reader of a series of `driftline predict` in format 1.

That kept two buffers: the rows that had passed without a target, and those that waited for the
delay, ahead of the model. They become an event log, in which the rows between them are forgotten.
"""

from typing import Any

import numpy as np

from driftline.state.checked import Saved

_OPEN, _WAITING, _FORGOTTEN = 0, 1, 5
_MOST_ROWS = 1_010_100
_ISSUED = ("mean", "lower", "upper", "baseline", "baseline_std")
_WHOLE = ("number", "instant", "position", "given_after")
_REAL = ("label", "offered", "expected", "spread", "last_value")
_FACTS = [(name, "<i8") for name in _WHOLE] + [(name, "<f8") for name in _REAL]
_WIDTH_IN_DEVIATIONS = 3.29  # of the default interval


def upgrade_predictor(series: Saved) -> dict[str, Any]:
    timeline, reached = series["timeline"], series["model_position"].integer(-1, 2**62)
    end = timeline["rows"].integer()
    buffers = [
        series[name] for name in ("unlabelled", "waiting") if series[name]["facts"].entries()
    ]
    rows = _joined(buffers, "ordinal", np.int64)
    series.require(
        (np.diff(rows, prepend=max(0, end - _MOST_ROWS) - 1, append=end) > 0).all(),
        "rows are out of order",
    )
    first = int(rows[0]) if len(rows) else end
    ahead = series["waiting"]["facts"].get("ordinal")
    positions = timeline["history"]["positions"].array(np.int64, None)
    is_known = positions <= reached
    return {
        "model": series["model"].value,
        "learner": {
            "baseline": series["baseline"].value,
            "doubt": {"labels": 0, "largest_error": 0.0, "held": None},
            "lag_positions": positions[is_known],
            "lag_values": timeline["history"]["values"].array(float, len(positions))[is_known],
            "passed": end - (len(ahead.value) if ahead else 0),
            "position": reached,
        },
        "timeline": {name: timeline[name].value for name in ("clock", "terms")},
        "log": _log(buffers, rows - first, first, end - first),
        "pending_rows": rows,
        "pending": np.concatenate([each["facts"]["ticket"].value for each in buffers] or [[]]),
        "history": {"floor": first, "snapshots": []},
        "change_to_report": series["change_to_report"].value,
        "complete_after": timeline["clock"]["instant"].value,
    }


def _joined(buffers: list[Saved], name: str, dtype: Any = np.float64) -> np.ndarray:
    parts = [
        each["facts"][name].array(dtype, len(each["facts"]["instant"].value)) for each in buffers
    ]
    return np.concatenate([np.empty(0, dtype), *parts])


def _log(buffers: list[Saved], at: np.ndarray, first: int, count: int) -> dict[str, Any]:
    issued = np.full((count, len(_ISSUED)), np.nan)
    issued[at] = np.column_stack([_joined(buffers, name) for name in _ISSUED])
    facts = np.zeros(count, [*_FACTS, ("tie", "<i4"), ("status", "i1")])
    facts["number"] = first + 1 + np.arange(count)
    kept_before = np.searchsorted(at, np.arange(count), side="right") - 1
    for name in ("instant", "position"):
        facts[name] = _joined(buffers, name, np.int64)[kept_before]
    facts["tie"], facts["status"], facts["label"] = -1, _FORGOTTEN, np.nan
    facts["tie"][at], facts["label"][at] = (
        _joined(buffers, "tie", np.int64),
        _joined(buffers, "target"),
    )
    facts["status"][at] = np.where(np.isnan(facts["label"][at]), _OPEN, _WAITING)
    facts["offered"] = facts["label"]
    facts["given_after"] = np.where(facts["status"] == _WAITING, facts["number"], -1)
    facts["expected"], facts["last_value"] = issued[:, 0], issued[:, 3]
    facts["spread"] = (issued[:, 2] - issued[:, 1]) / _WIDTH_IN_DEVIATIONS
    return {
        "first": first,
        "labels": 0,
        "facts": facts,
        "features": _features(buffers, at, count),
        "issued": {"names": list(_ISSUED), "numbers": issued, "texts": []},
        "ids": None,
    }


def _features(buffers: list[Saved], at: np.ndarray, count: int) -> dict[str, Any]:
    numbers: dict[str, np.ndarray] = {}
    texts: dict[str, np.ndarray] = {}
    for each in buffers:
        own, at = np.split(at, [len(each["facts"]["instant"].value)])
        for name, column in each["features"].entries().items():
            if isinstance(column.value, np.ndarray):
                values = column.array(np.float64, len(own))
                numbers.setdefault(name, np.full(count, np.nan))[own] = values
            else:
                cells = [
                    None if cell.value is None else cell.text() for cell in column.items(len(own))
                ]
                texts.setdefault(name, np.full(count, None, object))[own] = cells
    return {
        "names": list(numbers),
        "numbers": np.column_stack([np.empty((count, 0)), *numbers.values()]),
        "texts": [[name, cells.tolist()] for name, cells in texts.items()],
    }
