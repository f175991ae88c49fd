import numpy as np
import pandas as pd
import pytest

from driftline.features.calendar import DAY, HOUR, MINUTE, MONTH, SECOND, WEEK, YEAR
from driftline.streams.forecasts.seasons import Origin, calendar_seasons


def times_after(start, step, *, latest_day=0, zone=None):
    stamp = pd.Timestamp(start, tz=zone)
    offset = round(stamp.utcoffset().total_seconds()) * SECOND if zone else 0
    origin = Origin(stamp.value // 1000, offset, step, latest_day, True, zone)
    instants, offsets = origin.after(np.array([1, 2]))
    return (
        (instants + offsets).astype("datetime64[us]").astype("datetime64[h]").astype(str).tolist()
    )


@pytest.mark.parametrize(
    ("step", "seasons"),
    [(SECOND, ()), (MINUTE, (1440,)), (30 * MINUTE, (48, 336)), (WEEK, (52.1775,)), (YEAR, ())],
)
def test_seasons(step, seasons):
    assert calendar_seasons(step) == seasons


def test_the_earlier_rows_tell_the_30th_from_a_months_end():
    assert times_after("2024-04-30", MONTH, latest_day=29) == ["2024-05-30T00", "2024-06-30T00"]
    assert times_after("2024-04-30", MONTH, latest_day=30) == ["2024-05-31T00", "2024-06-30T00"]
    assert times_after("2024-01-30", MONTH, latest_day=29) == ["2024-02-29T00", "2024-03-30T00"]


def test_hours_count_real_time_and_days_follow_the_wall_clock():
    rome = {"zone": "Europe/Rome"}
    assert times_after("2024-03-31 00:00", HOUR, **rome) == ["2024-03-31T01", "2024-03-31T03"]
    assert times_after("2024-03-30 09:00", DAY, **rome) == ["2024-03-31T09", "2024-04-01T09"]
    assert times_after("2024-03-30 02:00", DAY, **rome) == ["2024-03-31T03", "2024-04-01T02"]
