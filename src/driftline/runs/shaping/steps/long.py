"""`long`: a historian's rows of tag, time and value become a column for each tag."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from driftline._checks import suggestion
from driftline._text import listed
from driftline.numerics.arrays import Integers
from driftline.runs.shaping.carried import Carried
from driftline.runs.shaping.order import spooled
from driftline.runs.shaping.steps.waiting import TimedRows
from driftline.runs.shaping.table import ShapedFormat
from driftline.streams.job import Job
from driftline.tables.cells.kinds import tidy_text
from driftline.tables.header import header_spelling
from driftline.tables.limits import SAMPLE_CELLS, SAMPLE_ROWS, check_width
from driftline.tables.opening import Block, Table

Held = dict[str, dict[str, str]]


class Pivot:
    """A row for each time. A feature holds its value until it changes; a target never does.

    A file is read through once for its tags, and `table` gives its rows again.
    """

    def __init__(self, table: Table, job: Job, carried: Carried, cleanup: ExitStack) -> None:
        self._tag, self._value = _long_columns(table, job)
        self._labels = (*job.keys, *job.time)
        self._samples: dict[str, list[str]] = {tag: [] for tag in carried.columns}
        self._name, self._earlier = table.name, list(carried.columns)
        if table.live:
            self._survey(table.sample)
            for name in (*job.targets, *(job.features or ())):
                self._samples.setdefault(header_spelling(name, self._samples), [])
        self.table = table if table.live else spooled(table, self._survey, cleanup)
        self.format = self._decide(table, carried)
        self._targets = [header_spelling(name, self._samples) for name in job.targets]
        for name, spelt in zip(job.targets, self._targets, strict=True):
            if spelt not in self._samples:
                hint = suggestion(name, self._samples) or f"; it has {listed(self._samples)}"
                raise ValueError(f"`target`: {table.name} has no {self._tag} {name!r}{hint}")
        self.held: Held = {key: dict(values) for key, values in carried.held.items()}
        self._held_in_old_steps: Held = {}
        self._unknown: Counter[str] = Counter()

    def __call__(self, rows: TimedRows, keys: list[str], is_old: np.ndarray) -> TimedRows:
        """Of rows by series and time. A target's second value at one time makes a second row."""
        tags, values = self._tags(rows.block), rows.block.cells(self._value)
        places = list(
            zip(rows.facts["series"].tolist(), rows.facts["instant"].tolist(), strict=True)
        )
        cells: list[list[str]] = []
        sources: list[int] = []
        targets: dict[str, list[int]] = {}
        for index, (tag, place) in enumerate(zip(tags, places, strict=True)):
            store = self._held_in_old_steps if is_old[index] else self.held
            held = store.setdefault(keys[place[0]], {})
            if tag in self._targets:
                targets.setdefault(tag, []).append(index)
            elif tag in self._samples:
                held[tag] = values[index]
            else:
                self._leave_out(tag)
            if places[index + 1 : index + 2] != [place]:
                for lines in list(zip_longest(*targets.values())) or [()]:
                    given = {k: at for k, at in zip(targets, lines, strict=True) if at is not None}
                    row = held | {name: values[at] for name, at in given.items()}
                    cells.append([row.get(name, "") for name in self._samples])
                    sources.append(max(given.values(), default=index))
                targets = {}
        chosen = rows.take(np.array(sources, int))
        columns = np.array(cells, dtype=object).reshape(len(cells), len(self._samples)).T
        data = {name: chosen.block.data[name] for name in self._labels}
        data |= dict(zip(self._samples, columns, strict=True))
        return TimedRows(Block(self._name, self.format, chosen.block.rows, data), chosen.facts)

    def _tags(self, block: Block) -> list[str]:
        written = block.cells(self._tag)
        tags = {tag: header_spelling(tag, self._earlier) for tag in set(written)}
        return [tags[tag] for tag in written]

    def _survey(self, block: Block) -> Integers:
        """Note the tags and their first values, and leave the rows in their order."""
        most = min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, len(self._samples)))
        for tag, value in zip(self._tags(block), block.cells(self._value), strict=True):
            if tag and len(sample := self._samples.setdefault(tag, [])) < most:
                sample.append(value)
        check_width(f"with a column for each {self._tag}, {self._name}", len(self._samples))
        return np.zeros(len(block), np.int64)

    def _decide(self, table: Table, carried: Carried) -> ShapedFormat:
        if clashes := set(self._labels) & set(self._samples):
            raise ValueError(f"{min(clashes)!r} is both a column and a {self._tag} of {table.name}")
        for name in table.format.options.categories:
            if (
                name not in table.columns
                and header_spelling(name, self._samples) not in self._samples
            ):
                raise ValueError(
                    f"`categories`: no {self._tag} {name!r}{suggestion(name, self._samples)}"
                )
        form = ShapedFormat.over(table.format)
        form.columns = {name: table.format.columns[name] for name in self._labels}
        samples = {tag: np.array(cells, dtype=object) for tag, cells in self._samples.items()}
        form.decide_columns(samples, replace(table.format, columns=carried.columns))
        carried.columns = {tag: form.columns[tag] for tag in samples}
        unused = [
            name for name in table.columns if name not in (*self._labels, self._tag, self._value)
        ]
        form.notes["long"] = f"a column for each {self._tag}" + (
            f", leaving out {listed(unused)}" if unused else ""
        )
        return form

    def _leave_out(self, tag: str) -> None:
        self._unknown[tag] += 1
        self.format.warnings["tags"] = (
            f"rows left out, as their {self._tag} is empty, or came only after a pipe's leading "
            f"sample: {self._unknown.total():,}, with {listed(map(repr, self._unknown))}"
        )


def _long_columns(table: Table, job: Job) -> tuple[str, str]:
    tag, value = (header_spelling(name, table.columns) for name in table.format.options.long)
    for name in (tag, value):
        if name not in table.columns:
            hint = suggestion(name, table.columns) or f"; it has {listed(table.columns)}"
            raise ValueError(f"`long`: {table.name} has no column {tidy_text(name)!r}{hint}")
        if name in (*job.keys, *job.time):
            raise ValueError(f"the column {name!r} is named in both `long` and `time` or `by`")
    return tag, value
