"""One series of `driftline predict`: a row is predicted, then learned once its target is known."""

from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from driftline.models import late, persist
from driftline.models.base import OnlineRegressor
from driftline.models.bootstrap import BootstrapRegressor
from driftline.models.regressor import Regressor
from driftline.models.trace import TRACE_COLUMNS, Trace
from driftline.numerics.arrays import Floats, Integers
from driftline.state.checked import Saved
from driftline.streams.job import Answer, SeriesRows
from driftline.streams.predictions.settings import PredictSettings
from driftline.streams.predictions.timeline import Timeline
from driftline.streams.row_buffer import RowBuffer
from driftline.streams.scores import LastValue, counts, score_terms
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays

BACK_FILL_ROWS = 10_000
MAX_WAITING_ROWS = 1_000_000
# Rows without a target teach nothing, so under a delay they pass in groups, and the rows
# between two lab results are predicted in bulk.
_UNLABELLED_GROUP = 64
_KEPT_OF_A_PREDICTION = ("ticket", "mean", "lower", "upper", "baseline", "baseline_std")


@dataclass
class Predictor:
    """`waiting` rows are ahead of the model's clock; `unlabelled` ones passed without a target."""

    job: PredictSettings
    model: OnlineRegressor
    timeline: Timeline
    resumable: bool
    baseline: LastValue = field(default_factory=LastValue)
    waiting: RowBuffer = field(default_factory=RowBuffer.none)
    unlabelled: RowBuffer = field(default_factory=RowBuffer.none)
    model_position: int = -1
    # A change that a late target revealed is reported on the next row to be predicted.
    change_to_report: bool = False

    @classmethod
    def start(cls, job: PredictSettings, *, resumable: bool) -> "Predictor":
        shared: dict[str, Any] = {
            name: getattr(job, name) for name in ("bounds", "false_alarm_rate", "seed")
        }
        model = (
            BootstrapRegressor(**shared)
            if job.method == "bootstrap"
            else Regressor(effort=job.effort, **shared)
        )
        return cls(job, model, Timeline.start(job), resumable)

    def advance(self, seen: SeriesRows, new: SeriesRows) -> Answer:
        terms = self._fill_in(seen) if len(seen) else [counts()]
        if not len(new):
            return Answer({}, np.vstack(terms))
        predict = self._predict_at_once if self.job.wait is None else self._predict_ahead
        predicted, learned = predict(self.timeline.lay_out(self.job, new))
        outliers, changes = ((predicted["alarm"] == name).sum() for name in ("outlier", "change"))
        terms.append(score_terms(new.targets, predicted, self.job.level))
        terms.append(counts(learned=learned, outliers=outliers, changes=changes))
        answers = {name: predicted[name] for name in (*self.job.outputs, "baseline")}
        return Answer(answers, np.vstack(terms))

    def open_since(self) -> int | None:
        oldest = self.unlabelled.first_unlabelled()
        return self.waiting.first_unlabelled() if oldest is None else oldest

    def future_since(self) -> None:
        return None

    def _predict_at_once(self, rows: RowBuffer) -> tuple[RowArrays, int]:
        targets, positions = rows.facts["target"], rows.facts["position"]
        trace, tickets = late.run_with_tickets(
            self.model,
            rows.features,
            targets,
            elapsed=self._move_model_to(positions),
            level=self.job.level,
            quantiles=self.job.quantiles,
        )
        predicted = self._read_trace(trace, tickets) | self.baseline.run(targets, positions)
        self._keep_unlabelled(_with_predictions(rows, predicted))
        return predicted, _count_labelled(rows)

    def _predict_ahead(self, rows: RowBuffer) -> tuple[RowArrays, int]:
        """Predict each row from the targets that are known by its moment."""
        earlier = len(self.waiting)
        queue = self.waiting.followed_by(rows)
        ready = _ready_counts(queue, rows.facts["moment"])
        if len(queue) - ready[-1] > MAX_WAITING_ROWS:
            raise ValueError(
                f"`delay` keeps more than {MAX_WAITING_ROWS:,} rows of a series waiting"
            )
        starts = np.flatnonzero(np.diff(ready, prepend=-1)).tolist()
        parts, settled = [], 0
        for start, end in pairwise([*starts, len(rows)]):
            self._settle(queue[settled : ready[start]])
            settled = ready[start]
            parts.append(self._issue(rows[start:end]))
            for name in _KEPT_OF_A_PREDICTION:
                if name not in queue.facts:
                    queue.facts[name] = row_arrays.blank_like(parts[-1][name], len(queue))
                queue.facts[name][earlier + start : earlier + end] = parts[-1][name]
        self._keep_unlabelled(queue[:settled])
        self.waiting = queue[settled:].copy()
        predicted = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return predicted, _count_labelled(queue[:settled])

    def _issue(self, rows: RowBuffer) -> RowArrays:
        trace, tickets = late.issue(
            self.model,
            rows.features,
            rows.facts["target"],
            ahead=(rows.facts["position"] - self.model_position).astype(np.float64),
            level=self.job.level,
            quantiles=self.job.quantiles,
        )
        return self._read_trace(trace, tickets) | {
            "baseline": np.full(len(rows), self.baseline.value),
            "baseline_std": np.full(len(rows), self.baseline.std),
        }

    def _settle(self, rows: RowBuffer, *, passed: bool = False) -> None:
        """Learn rows that were predicted earlier. The model's clock may have `passed` them."""
        if not len(rows):
            return
        facts = rows.facts
        elapsed = np.zeros(len(rows)) if passed else self._move_model_to(facts["position"])
        changes = late.settle(
            self.model, rows.features, facts["target"], facts["ticket"], elapsed=elapsed
        )
        self.change_to_report |= bool(changes.any())
        for row in zip(
            *(facts[name].tolist() for name in ("target", "position", "baseline")), strict=True
        ):
            self.baseline.learn(*row)

    def _fill_in(self, seen: SeriesRows) -> list[Floats]:
        """Take the targets that were missing when their rows were first read."""
        found = self.unlabelled.fill_in(seen)
        passed, still_ahead = self.unlabelled[found], self.waiting[self.waiting.fill_in(seen)]
        terms = [counts(learned=len(passed), back_filled=len(passed) + len(still_ahead))]
        for rows in filter(len, (passed, still_ahead)):
            self.timeline.remember(self.job, rows)
            predicted = rows.facts | {"crps": np.full(len(rows), np.nan)}
            terms.append(score_terms(rows.facts["target"], predicted, self.job.level))
        if len(passed):
            self._settle(passed, passed=True)
            self.unlabelled = self.unlabelled[np.isnan(self.unlabelled.facts["target"])]
        if len(still_ahead):
            ready = _ready_counts(self.waiting, self.waiting.facts["moment"][-1:])[0]
            due, self.waiting = self.waiting[:ready], self.waiting[ready:]
            self._settle(due)
            self._keep_unlabelled(due)
            terms.append(counts(learned=_count_labelled(due)))
        return terms

    def _keep_unlabelled(self, passed: RowBuffer) -> None:
        if not self.resumable:
            return
        empty = np.isnan(passed.facts["target"])
        if empty.any():
            self.unlabelled = self.unlabelled.followed_by(passed[empty])
        if len(self.unlabelled):
            oldest = self.timeline.rows - BACK_FILL_ROWS
            self.unlabelled = self.unlabelled[
                np.searchsorted(self.unlabelled.facts["ordinal"], oldest) :
            ]

    def _move_model_to(self, positions: Integers) -> Floats:
        """The steps from each row's predecessor to it."""
        elapsed = positions.astype(np.float64)
        elapsed[0] -= self.model_position
        elapsed[1:] -= positions[:-1]
        self.model_position = int(positions[-1])
        return elapsed

    def _read_trace(self, trace: Trace, tickets: Floats) -> RowArrays:
        predicted = {name: getattr(trace, name) for name in (*TRACE_COLUMNS, "crps")}
        predicted["alarm"] = trace.alarm.astype(object)
        if self.change_to_report:
            predicted["alarm"][0], self.change_to_report = "change", False
        for index, name in enumerate(self.job.outputs[len(TRACE_COLUMNS) :]):
            predicted[name] = trace.quantiles[:, index]
        return predicted | {"ticket": tickets}

    def to_tree(self) -> dict[str, Any]:
        return {
            "model": persist.to_tree(self.model),
            "timeline": self.timeline.to_tree(),
            "resumable": self.resumable,
            "baseline": asdict(self.baseline),
            "waiting": _rows_to_tree(self.model, self.waiting),
            "unlabelled": _rows_to_tree(self.model, self.unlabelled),
            "model_position": self.model_position,
            "change_to_report": self.change_to_report,
        }

    @classmethod
    def from_tree(cls, job: PredictSettings, tree: dict[str, Any]) -> "Predictor":
        model = persist.from_tree(tree["model"])
        return cls(
            job,
            model,
            Timeline.from_tree(tree["timeline"]),
            tree["resumable"],
            LastValue(**tree["baseline"]),
            _rows_from_tree(model, Saved(tree)["waiting"]),
            _rows_from_tree(model, Saved(tree)["unlabelled"]),
            tree["model_position"],
            tree["change_to_report"],
        )


