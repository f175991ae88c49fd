"""How much of a table is looked at, and how large its parts may be. See docs/files.md."""

MOST_COLUMNS = 10_000
LONGEST_LINE = 1_000_000

SAMPLE_ROWS = 1_000
# A live pipe settles the format on this many rows, if no more are ready within the patience.
LIVE_SAMPLE_ROWS = 10
LIVE_PATIENCE_SECONDS = 0.25
# The separator and the header are sought in this many lines, comments aside.
LAYOUT_LINES = 250

# Wide tables come in fewer rows at a time, which bounds memory and the wait for the first row.
SAMPLE_CELLS = 200_000
BLOCK_CELLS = 1_000_000


def check_width(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise ValueError(f"{name} has {columns:,} columns; the limit is {MOST_COLUMNS:,}")
