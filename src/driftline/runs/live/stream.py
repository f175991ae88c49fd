"""`Stream`: predictions by id, and their labels whenever they come."""

import warnings
from collections.abc import Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import Any, Self

from driftline._checks import whole_number
from driftline.models.base import OnlineRegressor
from driftline.models.options import Bounds
from driftline.runs.inspection import describe_head
from driftline.runs.keywords import Names
from driftline.runs.live import answers
from driftline.runs.live.checking import (
    by_target,
    checked_row,
    checked_rows,
    located,
    target_index,
)
from driftline.runs.live.open_state import OpenState
from driftline.runs.run_options import RunOptions
from driftline.streams.fleets.ledger import Account

Id = str | int
Record = dict[str, Any]


class Stream(OpenState):
    """Predict rows as they come, and give their labels later, in any order.

    Each label is set against the prediction that was issued for its row, so the intervals stay
    honest however late the labels are. A wrong label can be corrected or retracted, and the model
    is then as if it had never come. One `Stream` may be shared among threads. The options that
    are not listed here are those of `run_table`.

    Parameters
    ----------
    target
        The name of what is predicted. It may be left out if `state` exists. With a list, an
        answer is a list with a dict for each `target`, and a label is a dict of some of them.
    kind
        "number", "count" or "class". A target is a class by itself only if the first rows bring
        words for it, so pass "class" if the labels come later.
    state
        A state file to go on from, which `driftline predict` opens too. Each event is written to a
        journal beside it before it is answered, so a killed process loses none.
    window
        For how many rows of its series a row can still be labelled, corrected or rewound to.
        The default is 10,000.
    id, keep
        A column that holds each row's id, and columns to copy into the answer.

    Examples
    --------
    >>> import driftline as dl
    >>> stream = dl.Stream(target="purity")
    >>> for hour in range(300):
    ...     answer = stream.predict({"reflux": hour % 7}, id=hour)
    ...     if hour >= 5:  # the laboratory takes five hours
    ...         outcome = stream.label(hour - 5, 90 + (hour - 5) % 7 + hour * 37 % 11 / 50)
    >>> round(answer["mean"]), outcome["status"]
    (95, 'learned')
    """

    def __init__(
        self,
        target: Names = None,
        *,
        kind: str | Iterable[str] | None = None,
        weight: str | int | None = None,
        features: Names = None,
        ignore: Names = None,
        categories: Names = None,
        missing: float | str | Iterable[float | str] = (),
        id: str | int | None = None,
        keep: Names = None,
        time: Names = None,
        time_format: str | None = None,
        time_zone: str | None = None,
        step: str | float | timedelta | None = None,
        calendar: bool | None = None,
        holidays: str | None = None,
        lags: int | Iterable[int] | None = None,
        input_lags: int | Iterable[int] | None = None,
        delay: int | str | timedelta | None = None,
        window: int | None = None,
        bounds: Bounds = None,
        method: str | None = None,
        effort: str | None = None,
        level: float | None = None,
        quantiles: Iterable[float] | None = None,
        false_alarm_rate: float | None = None,
        seed: int | None = None,
        by: Names = None,
        share: bool | None = None,
        max_memory: float = RunOptions.max_memory,
        state: str | PathLike[str] | None = None,
    ) -> None:
        super().__init__(dict(locals()))

    def predict(self, row: Mapping[str, Any], id: Id | None = None) -> Any:
        """Answer one row, as a dict of the output's columns and its `id`. None is a missing value.

        Without an id, the row's number serves. If the row holds the target, that is its label.
        The same id with the same row gets the same answer, and is no new step. With another row
        it raises ValueError.
        """
        with self._lock:
            desk, parser = self._open_desk(), self._take_parser([row])
            checked = checked_row(desk, parser, row, id, {}, {})
            self._admit(parser, [checked.row] if checked.is_new else [])
            found = desk.add_row(checked.row) if checked.is_new else located(desk, checked.row.id)
            record = answers.answer(desk, *found, row, checked)
        if checked.note is not None:
            warnings.warn(checked.note, stacklevel=2)
        return record

    def predict_many(
        self, rows: Iterable[Mapping[str, Any]], ids: Iterable[Id | None] | None = None
    ) -> list[Record]:
        """`predict` for each row in order. If any is refused, none is taken."""
        rows = list(rows)
        names = [None] * len(rows) if ids is None else list(ids)
        if len(names) != len(rows):
            raise ValueError(f"there are {len(rows)} rows, but {len(names)} ids")
        with self._lock:
            desk, parser = self._open_desk(), self._take_parser(rows)
            checked = checked_rows(desk, parser, rows, names)
            self._admit(parser, new := [each.row for each in checked if each.is_new])
            records, added = [], desk.add_rows(new)
            for row, each in zip(rows, checked, strict=True):
                found = next(added) if each.is_new else located(desk, each.row.id)
                records.append(answers.answer(desk, *found, row, each))
        for each in checked:
            if each.note is not None:
                warnings.warn(each.note, stacklevel=2)
        return records

    def label(self, id: Id, value: Any, *, key: str | None = None) -> Any:
        """Give a row's label. Another value later corrects it, and None retracts it.

        Gives the label as `actual`, with its `tail` probability and `alarm`, the `mean`, `lower`
        and `upper` that were issued, and a `status`: "learned", "held" while it is in doubt,
        "refuted", "waiting" for the delay, or "open" without a label. An unknown or expired id
        raises KeyError. In a fleet, a table's row without an id needs its series' `key`.
        For a dict of targets it gives a list.
        """
        if self._desk.job.others or (type(value) is not float and isinstance(value, Mapping)):
            return self._label("labels", [(id, value)], key)
        with self._lock:
            desk, parser = self._open_desk(), self._take_parser()
            (account, row), value = located(desk, id, key), parser.label(value)
            self._admit(parser)
            self._keeper.write(["labels", [(account.number, row, value)]], 1)
            desk.label(account, row, value)
            return answers.outcome(desk, account, row)

    def label_many(self, labels: Mapping[Id, Any] | Iterable[tuple[Id, Any]]) -> list[Record]:
        """`label` for each (id, value) in order. If any is refused, none is taken."""
        return self._label(
            "labels", labels.items() if isinstance(labels, Mapping) else labels, None
        )

    def accept(self, id: Id, *, key: str | None = None, target: str | None = None) -> Record:
        """Vouch for a label that is held or was refuted. It is learned as if never doubted."""
        with self._lock:
            desk = self._open_desk()
            own = desk.of_target(target_index(desk.job, target))
            value = answers.outcome(own, *located(desk, id, key))["actual"]
            if value is None:
                raise ValueError(f"the row {id!r} has no label to accept")
            return self._label("accept", [(id, {own.job.target: value})], key)[0]

    def held(self, key: str | None = None) -> list[Record]:
        """The labels within the window that are held or were refuted, as `label` describes them."""
        with self._lock:
            desk = self._open_desk()
            desk.put_back()
            accounts = desk.ledger.accounts if key is None else [desk.ledger.find(key)]
            return answers.of_each_target(desk, lambda own: answers.held(own, accounts))

    def recent(self, count: int = 100, *, key: str | None = None) -> list[Record]:
        """A series' last rows within the window, each with its answer and its label's outcome."""
        with self._lock:
            desk = self._open_desk()
            if not desk.ledger.accounts:
                return []
            asked = self._account(key), whole_number("count", count)
            return answers.of_each_target(desk, lambda own: answers.recent(own, *asked))

    def rewind(self, to: Any = None, *, to_row: int | None = None) -> int:
        """Forget the rows after a time, or after a row's number, and the labels that followed them.

        Gives the number of rows forgotten. A point before the window raises ValueError.
        """
        if (to is None) == (to_row is None):
            raise ValueError("give either `to`, a time, or `to_row`")
        with self._lock:
            desk = self._open_desk()
            before = desk.rows
            if kept := answers.rewind_plan(desk, self._new_parser(), to, to_row):
                self._keeper.write(entry := ["rewind", kept, to_row], 1)
                desk.apply(entry)
            return before - desk.rows

    def summary(self, key: str | None = None) -> Record:
        """What `driftline inspect` would say, as a dict: settings, counts, scores and effects."""
        with self._lock:
            desk = self._open_desk()
            kind = "stream" if desk.job.by is None else "fleet"
            return describe_head(desk.head() | {"kind": kind}, key, desk.series)

    def model(self, key: str | None = None, *, target: str | None = None) -> OnlineRegressor:
        """A series' model as it is now, for its effects. Teach it only through the stream."""
        with self._lock:
            desk = self._open_desk()
            return desk.of_target(target_index(desk.job, target)).series(self._account(key)).model

    def sync(self) -> None:
        """Make all events so far outlast a power cut. They outlast a killed process without it."""
        with self._lock:
            self._keeper.sync()

    def save(self) -> None:
        """Bring the state file up to date now, and remove its journal."""
        with self._lock:
            self._open_desk()
            self._keeper.save()

    def close(self) -> None:
        """Save, and release the state. The end of a `with` block does this, after an error too."""
        with self._lock:
            if self._cleanup is not None:
                with self._cleanup:
                    try:
                        if self._desk.is_whole:  # Otherwise the journal is the better record.
                            self.save()
                    finally:
                        self._keeper.drop_journal()
                        self._cleanup = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _label(self, kind: str, labels: Iterable[tuple[Id, Any]], key: str | None) -> list[Record]:
        with self._lock:
            desk, parser = self._open_desk(), self._take_parser()
            checked = [
                (*located(desk, name, key), index, parser.label(value, desk.job.members[index]))
                for name, given in labels
                for index, value in by_target(desk.job, given)
            ]
            self._admit(parser)
            is_several = bool(desk.job.others)
            events = [
                (account.number, row, (index, value) if is_several else value)
                for account, row, index, value in checked
            ]
            self._keeper.write(entry := [kind, events], len(events))
            desk.apply(entry)
            return [
                ({"target": desk.job.targets[index]} if is_several else {})
                | answers.outcome(desk.of_target(index), account, row)
                for account, row, index, _ in checked
            ]

    def _account(self, key: str | None) -> Account:
        if (key is None) != (self._desk.job.by is None):
            raise ValueError("`key` names one of the series of a Stream with `by`")
        if not self._desk.ledger.accounts:
            raise ValueError("the Stream has had no row yet")
        return self._desk.ledger.find(key or "")
