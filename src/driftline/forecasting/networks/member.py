"""The networks as a member of the blend, and the calls into their compiled steps."""

import numpy as np

from driftline.features.batch import Batch
from driftline.features.series import choose_terms
from driftline.forecasting.member import LANES, Settings
from driftline.forecasting.networks import allocation, rehearsal
from driftline.numerics import report
from driftline.numerics.arrays import Floats
from driftline.numerics.dispatch import FixedTypes
from driftline.numerics.laws import warped
from driftline.numerics.laws.tabulated import CHANCES
from driftline.online.engine import PENDING_WIDTH, Engine, pending_of
from driftline.online.experts import spec

_LEARN = report.PREDICT | report.LEARN | report.REPEAT
_PATHS = 128  # behind each forecast

_next_terms = FixedTypes(rehearsal.next_terms)
_rehearse = FixedTypes(rehearsal.rehearse)


class Networks:
    """The one-step model sees the series' own terms, and then the outside inputs."""

    def __init__(self, settings: Settings, first_step: int = 0) -> None:
        self.settings = settings
        design = choose_terms(settings.lags, settings.seasons)
        self.one_step = Engine(
            spec.for_series(settings.effort, design),
            memory=False,
            bounds=settings.bounds,
            false_alarm_rate=0.5,
            seed=settings.seed,
        )
        self.past = allocation.new_past(design.terms, settings.seasons, settings.seed)
        self.past.averages["steps"] = first_step
        self.widen(0)

    def widen(self, outside: int) -> None:
        self.one_step.widen(len(self.past.terms) + outside)
        self.fit_buffers()

    def fit_buffers(self) -> None:
        """After the one-step model has changed in size. The rehearsals start again."""
        experts = self.one_step.experts
        features = np.empty((1, len(experts.scalers)))
        self._batch = Batch.of(features, np.empty(1), np.ones(1), np.zeros((1, PENDING_WIDTH)))
        self.lanes = allocation.rehearsal_lanes(experts)

    def learn(self, values: Floats, inputs: Floats, rehearsed: Floats) -> None:
        """These lanes never rest, as the networks' own corrections learn from them."""
        if len(self.past.terms) + inputs.shape[1] > len(self.one_step.experts.scalers):
            self.widen(inputs.shape[1])
        experts, pending_rows = self.one_step.experts, pending_of(self._batch)
        cleaned = experts.inputs.cleaned[len(self.past.terms) :]
        rows = [np.empty((LANES, 3))] * (len(values) - len(rehearsed)) + list(rehearsed)
        warp = np.empty(warped.BINS + 1)
        for value, outside, said in zip(values.tolist(), inputs, rows, strict=True):
            self._predict_next(outside)
            _rehearse(self.past, self.lanes, experts, pending_rows, cleaned, value, warp, said)
            self._batch.rows["target"] = value
            self.one_step.run(_LEARN, self._batch)

    def quantiles(self, inputs: Floats) -> Floats:
        horizon, gap = len(inputs), int(self.past.averages["gap"][0])
        laws = self._roll(np.pad(inputs, ((0, gap), (0, 0)), "edge"), _PATHS, self.settings.seed)[1]
        tables = np.empty((horizon, len(CHANCES)))
        for law, table in zip(laws, tables, strict=False):
            warped.apply(warped.QUANTILE, law[2:], CHANCES, table)
        # After missing values, each step lies further from the last that was known.
        scales = np.maximum(laws[:horizon, 1], laws[gap:, 1])
        return laws[:horizon, :1] + scales[:, None] * tables

    def paths(self, inputs: Floats, count: int, seed: int) -> Floats:
        return self._roll(inputs, 2 * count, seed)[0][::2]  # They come in opposite pairs.

    def free_run(self, inputs: Floats) -> Floats:
        """The learned dynamics without any noise."""
        return self._roll(inputs, 1, 0, shake=0.0)[0][0]

    def _roll(
        self, inputs: Floats, count: int, seed: int, *, shake: float = 1.0
    ) -> tuple[Floats, Floats]:
        """The paths as the dynamics give them, and each step's location, scale and warp."""
        self._predict_next(inputs[0])
        experts, pending_rows = self.one_step.experts, pending_of(self._batch)
        lane = allocation.new_lanes(experts, 1, count, len(inputs))
        laws = np.empty((len(inputs), 2 + warped.BINS + 1))
        rehearsal.forecast(self.past, lane, experts, pending_rows, inputs, seed, shake, laws)
        return lane.values, laws

    def _predict_next(self, outside: Floats) -> None:
        features = self._batch.features[0]
        _next_terms(self.past, features)
        features[len(self.past.terms) :] = outside
        self.one_step.run(report.PREDICT, self._batch)
