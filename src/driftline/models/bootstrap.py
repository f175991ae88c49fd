"""The paper's own filter, as a regressor."""

import math
from typing import Any

import numpy as np

from driftline._checks import one_of, real_number, whole_number
from driftline.features.batch import Batch
from driftline.features.scaling import SCALER, SCALER_LIMITS
from driftline.models.base import OnlineRegressor
from driftline.models.options import Bounds
from driftline.models.predictive import Law
from driftline.numerics import report
from driftline.numerics.arrays import Floats, Records
from driftline.numerics.mixture_law import MixtureLaw
from driftline.numerics.monitor import new_monitor
from driftline.numerics.sampling.lanes import Singles, aligned
from driftline.numerics.sampling.resampling import SCHEMES
from driftline.smc.filtering import draw_prior, pass_rows
from driftline.smc.network import input_slopes, weight_count
from driftline.smc.particles import FIRST_WEIGHT, SETTINGS
from driftline.smc.state import CLOCK, State, new_work
from driftline.state.checked import Saved
from driftline.state.components import has_version, is_finite, without

MAX_PARTICLES = 1_000_000
MAX_HIDDEN = 1000
MAX_PARTICLE_UNITS = 20_000_000
_VERSION = 1  # It keeps no rows to be warmed on, so another version needs a migration.


