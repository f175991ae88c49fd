"""What became of a series' labels: the terms of its scores, and a record of each."""

from collections import Counter

import numpy as np

from driftline.numerics.arrays import Floats, Integers
from driftline.streams.classes import class_sums
from driftline.streams.job import Answer
from driftline.streams.log.events import ALARMS, OUTLIER, EventLog
from driftline.streams.predictions.settings import PredictSettings
from driftline.streams.scores import TERMS, counts, score_terms
from driftline.tables import row_arrays
from driftline.tables.row_arrays import RowArrays

Event = tuple[int, int, str]  # the rows that the series had, the label's row, and what happened

_ALARM_NAMES = np.array(ALARMS, object)


class Outcomes:
    """Events are noted as they happen, and scored together before the log can change under them."""

    def __init__(self, log: EventLog, job: PredictSettings) -> None:
        self._log, self._job, self._level = log, job, job.level
        self.events: list[Event] = []
        self.counts: Counter[str] = Counter()
        self._terms: list[Floats] = []
        self._amends: list[Floats] = []
        self._records: list[RowArrays] = []

    def collect(self) -> None:
        if not self.events:
            return
        log = self._log
        after, rows, names = (np.array(part) for part in zip(*self.events, strict=True))
        at, self.events = rows - log.first, []
        self._terms.append(label_terms(log, at[names == "label"], self._level))
        self.counts["refuted"] += int((names == "refuted").sum())
        # A label that is held as it comes gets one line.
        is_held_at_once = (names == "held") & (log.facts["given_after"][at] == after)
        shown = ~((names == "label") & np.isin(at, at[is_held_at_once]))
        records = label_records(log, at[shown], self._job) | {"event": names[shown].astype(object)}
        self._records.append(
            records | {"known_at": log.facts["number"][after[shown] - 1 - log.first]}
        )

    def amend(self, indices: Integers, sign: int) -> None:
        """Take these rows' labels out of the sums, or put them in."""
        self._amends.append(sign * label_terms(self._log, indices, self._level))

    def amend_counts(self, **amounts: float) -> None:
        self._amends.append(counts(**amounts))

    def _stacked(self, parts: list[Floats]) -> Floats:
        """Counts of events lack the terms of classes."""
        matrix, row = np.zeros((sum(map(len, parts)), len(self._job.terms))), 0
        for part in parts:
            matrix[row : row + len(part), : part.shape[1]] = part
            row += len(part)
        return matrix

    def drain(self, columns: RowArrays) -> Answer:
        self.collect()
        terms = self._stacked([*self._terms, counts(**self.counts)])
        amends = self._stacked(self._amends) if self._amends else None
        lengths = [len(part["row"]) for part in self._records]
        records = row_arrays.join(self._records, lengths) if lengths else None
        self._terms, self._amends, self._records, self.counts = [], [], [], Counter()
        return Answer(columns, terms, amends, records)


def label_terms(log: EventLog, indices: Integers, level: float) -> Floats:
    """The terms of these rows' labels, against the predictions that were issued."""
    if not len(indices):
        return np.empty((0, len(TERMS)))
    facts = log.facts
    if "set" in log.issued.texts:
        return _class_terms(log, indices)
    predicted = log.issued.take(indices) | {
        name: facts[name][indices] for name in ("crps", "weight")
    }
    outliers = counts(outliers=(facts["alarm"][indices] == OUTLIER).sum())
    return np.vstack([score_terms(facts["label"][indices], predicted, level), outliers])


def _class_terms(log: EventLog, indices: Integers) -> Floats:
    facts = log.facts
    outliers = (facts["alarm"][indices] == OUTLIER).sum()
    known = facts["label"][indices] + facts["crps"][indices]
    known += log.issued.column("predicted")[indices]
    at = indices[~np.isnan(known) & (facts["weight"][indices] > 0)]
    sums = class_sums(
        facts["label"][at], log.issued.take(at), facts["crps"][at], facts["weight"][at]
    )
    return np.hstack([counts(outliers=outliers, scored=len(at)), sums[None]])


def label_records(log: EventLog, indices: Integers, job: PredictSettings) -> RowArrays:
    facts, issued = log.facts, log.issued.take(indices)
    records = {
        **{name: facts[name][indices] for name in ("instant", "offset")},
        "row": facts["number"][indices],
        "id": np.array([log.ids[at] for at in indices.tolist()], object),
        "actual": facts["label"][indices],
        **{name: issued[name] for name in job.prediction_names},
        "tail": facts["tail"][indices],
        "alarm": alarm_names(facts["alarm"][indices]),
    }
    return job.readable(records)


def alarm_names(codes: np.ndarray) -> np.ndarray:
    return _ALARM_NAMES[np.nan_to_num(codes).clip(0, len(ALARMS) - 1).astype(int)]
