"""What a saved series of `driftline predict` must be, before anything is built from it."""

import numpy as np

from driftline.features.calendar import DATED, PERIODS
from driftline.state.checked import Saved
from driftline.state.shapes import (
    Shape,
    checked_elsewhere,
    conform,
    fields_of,
    floats,
    integers,
    optional,
    whole,
)
from driftline.streams.saved_shapes import POSITION, check_clock, check_rows
from driftline.streams.scores import LastValue

_PLACES = ("tie", "ordinal", "position", "moment", "known_from")
_PREDICTED = ("mean", "lower", "upper", "baseline", "baseline_std")


def check_predictor(saved: Saved) -> None:
    conform(saved, _PREDICTOR)
    saved["model"]["class"].text(["Regressor", "BootstrapRegressor"])
    clock, reached = saved["timeline"]["clock"]["position"].value, saved["model_position"].value
    saved["model_position"].require(reached <= clock, "is ahead of the clock")
    if saved["waiting"]["facts"].value:
        positions = saved["waiting"]["facts"]["position"]
        steps = np.diff(positions.value, prepend=reached, append=clock)
        positions.require((steps >= 0).all(), "is out of order")


def _check_rows(saved: Saved) -> None:
    check_rows(saved, _PLACES, _PREDICTED)


def _check_lags(saved: Saved) -> None:
    count = len(saved["positions"].array(np.int64, None))
    places = integers(count)
    conform(saved, {"positions": places, "values": floats(count), "known_from": places})


def _check_term(saved: Saved) -> None:
    cycle, harmonic = saved.items(2)
    cycle.text([*PERIODS, *DATED])
    harmonic.integer(1, 1_000_000)


def _check_sum(saved: Saved) -> None:
    saved.require(not saved.number() < 0, "is negative")


_PREDICTOR: Shape = {
    "model": checked_elsewhere,
    "timeline": {
        "clock": check_clock,
        "history": _check_lags,
        "terms": optional([_check_term]),
        "rows": whole(),
    },
    "resumable": Saved.flag,
    "baseline": fields_of(LastValue, squares=_check_sum, weight=_check_sum),
    "waiting": _check_rows,
    "unlabelled": _check_rows,
    "model_position": POSITION,
    "change_to_report": Saved.flag,
}
