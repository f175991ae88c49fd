import numpy as np
import pytest

from driftline.features.calendar import (
    DAY,
    HOUR,
    MINUTE,
    MONTH,
    SECOND,
    WEEK,
    YEAR,
    calendar_columns,
    calendar_terms,
)


@pytest.mark.parametrize(
    ("step", "cycles"),
    [
        (SECOND, set()),
        (MINUTE, {"day"}),
        (HOUR, {"day", "week", "month"}),
        (12 * HOUR, {"week", "month", "year"}),
        (DAY, {"week", "month", "year"}),
        (WEEK, {"month", "year"}),
        (MONTH, {"year"}),
        (YEAR, set()),
    ],
)
def test_only_cycles_that_the_step_resolves_are_used(step, cycles):
    assert {cycle for cycle, _ in calendar_terms(step)} == cycles


def test_terms_follow_the_wall_clock_even_before_1970():
    days = ["2024-01-19T06:00", "2024-01-20T12:00", "2024-01-21T23:59", "1969-12-27T18:00"]
    columns = calendar_columns(np.array(days, "datetime64[us]").astype(int), calendar_terms(HOUR))
    assert columns["week[end]"].tolist() == [0, 1, 1, 1]
    assert columns["day[sin 1]"][[0, 1, 3]] == pytest.approx([1, 0, -1])
    assert columns["day[cos 2]"][[0, 1, 3]] == pytest.approx([-1, 1, -1])


def columns_of(days, step, holidays=None):
    walls = np.array(days, "datetime64[us]").astype(int)
    found = calendar_columns(walls, calendar_terms(step, holidays), holidays)
    return {name: values.tolist() for name, values in found.items()}


def test_a_month_starts_and_ends_in_the_step_that_holds_those_days():
    daily = columns_of(["2024-02-28", "2024-02-29", "2024-03-01"], DAY)
    assert daily["month[day]"] == [28, 29, 1]
    assert (daily["month[end]"], daily["month[start]"]) == ([0, 1, 0], [0, 0, 1])
    assert columns_of(["2024-02-19", "2024-02-26", "2024-03-04"], WEEK)["month[start]"] == [0, 1, 0]


def test_holidays_have_the_days_around_them():
    days = ["2024-01-05", "2024-01-06", "2024-01-07"]  # Epiphany is kept in Bavaria only.
    bavaria = columns_of(days, DAY, "de-by")
    assert [bavaria[f"holiday[{when}]"] for when in ("before", "on", "after")] == np.eye(3).tolist()
    assert columns_of(days, DAY, "DE")["holiday[on]"] == [0, 0, 0]


def test_a_month_counts_its_holidays_however_it_is_stamped():
    for stamps in (["2024-03-01", "2024-04-01"], ["2024-03-31", "2024-04-30"]):
        assert columns_of(stamps, MONTH, "DE")["holiday[on]"] == [1, 1]
    assert columns_of(["2024-03-31", "2024-06-30"], 3 * MONTH, "DE")["holiday[on]"] == [2, 4]
