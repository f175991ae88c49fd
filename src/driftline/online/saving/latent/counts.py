"""What the engine for counts saves besides its inputs and networks, and its pending predictions."""

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.online.counts.engine import CountEngine
from driftline.online.counts.pending import PENDING
from driftline.online.counts.pooling import FURTHEST_BEHIND
from driftline.online.counts.shape import WIDE_RANGE
from driftline.online.likelihoods.counts import LOG_MEAN_RANGE
from driftline.online.saving import neighbours, projection
from driftline.online.saving.inputs import matches, read_names
from driftline.online.saving.latent import whole
from driftline.online.saving.pending import REQUIRED, Form
from driftline.state.checked import Saved
from driftline.state.components import Component, Tree

_HELD_RANGE = (-0.7, 37.0)
_PENDING_LIMITS = REQUIRED | {
    "blend": (-13, 37),
    "doubt": (0, 1e300),
    "effective_size": (0, 100),
    "drift": (0, 1e300),
    "log_mean": LOG_MEAN_RANGE,
    "level": (-10, 10),
    "after_zero": (0, 1),
    "dispersion": (1e-9, 1e3),
    "zero_share": (1e-9, 0.99),
    "wide_share": WIDE_RANGE,
}


def _write_pool(engine: CountEngine) -> Tree:
    pool = engine.stages.pool
    trackers = whole.write_trackers(pool.trackers, len(pool.terms))
    return {"experts": engine.expert_names, "merits": pool.merits.copy()} | trackers


def _read_pool(saved: Saved, engine: CountEngine) -> None:
    pool = engine.stages.pool
    whole.read_trackers(saved, pool.trackers, len(pool.terms))
    saved["merits"].fill(pool.merits, {"": (-FURTHEST_BEHIND, 0)})


def _write_shape(engine: CountEngine) -> Tree:
    shape = engine.stages.shape
    trackers = whole.write_trackers(shape.trackers, len(shape.terms))
    return {"wide_share": float(shape.wide_share[0])} | trackers


def _read_shape(saved: Saved, engine: CountEngine) -> None:
    shape = engine.stages.shape
    whole.read_trackers(saved, shape.trackers, len(shape.terms))
    shape.wide_share[0] = saved["wide_share"].number(*WIDE_RANGE)


COMPONENTS: dict[str, Component[CountEngine]] = {
    "projection": Component(
        1,
        lambda engine: projection.write(engine.experts.projection),
        lambda saved, engine: projection.read(saved, engine.experts.projection),
    ),
    "averages": Component(
        1,
        lambda engine: {"sums": engine.stages.sums.copy()},
        lambda saved, engine: saved["sums"].fill(engine.stages.sums, {"": (0, 1e30)}),
    ),
    "neighbours": Component(
        1,
        lambda engine: neighbours.write(engine.stages.window, engine.stages.search),
        lambda saved, engine: neighbours.read(
            saved, engine.stages.window, engine.stages.search, _HELD_RANGE
        ),
    ),
    "pool": Component(1, _write_pool, _read_pool, whole.has_same_experts),
    "shape": Component(1, _write_shape, _read_shape),
    "monitor": whole.MONITOR,
}


def write(engine: CountEngine, columns: list[str]) -> Tree:
    return whole.write(engine, columns, COMPONENTS)


def read(saved: Saved, engine: CountEngine, columns: list[str]) -> None:
    engine.start(len(columns))
    lender = engine.blank()
    held = whole.read_inputs(saved, engine, columns)
    for values in (held, engine.experts.target["centre"]):
        is_held = (values >= _HELD_RANGE[0]) & (values <= _HELD_RANGE[1])
        saved["inputs"].require(is_held.all(), "holds what is no count")
    whole.read_rest(saved, engine, columns, COMPONENTS, lender, np.floor(np.exp(held)))


def _write_pending(pending_rows: Floats, experts: list[str]) -> Tree:
    records = np.frombuffer(np.ascontiguousarray(pending_rows), PENDING)
    fields = {name: records[name].copy() for name in _PENDING_LIMITS}
    fields["log_means"] = records["log_means"][:, : len(experts)].copy()
    return {"experts": list(experts), "fields": fields}


def _read_pending(saved: Saved, experts: list[str], count: int) -> Floats:
    """An expert who was not there is taken to have agreed with the blend."""
    pending_rows = np.zeros((count, PENDING.itemsize // 8))
    records, fields = np.frombuffer(pending_rows, PENDING), saved["fields"]
    for name in _PENDING_LIMITS:
        fields[name].fill(records[name], _PENDING_LIMITS, name)
    saved_experts = read_names(saved["experts"])
    logs = fields["log_means"].array(float, count, len(saved_experts), within=LOG_MEAN_RANGE)
    then, now = matches(saved_experts, experts)
    records["log_means"][:, : len(experts)] = records["blend"][:, None]
    records["log_means"][:, now] = logs[:, then]
    return pending_rows


PENDING_FORM = Form(PENDING.itemsize // 8, _write_pending, _read_pending)
