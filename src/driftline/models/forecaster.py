"""Forecasts of a series many steps ahead, updated row by row."""

import math
import threading
from collections.abc import Iterable
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from driftline._checks import one_of, real_number, whole_number
from driftline.features.batch import Batch
from driftline.features.columns import Columns
from driftline.features.rows import Rows, many_rows, number, numbers, one_row
from driftline.features.series import choose_terms
from driftline.forecasting import allocation, rehearsal
from driftline.forecasting.horizons import MAX_SEASONS
from driftline.models.calibrated import CalibratedLaw
from driftline.models.options import Bounds, bounds_option, checked_bounds, checked_seed
from driftline.models.predictive import Predictive
from driftline.models.steps import Steps
from driftline.numerics import report
from driftline.numerics.arrays import Floats
from driftline.numerics.laws import warped
from driftline.online.engine import PENDING_WIDTH, Engine, pending_of
from driftline.online.experts import spec
from driftline.state.container import write_state
from driftline.state.trees import fill_from_tree, tree_of

MAX_LAG = 100_000
MAX_LAGS = 1000
MAX_HORIZON = 100_000
MAX_PATH_VALUES = 20_000_000
_PATHS = 128  # behind each forecast
_LEARN = report.PREDICT | report.LEARN | report.REPEAT


