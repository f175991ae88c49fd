"""The experts on counts at each effort, and their state."""

import math

import numpy as np

from driftline.features.batch import Batch
from driftline.numerics.arrays import Floats
from driftline.numerics.dispatch import FixedTypes
from driftline.numerics.laws.counts import NegativeBinomialLaw
from driftline.numerics.monitor import new_monitor
from driftline.online.counts import averages, pipeline, shape
from driftline.online.counts.pending import PENDING
from driftline.online.counts.pooling import new_pool
from driftline.online.experts.latent import LatentSpec, drifts_of
from driftline.online.experts.neighbours.search import new_search
from driftline.online.experts.neighbours.window import new_window
from driftline.online.experts.networks.storage import MAX_SLOTS
from driftline.online.experts.spec import Spec
from driftline.online.inputs.places import CHANGES, PAST, PROJECTED, VALUES
from driftline.online.latent_engine import NEIGHBOURS, LatentEngine

_STATIC = VALUES | PROJECTED
_ALL = _STATIC | CHANGES | PAST
_LINEAR = Spec("linear", most_slots=MAX_SLOTS, dense_up_to=32, given=VALUES, tested=_STATIC)
_DYNAMIC = Spec("dynamic linear", most_slots=32, dense_up_to=20, given=VALUES | PAST, tested=_ALL)
_NETWORK = Spec(hidden=12, most_slots=16, dense_up_to=12, given=VALUES, tested=_ALL)
_LARGE = _NETWORK._replace(hidden=24, most_slots=20, dense_up_to=16)

_FAST = [
    LatentSpec(_LINEAR, -12.0, -13.0),
    LatentSpec(_DYNAMIC, -7.0, -9.0, 1.0),
    LatentSpec(Spec("sparse 8", hidden=8, saturating=4, most_slots=10, tested=_ALL), -8, -9, 1.0),
]
_DEFAULT = [
    *_FAST,
    LatentSpec(Spec("autoregression", most_slots=16, given=PAST, tested=_ALL), -5.0, -9.0, 1.0),
    LatentSpec(_NETWORK._replace(name="tanh 12", saturating=12, tested=_STATIC), -7.0, -9.0, 1.0),
    LatentSpec(_NETWORK._replace(name="silu 12", saturating=3, given=VALUES | PAST), -8, -9, 1.0),
]
LINE_UPS = {
    "fast": _FAST,
    "default": _DEFAULT,
    "best": [
        *_DEFAULT,
        LatentSpec(_LARGE._replace(name="tanh 24", saturating=24), -7.0, -9.0, 1.0),
        LatentSpec(_LARGE._replace(name="silu 24", given=VALUES | PAST), -8.0, -9.0, 1.0),
    ],
}


def whole_bounds(bounds: tuple[float, float]) -> tuple[float, float]:
    """The least and the greatest count within the bounds."""
    lower, upper = float(np.ceil(bounds[0])), float(np.floor(bounds[1]))
    if max(lower, 0.0) >= upper:
        raise ValueError(f"bounds must hold at least two of the counts 0, 1, 2, …, not {bounds!r}")
    return lower, upper


class CountEngine(LatentEngine):
    PENDING = PENDING
    _process = FixedTypes(pipeline.process)
    stages: pipeline.Stages

    def __init__(
        self,
        effort: str,
        *,
        memory: bool,
        bounds: tuple[float, float],
        false_alarm_rate: float,
        seed: int,
    ) -> None:
        self._bounds = np.array(bounds)
        line_up = LINE_UPS[effort]
        super().__init__(line_up, memory=memory, false_alarm_rate=false_alarm_rate, seed=seed)

    @property
    def expert_names(self) -> list[str]:
        running = averages.RUNNING if self._memory else averages.RUNNING[:1]
        return [*(member.spec.name for member in self.line_up), *averages.NEIGHBOURS, *running]

    def law(self) -> NegativeBinomialLaw:
        """Of the row last predicted."""
        return NegativeBinomialLaw(self.stages.shape.mixture.copy())

    def slopes(self, batch: Batch) -> Floats:
        """Of the mean of this row, which was the last predicted, as the networks have them."""
        pending = self.as_pending(batch.pending_rows)[0]
        mean, weights = math.exp(pending["log_mean"]), self.stages.pool.weights[: len(self.specs)]
        table = self._slopes(0, weights, 1.0 / mean + pending["dispersion"])
        table[:, :2] *= mean
        return table

    def _new_stages(self, features: int) -> pipeline.Stages:
        experts, window = len(self.expert_names), new_window(features)
        return pipeline.Stages(
            memory=self._memory,
            bounds=self._bounds,
            drifts=drifts_of(self.line_up),
            sums=averages.new_sums(),
            window=window,
            search=new_search(window, NEIGHBOURS),
            variances=np.zeros(experts),
            pool=new_pool(experts),
            shape=shape.new_shape(),
            monitor=new_monitor(self._false_alarm_rate),
        )
