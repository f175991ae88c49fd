"""An engine for classes or counts to and from its named components.

As for numbers, what the file lacks is lent by a blank engine that has learned the recent rows.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

import numpy as np

from driftline.features.batch import Batch
from driftline.numerics import report
from driftline.numerics.arrays import Floats, Records
from driftline.online.combining.tracker import MOST_TERMS, TRACKER_LIMITS
from driftline.online.experts import rescaling
from driftline.online.inputs.recent import HISTORY_ROWS
from driftline.online.latent_engine import LatentEngine
from driftline.online.saving import inputs, networks
from driftline.state.checked import Saved
from driftline.state.components import (
    Component,
    Tree,
    read_components,
    ring_order,
    without,
    write_components,
)

Engine = TypeVar("Engine", bound=LatentEngine)

MONITOR: Component[Any] = Component(
    1,
    lambda engine: {"record": without(engine.stages.monitor, "threshold")},
    lambda saved, engine: saved["record"].fill(engine.stages.monitor),
)


def has_same_experts(saved: Saved, engine: LatentEngine) -> bool:
    return inputs.read_names(saved["experts"]) == engine.expert_names


def _live(trackers: Records, terms: int) -> dict[str, Floats]:
    covariances = trackers["covariance"].reshape(-1, MOST_TERMS, MOST_TERMS)
    return {"mean": trackers["mean"][:, :terms], "covariance": covariances[:, :terms, :terms]}


def write_trackers(trackers: Records, terms: int) -> Tree:
    return {name: part.copy() for name, part in _live(trackers, terms).items()}


def read_trackers(saved: Saved, trackers: Records, terms: int) -> None:
    for name, part in _live(trackers, terms).items():
        saved[name].fill(part, TRACKER_LIMITS, name)


def _network_name(engine: LatentEngine, number: int) -> str:
    """After the first class's, a name ends in the number of its class."""
    label = number // len(engine.line_up)
    return engine.specs[number].name + (f" of class {label}" if label else "")


def _write_network(engine: LatentEngine, number: int, names: list[str]) -> Tree:
    return networks.write(engine.experts.networks, number, engine.specs[number], names)


def write(engine: Engine, columns: list[str], table: Mapping[str, Component[Engine]]) -> Tree:
    names = inputs.input_names(columns)
    return {
        "inputs": inputs.write(engine.experts, columns),
        "networks": {
            _network_name(engine, number): _write_network(engine, number, names)
            for number in range(engine.live_networks)
        },
    } | write_components(table, engine)


def read_inputs(saved: Saved, engine: LatentEngine, columns: list[str]) -> Floats:
    """Gives the targets in the history, for the caller to check."""
    saved["inputs"].require(
        inputs.read(saved["inputs"], engine.experts, columns) == columns, "has other columns"
    )
    saved["inputs"].require(engine.experts.target["scale"][0] == 1.0, "scales the target")
    history = engine.experts.history
    return history.rows["target"][ring_order(int(history.clock["targets"][0]), HISTORY_ROWS)]


def read_rest(
    saved: Saved,
    engine: Engine,
    columns: list[str],
    table: Mapping[str, Component[Engine]],
    lender: Engine,
    targets: Floats,
) -> None:
    """If need be, the blank `lender` learns the recent rows, whose `targets` are given."""

    @cache
    def warmed() -> Engine:
        history = engine.experts.history
        order = ring_order(int(history.clock["targets"][0]), HISTORY_ROWS)
        rows, pending_rows = history.rows[order], np.zeros((1, engine.PENDING.itemsize // 8))
        elapsed = np.diff(np.maximum.accumulate(rows["time"]), prepend=rows["time"][:1])
        batch = Batch.of(history.features[order], targets, elapsed, pending_rows)
        batch.rows["weight"] = rows["weight"]
        lender.run(report.PREDICT | report.LEARN, batch)
        rescaling.adopt_scales(lender.experts, engine.experts.scalers, engine.experts.target)
        return lender

    names = inputs.input_names(columns)
    for number in range(engine.live_networks):
        name = _network_name(engine, number)
        own, spec = saved["networks"].get(name), engine.specs[number]
        if own is None or not networks.is_usable(own, spec, names):
            own = Saved(_write_network(warmed(), number, names), name)
        networks.read(own, engine.experts.networks, number, names, names)
    read_components(table, saved, engine, warmed)
