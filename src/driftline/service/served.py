"""A `Stream` as the service drives it: committed in groups, with a fleet's replays done aside."""

import math
import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from driftline.runs.live import answers
from driftline.runs.live.checking import by_target, located, target_index
from driftline.runs.live.parsing import RowParser
from driftline.runs.live.stream import Stream
from driftline.service.page.view import Source
from driftline.streams.fleets.ledger import Account

# A shorter log is played again sooner than it is copied.
_FEWEST_ROWS_ASIDE = 256
_WARM_UP_ROWS = 300
# Enough for the experts that only wide rows have.
_WARM_UP_COLUMNS = 40


@dataclass
class LabelRequest:
    """A request's (id, value) pairs. With `accepted` they are (id, target), to be vouched for."""

    pairs: list[tuple[Any, Any]]
    key: str | None = None
    accepted: bool = False


class _Checked(NamedTuple):
    """One target's label, from an `item` of the request. Those of a dict are `listed`."""

    item: int
    listed: bool
    account: Account
    row: int
    target: int
    value: float


@dataclass
class Draft:
    """Labels that call for a replay, and a copy of each series that needs one.

    None of the labels' series may change until the draft is adopted or dropped.
    """

    stream: "ServedStream"
    checked: list[_Checked]
    accepted: bool
    copies: dict[int, Any]

    @property
    def keys(self) -> set[str]:
        return {each.account.key for each in self.checked}

    def events(self) -> list[tuple[int, int, Any]]:
        """As the journal has them."""
        is_several = bool(self.stream.job.others)
        return [
            (each.account.number, each.row, (each.target, each.value) if is_several else each.value)
            for each in self.checked
        ]

    def replay(self) -> None:
        """Touches nothing of the stream's, so any thread may do it."""
        for number, tree in self.copies.items():
            own = [(row, value) for each, row, value in self.events() if each == number]
            self.copies[number] = series = self.stream.job.restore(tree)
            series.label(own, accepted=self.accepted)


class ServedStream(Stream):
    @property
    def job(self) -> Any:
        return self._desk.job

    @property
    def is_whole(self) -> bool:
        return self._desk.is_whole

    def source(self) -> Source:
        return Source.of_desk(self._open_desk())

    def commit(self) -> None:
        """Put all events so far on the disk, even if a failed save has cost the journal."""
        if self._keeper.has_lost_journal:
            self.save()
        self.sync()

    def abandon(self) -> None:
        """Close without saving, which leaves the state and its journal as the record."""
        self._desk.is_whole = False
        with suppress(OSError, sqlite3.Error):
            self.close()

    def keys_of_rows(self, rows: list[Any], ids: list[Any]) -> set[str]:
        parser = self._new_parser()
        return {parser.parse(row, name)[0].key for row, name in zip(rows, ids, strict=True)}

    def keys_of_labels(self, labels: LabelRequest) -> set[str]:
        return {each.account.key for each in self._checked(labels)}

    def take(self, labels: LabelRequest) -> list[Any] | Draft:
        """The outcomes or, where a replay would keep other series waiting, a draft of it."""
        desk, checked = self._open_desk(), self._checked(labels)
        replayed = {
            each.account.number: each.account
            for each in checked
            if desk.job.by is not None and self._is_long_replay(each, labels.accepted)
        }
        if not replayed:
            return self._record(Draft(self, checked, labels.accepted, {}))
        desk.put_back()
        copies = {number: desk.series(account).to_tree() for number, account in replayed.items()}
        return Draft(self, checked, labels.accepted, copies)

    def adopt(self, draft: Draft) -> list[Any]:
        if draft.stream is not self:
            raise OSError("the state was opened again during the correction")
        return self._record(draft)

    def _record(self, draft: Draft) -> list[Any]:
        """For each item, what `label` or `accept` would give."""
        desk, kind = self._open_desk(), "accept" if draft.accepted else "labels"
        self._keeper.write([kind, events := draft.events()], len(events))
        for number, series in draft.copies.items():
            desk.exchange(desk.ledger.accounts[number], series)
        desk.apply([kind, [event for event in events if event[0] not in draft.copies]])
        items: dict[int, Any] = {}
        for each in draft.checked:
            outcome = answers.outcome(desk.of_target(each.target), each.account, each.row)
            if desk.job.others:
                outcome = {"target": desk.job.targets[each.target]} | outcome
            items[each.item] = [*items.get(each.item, ()), outcome] if each.listed else outcome
        return list(items.values())

    def _checked(self, labels: LabelRequest) -> list[_Checked]:
        desk, checked = self._open_desk(), list[_Checked]()
        parser, self._parser = self._parser or self._new_parser(), None
        for item, (name, given) in enumerate(labels.pairs):
            field = "id"
            try:
                account, row = located(desk, name, labels.key)
                field = "target" if labels.accepted and desk.job.others else field
                if labels.accepted:
                    values = [self._accepted(name, account, row, given)]
                else:
                    field = "value"
                    values = self._parsed(parser, given)
            except (KeyError, ValueError, TypeError) as error:
                kind = KeyError if isinstance(error, KeyError) else ValueError
                place = f"item {item + 1} of {len(labels.pairs)}, " * (len(labels.pairs) > 1)
                raise kind(f'{place}"{field}": {error.args[0]}') from None
            listed = isinstance(given, dict)
            checked += [_Checked(item, listed, account, row, *value) for value in values]
        self._adopt_classes(parser)
        self._parser = parser
        return checked

    def _parsed(self, parser: RowParser, given: Any) -> list[tuple[int, float]]:
        if not (values := by_target(self.job, given)):
            raise ValueError("it names no target")
        return [(index, parser.label(value, self.job.members[index])) for index, value in values]

    def _accepted(self, name: Any, account: Account, row: int, target: Any) -> tuple[int, float]:
        index = target_index(self.job, target)
        if math.isnan(value := self._label_of(account, row, index)):
            raise ValueError(f"the row {name!r} has no label to accept")
        return index, value

    def _label_of(self, account: Account, row: int, target: int) -> float:
        log = self._desk.of_target(target).series(account).log
        return log.facts["label"].item(row - log.first)

    def _is_long_replay(self, label: _Checked, accepted: bool) -> bool:
        old = self._label_of(label.account, label.row, label.target)
        is_revised = not math.isnan(old) and (accepted or old != label.value)
        return is_revised and len(self._desk.series(label.account).log) >= _FEWEST_ROWS_ASIDE


def warm_up(job: Any) -> None:
    """Take throwaway streams through all that a request can ask, so that none has to compile."""
    for kind in dict.fromkeys(member.kind for member in job.members):
        _warm_up(job, kind)


def _warm_up(job: Any, kind: str) -> None:
    with ServedStream("y", kind=kind, method=job.method, effort=job.effort) as stream:
        rows = [{"a": row % 7.0, "b": row % 5.0, "y": row % 2} for row in range(_WARM_UP_ROWS)]
        stream.predict_many(rows)
        for name in ("late", "later"):
            stream.predict({"a": 1.0}, name)
        stream.label_many([("late", 1), ("late", 0)])
        stream.predict({f"x{column}": 1.0 for column in range(_WARM_UP_COLUMNS)} | {"y": 1})
        stream.summary()
        source = stream.source()
        source.job.restore(source.series_of(source.ledger.accounts[0]).to_tree())
        source.view()
