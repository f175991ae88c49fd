"""How one column is read: its kind, decided on the leading sample, and its cells' values."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from driftline.tables.cells.dates import looks_like_stamp
from driftline.tables.cells.kinds import (
    BOOLEANS,
    MISSING_NUMBER,
    MISSING_TEXT,
    as_written,
    is_status,
    quoted,
    tidy_text,
)
from driftline.tables.cells.numerals import (
    Mark,
    read_number,
    readings,
    shown_mark,
    split_scale,
    split_unit,
)

_FEW_WORDS = 3
_FEW_LEVELS = 12
_PLAIN_CHARACTERS = {
    ".": re.compile(r"[-+0-9.eE \n]*"),
    ",": re.compile(r"[-+0-9,eE \n]*"),
    "": re.compile(r"[-+0-9 \n]*"),
}
_PLAIN_NUMBER = {
    ".": re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"-?\d+(,\d*)?([eE][-+]?\d+)?"),
    "": re.compile(r"-?\d+"),
}
_PLAIN_MARK = {"point": ".", "likely point": ".", "comma": ",", "unknown": ""}


@dataclass(frozen=True)
class Missing:
    """The words and numbers that the user has declared to mean a missing value."""

    given: tuple[str, ...] = ()

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(tidy_text(word).casefold() for word in self.given)

    @cached_property
    def _readings(self) -> list[tuple[float | None, float | None]]:
        return [readings(split_unit(word)[0]) for word in self.given]

    def numbers(self, mark: Mark) -> list[float]:
        """A sentinel may be typed with a point, or with the column's decimal comma."""
        exact = [
            value
            for point, comma in self._readings
            for value in (point, comma if mark == "comma" or point is None else None)
            if value is not None
        ]
        # A column of single precision holds -999.99 as another number.
        return exact + [float(np.float32(value)) for value in exact if abs(value) < 3.4028235e38]

    def covers(self, text: str) -> bool:
        folded = tidy_text(text).casefold()
        return folded in MISSING_NUMBER or folded in self.words


@dataclass(frozen=True)
class ColumnFormat:
    """`words` holds the levels of a text column whose sample had very few: they may turn out to
    be a dead sensor's status, if numbers follow. Those of a `scaled` column may end in K, M or bn.
    """

    kind: str
    mark: Mark = "unknown"
    unit: str = ""
    words: tuple[str, ...] = ()
    scaled: bool = False

    @classmethod
    def decide(cls, cells: np.ndarray, missing: Missing) -> "ColumnFormat":
        """The column by its own evidence. Its mark is "unknown" if no cell shows one."""
        if cells.dtype != object:
            return cls("empty" if np.isnan(cells).all() else "number")
        if plain := cls._decide_plain(cells.tolist()):
            return plain
        sample = cells.tolist()
        if scaled := _is_scaled(sample):
            sample = [split_scale(cell)[0] if isinstance(cell, str) else cell for cell in sample]
        census = _Census(sample, missing)
        numbers, words = census.numbers, census.words
        if census.stamps > max(numbers.total(), words.total()):
            return cls("stamp")
        if census.booleans > max(numbers.total(), words.total()):
            return cls("boolean")
        if not numbers and not words:
            return cls("number" if census.statuses else "empty")
        if numbers.total() >= words.total() or len(numbers) >= len(words):
            mark = shown_mark(number for number in numbers if isinstance(number, str))
            unit = census.units.most_common(1)[0][0]
            return cls("number", mark or "unknown", unit, scaled=scaled)
        few = not numbers and len(words) <= _FEW_WORDS
        return cls("text", words=tuple(words) if few else ())

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "ColumnFormat":
        return cls(**{**tree, "words": tuple(tree["words"])})

    @classmethod
    def _decide_plain(cls, cells: list[Any]) -> "ColumnFormat | None":
        """A short cut for a column of plain numbers."""
        for plain in (cls("number", "point"), cls("number", "comma")):
            values = plain.plain_numbers(cells)
            if values is not None and not np.isnan(values).all():
                marked = (cell for cell in cells if _PLAIN_MARK[plain.mark] in str(cell))
                shows = any(isinstance(cell, str) and shown_mark([cell.strip()]) for cell in marked)
                return plain if shows else cls("number")
        return None

    def plain_numbers(self, cells: list[Any]) -> np.ndarray | None:
        """All the cells at once, if they are plain numbers or gaps, as nearly all are."""
        mark = _PLAIN_MARK[self.mark]
        try:
            if cells and type(cells[0]) is not str and set(map(type, cells)) <= {float, int}:
                return np.array(cells, dtype=float)
            joined = "\n".join(cells)
            if self.unit:
                return None
            if not _PLAIN_CHARACTERS[mark].fullmatch(joined):
                cells = ["" if cell in MISSING_TEXT else cell for cell in cells]
                joined = "\n".join(cells)
                if not _PLAIN_CHARACTERS[mark].fullmatch(joined):
                    return None
            texts = joined.replace(",", ".").split("\n") if mark == "," else cells
            if "" in texts:
                texts = [text or "nan" for text in texts]
            values = np.array(texts, dtype=float)
        except (TypeError, ValueError, OverflowError):
            return None
        return values if len(values) == len(cells) else None

    def number(self, cell: Any, missing: Missing, name: str) -> float:
        """One cell's value, or a ValueError that gives the cause and the remedy."""
        if isinstance(cell, float):
            return cell
        text = str(cell)
        if isinstance(cell, int):
            return float(text)
        if not self.unit and _PLAIN_NUMBER[_PLAIN_MARK[self.mark]].fullmatch(text):
            return float(text.replace(",", "."))
        if missing.covers(text):
            return math.nan
        if self.kind in ("boolean", "empty") and text.strip().casefold() in BOOLEANS:
            return BOOLEANS[text.strip().casefold()]
        bare, power, _ = split_scale(text) if self.scaled else (text, 0, False)
        digits, unit = split_unit(bare)
        value = read_number(digits, self.mark)
        if value is None:
            raise _stray_word(text, name)
        is_odd = unit != self.unit and self.kind != "empty"
        if is_odd and value != 0 and value not in missing.numbers(self.mark):
            usual = f"are in {self.unit}" if self.unit else "have no unit"
            raise ValueError(
                f"{quoted(cell)} differs from the column's numbers, which {usual}; correct it, or "
                f"pass `categories={name!r}` if the column holds categories"
            )
        return float(Decimal(repr(value)).scaleb(power)) if power else value

    def is_gap(self, text: str, missing: Missing) -> bool:
        if self.kind != "text":
            return missing.covers(text)
        return tidy_text(text) in MISSING_TEXT or tidy_text(text).casefold() in missing.words

    def text(self, cell: Any, missing: Missing, name: str) -> str | None:
        if isinstance(cell, dict | list):
            raise ValueError(
                f"{quoted(cell)} is not a single value; flatten it, or pass `ignore={name!r}`"
            )
        text = tidy_text(as_written(cell))
        if text in MISSING_TEXT or text.casefold() in missing.words:
            return None
        if self.kind == "boolean":
            value = self.number(cell, missing, name)
            return None if math.isnan(value) else "true" if value else "false"
        if self.kind == "empty" and is_status(text):
            raise _stray_word(text, name)
        if (self.words or self.kind == "empty") and self._is_measurement(text):
            word = self.words[0] if self.words else "WORD"
            raise ValueError(
                f"{quoted(cell)} is a number, where earlier rows held only words; pass "
                f"`missing={word!r}` if that stands for no value, or `categories={name!r}` if the "
                "column holds categories"
            )
        return text

    def _is_measurement(self, text: str) -> bool:
        is_number = readings(text) != (None, None)
        return is_number and (len(self.words) == 1 or not text.isdigit())


