"""The little that is known of each series without loading it: its place and its sums."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from driftline._checks import suggestion
from driftline.numerics.arrays import Floats
from driftline.streams.job import Answer, Series

MAX_SERIES = 2_000_000
BEFORE_ALL, AFTER_ALL = -(2**63), 2**63 - 1


class OpenRows(NamedTuple):
    """What an account asks of its series, for one that is on another machine."""

    since: int | None
    future: int | None

    def open_since(self) -> int | None:
        return self.since

    def future_since(self) -> int | None:
        return self.future


@dataclass(slots=True)
class Account:
    """One series. `number` counts the keys in the order of their first rows."""

    key: str
    number: int
    total_sums: Floats
    run_sums: Floats
    total_rows: int = 0
    run_rows: int = 0
    # The last row answered.
    instant: int = BEFORE_ALL
    tie: int = 0
    # The instant of its first row in the table last read.
    origin: int = 0
    open_since: int = AFTER_ALL
    future_since: int = AFTER_ALL
    started: bool = False
    # The origin of the forecast that was last appended to an output.
    appended_at: int = BEFORE_ALL
    # A stamp far beyond the longest recent gap waits for the next row to confirm it.
    longest_gap: int = 0
    far_instant: int = BEFORE_ALL
    # Labels within its window that are held or were refuted.
    doubted: int = 0
    # Only for this run.
    refused_rows: int = 0
    problem: str | None = None
    stopped: bool = False

    def add(self, terms: Floats) -> None:
        # Strictly in order, so that the rounding does not depend on how rows were grouped.
        with np.errstate(over="ignore", invalid="ignore"):
            self.total_sums = np.cumsum(np.vstack([self.total_sums, terms]), axis=0)[-1].copy()
            self.run_sums = np.cumsum(np.vstack([self.run_sums, terms]), axis=0)[-1].copy()

    def take(self, answer: Answer, series: Series | OpenRows) -> None:
        """Note what the series has done since its last answer."""
        self.add(answer.terms)
        if answer.amends is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                self.total_sums = np.maximum(self.total_sums + answer.amends.sum(axis=0), 0.0)
        self.note_open_rows(series)
        self.doubted = answer.doubted

    def note_open_rows(self, series: Series | OpenRows) -> None:
        self.open_since, self.future_since = (
            AFTER_ALL if since is None else since
            for since in (series.open_since(), series.future_since())
        )

    def refuse(self, problem: str, rows: int = 1) -> None:
        self.refused_rows += rows
        self.problem = self.problem or problem


_SAVED = (
    "total_rows",
    "instant",
    "tie",
    "origin",
    "open_since",
    "future_since",
    "started",
    "appended_at",
    "longest_gap",
    "far_instant",
    "doubted",
)


class Ledger:
    def __init__(self, terms: tuple[str, ...]) -> None:
        self._terms = terms
        self.accounts: list[Account] = []
        self._by_key: dict[str, Account] = {}
        self._zeros = np.zeros(len(terms))

    def account(self, key: str) -> Account:
        """The account of `key`, opened if this is its first row."""
        if key not in self._by_key:
            if len(self.accounts) == MAX_SERIES:
                raise ValueError(f"`by` gives more than {MAX_SERIES:,} series; split the fleet")
            self.accounts.append(Account(key, len(self.accounts), self._zeros, self._zeros))
            self._by_key[key] = self.accounts[-1]
        return self._by_key[key]

    def get(self, key: str) -> Account | None:
        return self._by_key.get(key)

    def find(self, key: str) -> Account:
        if key not in self._by_key:
            raise ValueError(f"the fleet has no series {key!r}{suggestion(key, self._by_key)}")
        return self._by_key[key]

    def check_most_are_sound(self) -> None:
        """A fault in most rows of most series is the table's, and must not use the rows up."""
        active = [account for account in self.accounts if account.run_rows]
        bad = [account for account in active if 2 * account.refused_rows > account.run_rows]
        if len(bad) > max(1, len(active) / 2):
            raise ValueError(bad[0].problem)

    def to_tree(self) -> dict[str, Any]:
        sums = np.array([account.total_sums for account in self.accounts])
        sums = sums.reshape(len(self.accounts), len(self._terms))
        return {
            "keys": [account.key for account in self.accounts],
            "sums": dict(zip(self._terms, sums.T, strict=True)),
            **{
                name: np.array([getattr(account, name) for account in self.accounts], np.int64)
                for name in _SAVED
            },
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any], terms: tuple[str, ...]) -> "Ledger":
        """A term that is newer than the state starts from 0."""
        ledger, zeros = cls(terms), np.zeros(len(tree["keys"]))
        sums = np.column_stack([tree["sums"].get(name, zeros) for name in terms])
        for number, key in enumerate(tree["keys"]):
            account = ledger.account(key)
            account.total_sums = sums[number]
            for name in _SAVED:
                setattr(account, name, int(tree[name][number]))
        return ledger
