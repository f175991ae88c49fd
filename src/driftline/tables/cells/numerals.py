"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

# What is known of a column's decimal mark. Under the last two, a cell that reads in only one way
# is accepted; "1,234" is refused under both, and "1.234" under the last.
Mark = Literal["point", "comma", "likely point", "unknown"]

_LOOKALIKES = str.maketrans({"−": "-", "–": "-", "’": "'"})
_CURRENCY = "$€£¥₹"
_WITH_UNIT = re.compile(
    rf"(?P<sign>[-+(]?)(?P<currency>[{_CURRENCY}]) ?(?P<amount>[-+]?[\d.,][\d.,' ]*\)?)"
    rf"|(?P<number>[-+]?[\d.,][\d.,' ]*?)(?: ?(?P<symbol>[%‰{_CURRENCY}]|°[CF]?)"
    r"| (?P<word>[^\W\d][\w/^·]{0,7}))"
)


_POWERS = {
    **dict.fromkeys(("K", "k", "Tsd"), 3),
    **dict.fromkeys(("M", "m", "MM", "mn", "Mn", "mln", "Mio", "million"), 6),
    **dict.fromkeys(("B", "b", "bn", "Bn", "BN", "Mrd", "billion"), 9),
    **dict.fromkeys(("T", "tn", "trillion"), 12),
}
_WITH_SCALE = re.compile(
    rf"(?P<number>.*\d)(?P<space> ?)(?P<scale>{'|'.join(_POWERS)})\.?(?P<rest>\)?| ?[{_CURRENCY}])"
)
# Beside a number, these may as well be metres, bytes or teslas; and after a space, kelvins.
_DOUBTFUL_SCALES = frozenset(("m", "b", "T", " K", " k", " M", " m", " B", " b", " T", " MM"))


def _grammar(point: str, thousands: str) -> re.Pattern[str]:
    point, thousands = re.escape(point), re.escape(thousands)
    grouped = rf"[1-9]\d{{0,2}}(?P<group>[{thousands} '])\d{{3}}(?:(?P=group)\d{{3}})*"
    lakhs = rf"[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"
    return re.compile(
        rf"[-+]?(?:(?:\d+(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+|[dD][-+]\d+)?"
        rf"|(?:{grouped}|{lakhs})(?:{point}\d*)?)",
        re.ASCII,
    )


_POINT = _grammar(".", ","), str.maketrans("dD", "ee", ", '")
_COMMA = _grammar(",", "."), str.maketrans(",dD", ".ee", ". '")


def _tidy(text: str) -> str:
    if not text.isascii():
        # NFKC would also turn 10² into 102.
        text = "".join(
            char if unicodedata.category(char) == "No" else unicodedata.normalize("NFKC", char)
            for char in text
        ).translate(_LOOKALIKES)
    return text.strip(" \t\r\n\0")


def split_unit(text: str) -> tuple[str, str]:
    """A cell's number and its unit, which may be empty.

    >>> split_unit("12,5 %"), split_unit("-$3"), split_unit("7")
    (('12,5', '%'), ('-3', '$'), ('7', ''))
    """
    text = _tidy(text)
    match = _WITH_UNIT.fullmatch(text) if len(text) < 64 else None
    if match is None:
        return text, ""
    if match["currency"]:
        return match["sign"] + match["amount"], match["currency"]
    return match["number"].strip(), match["symbol"] or match["word"]


def split_scale(text: str) -> tuple[str, int, bool]:
    """A cell without its K, M or bn; the power of ten that this stood for; and if that is sure.

    >>> split_scale("$1.5bn"), split_scale("300 K"), split_scale("7")
    (('$1.5', 9, True), ('300', 3, False), ('7', 0, False))
    """
    match = _WITH_SCALE.fullmatch(_tidy(text)) if len(text) < 64 else None
    if match is None or not is_number(bare := match["number"] + match["rest"]):
        return text, 0, False
    is_money = any(sign in bare for sign in _CURRENCY)
    is_sure = is_money or match["space"] + match["scale"] not in _DOUBTFUL_SCALES
    return bare, _POWERS[match["scale"]], is_sure


def readings(text: str) -> tuple[float | None, float | None]:
    """A number's value with a decimal point and with a decimal comma; None where it has none.

    >>> readings("1,234"), readings("1.234,5"), readings("(12)")
    ((1234.0, 1.234), (None, 1234.5), (-12.0, -12.0))
    """
    if text.endswith("-"):
        text = f"-{text[:-1]}"
    elif text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    point, comma = (
        float(text.translate(plain)) if grammar.fullmatch(text) else None
        for grammar, plain in (_POINT, _COMMA)
    )
    return point, comma


def is_number(text: str) -> bool:
    return readings(split_unit(text)[0]) != (None, None)


def shown_mark(numbers: Iterable[str]) -> Mark | None:
    """The decimal mark of most of the numbers that can be read in only one way."""
    votes: Counter[Mark] = Counter()
    for point, comma in map(readings, numbers):
        if (point is None) != (comma is None):
            votes["comma" if point is None else "point"] += 1
    return votes.most_common(1)[0][0] if votes else None


def read_number(text: str, mark: Mark) -> float | None:
    """None for a word. A number that is ambiguous, or has the other mark, is a ValueError."""
    point, comma = readings(text)
    if point is None and comma is None:
        return None
    if mark in ("point", "comma"):
        value = point if mark == "point" else comma
        if value is None:
            raise ValueError(
                f"{text!r} does not fit the column's decimal {mark}; correct it or pass `decimal`"
            )
        return value
    if point is None or comma is None or point == comma:
        return comma if point is None else point
    if mark == "likely point" and "," not in text:
        return point
    raise ValueError(
        f"{text!r} may mean {point:g} or {comma:g}; "
        "pass `decimal='.'` or `decimal=','` to say which"
    )
