"""A state held open for events: its series, their accounts, and the rest of its head."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import groupby
from typing import Any, cast

from driftline.runs.checkpoints import has_rows, open_store
from driftline.runs.head import blank_intake
from driftline.runs.live.bulk import add_in_bulk
from driftline.runs.live.parsing import Row
from driftline.runs.live.rewinding import rewind_intake, rewind_series
from driftline.runs.run_options import RunOptions
from driftline.runs.zones import adopt_zone
from driftline.streams.fleets.ledger import BEFORE_ALL, Account, Ledger
from driftline.streams.fleets.store import Tree
from driftline.streams.log.doubt import is_far, longest_gap_after
from driftline.streams.predictions.job import PredictJob
from driftline.streams.predictions.playing import FEWEST_IN_BULK
from driftline.streams.predictions.series import PredictSeries
from driftline.streams.predictions.several import members_of
from driftline.streams.predictions.sharing.pool import open_pool
from driftline.tables.cells.column_format import ColumnFormat
from driftline.tables.format import TableFormat
from driftline.tables.options import ReadOptions
from driftline.tables.times.stamps import StampFormat

# How many series are out of the store at once, beyond its budget.
_MOST_IN_HAND = 128
_EVENTS_UNCOUNTED = 2000


class Desk:
    """Applies events that have been checked. `apply` takes an entry of the journal."""

    def __init__(
        self,
        job: PredictJob,
        options: ReadOptions,
        saved: Tree | None,
        run_options: RunOptions,
        cleanup: ExitStack,
    ) -> None:
        self.job, self.path = job, run_options.state
        resumed = saved if has_rows(saved) else None
        self._head: Tree = resumed or {
            "intake": blank_intake(),
            "output": None,
            "labels_output": None,
        }
        self.format = TableFormat("rows", options)
        self.ledger, self.stamps = Ledger(job.terms), None
        if resumed is not None:
            self.format = TableFormat.from_tree(resumed["format"])
            self.format.options = self.format.continued(options)
            self.ledger = Ledger.from_tree(resumed["ledger"], job.terms)
            if stamps := resumed["intake"]["stamps"]:
                self.stamps = StampFormat.from_tree(stamps)
        self.store = open_store(job, saved, run_options, cleanup, self._restore)
        if self.stamps is not None:
            self.stamps = adopt_zone(job, self.stamps, self.ledger, self.store)
        self.rows = sum(account.total_rows for account in self.ledger.accounts)
        self._pool = open_pool(job, resumed, self.path)
        self._in_hand: dict[int, PredictSeries] = {}
        self._new_ids: dict[str, int] = {}
        self._uncounted = 0
        self._last_numbers: tuple[Any, ...] | None = None  # the names and types of such a row
        # An interrupt within an event leaves half of it done, which must never be saved.
        self.is_whole = True

    @property
    def is_calendar(self) -> bool:
        return self.stamps is not None and self.stamps.is_calendar

    def of_target(self, index: int) -> "Desk":
        """To read from: the desk as if it had only this one of its targets."""
        return cast(Desk, _OfTarget(self, index)) if self.job.others else self

    def _restore(self, tree: Tree) -> Any:
        return self.job.restore(tree)

    def expect_classes(self, worded: list[bool]) -> None:
        """Before the first row."""
        self.job = self.job.with_classes_for(worded)
        self.ledger = Ledger(self.job.terms)

    def series(self, account: Account) -> PredictSeries:
        """Good until another series is asked for."""
        if (series := self._in_hand.get(account.number)) is None:
            if len(self._in_hand) == _MOST_IN_HAND:
                self.put_back()
            found: Any = self.store.check_out(account.number) if account.started else None
            series = self._in_hand[account.number] = found or self.job.start(resumable=True)
        return series

    def exchange(self, account: Account, series: PredictSeries) -> None:
        """Put a copy in the series' place. The series has not changed since it was put back."""
        self.series(account)
        self._in_hand[account.number] = series

    def put_back(self) -> None:
        """Bring the accounts and the store up to date."""
        while self._in_hand:
            number, series = self._in_hand.popitem()
            account = self.ledger.accounts[number]
            account.take(series.report(), series)
            account.started = series.log.end > 0
            self.store.index_ids(number, series.named_rows)
            self.store.check_in(number, series)
        self._new_ids, self._uncounted = {}, 0

    def find(
        self, name: str, key: str | None = None, *, by_number: bool = True
    ) -> tuple[Account, int] | None:
        """The series and ordinal of a row within the window."""
        accounts, number = self.ledger.accounts, self._new_ids.get(name)
        if number is None:
            number = self.store.find_id(name) if key is None else self.ledger.find(key).number
        if number is None or number >= len(accounts) or not accounts[number].started:
            return None
        series = self.series(accounts[number])
        row = series.row_named(name, by_number=by_number)
        return None if row is None else (accounts[number], row)

    def apply(self, entry: list[Any]) -> None:
        kind, *details = entry
        if kind == "classes":
            self.job.classes[:] = details[0]
            return
        if kind == "rows":
            stamps, rows = details
            self.stamps = self.stamps if stamps is None else StampFormat.from_tree(stamps)
            deque(self.add_rows([Row(*row) for row in rows]), maxlen=0)
            return
        self._begin_event()
        if kind == "rewind":
            self._rewind(*details)
        else:
            self._label(details[0], accepted=kind == "accept")
        self.is_whole = True

    def label(self, account: Account, row: int, value: float) -> None:
        """`apply` for one label."""
        self._begin_event()
        self.series(account).label([(row, value)])
        if self._pool is not None:
            self._pool.label(self._place(account.number, row), value)
        self.is_whole = True

    def _begin_event(self, count: int = 1) -> None:
        self.is_whole = False
        self._uncounted += count
        if self._uncounted > _EVENTS_UNCOUNTED:
            self.put_back()

    def _label(self, labels: list[tuple[int, int, float]], *, accepted: bool) -> None:
        by_series: dict[int, list[tuple[int, float]]] = {}
        for number, row, value in labels:
            by_series.setdefault(number, []).append((row, value))
        for number, own in by_series.items():
            self.series(self.ledger.accounts[number]).label(own, accepted=accepted)
        if self._pool is not None:
            for number, row, value in labels:
                self._pool.label(self._place(number, row), value)

    def _place(self, number: int, row: int) -> tuple[int, int, int]:
        log = self.series(self.ledger.accounts[number]).log
        instant, tie = (log.facts[name].item(row - log.first) for name in ("instant", "tie"))
        return number, instant, tie

    def _forget_lent(self, account: Account) -> None:
        """After the account's last row has become an earlier one."""
        if self._pool is not None:
            self._pool.rewind(account.number, account.instant, account.tie)

    def add_rows(self, rows: list[Row]) -> Iterator[tuple[Account, int]]:
        """Yields each row's series and its ordinal there, while it is still within the window."""
        for _, group in groupby(rows, lambda row: row.key):
            first, *rest = group
            yield (found := self.add_row(first))
            for start in range(0, len(rest), self.job.window):
                part = rest[start : start + self.job.window]
                is_many = len(part) >= FEWEST_IN_BULK and self._pool is None
                if is_many and self._add_in_bulk(found[0], part):
                    end = self.series(found[0]).log.end
                    yield from ((found[0], row) for row in range(end - len(part), end))
                else:
                    yield from map(self.add_row, part)

    def _add_in_bulk(self, account: Account, rows: list[Row]) -> bool:
        self._begin_event(len(rows))
        series = self.series(account)
        if is_done := add_in_bulk(series, account, rows, self.rows, is_calendar=self.is_calendar):
            self.rows += len(rows)
            if self.job.by is not None:
                self._new_ids |= {row.id: account.number for row in rows if row.id is not None}
        self.is_whole = True
        return is_done

    def add_row(self, row: Row) -> tuple[Account, int]:
        self._begin_event()
        name, key, instant, offset, target, features = row
        account = self.ledger.account(key)
        series = self.series(account)
        if self.job.time:
            self._weigh_stamp(account, series, instant)
        else:
            instant = max(account.instant + 1, 0)
            self._head["intake"]["fingerprint"] = None  # No table holds the rows so far any more.
        account.tie = account.tie + 1 if instant == account.instant else 0
        account.instant, account.started = instant, True
        account.origin = min(account.origin, instant) if series.log.end else instant
        self.rows += 1
        account.total_rows += 1
        account.run_rows += 1
        offer = None
        if self._pool is not None:
            place, asks = (account.number, instant, account.tie), series.player.learner.borrows
            offer = self._pool.meet_one(
                place, offset, target, features, is_calendar=self.is_calendar, asks=asks
            )
        if not self._knows(features):
            features = {series.feature_name(k, type(v) is str): v for k, v in features.items()}
        facts: dict[str, float] = {
            "instant": instant,
            "number": self.rows,
            "tie": account.tie,
            "offset": offset,
        }
        if not math.isnan(target):
            facts["label"] = facts["offered"] = target
        if name is not None and self.job.by is not None:
            self._new_ids[name] = account.number
        ordinal = series.add_row(features, facts, name, is_calendar=self.is_calendar, offer=offer)
        self.is_whole = True
        return account, ordinal

    def _knows(self, features: dict[str, Any]) -> bool:
        """Whether all are numbers. Notes the kind of each new column, for later rows and tables."""
        columns, kinds = self.format.columns, (*features, *map(type, features.values()))
        if kinds == self._last_numbers:
            return True
        for name, value in features.items():
            if name not in columns or columns[name].kind == "empty":
                columns[name] = ColumnFormat("text" if type(value) is str else "number")
        self._last_numbers = None if str in kinds else kinds
        return self._last_numbers is not None

    def _weigh_stamp(self, account: Account, series: PredictSeries, instant: int) -> None:
        """A far row has been answered, but stands only if the next does not go back before it."""
        if account.far_instant == account.instant != BEFORE_ALL:
            before = series.log.column("instant").item(-2)
            if instant < account.instant:
                series.drop_last_row(is_calendar=self.is_calendar)
                self.store.index_ids(account.number, series.named_rows)
                account.instant, account.tie = before, series.log.column("tie").item(-1)
                self._forget_lent(account)
            else:
                account.longest_gap = account.instant - before
        account.far_instant = BEFORE_ALL
        if account.started and is_far(instant - account.instant, account.longest_gap):
            account.far_instant = instant
        elif account.started:
            account.longest_gap = longest_gap_after(instant - account.instant, account.longest_gap)

    def earliest_instant(self, account: Account) -> int:
        """That the series' next row may have."""
        if account.far_instant == account.instant != BEFORE_ALL:
            return self.series(account).log.column("instant").item(-2)
        return account.instant

    def _rewind(self, kept: list[tuple[int, int]], last_row: int | None) -> None:
        before = self.rows
        for number, rows in kept:
            account = self.ledger.accounts[number]
            rewind_series(self.series(account), account, rows, last_row, self.is_calendar)
            self._forget_lent(account)
            self.put_back()
        self.rows = sum(account.total_rows for account in self.ledger.accounts)
        rewind_intake(self._head["intake"], before - self.rows)

    def head(self) -> Tree:
        self.put_back()
        intake = self._head["intake"] | {"stamps": self.stamps and self.stamps.to_tree()}
        named = (*self.job.targets, *self.job.label_columns, *self.job.copied_columns)
        intake["columns"] = list(dict.fromkeys([*intake["columns"], *named, *self.format.columns]))
        return {
            "command": self.job.command,
            "settings": self.job.to_tree(),
            "format": self.format.to_tree(),
            "intake": intake,
            "ledger": self.ledger.to_tree(),
            **{name: self._head[name] for name in ("output", "labels_output")},
        }

    def save(self, token: str | None) -> None:
        """`token` is that of the journal that is to continue this state."""
        self.store.save(
            self.head() | {"journal": token, "pool": self._pool and self._pool.to_tree()}
        )


class _OfTarget:
    def __init__(self, desk: Desk, index: int) -> None:
        self._desk, self._index, self.job = desk, index, desk.job.members[index]

    def series(self, account: Account) -> PredictSeries:
        return members_of(self._desk.series(account))[self._index]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._desk, name)
