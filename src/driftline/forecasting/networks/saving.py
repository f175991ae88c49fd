"""The networks' saved form: the series, the one-step model, and the components listed here."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from driftline.features.series import term_names
from driftline.forecasting.member import LANE_LENGTHS
from driftline.forecasting.networks import allocation
from driftline.forecasting.networks.member import Networks
from driftline.forecasting.networks.rehearsal import LONGEST_GAP, Past
from driftline.numerics.arrays import Floats
from driftline.online.inputs.recent import HISTORY_ROWS
from driftline.online.saving import whole
from driftline.online.saving.inputs import matches, read_names
from driftline.state.checked import Saved
from driftline.state.components import (
    Component,
    Tree,
    has_version,
    read_components,
    ring_order,
    without,
    write_components,
)

_SERIES_VERSION = 1  # Nothing can warm the series, so another version needs a migration.
_POSITIVE = (0.0, math.inf)
_AVERAGE_LIMITS = {"error": _POSITIVE, "drift": _POSITIVE, "uncertainty": (0, 1)}
_KNOT_LIMITS = {"seen": _POSITIVE, "rows": _POSITIVE, "counts": _POSITIVE, "log_factor": (-10, 10)}
_LANE_ARRAYS = ("origins", "members", "weights", "scales", "values", "levels")
_LEAST_SHARE = 0.1


class Parts(NamedTuple):
    """An engine, and how it differs from the one that was saved."""

    engine: Networks
    columns_moved: bool = False
    warmed: frozenset[str] = frozenset()

    @property
    def experts(self) -> list[str]:
        return [spec.name for spec in self.engine.one_step.specs]


def write(engine: Networks, outside: list[str]) -> Tree:
    past, steps = engine.past, steps_of(engine)
    series = {
        "version": _SERIES_VERSION,
        "steps": steps,
        "gap": int(past.averages["gap"][0]),
        "filled": past.ring[ring_order(steps, len(past.ring))],
        "recent": allocation.recent(past),
    }
    one_step = whole.write(engine.one_step, term_names(past.terms) + outside)
    return {"series": series, "one_step": one_step} | write_components(COMPONENTS, Parts(engine))


def read(saved: Saved, engine: Networks, outside: list[str]) -> bool:
    """False if the terms have changed so that some of the saved experts are lost."""
    _read_series(saved["series"], engine.past)
    relearned = cache(lambda: _relearned(engine))
    columns = term_names(engine.past.terms) + outside
    found = whole.read(saved["one_step"], engine.one_step, columns, lambda: relearned().one_step)
    engine.fit_buffers()
    parts = Parts(engine, found.columns_moved, found.warmed)
    read_components(COMPONENTS, saved, parts, lambda: Parts(relearned()))
    return not (found.warmed and found.columns_moved)


def steps_of(engine: Networks) -> int:
    return int(engine.past.averages["steps"][0])


def _fill_ring(ring: Floats, values: Floats, steps: int) -> None:
    order = ring_order(steps, len(ring), min(len(ring), len(values)))
    ring[order] = values[len(values) - len(order) :]


def _read_series(saved: Saved, past: Past) -> None:
    saved.require(has_version(saved, _SERIES_VERSION), "is of an unknown version")
    steps = past.averages["steps"] = saved["steps"].integer()
    past.averages["gap"] = saved["gap"].integer(0, LONGEST_GAP)
    for name, ring in (("filled", past.ring), ("recent", past.recent)):
        values = saved[name].array(float, None)
        saved[name].require(not (np.abs(values) > 1e150).any(), "holds too large a value")
        _fill_ring(ring, values, steps)


def remembered(engine: Networks) -> tuple[Floats, Floats]:
    """The recent values, as far back as their outside inputs are known too."""
    past, history = engine.past, engine.one_step.experts.history
    values, steps = allocation.recent(past), steps_of(engine)
    outside = np.full((len(values), history.features.shape[1] - len(past.terms)), np.nan)
    if outside.shape[1]:  # They are kept only beside the last known values.
        order = ring_order(int(history.clock["targets"][0]), HISTORY_ROWS)
        places = history.rows["time"][order] - 1.0 - (steps - len(values))
        kept = (places >= 0) & (places < len(values))
        outside[places[kept].astype(int)] = history.features[order[kept], len(past.terms) :]
        first = int(places[kept].min(initial=len(values)))
        values, outside = values[first:], outside[first:]
    return values, outside


def _relearned(engine: Networks) -> Networks:
    """A blank engine that has learned the recent values, at their own steps."""
    past, steps, (values, outside) = engine.past, steps_of(engine), remembered(engine)
    relearned = Networks(engine.settings, steps - len(values))
    filled = past.ring[ring_order(steps, len(past.ring))]
    _fill_ring(relearned.past.ring, filled[: len(filled) - len(values)], steps - len(values))
    relearned.one_step = engine.one_step.blank()
    relearned.fit_buffers()
    relearned.learn(values, outside, np.empty(0))
    return relearned


def _write_averages(parts: Parts) -> Tree:
    averages = parts.engine.past.averages
    return {
        "record": without(averages, "steps", "gap", "shares"),
        "experts": parts.experts,
        "shares": averages["shares"][0, : len(parts.experts)].copy(),
    }


def _read_averages(saved: Saved, parts: Parts) -> None:
    averages, names = parts.engine.past.averages, read_names(saved["experts"])
    learned = without(averages, "steps", "gap", "shares")
    saved["record"].fill(learned, _AVERAGE_LIMITS)
    averages[list(learned.dtype.names or ())] = learned
    then, now = matches(names, parts.experts)
    shares = averages["shares"][0, : len(parts.experts)]
    shares[now] = saved["shares"].array(float, len(names), within=(0, 2))[then]
    is_warmed = np.array([name in parts.warmed for name in parts.experts])
    if shares[~is_warmed].sum() >= _LEAST_SHARE:
        shares[is_warmed] = 0.0
    if averages["scored"][0] and shares.sum() < _LEAST_SHARE:
        shares[:] = 1.0 / len(shares)


def _write_lanes(parts: Parts) -> Tree:
    arrays = {name: getattr(parts.engine.lanes, name).copy() for name in _LANE_ARRAYS}
    return {"experts": parts.experts} | arrays


def _lanes_fit(saved: Saved, parts: Parts) -> bool:
    same_experts = read_names(saved["experts"]) == parts.experts
    return same_experts and not parts.warmed and not parts.columns_moved


def _read_lanes(saved: Saved, parts: Parts) -> None:
    lanes, networks = parts.engine.lanes, parts.engine.one_step.experts.networks.experts
    limits = {"columns": (0, max(lanes.scales.shape[2] - 1, 0)), "age": (0, max(LANE_LENGTHS))}
    for name in _LANE_ARRAYS:
        saved[name].fill(getattr(lanes, name), limits)
    fit = lanes.members["hidden"] <= networks["spec"]["hidden"]
    fit &= lanes.members["slots"] <= networks["layout"]["capacity"]
    saved["members"].require(fit.all(), "do not fit the experts")


COMPONENTS: dict[str, Component[Parts]] = {
    "averages": Component(1, _write_averages, _read_averages),
    "horizons": Component(
        1,
        lambda parts: {"knots": parts.engine.past.knots.copy()},
        lambda saved, parts: saved["knots"].fill(parts.engine.past.knots, _KNOT_LIMITS),
    ),
    "rehearsals": Component(1, _write_lanes, _read_lanes, _lanes_fit),
}
