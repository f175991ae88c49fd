"""Text tables: finding the separator, and splitting lines into records."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice
from typing import Any

from driftline.tables.cells.kinds import is_blank, is_value, is_word, quoted, tidy_text
from driftline.tables.format import TableFormat
from driftline.tables.header import Heading, Record, filled, find_heading, lower_half, usual_width
from driftline.tables.limits import (
    LAYOUT_LINES,
    LIVE_SAMPLE_ROWS,
    LONGEST_LINE,
    MOST_COLUMNS,
    check_width,
)
from driftline.tables.options import ReadOptions
from driftline.tables.records import BadLine, Body, RowReader
from driftline.tables.sources.lines import Lines, unread_line_note

_ONE_COLUMN = "\x1f"
# In order of preference: a comma or a space is the likeliest to stand inside a cell.
_SEPARATORS = ("\t", ";", "|", ",", " ", _ONE_COLUMN)
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.IGNORECASE)
_MOST_COMMENT_LINES = 10_000
_LAYOUT_CHARACTERS = 100_000


@dataclass(frozen=True)
class _Layout:
    """The leading lines as one separator splits them. `ends` are the records' last lines."""

    separator: str
    records: list[Record]
    ends: list[int]
    heading: Heading

    def merit(self) -> tuple[bool, bool, bool, float]:
        """The right separator lays values bare, under as many names as there are cells."""
        cells = [cell.strip() for record in lower_half(self.records) for cell in record]
        in_values = sum(len(cell) for cell in cells if is_value(cell))
        share = in_values / max(1, sum(map(len, cells)))
        header = () if self.heading.header is None else self.records[self.heading.header]
        width = usual_width(self.records)
        if self.separator == _ONE_COLUMN:
            fits = bool(header) and not any(mark in header[0] for mark in "\t;|,")
            return share > 0, fits and share > 0.5, False, share
        fits = len(header) >= width - 1 and len(header) > 1
        return share > 0, fits, self.separator != " " or share > 0.99, share


def read_delimited(lines: Lines, form: TableFormat, saved: TableFormat | None) -> RowReader:
    layout = _settle(lines, form, saved)
    heading = layout.heading
    form.separator = None if layout.separator == _ONE_COLUMN else layout.separator
    top = heading.start if heading.header is None else heading.header
    if above := layout.ends[top - 1] if top else layout.ends[0] - 1:
        form.notes["above"] = f"{above:,} line{'s' * (above > 1)} above the table skipped"
    body = Body(lines.name, layout.records, heading, form)
    skipped = layout.ends[heading.start - 1] if heading.start else layout.ends[0] - 1
    if heading.header is None and saved and saved.has_header:
        _borrow_names(body.names, saved, form)
    records = _records(lines, layout, skipped, body.width, form)
    return RowReader(body.names, body.rows(records))


def _borrow_names(names: dict[int, str], saved: TableFormat, form: TableFormat) -> None:
    """Rows without their header, as `tail` gives them, go on under the names that were saved."""
    if len(names) == len(saved.columns):
        names.update(zip(list(names), saved.columns, strict=True))
        form.has_header = True
        form.notes["names"] = "no header: the columns are taken to be those of the last run"


def _settle(lines: Lines, form: TableFormat, saved: TableFormat | None) -> _Layout:
    """Read ahead until the layout can be told: in a live pipe, no further than need be."""
    enough_rows = 1 if saved else LIVE_SAMPLE_ROWS
    while True:
        head, comments = _leading_lines(lines, form.options, saved)
        is_full = len(head) < len(lines.ahead) or comments > _MOST_COMMENT_LINES
        if is_full or lines.ended:
            if comments >= len(head):
                raise ValueError(f"{lines.name} {'holds no table' if head else 'is empty'}")
            return _choose(lines.name, head, comments, form, saved)
        if len(head) > max(comments, form.options.header or 0) and lines.would_wait(lines.count):
            layout = _choose(lines.name, head, comments, form, saved)
            below = layout.records[layout.heading.start :]
            if sum(any(map(is_value, record)) for record in below) >= enough_rows:
                return layout
        if len(lines.ahead) <= len(head):
            lines.read_more()


def _leading_lines(
    lines: Lines, options: ReadOptions, saved: TableFormat | None
) -> tuple[list[str], int]:
    """The lines to judge by, and how many of them are comments or empty before any other."""
    # A half-written line could mislead, so it counts only where there is little else to go by.
    is_whole = lines.ended and lines.unfinished and not (saved and lines.ahead)
    head = lines.ahead + ([lines.unfinished] if is_whole else [])
    comments = 0
    while comments < len(head) and _is_preamble(head[comments]):
        comments += 1
    start = max(comments, options.header or 0)
    end, characters = start, 0
    while end < min(len(head), start + LAYOUT_LINES):
        if characters > _LAYOUT_CHARACTERS and end >= start + LIVE_SAMPLE_ROWS:
            break
        characters += len(head[end])
        end += 1
    return head[:end], comments


def _is_preamble(line: str) -> bool:
    if line.startswith("#"):
        return not line.startswith("#N/A")
    return not line.strip() or line.startswith("```") or bool(_DECLARATION.fullmatch(line))


