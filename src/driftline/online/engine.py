"""The default model's state, and the calls into its compiled pass."""

from typing import Any

import numpy as np

from driftline.features.batch import Batch
from driftline.numerics.arrays import Records
from driftline.numerics.dispatch import FixedTypes
from driftline.online import allocation, pipeline
from driftline.online.combining.stages import new_stages, widened_stages
from driftline.online.experts.spec import Spec
from driftline.online.pending import PENDING
from driftline.state.trees import fill_from_tree, tree_of

_process = FixedTypes(pipeline.process)

PENDING_WIDTH = PENDING.itemsize // 8


class Engine:
    def __init__(
        self,
        specs: list[Spec],
        *,
        memory: bool,
        bounds: tuple[float, float],
        false_alarm_rate: float,
        seed: int,
    ) -> None:
        self._specs = specs
        self._bounds = np.array(bounds)
        self.experts = allocation.new_experts(specs, 0, seed)
        self.stages = new_stages(len(specs), memory=memory, false_alarm_rate=false_alarm_rate)

    def run(self, action: int, batch: Batch) -> None:
        _process(
            self.experts,
            self.stages,
            self._bounds,
            action,
            batch.features,
            batch.rows,
            pending_of(batch),
            batch.probabilities,
            batch.report,
        )

    def widen(self, features: int) -> None:
        self.experts = allocation.widened_experts(self.experts, self._specs, features)
        self.stages = widened_stages(self.stages, features)

    def to_tree(self) -> dict[str, Any]:
        return {
            "filters": tree_of(self.experts, skip=allocation.WORK),
            "stages": tree_of(self.stages, skip=allocation.WORK),
        }

    def adopt(self, tree: dict[str, Any], features: int) -> None:
        self.widen(features)
        fill_from_tree(self.experts, tree["filters"], skip=allocation.WORK)
        fill_from_tree(self.stages, tree["stages"], skip=allocation.WORK)


def pending_of(batch: Batch) -> Records:
    return np.frombuffer(batch.pending_rows, PENDING)
