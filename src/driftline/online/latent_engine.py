"""What the engines for classes and for counts share: the networks, the window, and the pass."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from driftline.features.batch import Batch
from driftline.numerics.arrays import Floats, Records
from driftline.numerics.dispatch import FixedTypes
from driftline.online import allocation, effects
from driftline.online.experts.latent import LatentSpec
from driftline.online.experts.neighbours.search import new_search
from driftline.online.experts.neighbours.window import widened_window
from driftline.online.experts.spec import Spec
from driftline.online.pending import PENDING as NUMBER_PENDING

NEIGHBOURS = 32


class LatentEngine(ABC):
    """Its `stages` hold at least a `window`, a `search` and a `monitor`."""

    PENDING: ClassVar[np.dtype]
    _process: ClassVar[FixedTypes]
    stages: Any
    # Row by row, the same arrays come again and again, and their types need only one check.
    _row_by_row: tuple[Any, ...] = (None,)

    def __init__(
        self, line_up: list[LatentSpec], *, memory: bool, false_alarm_rate: float, seed: int
    ) -> None:
        self.line_up = line_up if memory else [member.without_memory() for member in line_up]
        self._memory, self._false_alarm_rate, self._seed = memory, false_alarm_rate, seed
        self.start(0)

    @property
    @abstractmethod
    def expert_names(self) -> list[str]:
        """In the order of the pool and of a pending prediction."""

    @abstractmethod
    def _new_stages(self, features: int) -> Any: ...

    @property
    def live_networks(self) -> int:
        """How many networks are in use. There may be room for more."""
        return len(self.specs)

    def start(self, features: int) -> None:
        """Forget everything."""
        self.specs: list[Spec] = [member.spec for member in self.line_up]
        self.experts = allocation.new_experts(self.specs, features, self._seed)
        self.experts.target["scale"] = 1.0  # A latent output has units of its own.
        self.stages = self._new_stages(features)

    def blank(self) -> Self:
        """An engine of the same design that has learned nothing."""
        other = copy.copy(self)
        other.start(len(self.experts.scalers))
        return other

    def run(self, action: int, batch: Batch) -> None:
        experts, stages, known = self.experts, self.stages, self._row_by_row
        if batch is known[0] and experts is known[1] and stages is known[2]:
            known[3](experts, stages, action, *known[4])
            return
        pending_rows = self.as_pending(batch.pending_rows)
        arrays = batch.features, batch.rows, pending_rows, batch.probabilities, batch.report
        compiled: Callable[..., None] = self._process.select((experts, stages, action, *arrays))
        if len(batch.rows) == 1:
            self._row_by_row = batch, experts, stages, compiled, arrays
        compiled(experts, stages, action, *arrays)

    def widen(self, features: int) -> None:
        self.experts = allocation.widened_experts(self.experts, self.specs, features)
        window = widened_window(self.stages.window, features)
        search = new_search(window, NEIGHBOURS, self.stages.search)
        self.stages = self.stages._replace(window=window, search=search)

    def as_pending(self, pending_rows: Floats) -> Records:
        return np.frombuffer(pending_rows, self.PENDING)

    def _slopes(self, first: int, weights: Floats, noise: float) -> Floats:
        """As `effects.slopes`, of the mean output of the networks from `first` on."""
        part, pending = slice(first, first + len(weights)), np.zeros(1, NUMBER_PENDING)
        pending["ready"] = self.experts.history.clock["targets"] > 1
        pending["weights"][0, : len(weights)] = weights / weights.sum()
        networks = self.experts.networks._replace(experts=self.experts.networks.experts[part])
        predictions = np.zeros_like(self.experts.predictions[part])
        predictions["variance"] = noise
        table = np.empty((len(self.experts.scalers), 3))
        own = self.experts._replace(networks=networks, predictions=predictions)
        effects.slopes(own, pending, table)
        return table
