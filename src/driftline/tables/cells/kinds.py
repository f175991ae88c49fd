"""What one cell is: a value, a gap, a status word or text.

A cell of a text file is a string. Workbooks, JSON and frames also give floats and integers.
"""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from driftline.tables.cells.dates import looks_like_stamp
from driftline.tables.cells.numerals import is_number

# Among categories, "None" or "-" may well be a level, so fewer spellings mean a gap.
MISSING_TEXT = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>"})
MISSING_NUMBER = frozenset(word.casefold() for word in MISSING_TEXT) | {
    *("none", "nil", "missing", "nat", "-nan", "+nan", "n.a.", "#na", "#nv", "\\n", "(null)"),
    *("-", "--", "---", "–", "—", "?", ".", "unavailable", "unknown"),
}
BOOLEANS = {"true": 1.0, "false": 0.0}

# What historians and spreadsheets put where a number should be.
_STATUS = re.compile(
    r"bad( .*)?|i/o timeout|time ?out|timed out|no (data|sample|result|value)|(comm|calc|scan) .+"
    r"|intf shut|shutdown|pt created|configure|not connect(ed)?|(over|under) ?range|offline"
    r"|out of serv(ice)?|err(or)?|fail(ed)?|invalid|[-+]?inf(inity)?|#+|#[a-z/0]+[!?]|\*+",
    re.IGNORECASE,
)


def as_written(cell: Any) -> str:
    """A whole number has one spelling, whichever type a frame's gaps have forced on it."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def tidy_text(text: str) -> str:
    """One spelling for text that looks the same: composed accents, single plain spaces."""
    text = text.replace("\0", "").replace("\ufeff", "")
    return " ".join(unicodedata.normalize("NFC", text).split())


def is_blank(cell: Any) -> bool:
    # NULs and Ctrl-Z are what a power cut or DOS leaves at the end of a file.
    return isinstance(cell, str) and not cell.strip().strip("\0\x1a")


def is_status(text: str) -> bool:
    return _STATUS.fullmatch(text.strip()) is not None


def is_value(cell: Any) -> bool:
    """Whether a cell holds a number, a time or a boolean, as a column's name seldom does."""
    return not isinstance(cell, str) or (len(cell) < 64 and _is_value(cell.strip()))


def is_word(cell: Any) -> bool:
    return not is_value(cell) and cell.strip().casefold() not in MISSING_NUMBER


@lru_cache(maxsize=8192)
def _is_value(text: str) -> bool:
    return is_number(text) or text.casefold() in BOOLEANS or looks_like_stamp(text)


def quoted(cell: Any) -> str:
    """A cell for a message, cut short if it is long."""
    text = as_written(cell).strip()
    return repr(text if len(text) <= 60 else f"{text[:60]}…")
