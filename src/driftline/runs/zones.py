"""A state whose times had no zone takes one, as a message at the change of the clocks advises."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from driftline.streams.fleets.ledger import BEFORE_ALL, Account, Ledger
from driftline.streams.fleets.store import Store
from driftline.streams.forecasts.zoning import check_zone
from driftline.streams.job import Job, Series
from driftline.tables.times.stamps import StampFormat
from driftline.tables.times.zones import Zone


def adopt_zone(job: Job, stamps: StampFormat, ledger: Ledger, store: Store) -> StampFormat:
    """Times without offsets were counted on the wall clock, and from now on are counted in UTC."""
    if job.time_zone is None or stamps.time_zone == job.time_zone:
        return stamps
    zone = Zone(job.time_zone)
    if not stamps.is_calendar:
        raise ValueError(f"`time_zone` needs dates, but {stamps.describe()[0]}")

    def offset_of(wall: int) -> int:
        return zone.offsets_of(wall)[0]

    for account in ledger.accounts:
        if not account.started or (stamps.has_offsets and job.answers_rows):
            continue
        series: Any = store.check_out(account.number)
        if stamps.has_offsets:
            check_zone(series.series, zone)
        else:
            series.move_times(offset_of)
            _move_account(account, series, offset_of)
        store.check_in(account.number, series, changed=not stamps.has_offsets)
    return replace(stamps, time_zone=job.time_zone)


def _move_account(account: Account, series: Series, offset_of: Callable[[int], int]) -> None:
    account.note_open_rows(series)
    account.instant -= offset_of(account.instant)
    account.origin = min(account.origin - offset_of(account.origin), account.instant)
    account.far_instant = BEFORE_ALL
    if account.appended_at != BEFORE_ALL:
        account.appended_at -= offset_of(account.appended_at)
