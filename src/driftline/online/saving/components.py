"""What the default model saves besides its inputs and its networks: one line for each component."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from driftline.online.engine import Engine
from driftline.online.pending import MAX_EXPERTS
from driftline.online.saving import neighbours, projection
from driftline.online.saving.inputs import LARGEST_CLEANED, matches, read_names
from driftline.state.checked import Limits, Saved
from driftline.state.components import Component, Tree, ring_order, without

# A newcomer starts at 2% of the best expert's weight. Most of that handicap lies in the merit,
# which a hundred rows renew.
_FIRST_MERIT, _FIRST_USE = -3.0, -1.0
_FIRST_SQUARE = 3.0
_POSITIVE = (0.0, math.inf)
# Far wider than anything that the stages reach.
_SCALE_LIMITS = dict.fromkeys(("recent_error", "usual_error", "recent_scale"), _POSITIVE)
_SCALE_LIMITS |= dict.fromkeys(("coefficients", "covariance"), (-1e4, 1e4))
_SHARE_LIMITS = {"coefficients": (0.0, 1.0), "covariance": (-1.0, 1.0)}
_SLOT_FIELDS = ("values", "used", "errors")
_ERROR_LIMITS = {"errors": (-100.0, 100.0)}


class Parts(NamedTuple):
    """An engine, and how it differs from the one that was saved."""

    engine: Engine
    columns_moved: bool = False
    warmed: frozenset[str] = frozenset()  # the experts that know only the recent rows


def plain(
    version: int,
    arrays: Callable[[Engine], dict[str, np.ndarray]],
    limits: Limits | None = None,
) -> Component[Parts]:
    """A component that is just some arrays, of numbers or records. `limits` names either."""

    def write(parts: Parts) -> Tree:
        return {name: array.copy() for name, array in arrays(parts.engine).items()}

    def read(saved: Saved, parts: Parts) -> None:
        for name, array in arrays(parts.engine).items():
            saved[name].fill(array, limits, name)

    return Component(version, write, read)


def _write_blend(parts: Parts) -> Tree:
    blend = parts.engine.stages.blend
    count, (tilts, covariance) = blend["experts"][0], _tilt_of(parts.engine)
    return {
        "experts": parts.engine.expert_names[:count],
        "merits": blend["merits"][0, :count].copy(),
        "uses": blend["uses"][0, :count].copy(),
        "squares": blend["squares"][0, :count].copy(),
        "error": float(blend["error"][0]),
        "recent_error": float(blend["recent_error"][0]),
        "rows": int(blend["rows"][0]),
        "shocked": bool(blend["shocked"][0]),
        "shock_record": int(blend["shock_record"][0]),
        "tilts": tilts[:count].copy(),
        "tilt_covariance": covariance[:count, :count].copy(),
    }


def _tilt_of(engine: Engine) -> tuple[np.ndarray, np.ndarray]:
    record = engine.stages.tilt[0]
    return record["coefficients"], record["covariance"].reshape(MAX_EXPERTS, MAX_EXPERTS)


def _read_tilt(saved: Saved, engine: Engine, names: list[str], kept: list[str]) -> None:
    """The experts that are not `kept` start with no tilt, which is then unrelated to the rest."""
    then = [names.index(name) for name in kept]
    now, count = [engine.expert_names.index(name) for name in kept], len(names)
    tilts, covariance = _tilt_of(engine)
    tilts[now] = saved["tilts"].array(float, count, within=(-100, 100))[then]
    whole = saved["tilt_covariance"].array(float, count, count, within=(-1, 1))
    covariance[np.ix_(now, now)] = whole[np.ix_(then, then)]


def _read_blend(saved: Saved, parts: Parts) -> None:
    blend, names = parts.engine.stages.blend, read_names(saved["experts"])
    today = parts.engine.expert_names[: blend["experts"][0]]
    then, now = matches(names, today)
    # If all were warmed, they were so on the same rows as these scores.
    newcomers = parts.warmed if len(parts.warmed) < len(parts.engine.specs) else ()
    for field, first in (("merits", _FIRST_MERIT), ("uses", _FIRST_USE)):
        scores = blend[field][0, : len(today)]
        scores[:] = first
        scores[now] = saved[field].array(float, len(names), within=(-100, 100))[then]
        scores[[name in newcomers for name in today]] = first
    if saved.get("squares"):
        squares = blend["squares"][0, : len(today)]
        squares[:] = _FIRST_SQUARE
        squares[now] = saved["squares"].array(float, len(names), within=(1e-6, 1e6))[then]
        squares[[name in newcomers for name in today]] = _FIRST_SQUARE
        blend["error"], blend["rows"] = saved["error"].number(0), saved["rows"].integer()
        blend["recent_error"] = saved["recent_error"].number(0)
        blend["shocked"] = saved["shocked"].flag()
        blend["shock_record"] = saved["shock_record"].integer(-3, 3)
    if saved.get("tilts"):
        kept = [name for name in today if name in names and name not in newcomers]
        _read_tilt(saved, parts.engine, names, kept)


def _write_offsets(parts: Parts) -> Tree:
    """A feature with few values uses few of its slots, and only those are saved."""
    tables = parts.engine.stages.offsets
    is_used = tables["used"] > 0
    slots = {name: _by_slot(tables, name)[is_used] for name in _SLOT_FIELDS}
    return {"tables": without(tables, *_SLOT_FIELDS), "is_used": np.packbits(is_used), **slots}


def _read_offsets(saved: Saved, parts: Parts) -> None:
    tables = parts.engine.stages.offsets
    saved["tables"].fill(tables, _ERROR_LIMITS)  # Format 1's hold every slot.
    if saved.get("is_used"):
        bits = np.unpackbits(saved["is_used"].array(np.uint8, tables["used"].size // 8))
        is_used = bits.reshape(tables["used"].shape) > 0
        for name in _SLOT_FIELDS:
            slots = _by_slot(tables, name)[is_used]
            saved[name].fill(slots, _ERROR_LIMITS, name)
            _by_slot(tables, name)[is_used] = slots


def _by_slot(tables: np.ndarray, name: str) -> np.ndarray:
    """A view of a field, as (features, slots, its numbers for a slot)."""
    features, slots = tables["used"].shape
    return tables[name].reshape(features, slots, tables[name].shape[1] // slots)


def _write_monitor(parts: Parts) -> Tree:
    return {"record": without(parts.engine.stages.monitor, "threshold")}


def _read_monitor(saved: Saved, parts: Parts) -> None:
    saved["record"].fill(parts.engine.stages.monitor)


def _write_neighbours(parts: Parts) -> Tree:
    near = parts.engine.stages.neighbours
    if not len(near.errors):
        return {}
    order = ring_order(int(near.window.count[0]), len(near.errors))
    rings = {"errors": near.errors[order], "misses": near.misses[order]}
    return neighbours.write(near.window, near.search) | rings


def _read_neighbours(saved: Saved, parts: Parts) -> None:
    near = parts.engine.stages.neighbours
    if len(near.errors):
        neighbours.read(saved, near.window, near.search, (-LARGEST_CLEANED, LARGEST_CLEANED))
        order = ring_order(int(near.window.count[0]), len(near.errors))
        near.errors[order] = saved["errors"].array(float, len(order))
        near.misses[order] = saved["misses"].array(np.float32, len(order), within=(0, 100))


COMPONENTS: dict[str, Component[Parts]] = {
    "projection": Component(
        1,
        lambda parts: projection.write(parts.engine.experts.projection),
        lambda saved, parts: projection.read(saved, parts.engine.experts.projection),
        lambda _, parts: not parts.columns_moved,
    ),
    "blend": Component(1, _write_blend, _read_blend),
    "scale": plain(1, lambda engine: {"record": engine.stages.scale}, _SCALE_LIMITS),
    "corrections": plain(1, lambda engine: {"record": engine.stages.corrections}, _SHARE_LIMITS),
    "neighbours": Component(
        1, _write_neighbours, _read_neighbours, lambda _, parts: not parts.columns_moved
    ),
    "guards": plain(
        1,
        lambda engine: {"records": engine.stages.guards},
        dict.fromkeys(("rows", "error", "plain_error", "own_error"), _POSITIVE),
    ),
    "autoregression": plain(
        1, lambda engine: {"record": engine.stages.autoregression}, _ERROR_LIMITS
    ),
    "offsets": Component(
        1, _write_offsets, _read_offsets, lambda _, parts: not parts.columns_moved
    ),
    "offer": plain(1, lambda engine: {"record": engine.stages.offer}, {"power": _POSITIVE}),
    "calibrator": plain(
        1, lambda engine: {"counts": engine.stages.calibrator}, {"counts": _POSITIVE}
    ),
    "monitor": Component(1, _write_monitor, _read_monitor),
}
