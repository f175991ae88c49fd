"""A `Stream` as the service drives it: committed in groups, with a fleet's replays done aside."""

import math
import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from driftline.runs.live import answers
from driftline.runs.live.checking import located
from driftline.runs.live.stream import Record, Stream
from driftline.service.page.view import Source
from driftline.streams.fleets.ledger import Account

# A shorter log is played again sooner than it is copied.
_FEWEST_ROWS_ASIDE = 256
_WARM_UP_ROWS = 300


@dataclass
class Labels:
    """A request's (id, value) pairs. With `accepted`, a row's present label is vouched for."""

    pairs: list[tuple[Any, Any]]
    key: str | None = None
    accepted: bool = False


@dataclass
class Draft:
    """Labels that call for a replay, and a copy of each series that needs one.

    None of the labels' series may change until the draft is adopted or dropped.
    """

    stream: "ServedStream"
    checked: list[tuple[Account, int, float]]
    accepted: bool
    copies: dict[int, Any]

    @property
    def keys(self) -> set[str]:
        return {account.key for account, _, _ in self.checked}

    def replay(self) -> None:
        """Touches nothing of the stream's, so any thread may do it."""
        for number, tree in self.copies.items():
            own = [(row, value) for each, row, value in self.checked if each.number == number]
            self.copies[number] = series = self.stream.job.restore(tree)
            series.label(own, accepted=self.accepted)


class ServedStream(Stream):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        if self.job.others:
            self.abandon()
            raise ValueError("the service takes a state with one `target`")

    @property
    def job(self) -> Any:
        return self._desk.job

    @property
    def is_whole(self) -> bool:
        return self._desk.is_whole

    def source(self) -> Source:
        desk = self._open_desk()
        desk.put_back()
        return Source(desk.job, desk.ledger, desk.stamps, desk.series)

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

    def keys_of_labels(self, labels: Labels) -> set[str]:
        return {account.key for account, _, _ in self._checked(labels)}

    def take(self, labels: Labels) -> list[Record] | Draft:
        """The outcomes or, where a replay would keep other series waiting, a draft of it."""
        desk, checked = self._open_desk(), self._checked(labels)
        replayed = {
            account.number: account
            for account, row, value in checked
            if desk.job.by is not None and self._is_long_replay(account, row, value, labels)
        }
        if not replayed:
            return self._record(Draft(self, checked, labels.accepted, {}))
        desk.put_back()
        copies = {number: desk.series(account).to_tree() for number, account in replayed.items()}
        return Draft(self, checked, labels.accepted, copies)

    def adopt(self, draft: Draft) -> list[Record]:
        if draft.stream is not self:
            raise OSError("the state was opened again during the correction")
        return self._record(draft)

    def _record(self, draft: Draft) -> list[Record]:
        desk, kind = self._open_desk(), "accept" if draft.accepted else "labels"
        events = [(account.number, row, value) for account, row, value in draft.checked]
        self._keeper.write([kind, events], len(events))
        for number, series in draft.copies.items():
            desk.exchange(desk.ledger.accounts[number], series)
        desk.apply([kind, [event for event in events if event[0] not in draft.copies]])
        return [answers.outcome(desk, account, row) for account, row, _ in draft.checked]

    def _checked(self, labels: Labels) -> list[tuple[Account, int, float]]:
        desk, checked = self._open_desk(), list[tuple[Account, int, float]]()
        parser, self._parser = self._parser or self._new_parser(), None
        for name, value in labels.pairs:
            place = f"item {len(checked) + 1} of {len(labels.pairs)}, " * (len(labels.pairs) > 1)
            field = "id"
            try:
                account, row = located(desk, name, labels.key)
                if labels.accepted and math.isnan(value := self._label_of(account, row)):
                    raise ValueError(f"the row {name!r} has no label to accept")
                field = "value"
                checked.append((account, row, value if labels.accepted else parser.label(value)))
            except (KeyError, ValueError, TypeError) as error:
                kind = KeyError if isinstance(error, KeyError) else ValueError
                raise kind(f'{place}"{field}": {error.args[0]}') from None
        self._adopt_classes(parser)
        self._parser = parser
        return checked

    def _label_of(self, account: Account, row: int) -> float:
        log = self._desk.series(account).log
        return log.facts["label"].item(row - log.first)

    def _is_long_replay(self, account: Account, row: int, value: float, labels: Labels) -> bool:
        old = self._label_of(account, row)
        is_revised = not math.isnan(old) and (labels.accepted or old != value)
        return is_revised and len(self._desk.series(account).log) >= _FEWEST_ROWS_ASIDE


def warm_up(job: Any) -> None:
    """Take a throwaway stream through all that a request can ask, so that none has to compile."""
    with ServedStream("y", kind=job.kind, method=job.method, effort=job.effort) as stream:
        rows = [{"a": row % 7.0, "b": row % 5.0, "y": row % 2} for row in range(_WARM_UP_ROWS)]
        stream.predict_many(rows)
        for name in ("late", "later"):
            stream.predict({"a": 1.0}, name)
        stream.label_many([("late", 1), ("late", 0)])
        stream.summary()
        source = stream.source()
        source.job.restore(source.series_of(source.ledger.accounts[0]).to_tree())
        source.series()
