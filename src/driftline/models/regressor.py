"""The default model."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from driftline._checks import one_of
from driftline.features.batch import Batch
from driftline.features.rows import Name, count, counts
from driftline.models.base import OnlineRegressor
from driftline.models.calibrated import CalibratedLaw
from driftline.models.options import Bounds, checked_bounds, checked_input_lags, checked_memory
from driftline.models.predictive import Law
from driftline.models.shapley import Predictor
from driftline.numerics import report
from driftline.numerics.arrays import Floats
from driftline.online.counts.engine import CountEngine, whole_bounds
from driftline.online.delays import attribution
from driftline.online.delays.front import Front
from driftline.online.engine import Engine, pending_of
from driftline.online.experts import spec
from driftline.online.saving import delays, pending, whole, young
from driftline.online.saving.latent import counts as count_saving
from driftline.state.checked import Saved, as_damage


class Regressor(OnlineRegressor):
    """Online regression with honest intervals, in any units and with nothing to tune.

    Small neural networks and linear models learn side by side. An extended Kalman filter tracks
    each one's weights, and each estimates how noisy the data is and how fast the world drifts.
    Their blend is calibrated on its own past errors. Time and memory per row do not grow with the
    stream, and grow linearly with the number of features.

    Parameters
    ----------
    kind
        "number", or "count" for a target that is 0, 1, 2, …. Its distributions then lie on those
        values, and allow for many zeros and for more spread than Poisson's.
    effort
        "fast", "default" or "best": how many networks run, and how large they are.
    bounds
        (lower, upper) limits of the target, either of which may be None, such as (0, None).
    memory
        Whether the model may use the stream's recent targets, errors and changes of features.
        Pass False if the rows are not in time order, or to predict a held-out table.
    false_alarm_rate
        How often, per row of a steady stream, each kind of alarm may go off.
    seed
        One seed gives the same numbers by row, in bulk and after a restart, with one version of
        Driftline on one kind of processor.
    input_lags
        Past values of every feature to use, in steps, besides those that the model finds.

    Examples
    --------
    >>> import numpy as np
    >>> import driftline as dl
    >>> generator = np.random.default_rng(0)
    >>> X = generator.uniform(-2, 2, (1000, 2))
    >>> y = np.sin(2 * X[:, 0]) + X[:, 1] + generator.normal(0, 0.1, 1000)
    >>> model = dl.Regressor(seed=0)
    >>> trace = model.run(X, y)
    >>> print(f"{np.median(trace.noise[500:]):.1f} {model.predict_one([0.0, 1.0]):.1f}")
    0.1 1.0
    """

    def __init__(
        self,
        *,
        kind: str = "number",
        effort: str = "default",
        bounds: Bounds = None,
        memory: bool = True,
        false_alarm_rate: float = 1e-4,
        seed: int = 0,
        input_lags: int | Iterable[int] = (),
    ) -> None:
        if kind == "class":
            raise ValueError("kind must be number or count; for classes, use Classifier")
        self._counts = one_of("kind", kind, ("number", "count")) == "count"
        self._PENDING_FORM = count_saving.PENDING_FORM if self._counts else pending.NUMBERS
        self._PENDING_WIDTH = self._PENDING_FORM.width
        if self._counts:
            bounds = whole_bounds(checked_bounds(bounds))
        super().__init__(bounds=bounds, false_alarm_rate=false_alarm_rate, seed=seed)
        self._effort, self._memory = one_of("effort", effort, spec.SPECS), checked_memory(memory)
        options: dict[str, Any] = {
            "memory": self._memory,
            "bounds": self._bounds,
            "false_alarm_rate": self._false_alarm_rate,
            "seed": self._seed,
        }
        self._engine: Engine | CountEngine = (
            CountEngine(effort, **options)
            if self._counts
            else Engine(
                spec.for_rows(effort, memory=self._memory), window=spec.WINDOWS[effort], **options
            )
        )
        searches = self._memory and effort != "fast" and not self._counts
        self._front = Front(self._engine, checked_input_lags(input_lags), searches=searches)
        self._first_rows = young.FirstRows()

    def dead_times(self) -> dict[Name, list[int]]:
        """The steps after which features were found to act, for each the strongest first."""
        with self._lock:
            self._predicted = None
            lags = attribution.dead_times(self._front, self._question(self._latest))
            return {name: lags[at] for name, at in self._columns.labels().items() if at in lags}

    @property
    def _takes_scripts(self) -> bool:
        return not (self._counts or self._first_rows.is_whole)

    def _target(self, y: Any) -> float:
        return count("y", y) if self._counts else super()._target(y)

    def _targets(self, y: Any) -> Floats:
        return counts("y", y) if self._counts else super()._targets(y)

    def _pass(self, action: int, batch: Batch) -> None:
        if action & report.LEARN and self._first_rows.is_whole:
            issued = None if action & report.PREDICT else batch.pending_rows
            self._first_rows.add(batch.features, batch.rows, issued)
        if self._effort != "fast":  # The check would be a fifth of its time.
            self._check_inputs(action, batch)
        self._front.run(action, batch)

    def _judge(self, batch: Batch) -> None:
        if isinstance(self._engine, Engine):
            self._engine.judge(batch)
        else:
            super()._judge(batch)

    def _law(self, batch: Batch) -> Law:
        self._pass(report.PREDICT, batch)
        if isinstance(self._engine, CountEngine):
            return self._engine.law()
        location, scale = pending_of(batch)[["location", "scale"]].item()
        return CalibratedLaw(location, scale, self._engine.stages.warp.copy())

    def _slopes(self, features: Floats) -> Floats:
        return attribution.slopes(self._front, self._question(features))

    def _gains(self, features: Floats) -> Floats:
        return attribution.gains(self._front, self._question(features))

    def _masked_predictor(self, features: Floats) -> Predictor:
        return attribution.masked_predictor(self._front, self._question(features))

    def _question(self, features: Floats) -> Batch:
        return self._batch(features[None, :].copy(), np.full(1, np.nan), np.ones(1))

    def _widen(self, width: int) -> None:
        self._front.widen(width)

    def _own_options(self) -> dict[str, Any]:
        kind = {"kind": "count"} if self._counts else {}
        lags = {"input_lags": list(self._front.given_lags)} if self._front.given_lags else {}
        return kind | {"effort": self._effort, "memory": self._memory} | lags

    def _state_tree(self) -> dict[str, Any]:
        if self._first_rows.is_whole:
            names, form = self._engine.expert_names, self._PENDING_FORM
            return {"young": self._first_rows.write(self._columns.width, names, form)}
        columns = self._front.column_names(self._columns.saved_names())
        past = {"delays": delays.write(self._front)}
        if isinstance(self._engine, CountEngine):
            return count_saving.write(self._engine, columns) | past
        return whole.write(self._engine, columns) | past

    def _adopt_state(self, saved: Saved) -> None:
        if not (first_rows := saved.get("young")):
            self._first_rows.is_whole = False
            delays.read(saved.get("delays"), self._front, self._columns.width)
            columns = self._front.column_names(self._columns.saved_names())
            if isinstance(self._engine, CountEngine):
                count_saving.read(saved, self._engine, columns)
            else:
                whole.read(saved, self._engine, columns)
            return
        log = young.read(
            first_rows, self._columns.width, self._engine.expert_names, self._PENDING_FORM
        )
        with as_damage("first rows"):
            self._targets(log.rows["target"])
        for action, batch in log.passes():
            if batch.features.shape[1] > self._front.features:
                self._widen(batch.features.shape[1])
            self._pass(action, batch)
