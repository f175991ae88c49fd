"""Hands each series its rows, on whichever workers there are. One series is a fleet of one."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np

from driftline.parallel.mapping import Mapper
from driftline.runs.dispatch import Dispatcher
from driftline.runs.intake.batching import repays_keeping
from driftline.runs.intake.positions import NEW, SEEN
from driftline.runs.intake.reading import ParsedRows
from driftline.runs.stopping import never_stop
from driftline.streams.fleets.ledger import Account, Ledger, OpenRows
from driftline.streams.fleets.store import Store
from driftline.streams.job import Answer, Job, Series, SeriesRows
from driftline.streams.predictions.sharing.expert import OFFER, YOUTH
from driftline.streams.predictions.sharing.pool import Pool
from driftline.tables.row_arrays import RowArrays, blank_like, take

Result = TypeVar("Result")

# A pipe's first rows may well be one for each series.
_MANY_SERIES, _MANY_LIVE_SERIES = 100, 10_000
_FEW_ROWS_A_SERIES = 2
_POOLED_AT_ONCE = 2048  # rows, between which a signal is heard


class Fleet:
    def __init__(
        self,
        job: Job,
        ledger: Ledger,
        store: Store,
        mapper: Mapper,
        *,
        resumable: bool,
        is_calendar: bool,
        is_live: bool = False,
        stays_put: bool = False,
        check: Callable[[float], None] = never_stop,
        pool: Pool | None = None,
    ) -> None:
        """`check` is called between series with the seconds still needed, and raises to give up."""
        self.dispatcher = Dispatcher(
            store, mapper, check, stays_put=stays_put, has_ids=job.id_column is not None
        )
        self._job, self._ledger, self._store, self._is_live = job, ledger, store, is_live
        self._resumable, self._is_calendar = resumable, is_calendar
        self.targets_mapper: Mapper = map
        self.pool, self.records_labels, self._check = pool, False, check
        self.label_records: list[tuple[Account, RowArrays]] = []  # of the last batch

    def advance(self, batch: ParsedRows, progress: Callable[[float], None]) -> RowArrays:
        """The series' answers, one for each row of the batch, and blank where none was given."""
        groups, self.label_records = self._groups(batch), []
        if self.pool is not None:
            self._add_offers(self.pool, batch)
        answers: RowArrays = {}
        answered = np.zeros(len(batch), dtype=bool)
        # A forecast visits every series at the end.
        keeps = self._is_live or not self._job.answers_rows
        keeps = keeps or repays_keeping(len(batch), len(groups))
        # Those in memory go first, before the others push them out.
        numbers = sorted(groups, key=self._store.is_resident, reverse=True)
        results = self.dispatcher.run(
            partial(_advance, self._job, self._resumable, self.records_labels, self.targets_mapper),
            [self._ledger.accounts[number] for number in numbers],
            lambda account: [self._rows(batch, rows) for rows in groups[account.number]],
            keeps=keeps,
        )
        for done, (account, (answer, open_rows)) in enumerate(results, 1):
            new = groups[account.number][1]
            self._record(account, open_rows, answer, len(new))
            if isinstance(answer, Answer):
                answered[new] = True
                for name, values in answer.columns.items():
                    if name not in answers:
                        answers[name] = blank_like(values, len(batch))
                    answers[name][new] = values
            progress(done / len(groups))
        return _blanked(answers, self._job.outputs, answered | (batch.facts["status"] == SEEN))

    def visit(
        self,
        function: Callable[..., Result],
        *,
        given: Callable[[Account], tuple[Any, ...]] = lambda account: (),
        among: list[Account] | None = None,
        is_last: bool = False,
    ) -> Iterator[tuple[Account, Result]]:
        """`function` of every series, which it must not change, and of what is `given` for it."""
        accounts = self._ledger.accounts if among is None else among
        started = [account for account in accounts if account.started]
        return self.dispatcher.run(partial(_look, function), started, given, keeps=not is_last)

    def _groups(self, batch: ParsedRows) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """The indices of each series' seen rows and of its new ones."""
        numbers, status = batch.facts["series"], batch.facts["status"]
        usable = np.flatnonzero((status == SEEN) | (status == NEW))
        usable = usable[np.argsort(numbers[usable], kind="stable")]
        groups = {}
        for rows in (
            np.split(usable, np.flatnonzero(np.diff(numbers[usable])) + 1) if len(usable) else ()
        ):
            account = self._ledger.accounts[numbers[rows[0]]]
            is_new = status[rows] == NEW
            if account.stopped:
                account.refused_rows += int(is_new.sum())
            else:
                groups[account.number] = rows[~is_new], rows[is_new]
        return groups

    def _add_offers(self, pool: Pool, batch: ParsedRows) -> None:
        status, learned = batch.facts["status"], self._job.terms.index("learned")
        usable = np.flatnonzero((status == SEEN) | (status == NEW))
        offers = np.full((len(batch), len(OFFER)), np.nan)
        for rows in np.array_split(usable, 1 + len(usable) // _POOLED_AT_ONCE):
            self._check(0.0)
            series, is_new = batch.facts["series"][rows], status[rows] == NEW
            ages = [self._ledger.accounts[number].total_sums[learned] for number in series.tolist()]
            # This only spares work, with room for labels that the batch retracts.
            asks = is_new & (np.array(ages) < 2 * YOUTH)
            offers[rows] = pool.meet(series, self._rows(batch, rows), is_new, asks)
        batch.facts["offers"] = offers

    def _rows(self, batch: ParsedRows, rows: np.ndarray) -> SeriesRows:
        instants, ties, offsets, targets = (
            batch.facts[name][rows] for name in ("instant", "tie", "offset", "target")
        )
        features, numbers = take(batch.features, rows), batch.facts["number"][rows]
        further = (
            batch.facts[name][rows] if name in batch.facts else None
            for name in ("id", "joined", "about", "offers")
        )
        return SeriesRows(
            instants, ties, offsets, targets, features, self._is_calendar, numbers, *further
        )

    def _record(
        self, account: Account, open_rows: OpenRows, answer: Answer | ValueError, rows: int
    ) -> None:
        if isinstance(answer, ValueError):
            if self._job.by is None:
                raise answer
            account.refuse(str(answer), rows)
            account.stopped = True
        else:
            account.take(answer, open_rows)
            if answer.labels is not None:
                self.label_records.append((account, answer.labels))
        account.started = True


def id_warnings(job: Job, ledger: Ledger, rows: int, *, is_live: bool) -> list[str]:
    """Keys that hardly ever come again cost a model each, and no model learns."""
    series = len(ledger.accounts)
    is_many = series >= (_MANY_LIVE_SERIES if is_live else _MANY_SERIES)
    if not is_many or rows > _FEW_ROWS_A_SERIES * series:
        return []
    advice = "; if it names rows, pass it as `id` instead" * job.answers_rows
    return [
        f"`by={job.by!r}` looks like an id: it makes {series:,} series of {rows:,} rows, and "
        f"each series learns from its own rows alone{advice}"
    ]


def _advance(
    job: Job,
    resumable: bool,
    records_labels: bool,
    mapper: Mapper,
    series: Series | None,
    rows: list[SeriesRows],
) -> tuple[Series, tuple[Answer | ValueError, OpenRows]]:
    if series is None:
        series = job.start(resumable=resumable)
    job.brief(series, mapper)
    try:
        answer = series.advance(*rows)
    except ValueError as error:
        return series, (error, OpenRows(None, None))
    if not records_labels:
        answer = answer._replace(labels=None)
    return series, (answer, OpenRows(series.open_since(), series.future_since()))


def _look(
    function: Callable[..., Result], series: Series | None, given: tuple[Any, ...]
) -> tuple[None, Result]:
    return None, function(series, *given)


def _blanked(answers: RowArrays, outputs: tuple[str, ...], answered: np.ndarray) -> RowArrays:
    """With every output present, and None in place of the zeros of unanswered integers."""
    for name in outputs:
        values = answers.setdefault(name, np.full(len(answered), np.nan))
        if values.dtype.kind == "i" and not answered.all():
            answers[name] = np.where(answered, values, np.array(None))
    return answers
