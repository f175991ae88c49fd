"""Refuses, before any work, outputs that could not be written or would destroy something."""

from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Any

from driftline.runs.live.journal import journal_path
from driftline.tables.databases.connection import Database, is_url
from driftline.tables.output import RowWriter

Location = str | PathLike[str] | None


def check_paths(
    source: Any,
    *,
    out: Location,
    append: bool,
    state: Location,
    plot: Location = None,
    labels: Any = None,
    labels_out: Location = None,
) -> None:
    """`source` and `labels` may be frames, and `source` and `out` URLs."""
    if append and out is None and labels_out is None:
        raise ValueError("`append` needs `out`, to name the file that it adds to")
    for written in filter(None, [None if is_url(out) else out, labels_out]):
        RowWriter(Path(written))  # Refuses a format that it cannot write.
        if not Path(written).parent.is_dir():
            raise ValueError(f"{written}: the folder {Path(written).parent} does not exist")
    read, sink = _file_of(source), _file_of(out)
    # One database may hold both tables.
    shares_database = is_url(source) and is_url(out) and _is_same(read, sink)
    files = {
        "the input": None if shares_database else read,
        "`labels`": _file_of(labels),
        "`out`": sink,
        "`state`": _file_of(state),
        "the state's journal": state and journal_path(Path(state)),
        "`plot`": _file_of(plot),
        "`labels_out`": _file_of(labels_out),
    }
    for (earlier, theirs), (option, path) in combinations(files.items(), 2):
        if _is_same(theirs, path):
            raise ValueError(f"{option} would overwrite {earlier}, {path}")


def _file_of(place: Any) -> Path | None:
    if is_url(place):
        place = Database(str(place)).file
    return Path(place) if isinstance(place, str | PathLike) and str(place) != "-" else None


def _is_same(one: Any, other: Any) -> bool:
    """By another name too, as on a disk that ignores case."""
    if not (one and other):
        return False
    return (
        one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
    )
