"""Everything that was decided about a table, which a state file keeps."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np

from driftline._checks import suggestion
from driftline._text import listed
from driftline.tables.cells.column_format import ColumnFormat, Missing
from driftline.tables.cells.kinds import as_written, quoted, tidy_text
from driftline.tables.cells.numerals import Mark
from driftline.tables.header import header_spelling
from driftline.tables.options import ReadOptions

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_MARKS: dict[str | None, Mark] = {".": "point", ",": "comma"}


@dataclass
class TableFormat:
    """`notes` and `warnings` tell what was met in this file, by topic, and are not kept.

    `options` are those that the user gave, in this run or an earlier one. Under `skip_bad_lines`,
    a line that cannot be split becomes a row of empty cells, with its problem in `bad_rows`.
    `shaping` is what the stage that reshapes the rows has carried over.
    """

    container: str
    options: ReadOptions
    separator: str | None = None
    has_header: bool = True
    columns: dict[str, ColumnFormat] = field(default_factory=dict)
    shaping: dict[str, Any] | None = None
    notes: dict[str, str] = field(default_factory=dict, compare=False)
    warnings: dict[str, str] = field(default_factory=dict, compare=False)
    bad_rows: dict[int, ValueError] = field(default_factory=dict, compare=False)

    @property
    def kinds(self) -> dict[str, str]:
        return {name: column.kind for name, column in self.columns.items()}

    @cached_property
    def missing(self) -> Missing:
        return Missing(self.options.missing)

    def decide_columns(self, sample: dict[str, np.ndarray], saved: "TableFormat | None") -> None:
        categories = (header_spelling(name, sample) for name in self.options.categories)
        self.options = replace(self.options, categories=tuple(dict.fromkeys(categories)))
        for name in self.options.categories:
            may_be_absent = self.options.long or (saved and name in saved.options.categories)
            if name not in sample and not may_be_absent:
                raise ValueError(f"`categories`: no column {name!r}{suggestion(name, sample)}")
        own = {name: ColumnFormat.decide(cells, self.missing) for name, cells in sample.items()}
        earlier = saved.columns if saved else {}
        shown = {column.mark for column in own.values()} - {"unknown"}
        shown = shown or {column.mark for column in earlier.values()} & {"point", "comma"}
        for name, column in own.items():
            if column.mark == "unknown":
                column = replace(column, mark=self._presumed_mark(sample[name], shown))
            if name in earlier:
                column = self._carry_over(earlier[name], column)
            if name in self.options.categories:
                column = ColumnFormat("text", column.mark)
            self.columns[name] = replace(column, mark=_MARKS.get(self.options.decimal, column.mark))
            if column.kind == "text":
                self._note_similar_levels(name, sample[name])

    def _presumed_mark(self, cells: np.ndarray, shown: set[Any]) -> Mark:
        """The mark of a column that shows none itself, given those that the others show."""
        if len(shown) == 1:
            return next(iter(shown))
        if self.separator == ",":
            return "likely point"
        texts = [cell.strip("-+ ") for cell in cells.tolist() if isinstance(cell, str)]
        # 987 beside 1.234 is how thousands points look.
        grouped = any("." in text for text in texts) and any(text.isdigit() for text in texts)
        return "unknown" if shown or grouped or self.separator == ";" else "likely point"

    def _carry_over(self, earlier: ColumnFormat, now: ColumnFormat) -> ColumnFormat:
        only_gaps = earlier.words and all(map(self.missing.covers, earlier.words))
        if earlier.kind == "empty" or only_gaps:
            return now
        if earlier.kind == "number" and now.scaled and earlier.unit == now.unit:
            earlier = replace(earlier, scaled=True)
        return earlier if earlier.mark in ("point", "comma") else replace(earlier, mark=now.mark)

    def _note_similar_levels(self, name: str, cells: np.ndarray) -> None:
        seen: dict[str, str] = {}
        for level in dict.fromkeys(tidy_text(as_written(cell)) for cell in cells.tolist()):
            twin = seen.setdefault(normalize("NFKC", level).casefold().rstrip("."), level)
            if twin != level and not self.missing.covers(level):
                self.notes["levels"] = (
                    f"{quoted(twin)} and {quoted(level)} count as different categories of {name}"
                )

    def describe(self) -> list[str]:
        """What was decided, and what has been met so far, as short phrases for a summary."""
        lines = [self.container]
        if self.separator:
            separator = _SEPARATOR_NAMES.get(self.separator, repr(self.separator))
            lines = [f"{self.container} separated by {separator}"]
        if not self.has_header:
            lines.append("no header: the columns are named 1, 2, …")
        numeric = {name: each for name, each in self.columns.items() if each.kind == "number"}
        if commas := [name for name, column in numeric.items() if column.mark == "comma"]:
            everywhere = len(commas) == len(numeric)
            lines.append("decimal commas" + ("" if everywhere else f" in {listed(commas)}"))
        if units := [f"{name} ({each.unit})" for name, each in numeric.items() if each.unit]:
            lines.append(f"numbers read without their unit: {listed(units)}")
        if scaled := [name for name, each in numeric.items() if each.scaled]:
            lines.append(f"K, M and bn read as thousands, millions and billions: {listed(scaled)}")
        if self.options.missing:
            lines.append(f"read as missing: {listed(self.options.missing)}")
        return lines + list(self.notes.values())

    def to_tree(self) -> dict[str, Any]:
        return {
            "container": self.container,
            "options": _with_lists(asdict(self.options)),
            "separator": self.separator,
            "has_header": self.has_header,
            "columns": {name: _with_lists(asdict(each)) for name, each in self.columns.items()},
            "shaping": self.shaping,
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "TableFormat":
        columns = {name: ColumnFormat.from_tree(each) for name, each in tree["columns"].items()}
        options = ReadOptions(**tree["options"])
        return cls(
            tree["container"],
            options,
            tree["separator"],
            tree["has_header"],
            columns,
            tree["shaping"],
        )

    def continued(self, options: ReadOptions) -> ReadOptions:
        """The options of a later run: those given now, and earlier ones where none is."""
        earlier = self.options
        earlier.check_shape_is_kept(options)
        return replace(
            options,
            sort=options.sort or earlier.sort,
            aggregate=options.aggregate or earlier.aggregate,
            gaps=options.gaps or earlier.gaps,
            long=earlier.long,
            wide=earlier.wide,
            encoding=options.encoding or earlier.encoding,
            separator=options.separator or earlier.separator,
            decimal=options.decimal or earlier.decimal,
            header=earlier.header if options.header is None else options.header,
            sheet=options.sheet or earlier.sheet,
            missing=tuple(dict.fromkeys(earlier.missing + options.missing)),
            categories=tuple(dict.fromkeys(earlier.categories + options.categories)),
        )


def _with_lists(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: list(item) if isinstance(item, tuple) else item for key, item in fields.items()}
