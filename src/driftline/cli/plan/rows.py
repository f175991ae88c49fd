"""What `driftline plan` reads from a table: how alike a group's rows are, and their labels."""

from typing import NamedTuple

import numpy as np

from driftline._checks import suggestion
from driftline.curves import Similarity
from driftline.curves.advice.training import MAX_CELLS, LabelledRows
from driftline.curves.grouping import GroupSums
from driftline.numerics.arrays import Floats
from driftline.tables.opening import Table

ASSUMPTIONS = "The theory assumes Gaussian inputs and a linear teacher; your data may have neither."

_BLOCK_ROWS = 4096
_NAMES_SHOWN = 12


class Roles(NamedTuple):
    """The columns that the options name."""

    group: str
    label: str | None
    features: tuple[str, ...]
    ignored: tuple[str, ...]


class Reading(NamedTuple):
    estimate: Similarity
    labelled: LabelledRows | None
    notes: list[str]


def read_rows(table: Table, roles: Roles, *, real_labels: bool) -> Reading:
    """With `real_labels`, a label of more than two values is a number to predict."""
    inputs = _input_columns(table, roles)
    sums, ungrouped = GroupSums(len(inputs)), 0
    kept, groups, labels = [np.empty((0, len(inputs)))], [], []
    is_number = roles.label is not None and table.format.kinds[roles.label] == "number"
    for block in table.blocks(_BLOCK_ROWS):
        names = block.texts(roles.group)
        grouped = [place for place, name in enumerate(names) if name is not None]
        rows = np.column_stack([block.numbers(column) for column in inputs])
        sums.add(rows[grouped], [names[place] for place in grouped])
        ungrouped += len(block) - len(grouped)
        if roles.label is not None:
            cells = block.numbers(roles.label).tolist() if is_number else block.texts(roles.label)
            known = [at for at in grouped if cells[at] is not None and cells[at] == cells[at]]
            kept.append(rows[known])
            groups += [names[place] for place in known]
            labels += [cells[place] for place in known]
            if len(labels) * len(inputs) > MAX_CELLS:
                raise ValueError(f"--label trains on at most {MAX_CELLS:,} cells; pass fewer rows")
    estimate = sums.estimate()
    notes = _notes(table, roles, inputs, estimate, ungrouped)
    if roles.label is None:
        hint = " To check it on these rows, pass `label`."
        return Reading(estimate, None, [*notes, ASSUMPTIONS + hint])
    if len(labels) < estimate.rows:
        notes.append(f"Rows not trained on, for having no label: {estimate.rows - len(labels):,}.")
    signed = _signed(roles.label, labels, real_labels and is_number)
    return Reading(estimate, LabelledRows(np.vstack(kept), signed, groups), [*notes, ASSUMPTIONS])


def _input_columns(table: Table, roles: Roles) -> list[str]:
    others = (roles.group, *roles.ignored, *([] if roles.label is None else [roles.label]))
    for name in (*others, *roles.features):
        if name not in table.columns:
            raise ValueError(
                f"{table.name} has no column {name!r}{suggestion(name, table.columns)}"
            )
    kinds = table.format.kinds
    numeric = [name for name in table.columns if kinds[name] in ("number", "empty")]
    inputs = [name for name in dict.fromkeys(roles.features or numeric) if name not in others]
    if not inputs:
        raise ValueError(f"{table.name} has no numeric column to use as an input")
    return inputs


def _signed(column: str, labels: list, real: bool) -> Floats:
    """Two classes as −1 and 1, or numbers about their mean."""
    classes = sorted(set(labels))
    if len(classes) == 2:
        return np.array([1.0 if label == classes[1] else -1.0 for label in labels])
    if real and len(classes) > 2:
        return (np.array(labels) - np.mean(labels)) / np.std(labels)
    shown = [f"{each:g}" if isinstance(each, float) else repr(each) for each in classes]
    raise ValueError(
        f"column {column!r} must hold two classes, but has {len(classes):,}: {_listed(shown)}"
    )


def _notes(
    table: Table, roles: Roles, inputs: list[str], estimate: Similarity, ungrouped: int
) -> list[str]:
    notes = [
        f"Read {estimate.rows:,} rows in {estimate.groups:,} groups, "
        f"with {estimate.dimension:,} inputs that vary, each centred and scaled.",
        f"Inputs: {_listed(inputs)}.",
    ]
    if unused := [n for n in table.columns if n not in (roles.group, roles.label, *inputs)]:
        notes.append(f"Not used: {_listed(unused)}.")
    if ungrouped:
        notes.append(f"Rows left out for having no group: {ungrouped:,}.")
    return [
        *notes,
        f"Correlation of two rows: {estimate.within:.3f} within a group, "
        f"{estimate.between:.3f} between groups. So the similarity a is {estimate.similarity:.3f}.",
    ]


def _listed(names: list[str]) -> str:
    hidden = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {hidden:,} more" if hidden > 0 else "")