class Forecaster:
    """Forecasts many steps ahead with calibrated intervals, updated by each row without a refit.

    The networks of `Regressor` learn one step of the series from its lags, its seasons and any
    outside inputs. Sampled paths carry that forward. Forecasts are rehearsed all along the
    stream, and their errors set each horizon's blend with seasonal averages, and its intervals.

    Parameters
    ----------
    lags
        None chooses them. A number p means lags 1 to p; a sequence means exactly those.
    seasons
        Up to four lengths of cycles, in steps. They may be fractional, as 52.18 weeks is.
    effort, bounds, seed
        As for `Regressor`.

    Examples
    --------
    >>> import driftline as dl
    >>> forecaster = dl.Forecaster(seed=0)
    >>> forecaster.learn_many([1, 2, 3, 4] * 50)
    >>> [round(value, 1) for value in forecaster.forecast(6)]
    [1.0, 2.0, 3.0, 4.0, 1.0, 2.0]
    """

    def __init__(
        self,
        *,
        lags: int | Iterable[int] | None = None,
        seasons: float | Iterable[float] | None = (),
        effort: str = "default",
        bounds: Bounds = None,
        seed: int = 0,
    ) -> None:
        self._lags, self._seasons = _checked_lags(lags), _checked_seasons(seasons)
        self._effort = one_of("effort", effort, spec.SPECS)
        self._bounds, self._seed = checked_bounds(bounds), checked_seed(seed)
        design = choose_terms(self._lags, self._seasons)
        self._columns = Columns()
        self._rows_learned = 0
        self._lock = threading.RLock()
        self._past = allocation.new_past(design.terms, self._seasons, self._seed)
        self._engine = Engine(
            spec.for_series(effort, design),
            memory=False,
            bounds=self._bounds,
            false_alarm_rate=0.5,
            seed=self._seed,
        )
        self._widen()

    @property
    def rows_learned(self) -> int:
        """How many values, not counting missing ones, the model has learned."""
        return self._rows_learned

    def learn_one(self, y: float | None, x: Any = None) -> None:
        """Learn the next value, which is None or NaN if missing. `x` holds its outside inputs."""
        self._learn(np.array([number("y", y)]), one_row({} if x is None else x))

    def learn_many(self, ys: Any, X: Any = None) -> None:
        """Learn values in order, exactly as `learn_one` would."""
        values = numbers("ys", ys)
        self._learn(values, many_rows({} if X is None else X, size=len(values)))

    def forecast(self, horizon: int, xs: Any = None) -> list[float]:
        """The predictive mean of each of the next `horizon` steps.

        A model that has learned outside inputs needs `xs`, their values at those steps.
        """
        return [step.mean for step in self.forecast_dist(horizon, xs)]

    def forecast_dist(self, horizon: int, xs: Any = None) -> list[Predictive]:
        """The predictive distribution of each of the next `horizon` steps.

        The list also has `to_frame()` and `plot()`.
        """
        with self._lock:
            outside, gap = self._future(horizon, xs), int(self._past.averages["gap"][0])
            laws = self._roll(np.pad(outside, ((0, gap), (0, 0)), "edge"), _PATHS, self._seed)[1]
            recent = allocation.recent(self._past)
        # After missing values, each step lies further from the last that was known.
        scales = np.maximum(laws[:horizon, 1], laws[gap:, 1]).tolist()
        return Steps(
            (
                Predictive(CalibratedLaw(float(law[0]), scale, law[2:]), self._bounds)
                for law, scale in zip(laws, scales, strict=False)
            ),
            recent,
        )

    def paths(
        self, horizon: int, xs: Any = None, count: int = 100, seed: int = 0, *, noise: bool = True
    ) -> Floats:
        """`count` sampled futures, as an array (count, horizon).

        Each step follows `forecast_dist`, and the steps of a path depend on each other as the
        learned dynamics say. With `noise=False` every path is those dynamics run freely.
        """
        count, seed = whole_number("count", count, least=1), checked_seed(seed)
        with self._lock:
            outside = self._future(horizon, xs)
            whole_number("count × horizon", count * horizon, most=MAX_PATH_VALUES)
            if not noise:
                free = self._roll(outside, 1, seed, shake=0.0)[0]
                return np.repeat(free.clip(*self._bounds), count, axis=0)
            steps = self.forecast_dist(horizon, xs)
            # Ranks carry the dependence, and few paths would rank too coarsely.
            raw = self._roll(outside, max(2 * count, _PATHS), seed)[0]
        jitter = np.random.default_rng(seed).uniform(1e-9, 1 - 1e-9, (count, horizon))
        ranks = raw.argsort(axis=0, kind="stable").argsort(axis=0)[::2][:count]
        chances = (ranks + jitter) / len(raw)
        return np.column_stack([step.quantile(p) for step, p in zip(steps, chances.T, strict=True)])

    def save(self, path: str | Path) -> None:
        """Write the model to a file, atomically. `driftline.load` reads it."""
        write_state(path, {"kind": "model", "model": self.__getstate__()})

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {
                "class": "Forecaster",
                "options": self._options(),
                "columns": self._columns.to_tree(),
                "rows_learned": self._rows_learned,
                "state": self._engine.to_tree()
                | {
                    "past": tree_of(self._past, skip=allocation.WORK),
                    "lanes": tree_of(self._lanes, skip=allocation.WORK),
                },
            }

    def __setstate__(self, tree: dict[str, Any]) -> None:
        Forecaster.__init__(self, **tree["options"])
        self._columns, self._rows_learned = Columns.from_tree(tree["columns"]), tree["rows_learned"]
        self._widen()
        self._engine.adopt(tree["state"], self._batch.features.shape[1])
        fill_from_tree(self._past, tree["state"]["past"], skip=allocation.WORK)
        fill_from_tree(self._lanes, tree["state"]["lanes"], skip=allocation.WORK)

    def __repr__(self) -> str:
        return f"Forecaster({', '.join(f'{k}={v!r}' for k, v in self._options().items())})"

    def _options(self) -> dict[str, Any]:
        return {
            "lags": self._lags,
            "seasons": self._seasons,
            "effort": self._effort,
            "bounds": bounds_option(self._bounds),
            "seed": self._seed,
        }

    def _widen(self) -> None:
        width = len(self._past.terms) + self._columns.width
        self._engine.widen(width)
        self._batch = Batch.of(
            np.empty((1, width)), np.empty(1), np.ones(1), np.zeros((1, PENDING_WIDTH))
        )
        self._lanes = allocation.rehearsal_lanes(self._engine.experts)

    def _predict_next(self, outside: Floats) -> None:
        features = self._batch.features[0]
        rehearsal.next_terms(self._past, features)
        features[len(self._past.terms) :] = outside
        self._engine.run(report.PREDICT, self._batch)

    def _learn(self, values: Floats, rows: Rows) -> None:
        if rows.size != len(values):
            raise ValueError(f"X has {rows.size} rows, but ys has {len(values)}")
        with self._lock:
            for start, outside in self._columns.parts(rows, on_growth=self._widen):
                for value, inputs in zip(values[start:].tolist(), outside, strict=False):
                    self._predict_next(inputs)
                    experts, pending_rows = self._engine.experts, pending_of(self._batch)
                    cleaned = experts.inputs.cleaned[len(self._past.terms) :]
                    rehearsal.rehearse(
                        self._past, self._lanes, experts, pending_rows, cleaned, value
                    )
                    self._batch.rows["target"] = value
                    self._engine.run(_LEARN, self._batch)
                    self._rows_learned += not math.isnan(value)

    def _future(self, horizon: int, xs: Any) -> Floats:
        horizon = whole_number("horizon", horizon, least=1, most=MAX_HORIZON)
        if xs is None and self._columns.width:
            names = ", ".join(map(repr, self._columns.names[:5]))
            raise ValueError(f"xs must hold the outside inputs ({names}) for {horizon} steps")
        rows = self._columns.check(many_rows({} if xs is None else xs, size=horizon))
        if rows.size < horizon:
            raise ValueError(f"xs has {rows.size} rows, but the horizon needs {horizon}")
        return self._columns.encode(rows.part(0, horizon))

    def _roll(
        self, outside: Floats, count: int, seed: int, *, shake: float = 1.0
    ) -> tuple[Floats, Floats]:
        """The paths as the dynamics give them, and each step's location, scale and warp."""
        self._predict_next(outside[0])
        lane = allocation.new_lanes(self._engine.experts, 1, count, len(outside))
        laws = np.empty((len(outside), 2 + warped.BINS + 1))
        experts, pending_rows = self._engine.experts, pending_of(self._batch)
        rehearsal.forecast(self._past, lane, experts, pending_rows, outside, seed, shake, laws)
        return lane.values, laws


def _checked_lags(lags: int | Iterable[int] | None) -> tuple[int, ...] | None:
    if lags is None:
        return None
    if isinstance(lags, Integral) or not isinstance(lags, Iterable):
        return tuple(range(1, whole_number("lags", lags, least=1, most=MAX_LAGS) + 1))
    chosen = sorted({whole_number("each of lags", lag, least=1, most=MAX_LAG) for lag in lags})
    whole_number("the number of lags", len(chosen), most=MAX_LAGS)
    return tuple(chosen)


def _checked_seasons(seasons: float | Iterable[float] | None) -> tuple[float, ...]:
    given: Any = () if seasons is None else [seasons] if isinstance(seasons, Real) else seasons
    chosen = sorted({real_number("each of seasons", s, least=2, most=MAX_LAG) for s in given})
    whole_number("the number of seasons", len(chosen), most=MAX_SEASONS)
    return tuple(chosen)
