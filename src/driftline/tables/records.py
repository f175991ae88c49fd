"""From the records below a header to rows of data: gaps, comments, repeats and footers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from driftline._text import listed
from driftline.tables.cells.kinds import is_blank, is_status, is_word, quoted, tidy_text
from driftline.tables.format import TableFormat
from driftline.tables.header import Heading, Record, column_names, filled, is_rule, tidied
from driftline.tables.limits import check_width
from driftline.tables.options import SKIP_ADVICE

# Among records, None marks a moment when a live pipe has nothing more to give.
Records = Iterable[Record | None]

_SUMMARY = re.compile(
    r"((grand|sub) ?)?(totals?|sum|summe|gesamt|average|avg|mean|median|min(imum)?|max(imum)?"
    r"|count|std ?dev)\s*:?",
    re.IGNORECASE,
)
_LONGEST_FOOTER = 50


class BadLine(list[str]):
    """Stands among records for a line that could not be split."""

    def __init__(self, problem: ValueError, form: TableFormat) -> None:
        if not form.options.skip_bad_lines:
            raise ValueError(f"{problem}{SKIP_ADVICE}") from None
        self.problem = problem


class RowReader:
    """Hands out rows as columns of cells."""

    def __init__(self, names: dict[int, str], rows: Records) -> None:
        self.names = names
        self._rows = iter(rows)

    def __call__(self, size: int) -> dict[str, np.ndarray] | None:
        """Up to `size` rows: fewer at a pause or at the end, and None after it."""
        rows = []
        for row in self._rows:
            if row is not None:
                rows.append(row)
            if len(rows) == size or (row is None and rows):
                break
        if not rows:
            return None
        columns = list(zip(*rows, strict=True))
        return {
            name: np.fromiter(columns[position], object, len(rows))
            for position, name in self.names.items()
        }


class Body:
    """Sorts the records of a text file or a sheet into data and the rest, noting what it skips."""

    def __init__(
        self, name: str, head: Sequence[Record], heading: Heading, form: TableFormat
    ) -> None:
        header = None if heading.header is None else head[heading.header]
        sample = head[heading.start :]
        check_width(name, max(map(len, head), default=0))
        self.names = column_names(header, sample)
        if not self.names:
            raise ValueError(f"{name} holds no table")
        self.width = max(self.names) + 1
        self._name = name
        self._form = form
        self._first = min(self.names)
        self._repeats = [] if header is None else head[heading.header : heading.start]
        self._repeats = [tidied(filled(record)) for record in self._repeats]
        self._repeat_starts = {record[0] for record in self._repeats if record}
        starts = "|".join(map(re.escape, self._repeat_starts))
        self._suspect = re.compile(
            rf"\s*(?:[#\ufeff]|---|(?:{_SUMMARY.pattern}|{starts}|)\s*$)", re.IGNORECASE
        )
        labels = [row[self._first] for row in sample if len(row) > self._first]
        labels = [cell for cell in labels if is_word(cell) and not is_status(cell)]
        self._has_labels = 2 * len(labels) > len(sample)
        self._usual_labels = {label for label, count in Counter(labels).items() if count > 1}
        forms = Counter(map(_form, labels)).items()
        self._usual_forms = {form for form, count in forms if 2 * count > max(2, len(sample))}
        self._counts: Counter[str] = Counter()
        self._first_rows: dict[str, int] = {}
        self._row = 0
        form.has_header = header is not None
        self._note_heading(head, heading)

    def _note_heading(self, head: Sequence[Record], heading: Heading) -> None:
        if heading.header is None:
            return
        if units := [r for r in head[heading.header + 1 : heading.start] if filled(r)]:
            self._form.notes["units"] = f"skipped below the header: {_shown(units[0])}"
        header = tidied(head[heading.header])
        if renamed := [name for at, name in self.names.items() if header[at] not in ("", name)]:
            self._form.notes["names"] = f"repeated names became {listed(renamed)}"

    def rows(self, records: Records) -> Iterator[Record | None]:
        """Rows of equal width. What may be a footer is held back until data follow, or none do."""
        held: list[Record] = []
        width, first, suspect = self.width, self._first, self._suspect.match
        for record in records:
            if record is None:
                yield None
                continue
            # A quick test, which nearly every row passes.
            is_plain = (
                len(record) >= width
                and record.count("") < max(1, len(record) - 1)
                and not (type(record[first]) is str and suspect(record[first]))
            )
            if (held or not is_plain) and type(record) is not BadLine:
                if self._is_skipped(record):
                    continue
                if self._may_be_footer(record, held):
                    held.append(record)
                    continue
            for earlier in held:
                yield self._fit(earlier)
            held.clear()
            yield self._fit(record)
        if footer := [record for record in held if filled(record)]:
            self._form.notes["footer"] = f"skipped at the end: {_shown(footer[0])}" + (
                f" and {len(footer) - 1} more" if len(footer) > 1 else ""
            )

    def _is_skipped(self, record: Record) -> bool:
        lead = next((cell for cell in record if not is_blank(cell)), None)
        if lead is None:
            # In a table of one column, an empty line is how a missing value looks.
            if len(self.names) > 1 and len(record) > 1:
                self._count("empty", "rows of empty cells skipped", "before")
            return len(self.names) > 1
        if not isinstance(lead, str):
            return False
        if lead.startswith("#") and lead is record[0] and self._is_comment(record):
            return True
        if tidy_text(lead) in self._repeat_starts and tidied(filled(record)) in self._repeats:
            self._count("repeat", "repeats of the header skipped", "before")
            return True
        return False

    def _is_comment(self, record: Record) -> bool:
        lead = record[0]
        if len(record) >= self.width and len(filled(record)) > 1:
            return lead.startswith("# ") and not self._has_labels
        return lead == "#" or (is_word(lead) and not is_status(lead)) or self.width > 1

    def _may_be_footer(self, record: Record, held: list[Record]) -> bool:
        cells = filled(record)
        if not cells:
            return True
        lead = cells[0]
        if len(held) >= _LONGEST_FOOTER or not is_word(lead):
            return False
        if lead in self._usual_labels or _form(lead) in self._usual_forms:
            return False
        if _SUMMARY.fullmatch(lead.strip()) or is_rule(record):
            return True
        if len(self.names) == 1 or is_status(lead) or self._form.missing.covers(lead):
            return False
        is_short = len(cells) == 1 or 2 * len(record) <= self.width
        return is_short or (bool(held) and not self._has_labels)

    def _fit(self, record: Record) -> Record:
        self._row += 1
        if len(record) == self.width:
            return record
        is_short = len(record) < self.width
        if filled(record[self.width :]) or (is_short and record and self._form.separator == " "):
            problem = ValueError(
                f"{self._name}, row {self._row}: {len(record)} cells where the table has "
                f"{self.width} columns, in {_shown(record)}; correct the row, or pass `separator` "
                "or `header`"
            )
            record = BadLine(problem, self._form)
        if type(record) is BadLine:
            self._form.bad_rows[self._row] = record.problem
            return [""] * self.width
        if not is_short:
            return record[: self.width]
        if self._form.container == "text":
            self._count("short", "rows that end early, with the rest read as missing", "at")
        return [*record, *[""] * (self.width - len(record))]

    def _count(self, topic: str, words: str, where: str) -> None:
        self._counts[topic] += 1
        first = self._first_rows.setdefault(topic, self._row + (where == "before"))
        self._form.notes[topic] = f"{words}: {self._counts[topic]:,}, the first {where} row {first}"


def _form(label: str) -> str:
    """What labels such as "week 9" and "week 10" share."""
    return re.sub(r"\d+", "0", label)


def _shown(record: Record) -> str:
    return quoted(" | ".join(tidied(filled(record))))
