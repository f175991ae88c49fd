"""`long` and `aggregate` as one stage: rows wait until their step is over, and are then reduced."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from driftline._text import listed
from driftline.features.calendar import WEEK
from driftline.runs.intake.roles import Problems, as_in_header
from driftline.runs.shaping.carried import Carried
from driftline.runs.shaping.order import BLOCK_ROWS, read_stamps
from driftline.runs.shaping.steps.aggregate import Aggregator
from driftline.runs.shaping.steps.filling import Steps, Stretch
from driftline.runs.shaping.steps.grid import Grid, first_anchor, plain_step
from driftline.runs.shaping.steps.long import Pivot
from driftline.runs.shaping.steps.waiting import TimedRows, to_carry
from driftline.runs.shaping.table import Part, ShapedTable, joined, series_keys
from driftline.streams.clock import Span
from driftline.streams.job import Job
from driftline.tables.limits import BLOCK_CELLS
from driftline.tables.opening import Block, Table
from driftline.tables.sources.lines import unread_line_note
from driftline.tables.times.stamps import StampFormat


class Gathering:
    """`table` is the result, and `job` the settings with any step that was found."""

    def __init__(
        self,
        source: Table,
        job: Job,
        stamps: StampFormat,
        carried: Carried,
        cleanup: ExitStack,
        *,
        resumable: bool,
    ) -> None:
        options, self._form = source.format.options, source.format
        self._resumable, self._carried, self._left_out = resumable, carried, 0
        self._pivot: Pivot | None = None
        self._aggregator: Aggregator | None = None
        self._identifying = (*job.keys, *options.long[:1])
        carried.stamps, grid = stamps, None
        if options.long:
            self._pivot = Pivot(source, job, carried, cleanup)
            form, source = self._pivot.format, self._pivot.table
            job = job.from_tree(as_in_header(job.to_tree(), form.columns))
            job = replace(
                job,
                ignore=tuple(n for n in job.ignore if n in form.columns or n not in source.columns),
            )
        if options.aggregate or options.gaps == "zero":
            job, grid = _with_grid(job, source, stamps, carried)
            before = self._pivot.format if self._pivot else source.format
            self._aggregator = Aggregator(before, job, grid, stamps, self._leave_out)
            form, stamps = self._aggregator.format, self._aggregator.stamps
            form.notes["steps"] = _described(options.aggregate, options.gaps, job)
        self.job, self._source, self._shaped_form = job, source, form
        self._steps = Steps(source, job.keys, carried.stamps, grid, carried, self._leave_out)
        form.carried = lambda: carried
        self.table = ShapedTable(source, form, self._parts, stamps=stamps)

    def _parts(self, stop: Callable[[], bool]) -> Iterator[Part]:
        source, steps = self._source, self._steps
        pending: list[Block] = []
        size = max(1, min(BLOCK_ROWS, BLOCK_CELLS // len(self._shaped_form.columns)))
        for block in source.blocks(size, stop=stop):
            pending.append(self._without_cut_line(block))
            # Many rows that wait are gone through only as often as their number doubles.
            if source.live or sum(map(len, pending)) >= max(len(steps.open), len(steps.series)):
                yield from self._reduced(*steps.add(joined(pending)))
                pending = []
        if pending:
            yield from self._reduced(*steps.add(joined(pending)))
        if self._resumable:
            self._check_waiting_rows()
        elif self._aggregator is not None:
            self._aggregator.warn_if_short(steps.open)
        yield from self._reduced(*steps.finish(waits=self._resumable))
        if self._resumable and (count := len(self._shaped_form.carried().waiting)):
            self._form.notes["waiting"] = f"rows that wait for their step to end: {count:,}"

    def _reduced(self, stretches: list[Stretch], rows: TimedRows) -> Iterator[Part]:
        keys = [series.key for series in self._steps.series]
        if self._pivot is not None:
            first_new = np.array([each.first_new_step for each in self._steps.series], np.int64)
            rows = self._pivot(rows, keys, rows.facts["step"] < first_new[rows.facts["series"]])
        if self._aggregator is None:
            ranks = {(each.series, each.step): rank for rank, each in enumerate(stretches)}
            places = zip(rows.facts["series"].tolist(), rows.facts["step"].tolist(), strict=True)
            blocks = iter([rows.block.take(np.argsort([ranks[p] for p in places], kind="stable"))])
        else:
            blocks = self._aggregator(stretches, rows, keys)
        block = next(blocks)
        for following in blocks:
            yield block, None
            block = following
        yield block, self._on_handing(keys) if self._resumable else None

    def _on_handing(self, keys: list[str]) -> Callable[[], None]:
        snapshot = self._steps.snapshot()
        held = {key: dict(each) for key, each in self._pivot.held.items()} if self._pivot else {}

        def carried() -> Carried:
            series, rows = snapshot()
            names, waiting = list(rows.block.data), to_carry(rows, keys)
            return replace(self._carried, series=series, names=names, waiting=waiting, held=held)

        return partial(setattr, self._shaped_form, "carried", carried)

    def _without_cut_line(self, block: Block) -> Block:
        """An unended last line waits like any other, unless a cut could have changed its place."""
        source = self._source
        if not self._resumable or block.rows[-1] != source.unended_row or source.reshaped:
            return block
        column = source.columns[-1]
        *above, cell = block.cells(column)
        if column in self.job.time:
            problems: Problems = {}
            assert self._carried.stamps is not None
            read_stamps(block.take([-1]), self._carried.stamps, problems)
            is_doubtful = bool(problems) or any(len(cell) < len(each) for each in above[-1:])
        else:
            is_doubtful = column in self._identifying and any(
                each != cell and each.startswith(cell) for each in above
            )
        if not is_doubtful:
            return block
        line = ",".join(block.take([-1]).cells(name)[0] for name in block.data)
        self._form.notes["last line"] = unread_line_note(line, may_be_whole=True)
        return block.take(slice(-1))

    def _check_waiting_rows(self) -> None:
        """A bad cell is refused now, while its table is at hand to be corrected."""
        rows = self._steps.open
        block = rows.take(rows.facts["unended"] == 0).block
        if self._aggregator and not self._pivot and not self._form.options.skip_bad_lines:
            self._aggregator.reduced(block, np.arange(len(block)))

    def _leave_out(self, problem: ValueError) -> None:
        if not self._form.options.skip_bad_lines:
            raise problem
        self._left_out += 1
        self._form.warnings.setdefault("bad row", f"left out: {problem}")
        if self._left_out > 1:
            self._form.warnings["bad rows"] = f"bad rows or values left out: {self._left_out:,}"


def _with_grid(job: Job, table: Table, stamps: StampFormat, carried: Carried) -> tuple[Job, Grid]:
    problems: Problems = {}
    found = read_stamps(table.sample, stamps, problems)
    readable = np.delete(np.arange(len(table.sample)), list(problems))
    walls = (found["instants"] + found["offsets"])[readable]
    from_monday = job.step is not None and Span.parse("`step`", job.step).unit == WEEK
    step = job.step or plain_step(walls, series_keys(table.sample.take(readable), job.keys), stamps)
    if step is None:
        option = "`aggregate`" if table.format.options.aggregate else "`gaps`"
        raise ValueError(f"{option} needs `step`, such as `step='1h'`, as the times keep to none")
    job = replace(job, step=step)
    Job.check_table(job, is_calendar=stamps.is_calendar, features=())
    if carried.anchor is None and len(walls):
        from_monday &= table.format.options.aggregate is not None
        carried.anchor = first_anchor(int(walls[0]), stamps, from_monday=from_monday)
    return job, Grid(step, carried.anchor or 0, stamps)


def _described(statistic: str | None, gaps: str | None, job: Job) -> str:
    steps = f"the {statistic} of {listed(job.targets)} in each step" if statistic else "steps"
    return f"{steps} of {job.step}" + (", with 0 where there is no row" if gaps == "zero" else "")
