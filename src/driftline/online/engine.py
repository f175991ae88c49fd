"""The default model's state, and the calls into its compiled pass."""

import copy
from typing import Any

import numpy as np

from driftline.features.batch import Batch
from driftline.numerics.arrays import Floats, Records
from driftline.numerics.dispatch import FixedTypes
from driftline.online import allocation, pipeline
from driftline.online.combining.stages import new_stages, widened_stages
from driftline.online.experts.spec import Spec
from driftline.online.pending import PENDING

_process, _judge = FixedTypes(pipeline.process), FixedTypes(pipeline.judge)

PENDING_WIDTH = PENDING.itemsize // 8


class Engine:
    # Row by row, the same arrays come again and again, and their types need only one check.
    _row_by_row: tuple[Any, ...] = (None,)
    _judging: tuple[Any, ...] = (None,)

    def __init__(
        self,
        specs: list[Spec],
        *,
        memory: bool,
        bounds: tuple[float, float],
        false_alarm_rate: float,
        seed: int,
        window: int = 0,
    ) -> None:
        """`window` is the number of rows among which neighbours are sought."""
        self._window = window
        self._memory, self._false_alarm_rate, self._seed = memory, false_alarm_rate, seed
        self._bounds = np.array(bounds)
        self.start(specs, 0)

    @property
    def expert_names(self) -> list[str]:
        """In the order of the blend and of a pending prediction."""
        return [*(spec.name for spec in self.specs), "last target"]

    def start(self, specs: list[Spec], features: int) -> None:
        """Forget everything, and run these experts from now on."""
        self.specs = specs
        self.experts = allocation.new_experts(specs, features, self._seed)
        stages = new_stages(
            [spec.name for spec in specs],
            memory=self._memory,
            window=self._window,
            false_alarm_rate=self._false_alarm_rate,
        )
        self.stages = widened_stages(stages, features)

    def blank(self) -> "Engine":
        """An engine of the same design that has learned nothing."""
        other = copy.copy(self)
        other.start(self.specs, len(self.experts.scalers))
        return other

    def run(self, action: int, batch: Batch) -> None:
        experts, stages = self.experts, self.stages
        known = self._row_by_row
        if batch is known[0] and experts is known[1] and stages is known[2]:
            known[3](experts, stages, self._bounds, action, *known[4])
            return
        arrays = batch.features, batch.rows, pending_of(batch), batch.probabilities, batch.report
        arguments = experts, stages, self._bounds, action, *arrays, batch.script
        compiled = _process.select(arguments)
        if len(batch.rows) == 1:
            self._row_by_row = batch, experts, stages, compiled, arguments[4:]
        compiled(*arguments)

    def judge(self, batch: Batch) -> None:
        """Report the tail and the CRPS of a batch of one row."""
        experts, stages, known = self.experts, self.stages, self._judging
        if not (batch is known[0] and experts is known[1] and stages is known[2]):
            own = stages.calibrator, stages.warp, experts.history.clock, self._bounds
            arguments = *own, batch.rows, pending_of(batch), batch.report
            self._judging = known = batch, experts, stages, _judge.select(arguments), arguments
        known[3](*known[4])

    def widen(self, features: int) -> None:
        self.experts = allocation.widened_experts(self.experts, self.specs, features)
        self.stages = widened_stages(self.stages, features)


def as_pending(pending_rows: Floats) -> Records:
    return np.frombuffer(pending_rows, PENDING)


def pending_of(batch: Batch) -> Records:
    return np.frombuffer(batch.pending_rows, PENDING)
