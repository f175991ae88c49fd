"""Forecasts of a series many steps ahead, updated row by row."""

import threading
from collections.abc import Iterable
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from driftline._checks import one_of, real_number, whole_number
from driftline.features.calendar import TERM_PREFIX
from driftline.features.columns import Columns
from driftline.features.rows import Name, Rows, many_rows, number, numbers, one_row
from driftline.forecasting import saving
from driftline.forecasting.ensemble import Ensemble
from driftline.forecasting.member import MAX_SEASONS, Settings
from driftline.forecasting.outlook import free_run, look_ahead, sample_paths
from driftline.models.envelope import envelope, open_envelope
from driftline.models.options import Bounds, bounds_option, checked_bounds, checked_seed
from driftline.models.steps import Parts, Steps
from driftline.numerics.arrays import Floats
from driftline.online.experts import spec
from driftline.state.container import write_state

MAX_LAG = 100_000
MAX_LAGS = 1000
MAX_HORIZON = 100_000
MAX_PATH_VALUES = 20_000_000
_SHOWN = 1000


class Forecaster:
    """Forecasts many steps ahead with calibrated intervals, updated by each row without a refit.

    It blends a cloud of structural models (trend, seasons and outside inputs that add or
    multiply), a model of counts while the values are small whole numbers, and, on a long series,
    the networks of `Regressor` on its lags. Forecasts are rehearsed all along the stream, and
    their errors set each horizon's weights and intervals.

    Parameters
    ----------
    lags
        What the networks see. None chooses them. A number p means lags 1 to p; a sequence means
        exactly those.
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
        self._settings = Settings(
            _checked_lags(lags),
            _checked_seasons(seasons),
            one_of("effort", effort, spec.SPECS),
            checked_bounds(bounds),
            checked_seed(seed),
        )
        self._columns = Columns()
        self._rows_learned = 0
        self._lock = threading.RLock()
        self._ensemble = Ensemble(self._settings)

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
        return self.forecast_dist(horizon, xs).means.tolist()

    def forecast_dist(self, horizon: int, xs: Any = None) -> Steps:
        """The predictive distribution of each of the next `horizon` steps.

        The list also has `to_frame()`, `plot()`, the arrays `means`, `stds` and `quantiles(ps)`,
        and `members`, the weights in the blend.
        """
        with self._lock:
            inputs = self._future(horizon, xs)
            outlook = look_ahead(self._ensemble.fit(), inputs)
            return Steps(outlook, self._settings.bounds, self._ensemble.history.values[-_SHOWN:])

    def parts(self, horizon: int, xs: Any = None) -> Parts:
        """The forecast as a trend, seasons, each input's effect and the rest, which sum to it."""
        with self._lock:
            means, inputs = self.forecast_dist(horizon, xs).means, self._future(horizon, xs)
            fit = self._ensemble.fit()
            trend, *terms = fit.cloud.parts(inputs)
            seasons = dict(zip(fit.basis.seasons, terms, strict=False))
            by_column = np.zeros((self._columns.width, len(inputs)))
            for used, term in zip(fit.basis.columns, terms[len(seasons) :], strict=True):
                by_column[used] = term
            for column, level in fit.survey.closures:
                closed = inputs[:, column] == level
                left = trend + sum(seasons.values()) + by_column.sum(axis=0)
                by_column[column, closed] -= left[closed]
            effects = {
                name: by_column[self._places(name)].sum(axis=0) for name in self._columns.names
            }
        other = means - trend - sum(seasons.values()) - by_column.sum(axis=0)
        return Parts(trend, seasons, effects, other)

    def paths(
        self, horizon: int, xs: Any = None, count: int = 100, seed: int = 0, *, noise: bool = True
    ) -> Floats:
        """`count` sampled futures, as an array (count, horizon).

        Each step follows `forecast_dist`. A path keeps one level, trend and set of parameters from
        all that are plausible, so sums over its steps are calibrated too. With `noise=False` every
        path is the learned dynamics run freely.
        """
        count, seed = whole_number("count", count, least=1), checked_seed(seed)
        with self._lock:
            inputs = self._future(horizon, xs)
            whole_number("count × horizon", count * horizon, most=MAX_PATH_VALUES)
            fit = self._ensemble.fit()
            if noise:
                paths = sample_paths(fit, inputs, count, seed)
            else:
                paths = np.tile(free_run(fit, inputs), (count, 1))
        return paths.clip(*self._settings.bounds)

    def save(self, path: str | Path) -> None:
        """Write the model to a file, atomically. `driftline.load` reads it."""
        write_state(path, {"kind": "model", "model": self.__getstate__()})

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = saving.write(self._ensemble, self._columns.saved_names())
            return envelope(self) | {"state": state}

    def __setstate__(self, tree: dict[str, Any]) -> None:
        saved = open_envelope(self, tree)["state"]
        saving.read(saved, self._ensemble, self._columns.saved_names())

    def __repr__(self) -> str:
        return f"Forecaster({', '.join(f'{k}={v!r}' for k, v in self._options().items())})"

    def _options(self) -> dict[str, Any]:
        return self._settings._asdict() | {"bounds": bounds_option(self._settings.bounds)}

    def _places(self, name: Name) -> list[int]:
        levels = self._columns.levels.get(name)
        return list(levels.values()) if levels else [self._columns.numeric[name]]

    def _learn(self, values: Floats, rows: Rows) -> None:
        if rows.size != len(values):
            raise ValueError(f"X has {rows.size} rows, but ys has {len(values)}")
        with self._lock:
            for start, outside in self._columns.parts(rows, on_growth=lambda: None):
                part = values[start : start + len(outside)]
                self._ensemble.learn(part, outside)
                self._rows_learned += int(np.count_nonzero(~np.isnan(part)))

    def _future(self, horizon: int, xs: Any) -> Floats:
        horizon = whole_number("horizon", horizon, least=1, most=MAX_HORIZON)
        needed = [name for name in self._columns.names if not str(name).startswith(TERM_PREFIX)]
        if xs is None and needed:
            names = ", ".join(map(repr, needed[:5]))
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