class BootstrapRegressor(OnlineRegressor):
    """The particle filter of Kurihara, Nakada, Yosui and Matsumoto, "On-line Monte Carlo learning".

    Each particle is a perceptron whose weights follow a random walk, with its own precisions of
    the noise and of that walk. A row costs time in proportion to particles × hidden × features.
    Sampling every weight suits a few features only, and the intervals are the model's own, not
    calibrated: to predict real streams, prefer `Regressor`.

    `run` leaves `crps` as NaN unless a level or quantiles are asked for.

    Parameters
    ----------
    particles
        N, at most a million.
    hidden
        h, the number of logistic units; 0 gives a linear model.
    scale
        Standardise features and target online. The precisions are then in standard units. The
        paper does not scale.
    prior_precision
        α: the weights start as N(0, 1/α).
    noise_precision, drift_precision
        β₀ and γ₀, where the precisions of the noise and of a weight's step start.
    noise_step, drift_step
        σ_β and σ_γ, the standard deviations of a step of log β and log γ. 0 holds one fixed.
    pull
        1 − ρ: the share of each weight that is lost at each step.
    survivors
        N′: how many particles are kept at each row, from which the next N are drawn. None keeps N.
    resampling
        "multinomial" as in the paper, "systematic", "stratified" or "residual".
    bounds
        The least and greatest possible target, either of which may be None. They censor the
        predictions and leave learning as it is.
    false_alarm_rate
        The rate of each kind of alarm, per row, while the model is right.
    seed
        Fixes every draw.

    Examples
    --------
    >>> import numpy as np
    >>> import driftline as dl
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-3, 3, (1000, 1))
    >>> model = dl.BootstrapRegressor(scale=False, seed=0)
    >>> trace = model.run(x, np.sin(x[:, 0]) + rng.normal(0, 0.1, 1000))
    >>> bool(np.mean((trace.mean - trace.actual)[500:] ** 2) < 0.05)
    True
    >>> noise_precision, drift_precision = model.precisions
    >>> drift_precision > 100
    True
    """

    def __init__(
        self,
        *,
        particles: int = 1000,
        hidden: int = 10,
        scale: bool = True,
        prior_precision: float = 1.0,
        noise_precision: float = 100.0,
        drift_precision: float = 100.0,
        noise_step: float = 0.01,
        drift_step: float = 0.01,
        pull: float = 0.0,
        survivors: int | None = None,
        resampling: str = "multinomial",
        bounds: Bounds = None,
        false_alarm_rate: float = 1e-4,
        seed: int = 0,
    ) -> None:
        super().__init__(bounds=bounds, false_alarm_rate=false_alarm_rate, seed=seed)
        particles = whole_number("particles", particles, least=1, most=MAX_PARTICLES)
        hidden = whole_number("hidden", hidden, most=MAX_HIDDEN)
        whole_number("particles × hidden", particles * hidden, most=MAX_PARTICLE_UNITS)
        if survivors is not None:
            survivors = whole_number("survivors", survivors, least=1, most=particles)
        if not isinstance(scale, bool | np.bool_):
            raise TypeError(f"scale must be True or False, not {scale!r}")
        self._chosen: dict[str, Any] = {
            "particles": particles,
            "hidden": hidden,
            "scale": bool(scale),
            "prior_precision": _precision("prior_precision", prior_precision),
            "noise_precision": _precision("noise_precision", noise_precision),
            "drift_precision": _precision("drift_precision", drift_precision),
            "noise_step": real_number("noise_step", noise_step, least=0, most=10),
            "drift_step": real_number("drift_step", drift_step, least=0, most=10),
            "pull": real_number("pull", pull, least=0, most=1),
            "survivors": survivors,
            "resampling": one_of("resampling", resampling, SCHEMES),
        }
        values = self._chosen | {"scheme": SCHEMES.index(resampling), "seed": self._seed}
        self._settings = np.array([tuple(values[name] for name in SETTINGS.fields or ())], SETTINGS)
        self._limits = np.array(self._bounds)
        start = [[math.log(noise_precision)], [math.log(drift_precision)]]
        self._hold(
            particles=np.repeat(np.array(start, np.float32), particles, axis=1),
            scalers=np.zeros(1, SCALER),
            monitor=new_monitor(self._false_alarm_rate),
            clock=np.zeros(1, CLOCK),
        )
        self._widen(0)

    @property
    def precisions(self) -> tuple[float, float]:
        """β and γ after the last row: their geometric means over the particles."""
        with self._lock:
            noise, drift = self._particles()[:FIRST_WEIGHT].mean(axis=1, dtype=np.float64)
        return math.exp(noise), math.exp(drift)

    def _pass(self, action: int, batch: Batch) -> None:
        rows = batch.features, batch.rows, batch.probabilities, batch.report
        pass_rows(action, self._settings, self._state, self._work, self._limits, *rows)

    def _law(self, batch: Batch) -> Law:
        self._pass(report.PREDICT, batch)
        return MixtureLaw(self._work.means.copy(), self._work.spreads.copy())

    def _slopes(self, features: Floats) -> Floats:
        self._pass(report.PREDICT, self._batch(features[None], np.full(1, math.nan), np.ones(1)))
        weights = self._work.moved[FIRST_WEIGHT : self._rows]
        slopes = input_slopes(weights, self._chosen["hidden"], self._work.inputs)
        target_scale, scales = self._state.scalers["scale"][0], self._state.scalers["scale"][1:]
        if self._chosen["scale"]:
            slopes *= (target_scale / np.where(scales > 0, scales, math.inf))[:, None]
        return np.column_stack([slopes.mean(axis=1), slopes.std(axis=1), scales])

    def _widen(self, width: int) -> None:
        state, drawn = self._state, self._rows
        scalers = np.append(state.scalers, np.zeros(1 + width - len(state.scalers), SCALER))
        particles = np.pad(self._particles(), ((0, self._rows_for(width) - drawn), (0, 0)))
        self._hold(particles, scalers, state.monitor, state.clock)
        spread = self._chosen["prior_precision"] ** -0.5
        draw_prior(self._settings, self._state, self._work, drawn, spread)

    def _rows_for(self, width: int) -> int:
        return FIRST_WEIGHT + weight_count(self._chosen["hidden"], width)

    def _hold(self, particles: Singles, scalers: Records, monitor: Records, clock: Records) -> None:
        self._rows, count = particles.shape
        padded = aligned((self._rows + self._rows % 2, count), np.float32)
        padded[: self._rows] = particles
        self._state = State(padded, scalers, monitor, clock)
        self._work = new_work(self._state, self._chosen["survivors"] or count)

    def _particles(self) -> Singles:
        return self._state.particles[: self._rows]

    def _own_options(self) -> dict[str, Any]:
        return dict(self._chosen)

    def _state_tree(self) -> dict[str, Any]:
        return {
            "version": _VERSION,
            "particles": self._particles().copy(),
            "scalers": self._state.scalers.copy(),
            "monitor": without(self._state.monitor, "threshold"),
            "clock": self._state.clock.copy(),
        }

    def _adopt_state(self, saved: Saved) -> None:
        saved.require(has_version(saved, _VERSION), "is of an unknown version")
        saved.require(is_finite(saved), "holds a value that is not finite")
        width, state = self._columns.width, self._state
        shape = self._rows_for(width), self._chosen["particles"]
        largest = float(np.finfo(np.float32).max)
        particles = saved["particles"].array(np.float32, *shape, within=(-largest, largest))
        scalers = np.zeros(1 + width, SCALER)
        saved["scalers"].fill(scalers, SCALER_LIMITS)
        saved["monitor"].fill(state.monitor)
        saved["clock"].fill(state.clock)
        self._hold(particles, scalers, state.monitor, state.clock)


def _precision(name: str, value: float) -> float:
    return real_number(name, value, least=1e-12, most=1e12)
