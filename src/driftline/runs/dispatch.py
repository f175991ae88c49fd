"""Brings series and work together: the series go to the workers, or stay put and are opened."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from driftline.parallel.mapping import Mapper
from driftline.streams.fleets.ledger import Account
from driftline.streams.fleets.remote import Errand, Order, Work
from driftline.streams.fleets.store import FleetStore, Store
from driftline.streams.job import Series

Given = Callable[[Account], Any]
Check = Callable[[], None]

# How many series are out of the store at once, beyond its budget.
_WAVE = 128
# A task's overhead is shared by several series, as long as that leaves tasks for many workers.
_MOST_A_TASK, _LEAST_TASKS = 16, 64


class Dispatcher:
    """With `stays_put`, workers open the series themselves, until one cannot reach them."""

    def __init__(
        self,
        store: Store,
        mapper: Mapper,
        check: Callable[[float], None],
        *,
        stays_put: bool,
        has_ids: bool,
    ) -> None:
        self._store, self._mapper, self._check = store, mapper, check
        # A row with an id is placed by asking its series, which therefore has to be here.
        self._stays_put, self._has_ids = stays_put and not has_ids, has_ids
        self.warnings: list[str] = []

    def run(
        self, work: Work, accounts: list[Account], given: Given, *, keeps: bool
    ) -> Iterator[tuple[Account, Any]]:
        """Each account's result, in order. `keeps` says that its series is soon needed again."""
        done, began = 0, time.monotonic()

        def check() -> None:
            pace = (time.monotonic() - began) / done if done >= _WAVE else 0.0
            self._check(pace * max(0, len(accounts) - done - _WAVE))

        if self._stays_put and accounts:
            store = self._store
            assert isinstance(store, FleetStore) and store.database.shards is not None
            shards = store.database.shards
            with store.database.lending(), shards.inviting() as mark:
                errand = Errand(shards, mark, store.database.name, store.restore, work)
                for result in self._in_place(store, errand, accounts, given, check):
                    yield accounts[done], result
                    done += 1
        while wave := accounts[done : done + _WAVE]:
            yield from zip(wave, self._carried(work, wave, given, check, keeps=keeps), strict=True)
            done += len(wave)

    def _carried(
        self, work: Work, wave: list[Account], given: Given, check: Check, *, keeps: bool
    ) -> list[Any]:
        give_back = self._store.check_in if keeps else self._store.put_away
        out: dict[int, Series | None] = {}

        def task(account: Account) -> tuple[Series | None, Any]:
            check()
            out[account.number] = self._store.check_out(account.number) if account.started else None
            return out[account.number], given(account)

        results = []
        outcomes = self._mapper(partial(_apply, work), map(task, wave))
        for account, (changed, result) in zip(wave, outcomes, strict=True):
            sent = out.pop(account.number)
            series = sent if changed is None else changed
            assert series is not None
            if self._has_ids and changed is not None:
                self._store.index_ids(account.number, cast(Any, changed).named_rows)
            give_back(account.number, series, changed=changed is not None)
            results.append(result)
            check()
        return results

    def _in_place(
        self, store: FleetStore, errand: Errand, accounts: list[Account], given: Given, check: Check
    ) -> Iterator[Any]:
        """The results for the first of the accounts: all, unless a worker lacks the state."""
        size = min(_MOST_A_TASK, 1 + len(accounts) // _LEAST_TASKS)
        parts = [accounts[start : start + size] for start in range(0, len(accounts), size)]

        def order(account: Account) -> Order:
            row = store.lent_row(account.number) if account.started else None
            return account.number, row, given(account)

        tasks = (list(map(order, part)) for part in parts)
        for part, receipts in zip(parts, self._mapper(errand, tasks), strict=True):
            if receipts is None:
                self._stays_put = False
                self.warnings.append(
                    f"a worker cannot reach {errand.shards.folder}, so the models travel through "
                    "this machine; for speed, keep the state at a path that all can write to"
                )
                return
            for account, (row, result) in zip(part, receipts, strict=True):
                if row is not None:
                    store.database.write_row("series", account.number, row)
                yield result
            check()


def _apply(work: Work, task: tuple[Series | None, Any]) -> tuple[Series | None, Any]:
    return work(*task)
