"""The top level of a command's state, checked before anything is built from it."""

from dataclasses import fields

import numpy as np

from driftline.runs.intake.fingerprint import Fingerprint
from driftline.runs.intake.last_line import KeptLine
from driftline.runs.shaping.carried import check_carried
from driftline.state.checked import MOST_COUNT, Saved, as_damage
from driftline.state.shapes import (
    FARTHEST,
    Shape,
    among,
    checked_elsewhere,
    conform,
    fields_of,
    floats,
    integers,
    mapping,
    optional,
    whole,
)
from driftline.streams.fleets.store import Tree
from driftline.streams.job import Job
from driftline.tables.cells.column_format import ColumnFormat
from driftline.tables.format import TableFormat
from driftline.tables.options import ReadOptions
from driftline.tables.times.stamps import StampFormat
from driftline.tables.times.styles import STYLE_WORDS
from driftline.tables.times.zones import Zone


def check_head(tree: Tree, job_type: type[Job]) -> None:
    """The series are checked as each is restored."""
    head = Saved(tree)
    own: dict[str, Shape] = {
        "settings": fields_of(job_type, seed=whole(0, 2**63 - 1), by=optional(_check_key_columns)),
        "ledger": checked_elsewhere,
    }
    if head["kind"].text() == "stream":
        own |= {"model": checked_elsewhere, "series": Saved.entries}
    conform(head, _HEAD | own)
    with as_damage("settings"):
        job = job_type.from_tree(tree["settings"])
        TableFormat.from_tree(tree["format"])
    head["kind"].require((tree["kind"] == "fleet") == (job.by is not None), "does not fit `by`")
    _check_ledger(head["ledger"], is_fleet=job.by is not None)
    if stamps := head["intake"].get("stamps"):
        _check_stamps(stamps, job, tree["ledger"])
    else:
        head["intake"].require(not job.time or not tree["ledger"]["keys"], "lacks its times")


def _check_key_columns(saved: Saved) -> None:
    conform(saved, [Saved.text] if isinstance(saved.value, list | tuple) else Saved.text)


def _check_ledger(saved: Saved, *, is_fleet: bool) -> None:
    keys = [key.text() for key in saved["keys"].items()]
    saved["keys"].require(len(set(keys)) == len(keys), "name a series twice")
    saved["keys"].require(is_fleet or keys in ([], [""]), "are those of a fleet")
    counts, instants = integers(len(keys), 0, MOST_COUNT), integers(len(keys))
    shape = {
        "keys": checked_elsewhere,
        "sums": mapping(floats(len(keys))),
        "started": integers(len(keys), 0, 1),
        "origin": integers(len(keys), -FARTHEST, FARTHEST),
        **dict.fromkeys(("total_rows", "tie", "doubted"), counts),
        "longest_gap": integers(len(keys), 0, 2 * FARTHEST - 1),
        **dict.fromkeys(
            ("instant", "open_since", "future_since", "appended_at", "far_instant"), instants
        ),
    }
    conform(saved, shape)
    for name, sums in saved["sums"].entries().items():
        # Only sums of errors or weights can overflow, or fall below 0 by rounding.
        if not name.endswith(("error", "crps", "weight", "covered")) and "class_" not in name:
            sums.array(np.float64, None, within=(0, MOST_COUNT))


def _check_stamps(saved: Saved, job: Job, ledger: Tree) -> None:
    stamps = StampFormat.from_tree(saved.value)
    saved["columns"].require(len(stamps.columns) == len(job.time) > 0, "do not fit `time`")
    saved["style"].require("%" in stamps.style or stamps.style in STYLE_WORDS, "is unknown")
    started = ledger["started"] == 1
    instants = ledger["instant"][started]
    saved.require((ledger["origin"][started] <= instants).all(), "end before they begin")
    with as_damage("times"):
        for zone in {stamps.time_zone, job.time_zone} - {None}:
            Zone(str(zone))
        if len(instants):
            stamps.render(instants.min())
            stamps.render(instants.max())


def _check_fingerprint(saved: Saved) -> None:
    blank = Fingerprint([])
    arrays = {
        field.name: _like(value)
        for field in fields(blank)
        if isinstance(value := getattr(blank, field.name), np.ndarray)
    }
    conform(saved, fields_of(Fingerprint, rows=whole(), **arrays))


def _like(array: np.ndarray) -> Shape:
    return lambda saved: saved.array(array.dtype, *array.shape)


def _check_place(saved: Saved) -> None:
    instant, tie = saved.items(2)
    instant.integer(-FARTHEST, FARTHEST)
    tie.integer()


def blank_intake() -> Tree:
    """That of a state which has read no table."""
    return {
        "columns": [],
        "stamps": None,
        "rows_read": 0,
        "first_row": 0,
        "fingerprint": None,
        "last_line": {"ends_lines": False, "kept": None},
        "refused": np.empty(0, np.int64),
        "far_rows": [],
        "recent": None,
    }


_MARK = optional({"target": Saved.text, "file": Saved.text, "length": whole(), "tail": Saved.text})
_HEAD: dict[str, Shape] = {
    "kind": Saved.text,
    "format_version": whole(),
    "command": Saved.text,
    "format": {
        "container": Saved.text,
        "options": fields_of(ReadOptions),
        "separator": optional(Saved.text),
        "has_header": Saved.flag,
        "shaping": optional(check_carried),
        "columns": mapping(
            fields_of(ColumnFormat, kind=among("empty", "number", "stamp", "boolean", "text"))
        ),
    },
    "intake": {
        "columns": [Saved.text],
        "stamps": optional(fields_of(StampFormat)),
        "rows_read": whole(),
        "first_row": whole(),
        "fingerprint": optional(_check_fingerprint),
        "refused": integers(None),
        "far_rows": [mapping(Saved.text)],
        "recent": optional(mapping(floats(None))),
        "last_line": {
            "ends_lines": Saved.flag,
            "kept": optional(fields_of(KeptLine, after=optional(_check_place))),
        },
    },
    "output": _MARK,
    "labels_output": _MARK,
    "journal": optional(Saved.text),
    "pool": checked_elsewhere,
}
