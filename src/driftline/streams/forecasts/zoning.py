"""A saved series takes a time zone. Its seasons follow the wall clock, so its model stays."""

from collections.abc import Callable

from driftline.streams.forecasts.calendar.timetable import follows_wall_clock
from driftline.streams.forecasts.series import ForecastSeries
from driftline.streams.row_buffer import RowBuffer
from driftline.tables.times.zones import Zone, to_instants


def check_zone(series: ForecastSeries, zone: Zone) -> None:
    """For times that came with their offsets."""
    own = series.progress
    if series.model is not None and zone.offset_at(own.instant) != own.offset:
        raise ValueError(
            f"the state's seasons follow the clock of its times, and `time_zone="
            f"{series.job.time_zone!r}` shows another hour; leave it out, or start a new state file"
        )


def move_series(series: ForecastSeries, offset_of: Callable[[int], int]) -> None:
    """From the wall clock to UTC, given the offset at each wall time."""
    series.ahead, series.opening = (
        moved(rows, offset_of) for rows in (series.ahead, series.opening)
    )
    if series.model is None:
        return
    own, clock, timetable = series.progress, series.clock, series.timetable
    own.offset, offset = offset_of(own.instant), offset_of(own.last_taken)
    own.instant, own.last_taken = own.instant - own.offset, own.last_taken - offset
    if follows_wall_clock(clock.step):
        timetable.shift = timetable.offset = offset
    elif not series.job.counts_working_days:
        clock.instant, clock.anchor = clock.instant - offset, clock.anchor - offset


def moved(rows: RowBuffer, offset_of: Callable[[int], int]) -> RowBuffer:
    if not len(rows):
        return rows
    instants = to_instants(rows.facts["instant"], offset_of)
    times = {"instant": instants, "offset": rows.facts["instant"] - instants}
    return RowBuffer(rows.facts | times, rows.features)
