"""A series with several targets: a `PredictSeries` for each, all given the same rows.

The targets after the first arrive among a row's features, and are taken out here.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from driftline.numerics.arrays import Floats
from driftline.streams.job import NEAREST, Answer, SeriesRows
from driftline.streams.predictions.series import PredictSeries
from driftline.streams.predictions.settings import PredictSettings
from driftline.tables.row_arrays import RowArrays


class SeveralSeries:
    """The members have the same rows, times and ids, so the first answers for those."""

    def __init__(self, job: PredictSettings, members: list[PredictSeries]) -> None:
        self.job, self.members = job, members

    def __getattr__(self, name: str) -> Any:
        return getattr(self.members[0], name)

    def __reduce__(self) -> tuple[Any, ...]:
        return SeveralSeries, (self.job, self.members)

    def advance(self, seen: SeriesRows, new: SeriesRows) -> Answer:
        answers = []
        for member in self.members:
            own = self._own(member, seen)
            # A line that brings one target says nothing of the others.
            own = own[(own.ties != NEAREST) | ~np.isnan(own.targets)]
            answers.append(member.advance(own, self._own(member, new)))
        return self._together(answers)

    def report(self) -> Answer:
        return self._together([member.report() for member in self.members])

    def add_rows(self, rows: SeriesRows) -> None:
        for member in self.members:
            member.add_rows(self._own(member, rows))

    def add_row(
        self, features: dict[Any, Any], facts: dict[str, Any], name: str | None, **clock: bool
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

    def _own(self, member: PredictSeries, rows: SeriesRows) -> SeriesRows:
        shared = {k: v for k, v in rows.features.items() if k not in self.job.others}
        if member is self.members[0]:
            return replace(rows, features=shared)
        targets = rows.features.get(member.job.target, np.full(len(rows), math.nan))
        return replace(rows, targets=targets, features=shared)

    def _together(self, answers: list[Answer]) -> Answer:
        columns = {
            f"{index}:{name}": values
            for index, answer in enumerate(answers)
            for name, values in answer.columns.items()
        }
        if "0:fault" in columns:  # All watch the same inputs.
            columns["fault"] = columns["0:fault"]
        amends = [each.terms[:0] if each.amends is None else each.amends for each in answers]
        return Answer(
            columns,
            _side_by_side([answer.terms for answer in answers]),
            _side_by_side(amends) if any(map(len, amends)) else None,
            doubted=sum(answer.doubted for answer in answers),
        )


def members_of(series: Any) -> list[PredictSeries]:
    return series.members if isinstance(series, SeveralSeries) else [series]


def row_for_each_target(
    job: PredictSettings, columns: RowArrays, answered: np.ndarray
) -> RowArrays:
    """From columns such as "1:mean". All other columns are repeated."""
    count, length = len(job.targets), len(answered)
    rows = {name: values.repeat(count) for name, values in columns.items()}
    rows["target"] = np.tile(np.array(job.targets, object), length)
    for name in job.outputs[1:]:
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


def _side_by_side(parts: list[Floats]) -> Floats:
    rows = max(map(len, parts))
    return np.hstack([np.pad(part, ((0, rows - len(part)), (0, 0))) for part in parts])
