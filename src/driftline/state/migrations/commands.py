"""The frozen reader of what the commands saved in format 1.

Its names are literal, so that no change elsewhere alters what an old file means. When format 2
gains a field, give it here the value that does what format 1 did. Models and pending predictions
carry their own versions, and pass through. The result is checked as any format 2 tree is.
"""

from typing import Any

import numpy as np

from driftline.state.checked import Saved
from driftline.state.migrations.series import upgrade_predictor

_SUMS = {
    "predict": (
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
    ),
    "forecast": ("learned", "missing", "repeated", "back_filled"),
}


def upgrade_head(tree: Any, version: int) -> Any:
    """The top level of any state, apart from its series."""
    head = Saved(tree)
    if version > 1 or head["kind"].text() == "model":
        return tree
    names = _SUMS[head["command"].text(_SUMS)]
    sums = head["ledger"]["sums"].array(np.float64, None, len(names))
    if stamps := head["intake"].get("stamps"):
        tree = tree | {"intake": _with(head["intake"], stamps=_with(stamps, intervals=False))}
    gaps = {"longest_gap": np.zeros(len(sums), np.int64), "doubted": np.zeros(len(sums), np.int64)}
    gaps["far_instant"] = np.full(len(sums), -(2**63))
    named = dict(zip(names, sums.T, strict=True))
    if "scored" in named:
        named |= {"weight": named["scored"], "crps_weight": named["crps_scored"]}
    return tree | {
        "ledger": tree["ledger"] | gaps | {"sums": named},
        "intake": tree["intake"]
        | {"refused": np.empty(0, np.int64), "far_rows": [], "recent": None},
        "labels_output": None,
        "journal": None,
        "pool": None,
        "settings": _upgrade_settings(head["settings"]),
        "format": _upgrade_format(head["format"]),
    }


def upgrade_series(tree: Any, version: int) -> Any:
    """One series, with its model under "model"."""
    series = Saved(tree)
    if version > 1:
        return tree
    if series.get("timeline") is None:
        earlier = series.get("earlier")
        return _upgrade_forecast(series) | {"earlier": earlier and _upgrade_forecast(earlier)}
    return upgrade_predictor(series)


def _upgrade_format(form: Saved) -> dict[str, Any]:
    columns = form["columns"].entries()
    shape: dict[str, Any] = {
        "sort": False,
        "aggregate": None,
        "gaps": None,
        "long": [],
        "wide": False,
    }
    return _with(
        form,
        options=_with(form["options"], skip_bad_lines=False, **shape),
        shaping=None,
        columns={name: _with(column, scaled=False) for name, column in columns.items()},
    )


def _with(saved: Saved, **added: Any) -> dict[str, Any]:
    return {name: each.value for name, each in saved.entries().items()} | added


def _upgrade_settings(settings: Saved) -> dict[str, Any]:
    values = {name: each.value for name, each in settings.entries().items()}
    values["holidays"] = None
    if "delay" in values:
        values |= {"window": 10_000, "id": None, "keep": [], "input_lags": []}
        values |= {"kind": "number", "weight": None, "classes": []}
        values |= {"others": [], "other_kinds": [], "share": False}
    if "horizon" in values:
        values |= {"parts": False, "rollup": False, "share": False}
    # `run_table` kept whatever it was given for this switch.
    return values | ({"calendar": bool(values["calendar"])} if "calendar" in values else {})


def _upgrade_forecast(series: Saved) -> dict[str, Any]:
    """It has no calendar terms yet. Its steps without a value stand for those without a row."""
    has_row = ~np.isnan(series["recent"].array(np.float64, None))
    has_gaps = series["is_calendar"].flag() and not has_row.all()
    tree = series.value | {
        "terms": [],
        "timetable": {"has_row": has_row} if has_gaps else {},
        "recent_inputs": {},
        "opening": None,
    }
    if (facts := series["opening"]["facts"]).entries():
        instants = facts["instant"].array(np.int64, None)
        offsets = facts["offset"].array(np.int64, len(instants))
        runs = np.column_stack([np.diff(instants, prepend=0), offsets, np.ones_like(offsets)])
        features = series["opening"]["features"].value
        tree["opening"] = {"runs": runs, "target": facts["target"].value, "features": features}
    if backtest := series.get("backtest"):
        steps = np.arange(1, backtest["horizon"].integer(1, 100_000) + 1)
        trials = [
            {name: part.value for name, part in each.entries().items()} | {"steps": steps}
            for each in backtest["trials"].items()
        ]
        tree["backtest"] = backtest.value | {"trials": trials}
    return tree
