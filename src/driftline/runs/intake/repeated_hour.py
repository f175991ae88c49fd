"""Which pass of autumn's repeated hour a local time without an offset belongs to."""

from itertools import pairwise, takewhile
from typing import NamedTuple

from driftline.tables.cells.dates import HOUR


class Readings(NamedTuple):
    """A stamp's instant in each pass. Outside the repeated hour they are equal."""

    first: int
    second: int


def turns_back(earlier: int, later: int, *, hourly: bool) -> bool:
    """Whether a row's first reading cannot follow the instant of the row before it."""
    return later < earlier or (later == earlier and hourly)


def begins_in_second_pass(rows: list[Readings], last_read: int, *, hourly: bool) -> bool:
    """For a series' leading `rows` in a new table, which may overlap the tables read before.

    They do if the first pass would bring nothing new, and the second follows on without a gap.
    """
    inside = [row.first for row in takewhile(lambda row: row.first != row.second, rows)]
    if inside[-1] > last_read or any(turns_back(*pair, hourly=hourly) for pair in pairwise(inside)):
        return False
    step = next((instant - inside[0] for instant in inside if instant > inside[0]), HOUR)
    return rows[0].second - last_read <= 2 * step
