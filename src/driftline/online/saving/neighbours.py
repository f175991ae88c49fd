"""A window of recent rows, oldest first, and the weights of its distance."""

from driftline.online.experts.neighbours.search import LOG_WEIGHT_RANGE, Search
from driftline.online.experts.neighbours.window import FURTHEST, Window
from driftline.state.checked import Saved
from driftline.state.components import Tree, ring_order


def write(window: Window, search: Search) -> Tree:
    count = int(window.count[0])
    order = ring_order(count, len(window.targets))
    weights = window.weights[order]
    return {
        "count": count,
        "units": window.units.copy(),
        "values": window.values.take(order, axis=1),
        "targets": window.targets[order],
        "log_weights": search.log_weights.copy(),
    } | ({"weights": weights} if (weights != 1.0).any() else {})


def read(saved: Saved, window: Window, search: Search, targets: tuple[float, float]) -> None:
    """`targets` is the range in which they must lie."""
    count = window.count[0] = saved["count"].integer()
    order = ring_order(count, len(window.targets))
    saved["units"].fill(window.units, {"scale": (0, float("inf"))})
    window.values[:, order] = saved["values"].array(
        window.values.dtype, len(window.units), len(order), within=(-FURTHEST, FURTHEST)
    )
    window.targets[order] = saved["targets"].array(float, len(order), within=targets)
    weights = saved.get("weights")
    window.weights[order] = weights.array(float, len(order), within=(1e-9, 1e9)) if weights else 1.0
    saved["log_weights"].fill(search.log_weights, {"log_weights": LOG_WEIGHT_RANGE}, "log_weights")
