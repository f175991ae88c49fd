"""The one loop that takes a log's rows and labels through a learner, at first or again."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from driftline.models.trace import InputFault, Trace
from driftline.streams.log.events import ALARMS, CHANGE, INPUT, NO_ALARM, OUTLIER, EventLog, Status
from driftline.streams.predictions.bulk import Arrival, pass_in_bulk
from driftline.streams.predictions.learner import Learner
from driftline.streams.predictions.sharing.expert import as_own
from driftline.tables.row_arrays import RowArrays

# Fewer rows do not repay the copy of the model that a pass in bulk takes, in case of doubt.
FEWEST_IN_BULK = 128

_FAULTS = {
    "frozen": "has frozen",
    "dead": "has died",
    "unit": "has changed its unit",
    "relation": "has left its usual relation to the others",
}
_FATES = {Status.HELD: "held", Status.LEARNED: "confirmed", Status.REFUTED: "refuted"}


@dataclass
class Player:
    """Notes what it sees in `fates` and two counts, which the caller empties.

    A snapshot needs the pending predictions of the rows before it, up to `snapshot_rows`.
    """

    log: EventLog
    learner: Learner
    snapshot_rows: int = 0
    # A change that a late label revealed is reported on the next row to be predicted.
    change_to_report: bool = False
    fates: list[tuple[int, int, str]] = field(default_factory=list)
    changes: int = 0
    input_alarms: int = 0

    def play(
        self,
        start: int,
        stop: int,
        arrivals: list[Arrival],
        *,
        issuing: bool = True,
        judged: Collection[int] = (),
    ) -> None:
        """The rows from `start` up to `stop`, with the labels that arrive among and after them.

        Unless `issuing`, the record of what the model issued stays. The baseline's is renewed, as
        a typo that it had repeated would flatter the model. Rows in `judged` have new labels.
        """
        coming, row, bulk_from = arrivals[::-1], start, start
        while True:
            while coming and coming[-1][0] <= row:
                after, labelled = coming.pop()
                if labelled in judged:
                    self.judge(labelled)
                self.take_label(labelled, after, issuing=issuing, is_own=after > start)
            if row == stop:
                return
            if stop - row >= FEWEST_IN_BULK and row >= bulk_from and self._may_run(issuing):
                end = self._end_of_bulk(coming, stop, judged)
                bulk_from = end + 1
                if end - row >= FEWEST_IN_BULK:
                    own = [each for each in reversed(coming) if each[0] <= end]
                    row = self._run(row, end, own, issuing=issuing)
                    bulk_from = row + 1
                    while coming and coming[-1][0] <= row:
                        coming.pop()
            values = self.learner.predict(self.log, row)
            if issuing:
                self._issue(row, values)
            else:
                baseline, at = self.learner.baseline, row - self.log.first
                self.log.issued.put(at, {"baseline": baseline.value, "baseline_std": baseline.std})
            row += 1

    def judge(self, row: int) -> None:
        """Set the row's label against the row's prediction."""
        log, at = self.log, row - self.log.first
        (label, factor), weight = as_own(log, at), log.facts["weight"].item(at)
        pending = log.pending[row]
        self.learner.by_row.judge({} if pending else log.features.get(at), label, weight, pending)
        self._note_surprise(at)
        log.facts["crps"][at] *= factor

    def _note_surprise(self, at: int) -> int:
        facts = self.log.facts
        facts["tail"][at], facts["crps"][at], is_outlier = self.learner.by_row.surprise()
        facts["alarm"][at] = alarm = OUTLIER if is_outlier else NO_ALARM
        return alarm

    def _issue(self, row: int, values: list[float]) -> None:
        log, baseline = self.log, self.learner.baseline
        at = row - log.first
        blend = self.learner.blended(log, at, values) if self.learner.borrows else None
        if blend is not None and not math.isnan(log.facts["label"].item(at)):
            self.judge(row)
            alarm = log.facts["alarm"].item(at)
        else:
            alarm = self._note_surprise(at)
        if self.change_to_report:
            alarm, self.change_to_report = CHANGE, False
        if (faults := self.learner.by_row.faults()) and (faults := self._of_sensors(faults)):
            self._note_faults(at, faults)
            alarm = log.facts["alarm"][at] = INPUT
        values = [baseline.value, baseline.std, alarm, *(blend or values)]
        log.issued.put_like(at, self.learner.issued_names, values)

    def _of_sensors(self, faults: Iterable[InputFault]) -> list[InputFault]:
        """A lag that is missing, or a calendar flag that stays at 0, is no sensor's fault."""
        return [fault for fault in faults if not self.learner.job.derives(str(fault.feature))]

    def _note_faults(self, at: int, faults: Iterable[InputFault]) -> None:
        described = (f"{fault.feature!r} {_FAULTS[fault.kind]}" for fault in faults)
        self.log.issued.column("fault", is_text=True)[at] = ", ".join(described)
        self.input_alarms += 1

    def take_label(self, row: int, after: int, *, issuing: bool, is_own: bool) -> None:
        """A prompt label `is_own` if it came with its row, whose answer can then show a change."""
        log = self.log
        for decided, status, changed in self.learner.take_label(log, row):
            is_held = status == Status.HELD
            if not is_held and decided >= self.snapshot_rows:
                del log.pending[decided]
            if not issuing:
                continue
            if decided != row or is_held:
                self.fates.append((after, decided, _FATES[status]))
            if changed:
                self._note_change(row, after, is_own=is_own and after == row + 1)

    def _note_change(self, row: int, after: int, *, is_own: bool) -> None:
        log, at = self.log, row - self.log.first
        if is_own and log.facts["alarm"][at] == INPUT:  # which explains it
            return
        self.changes += 1
        if log.facts["given_after"][at] == after:
            log.facts["alarm"][at] = CHANGE
        if is_own and self.learner.job.wait is None:
            log.issued.column("alarm")[at] = CHANGE
        else:
            self.change_to_report = True

    def _may_run(self, issuing: bool) -> bool:
        """A label that waits for the delay is scored at once, which not all models do in bulk."""
        learner = self.learner
        return (
            learner.doubt.held is None
            and not learner.borrows
            and (learner.by_row.takes_late_targets or not (issuing and learner.job.wait))
        )

    def _end_of_bulk(self, coming: list[Arrival], stop: int, judged: Collection[int]) -> int:
        """The row that must go alone: the last, or the one before a label that must."""
        takes_late = self.learner.by_row.takes_late_targets
        for after, row in reversed(coming):
            if row in judged or not (takes_late or after == row + 1):
                return after - 1
        return stop - 1

    def _run(self, start: int, stop: int, arrivals: list[Arrival], *, issuing: bool) -> int:
        log, scores = self.log, issuing and self.learner.job.wait is not None
        passed = pass_in_bulk(self.learner, log, start, stop, arrivals, scores=scores)
        stop = start + len(passed.trace)
        for _, row in passed.arrivals:
            if row >= self.snapshot_rows:
                log.pending.pop(row, None)
        if not issuing:
            log.issued.put_many(slice(start - log.first, stop - log.first), passed.baseline)
        elif stop > start:
            self._issue_many(start, passed.trace, passed.baseline)
            for after, row in passed.changes:
                self._note_change(row, after, is_own=after == row + 1)
                if self.change_to_report and after < stop:
                    alarms, at = log.issued.column("alarm"), after - log.first
                    alarms[at], self.change_to_report = max(CHANGE, alarms[at]), False
        return stop

    def _issue_many(self, start: int, trace: Trace, baseline: RowArrays) -> None:
        log = self.log
        rows = slice(start - log.first, start - log.first + len(trace))
        alarms = np.argmax(trace.alarm[:, None] == np.array(ALARMS), axis=1)
        faults = self._of_sensors(trace.faults)
        for index in {fault.row for fault in trace.faults} - {fault.row for fault in faults}:
            is_outlier = trace.tail[index] < self.learner.job.false_alarm_rate
            alarms[index] = OUTLIER if is_outlier else NO_ALARM
        log.facts["tail"][rows], log.facts["crps"][rows] = trace.tail, trace.crps
        log.facts["alarm"][rows] = alarms
        self.changes += int((alarms == CHANGE).sum())
        if self.change_to_report:
            alarms[0], self.change_to_report = max(CHANGE, alarms[0]), False
        for index, own in groupby(faults, key=lambda fault: fault.row):
            self._note_faults(rows.start + index, own)
        issued = (
            baseline
            | {"alarm": alarms}
            | {name: getattr(trace, name) for name in self.learner.by_row.names}
        )
        if names := self.learner.job.quantile_names:
            issued |= zip(names, trace.quantiles.T, strict=True)
        log.issued.put_many(rows, issued)
