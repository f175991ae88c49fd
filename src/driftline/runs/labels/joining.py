"""Sets each label of a table of their own beside its row, or hands it to the row's series."""

import math
from bisect import bisect_right

import numpy as np

from driftline._text import listed
from driftline.runs.intake.lines import IdIndex
from driftline.runs.intake.positions import NEW, SEEN
from driftline.runs.intake.reading import ParsedRows
from driftline.runs.labels.reading import LabelTable
from driftline.streams.fleets.ledger import BEFORE_ALL, Account, Ledger
from driftline.streams.job import NEAREST

LateLabel = tuple[int, int, str | None, float]  # the series, an instant, an id and the value


class LabelJoiner:
    """A label whose row is new comes with it, as if it stood in the row. Any other comes first."""

    def __init__(self, table: LabelTable, ledger: Ledger, ids: IdIndex) -> None:
        self._table, self._ledger, self._ids = table, ledger, ids
        self._by_id: dict[str, float] = {}
        self._by_time: dict[str, list[tuple[int, float]]] = {}
        self._reached = {account.number: account.instant for account in ledger.accounts}
        self._gaps: dict[int, int] = {}
        self._unsought: list[str] = []
        self.too_old = 0
        self._read()

    def joined(self, batch: ParsedRows | None) -> ParsedRows | None:
        """The batch with its labels. Without one, just the labels that earlier rows are due."""
        self._read()
        late: list[LateLabel] = []
        if batch is not None:
            batch.facts["joined"] = np.full(len(batch), math.nan)
            new = np.flatnonzero(batch.facts["status"] == NEW)
            if self._by_id:
                values = [self._by_id.pop(name, math.nan) for name in batch.facts["id"][new]]
                batch.facts["joined"][new] = values
            new = new[np.argsort(batch.facts["series"][new], kind="stable")]
            for rows in np.split(new, np.flatnonzero(np.diff(batch.facts["series"][new])) + 1):
                if len(rows):
                    late += self._join_by_time(batch, rows)
        for key in list(self._by_time):
            if (account := self._ledger.get(key)) is not None and account.started:
                late += self._as_late(account, self._due(account))
        for name in self._unsought:
            if name in self._by_id and (named := self._ids.find(name)) is not None:
                late.append((named.account.number, named.place[0], name, self._by_id.pop(name)))
        self._unsought = []
        parts = [part for part in (_as_rows(late) if late else None, batch) if part is not None]
        return ParsedRows.of(parts) if parts else None

    def warnings(self) -> list[str]:
        warnings = list(self._table.warnings)[:10]
        if unknown := [repr(name) for name, value in self._by_id.items() if not math.isnan(value)]:
            warnings.append(
                f"`labels` has {len(unknown):,} whose id no row within the window has: "
                f"{listed(unknown[:20])}"
            )
        if ahead := sum(not math.isnan(v) for labels in self._by_time.values() for _, v in labels):
            warnings.append(f"`labels` has {ahead:,} whose row has not come yet")
        if self.too_old:
            warnings.append(
                f"`labels` has {self.too_old:,} from before the window, which are not read"
            )
        return warnings

    def _read(self) -> None:
        news = self._table.news()
        for address, value in news.items():
            if isinstance(address, str):
                self._by_id[address] = value
                self._unsought.append(address)
            else:
                self._by_time.setdefault(address[0], []).append((address[1], value))
        for labels in self._by_time.values() if news else ():
            labels.sort(key=lambda label: label[0])

    def _reach(self, account: Account) -> int:
        return self._gaps.get(account.number, account.longest_gap) // 2

    def _due(self, account: Account) -> list[tuple[int, float]]:
        """Take out the labels that no later row can be nearer to."""
        labels, reached = self._by_time[account.key], self._reached.get(account.number, BEFORE_ALL)
        count = bisect_right(labels, reached + self._reach(account), key=lambda label: label[0])
        due, labels[:count] = labels[:count], []
        return due

    def _join_by_time(self, batch: ParsedRows, rows: np.ndarray) -> list[LateLabel]:
        account = self._ledger.accounts[batch.facts["series"][rows[0]]]
        before, instants = (
            self._reached.get(account.number, BEFORE_ALL),
            batch.facts["instant"][rows],
        )
        if before != BEFORE_ALL:
            instants, rows = np.append(before, instants), np.append(-1, rows)
        if len(gaps := np.diff(np.unique(instants))):
            self._gaps[account.number] = int(np.median(gaps))
        self._reached[account.number] = instants.item(-1)
        late = []
        for instant, value in self._due(account) if account.key in self._by_time else ():
            later = int(np.searchsorted(instants, instant, side="right"))
            pair = max(later - 1, 0), min(later, len(instants) - 1)
            distance, nearest = min((abs(instants.item(at) - instant), at) for at in pair)
            if rows[nearest] < 0 or distance > self._reach(account):
                late.append((instant, value))
            elif not math.isnan(value):
                batch.facts["joined"][rows[nearest]] = value
        return self._as_late(account, late)

    def _as_late(self, account: Account, labels: list[tuple[int, float]]) -> list[LateLabel]:
        oldest = account.open_since - self._reach(account) if account.started else BEFORE_ALL
        late: list[LateLabel] = [(account.number, at, None, v) for at, v in labels if at >= oldest]
        self.too_old += len(labels) - len(late)
        return late


def _as_rows(labels: list[LateLabel]) -> ParsedRows:
    numbers, instants, ids, values = zip(*labels, strict=True)
    facts = {"series": np.array(numbers), "instant": np.array(instants), "target": np.array(values)}
    facts |= {"id": np.array(ids, object), "status": np.full(len(labels), SEEN, np.int8)}
    zeros = np.zeros(len(labels), np.int64)
    return ParsedRows(facts | {"tie": zeros + NEAREST, "offset": zeros, "table_row": zeros}, {}, {})
