"""All the peers on one task. Blends share the predictions that they are built on."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec

import numpy as np

from peers import laws, points
from peers.laws import Scores
from peers.task import Task

_NETWORKS = {f"ekf_{noise:g}": noise for noise in (1e-8, 1e-6, 1e-4)}
_BASIC = ("lgbm", "rls_0.99", "rls_0.999", "last_value")
_ALL = (*_BASIC, "lgbm_on_rls", *_NETWORKS)
# Each peer's function, and the peers whose predictions it takes. Those come first.
_PEERS: dict[str, tuple[Callable[..., np.ndarray], tuple[str, ...]]] = {
    "last_value": (points.last_value, ()),
    "rls_0.99": (partial(points.least_squares, forgetting=0.99), ()),
    "rls_0.999": (partial(points.least_squares, forgetting=0.999), ()),
    "lgbm": (points.boosted_level_or_change, ()),
    "lgbm_on_rls": (points.boosted, ("rls_0.999",)),
    **{n: (partial(points.kalman_network, process_noise=q), ()) for n, q in _NETWORKS.items()},
    "stack": (points.stack, _BASIC),
    "stack_all": (points.stack, _ALL),
}


def score_peers(task: Task) -> dict[str, Scores]:
    """`ekf_mlp` is the best network in hindsight; `stack_all_spread` learns its errors' size."""
    made: dict[str, np.ndarray] = {}
    seconds: dict[str, float] = {}

    def make(name: str, function: Callable[..., np.ndarray], parts: tuple[str, ...]) -> Scores:
        start = time.process_time()
        made[name] = function(task, *(made[part] for part in parts))
        seconds[name] = time.process_time() - start
        return {"us_per_row": 1e6 * sum(seconds[n] for n in (name, *parts)) / task.rows}

    scores = {
        name: make(name, *recipe) | laws.point_scores(task, made[name])
        for name, recipe in _PEERS.items()
    }
    scores["ekf_mlp"] = min(map(scores.pop, _NETWORKS), key=lambda line: line["crps"])
    cost = make("size", laws.learned_size, ("stack_all", *_ALL))
    scores["stack_all_spread"] = cost | laws.residual_scores(task, made["stack_all"], made["size"])
    # ondil holds NumPy back, so no extra asks for it.
    if task.delay == 1 and find_spec("ondil"):
        from peers.distributional import score_ondil

        start = time.process_time()
        with suppress(ArithmeticError, ValueError):  # It diverges on some streams.
            scores["ondil"] = score_ondil(task)
            scores["ondil"]["us_per_row"] = 1e6 * (time.process_time() - start) / task.rows
    return scores
