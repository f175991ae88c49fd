"""A series with several targets: a `PredictSeries` for each, all given the same rows.

The targets after the first arrive among a row's features, and are taken out here.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.parallel.mapping import Mapper
from driftline.streams.job import NEAREST, Answer, Job, SeriesRows
from driftline.streams.predictions.playing import FEWEST_IN_BULK
from driftline.streams.predictions.series import PredictSeries
from driftline.streams.predictions.settings import PredictSettings
from driftline.tables.row_arrays import RowArrays, is_missing, join, take

# What a series answers besides its outputs, for a plot.
_UNWRITTEN = ("baseline", "log_loss")


class SeveralSeries:
    """The members have the same rows, times and ids, so the first answers for those."""

    def __init__(self, job: PredictSettings, members: list[PredictSeries]) -> None:
        self.job, self.members = job, members
        self.mapper: Mapper = map

    def __getattr__(self, name: str) -> Any:
        return getattr(self.members[0], name)

    def __reduce__(self) -> tuple[Any, ...]:
        return SeveralSeries, (self.job, self.members)

    def advance(self, seen: SeriesRows, new: SeriesRows) -> Answer:
        def advance(index: int) -> Answer:
            return self.members[index].advance(self._own_seen(index, seen), self._own(index, new))

        # Only a pass in bulk lets go of the interpreter for long enough to repay a thread.
        mapper = self.mapper if len(new) >= FEWEST_IN_BULK else map
        return self._together(list(mapper(advance, range(len(self.members)))))

    def report(self) -> Answer:
        return self._together([member.report() for member in self.members])

    def add_rows(self, rows: SeriesRows) -> None:
        for index, member in enumerate(self.members):
            member.add_rows(self._own(index, rows))

    def add_row(
        self, features: dict[Any, Any], facts: dict[str, Any], name: str | None, **clock: Any
    ) -> int:
        shared = {k: v for k, v in features.items() if k not in self.job.others}
        for member in self.members[1:]:
            label = features.get(member.job.target, math.nan)
            member.add_row(shared, facts | {"label": label, "offered": label}, name, **clock)
        return self.members[0].add_row(shared, facts, name, **clock)

    def label(self, labels: Iterable[tuple[int, Any]], *, accepted: bool = False) -> None:
        """Each value is a target's place among the job's, and its label."""
        labels = list(labels)
        for index, member in enumerate(self.members):
            own = [(row, value) for row, (which, value) in labels if which == index]
            member.label(own, accepted=accepted)

    def rewind(self, rows: int, *, is_calendar: bool) -> None:
        for member in self.members:
            member.rewind(rows, is_calendar=is_calendar)

    def drop_last_row(self, *, is_calendar: bool) -> None:
        for member in self.members:
            member.drop_last_row(is_calendar=is_calendar)

    def move_times(self, offset_of: Callable[[int], int]) -> None:
        for member in self.members:
            member.move_times(offset_of)

    def to_tree(self) -> dict[str, Any]:
        first, *others = (member.to_tree() for member in self.members)
        return first | {"others": others}

    def _own(self, index: int, rows: SeriesRows) -> SeriesRows:
        shared = {k: v for k, v in rows.features.items() if k not in self.job.others}
        absent = np.full(len(rows), math.nan)
        targets = rows.features.get(self.job.targets[index], absent) if index else rows.targets
        joined = None if rows.joined is None else rows.joined[:, [index]]
        return replace(rows, targets=targets, features=shared, joined=joined)

    def _own_seen(self, index: int, rows: SeriesRows) -> SeriesRows:
        """A line that brings one target says nothing of the others."""
        own, about = self._own(index, rows), rows.about
        about = np.full(len(rows), None) if about is None else about
        is_named = about == self.job.targets[index]
        has_news = is_missing(about) & ((own.ties != NEAREST) | ~np.isnan(own.targets))
        targets = np.where(is_named, rows.targets, own.targets)
        return replace(own, targets=targets)[is_named | has_news]

    def _together(self, answers: list[Answer]) -> Answer:
        columns = {
            f"{index}:{name}": values
            for index, answer in enumerate(answers)
            for name, values in answer.columns.items()
            if name != "fault"
        }
        if "fault" in answers[0].columns:  # All watch the same inputs.
            columns["fault"] = answers[0].columns["fault"]
        amends = [each.terms[:0] if each.amends is None else each.amends for each in answers]
        return Answer(
            columns,
            _side_by_side([answer.terms for answer in answers]),
            _side_by_side(amends) if any(map(len, amends)) else None,
            self._records(answers),
            sum(answer.doubted for answer in answers),
        )

    def _records(self, answers: list[Answer]) -> RowArrays | None:
        parts = [
            answer.labels | {"target": np.full(len(answer.labels["row"]), name, object)}
            for name, answer in zip(self.job.targets, answers, strict=True)
            if answer.labels is not None
        ]
        return join(parts, [len(part["row"]) for part in parts]) if parts else None


def members_of(series: Any) -> list[PredictSeries]:
    return series.members if isinstance(series, SeveralSeries) else [series]


def row_for_each_target(
    job: PredictSettings, columns: RowArrays, answered: np.ndarray
) -> RowArrays:
    """From columns such as "1:mean". All other columns are repeated."""
    count, length = len(job.targets), len(answered)
    own = {f"{index}:{name}" for index in range(count) for name in (*job.outputs, *_UNWRITTEN)}
    rows = {name: values.repeat(count) for name, values in columns.items() if name not in own}
    rows["target"] = np.tile(np.array(job.targets, object), length)
    for name in (*job.outputs[1:], *_UNWRITTEN):
        parts = [columns.get(f"{index}:{name}") for index in range(count)]
        types = {part.dtype.kind for part in parts if part is not None}
        if types <= {"f"}:
            table = np.full((length, count), math.nan)
        elif types == {"i"} and answered.all() and all(part is not None for part in parts):
            table = np.zeros((length, count), np.int64)
        else:
            table = np.full((length, count), None, object)
        for index, part in enumerate(parts):
            if part is not None:
                table[answered, index] = part[answered]
        rows[name] = table.ravel()
    return rows


def rows_of_target(job: Job, index: int, rows: RowArrays) -> RowArrays:
    """Of `row_for_each_target`'s rows, those that a run of one target would have given."""
    if len(job.targets) == 1:
        return rows
    own = take(rows, slice(index, None, len(job.targets)))
    return own if job.members[index].has_classes else own | {"actual": own["actual"].astype(float)}


def _side_by_side(parts: list[Floats]) -> Floats:
    rows = max(map(len, parts))
    return np.hstack([np.pad(part, ((0, rows - len(part)), (0, 0))) for part in parts])
