"""From a program's dict to a checked row, by the rules that a table's columns follow."""

import math
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, time
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from driftline._checks import suggestion
from driftline.features.columns import MAX_COLUMNS
from driftline.features.rows import LARGEST_VALUE, count, is_missing, number
from driftline.streams.classes import class_name, code_of
from driftline.streams.keys import join_key
from driftline.streams.predictions.settings import PredictSettings
from driftline.tables.block import Block
from driftline.tables.cells.column_format import ColumnFormat
from driftline.tables.cells.dates import looks_like_stamp
from driftline.tables.cells.kinds import BOOLEANS, MISSING_TEXT, as_written, tidy_text
from driftline.tables.format import TableFormat
from driftline.tables.times.stamps import StampFormat
from driftline.tables.times.zones import EPOCH, MICROSECOND

MAX_ID_LENGTH = 200

_ISO_LENGTH = len("2025-01-01")
_PLAIN = frozenset({float, int, np.float64})


class Row(NamedTuple):
    """As the journal holds it. The features are those that are present: floats, and text."""

    id: str | None
    key: str
    instant: int
    offset: int
    target: float
    features: dict[str, Any]


class RowParser:
    """Changes nothing. What a call's rows decide is in `kinds`, `stamps`, `classes`."""

    def __init__(self, job: PredictSettings, form: TableFormat, stamps: StampFormat | None) -> None:
        self._job, self._format, self.stamps = job, form, stamps
        self._taken = {
            *job.targets,
            *job.label_columns,
            *job.copied_columns,
            *job.ignore,
            job.weight,
        }
        self.classes = list(job.classes)
        self._sentinels = set(form.missing.numbers("point"))
        self.kinds = form.kinds | dict.fromkeys(form.options.categories, "text")
        self._plain = self._plain_columns()

    def _plain_columns(self) -> set[str]:
        return {name for name, kind in self.kinds.items() if kind == "number" and self._uses(name)}

    def _uses(self, name: str) -> bool:
        chosen = self._job.features
        return name not in self._taken and (chosen is None or name in chosen)

    def parse(self, row: Any, name: Any) -> tuple[Row, int]:
        """The row, and how much later its time came again if the clocks went back."""
        if type(row) is not dict:
            if not hasattr(row, "items"):
                raise TypeError(f"a row is a dict of its columns, not {type(row).__name__}")
            row = dict(row.items())
        job, plain, sentinels = self._job, self._plain, self._sentinels
        features: dict[str, float | str] = {}
        for column, value in row.items():
            if type(value) in _PLAIN and column in plain and abs(value) <= LARGEST_VALUE:
                if not sentinels or value not in sentinels:
                    features[column] = float(value)
            elif (
                self._uses(str(column)) and (read := self._feature(str(column), value)) is not None
            ):
                features[str(column)] = read
        if name is None and job.id is not None:
            name = _required(row, job.id, "`id`")
        key = join_key([_text(_required(row, by, "`by`")) for by in job.keys]) if job.keys else ""
        instant, offset, repeat = self.time_of(row) if job.time else (0, 0, 0)
        if job.weight is not None and (weight := self._weight(row.get(job.weight))) != 1.0:
            features[job.weight] = weight
        for other in job.members[1:]:
            if not math.isnan(label := self.label(row.get(other.target), other)):
                features[other.target] = label
        target = self.label(row.get(job.target))
        checked = None if name is None else checked_id(name)
        return Row(checked, key, instant, offset, target, features), repeat

    def label(self, value: Any, member: PredictSettings | None = None) -> float:
        job = member or self._job
        if value is None:
            return math.nan
        if type(value) in _PLAIN and job.kind == "number" and abs(value) <= LARGEST_VALUE:
            return math.nan if value in self._sentinels else float(value)
        name = f"the target {job.target!r}"
        if job.has_classes:
            if isinstance(value, float | np.floating) and value % 1 > 0:
                raise ValueError(f"{name} is {value}, but a class is text, a boolean or an integer")
            text = "" if is_missing(value) else _text(value)
            text.encode()  # Half a surrogate pair could not be stored.
            return code_of(class_name(text, self._format.missing), self.classes)
        try:
            read = self._number(name, value)
        except TypeError as error:
            advice = "; for words, start with `kind='class'`" * isinstance(value, str)
            raise TypeError(f"{error}{advice}") from None
        return count(name, read) if job.kind == "count" else read

    def _weight(self, value: Any) -> float:
        weight = self._number(name := f"the weight {self._job.weight!r}", value)
        if weight < 0:
            raise ValueError(f"{name} must be 0 or more, not {weight:g}")
        return 1.0 if math.isnan(weight) else weight

    def _number(self, name: str, value: Any) -> float:
        if value is None or (isinstance(value, str) and self._format.missing.covers(value)):
            return math.nan
        read = number(name, value)
        return math.nan if read in self._sentinels else read

    def instant_of(self, moment: Any) -> int:
        """One time, written whole even if the rows give it in several columns."""
        if len(self._job.time) == 1 or _moment(moment) is None:
            cells = [moment] if len(self._job.time) == 1 else str(moment).split(maxsplit=1)
            return self.time_of(dict(zip(self._job.time, cells, strict=False)))[0]
        assert self.stamps is not None
        column = self._job.time[:1]
        job, stamps = replace(self._job, time=column), replace(self.stamps, columns=column)
        return RowParser(job, self._format, stamps).instant_of(moment)

    def time_of(self, row: Mapping[str, Any]) -> tuple[int, int, int]:
        """ISO 8601 and `datetime` are always understood, besides the state's own format."""
        job, stamps = self._job, self.stamps
        cells = [_required(row, column, "`time`") for column in job.time]
        moment = _moment(cells[0]) if len(cells) == 1 else None
        if moment is not None and stamps is not None and stamps.is_calendar:
            if moment.tzinfo is None and not (stamps.has_offsets or stamps.time_zone):
                return (moment - EPOCH) // MICROSECOND, 0, 0
            stamps = replace(stamps, style="dates")
        texts = [moment.isoformat()] if moment else [_text(cell) for cell in cells]
        data = {name: np.array([text], object) for name, text in zip(job.time, texts, strict=True)}
        form = TableFormat("rows", self._format.options)
        form.columns = {name: ColumnFormat.decide(data[name], form.missing) for name in data}
        block = _LoneRow("the row", form, np.ones(1, np.int64), data)
        if stamps is None:
            style = "dates" if moment and job.time_format is None else job.time_format
            stamps = StampFormat.decide(block, job.time, style, job.time_zone)
            stamps = replace(stamps, hourly=False)
            job.check_table(is_calendar=stamps.is_calendar, features=())
            self.stamps = stamps
        instants, offsets, repeats = stamps.parse(block)
        return instants.item(), offsets.item(), repeats.item()

    def _feature(self, name: str, value: Any) -> float | str | None:
        kind, missing = self.kinds.get(name, "empty"), self._format.missing
        if kind == "stamp" or isinstance(value, date | time | np.datetime64):
            return None
        read: float | str
        if isinstance(value, str):
            read = tidy_text(value)
            if read in MISSING_TEXT or read.casefold() in missing.words:
                return None
            if kind in ("number", "boolean"):
                return self._number_in(name, read, kind)
            if kind == "empty" and looks_like_stamp(read):
                return None
        else:
            read = number(f"the column {name!r}", value)
            if math.isnan(read) or read in self._sentinels:
                return None
            if kind == "text":
                return _text(value)
        if kind == "empty":
            self._add_column(name, "text" if isinstance(read, str) else "number")
        return read

    def _number_in(self, name: str, text: str, kind: str) -> float | None:
        if kind == "boolean" and text.casefold() in BOOLEANS:
            return BOOLEANS[text.casefold()]
        if self._format.missing.covers(text):
            return None
        raise ValueError(
            f"the column {name!r} has held numbers, but is now {text[:60]!r}; pass a number, "
            "or name the word in `missing` or the column in `categories`"
        )

    def _add_column(self, name: str, kind: str) -> None:
        self._job.check_lag_names((name,))
        self.kinds[name] = kind
        if sum(1 if each != "text" else 64 for each in self.kinds.values()) > MAX_COLUMNS - 1000:
            raise ValueError(f"the column {name!r} is one too many; choose some with `features`")
        if kind == "number":
            self._plain.add(name)


