"""Each row's place in its series, and from that whether an earlier run has answered it."""

import numpy as np

from driftline.numerics.arrays import Integers
from driftline.runs.intake.repeated_hour import Readings, begins_in_second_pass, turns_back
from driftline.runs.intake.roles import Problems, read_leniently
from driftline.streams.clock import describe_step
from driftline.streams.fleets.ledger import BEFORE_ALL, Account
from driftline.tables.opening import Block
from driftline.tables.row_arrays import RowArrays, take
from driftline.tables.times.stamps import StampFormat

# A row is SEEN if it was answered before, but its series would like another look at it.
SKIPPED, SEEN, NEW, REFUSED = range(4)

Place = tuple[int, int]


class PositionTracker:
    """A place is an instant and a tie. Without stamps, the instants count a series' rows.

    `last` has the place of each series' latest row in this table, by the series' number.
    """

    def __init__(
        self,
        stamps: StampFormat | None,
        *,
        is_fleet: bool,
        earlier_rows: int = 0,
        begins_alike: bool = False,
    ) -> None:
        """The table before had `earlier_rows`, and this one `begins_alike` if with its first."""
        self._stamps, self._is_fleet = stamps, is_fleet
        self._earlier_rows, self._begins_alike = earlier_rows, begins_alike
        self._among_old_rows = True
        self.last: dict[int, Place] = {}

    def place(self, block: Block, accounts: list[Account], problems: Problems) -> RowArrays:
        """Also moves each account on to its last new row, and adds bad stamps to `problems`."""
        if self._stamps is None:
            offsets = np.zeros(len(block), np.int64)
            places = [self._count_on(account) for account in accounts]
        else:
            stamps = read_leniently(block, np.arange(len(block)), self._read_stamps, problems)
            places = self._follow(block, accounts, stamps, problems)
            offsets = stamps["offset"] + stamps["instant"] - [instant for instant, _ in places]
        statuses = []
        for index, (account, place) in enumerate(zip(accounts, places, strict=True)):
            if index in problems:
                statuses.append(self._status_without_place(int(block.rows[index])))
            elif place > (account.instant, account.tie):
                account.instant, account.tie = place
                statuses.append(NEW)
                self._among_old_rows = False
            else:
                statuses.append(SEEN if place[0] >= account.open_since else SKIPPED)
        instants, ties = np.array(places, np.int64).T
        return {
            "instant": instants,
            "tie": ties,
            "offset": offsets,
            "status": np.array(statuses, np.int8),
        }

    def ends_early(self, account: Account) -> bool:
        """Whether the series' stamps in this table all lie before the last one that it has seen."""
        last = self.last.get(account.number)
        return self._stamps is not None and last is not None and last[0] < account.instant

    def is_new(self, row: Block, account: Account | None) -> bool:
        """Whether a table's first row may lie beyond all that its series has had."""
        if account is None:
            return True
        try:
            stamps = self._read_stamps(row)
        except ValueError:
            return False
        return bool(stamps["instant"][0] + stamps["repeat"][0] > account.instant)

    def _status_without_place(self, row: int) -> int:
        """A row with a bad stamp is old if it lies among the rows that the last run read."""
        is_old = self._is_fleet and self._among_old_rows and 0 < row <= self._earlier_rows
        return SKIPPED if is_old else REFUSED

    def _read_stamps(self, block: Block) -> RowArrays:
        assert self._stamps is not None
        stamps = self._stamps.parse(block)
        return {"instant": stamps.instants, "offset": stamps.offsets, "repeat": stamps.repeats}

    def _count_on(self, account: Account) -> Place:
        last = self.last.get(account.number)
        place = self.last[account.number] = (account.origin if last is None else last[0] + 1, 0)
        return place

    def _follow(
        self, block: Block, accounts: list[Account], stamps: RowArrays, problems: Problems
    ) -> list[Place]:
        assert self._stamps is not None
        instants, repeats = stamps["instant"].tolist(), stamps["repeat"].tolist()
        numbers = np.array(
            [-1 if at in problems else each.number for at, each in enumerate(accounts)]
        )
        places = []
        for index, (account, instant) in enumerate(zip(accounts, instants, strict=True)):
            last, tie = self.last.get(account.number, (BEFORE_ALL, 0))
            if repeats[index] and (
                self._begins_in_second_pass(account, numbers, stamps)
                if last == BEFORE_ALL
                else turns_back(last, instant, hourly=self._stamps.hourly)
            ):
                instant += repeats[index]
            places.append((instant, tie + 1 if instant == last else 0))
            if index in problems:
                continue
            if instant < last:
                problems[index] = self._step_back(block.take([index]), last - instant)
                continue
            if last == BEFORE_ALL:
                account.origin = instant
            self.last[account.number] = places[-1]
        return places

    def _begins_in_second_pass(
        self, account: Account, numbers: Integers, stamps: RowArrays
    ) -> bool:
        assert self._stamps is not None
        own = take(stamps, numbers == account.number)
        rows = list(
            map(Readings, own["instant"].tolist(), (own["instant"] + own["repeat"]).tolist())
        )
        if self._begins_alike:
            return rows[0].second == account.origin
        return begins_in_second_pass(rows, account.instant, hourly=self._stamps.hourly)

    def _step_back(self, row: Block, microseconds: int) -> ValueError:
        stamps = self._stamps
        assert stamps is not None
        written = " ".join(row.cells(name)[0].strip() for name in stamps.columns)
        amount = describe_step(microseconds, is_calendar=stamps.is_calendar)
        remedy = "; sort the rows by time"
        if not self._is_fleet:
            remedy += ", or pass `by` if they are several series"
        remedy += stamps.remedy_for_step_back(microseconds)
        return row.error(
            0, stamps.columns[-1], f"the time {written!r} goes back by {amount}{remedy}"
        )
