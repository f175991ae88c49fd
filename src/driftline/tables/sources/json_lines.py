"""JSON Lines: one object a line, whose keys are the columns."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from driftline.tables.cells.kinds import quoted, tidy_text
from driftline.tables.format import TableFormat
from driftline.tables.limits import LIVE_SAMPLE_ROWS, SAMPLE_CELLS, SAMPLE_ROWS, check_width
from driftline.tables.records import BadLine, RowReader
from driftline.tables.sources.lines import Lines, unread_line_note

_Item = dict[str, Any] | BadLine

_LITERALS = {None: "", True: "true", False: "false"}


def is_json(lines: Lines) -> bool:
    """Whether the first line that says anything opens an object, or an array of them."""
    while True:
        for line in [*lines.ahead, lines.unfinished if lines.ended else ""]:
            if not _says_nothing(line):
                start = "".join(line[:200].split())
                return start.startswith(('{"', "[{")) or start in ("{", "[", "{}")
        if lines.ended or lines.count > SAMPLE_ROWS:
            return False
        lines.read_more()


def read_json_lines(lines: Lines, form: TableFormat, saved: TableFormat | None) -> RowReader:
    objects = _objects(lines, form)
    sample: list[_Item] = []
    keys: dict[str, None] = {}
    for item in objects:
        if item is not None:
            sample.append(item)
            keys.update(dict.fromkeys(item))
            check_width(lines.name, len(keys))
        elif len(sample) >= (1 if saved else LIVE_SAMPLE_ROWS):
            break
        if len(sample) >= SAMPLE_ROWS or len(sample) * len(keys) > SAMPLE_CELLS:
            break
    # A key may be absent from a whole file, where a column would merely be empty.
    names = list(dict.fromkeys([*(saved.columns if saved else ()), *map(tidy_text, keys)]))
    if not names:
        raise ValueError(f"{lines.name} holds no table")
    rows = _rows(chain(sample, [None], objects), names, form)
    return RowReader(dict(enumerate(names)), rows)


def _says_nothing(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#", "/", "`")


def _objects(lines: Lines, form: TableFormat) -> Iterator[_Item | None]:
    for number, line in enumerate(lines, 1):
        if not _says_nothing(line):
            try:
                yield _parse(line, f"{lines.name}, line {number}")
            except ValueError as problem:
                yield BadLine(problem, form)
        if lines.live and lines.would_wait(number):
            yield None
    if not _says_nothing(lines.unfinished):
        try:
            yield _parse(lines.unfinished, f"{lines.name}, line {lines.count + 1}")
        except ValueError:
            if lines.count == 0 or not lines.unfinished.lstrip().startswith("{"):
                raise
            form.notes["last line"] = unread_line_note(lines.unfinished, may_be_whole=False)


def _parse(line: str, place: str) -> dict[str, Any]:
    try:
        item = json.loads(line)
    except (ValueError, RecursionError):
        item = None
    if not isinstance(item, dict):
        raise ValueError(
            f"{place}: {quoted(line)} is not a JSON object; JSON Lines has one whole object on "
            "each line, with no array around them"
        )
    return item


def _rows(
    objects: Iterator[_Item | None], names: list[str], form: TableFormat
) -> Iterator[list[Any] | None]:
    known = set(names)
    row = 0
    for item in objects:
        if item is None:
            yield None
            continue
        row += 1
        if isinstance(item, BadLine):
            form.bad_rows[row] = item.problem
            yield [""] * len(names)
            continue
        if not known.issuperset(item):
            item = {tidy_text(key): value for key, value in item.items()}
            if late := [key for key in item if key not in known]:
                form.notes.setdefault(
                    "late key",
                    f"keys that the leading sample lacks were ignored, from {quoted(late[0])} in "
                    f"row {row}; to use one, give it as null in the first row",
                )
        cells = map(item.get, names)
        yield [_LITERALS[cell] if cell is None or type(cell) is bool else cell for cell in cells]
