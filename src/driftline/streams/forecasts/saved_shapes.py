"""What a saved series of `driftline forecast` must be, before anything is built from it."""

from functools import partial

import numpy as np

from driftline.features.calendar import DAY
from driftline.features.lags import MAX_LAG
from driftline.models import persist
from driftline.models.forecaster import MAX_HORIZON, Forecaster
from driftline.state.checked import Saved
from driftline.state.shapes import (
    FARTHEST,
    Shape,
    checked_elsewhere,
    conform,
    fields_of,
    floats,
    integers,
    mapping,
    optional,
    whole,
)
from driftline.streams.forecasts.backtest import MEASURES, TABULATED
from driftline.streams.forecasts.series import Progress
from driftline.streams.saved_shapes import check_clock, check_features, check_rows


def check_revisable(saved: Saved) -> None:
    earlier = optional(partial(_check_series, further={}))
    _check_series(saved, {"window": whole(), "earlier": earlier, "since": _check_rows})
    has_rows = bool(saved["since"]["facts"].value)
    saved["since"].require(has_rows == bool(saved.get("earlier")), "lacks its other half")


def _check_series(saved: Saved, further: dict[str, Shape]) -> None:
    conform(saved, _SERIES | further)
    steps, recent = saved["progress"]["steps"].value, saved["recent"].value
    saved["clock"].require(saved["clock"]["position"].value == steps - 1, "is out of step")
    has_model = saved.get("model") is not None
    saved.require(has_model == bool(steps) == bool(len(recent)), "lacks its model or its values")
    if has_model:
        saved["model"]["class"].text([Forecaster.__name__])
    check_features(saved["recent_inputs"], len(recent))
    if backtest := saved.get("backtest"):
        _check_backtest(backtest, steps, baselines=1 + len(saved["seasons"].value))


def _check_backtest(saved: Saved, steps: int, *, baselines: int) -> None:
    horizon = saved["horizon"].integer(1, MAX_HORIZON)
    open_forecast = {
        "origin": whole(0, steps),
        "steps": integers(horizon, 1, MAX_HORIZON),
        "forecast": optional(floats(horizon, TABULATED)),
        "model": checked_elsewhere,
        "baselines": floats(baselines, 2, horizon),
        "actual": floats(None),
        "inputs": checked_elsewhere,
    }
    shape = {
        "horizon": whole(),
        "level": lambda level: level.require(0 < level.number() < 1, "is no probability"),
        "next_origin": whole(),
        "trials": [open_forecast],
        "origins": [whole(0, steps)],
        "scores": [floats(1 + baselines, MEASURES, horizon)],
    }
    conform(saved, shape)
    saved["scores"].items(len(saved["origins"].value))
    for each in saved["trials"].items():
        check_features(each["inputs"], len(each["actual"].value))
        each["steps"].require((np.diff(each["steps"].value) > 0).all(), "are out of order")
        if model := each.get("model"):
            # It is otherwise first read in the middle of a run.
            model["class"].text([Forecaster.__name__])
            persist.from_tree(model.value)
        else:
            each["forecast"].array(np.float64, horizon, TABULATED)


def _check_rows(saved: Saved) -> None:
    check_rows(saved, ("tie", "offset"), ())


def _check_opening(saved: Saved) -> None:
    conform(
        saved, {"runs": checked_elsewhere, "target": floats(None), "features": checked_elsewhere}
    )
    count = len(saved["target"].value)
    runs = saved["runs"].array(np.int64, None, 3, within=(-FARTHEST, FARTHEST)).astype(object)
    intervals, offsets, counts = runs.T
    is_whole = (
        count and counts.sum() == count and (counts > 0).all() and (abs(offsets) <= DAY).all()
    )
    saved["runs"].require(is_whole, "do not fit the rows")
    is_sorted = (intervals[1:] >= 0).all() and (intervals[0] >= 0 or counts[0] == 1)
    saved["runs"].require(is_sorted and intervals @ counts <= FARTHEST, "are out of order")
    check_features(saved["features"], count)


def _check_timetable(saved: Saved) -> None:
    conform(saved, {name: _TIMETABLE[name] for name in saved.entries() if name in _TIMETABLE})


_LAST_DAY = 3_000_000
_TIMETABLE: dict[str, Shape] = {
    "shift": whole(-10_000 * DAY, 10_000 * DAY),
    "shifted_at": whole(-FARTHEST, FARTHEST),
    "offset": whole(-DAY, DAY),
    "day": whole(-_LAST_DAY, _LAST_DAY),
    "has_row": lambda saved: saved.array(np.bool_, None),
    "stamp_days": integers(None, -_LAST_DAY, _LAST_DAY),
    "holidays": mapping(Saved.flag),
}
_SERIES: dict[str, Shape] = {
    "model": checked_elsewhere,
    "clock": check_clock,
    "seasons": [lambda season: season.number(2, MAX_LAG)],
    "progress": fields_of(
        Progress, steps=whole(), repeated=whole(), offset=whole(-DAY, DAY), latest_day=whole(0, 30)
    ),
    "recent": floats(None),
    "ahead": _check_rows,
    "opening": optional(_check_opening),
    "terms": [Saved.text],
    "timetable": _check_timetable,
    "recent_inputs": checked_elsewhere,
    "backtest": checked_elsewhere,
    "is_calendar": Saved.flag,
}
