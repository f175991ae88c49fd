"""A run's forecasts at every level of its keys."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from driftline._text import listed
from driftline.parallel.workers import open_mapper
from driftline.runs.driver import Run
from driftline.runs.forecasts.sharing import Sharing
from driftline.streams.fleets.ledger import Account
from driftline.streams.forecasts.backtest import METHODS, read_scores
from driftline.streams.forecasts.outlook import Outlook
from driftline.streams.forecasts.rollup import totals
from driftline.streams.forecasts.rollup.hierarchy import ALL, Hierarchy, Key, spelt
from driftline.streams.forecasts.rollup.nodes import Node, series_node
from driftline.streams.forecasts.rollup.window import Window, extent_of
from driftline.streams.forecasts.settings import ForecastSettings
from driftline.streams.keys import split_key


class Rollup:
    """`levels` and `warnings` are filled once `outlooks` has begun."""

    def __init__(self, run: Run, job: ForecastSettings) -> None:
        self._run, self._job = run, job
        self.levels: list[dict[str, Any]] = []
        self.warnings: list[str] = []

    def outlooks(self) -> Iterator[tuple[Key, Account | None, Outlook]]:
        """The whole, the totals of each level in turn, and the series. A total has no account."""
        run, width = self._run, len(self._job.keys)
        if (window := self._window()) is None:
            return
        accounts, series = self._series(window)
        if not series:
            return
        tree = Hierarchy.of([split_key(account.key, width) for account in accounts])
        if any(spelt(key, width) != key for key in tree.keys[-1]):
            self.warnings.append(f"{ALL} marks the totals, so the key {ALL} is written as \\{ALL}")
        with open_mapper(workers=run.run_options.workers, cluster=None) as mapper:
            levels = totals.with_totals(
                window, tree, series, mapper, is_calendar=run.intake.is_calendar
            )
        own = [self._pooled(window, nodes) for nodes in levels]
        totals.reconcile(window, tree, levels)
        for depth, (nodes, before) in enumerate(zip(levels, own, strict=True)):
            level = {"by": list(self._job.keys[:depth]), "series": len(nodes)}
            if before and (after := self._pooled(window, nodes)):
                level |= after | {"unreconciled": before[METHODS[0]]}
            self.levels.append(level)
        for depth, (keys, nodes) in enumerate(zip(tree.keys, levels, strict=True)):
            for index, (key, node) in enumerate(zip(keys, nodes, strict=True)):
                yield spelt(key, width), accounts[index] if depth == width else None, node.outlook

    def _window(self) -> Window | None:
        found = self._run.fleet.visit(extent_of)
        extents = [extent for account, extent in found if extent and not account.stopped]
        if not extents:
            for account in self._run.ledger.accounts:
                account.refuse(f"a forecast needs a value of {self._job.target!r}", rows=0)
            return None
        try:
            return Window.around(self._job, extents, self._run.intake.stamps)
        except OverflowError:
            raise ValueError(f"`horizon={self._job.horizon}` reaches beyond the calendar") from None

    def _series(self, window: Window) -> tuple[list[Account], list[Node]]:
        accounts, nodes, ended, refused = [], [], [], []
        visit = partial(series_node, window, self._run.intake.stamps)
        sharing = Sharing(self._run, self._job)
        trials = [known - len(window.has_value) for known, _ in window.trials]
        credits = partial(sharing.credit, trials=trials)
        for account, node in self._run.fleet.visit(visit, given=lambda each: (credits(each),)):
            if isinstance(node, ValueError):
                account.refuse(str(node), rows=0)
            if isinstance(node, ValueError) or account.stopped:
                refused.append(account.key)
            elif node is None:
                ended.append(account.key)
            else:
                accounts.append(account)
                nodes.append(node)
        if ended:
            self.warnings.append(
                f"{len(ended):,} series ended over {window.longest_lag:,} steps before the others, "
                f"so `rollup` leaves them out: {listed(ended)}"
            )
        if refused:
            self.warnings.append(f"the totals lack the series that failed: {listed(refused)}")
        return accounts, nodes

    def _pooled(self, window: Window, nodes: list[Node]) -> dict[str, Any] | None:
        """Score each node's trials as they now stand."""
        sums = []
        for node in nodes:
            if scored := totals.score(window, node):
                node.outlook.scores, node.outlook.details["backtest"] = scored
                sums.append(scored[0])
        return read_scores(np.sum(sums, axis=0)) if sums else None
