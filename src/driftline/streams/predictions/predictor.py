"""One series: each row is predicted as it comes, and learned whenever its label does.

`Stream`, the table commands and the river adapter all give their rows and labels to this.
"""

import math
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

import numpy as np

from driftline.models.base import OnlineRegressor
from driftline.numerics.arrays import Floats
from driftline.streams.job import Answer, SeriesRows
from driftline.streams.log.events import CHANGE, INPUT, Status
from driftline.streams.predictions.delay_line import DelayLine
from driftline.streams.predictions.history import History
from driftline.streams.predictions.outcomes import Outcomes, alarm_names
from driftline.streams.predictions.playing import Player
from driftline.streams.predictions.sharing.expert import note_offers
from driftline.streams.predictions.timeline import Timeline
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays


class Predictor:
    """Rows are known by their ordinals. Those from `history.floor` on can be labelled."""

    def __init__(self, player: Player, history: History, timeline: Timeline) -> None:
        self.job, self.log = player.learner.job, player.log
        self.player, self.history, self.timeline = player, history, timeline
        self.outcomes = Outcomes(self.log, self.job)
        self._learned, self._expired = self.model.rows_learned, history.floor
        self._delay = DelayLine(self.log, self.job.wait)

    @property
    def model(self) -> OnlineRegressor:
        return self.player.learner.model

    def rows_with(self, *statuses: Status) -> list[int]:
        is_so = np.isin(self.log.column("status"), statuses)
        return (self.log.first + np.flatnonzero(is_so)).tolist()

    def row_named(self, name: str, *, by_number: bool = True) -> int | None:
        """The ordinal of a row within the window. One that has no id goes by its number."""
        log, row = self.log, self.log.rows_by_id.get(name)
        if row is None and by_number and name.isascii() and name.isdigit() and len(name) < 19:
            for at in np.flatnonzero(log.column("number") == int(name)).tolist():
                if log.ids[at] is None and log.facts["status"][at] != Status.FORGOTTEN:
                    row = log.first + at
        return None if row is None or row < self.history.floor else row

    def is_open(self, row: int) -> bool:
        status = self.log.facts["status"]
        return row >= self.history.floor and status[row - self.log.first] == Status.OPEN

    def rows_up_to(self, fact: str, last: int) -> int:
        """The rows that there were when "instant" or "number" had last been at most `last`."""
        early = np.flatnonzero(self.log.column(fact) <= last)
        return self.log.first + int(early[-1]) + 1 if len(early) else 0

    def add_rows(self, rows: SeriesRows) -> RowArrays:
        """Predict rows, which may bring their labels. Gives the job's outputs and the baseline."""
        parts, log, spacing = [], self.log, self.history.spacing
        lengths: list[int] = []
        while (done := sum(lengths)) < len(rows):
            self._keep_up()
            part = rows[done : done + spacing - log.end % spacing]
            positions, derived = self.timeline.place(
                self.job, part.instants, part.offsets, is_calendar=part.is_calendar
            )
            at = log.extend([None] * len(part) if part.ids is None else part.ids.tolist())
            numbers = np.arange(log.end - len(part), log.end) + 1
            facts: RowArrays = {"instant": part.instants, "tie": part.ties, "offset": part.offsets}
            facts |= {"number": numbers if part.numbers is None else part.numbers}
            facts |= {"position": positions, "label": part.targets, "offered": part.targets}
            if part.joined is not None:
                (joined,) = part.joined.T
                labels = np.where(np.isnan(joined), part.targets, joined)
                facts |= {"joined": joined, "label": labels}
            if self.job.weight in part.features:
                facts["weight"] = np.nan_to_num(part.features[self.job.weight], nan=1.0)
            for name, values in facts.items():
                log.facts[name][at] = values
            features = {self.feature_name(name, values.dtype == object): values
                        for name, values in part.features.items()
                        if name != self.job.weight}  # fmt: skip
            log.features.reserve([k for k, v in features.items() if v.dtype != object])
            log.features.put_many(at, features | derived)
            self._borrow_features(at, features)
            note_offers(log, at, part.offers)
            self._answer(log.end - len(part))
            parts.append(self.answers(at))
            lengths.append(len(part))
        return row_arrays.join(parts, lengths)

    def add_row(
        self,
        features: dict[Any, Any],
        facts: dict[str, Any],
        name: str | None,
        *,
        is_calendar: bool,
        offer: Floats | None = None,
    ) -> int:
        """`add_rows` for one row of floats and text, with the log's `facts`. Gives its ordinal."""
        self._keep_up()
        log = self.log
        position, derived = self.timeline.place_one(
            self.job, facts["instant"], facts["offset"], is_calendar=is_calendar
        )
        at, columns = log.append(name), log.facts
        columns["position"][at] = position
        for fact, value in facts.items():
            columns[fact][at] = value
        features = features | derived if derived or self.job.weight else features
        if self.job.weight in features:
            columns["weight"][at] = features.pop(self.job.weight)
        log.features.put(at, features)
        if offer is not None:
            note_offers(log, slice(at, at + 1), offer[None])
        row, given = log.end - 1, []
        if not math.isnan(facts.get("label", math.nan)):
            columns["given_after"][at], columns["status"][at] = log.end, int(Status.WAITING)
            given.append(row)
        self._play(row, given)
        return row

    def feature_name(self, name: Any, is_text: bool) -> Any:
        """Numbers that a later run declares to be categories are a new feature to the model."""
        return f"{name} (category)" if is_text and name in self.model._columns.numeric else name

    def answers(self, at: Any) -> RowArrays:
        """What was issued for the rows at these indices of the log."""
        columns = {name: values.copy() for name, values in self.log.issued.take(at).items()}
        columns |= {"actual": self.log.facts["label"][at].copy()}
        columns |= {"tail": self.log.facts["tail"][at].copy()}
        columns["alarm"] = alarm_names(columns["alarm"])
        columns["missing"] = columns["missing"].astype(np.int64)
        if self.job.has_classes:
            columns["log_loss"] = self.log.facts["crps"][at].copy()
        columns = self.job.readable(columns)
        names = (*self.job.outputs, "baseline", "fault", "log_loss")
        return {k: columns[k] for k in names if k in columns}

    def label(self, labels: Iterable[tuple[int, float]], *, accepted: bool = False) -> None:
        """Give, correct or, with NaN, retract the labels of rows, in this order.

        Corrections that follow one another share one replay. `accepted` puts them beyond doubt.
        """
        revised: dict[int, float] = {}
        for row, value in labels:
            at = row - self.log.first
            old = revised.get(row, self.log.facts["label"].item(at))
            if math.isnan(old) and not math.isnan(value):
                if revised:
                    self._revise(revised, accepted)
                    revised = {}
                self._give(row, value)
            elif old != value and not math.isnan(old):
                revised[row] = value
            elif accepted and not math.isnan(old):
                revised[row] = old
        if revised:
            self._revise(revised, accepted)

    def rewind(self, rows: int, *, is_calendar: bool) -> None:
        """Keep the first `rows`, and the labels that came before the next."""
        log = self.log
        self._collect()
        is_later = log.column("given_after") > rows
        is_dropped = np.arange(log.first, log.end) >= rows
        self.outcomes.amend(np.flatnonzero(is_later), -1)
        alarms = log.issued.column("alarm")[: len(log)][is_dropped]
        self.outcomes.amend_counts(
            changes=-(alarms == CHANGE).sum(), input_alarms=-(alarms == INPUT).sum()
        )
        log.erase_labels(np.flatnonzero(is_later))
        self._delay.take_back(rows)
        self.timeline = self.history.rewind(rows)
        later = slice(self.history.snapshots[-1].rows - log.first, len(log))
        if later.start < later.stop:
            places = (log.facts[name][later] for name in ("instant", "offset"))
            self.timeline.place(self.job, *places, is_calendar=is_calendar)
        self.player.change_to_report = False
        self._delay = DelayLine(self.log, self.job.wait)
        self._amend_learned()

    def drop_last_row(self, *, is_calendar: bool) -> None:
        """Unlike a rewind, this keeps the labels that earlier rows have had since."""
        log = self.log
        indices = np.flatnonzero(log.column("given_after")[:-1] == log.end)
        indices = indices[np.argsort(log.facts["order"][indices])]
        labels = zip(
            (log.first + indices).tolist(), log.facts["label"][indices].tolist(), strict=True
        )
        self.rewind(log.end - 1, is_calendar=is_calendar)
        self.label(labels)

    def report(self, columns: RowArrays | None = None) -> Answer:
        """All that has happened since the last report."""
        self._collect()
        status = self.log.column("status")[self.history.floor - self.log.first :]
        doubted = int(((status == Status.HELD) | (status == Status.REFUTED)).sum())
        return self.outcomes.drain(columns or {})._replace(doubted=doubted)

    def _borrow_features(self, at: slice, features: RowArrays) -> None:
        """A line with only a label, a little after a row of the same step, describes that row."""
        log = self.log
        is_bare = ~np.isnan(log.facts["label"][at]) & bool(features)
        for values in features.values():
            if not (is_bare := is_bare & row_arrays.is_missing(values)).any():
                return
        for index in (at.start + np.flatnonzero(is_bare)).tolist():
            if index and log.facts["position"][index] == log.facts["position"][index - 1]:
                log.features.put(index, log.features.get(index - 1))

    def _answer(self, start: int) -> None:
        log = self.log
        at = start - log.first + np.flatnonzero(~np.isnan(log.column("label")[start - log.first :]))
        log.facts["given_after"][at], log.facts["status"][at] = log.first + at + 1, Status.WAITING
        self._play(start, (log.first + at).tolist())

    def _play(self, start: int, given: list[int]) -> None:
        """The rows from `start` on, of which those in `given` have brought their labels."""
        player = self.player
        player.play(start, self.log.end, self._delay.release(start, given))
        if given or player.fates:
            news = [(row + 1, row, "label") for row in given]
            self.outcomes.events += sorted(news + player.fates, key=itemgetter(0))
            player.fates = []

    def _give(self, row: int, value: float) -> None:
        log, player, at = self.log, self.player, row - self.log.first
        log.facts["label"][at], log.facts["given_after"][at] = value, log.end
        player.judge(row)
        self.outcomes.events.append((log.end, row, "label"))
        if self._delay.holds_back(row):
            log.facts["status"][at] = Status.WAITING
            return
        log.arrive(row, log.end)
        player.take_label(row, log.end, issuing=True, is_own=False)
        if player.fates:
            self.outcomes.events += player.fates
            player.fates = []

    def _revise(self, revised: dict[int, float], accepted: bool) -> None:
        log = self.log
        self._collect()
        indices, values = np.array(list(revised)) - log.first, np.array(list(revised.values()))
        is_kept, orders = ~np.isnan(values), log.facts["order"][indices]
        names = np.where(is_kept, "accepted" if accepted else "corrected", "retracted").tolist()
        first = int(indices.min())  # A replay renews the baseline of the rows from there on.
        self.outcomes.amend(self._labelled_from(first), -1)
        log.facts["label"][indices], log.facts["accepted"][indices] = values, accepted
        offers = {name: log.facts[name][indices] for name in ("offered", "joined")}
        log.erase_labels(indices[~is_kept])
        for name, offered in offers.items():  # or the next export would give them again
            log.facts[name][indices] = offered
        for row in (log.first + indices[is_kept & (orders < 0)]).tolist():
            self.player.judge(row)
        if (orders >= 0).any():
            self.history.replay(int(orders[orders >= 0].min()), revised)
        self._delay = DelayLine(self.log, self.job.wait)
        self.outcomes.amend(self._labelled_from(first), 1)
        self._amend_learned()
        self.outcomes.counts.update(name for name in names if name != "accepted")
        self.outcomes.events += [(log.end, *pair) for pair in zip(revised, names, strict=True)]
        self.outcomes.collect()

    def _labelled_from(self, at: int) -> np.ndarray:
        return at + np.flatnonzero(~np.isnan(self.log.column("label")[at:]))

    def _amend_learned(self) -> None:
        self.outcomes.amend_counts(learned=self.model.rows_learned - self._learned)
        self._learned = self.model.rows_learned

    def _keep_up(self) -> None:
        if self.log.end % self.history.spacing == 0:
            self._collect()
            self.history.keep_up(self.timeline)

    def _collect(self) -> None:
        log, counts, floor = self.log, self.outcomes.counts, self.history.floor
        self.outcomes.collect()
        counts["learned"] += self.model.rows_learned - self._learned
        counts["changes"] += self.player.changes
        counts["input_alarms"] += self.player.input_alarms
        self.player.input_alarms = 0
        if self.history.window and floor > self._expired:
            status = log.facts["status"][self._expired - log.first : floor - log.first]
            counts["expired"] += int((status == Status.OPEN).sum())
        self._learned, self._expired, self.player.changes = self.model.rows_learned, floor, 0
