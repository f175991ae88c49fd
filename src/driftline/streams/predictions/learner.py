"""All that a series has learned from its log. A snapshot is a copy of this, and of the clock."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from driftline.features.batch import MAX_ELAPSED
from driftline.features.lags import lag_name
from driftline.models import persist
from driftline.models.base import OnlineRegressor
from driftline.models.row_by_row import RowByRow
from driftline.models.trace import Trace
from driftline.state.checked import Saved
from driftline.state.shapes import FARTHEST, conform, fields_of, optional, whole
from driftline.streams.log.doubt import Doubt, confirms, has_unusual_features
from driftline.streams.log.events import EventLog, Status
from driftline.streams.predictions.class_rows import ClassRows
from driftline.streams.predictions.settings import PredictSettings
from driftline.streams.scores import LastValue
from driftline.tables.row_arrays import RowArrays

Tree = dict[str, Any]


class Learner:
    """The model has moved on by the first `passed` rows. The newest waits for a prompt label.

    `lagged` has the believed label of each recent step, by its position.
    """

    def __init__(self, job: PredictSettings, model: OnlineRegressor) -> None:
        self.job, self.model = job, model
        self.by_row = (
            ClassRows(model, job.level, job.classes)
            if job.has_classes
            else RowByRow(model, job.level, job.quantiles)
        )
        self.baseline, self.doubt = LastValue(), Doubt()
        self.lagged: dict[int, float] = {}
        self.passed, self.position = 0, -1
        self._lags = {lag_name(job.target, lag): lag for lag in job.lags}

    def predict(self, log: EventLog, row: int) -> list[float]:
        """The values of `RowByRow.names`, from the labels that have arrived."""
        self._pass_until(log, row)
        at, facts = row - log.first, log.facts
        position = facts["position"].item(at)
        for name, lag in self._lags.items():
            log.features.column(name)[at] = self.lagged.get(position - lag, math.nan)
        values, log.pending[row] = self.by_row.predict(
            log.features.get(at),
            facts["label"].item(at),
            float(min(position - self.position, MAX_ELAPSED)),
            facts["weight"].item(at),
        )
        facts["expected"][at], facts["spread"][at] = values[:2]
        facts["last_value"][at] = self.baseline.value
        return values

    def take_label(self, log: EventLog, row: int) -> list[tuple[int, Status, bool]]:
        """Learn or hold the row's label, after it has decided the fate of one that was held.

        Gives each of those rows, its new status, and whether it revealed a change.
        """
        at, facts, doubt = row - log.first, log.facts, self.doubt
        label, expected = facts["label"].item(at), facts["expected"].item(at)
        self.baseline.learn(label, facts["position"].item(at), facts["last_value"].item(at))
        fates = []
        if (held := doubt.held) is not None:
            doubt.held = None
            then = (facts[name].item(held - log.first) for name in ("label", "expected"))
            if confirms(next(then), next(then), label, expected):
                fates.append(self._learn(log, held))
            else:
                doubt.refute()
                fates.append((held, Status.REFUTED, False))
        if self._doubts(log, row, label - expected, facts["spread"].item(at)):
            doubt.held = row
            fates.append((row, Status.HELD, False))
        else:
            fates.append(self._learn(log, row))
        for decided, status, _ in fates:
            facts["status"][decided - log.first] = status
        return fates

    def run(self, log: EventLog, start: int, stop: int) -> tuple[Trace, RowArrays]:
        """Predict and learn rows in one pass, each with its prompt label, while none is held.

        It ends before the first label that is to be held, so the trace may be shorter.
        """
        self._pass_until(log, start)
        rows, facts = slice(start - log.first, stop - log.first), log.facts
        is_prompt = facts["after"][rows] == np.arange(start, stop) + 1
        labels, positions = (
            np.where(is_prompt, facts["label"][rows], np.nan),
            facts["position"][rows],
        )
        steps = zip(positions[is_prompt].tolist(), labels[is_prompt].tolist(), strict=True)
        lagged = self.lagged | dict(steps) if self._lags else {}
        for name, lag in self._lags.items():
            values = [lagged.get(step, math.nan) for step in (positions - lag).tolist()]
            log.features.column(name)[rows] = values
        may_doubt = is_prompt.any() and not self.job.has_classes
        before = persist.to_tree(self.model) if may_doubt else {}
        trace, pending = self.by_row.run(
            log.features.take(rows),
            labels,
            elapsed=np.diff(positions, prepend=self.position).clip(max=MAX_ELAPSED),
            weight=facts["weight"][rows],
        )
        if may_doubt and (doubted := self._first_doubted(log, start, trace)) is not None:
            self.model.__setstate__(before)
            return self.run(log, start, doubted)
        baseline = self.baseline.run(labels, positions)
        facts["expected"][rows], facts["spread"][rows] = (
            getattr(trace, name) for name in self.by_row.names[:2]
        )
        facts["last_value"][rows] = baseline["baseline"]
        facts["status"][rows][is_prompt] = Status.LEARNED
        for index in np.flatnonzero(~is_prompt).tolist():
            log.pending[start + index] = pending[index].tobytes()
        self.lagged, self.passed = lagged, stop
        self.position = int(positions.max(initial=self.position))
        return trace, baseline

    def _first_doubted(self, log: EventLog, start: int, trace: Trace) -> int | None:
        """If there is none, the trace's labels are all believed."""
        before = asdict(self.doubt)
        indices = np.flatnonzero(~np.isnan(trace.actual))
        errors, spreads = (trace.actual - trace.mean)[indices].tolist(), trace.std[indices].tolist()
        for index, error, spread in zip(indices.tolist(), errors, spreads, strict=True):
            if self._doubts(log, start + index, error, spread):
                self.doubt = Doubt(**before)
                return start + index
            self.doubt.believe(error)
        return None

    def _doubts(self, log: EventLog, row: int, error: float, spread: float) -> bool:
        if self.job.has_classes or not self.doubt.is_surprising(error, spread):
            return False
        # Beyond a bound the spread is that of the censored law, and so says too little.
        label, (lowest, highest) = log.facts["label"].item(row - log.first), self.job.bounds
        return (
            (lowest <= label <= highest or self.doubt.is_surprising(error / 2, spread))
            and not log.facts["accepted"][row - log.first]
            and not has_unusual_features(log, row)
        )

    def _learn(self, log: EventLog, row: int) -> tuple[int, Status, bool]:
        at, facts = row - log.first, log.facts
        label = facts["label"].item(at)
        if not self.job.has_classes:
            self.doubt.believe(label - facts["expected"].item(at))
        if self._lags:
            self.lagged[facts["position"].item(at)] = label
        if row >= self.passed:
            self._pass_until(log, row)
            return row, Status.LEARNED, self._pass(log, label)
        self._pass_until(log, facts["after"].item(at))
        features, weight = log.features.get(at), facts["weight"].item(at)
        return row, Status.LEARNED, self.by_row.settle(features, label, weight, log.pending[row])

    def _pass_until(self, log: EventLog, row: int) -> None:
        while self.passed < row:
            self._pass(log, math.nan)

    def _pass(self, log: EventLog, label: float) -> bool:
        at = self.passed - log.first
        position, weight = log.facts["position"].item(at), log.facts["weight"].item(at)
        elapsed = float(min(position - self.position, MAX_ELAPSED))
        self.passed, self.position = self.passed + 1, position
        return self.by_row.pass_row(log.features.get(at), label, elapsed, weight)

    def forget_old_lags(self) -> None:
        oldest = self.position - max(self.job.lags, default=0)
        self.lagged = {step: label for step, label in self.lagged.items() if step >= oldest}

    def to_tree(self) -> Tree:
        self.forget_old_lags()
        return {
            "model": persist.to_tree(self.model),
            "baseline": asdict(self.baseline),
            "doubt": asdict(self.doubt),
            "lag_positions": np.array(list(self.lagged), np.int64),
            "lag_values": np.array(list(self.lagged.values()), np.float64),
            "passed": self.passed,
            "position": self.position,
        }

    @classmethod
    def read(cls, job: PredictSettings, saved: Saved) -> "Learner":
        """The model takes the job's bounds and alarm rate, which may change between runs."""
        models = ["Classifier"] if job.has_classes else ["Regressor", "BootstrapRegressor"]
        saved["model"]["class"].text(models)
        saved["model"]["options"].entries()
        tree = saved["model"].value
        learner = cls(job, persist.from_tree(tree | {"options": tree["options"] | job.limits}))
        conform(saved["baseline"], fields_of(LastValue, squares=_check_sum, weight=_check_sum))
        conform(saved["doubt"], fields_of(Doubt, held=optional(whole())))
        learner.baseline = LastValue(**saved["baseline"].value)
        learner.doubt = Doubt(**saved["doubt"].value)
        positions = saved["lag_positions"].array(np.int64, None).tolist()
        values = saved["lag_values"].array(np.float64, len(positions), within=(-1e100, 1e100))
        learner.lagged = dict(zip(positions, values.tolist(), strict=True))
        learner.passed = saved["passed"].integer()
        learner.position = saved["position"].integer(-1, FARTHEST)
        return learner


def _check_sum(saved: Saved) -> None:
    saved.require(not saved.number() < 0, "is negative")
