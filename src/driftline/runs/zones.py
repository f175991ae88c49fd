"""A state whose times had no zone takes one, as a message at the change of the clocks advises."""

from dataclasses import replace
from typing import Any

from driftline.streams.fleets.ledger import BEFORE_ALL, Ledger
from driftline.streams.fleets.store import Store
from driftline.streams.job import Job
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
        if account.started and not stamps.has_offsets:
            series: Any = store.check_out(account.number)
            series.move_times(offset_of)
            account.take(series.report(), series)
            store.check_in(account.number, series)
            account.instant -= offset_of(account.instant)
            account.origin = min(account.origin - offset_of(account.origin), account.instant)
            account.far_instant = BEFORE_ALL
    return replace(stamps, time_zone=job.time_zone)
