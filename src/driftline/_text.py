"""Users' text in messages and labels."""

import csv
from collections.abc import Iterable

_MOST_LISTED = 5


def printable(text: str) -> str:
    """With its control characters spelt out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def listed(items: Iterable[object]) -> str:
    """The first few, and how many more there are."""
    names = list(map(str, items))
    rest = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def split_names(text: str) -> tuple[str, ...]:
    """The names in `A,B`. One that holds a comma is written in double quotes, as in CSV."""
    cells = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return tuple(filter(None, map(str.strip, cells)))
