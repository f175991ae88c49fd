"""Which step of its grid each row of a forecast falls on, and how many may stay empty."""

import numpy as np

from driftline.numerics.arrays import Integers
from driftline.streams.clock import Clock, ticks
from driftline.streams.forecasts.calendar.timetable import Timetable, follows_wall_clock
from driftline.streams.row_buffer import RowBuffer

MAX_GAP = 100_000
# Beyond both, the step is taken for a mistake. Years of nights and weekends stay within the second.
MAX_EMPTY_STEPS, _MAX_EMPTY_A_VALUE = 1_000_000, 10


def place(
    rows: RowBuffer, step: str | None, clock: Clock, timetable: Timetable, *, is_calendar: bool
) -> Integers:
    """Move the clock and the timetable on through the rows. `step` is as it was typed."""
    instants, offsets = rows.facts["instant"], rows.facts["offset"]
    if not (is_calendar and follows_wall_clock(clock.step)):
        return clock.place(ticks(step, instants, offsets), is_calendar=is_calendar)
    # The second pass of a repeated hour falls on the step at which the first one ended.
    times = np.maximum.accumulate(timetable.follow_clocks(instants, offsets))
    return clock.place(
        times.clip(clock.instant) if clock.position >= 0 else times, is_calendar=True
    )


def check_gaps(positions: Integers, earlier_steps: int, earlier_values: int, step: str) -> None:
    gaps = np.diff(positions, prepend=earlier_steps - 1) - 1
    if gaps.max() > MAX_GAP:
        raise ValueError(
            f"the times have a gap of {gaps.max():,} steps, beyond the limit of {MAX_GAP:,}; "
            "correct a wrong time, pass a longer `step`, or start after the gap"
        )
    values = len(positions) + earlier_values
    empty = int(positions[-1]) + 1 - values
    if empty > max(MAX_EMPTY_STEPS, _MAX_EMPTY_A_VALUE * values):
        raise ValueError(
            f"`step={step!r}` makes {empty:,} empty steps between {values:,} rows, beyond "
            f"the limit of {MAX_EMPTY_STEPS:,}; pass a longer `step`"
        )
