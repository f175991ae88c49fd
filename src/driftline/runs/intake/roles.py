"""Which column does what, and the reading of each as its role requires."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np

from driftline._checks import suggestion
from driftline._text import listed, split_names
from driftline.features.rows import LARGEST_VALUE
from driftline.numerics.arrays import Floats
from driftline.streams.job import Job
from driftline.tables.header import header_spelling
from driftline.tables.opening import Block, Table
from driftline.tables.row_arrays import RowArrays, blank_like

Problems = dict[int, ValueError]

_NAMING_OPTIONS = ("target", "features", "ignore", "time", "by", "id", "keep", "weight", "others")


class Roles:
    """A table may lack inputs that are among the `known` columns of earlier runs."""

    def __init__(self, job: Job, table: Table, known: tuple[str, ...] = ()) -> None:
        self._kinds = table.format.kinds
        keys = job.keys
        named = {"`target`": job.targets, "`time`": job.time, "`by`": keys}
        named["`keep`" if job.id_column is None else "`id` or `keep`"] = job.copied_columns
        weights = named["`weight`"] = tuple(filter(None, [job.weight_column]))
        _check_names(
            table, named | {"`features`": job.features or (), "`ignore`": job.ignore}, known
        )
        for each in job.members:
            if self._kinds[each.target] in ("text", "stamp") and not each.has_classes:
                raise _not_numbers(table, each.target)
        taken = {*job.targets, *job.time, *keys, *job.ignore, *job.copied_columns, *weights}
        others = [name for name in table.columns if name not in taken]
        stamps = tuple(name for name in others if self._kinds[name] == "stamp")
        if job.features is not None:
            if timed := [name for name in job.features if name in stamps]:
                raise ValueError(f"{timed[0]!r} holds times: name it in `time`, not in `features`")
            others = [name for name in job.features if name in self._kinds]
        elif not job.features_by_default:
            others = []
        self.features = tuple(name for name in others if name not in stamps)
        self.unused_stamps = stamps if job.features is None else ()

    def read_feature(self, block: Block, name: str) -> np.ndarray:
        if self._kinds[name] == "empty":
            self._kinds[name] = _kind_of_first_value(block, name)
        if self._kinds[name] == "text":
            return np.array(block.texts(name), dtype=object)
        return read_numbers(block, name)


def as_in_header(settings: dict[str, Any], columns: Collection[str]) -> dict[str, Any]:
    """The settings, with each column's name as the header spells it."""
    respelt = partial(header_spelling, columns=columns)
    names = {option: settings[option] for option in _NAMING_OPTIONS if settings.get(option)}
    if "by" in names:
        names["by"] = _key_columns(names["by"], columns)
    return settings | {
        option: respelt(value) if isinstance(value, str) else tuple(map(respelt, value))
        for option, value in names.items()
    }


def _key_columns(by: str | tuple[str, ...], columns: Collection[str]) -> str | tuple[str, ...]:
    """Text is a list of columns, unless one column has the whole of it as its name."""
    if isinstance(by, str) and header_spelling(by, columns) not in columns:
        by = split_names(by) or by
    return by[0] if len(by) == 1 else by


def read_numbers(block: Block, name: str) -> Floats:
    values = block.numbers(name)
    for index in np.flatnonzero(np.abs(values) > LARGEST_VALUE).tolist():
        cause = (
            f"{values[index]:g} is beyond the limit of ±{LARGEST_VALUE:g}; if it stands for no "
            f"value, pass `missing={values[index].item()!r}`"
        )
        raise block.error(index, name, cause)
    return values


def read_leniently(
    block: Block, rows: np.ndarray, read: Callable[[Block], RowArrays], problems: Problems
) -> RowArrays:
    """Columns for the whole block, filled at `rows`. Those that `read` refuses join `problems`."""
    wanted = block if len(rows) == len(block) else block.take(rows)
    try:
        found = read(wanted)
    except ValueError:
        wrong = faults(wanted, read)
        problems.update({int(rows[index]): error for index, error in wrong.items()})
        rows = np.delete(rows, list(wrong))
        found = read(block.take(rows))
    if len(rows) == len(block):
        return found
    whole = {name: blank_like(values, len(block)) for name, values in found.items()}
    for name, values in found.items():
        whole[name][rows] = values
    return whole


def faults(block: Block, read: Callable[[Block], Any]) -> Problems:
    """The error of each row that `read` refuses, by the row's index, found by halving."""
    try:
        read(block)
    except ValueError as error:
        if len(block) <= 1:
            return dict.fromkeys(range(len(block)), error)
        half = len(block) // 2
        first, second = (
            faults(block.take(part), read) for part in (slice(half), slice(half, None))
        )
        return first | {half + index: fault for index, fault in second.items()}
    return {}


def _kind_of_first_value(block: Block, name: str) -> str:
    """For a column that was empty throughout the leading sample."""
    cells = block.cells(name)
    blanks = {cell for cell in set(cells) if block.format.missing.covers(cell)}
    first = next((index for index, cell in enumerate(cells) if cell not in blanks), None)
    if first is None:
        return "empty"
    return "text" if faults(block.take([first]), lambda row: row.numbers(name)) else "number"


def _check_names(table: Table, named: dict[str, tuple[str, ...]], known: tuple[str, ...]) -> None:
    owners: dict[str, str] = {}
    for option, names in named.items():
        for name in names:
            may_vanish = option in ("`features`", "`ignore`") and name in known
            if name not in table.columns and not may_vanish:
                hint = suggestion(name, table.columns) or f"; it has {listed(table.columns)}"
                raise ValueError(f"{option}: {table.name} has no column {name!r}{hint}")
            is_kept_anyway = option == "`ignore`" and "`keep`" in owners.get(name, "")
            is_kept_anyway |= option == "`weight`" and "`keep`" in owners.get(name, "")
            if name in owners and not is_kept_anyway:
                where = (
                    f"twice in {option}"
                    if owners[name] == option
                    else f"in both {owners[name]} and {option}"
                )
                raise ValueError(f"the column {name!r} is named {where}")
            owners[name] = option


def _not_numbers(table: Table, target: str) -> ValueError:
    cells = table.sample.cells(target)
    wrong = faults(table.sample, lambda block: block.numbers(target))
    if not wrong:
        return ValueError(f"the target {target!r} must be a number, not a category")
    index = min(wrong)
    cause = (
        f"the target must be a number, not {cells[index][:60]!r}; if that stands for no value, "
        "pass it to `missing`"
    )
    return table.sample.error(index, target, cause)