def _is_scaled(cells: list[Any]) -> bool:
    """Whether K, M and bn multiply here, being neither a unit nor part of a label such as 3M."""
    distinct = {cell for cell in cells if isinstance(cell, str)}
    scaled = [parts for parts in map(split_scale, distinct) if parts[1]]
    is_scale = any(is_sure for *_, is_sure in scaled) or len({power for _, power, _ in scaled}) > 1
    has_fractions = any(mark in bare for bare, *_ in scaled for mark in ".,")
    # One 12B among whole numbers is more likely a slip, or a house.
    return is_scale and (has_fractions or len(scaled) > _FEW_LEVELS)


def _stray_word(text: str, name: str) -> ValueError:
    return ValueError(
        f"{quoted(text)} is not a number; pass `missing={text.strip()[:60]!r}` if it "
        f"stands for no value, or `categories={name!r}` if the column holds categories"
    )


class _Census:
    """A column's sample, counted by the sort of cell."""

    def __init__(self, cells: Sequence[Any], missing: Missing) -> None:
        self.numbers: Counter[Any] = Counter()
        self.words: Counter[str] = Counter()
        self.units: Counter[str] = Counter()
        self.stamps = self.booleans = self.statuses = 0
        hashable = (str(cell) if isinstance(cell, dict | list) else cell for cell in cells)
        for cell, count in Counter(hashable).items():
            self._add(cell, count, missing)

    def _add(self, cell: Any, count: int, missing: Missing) -> None:
        if isinstance(cell, float) and math.isnan(cell):
            return
        digits, unit = split_unit(cell) if isinstance(cell, str) else (cell, "")
        if unit and looks_like_stamp(tidy_text(cell)):
            self.stamps += count  # such as 2024 Q2
        elif not isinstance(cell, str) or readings(digits) != (None, None):
            self.numbers[digits] += count
            self.units[unit] += count
        elif missing.covers(cell):
            return
        elif digits.casefold() in BOOLEANS:
            self.booleans += count
        elif looks_like_stamp(tidy_text(cell)):
            self.stamps += count
        elif is_status(cell):
            self.statuses += count
        else:
            self.words[tidy_text(cell)] += count
