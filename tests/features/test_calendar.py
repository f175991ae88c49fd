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
        (HOUR, {"day", "week"}),
        (12 * HOUR, {"week", "year"}),
        (DAY, {"week", "year"}),
        (WEEK, {"year"}),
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
