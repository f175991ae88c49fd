"""What a saved series of `driftline forecast` must be, before anything is built from it."""

from functools import partial

import numpy as np

from driftline.features.calendar import DAY
from driftline.features.lags import MAX_LAG
from driftline.models import persist
from driftline.models.forecaster import MAX_HORIZON, Forecaster
from driftline.state.checked import Saved
from driftline.state.shapes import (
    Shape,
    checked_elsewhere,
    conform,
    fields_of,
    floats,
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
    if backtest := saved.get("backtest"):
        _check_backtest(backtest, steps, baselines=1 + len(saved["seasons"].value))


def _check_backtest(saved: Saved, steps: int, *, baselines: int) -> None:
    horizon = saved["horizon"].integer(1, MAX_HORIZON)
    open_forecast = {
        "origin": whole(0, steps),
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
        if model := each.get("model"):
            # It is otherwise first read in the middle of a run.
            model["class"].text([Forecaster.__name__])
            persist.from_tree(model.value)
        else:
            each["forecast"].array(np.float64, horizon, TABULATED)


def _check_rows(saved: Saved) -> None:
    check_rows(saved, ("tie", "offset"), ())


_SERIES: dict[str, Shape] = {
    "model": checked_elsewhere,
    "clock": check_clock,
    "seasons": [lambda season: season.number(2, MAX_LAG)],
    "progress": fields_of(
        Progress, steps=whole(), repeated=whole(), offset=whole(-DAY, DAY), latest_day=whole(0, 30)
    ),
    "recent": floats(None),
    "ahead": _check_rows,
    "opening": _check_rows,
    "backtest": checked_elsewhere,
    "is_calendar": Saved.flag,
}
