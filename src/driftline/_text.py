"""Users' text in messages and labels."""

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
