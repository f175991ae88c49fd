"""A series' key as one text, when it comes from several columns."""

import csv
from collections.abc import Sequence


def join_key(cells: Sequence[str]) -> str:
    """One cell as it is, and several as a line of CSV."""
    if len(cells) == 1:
        return cells[0]
    return ",".join(
        '"' + cell.replace('"', '""') + '"' if any(mark in cell for mark in ',"\r\n') else cell
        for cell in cells
    )


def split_key(key: str, count: int) -> tuple[str, ...]:
    """The cells of a key that `count` columns made."""
    return (key,) if count == 1 else tuple(next(csv.reader([key])))
