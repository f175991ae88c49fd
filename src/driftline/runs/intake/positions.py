"""Each row's place in its series, and from that whether an earlier run has answered it."""

from typing import Protocol

import numpy as np

from driftline.numerics.arrays import Integers
from driftline.runs.intake.repeated_hour import Readings, begins_in_second_pass, turns_back
from driftline.runs.intake.roles import Problems, read_leniently
from driftline.streams.clock import describe_step
from driftline.streams.fleets.ledger import BEFORE_ALL, Account
from driftline.streams.job import NEAREST
from driftline.tables.opening import Block
from driftline.tables.row_arrays import RowArrays, take
from driftline.tables.times.stamps import StampFormat

# A row is SEEN if it was answered before, but its series would like another look at it.
SKIPPED, SEEN, NEW, REFUSED = range(4)

Place = tuple[int, int]


class LineHints(Protocol):
    """What a block's lines say of themselves, besides their times."""

    def recall(self, index: int, *, is_timed: bool) -> Place | None:
        """The place of the earlier row that this line is about, if its id tells."""

    def is_label(self, index: int, *, goes_back: bool) -> bool:
        """Whether a line that does not move time on only brings an earlier row's target."""

    def note(self, index: int, place: Place, *, is_new: bool) -> None: ...


class PositionTracker:
    """A place is an instant and a tie. Without stamps, the instants count a series' rows.

    `last` has the place of each series' latest row in this table, by the series' number.
    """

    def __init__(
        self,
        stamps: StampFormat | None,
        *,
        is_fleet: bool,
        begins_alike: bool = False,
        by_id: bool = False,
    ) -> None:
        """This table `begins_alike` if with the first row of the table before."""
        self._stamps, self._is_fleet = stamps, is_fleet
        self._begins_alike, self._by_id = begins_alike, by_id
        self._read: tuple[Block | None, RowArrays, Problems] = None, {}, {}
        self.last: dict[int, Place] = {}

    def read_stamps(self, block: Block) -> tuple[RowArrays, Problems]:
        if self._read[0] is not block:
            problems: Problems = {}
            stamps = read_leniently(block, np.arange(len(block)), self._read_stamps, problems)
            self._read = block, stamps, problems
        return self._read[1:]

    def place(
        self, block: Block, accounts: list[Account], problems: Problems, lines: LineHints
    ) -> RowArrays:
        """Also moves each account on to its last new row. Rows among `problems` are refused."""
        stamps, unreadable = self.read_stamps(block) if self._stamps else ({}, {})
        numbers = np.array([-1 if at in unreadable else a.number for at, a in enumerate(accounts)])
        places, statuses = [], []
        for index, account in enumerate(accounts):
            place = lines.recall(index, is_timed=bool(stamps)) if self._by_id else None
            if place is None and index in unreadable:
                problems.setdefault(index, unreadable[index])
            if place is None and not stamps:
                place = self._count_on(account)
            elif place is None and index not in problems:
                place = self._follow(block, index, account, numbers, problems, lines)
            if place is None:
                status = REFUSED
            elif place[1] != NEAREST and place > (account.instant, account.tie):
                (account.instant, account.tie), status = place, NEW
            else:
                is_open = place[0] >= account.open_since or not account.started
                status = SEEN if is_open else SKIPPED
            if self._by_id and place is not None and place[1] != NEAREST and index not in problems:
                lines.note(index, place, is_new=status == NEW)
            places.append(place or (0, 0))
            statuses.append(status)
        instants, ties = np.array(places, np.int64).reshape(-1, 2).T
        walls = stamps["offset"] + stamps["instant"] if stamps else instants
        facts = {"instant": instants, "tie": ties, "offset": walls - instants}
        return facts | {"status": np.array(statuses, np.int8)}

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

    def _read_stamps(self, block: Block) -> RowArrays:
        assert self._stamps is not None
        stamps = self._stamps.parse(block)
        return {"instant": stamps.instants, "offset": stamps.offsets, "repeat": stamps.repeats}

    def _count_on(self, account: Account) -> Place:
        last = self.last.get(account.number)
        instant = account.origin if last is None else last[0] + 1
        if self._by_id:  # An id that is not known is that of a new row.
            instant = max(account.instant + 1, 0)
        self.last[account.number] = instant, 0
        return instant, 0

    def _follow(
        self,
        block: Block,
        index: int,
        account: Account,
        numbers: Integers,
        problems: Problems,
        lines: LineHints,
    ) -> Place | None:
        assert self._stamps is not None
        stamps = self._read[1]
        instant, repeat = stamps["instant"].item(index), stamps["repeat"].item(index)
        last, tie = self.last.get(account.number, (BEFORE_ALL, 0))
        if instant <= last and lines.is_label(index, goes_back=instant + repeat < last):
            return instant + repeat * (instant + repeat <= last), NEAREST
        if repeat and (
            self._begins_in_second_pass(account, numbers, stamps)
            if last == BEFORE_ALL
            else turns_back(last, instant, hourly=self._stamps.hourly)
        ):
            instant += repeat
        if instant < last:
            problems[index] = self._step_back(block.take([index]), last - instant)
            return None
        if last == BEFORE_ALL:
            account.origin = instant
        place = self.last[account.number] = instant, tie + 1 if instant == last else 0
        return place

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
        remedy = "; sort the rows by time, as `sort` does"
        if not self._is_fleet:
            remedy += ", or pass `by` if they are several series"
        remedy += stamps.remedy_for_step_back(microseconds)
        return row.error(
            0, stamps.columns[-1], f"the time {written!r} goes back by {amount}{remedy}"
        )
