"""The default filter's state, and the calls into its compiled pass."""

from typing import Any

import numpy as np

from driftline.features.batch import Batch
from driftline.numerics.arrays import Records
from driftline.numerics.dispatch import FixedTypes
from driftline.online import allocation, pipeline
from driftline.online.experts.spec import Recipe
from driftline.online.pending import TICKET
from driftline.state.trees import fill_from_tree, tree_of

_process = FixedTypes(pipeline.process)

TICKET_WIDTH = TICKET.itemsize // 8


class Engine:
    def __init__(
        self,
        recipes: list[Recipe],
        *,
        memory: bool,
        bounds: tuple[float, float],
        false_alarm_rate: float,
        seed: int,
    ) -> None:
        self._recipes = recipes
        self._bounds = np.array(bounds)
        self.panel = allocation.new_panel(recipes, 0, seed)
        self.stages = allocation.new_stages(
            len(recipes), memory=memory, false_alarm_rate=false_alarm_rate
        )

    def run(self, action: int, batch: Batch) -> None:
        _process(
            self.panel,
            self.stages,
            self._bounds,
            action,
            batch.features,
            batch.targets,
            batch.elapsed,
            tickets_of(batch),
            batch.probabilities,
            batch.report,
        )

    def widen(self, features: int) -> None:
        self.panel = allocation.widened_panel(self.panel, self._recipes, features)
        self.stages = allocation.widened_stages(self.stages, features)

    def to_tree(self) -> dict[str, Any]:
        return {
            "filters": tree_of(self.panel, skip=allocation.WORK),
            "stages": tree_of(self.stages, skip=allocation.WORK),
        }

    def adopt(self, tree: dict[str, Any], features: int) -> None:
        self.widen(features)
        fill_from_tree(self.panel, tree["filters"], skip=allocation.WORK)
        fill_from_tree(self.stages, tree["stages"], skip=allocation.WORK)


def tickets_of(batch: Batch) -> Records:
    return np.frombuffer(batch.tickets, TICKET)
