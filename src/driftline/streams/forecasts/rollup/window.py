"""The stretch of time that a rollup's series share: their recent past, and the steps ahead."""

from collections import Counter
from dataclasses import dataclass
from math import ceil

import numpy as np

from driftline.numerics.arrays import Integers
from driftline.streams.forecasts.backtest import spacing
from driftline.streams.forecasts.calendar.grid import Grid
from driftline.streams.forecasts.calendar.timetable import Timetable, Upcoming
from driftline.streams.forecasts.revision import RevisableSeries
from driftline.streams.forecasts.series import ForecastSeries
from driftline.streams.forecasts.settings import ForecastSettings
from driftline.tables.times.stamps import StampFormat
from driftline.tables.times.zones import Zone

_MOST_ORIGINS = 12
_MOST_OPEN = 4


@dataclass
class Extent:
    """Where one series lies in time."""

    tick: int
    instant: int
    grid: Grid
    seasons: tuple[float, ...]
    has_value: np.ndarray
    timetable: Timetable


def extent_of(revisable: RevisableSeries) -> Extent | None:
    series = revisable.series
    if series.model is None:
        return None
    return Extent(
        series.tick,
        series.progress.instant,
        series.grid,
        series.seasons,
        ~np.isnan(series.recent),
        series.timetable,
    )


@dataclass
class Window:
    """It ends at the `latest` origin of any series. `has_value` says where any series has one.

    Each of the backtest's `trials` is how many of its steps are known, and those to forecast.
    """

    job: ForecastSettings
    latest: Extent
    seasons: tuple[float, ...]
    has_value: np.ndarray
    upcoming: Upcoming
    trials: list[tuple[int, Integers]]

    @classmethod
    def around(
        cls, job: ForecastSettings, extents: list[Extent], stamps: StampFormat | None
    ) -> "Window":
        steps = Counter(each.grid.step for each in extents if each.grid.step)
        if not steps:
            raise ValueError("a single time does not tell the step; pass `step`, or add a row")
        [(step, _)] = steps.most_common(1)
        extents = [each for each in extents if each.grid.step == step]
        latest = max(extents, key=lambda each: (each.tick, len(each.has_value)))
        lags = [round((latest.tick - each.tick) / step) for each in extents]
        timetable = Timetable(has_row=_any_of([_has_row(each) for each in extents], lags))
        for each in extents:
            for name, is_open in each.timetable.holidays.items():
                timetable.holidays[name] = is_open or timetable.holidays.get(name, False)
        upcoming = timetable.upcoming(
            latest.grid,
            job.horizon,
            offset=latest.grid.origin - latest.instant,
            zone=Zone(job.time_zone) if job.time_zone else None,
            real_time=stamps is not None and stamps.has_offsets,
        )
        has_value = _any_of([each.has_value for each in extents], lags)
        seasons = max((each.seasons for each in extents), key=len)
        trials = _trials(job, has_value, seasons) if job.backtest else []
        return cls(job, latest, seasons, has_value, upcoming, trials)

    @property
    def longest_lag(self) -> int:
        """A series whose last value is older has ended, and is not merely late."""
        return max(self.job.horizon, *map(round, self.seasons[:1]), 1)

    def lag_of(self, series: ForecastSeries) -> int:
        return round((self.latest.tick - series.tick) / self.latest.grid.step)


def _has_row(extent: Extent) -> np.ndarray:
    known = extent.timetable.has_row
    return known if len(known) else np.ones(len(extent.has_value), bool)


def _any_of(masks: list[np.ndarray], lags: list[int]) -> np.ndarray:
    """Each mask ends so many steps before the end of the result."""
    union = np.zeros(max(map(len, masks)), bool)
    for mask, lag in zip(masks, lags, strict=True):
        end = len(union) - lag
        if end > 0:
            union[max(0, end - len(mask)) : end] |= mask[-end:]
    return union[union.argmax() :]


def _trials(
    job: ForecastSettings, has_value: np.ndarray, seasons: tuple[float, ...]
) -> list[tuple[int, Integers]]:
    """Evenly spaced in the second half, the last one a horizon before the end."""
    known = np.flatnonzero(has_value) + 1
    last = len(known) - job.horizon - 1
    first = int(np.searchsorted(known, max(len(has_value) / 2, job.needs(seasons[:1])[0])))
    least = max(ceil(job.horizon / _MOST_OPEN), ceil((last + 1 - first) / _MOST_ORIGINS))
    apart = spacing(least, [round(season) for season in seasons])
    return [
        (int(known[at]), known[at + 1 : at + 1 + job.horizon] - known[at])
        for at in reversed(range(last, first - 1, -apart))
    ]
