"""Rows known by their ids, and lines that only bring the target of an earlier row."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from driftline.runs.intake.positions import Place
from driftline.runs.intake.roles import Problems
from driftline.streams.fleets.ledger import Account, Ledger
from driftline.streams.fleets.store import Store
from driftline.streams.job import NEAREST, Job
from driftline.tables.cells.kinds import quoted
from driftline.tables.opening import Block

_MOST_REMEMBERED = 200_000


class Named(NamedTuple):
    """A row that has an id. `cells` is a hash of its features, if this table held the row."""

    account: Account
    place: Place
    cells: int | None = None


class IdIndex:
    """The ids of this run's rows, and of each series that has had to be asked."""

    def __init__(self, ledger: Ledger, store: Store) -> None:
        self._ledger, self._store = ledger, store
        self._asked: set[int] = set()
        self.rows: dict[str, Named] = {}

    def find(self, name: str) -> Named | None:
        if name not in self.rows:
            number, accounts = self._store.find_id(name), self._ledger.accounts
            is_new = number is not None and number not in self._asked and number < len(accounts)
            if number is not None and is_new and accounts[number].started:
                self._asked.add(number)
                places = self.ask(accounts[number], lambda series: series.places_by_id())
                for known, place in places.items():
                    self.rows.setdefault(known, Named(accounts[number], place))
        return self.rows.get(name)

    def ask(self, account: Account, question: Callable[[Any], Any]) -> Any:
        series = self._store.check_out(account.number)
        try:
            return question(series)
        finally:
            self._store.check_in(account.number, series, changed=False)

    def tidy(self) -> None:
        """Once the series have taken all rows so far, they can be asked again."""
        if len(self.rows) > _MOST_REMEMBERED:
            self.rows, self._asked = {}, set()


class BlockLines:
    """The `LineHints` of one block. It may change a line's account, and add to its problems."""

    def __init__(
        self,
        job: Job,
        block: Block,
        features: tuple[str, ...],
        accounts: list[Account],
        problems: Problems,
        index: IdIndex,
        *,
        is_live: bool,
        old_rows: int,
    ) -> None:
        """The table's leading `old_rows` are known to have been read before."""
        self._job, self._block, self._features = job, block, features
        self._accounts, self._problems, self._index = accounts, problems, index
        self._is_live, self._old_rows = is_live, old_rows
        self._cells: dict[str, list[str]] = {}
        self.ids: list[str | None] = []
        if job.id_column is not None:
            self.ids = [cell.strip() or None for cell in block.cells(job.id_column)]

    def recall(self, index: int, *, is_timed: bool) -> Place | None:
        name = self.ids[index]
        if name is None or (named := self._index.find(name)) is None:
            if not is_timed and self._block.rows[index] <= self._old_rows:
                return -1, 0
            if name is not None and not is_timed and self._is_bare(index):
                self._refuse(index, "no row has the id {}, or it has expired")
            return None
        if self._is_bare(index):
            self._accounts[index] = named.account
            return named.place[0], NEAREST
        if named.account is not self._accounts[index] or not self._is_same(index, name, named):
            self._refuse(index, "the id {} was given to another row")
            return None
        # The ties of a table's old rows are counted as they were the first time.
        return None if is_timed and named.cells is None else named.place

    def is_label(self, index: int, *, goes_back: bool) -> bool:
        is_label = self._is_bare(index) or (goes_back and self._is_live and self._has_target(index))
        return is_label and self._job.answers_rows

    def note(self, index: int, place: Place, *, is_new: bool) -> None:
        if (name := self.ids[index]) is None:
            return
        known = self._index.rows.get(name)
        if known is not None and known.place != place:
            self._refuse(index, "the id {} was given to a row of another time")
        elif is_new or known is not None:
            self._index.rows[name] = Named(self._accounts[index], place, self._hash(index))

    def _is_same(self, index: int, name: str, named: Named) -> bool:
        if named.cells is not None:
            return named.cells == self._hash(index)
        if self._job.time:
            return True
        kinds, row = self._block.format.kinds, self._block.take([index])
        numeric = [column for column in self._features if kinds[column] == "number"]
        try:
            features = {column: row.numbers(column) for column in numeric}
        except ValueError:  # which is reported when the row is read
            return True
        return not self._index.ask(named.account, lambda series: series.conflicts(name, features))

    def _refuse(self, index: int, cause: str) -> None:
        column, name = str(self._job.id_column), quoted(self.ids[index])
        self._problems[index] = self._block.error(index, column, cause.format(name))

    def _cell(self, column: str, index: int) -> str:
        if column not in self._cells:
            self._cells[column] = self._block.cells(column)
        return self._cells[column][index]

    def _hash(self, index: int) -> int:
        return hash(tuple(self._cell(name, index) for name in (*self._job.time, *self._features)))

    def _has_target(self, index: int) -> bool:
        covers = self._block.format.missing.covers
        return not all(covers(self._cell(name, index)) for name in self._job.targets)

    def _is_bare(self, index: int) -> bool:
        covers = self._block.format.missing.covers
        has_none = all(covers(self._cell(name, index)) for name in self._features)
        return bool(self._features) and has_none and self._has_target(index)

    def as_array(self) -> np.ndarray:
        return np.array(self.ids, object)
