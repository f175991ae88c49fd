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
from driftline.streams.job import NEAREST, Job

Label = tuple[int, int, float]  # an instant, the target's place among the job's, and the value
LateLabel = tuple[int, str | None, int, int, float]  # the series, an id, and a `Label`


class LabelJoiner:
    """A label whose row is new comes with it, as if it stood in the row. Any other comes first."""

    def __init__(self, table: LabelTable, ledger: Ledger, ids: IdIndex, job: Job) -> None:
        self._table, self._ledger, self._ids, self._targets = table, ledger, ids, job.targets
        self._by_id: dict[str, dict[int, float]] = {}
        self._by_time: dict[str, list[Label]] = {}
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
            batch.facts["joined"] = np.full((len(batch), len(self._targets)), math.nan)
            new = np.flatnonzero(batch.facts["status"] == NEW)
            for row in new.tolist() if self._by_id else ():
                for target, value in self._by_id.pop(batch.facts["id"][row], {}).items():
                    batch.facts["joined"][row, target] = value
            new = new[np.argsort(batch.facts["series"][new], kind="stable")]
            for rows in np.split(new, np.flatnonzero(np.diff(batch.facts["series"][new])) + 1):
                if len(rows):
                    late += self._join_by_time(batch, rows)
        for key in list(self._by_time):
            if (account := self._ledger.get(key)) is not None and account.started:
                late += self._as_late(account, self._due(account))
        for name in self._unsought:
            if name in self._by_id and (named := self._ids.find(name)) is not None:
                place = named.account.number, name, named.place[0]
                late += [(*place, *label) for label in self._by_id.pop(name).items()]
        self._unsought = []
        parts = [
            part for part in (self._as_rows(late) if late else None, batch) if part is not None
        ]
        return ParsedRows.of(parts) if parts else None

    def warnings(self) -> list[str]:
        warnings = list(self._table.warnings)[:10]
        if unknown := [
            repr(k) for k, own in self._by_id.items() if not np.isnan([*own.values()]).all()
        ]:
            warnings.append(
                f"`labels` has {len(unknown):,} whose id no row within the window has: "
                f"{listed(unknown[:20])}"
            )
        if ahead := sum(not math.isnan(v) for labels in self._by_time.values() for *_, v in labels):
            warnings.append(f"`labels` has {ahead:,} whose row has not come yet")
        if self.too_old:
            warnings.append(
                f"`labels` has {self.too_old:,} from before the window, which are not read"
            )
        return warnings

    def _read(self) -> None:
        news = self._table.news()
        for (address, target), value in news.items():
            if isinstance(address, str):
                self._by_id.setdefault(address, {})[target] = value
                self._unsought.append(address)
            else:
                self._by_time.setdefault(address[0], []).append((address[1], target, value))
        for labels in self._by_time.values() if news else ():
            labels.sort(key=lambda label: label[0])

    def _reach(self, account: Account) -> int:
        return self._gaps.get(account.number, account.longest_gap) // 2

    def _due(self, account: Account) -> list[Label]:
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
        for instant, target, value in self._due(account) if account.key in self._by_time else ():
            later = int(np.searchsorted(instants, instant, side="right"))
            pair = max(later - 1, 0), min(later, len(instants) - 1)
            distance, nearest = min((abs(instants.item(at) - instant), at) for at in pair)
            if rows[nearest] < 0 or distance > self._reach(account):
                late.append((instant, target, value))
            elif not math.isnan(value):
                batch.facts["joined"][rows[nearest], target] = value
        return self._as_late(account, late)

    def _as_late(self, account: Account, labels: list[Label]) -> list[LateLabel]:
        oldest = account.open_since - self._reach(account) if account.started else BEFORE_ALL
        late: list[LateLabel] = [
            (account.number, None, *each) for each in labels if each[0] >= oldest
        ]
        self.too_old += len(labels) - len(late)
        return late

    def _as_rows(self, labels: list[LateLabel]) -> ParsedRows:
        numbers, ids, instants, targets, values = zip(*labels, strict=True)
        zeros = np.zeros(len(labels), np.int64)
        facts = {
            "series": np.array(numbers),
            "id": np.array(ids, object),
            "instant": np.array(instants),
            "about": np.array(self._targets, object)[list(targets)],
            "target": np.array(values),
            "status": np.full(len(labels), SEEN, np.int8),
        }
        return ParsedRows(
            facts | {"tie": zeros + NEAREST, "offset": zeros, "table_row": zeros}, {}, {}
        )
