"""Forecasts of a series many steps ahead, updated row by row."""

import threading
from collections.abc import Iterable
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from driftline._checks import one_of, real_number, whole_number
from driftline.features.columns import Columns
from driftline.features.row_record import new_rows
from driftline.features.rows import Rows, many_rows, number, numbers, one_row
from driftline.features.series import choose_terms
from driftline.forecasting.networks import allocation, saving
from driftline.forecasting.networks.engine import SeriesEngine
from driftline.forecasting.networks.horizons import MAX_SEASONS
from driftline.models.calibrated import CalibratedLaw
from driftline.models.envelope import envelope, open_envelope
from driftline.models.options import Bounds, bounds_option, checked_bounds, checked_seed
from driftline.models.predictive import Predictive
from driftline.models.steps import Steps
from driftline.numerics.arrays import Floats
from driftline.online.engine import Engine
from driftline.online.experts import spec
from driftline.online.saving import young
from driftline.state.container import write_state

MAX_LAG = 100_000
MAX_LAGS = 1000
MAX_HORIZON = 100_000
MAX_PATH_VALUES = 20_000_000
_PATHS = 128  # behind each forecast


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
        self._first_rows = young.FirstRows()
        one_step = Engine(
            spec.for_series(effort, design),
            memory=False,
            bounds=self._bounds,
            false_alarm_rate=0.5,
            seed=self._seed,
        )
        past = allocation.new_past(design.terms, self._seasons, self._seed)
        self._engine = SeriesEngine(past, one_step)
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
            outside, gap = self._future(horizon, xs), int(self._engine.past.averages["gap"][0])
            outside = np.pad(outside, ((0, gap), (0, 0)), "edge")
            laws = self._engine.roll(outside, _PATHS, self._seed)[1]
            recent = allocation.recent(self._engine.past)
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
                free = self._engine.roll(outside, 1, seed, shake=0.0)[0]
                return np.repeat(free.clip(*self._bounds), count, axis=0)
            steps = self.forecast_dist(horizon, xs)
            # Ranks carry the dependence, and few paths would rank too coarsely.
            raw = self._engine.roll(outside, max(2 * count, _PATHS), seed)[0]
        jitter = np.random.default_rng(seed).uniform(1e-9, 1 - 1e-9, (count, horizon))
        ranks = raw.argsort(axis=0, kind="stable").argsort(axis=0)[::2][:count]
        chances = (ranks + jitter) / len(raw)
        return np.column_stack([step.quantile(p) for step, p in zip(steps, chances.T, strict=True)])

    def save(self, path: str | Path) -> None:
        """Write the model to a file, atomically. `driftline.load` reads it."""
        write_state(path, {"kind": "model", "model": self.__getstate__()})

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            if self._first_rows.is_whole:
                state = {"young": self._first_rows.write(self._columns.width, [])}
            else:
                state = saving.write(self._engine, self._columns.saved_names())
            return envelope(self) | {"state": state}

    def __setstate__(self, tree: dict[str, Any]) -> None:
        saved = open_envelope(self, tree)["state"]
        if not (first_rows := saved.get("young")):
            self._first_rows.is_whole = False
            saving.read(saved, self._engine, self._columns.saved_names())
            return
        for _, batch in young.read(first_rows, self._columns.width, []).passes():
            self._engine.widen(batch.features.shape[1])
            self._teach(batch.rows["target"], batch.features)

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
        self._engine.widen(self._columns.width)

    def _teach(self, values: Floats, outside: Floats) -> None:
        if self._first_rows.is_whole:
            self._first_rows.add(outside, new_rows(values, 1.0))
        self._engine.learn(values, outside)

    def _learn(self, values: Floats, rows: Rows) -> None:
        if rows.size != len(values):
            raise ValueError(f"X has {rows.size} rows, but ys has {len(values)}")
        with self._lock:
            for start, outside in self._columns.parts(rows, on_growth=self._widen):
                part = values[start : start + len(outside)]
                self._teach(part, outside)
                self._rows_learned += int(np.count_nonzero(~np.isnan(part)))

    def _future(self, horizon: int, xs: Any) -> Floats:
        horizon = whole_number("horizon", horizon, least=1, most=MAX_HORIZON)
        if xs is None and self._columns.width:
            names = ", ".join(map(repr, self._columns.names[:5]))
            raise ValueError(f"xs must hold the outside inputs ({names}) for {horizon} steps")
        rows = self._columns.check(many_rows({} if xs is None else xs, size=horizon))
        if rows.size < horizon:
            raise ValueError(f"xs has {rows.size} rows, but the horizon needs {horizon}")
        return self._columns.encode(rows.part(0, horizon))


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
