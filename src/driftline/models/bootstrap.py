"""The paper's own filter, as a regressor."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from driftline._checks import one_of, real_number, whole_number
from driftline.features.batch import Batch
from driftline.features.rows import Rows, many_rows, one_row
from driftline.features.scaling import SCALER, SCALER_LIMITS
from driftline.models.base import OnlineRegressor
from driftline.models.options import Bounds
from driftline.models.predictive import Law
from driftline.models.trace import Trace
from driftline.numerics import report
from driftline.numerics.arrays import Floats
from driftline.numerics.mixture_law import MixtureLaw
from driftline.numerics.monitor import new_monitor
from driftline.numerics.sampling.resampling import SCHEMES
from driftline.smc.evidence import Evidence, pooled
from driftline.smc.network import weight_count
from driftline.smc.own_function import OwnFunction, fix_features
from driftline.smc.particle_filter import NO_PATHS, ParticleFilter
from driftline.smc.particles import FIRST_WEIGHT, SETTINGS
from driftline.smc.smoothing import MAX_HELD, FixedLag, Smoothed
from driftline.smc.state import CLOCK
from driftline.state.checked import Saved
from driftline.state.components import has_version, is_finite, without

MAX_PARTICLES = 1_000_000
MAX_HIDDEN = 1000
MAX_PARTICLE_UNITS = 20_000_000
MAX_RUNS = 10_000
_VERSION = 1  # It keeps no rows to be warmed on, so another version needs a migration.


@dataclass(frozen=True, repr=False, eq=False)
class FilterTrace(Trace):
    """A `Trace` with the paths of β and γ: what `precisions` was after each row."""

    noise_precision: Floats
    drift_precision: Floats


class BootstrapRegressor(OnlineRegressor):
    """The particle filter of Kurihara, Nakada, Yosui and Matsumoto's paper (in Japanese).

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
    function, parameters
        A model f(x, w) of your own in place of the perceptron, and the length of its w. It gets
        two 1-D arrays, x in the order of `features`, and returns a number. Numba compiles it
        if it can. It works in the data's own units: `hidden` and `scale` do not apply.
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
        function: Callable[[Floats, Floats], float] | None = None,
        parameters: int | None = None,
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
        own = None if function is None else OwnFunction(function)
        if (function is None) != (parameters is None):
            raise TypeError("function and parameters, the length of its w, must be given together")
        if own is not None:
            parameters = whole_number("parameters", parameters, least=1)
            whole_number("particles × parameters", particles * parameters, most=MAX_HELD)
            self._chosen |= {"scale": False, "function": function, "parameters": parameters}
        values = self._chosen | {"scheme": SCHEMES.index(resampling), "seed": self._seed}
        values["own_function"] = own is not None
        settings = np.array([tuple(values[name] for name in SETTINGS.fields or ())], SETTINGS)
        self._filter = ParticleFilter(settings, survivors or particles, np.array(self._bounds), own)
        self._paths: list[Floats] | None = None
        self._smoother: FixedLag | None = None
        start = np.array([[math.log(noise_precision)], [math.log(drift_precision)]], np.float32)
        monitor, clock = new_monitor(self._false_alarm_rate), np.zeros(1, CLOCK)
        self._filter.hold(np.repeat(start, particles, axis=1), np.zeros(1, SCALER), monitor, clock)
        self._widen(0)

    @property
    def precisions(self) -> tuple[float, float]:
        """β and γ after the last row: their geometric means over the particles."""
        with self._lock:
            noise, drift = self._filter.resampled(FIRST_WEIGHT).mean(axis=1, dtype=np.float64)
        return math.exp(noise), math.exp(drift)

    @property
    def particles(self) -> Floats:
        """Each particle's w after the last row, before resampling: an array (N, k)."""
        with self._lock:
            return self._filter.cloud()[FIRST_WEIGHT:].T.astype(float)

    @property
    def particle_precisions(self) -> Floats:
        """The β and γ of each of the `particles`: an array (N, 2)."""
        with self._lock:
            return np.exp(self._filter.cloud()[:FIRST_WEIGHT].T.astype(float))

    @property
    def weights(self) -> Floats:
        """The importance weights of the `particles`, which sum to 1.

        A model that has been loaded or copied holds the resampled particles, of equal weight.
        """
        with self._lock:
            return self._filter.state.weights.copy()

    @property
    def function_runs_as(self) -> str | None:
        """How `function` has been found to run: "compiled", on "arrays" or, slowly, in "python"."""
        return None if self._filter.function is None else self._filter.function.way

    def run(
        self,
        X: Any,
        y: Any,
        *,
        level: float | None = 0.9,
        quantiles: Iterable[float] = (),
        elapsed: Any = 1.0,
        weight: Any = 1.0,
    ) -> FilterTrace:
        """Predict each row and then learn it, as `Regressor.run` does, and record β and γ."""
        with self._lock:
            paths = self._paths = [NO_PATHS]
            try:
                trace = super().run(
                    X, y, level=level, quantiles=quantiles, elapsed=elapsed, weight=weight
                )
            finally:
                self._paths = None
        noise, drift = np.concatenate(paths).T
        return FilterTrace(**vars(trace), noise_precision=noise, drift_precision=drift)

    def smooth(
        self, X: Any, y: Any, *, lag: int = 10, elapsed: Any = 1.0, weight: Any = 1.0
    ) -> Smoothed:
        """Learn rows as `learn_many` does, and estimate each one's state from `lag` rows later.

        The estimate follows the particles' ancestors back. A lag of 0 gives the filter's own.
        """
        lag, targets = whole_number("lag", lag), self._targets(y)
        with self._lock:
            rows = self._rows_for(
                max(self._columns.width, len(many_rows(X, size=len(targets)).columns))
            )
            held = min(lag, len(targets)) * rows * self._chosen["particles"]
            whole_number("lag × particles × weights", held, most=MAX_HELD)
            smoother = self._smoother = FixedLag(lag)
            try:
                self.learn_many(X, targets, elapsed=elapsed, weight=weight)
            finally:
                self._smoother = None
            return smoother.finish(self._filter.rows - FIRST_WEIGHT)

    def evidence(
        self, X: Any, y: Any, *, runs: int = 10, elapsed: Any = 1.0, weight: Any = 1.0
    ) -> Evidence:
        """The log evidence of the rows under this model's options, with its standard error.

        Each of the `runs` starts from the prior with a seed of its own, and this model is left as
        it is. It warns if they differ too much for their mean to be trusted.
        """
        runs = whole_number("runs", runs, least=2, most=MAX_RUNS)
        logs = np.empty(runs)
        for run, seed in enumerate(np.random.default_rng(self._seed).integers(2**62, size=runs)):
            options: dict[str, Any] = self._options() | {"seed": int(seed)}
            model = type(self)(**options)
            model._filter.function = self._filter.function  # It is compiled once.
            trace = model.run(X, y, level=None, elapsed=elapsed, weight=weight)
            logs[run] = np.nansum(trace.evidence)
        return pooled(logs)

    def save(self, path: str | Path) -> None:
        """Write the model to a file, atomically. `driftline.load` reads it."""
        if self._filter.function is not None:
            raise ValueError("a state file holds no code: pickle a model with its own function")
        super().save(path)

    def _pass(self, action: int, batch: Batch) -> None:
        paths = NO_PATHS
        if self._paths is not None:
            self._paths.append(paths := np.empty((len(batch.rows), FIRST_WEIGHT)))
        self._filter.pass_rows(action, batch, paths, self._remember if self._smoother else None)

    def _remember(self) -> None:
        assert self._smoother is not None
        state, outputs = self._filter.state, self._filter.work.means
        self._smoother.add(outputs, self._filter.cloud(), state.weights, state.ancestors)

    def _asking(self, x: Any, elapsed: float) -> Batch:
        if self._filter.function is not None:
            fix_features(self._columns, one_row(x), self._grow)
        return super()._asking(x, elapsed)

    def _feed(self, action: int, rows: Rows, *arguments: Any, **options: Any) -> Any:
        if self._filter.function is None:
            return super()._feed(action, rows, *arguments, **options)
        with self._lock:
            fix_features(self._columns, rows, self._grow)
            before = self._state_tree(), self._rows_learned, self._latest.copy()
            try:
                return super()._feed(action, rows, *arguments, **options)
            except Exception:  # The function may fail at any row, and a refused call teaches none.
                tree, self._rows_learned, self._latest = before
                self._adopt_state(Saved(tree, "model"))
                raise

    def _law(self, batch: Batch) -> Law:
        self._pass(report.PREDICT, batch)
        return MixtureLaw(self._filter.work.means.copy(), self._filter.work.spreads.copy())

    def _slopes(self, features: Floats) -> Floats:
        self._pass(report.PREDICT, self._batch(features[None], np.full(1, math.nan), np.ones(1)))
        slopes, scales = self._filter.slopes(features), self._filter.state.scalers["scale"][1:]
        return np.column_stack([slopes.mean(axis=1), slopes.std(axis=1), scales])

    def _widen(self, width: int) -> None:
        self._filter.widen(width, self._rows_for(width), self._chosen["prior_precision"] ** -0.5)
        self._filter.order = self._column_order()

    def _column_order(self) -> list[int]:
        numeric = self._columns.numeric
        return [numeric[name] for name in self._columns.names if name in numeric]

    def _rows_for(self, width: int) -> int:
        own = self._chosen.get("parameters")
        return FIRST_WEIGHT + (own or weight_count(self._chosen["hidden"], width))

    def _own_options(self) -> dict[str, Any]:
        return dict(self._chosen)

    def _state_tree(self) -> dict[str, Any]:
        state = self._filter.state
        return {
            "version": _VERSION,
            "particles": self._filter.resampled(),
            "scalers": state.scalers.copy(),
            "monitor": without(state.monitor, "threshold"),
            "clock": state.clock.copy(),
        }

    def _adopt_state(self, saved: Saved) -> None:
        saved.require(has_version(saved, _VERSION), "is of an unknown version")
        saved.require(is_finite(saved), "holds a value that is not finite")
        width, state = self._columns.width, self._filter.state
        shape = self._rows_for(width), self._chosen["particles"]
        largest = float(np.finfo(np.float32).max)
        particles = saved["particles"].array(np.float32, *shape, within=(-largest, largest))
        scalers = np.zeros(1 + width, SCALER)
        saved["scalers"].fill(scalers, SCALER_LIMITS)
        saved["monitor"].fill(state.monitor)
        saved["clock"].fill(state.clock)
        self._filter.hold(particles, scalers, state.monitor, state.clock)
        self._filter.order = self._column_order()


def _precision(name: str, value: float) -> float:
    return real_number(name, value, least=1e-12, most=1e12)
