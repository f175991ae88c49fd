"""What the page is told of one target of one series: its rows, its inputs and its held labels."""

import math
from typing import Any

import numpy as np

from driftline.streams.log.events import ALARMS, OUTLIER, EventLog, Status
from driftline.streams.predictions.series import PredictSeries
from driftline.tables.times.stamps import StampFormat

View = dict[str, Any]

MOST_ROWS = 10_000
MOST_LISTED = 50
_MOST_EFFECTS = 8
_OF_NUMBERS = ("mean", "lower", "upper", "baseline", "noise", "drift")
_OF_CLASSES = ("predicted", "probability", "baseline")


def series_view(series: PredictSeries, stamps: StampFormat | None) -> View:
    log, model = series.log, series.model
    window = np.arange(series.history.floor - log.first, len(log))
    window = window[log.facts["status"][window] != Status.FORGOTTEN]
    doubted = window[np.isin(log.facts["status"][window], (Status.HELD, Status.REFUTED))]
    faults = model.faulty_inputs() if hasattr(model, "faulty_inputs") else {}
    axis = "row" if stamps is None else "date" if stamps.is_calendar else "number"
    return {
        "axis": axis,
        "rows": _rows(series, window[-MOST_ROWS:], axis),
        **_effects(series),
        "faults": [{"feature": name, "kind": kind} for name, kind in faults.items()],
        "held_count": len(doubted),
        "held": [_held(log, at, stamps) for at in doubted[::-1][:MOST_LISTED].tolist()],
    }


def _rows(series: PredictSeries, at: np.ndarray, axis: str) -> View:
    """A class is its place among the job's."""
    facts, issued, job = series.log.facts, series.log.issued.take(at), series.job
    places = {
        "row": facts["number"][at],
        # Milliseconds on the rows' present wall clock, which never steps back.
        "date": (facts["instant"][at] + facts["offset"][at[-1:]]) / 1e3,
        "number": facts["instant"][at] / 1e6,
    }
    raised = np.nan_to_num(issued.get("alarm", np.zeros(len(at)))).astype(int)
    # A change is issued on one row, and may be noted again on the label that revealed it.
    alarms = np.where(facts["alarm"][at] == OUTLIER, OUTLIER, raised * (raised != OUTLIER))
    names = _OF_CLASSES if job.has_classes else _OF_NUMBERS
    rows = {
        "x": places[axis].tolist(),
        "actual": facts["label"][at].tolist(),
        **{name: issued[name].tolist() for name in names if name in issued},
        "alarms": [[index, ALARMS[alarms[index]]] for index in np.flatnonzero(alarms).tolist()],
    }
    if job.weight is not None:
        rows["weight"] = facts["weight"][at].tolist()
    if job.has_classes:
        rows["loss"] = facts["crps"][at].tolist()
        rows["set"] = [list(map(ord, members or "")) for members in issued.get("set", ())]
    return rows


def _effects(series: PredictSeries) -> View:
    """The calendar's terms count as one input, which has no direction."""
    model: Any = series.model
    calendar = series.timeline.derived(series.job, np.zeros(1, np.int64))
    found = model.importance() if model.rows_learned else []
    effects = [each._asdict() for each in found if each.feature not in calendar]
    size = math.hypot(*(each.size for each in found if each.feature in calendar))
    effects.append({"feature": "time of day, week or year", "slope": None, "size": size})
    effects.sort(key=lambda effect: -effect["size"])
    return {
        "effects": [effect for effect in effects[:_MOST_EFFECTS] if effect["size"] > 0],
        "effects_on": model._explained_class() if series.job.has_classes else None,
    }


def _held(log: EventLog, at: int, stamps: StampFormat | None) -> View:
    facts, issued = log.facts, log.issued.get(at)
    return {
        "id": log.ids[at] or str(facts["number"].item(at)),
        "time": stamps and stamps.render(facts["instant"][at], facts["offset"][at]),
        "actual": facts["label"].item(at),
        **{name: issued.get(name) for name in ("mean", "lower", "upper")},
        "status": Status(facts["status"][at]).name.lower(),
    }
