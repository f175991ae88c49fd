"""The forecaster's state, and the calls into its compiled steps."""

import numpy as np

from driftline.features.batch import Batch
from driftline.forecasting.networks import allocation, rehearsal
from driftline.forecasting.networks.rehearsal import Past
from driftline.numerics import report
from driftline.numerics.arrays import Floats
from driftline.numerics.laws import warped
from driftline.online.engine import PENDING_WIDTH, Engine, pending_of

_LEARN = report.PREDICT | report.LEARN | report.REPEAT


class SeriesEngine:
    """The one-step model sees the terms, and then the outside inputs."""

    def __init__(self, past: Past, one_step: Engine) -> None:
        self.past, self.one_step = past, one_step
        self.fit_buffers()

    def widen(self, outside: int) -> None:
        self.one_step.widen(len(self.past.terms) + outside)
        self.fit_buffers()

    def fit_buffers(self) -> None:
        """After the one-step model has changed in size. The rehearsals start again."""
        experts = self.one_step.experts
        features = np.empty((1, len(experts.scalers)))
        self._batch = Batch.of(features, np.empty(1), np.ones(1), np.zeros((1, PENDING_WIDTH)))
        self.lanes = allocation.rehearsal_lanes(experts)

    def learn(self, values: Floats, outside: Floats) -> None:
        experts, pending_rows = self.one_step.experts, pending_of(self._batch)
        cleaned = experts.inputs.cleaned[len(self.past.terms) :]
        for value, inputs in zip(values.tolist(), outside, strict=True):
            self._predict_next(inputs)
            rehearsal.rehearse(self.past, self.lanes, experts, pending_rows, cleaned, value)
            self._batch.rows["target"] = value
            self.one_step.run(_LEARN, self._batch)

    def roll(
        self, outside: Floats, count: int, seed: int, *, shake: float = 1.0
    ) -> tuple[Floats, Floats]:
        """The paths as the dynamics give them, and each step's location, scale and warp."""
        self._predict_next(outside[0])
        experts, pending_rows = self.one_step.experts, pending_of(self._batch)
        lane = allocation.new_lanes(experts, 1, count, len(outside))
        laws = np.empty((len(outside), 2 + warped.BINS + 1))
        rehearsal.forecast(self.past, lane, experts, pending_rows, outside, seed, shake, laws)
        return lane.values, laws

    def _predict_next(self, outside: Floats) -> None:
        features = self._batch.features[0]
        rehearsal.next_terms(self.past, features)
        features[len(self.past.terms) :] = outside
        self.one_step.run(report.PREDICT, self._batch)