class _LoneRow(Block):
    def error(self, index: int, column: str, cause: str) -> ValueError:
        return ValueError(f"the column {column!r}: {cause}")


def checked_id(name: Any) -> str:
    """17 and "17" are one id, as they are in a file."""
    if type(name) is not str:
        if type(name) is not int and (not isinstance(name, str | Integral) or type(name) is bool):
            raise TypeError(f"an id is text or an integer, not {type(name).__name__}")
        name = str(name)
    if not 0 < len(name := name.strip()) <= MAX_ID_LENGTH:
        raise ValueError(f"an id has 1 to {MAX_ID_LENGTH} characters, not {len(name):,}")
    if not name.isascii():
        name.encode()  # Half a surrogate pair could not be stored.
    return name


def _required(row: Mapping[str, Any], column: str, option: str) -> Any:
    value = row.get(column)
    if value is None or (isinstance(value, float | datetime) and value != value):
        hint = "" if column in row else suggestion(column, list(map(str, row)))
        raise ValueError(f"the row lacks {column!r}, which {option} names{hint}")
    return value


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise TypeError(f"{value!r:.60} is not a single value")
    return as_written(value.item() if isinstance(value, np.floating) else value).strip()


def _moment(cell: Any) -> datetime | None:
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]").item()
    if isinstance(cell, date):
        cell = cell.isoformat()
    if isinstance(cell, str) and len(cell) >= _ISO_LENGTH and cell[4] == cell[7] == "-":
        try:
            moment = datetime.fromisoformat(cell)
        except ValueError:
            return None
        return moment if 1 < moment.year < 9999 else None
    return None
