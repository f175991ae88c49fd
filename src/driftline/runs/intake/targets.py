"""A table's targets and weights, read as their kind requires."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from driftline.features.rows import LARGEST_COUNT, count
from driftline.numerics.arrays import Floats
from driftline.runs.intake.roles import read_numbers
from driftline.streams.classes import class_name, code_of, spelling_of
from driftline.streams.job import Job
from driftline.streams.predictions.settings import PredictSettings
from driftline.tables.header import header_spelling
from driftline.tables.opening import Block, ReadOptions, Table, frame_table, open_table


def with_found_kinds(job: Job, table: Table, labels: Any) -> Job:
    """A target of words is a class. Those of a table of `labels` count too."""
    if not isinstance(job, PredictSettings):
        return job
    found = [table.format.kinds.get(name, "empty") for name in job.targets]
    if labels is not None and "empty" in found:
        options = ReadOptions(missing=table.format.options.missing, skip_bad_lines=True)
        if isinstance(labels, str | Path):
            with open_table(labels, options) as opened:
                kinds = opened.format.kinds
        else:
            kinds = frame_table(labels, options).format.kinds
        found = [
            kinds.get(header_spelling(name, kinds), own) if own == "empty" else own
            for name, own in zip(job.targets, found, strict=True)
        ]
    return job.with_classes_for([kind == "text" for kind in found])


def read_targets(job: Job, block: Block, name: str) -> Floats:
    """Read a row's target last, as a new class then joins the job's."""
    if not isinstance(job, PredictSettings) or job.kind == "number":
        return read_numbers(block, name)
    if job.kind == "class":
        return _class_codes(block, name, job.classes)
    values = read_numbers(block, name)
    for index in np.flatnonzero((values < 0) | (values > LARGEST_COUNT) | (values % 1 > 0))[:1]:
        try:
            count("it", values[index])
        except ValueError as error:
            raise block.error(int(index), name, str(error)) from None
    return values


def read_weights(block: Block, name: str) -> Floats:
    weights = read_numbers(block, name)
    for index in np.flatnonzero(weights < 0).tolist():
        raise block.error(index, name, f"a weight must be 0 or more, not {weights[index]:g}")
    return weights


def class_checksums(block: Block, name: str) -> Floats:
    """A number for each label, which adds no class."""
    cells = block.cells(name)
    names = {cell: class_name(cell, block.format.missing) for cell in set(cells)}
    sums = {k: zlib.crc32(ascii(spelling_of(v)).encode()) for k, v in names.items() if v}
    return np.array([sums.get(cell, np.nan) for cell in cells], float)


def _class_codes(block: Block, name: str, classes: list[str]) -> Floats:
    cells, codes = block.cells(name), {}
    for cell in dict.fromkeys(cells):
        try:
            codes[cell] = code_of(class_name(cell, block.format.missing), classes)
        except ValueError as error:
            raise block.error(cells.index(cell), name, str(error)) from None
    return np.array([codes[cell] for cell in cells], float)
