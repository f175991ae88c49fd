"""What a classifier's engine saves besides its inputs and networks, and its pending predictions."""

import numpy as np

from driftline.numerics.arrays import Floats, Records
from driftline.online.classes.engine import ClassEngine
from driftline.online.classes.forest import NODES
from driftline.online.classes.pending import MAX_CLASSES, OUTCOMES, PENDING
from driftline.online.classes.sets import LOG_RANGE
from driftline.online.classes.wide import VARIANCE
from driftline.online.combining.tracker import MOST_TERMS
from driftline.online.saving import neighbours
from driftline.online.saving.inputs import matches, read_names
from driftline.online.saving.latent import whole
from driftline.online.saving.pending import REQUIRED, Form
from driftline.state.checked import Saved
from driftline.state.components import Component, Tree

_MOST_COUNTED = (0.0, 1e12)
_PENDING_LIMITS = REQUIRED | {
    "classes": (0, MAX_CLASSES),
    "candidates": (0, MAX_CLASSES),
    "rest_entropy": (0, 10),
}


def _tables(engine: ClassEngine) -> dict[str, Floats]:
    own, classes = engine.stages.sequence, engine.classes
    return {
        "shares": own.shares[:, :classes],
        "transitions": own.transitions[:classes, :classes],
        "recencies": own.recencies,
    }


def _read_sequence(saved: Saved, engine: ClassEngine) -> None:
    for name, table in _tables(engine).items():
        saved[name].fill(table, {name: _MOST_COUNTED}, name)


def _read_neighbours(saved: Saved, engine: ClassEngine) -> None:
    neighbours.read(saved, engine.stages.window, engine.stages.search, (0, engine.classes - 1))


def _write_forest(engine: ClassEngine) -> Tree:
    forest = engine.stages.forest
    return {"nodes": forest.nodes.copy(), "counts": forest.counts[..., : engine.classes].copy()}


def _read_forest(saved: Saved, engine: ClassEngine) -> None:
    forest, columns = engine.stages.forest, len(engine.experts.scalers)
    saved["nodes"].fill(forest.nodes, {"column": (0, max(columns - 1, 0)), "child": (0, NODES - 2)})
    children = forest.nodes["child"]
    leads_on = (children > np.arange(NODES)) & (columns > 0)
    saved["nodes"].require((leads_on | (children == 0)).all(), "do not form trees")
    saved["counts"].fill(forest.counts[..., : engine.classes], {"": _MOST_COUNTED})


def _read_wide(saved: Saved, engine: ClassEngine) -> None:
    weights = engine.stages.wide[: engine.classes]
    saved["weights"].fill(weights, {"": (-1e6, 1e6)})
    saved["weights"].require((weights[:, VARIANCE] > 0.0).all(), "has a variance of 0 or less")


def _write_pools(engine: ClassEngine) -> Tree:
    pools, names = engine.stages.pools, engine.expert_names
    trackers = whole.write_trackers(pools.trackers, len(names))
    return {"experts": names, "shares": pools.shares.copy()} | trackers


def _read_pools(saved: Saved, engine: ClassEngine) -> None:
    pools = engine.stages.pools
    whole.read_trackers(saved, pools.trackers, len(engine.expert_names))
    saved["shares"].fill(pools.shares, {"shares": (1e-3, 1)}, "shares")


def _read_sets(saved: Saved, engine: ClassEngine) -> None:
    saved["log_thresholds"].fill(engine.stages.log_thresholds, {"": LOG_RANGE})


COMPONENTS: dict[str, Component[ClassEngine]] = {
    "sequence": Component(
        1, lambda engine: {k: table.copy() for k, table in _tables(engine).items()}, _read_sequence
    ),
    "neighbours": Component(
        1,
        lambda engine: neighbours.write(engine.stages.window, engine.stages.search),
        _read_neighbours,
    ),
    "forest": Component(1, _write_forest, _read_forest),
    "wide linear": Component(
        1, lambda engine: {"weights": engine.stages.wide[: engine.classes].copy()}, _read_wide
    ),
    "pools": Component(1, _write_pools, _read_pools, whole.has_same_experts),
    "sets": Component(
        1, lambda engine: {"log_thresholds": engine.stages.log_thresholds.copy()}, _read_sets
    ),
    "monitor": whole.MONITOR,
}


def write(engine: ClassEngine, columns: list[str]) -> Tree:
    return whole.write(engine, columns, COMPONENTS)


def read(saved: Saved, engine: ClassEngine, columns: list[str], classes: int) -> None:
    lender = engine.blank()
    for each in (engine, lender):
        each.make_room(classes)
        each.stages.classes[0] = classes
    labels = whole.read_inputs(saved, engine, columns)
    saved["inputs"].require(np.isin(labels, np.arange(classes)).all(), "holds an unknown class")
    whole.read_rest(saved, engine, columns, COMPONENTS, lender, labels)


def _logs(records: Records) -> Floats:
    return records["logs"].reshape(len(records), OUTCOMES, MOST_TERMS)


def _write_pending(pending_rows: Floats, experts: list[str]) -> Tree:
    records = np.frombuffer(np.ascontiguousarray(pending_rows), PENDING)
    classes = int(records["classes"].max(initial=0))
    fields = {name: records[name].copy() for name in _PENDING_LIMITS}
    fields["logs"] = _logs(records)[:, :classes, : len(experts)].copy()
    fields["probabilities"] = records["probabilities"][:, :classes].copy()
    return {"experts": list(experts), "fields": fields}


def _read_pending(saved: Saved, experts: list[str], count: int) -> Floats:
    """An expert who was not there is taken to have said nothing."""
    pending_rows = np.zeros((count, PENDING.itemsize // 8))
    records, fields = np.frombuffer(pending_rows, PENDING), saved["fields"]
    for name in _PENDING_LIMITS:
        fields[name].fill(records[name], _PENDING_LIMITS, name)
    classes, saved_experts = int(records["classes"].max(initial=0)), read_names(saved["experts"])
    chances = fields["probabilities"].array(float, count, classes, within=(0, 1))
    records["probabilities"][:, :classes] = chances
    shape = count, min(classes, OUTCOMES), len(saved_experts)
    logs = fields["logs"].array(float, *shape, within=(-100, 1))
    then, now = matches(saved_experts, experts)
    _logs(records)[:, :classes, now] = logs[:, :, then]
    return pending_rows


PENDING_FORM = Form(PENDING.itemsize // 8, _write_pending, _read_pending)