def _choose(
    name: str, head: list[str], comments: int, form: TableFormat, saved: TableFormat | None
) -> _Layout:
    options = form.options
    if (options.header or 0) > len(head):
        raise ValueError(f"`header={options.header}`: {name} has only {len(head)} lines")
    declared = _DECLARATION.fullmatch(head[0])
    given = options.separator or (declared[1] if declared else None)
    present = [mark for mark in _SEPARATORS if any(mark in line for line in head[comments:])]
    layouts = []
    for separator in [given] if given else [*present, _ONE_COLUMN]:
        try:
            layout = _lay_out(name, head, comments, separator, options.header, saved)
        except csv.Error:
            continue
        if given or separator == _ONE_COLUMN or usual_width(layout.records) > 1:
            layouts.append(layout)
    if not layouts:
        raise ValueError(f"{name}: {_cause('field limit')}")
    return max(layouts, key=_Layout.merit)


def _lay_out(
    name: str,
    head: list[str],
    comments: int,
    separator: str,
    header_line: int | None,
    saved: TableFormat | None,
) -> _Layout:
    first = header_line - 1 if header_line else comments
    reader = _reader(head[first:], separator, strict=False)
    records: list[Record] = []
    ends = []
    for record in reader:
        records.append(record)
        ends.append(first + reader.line_num)
    if usual_width(records) > MOST_COLUMNS and separator != " ":
        check_width(name, usual_width(records))
    if header_line:
        return _Layout(separator, records, ends, find_heading(records, header=0))
    named = False if header_line == 0 or (saved and not saved.has_header) else None
    known = _known_header(records, saved)
    heading = find_heading(records, header=known, named=named)
    if separator == " " and heading.header is not None:
        # Any title splits at spaces, so only an exact count of words makes a header.
        is_title = len(records[heading.header]) != usual_width(records)
        heading = find_heading(records, named=False) if is_title else heading
    if heading == Heading(None, 0) and named is None and comments:
        # NumPy and many instruments write the names as the last comment.
        names: list[str] = next(
            _reader([head[first - 1].lstrip("# ")], separator, strict=False), []
        )
        if len(names) == usual_width(records) and any(map(is_word, names)):
            return _Layout(separator, [names, *records], [first, *ends], Heading(0, 1))
    return _Layout(separator, records, ends, heading)


def _known_header(records: Sequence[Record], saved: TableFormat | None) -> int | None:
    if saved is None or not saved.has_header:
        return None
    names = set(saved.columns)
    found = (i for i, row in enumerate(records) if set(map(tidy_text, filled(row))) == names)
    return next(found, None)


def _reader(lines: Iterable[str], separator: str, *, strict: bool) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _records(
    lines: Lines, layout: _Layout, skipped: int, width: int, form: TableFormat
) -> Iterator[Record | None]:
    def unfinished() -> Iterator[str]:
        if not is_blank(lines.unfinished):
            yield lines.unfinished

    source = islice(chain(lines, unfinished()), skipped, None)
    reader = _reader(source, layout.separator, strict=True)
    used = skipped
    while True:
        try:
            for record in reader:
                first, used = used + 1, skipped + reader.line_num
                if used > first and (rows := _swallowed_rows(record, layout, lines.name, first)):
                    form.notes["quotes"] = f"a lone quote in line {first} was passed over"
                    yield from rows
                elif used <= lines.count or _accepts_last(
                    record, lines.unfinished, layout, width, form
                ):
                    lines.unfinished_was_read = used > lines.count
                    yield record
                if lines.live and lines.would_wait(used):
                    yield None
            return
        except csv.Error as error:
            if used >= lines.count and "end of data" in str(error):
                form.notes["last line"] = unread_line_note(lines.unfinished, may_be_whole=False)
                return
            first, used = used + 1, skipped + reader.line_num
            problem = ValueError(f"{lines.name}, line {first}: {_cause(str(error))}")
            if used > first:  # Skipping it would take whole rows with it.
                raise problem from None
            yield BadLine(problem, form)


def _swallowed_rows(record: Record, layout: _Layout, name: str, line: int) -> list[Record]:
    """The rows between two lone quotes, such as ditto marks, that seemed to be one long cell."""
    rows = [text.split(layout.separator) for text in layout.separator.join(record).split("\n")]
    whole = [row for row in rows if len(row) == len(record)]
    valued = list(map(is_value, record))
    alike = [row for row in whole if all(compress(map(is_value, row), valued))]
    if len(record) == 1 or not any(valued) or len(alike) < max(2, len(rows) / 2):
        return []
    if len(whole) < len(rows):
        raise ValueError(
            f"{name}, line {line}: a lone quote makes one cell of the next {len(rows) - 1:,} "
            'lines; remove it, or write it as "" inside quotes'
        )
    return list(rows)


def _cause(complaint: str) -> str:
    if "field limit" in complaint:
        limit = min(csv.field_size_limit(), LONGEST_LINE)
        return f"a quote is never closed, or a cell passes the limit of {limit:,} characters"
    return 'a quote is not closed where its cell ends; inside quotes, write " as ""'


def _accepts_last(
    record: Record, line: str, layout: _Layout, width: int, form: TableFormat
) -> bool:
    """Whether to read a last line that has no line end, and so may be still in the writing."""
    if len(record) < width:
        form.notes["last line"] = unread_line_note(line, may_be_whole=False)
        return False
    earlier = layout.records[layout.heading.start : -1]
    lengths = sorted(len(row[-1]) for row in earlier if len(row) == len(record))
    if lengths and len(record[-1]) < lengths[len(lengths) // 2]:
        form.notes["last line"] = f"the last line was read, but may be cut short: {quoted(line)}"
    return True
