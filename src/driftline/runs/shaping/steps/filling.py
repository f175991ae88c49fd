"""Gathering each series' rows until their step is over, across tables if there is a state."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from driftline.runs.intake.roles import Problems
from driftline.runs.shaping.carried import Carried, SeriesProgress
from driftline.runs.shaping.order import read_stamps
from driftline.runs.shaping.steps.grid import Grid
from driftline.runs.shaping.steps.waiting import TimedRows, restored, without_repeats
from driftline.runs.shaping.table import series_keys
from driftline.streams.clock import describe_step
from driftline.tables.opening import Block, Table
from driftline.tables.row_arrays import RowArrays
from driftline.tables.times.stamps import StampFormat

LONGEST_GAP = 100_000
_BEFORE_ALL = -(2**62)

LeaveOut = Callable[[ValueError], None]


class Stretch(NamedTuple):
    """Steps of one series that are over: one, or if it had no rows, several."""

    series: int
    step: int
    length: int
    offset: int
    row: int
    is_new: bool


@dataclass
class _Series:
    """`earlier` is from the tables before. The rest are of this one, where `step` is filling."""

    key: str
    earlier: SeriesProgress | None = None
    first: int | None = None
    first_step: int = _BEFORE_ALL
    latest: int = _BEFORE_ALL
    step: int = _BEFORE_ALL
    offset: int = 0
    row: int = 1

    @property
    def first_new_step(self) -> int:
        return self.earlier.next_step if self.earlier else _BEFORE_ALL

    def progress(self) -> SeriesProgress | None:
        if self.first is None:
            return self.earlier and replace(self.earlier, next_step=self._next_step)
        earlier = self.earlier or SeriesProgress(self.first, self.latest, 0, self.step)
        return SeriesProgress(
            earlier.origin, max(earlier.latest, self.latest), self.offset, self._next_step
        )

    @property
    def _next_step(self) -> int:
        return max(self.step, self.first_new_step)


class Steps:
    """A step is over once its series has a row in a later one. Without a grid, each instant is one.

    Steps that an earlier run answered are given again, as a target may have been filled in.
    """

    def __init__(
        self,
        table: Table,
        keys: tuple[str, ...],
        stamps: StampFormat,
        grid: Grid | None,
        carried: Carried,
        leave_out: LeaveOut,
    ) -> None:
        self._table, self._keys, self._stamps, self._grid = table, keys, stamps, grid
        self._fills_gaps = table.format.options.gaps == "zero"
        self._leave_out = leave_out
        self.series = [
            _Series(key, earlier, offset=earlier.offset) for key, earlier in carried.series.items()
        ]
        self._numbers = {key: number for number, key in enumerate(carried.series)}
        self.open = restored(carried, table, self._numbers)
        self._latest_step, self._is_in_order = _BEFORE_ALL, True
        self._late = self._partial = 0

    def add(self, block: Block) -> tuple[list[Stretch], TimedRows]:
        """The steps that these rows end, in that order, and the rows of those steps."""
        problems: Problems = {}
        found = read_stamps(block, self._stamps, problems)
        keys = series_keys(block, self._keys)
        numbers = [-1 if at in problems else self._number(key) for at, key in enumerate(keys)]
        instants, offsets = self._second_passes(numbers, found)
        steps = instants if self._grid is None else self._grid.steps(instants, offsets)
        ended: list[Stretch] = []
        kept = np.zeros(len(block), bool)
        places = zip(
            *(each.tolist() for each in (steps, instants, offsets, block.rows)), strict=True
        )
        for index, (number, (step, instant, offset, row)) in enumerate(
            zip(numbers, places, strict=True)
        ):
            if number < 0:
                self._leave_out(block.format.bad_rows.pop(row, problems[index]))
            elif step < (series := self.series[number]).step:
                self._leave_out(self._step_back(block, index, series.latest - instant))
            else:
                kept[index] = self._place(number, step, instant, ended, block, index)
                series.offset, series.row = offset, row
        facts = {"series": np.array(numbers, int), "step": steps}
        facts |= {"instant": instants, "offset": offsets, "age": np.zeros(len(block), int)}
        facts["unended"] = block.rows == (self._table.unended_row or 0)
        self.open = self.open.followed_by(TimedRows(block, facts).take(kept))
        return ended, self._closed()

    def finish(self, *, waits: bool) -> tuple[list[Stretch], TimedRows]:
        """At the table's end. If more may follow, a series' last step `waits` for it.

        Where gaps are zeros, a series that has fallen silent has had zeros up to the table's end.
        """
        ended: list[Stretch] = []
        shares_end = self._fills_gaps and (self._is_in_order or not waits)
        for number, series in enumerate(self.series):
            end = (self._latest_step if shares_end else series.step) + (not waits)
            if end > max(series.step, series.first_new_step):
                self._advance(number, end, ended)
        if not waits:
            ended.sort(key=lambda stretch: stretch.step)
        return ended, self._closed()

    def snapshot(self) -> Callable[[], tuple[dict[str, SeriesProgress], TimedRows]]:
        """The series and the rows that wait, as they are now."""
        rows, series = self.open, [replace(each) for each in self.series]

        def carried() -> tuple[dict[str, SeriesProgress], TimedRows]:
            first_new = np.array([each.first_new_step for each in series], np.int64)
            new = rows.take(rows.facts["step"] >= first_new[rows.facts["series"]])
            known = {each.key: found for each in series if (found := each.progress())}
            return known, without_repeats(new, [each.first for each in series])

        return carried

    def _number(self, key: str) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self.series)
            self.series.append(_Series(key))
        return self._numbers[key]

    def _second_passes(self, numbers: list[int], found: RowArrays) -> tuple[np.ndarray, np.ndarray]:
        """Autumn's repeated hour is in its second pass once a series' time has gone back."""
        instants, offsets = found["instants"], found["offsets"]
        latest: dict[int, int] = {}
        for index in np.flatnonzero(found["repeats"]).tolist():
            number, later = numbers[index], found["repeats"][index]
            series = self.series[number]
            before = latest.get(number, series.latest)
            begins = series.first is None and numbers.index(number) == index
            if begins and series.earlier and instants[index] != series.earlier.origin:
                before = series.earlier.latest
            comes_again = self._stamps.hourly and self._grid and instants[index] == before
            if instants[index] < before <= instants[index] + later or comes_again:
                instants[index] += later
                offsets[index] -= later
            latest[number] = instants[index]
        return instants, offsets

    def _place(
        self, number: int, step: int, instant: int, ended: list[Stretch], block: Block, index: int
    ) -> bool:
        """Whether the row is of use: not so if its step was answered, and it would garble that."""
        series = self.series[number]
        if step > series.step:
            gap = step - max(series.step, series.first_new_step)
            if (
                self._fills_gaps
                and (series.first is not None or series.earlier)
                and gap > LONGEST_GAP
            ):
                cause = (
                    f"{gap:,} steps without a row come before this one, beyond the limit of "
                    f"{LONGEST_GAP:,}; correct the time, or pass a longer `step`"
                )
                raise block.error(index, self._stamps.columns[0], cause)
            self._advance(number, step, ended)
        self._is_in_order &= step >= self._latest_step
        self._latest_step = max(self._latest_step, step)
        if series.first is None:
            series.first, series.first_step = instant, step
        series.latest = max(series.latest, instant)
        if series.earlier is None or step >= series.earlier.next_step:
            return True
        if instant > series.earlier.latest:
            self._late += 1
            self._table.format.warnings["late"] = (
                f"rows left out, as they came after their step was answered: {self._late:,}"
            )
            return False
        if step > series.first_step or self._grid is None:
            return True
        self._partial += 1  # The table may begin in the middle of this step.
        self._table.format.notes["first step"] = (
            f"rows skipped, as their step was answered before: {self._partial:,}"
        )
        return False

    def _advance(self, number: int, step: int, ended: list[Stretch]) -> None:
        series = self.series[number]
        near = series.offset, series.row
        for over in sorted({series.step, series.first_new_step} - {_BEFORE_ALL}):
            if series.step <= over < step:
                ended.append(Stretch(number, over, 1, *near, over >= series.first_new_step))
        last = max(series.step, series.first_new_step)
        if self._fills_gaps and _BEFORE_ALL < last < step - 1:
            ended.append(Stretch(number, last + 1, step - last - 1, *near, True))
        series.step = step

    def _closed(self) -> TimedRows:
        filling = np.array([series.step for series in self.series], np.int64)
        is_over = self.open.facts["step"] < filling[self.open.facts["series"]]
        closed, self.open = self.open.take(is_over), self.open.take(~is_over)
        rows = without_repeats(closed, [series.first for series in self.series])
        return rows.take(
            np.lexsort((rows.facts["instant"], rows.facts["step"], rows.facts["series"]))
        )

    def _step_back(self, block: Block, index: int, microseconds: int) -> ValueError:
        stamps, row = self._stamps, block.take([index])
        written = " ".join(row.cells(name)[0].strip() for name in stamps.columns)
        amount = describe_step(microseconds, is_calendar=stamps.is_calendar)
        several = "" if self._keys else ", or `by` if the rows are several series"
        cause = f"the time {written!r} goes back by {amount}; pass `sort`{several}"
        return row.error(0, stamps.columns[-1], cause + stamps.remedy_for_step_back(microseconds))
