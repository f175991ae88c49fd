"""Local times through daylight saving give the numbers of the same times with their offsets."""

from pathlib import Path

import pandas as pd
import pytest
from stream_support import plant, predict, read_rows, saved

CLOCK = ("--time", "when", "--time-zone", "Europe/Rome", "--effort", "fast", "--lags", "1")
APPEND = ("--state", "state", "--out", "out.csv", "--append")
SPRING, AUTUMN = "2024-03-30 22:00Z", "2024-10-26 22:00Z"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def log(start, step, keys="a"):
    times = pd.date_range(start, pd.Timestamp(start) + pd.Timedelta("5h"), freq=step)
    parts = [
        plant(len(times), seed=seed).assign(when=times.tz_convert("Europe/Rome"), site=key)
        for seed, key in enumerate(keys)
    ]
    return pd.concat(parts, ignore_index=True)


def local(frame):
    return saved(frame.assign(when=frame["when"].dt.tz_localize(None)), "in.csv")


def assert_as_with_offsets(frame, *options):
    predict(saved(frame, "exact.csv"), *CLOCK, *options, "--out", "exact_out.csv")
    found, exact = (read_rows(Path(name)) for name in ("out.csv", "exact_out.csv"))
    assert found.drop(columns="when").equals(exact.drop(columns="when"))


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
@pytest.mark.parametrize("step", ["h", "15min"])
@pytest.mark.parametrize("order", ["site", "when"])
def test_each_series_passes_the_change_on_its_own(start, step, order):
    frame = log(start, step, "abc").sort_values(order, kind="stable")
    predict(local(frame), *CLOCK, "--by", "site", "--out", "out.csv")
    assert_as_with_offsets(frame, "--by", "site")


def test_rows_that_share_a_stamp_stay_in_their_pass():
    frame = log(AUTUMN, "15min", "ab").sort_values("when", kind="stable")
    predict(local(frame), *CLOCK, "--out", "out.csv")
    assert_as_with_offsets(frame)


@pytest.mark.parametrize(
    ("step", "new", "overlap"),
    [("h", 1, 0), ("h", 1, 1), *(("15min", new, more) for new in (1, 4) for more in (0, 1, 3, 99))],
)
def test_exports_may_begin_anywhere_in_the_repeated_hour_and_come_twice(step, new, overlap):
    frame = log(AUTUMN, step)
    for start in range(0, len(frame), new):
        for _ in range(2):
            predict(local(frame[max(0, start - overlap) : start + new]), *CLOCK, *APPEND)
    assert_as_with_offsets(frame)
