"""Pending predictions are saved by the names of their fields and of their experts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.online.engine import PENDING_WIDTH, as_pending
from driftline.online.pending import PENDING
from driftline.online.saving.inputs import LATEST_TIME, matches, read_names
from driftline.state.checked import MOST_COUNT, Saved
from driftline.state.components import Tree

# The fields with a value for each expert, and the field that stands in for an expert who was not
# there. It is then taken to have agreed with the blend, without any weight.
_BY_EXPERT = {"means": "blend", "scales": "blend_scale", "weights": None}
REQUIRED = {"time": (0, LATEST_TIME), "ahead": (0, LATEST_TIME), "seen": (0, MOST_COUNT)}
_LARGEST_SIGN = 100.0


class Form(NamedTuple):
    """How one kind of engine saves its pending predictions, given the names of its experts."""

    width: int
    write: Callable[[Floats, list[str]], Tree]
    read: Callable[[Saved, list[str], int], Floats]


def write(pending_rows: Floats, experts: list[str]) -> Tree:
    records = as_pending(np.ascontiguousarray(pending_rows))
    fields = {
        name: records[name][:, : len(experts)] if name in _BY_EXPERT else records[name]
        for name in PENDING.names or ()
    }
    return {"experts": list(experts), "fields": {k: v.copy() for k, v in fields.items()}}


def read(saved: Saved, experts: list[str], count: int) -> Floats:
    """A field that was not saved is zero. So rename a field whose meaning or length changes."""
    pending_rows = np.zeros((count, PENDING_WIDTH))
    records, fields = as_pending(pending_rows), saved["fields"]
    for name in PENDING.names or ():
        if name in REQUIRED or (name not in _BY_EXPERT and fields.get(name)):
            fields[name].fill(records[name], REQUIRED, name)
    for name in ("untilted", "unmixed", "mean", "centre"):
        if not fields.get(name):
            records[name] = records["location"]
    saved_experts = read_names(saved["experts"])
    then, now = matches(saved_experts, experts)
    for name, stand_in in _BY_EXPERT.items():
        if stand_in:
            records[name][:, : len(experts)] = records[stand_in][:, None]
        if fields.get(name):
            records[name][:, now] = fields[name].array(float, count, len(saved_experts))[:, then]
    # A row that is not ready still teaches the experts, and leaves the later stages alone.
    scales = np.minimum(records["scale"], records["blend_scale"])
    sound = np.isfinite(pending_rows).all(axis=1) & (scales > 0.0)
    sound &= np.abs(records["signs"]).max(axis=1) <= _LARGEST_SIGN
    records["ready"][~sound] = 0.0
    return pending_rows


NUMBERS = Form(PENDING_WIDTH, write, read)
