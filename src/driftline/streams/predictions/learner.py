"""All that a series has learned from its log. A snapshot is a copy of this, and of the clock."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from driftline.features.batch import MAX_ELAPSED
from driftline.features.lags import lag_name
from driftline.models import persist
from driftline.models.base import OnlineRegressor
from driftline.models.row_by_row import Features, RowByRow
from driftline.numerics.arrays import Integers
from driftline.state.checked import Saved
from driftline.state.shapes import FARTHEST, conform, fields_of, optional, whole
from driftline.streams.log.doubt import Doubt, confirms, has_unusual_features
from driftline.streams.log.events import EventLog, Status
from driftline.streams.predictions.class_rows import ClassRows
from driftline.streams.predictions.settings import PredictSettings
from driftline.streams.predictions.sharing.expert import YOUTH, FleetExpert
from driftline.streams.scores import LastValue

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
        self.issued_names = (
            "baseline",
            "baseline_std",
            "alarm",
            *self.by_row.names,
            *job.quantile_names,
        )
        self.baseline, self.doubt = LastValue(), Doubt()
        self.fleet = FleetExpert()
        self.lagged: dict[int, float] = {}
        self.passed, self.position = 0, -1
        self.lags = {lag_name(job.target, lag): lag for lag in job.lags}
        self._widths = -1, -1
        self._order: Integers | None = None

    def features(self, log: EventLog, at: int) -> Features:
        """As an array while the log and the model have the same columns, all of them numbers."""
        own, known = log.features, self.model._columns
        if self._widths != (len(own.numeric), known.width):
            self._widths, self._order = (len(own.numeric), known.width), None
            if not known.levels and own.numeric.keys() == known.numeric.keys():
                self._order = np.empty(known.width, np.int64)
                self._order[list(known.numeric.values())] = [own.numeric[k] for k in known.numeric]
        return own.get(at) if own.texts or self._order is None else own.matrix[at][self._order]

    @property
    def borrows(self) -> bool:
        return self.job.share and self.model.rows_learned < YOUTH

    def predict(self, log: EventLog, row: int) -> list[float]:
        """The values of `RowByRow.names` and the quantiles, from the labels that have arrived."""
        self.pass_until(log, row)
        at, facts = row - log.first, log.facts
        position = facts["position"].item(at)
        for name, lag in self.lags.items():
            log.features.column(name)[at] = self.lagged.get(position - lag, math.nan)
        values, log.pending[row] = self.by_row.predict(
            self.features(log, at),
            facts["label"].item(at),
            float(min(position - self.position, MAX_ELAPSED)),
            facts["weight"].item(at),
        )
        facts["expected"][at], facts["spread"][at] = values[0], values[1]
        facts["last_value"][at] = self.baseline.value
        if self.borrows:
            self.fleet.predict(log, at)
        return values

    def blended(self, log: EventLog, at: int, values: list[float]) -> list[float] | None:
        """What is issued for the model's own `values`, if the fleet has a say."""
        return self.fleet.blended(log, at, values, self.model.rows_learned, self.job)

    def take_label(self, log: EventLog, row: int) -> list[tuple[int, Status, bool]]:
        """Learn or hold the row's label, after it has decided the fate of one that was held.

        Gives each of those rows, its new status, and whether it revealed a change.
        """
        at, facts, doubt = row - log.first, log.facts, self.doubt
        label, expected = facts["label"].item(at), facts["expected"].item(at)
        self.baseline.learn(label, facts["position"].item(at), facts["last_value"].item(at))
        fates, spread = [], facts["spread"].item(at)
        if (held := doubt.held) is not None:
            doubt.held = None
            then, expected_then = (
                facts[name].item(held - log.first) for name in ("label", "expected")
            )
            if confirms(then, expected_then, label, expected):
                fates.append(self._learn(log, held))
                # This row's spread was issued before that error was believed.
                spread = max(spread, abs(then - expected_then))
            else:
                doubt.refute()
                fates.append((held, Status.REFUTED, False))
        if self.doubts(log, row, label - expected, spread):
            doubt.held = row
            fates.append((row, Status.HELD, False))
        else:
            fates.append(self._learn(log, row))
        for decided, status, _ in fates:
            facts["status"][decided - log.first] = int(status)  # NumPy is slow to read an enum.
        return fates

    def doubts(self, log: EventLog, row: int, error: float, spread: float) -> bool:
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
        if self.borrows:
            self.fleet.learn(log, at)
        if self.lags:
            self.lagged[facts["position"].item(at)] = label
        if row >= self.passed:
            self.pass_until(log, row)
            return row, Status.LEARNED, self._pass(log, label)
        self.pass_until(log, facts["after"].item(at))
        features, weight = self.features(log, at), facts["weight"].item(at)
        return row, Status.LEARNED, self.by_row.settle(features, label, weight, log.pending[row])

    def pass_until(self, log: EventLog, row: int) -> None:
        while self.passed < row:
            self._pass(log, math.nan)

    def _pass(self, log: EventLog, label: float) -> bool:
        at = self.passed - log.first
        position, weight = log.facts["position"].item(at), log.facts["weight"].item(at)
        elapsed = float(min(position - self.position, MAX_ELAPSED))
        self.passed, self.position = self.passed + 1, position
        if (changed := self.by_row.pass_again(label, elapsed, weight)) is not None:
            return changed
        return self.by_row.pass_row(self.features(log, at), label, elapsed, weight)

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
        } | ({"fleet": asdict(self.fleet)} if self.borrows else {})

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
        if fleet := saved.get("fleet"):
            learner.fleet = FleetExpert.read(fleet)
        learner.passed = saved["passed"].integer()
        learner.position = saved["position"].integer(-1, FARTHEST)
        return learner


def _check_sum(saved: Saved) -> None:
    saved.require(not saved.number() < 0, "is negative")
