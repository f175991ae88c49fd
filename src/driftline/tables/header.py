"""Where a table's names and rows begin, among titles, export details and units."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from driftline.tables.cells.kinds import (
    as_written,
    is_blank,
    is_status,
    is_value,
    is_word,
    tidy_text,
)
from driftline.tables.times.headings import time_headings

Record = Sequence[Any]

_BODY_ROWS = 3
_PARQUET_INDEX = "__index_level_0__"
_UNIT = re.compile(
    r"[(\[].*[)\]]|\w{0,3}[%°º‰] ?\w{0,3}|[^\W\d]{1,4}[23]?/\w{1,4}"
    r"|deg ?[cf]?|[yd]{2,4}[-/.]m.*|hh:mm.*|units?"
    r"|[kmµμ]?(g|m[23²³]?|l|s|pa|bar[ag]?|w|wh|v|a|hz)|psi[ag]?|pp[mb]|rpm|sec|min|h|k|c|cm|-",
    re.IGNORECASE,
)
_RULE = re.compile(r"[-=+:| ]*[-=]{4}[-=+:| ]*")


@dataclass(frozen=True)
class Heading:
    """Indices of the record of names, if there is one, and of the first record of data."""

    header: int | None
    start: int


def filled(record: Record) -> list[Any]:
    return [cell for cell in record if not is_blank(cell)]


def tidied(record: Record) -> list[str]:
    return [tidy_text(as_written(cell)) for cell in record]


def is_rule(record: Record) -> bool:
    """A line of dashes, as database tools print below the names."""
    return _RULE.fullmatch("".join(map(str, record))) is not None and "---" in str(record[0])


def find_heading(
    records: Sequence[Record], *, header: int | None = None, named: bool | None = None
) -> Heading:
    """`header` is the index of the names if that is known, and `named` whether there are any."""
    shape = _Shape(records)
    body = shape.body()
    if header is None and named is not False:
        header = shape.header(body)
    if header is None:
        return Heading(None, shape.first_unnamed(body))
    start = header + 1
    for index in range(start, len(records)):
        if shape.is_units(index):
            start = index + 1
        elif filled(records[index]):
            break
    return Heading(header, start)


def column_names(header: Record | None, sample: Sequence[Record]) -> dict[int, str]:
    """Names by position. A column with neither a name nor a value is left out."""
    if header is None:
        header = [""] * usual_width(sample)
    names: dict[int, str] = {}
    written = tidied(header)
    reserved, taken = set(written), set()
    for position, own in enumerate(written):
        if not own and all(is_blank(row[position]) for row in sample if position < len(row)):
            continue
        name = stem = own or str(position + 1)
        copy = 1
        while name in taken or (name != own and name in reserved):
            copy += 1
            name = f"{stem} ({copy})"
        names[position] = name
        taken.add(name)
    return names


def header_spelling(name: str, columns: Collection[str]) -> str:
    """A typed name as the header has it, if just one column differs only in case or spacing."""
    tidy = tidy_text(name)
    if tidy == "index" and tidy not in columns and _PARQUET_INDEX in columns:
        return _PARQUET_INDEX
    alike = [column for column in columns if column.casefold() == tidy.casefold()]
    return alike[0] if len(alike) == 1 else tidy


def respell_names(names: dict[int, str], earlier: Collection[str]) -> None:
    """Let a column whose name has changed only in case stay the column that it was."""
    absent = {name.casefold(): name for name in sorted(set(earlier) - set(names.values()))}
    for position, name in names.items():
        if name not in earlier:
            names[position] = absent.pop(name.casefold(), name)


def lower_half(records: Sequence[Record]) -> list[Record]:
    """The records least likely to be titles."""
    used = [record for record in records if filled(record)]
    return used[len(used) // 2 :]


def usual_width(records: Sequence[Record]) -> int:
    widths = Counter(map(len, lower_half(records)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


class _Shape:
    """Judges records by what they hold in the columns where the table's body holds values."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.width = usual_width(records)
        lower = [record for record in lower_half(records) if any(map(is_value, record))]
        self.valued = [
            position
            for position in range(self.width)
            if (cells := [row[position] for row in lower if position < len(row)])
            and sum(map(is_value, cells)) >= max(1, sum(map(is_word, cells)))
        ]

    def _tally(self, index: int) -> tuple[int, int]:
        """How many values and words stand where values belong."""
        record = self.records[index]
        cells = [record[position] for position in self.valued if position < len(record)]
        return sum(map(is_value, cells)), sum(map(is_word, cells))

    def _is_data(self, index: int) -> bool:
        values, words = self._tally(index)
        record = self.records[index]
        is_detail = len(filled(record)) == 2 and self.width > 2 and is_word(record[0])
        return values > words and 2 * len(record) > self.width and not is_detail

    def _is_names(self, index: int) -> bool:
        values, words = self._tally(index)
        record = self.records[index]
        wide = len(filled(record)) > 1 or len(record) == self.width <= 2
        return not values and wide and 2 * words >= max(1, len(self.valued)) and not is_rule(record)

    def _is_outage(self, index: int) -> bool:
        return all(map(is_status, filter(is_word, self.records[index])))

    def is_units(self, index: int) -> bool:
        record = self.records[index]
        if filled(record) and is_rule(record):
            return True
        if not self.valued or self._tally(index)[0]:
            return False
        if self._is_outage(index):
            return set(map(str, filled(record))) == {"-"} and self.width > 1
        return _resembles_units(record) or (self._is_names(index) and self.width > 2)

    def body(self) -> int | None:
        """The first of several successive rows of data."""
        run: list[int] = []
        for index, record in enumerate(self.records):
            if self._is_data(index):
                run.append(index)
                if len(run) == _BODY_ROWS:
                    break
            elif filled(record):
                run = []
        return run[0] if run else None

    def header(self, body: int | None) -> int | None:
        records = self.records
        used = [index for index in range(len(records))[:body] if filled(records[index])]
        if not self.valued:
            return max(used, key=lambda index: len(filled(records[index])), default=None)
        wordy = [index for index in used if self._is_names(index)]
        wordy = [index for index in wordy if index == wordy[0] or not self._is_outage(index)]
        if not wordy:
            return self._header_with_values(used[-1:] + ([] if body is None else [body]))
        run = wordy[-1:]
        while run[0] - 1 in wordy:
            run.insert(0, run[0] - 1)
        run = [index for index in run if not _resembles_units(records[index])] or run[:1]
        # In a narrow table, a title or a "key,value" line is as wide as the names below it.
        ranked = run if self.width > 2 else run[::-1]
        best = max(ranked, key=lambda index: len(set(filled(records[index]))))
        return next(index for index in used if tidied(records[index]) == tidied(records[best]))

    def _header_with_values(self, candidates: list[int]) -> int | None:
        """Names of which some are numbers: wavelengths, years, or a frame's 0, 1, 2."""
        for index in reversed(candidates):
            cells = filled(self.records[index])
            counts = len(cells) > 1 and cells == [str(number) for number in range(len(cells))]
            if counts and not self._is_whole_numbers(index + 1):
                return index
            if self._is_times(index):
                return index
            wide = len(cells) > 1 and len(self.records[index]) >= self.width
            if wide and self._tally(index)[1] and not self._is_outage(index):
                return index
        return None

    def _is_times(self, index: int) -> bool:
        """Whether years or dates run across a row, as they do not across the row below it."""
        below = next((record for record in self.records[index + 1 :] if filled(record)), ())
        own, others = (time_headings(tidied(record)) for record in (self.records[index], below))
        if len(own) < max(_BODY_ROWS, len(self.valued) / 2):
            return False
        steps, steps_below = (
            {int(later) - int(year) for year, later in pairwise(filter(str.isdecimal, names))}
            for names in (own, others)
        )
        if len(steps) == 1 and steps != steps_below:
            return True
        runs_one_way = len({step > 0 for step in steps}) <= 1
        return runs_one_way and 2 * len(others) < len(own)

    def _is_whole_numbers(self, index: int) -> bool:
        following = self.records[index : index + _BODY_ROWS]
        return all(str(cell).strip("- ").isdigit() for row in following for cell in filled(row))

    def first_unnamed(self, body: int | None) -> int:
        """Without a header, every row that could be data is kept."""
        start = body or 0
        while start and len(self.records[start - 1]) == self.width:
            record = self.records[start - 1]
            is_title = len(filled(record)) <= 1 < self.width or self._is_names(start - 1)
            if is_title and not self._is_outage(start - 1):
                break
            start -= 1
        return start


def _resembles_units(record: Record) -> bool:
    cells = [as_written(cell).strip() for cell in filled(record)]
    units = sum(_UNIT.fullmatch(cell) is not None for cell in cells)
    # Columns called a, b, c or g, h are not amperes and grams.
    return 2 * units >= len(cells) > 0 and not all(len(c) == 1 and c.isalpha() for c in cells)
