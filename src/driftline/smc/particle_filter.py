"""The filter's arrays and the passes over them, with the paper's network or a user's function."""

import math
from collections.abc import Callable

import numpy as np

from driftline.features.batch import Batch
from driftline.features.scaling import SCALER
from driftline.numerics import report
from driftline.numerics.arrays import Floats, Records
from driftline.numerics.dispatch import FixedTypes
from driftline.numerics.sampling.lanes import Singles
from driftline.smc.filtering import draw_prior, pass_rows, prepare_row
from driftline.smc.network import input_slopes
from driftline.smc.own_function import OwnFunction
from driftline.smc.particles import FIRST_WEIGHT
from driftline.smc.state import new_state, new_work

NO_PATHS = np.empty((0, FIRST_WEIGHT))


class ParticleFilter:
    """`hold` must be called before anything else."""

    def __init__(
        self, settings: Records, survivors: int, bounds: Floats, function: OwnFunction | None
    ) -> None:
        self._settings, self._survivors, self._bounds = settings, survivors, bounds
        self.function = function
        self.order: list[int] = []  # The columns, as the function takes them.
        self._pass_rows, self._prepare_row = FixedTypes(pass_rows), FixedTypes(prepare_row)

    def hold(self, particles: Singles, scalers: Records, monitor: Records, clock: Records) -> None:
        """Go on from particles of equal weight."""
        self.rows = len(particles)
        self.state = new_state(particles, scalers, monitor, clock)
        self.work = new_work(self.state, self._survivors)
        if self.function is not None:
            self._signs = np.random.default_rng(0).choice(
                [-1.0, 1.0], particles[FIRST_WEIGHT:].shape
            )

    def widen(self, width: int, rows: int, spread: float) -> None:
        """Make room for so many features, and draw weights until a particle has so many rows."""
        state, drawn = self.state, self.rows
        scalers = np.append(state.scalers, np.zeros(1 + width - len(state.scalers), SCALER))
        particles = np.pad(self.resampled(), ((0, rows - drawn), (0, 0)))
        draw_prior(self._settings, particles, self.work.moving, drawn, spread)
        self.hold(particles, scalers, state.monitor, state.clock)

    def cloud(self, ahead: int = 0) -> Singles:
        """The particles that the weights belong to or, one `ahead`, those last predicted with."""
        return self.state.clouds[(self.state.clock["row"][0] + ahead) % 2, : self.rows]

    def resampled(self, rows: int | None = None) -> Singles:
        return self.cloud()[:rows].take(self.state.ancestors, axis=1)

    def pass_rows(
        self,
        action: int,
        batch: Batch,
        paths: Floats = NO_PATHS,
        after_each: Callable[[], None] | None = None,
    ) -> None:
        if self.function is None and after_each is None:
            self._pass(action, batch, paths)
            return
        for row in range(len(batch.rows)):
            one = slice(row, row + 1)
            if self.function is not None:
                self._evaluate(
                    self.function, action, batch.features[row], batch.rows["elapsed"][row]
                )
            self._pass(action, batch.part(batch.features[one], one), paths[one])
            if after_each is not None:
                after_each()

    def _pass(self, action: int, batch: Batch, paths: Floats) -> None:
        rows = batch.features, batch.rows, batch.probabilities, batch.report, paths
        self._pass_rows(self.state, self.work, action, self._settings, self._bounds, *rows)

    def _evaluate(
        self, function: OwnFunction, action: int, features: Floats, elapsed: float
    ) -> None:
        self._prepare_row(self.state, self.work, self._settings, features, float(elapsed))
        x, weights = self._arguments(features)
        outputs = self.work.means[:] = function.checked(x, weights)
        if action & report.DESCRIBE:
            squares = function.sensitivities(x, weights, outputs, self._signs)
            self.work.sensitivities[:] = squares.clip(max=np.finfo(np.float32).max)

    def _arguments(self, features: Floats) -> tuple[Floats, Floats]:
        filled = np.where(np.isnan(features), self.work.inputs, features)
        return filled[self.order], self.cloud(ahead=1)[FIRST_WEIGHT:].astype(float)

    def slopes(self, features: Floats) -> Floats:
        """Each particle's slope in each column, at the row that was last predicted."""
        settings, scales = self._settings[0], self.state.scalers["scale"]
        if self.function is not None:
            return self.function.input_slopes(*self._arguments(features))[np.argsort(self.order)]
        weights = self.cloud(ahead=1)[FIRST_WEIGHT:]
        slopes = input_slopes(weights, int(settings["hidden"]), self.work.inputs)
        if settings["scale"]:
            slopes *= (scales[0] / np.where(scales[1:] > 0, scales[1:], math.inf))[:, None]
        return slopes
