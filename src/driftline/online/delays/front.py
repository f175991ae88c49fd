"""The default model's engine, behind its memory of past features.

A lag that is asked for, or found, is one more column of the engine, which knows nothing of lags.
"""

from typing import Any

import numpy as np

from driftline.features.batch import Batch
from driftline.numerics import report
from driftline.numerics.dispatch import FixedTypes
from driftline.online.counts.engine import CountEngine
from driftline.online.delays import fitting, passes, response, ring, search
from driftline.online.delays.passes import Lookback
from driftline.online.engine import PENDING_WIDTH, Engine, as_pending, pending_of

MOST_FOUND = 8
_look_back, _weigh_errors = FixedTypes(passes.look_back), FixedTypes(passes.weigh_errors)
_PART = 256  # rows whose columns and notes are held at once


class Front:
    """Without `searches`, it finds no lags of its own and fits no response, as for counts."""

    def __init__(
        self, engine: Engine | CountEngine, given_lags: tuple[int, ...], *, searches: bool
    ) -> None:
        self.engine, self.given_lags, self.searches = engine, given_lags, searches
        self._is_used = searches or bool(given_lags)
        self._has_offered = False
        self.start(0, max(given_lags, default=0) + ring.FIRST_DEPTH, 0)

    def start(self, features: int, depth: int, window: int) -> None:
        """Forget the past features, and which lags the engine's columns hold."""
        schedule, held = np.zeros(1, passes.SCHEDULE), features * self._is_used
        schedule["searches"] = self.searches
        past, fitted = ring.new_ring(held, depth), response.new_response(held, window)
        self.search = search.new_search(features * self.searches, depth)
        sources = self._sources_of(0, features)
        self.hold(Lookback(schedule, sources, past, fitted, np.zeros(held)))

    def hold(self, lookback: Lookback) -> None:
        self.lookback = lookback
        self._has_lags = bool(lookback.sources[:, 1].any())
        self._has_offered |= len(lookback.response.steps) > 0
        self._row_by_row: tuple[Any, ...] = (None,)

    @property
    def features(self) -> int:
        return int(np.count_nonzero(self.lookback.sources[:, 1] == 0))

    @property
    def found(self) -> np.ndarray:
        """Whether each of the engine's columns is a lag that was found."""
        return np.isin(self.lookback.sources[:, 1], (0, *self.given_lags), invert=True)

    def column_names(self, names: list[str]) -> list[str]:
        sources = self.lookback.sources.tolist()
        return [f"{names[at]} at lag {lag}" if lag else names[at] for at, lag in sources]

    def widen(self, features: int) -> None:
        old, old_search, known = self.lookback, self.search, self.features
        self.start(features, len(old.ring.values), len(old.response.steps))
        new = self.lookback
        targets: list[np.ndarray] = [new.schedule, *new.ring, *new.response, *self.search]
        sources: list[np.ndarray] = [old.schedule, *old.ring, *old.response, *old_search]
        for target, source in zip(targets, sources, strict=True):
            target[tuple(map(slice, source.shape))] = source
        self._use(np.vstack([old.sources, self._sources_of(known, features)]))

    def run(self, action: int, batch: Batch) -> None:
        """Do `action` to each row, as `Engine.run` does."""
        looks = self._has_lags or self._has_offered
        if not (looks or (self._is_used and action & report.LEARN)):
            self.engine.run(action, batch)
        elif len(batch.rows) == 1:
            self._run_row(action, batch)
        else:
            start = 0
            while start < len(batch.rows):
                rows = slice(start, start + _PART)
                start += self._run_part(action, batch.part(batch.features[rows], rows))

    def look(self, batch: Batch) -> Batch:
        """The rows as the engine would be asked to predict them."""
        if not self._is_used:
            return batch._replace(features=batch.features.copy())
        wide, arguments = self._prepare(batch)
        _look_back(self.lookback, report.PREDICT, *arguments)
        return wide

    def _sources_of(self, first: int, stop: int) -> np.ndarray:
        pairs = [(at, lag) for at in range(first, stop) for lag in (0, *self.given_lags)]
        return np.array(pairs, np.int64).reshape(-1, 2)

    def _use(self, sources: np.ndarray) -> None:
        if len(sources) > len(self.engine.experts.scalers):
            self.engine.widen(len(sources))
        self.hold(self.lookback._replace(sources=sources))

    def _prepare(self, batch: Batch) -> tuple[Batch, tuple[Any, ...]]:
        """The engine's batch, and the arguments that fill it."""
        rows, own = len(batch.rows), self.lookback
        wide = batch._replace(features=np.empty((rows, len(own.sources))))
        if self._has_offered and len(batch.pending_rows) < rows and not len(batch.script):
            wide = wide._replace(pending_rows=np.zeros((rows, PENDING_WIDTH)))
        notes = np.empty((rows, passes.FIRST_STANDARD + len(own.cleaned)))
        clock, issued = self.engine.experts.history.clock, wide.pending_rows
        offers = as_pending(issued if self.searches else np.zeros(PENDING_WIDTH))
        given = batch.script, clock, batch.features, batch.rows
        return wide, (*given, issued, offers, wide.features, notes)

    def _run_part(self, action: int, batch: Batch) -> int:
        wide, arguments = self._prepare(batch)
        count = _look_back(self.lookback, action, *arguments)
        wide = wide.part(wide.features[:count], slice(count))
        self.engine.run(action, wide)
        if self.searches and action & report.LEARN:
            pending, notes = pending_of(wide), arguments[-1]
            _weigh_errors(self.search, action, wide.script, wide.rows, pending, wide.report, notes)
        self._do_what_is_due()
        return count

    def _run_row(self, action: int, batch: Batch) -> None:
        """As `_run_part`. The same batch comes again and again, so it is prepared only once."""
        if batch is not self._row_by_row[0]:
            wide, before = self._prepare(batch)
            after = wide.script, wide.rows, before[-3], wide.report, before[-1]
            look_back = _look_back.select((self.lookback, action, *before))
            weigh = self.searches and _weigh_errors.select((self.search, action, *after))
            self._row_by_row = batch, wide, look_back, before, weigh, after
        _, wide, look_back, before, weigh, after = self._row_by_row
        look_back(self.lookback, action, *before)
        self.engine.run(action, wide if self._has_lags else batch)
        if action & report.LEARN:
            if weigh:
                weigh(self.search, action, *after)
            self._do_what_is_due()

    def _do_what_is_due(self) -> None:
        own = self.lookback
        _, due, _ = own.schedule.item()
        if not due:
            return
        own.schedule["due"] = 0
        if due & passes.REFIT:
            fitting.refit(own.response, own.ring.scalers)
        if due & (passes.WAKE | passes.SLEEP):
            window = response.WINDOW if due & passes.WAKE else 0
            self.hold(own._replace(response=response.new_response(self.features, window)))
        if due & passes.DEEPEN:
            self._deepen(int(own.ring.clock["wanted_depth"][0]))
        if due & passes.REVIEW and (best := search.review(self.search)):
            self._take_up(*best)
            search.start_again(self.search)

    def _deepen(self, depth: int) -> None:
        past = self.lookback.ring
        newest = past.clock["newest"][0]
        self.search = self.search._replace(news=ring.deepened(self.search.news, newest, depth, 0.0))
        past = past._replace(values=ring.deepened(past.values, newest, depth, np.nan))
        self.hold(self.lookback._replace(ring=past))

    def _take_up(self, feature: int, lag: int) -> None:
        """When there is no more room, a dead time that has moved takes its nearest lag along."""
        sources = self.lookback.sources
        own = np.flatnonzero(self.found & (sources[:, 0] == feature))
        if [feature, lag] in sources.tolist():
            return
        if np.count_nonzero(self.found) < MOST_FOUND:
            self._use(np.vstack([sources, (feature, lag)]))
        elif len(own):
            sources[own[np.abs(sources[own, 1] - lag).argmin()], 1] = lag
