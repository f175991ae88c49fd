"""The memory of past features, and the lags that the engine's columns hold."""

import numpy as np

from driftline.features.rows import LARGEST_VALUE
from driftline.features.scaling import SCALER_LIMITS
from driftline.online.delays import response, ring
from driftline.online.delays.front import MOST_FOUND, Front
from driftline.online.saving.inputs import LATEST_TIME
from driftline.state.checked import Saved
from driftline.state.components import Tree, has_version, is_finite

VERSION = 1

_STEPS = (0, LATEST_TIME)
_VALUES = (-1e3 * LARGEST_VALUE, 1e3 * LARGEST_VALUE)
_LIMITS = SCALER_LIMITS | {
    **dict.fromkeys(("newest", "labelled", "steps", "anchor_step", "last_entered"), _STEPS),
    **dict.fromkeys(("targets", "anchor"), _VALUES),
    **dict.fromkeys(("relevance", "tent_relevance"), (1e-6, 1e6)),
    **dict.fromkeys(("weight", "news_power", "gain_std"), (0, np.inf)),
    "dead_time": (0, ring.LONGEST_FOUND),
    "fading": (0, 1),
    "missed": (-1, 1),
    "sums": (-1e6, 1e6),
    "wanted_depth": (0, ring.MOST_DEPTH),
}
_MAY_BE_MISSING = ("values", "terms", "anchor_terms")


def _arrays(front: Front) -> dict[str, np.ndarray]:
    own = front.lookback
    arrays = own.ring._asdict() | front.search._asdict() | own.response._asdict()
    del arrays["work"]
    return arrays


def _filled(front: Front) -> dict[str, np.ndarray]:
    count = front.lookback.response.fit["count"][0]
    in_window = ("steps", "targets", "terms")
    return {k: array[:count] if k in in_window else array for k, array in _arrays(front).items()}


def write(front: Front) -> Tree:
    own = front.lookback
    return {name: array.copy() for name, array in _filled(front).items()} | {
        "version": VERSION,
        "sources": own.sources.copy(),
        "targets_seen": int(own.schedule["targets"][0]),
        "has_window": len(own.response.steps) > 0,
    }


def read(saved: Saved | None, front: Front, features: int) -> None:
    """A file without this component starts with no memory. The engine is left to its own reader."""
    least_depth = len(front.lookback.ring.values)
    if saved is None:
        front.start(features, least_depth, 0)
        return
    saved.require(has_version(saved, VERSION), "is of an unknown version")
    saved.require(is_finite(saved, skip=_MAY_BE_MISSING), "holds a value that is not finite")
    depth = len(saved["values"].array(float, None, None))
    saved["values"].require(least_depth <= depth <= ring.MOST_DEPTH, "has the wrong depth")
    has_window = saved["has_window"].flag() and front.searches
    front.start(features, depth, response.WINDOW * has_window)
    front.lookback.schedule["targets"] = saved["targets_seen"].integer()
    fit = front.lookback.response.fit
    saved["fit"].fill(fit, _LIMITS)
    saved["fit"].require(fit["fitted"] <= fit["count"] * has_window, "does not fit its window")
    for name, array in _filled(front).items():
        saved[name].fill(array, _LIMITS, name)
        if name in _MAY_BE_MISSING:
            saved[name].require(not (np.abs(array) > _VALUES[1]).any(), "holds too large a value")
    front.hold(front.lookback._replace(sources=_read_sources(saved["sources"], front, features)))


def _read_sources(saved: Saved, front: Front, features: int) -> np.ndarray:
    sources = saved.array(np.int64, None, 2)
    pairs, given = (
        set(map(tuple, sources.tolist())),
        set(map(tuple, front.lookback.sources.tolist())),
    )
    found = pairs - given
    saved.require(
        len(pairs) == len(sources)
        and given <= pairs
        and sources[sources[:, 1] == 0, 0].tolist() == list(range(features))
        and len(found) <= MOST_FOUND * front.searches
        and all(0 <= at < features and 0 < lag <= ring.LONGEST_FOUND for at, lag in found),
        "do not fit the columns",
    )
    return sources