def _rows_to_tree(model: OnlineRegressor, rows: RowBuffer) -> dict[str, Any]:
    if not len(rows):
        return RowBuffer.none().to_tree() | {"pending": None}
    facts = dict(rows.facts)
    pending = late.pending_to_tree(model, facts.pop("ticket"))
    return RowBuffer(facts, rows.features).to_tree() | {"pending": pending}


def _rows_from_tree(model: OnlineRegressor, saved: Saved) -> RowBuffer:
    rows = RowBuffer.from_tree(saved.value)
    if not len(rows):
        return RowBuffer.none()
    pending = late.pending_from_tree(model, saved["pending"], len(rows))
    return RowBuffer(rows.facts | {"ticket": pending}, rows.features)


def _with_predictions(rows: RowBuffer, predicted: RowArrays) -> RowBuffer:
    return RowBuffer(
        rows.facts | {name: predicted[name] for name in _KEPT_OF_A_PREDICTION}, rows.features
    )


def _count_labelled(rows: RowBuffer) -> int:
    return int((~np.isnan(rows.facts["target"])).sum())


def _ready_counts(queue: RowBuffer, moments: Integers) -> list[int]:
    """How many of the queue's leading rows the model takes in before each of `moments`."""
    facts = queue.facts
    ends_group = ~np.isnan(facts["target"]) | ((facts["ordinal"] + 1) % _UNLABELLED_GROUP == 0)
    group_ends = np.concatenate([[0], np.flatnonzero(ends_group) + 1])
    known = np.searchsorted(facts["known_from"], moments, side="right")
    return group_ends[np.searchsorted(group_ends, known, side="right") - 1].tolist()
