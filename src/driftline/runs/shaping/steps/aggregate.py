"""`aggregate`: the rows of a step become one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from driftline.numerics.arrays import Floats, Integers
from driftline.runs.intake.roles import Problems, faults, read_leniently, read_numbers
from driftline.runs.shaping.steps.filling import LeaveOut, Stretch
from driftline.runs.shaping.steps.grid import Grid
from driftline.runs.shaping.steps.waiting import TimedRows
from driftline.runs.shaping.table import ShapedFormat
from driftline.streams.job import Job
from driftline.streams.keys import split_key
from driftline.tables.cells.column_format import ColumnFormat
from driftline.tables.cells.numerals import is_number
from driftline.tables.opening import Block, TableFormat
from driftline.tables.row_arrays import RowArrays
from driftline.tables.times.stamps import StampFormat

_STEPS_AT_ONCE = 16_384
_STEPS_COMPARED = 3


class Aggregator:
    """The statistic is the targets', except that first and last apply to every column.

    Otherwise a numeric feature gives its mean, as a sum of prices would say nothing, and any other
    column its last value.
    """

    def __init__(
        self, source: TableFormat, job: Job, grid: Grid, stamps: StampFormat, leave_out: LeaveOut
    ) -> None:
        self._job, self._grid, self._leave_out = job, grid, leave_out
        self._statistic, self._fills_gaps = source.options.aggregate, source.options.gaps == "zero"
        self.stamps = stamps.of_steps(grid.length)
        self._usual_end = 0.0
        self._values = [name for name in source.columns if name not in (*job.keys, *job.time)]
        self._averaged = [
            name
            for name in self._values
            if name not in (*job.targets, *job.ignore, *job.label_columns)
            and (
                name == job.weight_column
                or (name in job.features if job.features is not None else job.features_by_default)
            )
            and source.kinds[name] in ("number", "boolean", "empty")
            and self._statistic not in (None, "first", "last")
        ]
        is_picked = self._statistic in (None, "first", "last")
        is_picked &= not self._fills_gaps
        if not is_picked and any(each.has_classes for each in job.members):
            raise ValueError("a class can be aggregated only by first or last, and has no zero")
        self._reckoned = [
            each.target
            for each in job.members
            if not (is_picked and (each.has_classes or source.kinds[each.target] == "text"))
        ]
        self.format = ShapedFormat.over(source)
        # A sum may well equal a sentinel.
        words = tuple(word for word in source.options.missing if not is_number(word))
        self.format.options = replace(source.options, missing=words)
        self.format.columns = dict(source.columns)
        for name in (*self._averaged, *self._reckoned):
            if source.kinds[name] != "empty" or name in job.targets:
                self.format.columns[name] = ColumnFormat("number", "point")
        self.format.columns[job.time[0]] = ColumnFormat(source.kinds[job.time[0]], "point")

    def __call__(
        self, stretches: list[Stretch], rows: TimedRows, keys: list[str]
    ) -> Iterator[Block]:
        """A row for each of the steps, from `rows` in the order of series and time."""
        series, steps = rows.facts["series"], rows.facts["step"]
        is_first = (np.diff(series, prepend=-1) != 0) | (np.diff(steps, prepend=0) != 0)
        starts = np.flatnonzero(is_first)
        values = self.reduced(rows.block, starts)
        if len(starts) >= _STEPS_COMPARED:
            lasts = rows.take(np.append(starts[1:], len(rows)) - 1).facts
            self._usual_end = np.quantile(self._grid.phases(lasts["instant"], lasts["offset"]), 0.1)
        firsts = zip(series[starts].tolist(), steps[starts].tolist(), strict=True)
        groups = {place: group for group, place in enumerate(firsts)}
        offsets, numbers = rows.facts["offset"][starts].tolist(), rows.block.rows[starts].tolist()
        chosen: list[tuple[int, int, int, int, int]] = []
        for stretch in stretches:
            if (group := groups.get((stretch.series, stretch.step))) is not None:
                chosen.append((group, stretch.series, stretch.step, offsets[group], numbers[group]))
            elif self._fills_gaps and stretch.is_new:
                for step in range(stretch.step, stretch.step + stretch.length):
                    chosen.append((-1, stretch.series, step, stretch.offset, stretch.row))
            if len(chosen) >= _STEPS_AT_ONCE:
                yield self._block(rows.block.name, chosen, values, keys)
                chosen = []
        yield self._block(rows.block.name, chosen, values, keys)

    def warn_if_short(self, rows: TimedRows) -> None:
        """Of a total over the last step, if its rows end much earlier in it than is usual."""
        if self._statistic not in ("sum", "count") or not len(rows):
            return
        last = rows.take([rows.facts["instant"].argmax()]).facts
        if self._grid.phases(last["instant"], last["offset"])[0] < self._usual_end - 0.1:
            start = self.stamps.render(*self._grid.start(last["step"][0], last["offset"][0]))
            self.format.warnings["short step"] = (
                f"the rows end early in the last step, {start}, so its {self._statistic} may be "
                "too low; with `state` it would wait for more"
            )

    def reduced(self, block: Block, starts: Integers) -> RowArrays:
        """A value of each column for each step, and after them that of a step without rows."""
        groups = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(block)))
        if self._statistic is None and len(starts) < len(block):
            cause = "this step has a row already; pass `aggregate`, such as `aggregate='sum'`"
            raise block.error(int(np.diff(groups).argmin()) + 1, self._job.time[0], cause)
        values = {}
        for name in self._values:
            if name in self._reckoned:
                found = self._targets(block, name, groups, len(starts))
                values[name] = np.append(found, 0.0 if self._fills_gaps else np.nan)
            elif name in self._averaged and not self._has_become_text(block, name):
                found = _statistic("mean", self._numbers(block, name), groups, len(starts))
                values[name] = np.append(found, np.nan)
            else:
                values[name] = self._picked(block, name, groups, len(starts))
        return values

    def _targets(self, block: Block, name: str, groups: Integers, count: int) -> Floats:
        if self._statistic == "count" and block.format.kinds[name] in ("text", "stamp"):
            values = np.where(_is_given(block, name), 1.0, np.nan)
        else:
            values = self._numbers(block, name)
        return _statistic(self._statistic or "last", values, groups, count)

    def _has_become_text(self, block: Block, name: str) -> bool:
        if block.format.kinds[name] != "empty":
            return False
        first = block.take(np.flatnonzero(_is_given(block, name))[:1])
        return bool(faults(first, partial(read_numbers, name=name)))

    def _numbers(self, block: Block, name: str) -> Floats:
        if not block.format.options.skip_bad_lines:
            return read_numbers(block, name)
        problems: Problems = {}
        everywhere = np.arange(len(block))
        found = read_leniently(
            block, everywhere, lambda rows: {name: read_numbers(rows, name)}, problems
        )
        for problem in problems.values():
            self._leave_out(problem)
        return found[name]

    def _picked(self, block: Block, name: str, groups: Integers, count: int) -> np.ndarray:
        given = np.flatnonzero(_is_given(block, name))
        given = given[::-1] if self._statistic == "first" else given
        cells = np.full(count + 1, "", dtype=object)
        cells[groups[given]] = np.array(block.take(given).cells(name), dtype=object)
        return cells

    def _block(
        self,
        name: str,
        chosen: list[tuple[int, int, int, int, int]],
        values: RowArrays,
        keys: list[str],
    ) -> Block:
        groups, series, steps, offsets, numbers = np.array(chosen, np.int64).reshape(-1, 5).T
        places = list(zip(steps.tolist(), offsets.tolist(), strict=True))
        starts = {place: self.stamps.cells(*self._grid.start(*place)) for place in set(places)}
        count = len(self._job.keys)
        labels = {
            each: split_key(keys[each], count) if count else () for each in set(series.tolist())
        }
        cells = [
            labels[each] + starts[place]
            for each, place in zip(series.tolist(), places, strict=True)
        ]
        names = (*self._job.keys, *self.stamps.columns)
        columns = np.array(cells, dtype=object).reshape(len(chosen), len(names)).T
        data = dict(zip(names, columns, strict=True)) | {
            n: each[groups] for n, each in values.items()
        }
        return Block(name, self.format, numbers, {each: data[each] for each in self.format.columns})


def _is_given(block: Block, name: str) -> np.ndarray:
    cells, missing = block.cells(name), block.format.missing
    column = block.format.columns[name]
    gaps = {cell for cell in set(cells) if column.is_gap(cell, missing)}
    return np.array([cell not in gaps for cell in cells], bool)


def _statistic(name: str, values: Floats, groups: Integers, count: int) -> Floats:
    """Of each group's known values, in their order; NaN where it has none."""
    known = ~np.isnan(values)
    values, groups = values[known], groups[known]
    sizes = np.bincount(groups, minlength=count)
    result = np.full(count, np.nan)
    if name in ("sum", "mean"):
        result = np.bincount(groups, values, count) / (
            np.maximum(sizes, 1) if name == "mean" else 1
        )
    elif name == "count":
        result = sizes.astype(float)
    elif name in ("min", "max"):
        (np.fmin if name == "min" else np.fmax).at(result, groups, values)
    else:
        ends = np.cumsum(sizes)[sizes > 0]
        result[sizes > 0] = values[ends - (sizes[sizes > 0] if name == "first" else 1)]
    return np.where(sizes > 0, result, np.nan)
