"""Oldest first: reversing a table that runs backwards, and sorting any other."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile

import numpy as np

from driftline.numerics.arrays import Integers
from driftline.runs.intake.roles import Problems, read_leniently
from driftline.runs.shaping.spool import Spool
from driftline.runs.shaping.table import Part, ShapedTable, joined, series_keys
from driftline.tables.cells.dates import HOUR
from driftline.tables.opening import Block, Table
from driftline.tables.row_arrays import RowArrays
from driftline.tables.times.stamps import StampFormat

BLOCK_ROWS = 4096
_LAST = np.iinfo(np.int64).max


def read_stamps(block: Block, stamps: StampFormat, problems: Problems) -> RowArrays:
    """Those that cannot be read join `problems`."""
    everywhere = np.arange(len(block))
    return read_leniently(block, everywhere, lambda rows: stamps.parse(rows)._asdict(), problems)


def runs_backwards(sample: Block, stamps: StampFormat, keys: tuple[str, ...]) -> bool:
    """Whether no series moves on, and time goes back by more than a change of the clocks."""
    problems: Problems = {}
    instants = read_stamps(sample, stamps, problems)["instants"].tolist()
    latest: dict[str, int] = {}
    moves = []
    for index, (key, instant) in enumerate(zip(series_keys(sample, keys), instants, strict=True)):
        if index not in problems:
            moves.append((key, instant - latest.get(key, instant)))
            latest[key] = instant
    if any(move > 0 for _, move in moves) and not _only_the_clocks_changed(moves):
        return False
    back = [key for key, move in moves if move < 0]
    return len(back) > len(set(back)) or any(move < -HOUR for _, move in moves)


def _only_the_clocks_changed(moves: list[tuple[str, int]]) -> bool:
    """Read backwards, autumn's repeated hour is a series' one short move forwards."""
    forward = [key for key, move in moves if move > 0]
    back = [move for _, move in moves if move < 0]
    longest = max(move for _, move in moves)
    is_rare = len(forward) == len(set(forward)) and len(back) >= 20 * len(forward)
    return is_rare and longest < HOUR


def reversed_table(table: Table, cleanup: ExitStack) -> ShapedTable:
    table.format.notes["order"] = "newest first, so read from the end"
    count = 0

    def keys(block: Block) -> Integers:
        nonlocal count
        count += len(block)
        return len(block) - count - np.arange(len(block))

    return spooled(table, keys, cleanup)


def sorted_table(
    table: Table, stamps: StampFormat, series: tuple[str, ...], cleanup: ExitStack
) -> ShapedTable:
    """A row whose time cannot be read follows the row above it, for the next stage to report."""
    table.format.notes["order"] = "sorted by time"
    repeated: set[tuple[str, int]] = set()
    previous = 0

    def keys(block: Block) -> Integers:
        nonlocal previous
        problems: Problems = {}
        found = read_stamps(block, stamps, problems)
        instants = found["instants"]
        twice = np.flatnonzero(found["repeats"]).tolist()
        for index, key in zip(twice, series_keys(block.take(twice), series), strict=True):
            # A local time of autumn's repeated hour is in its second pass when it comes again.
            place = key, int(instants[index])
            instants[index] += found["repeats"][index] * (place in repeated)
            repeated.add(place)
        for index in sorted(problems):
            is_cut = block.rows[index] == table.unended_row
            instants[index] = _LAST if is_cut else instants[index - 1] if index else previous
        previous = int(instants[-1])
        return instants

    return spooled(table, keys, cleanup)


def spooled(table: Table, keys: Callable[[Block], Integers], cleanup: ExitStack) -> ShapedTable:
    """The whole table, read now and then given out in the order of its `keys`."""
    spool = Spool(cleanup.enter_context(TemporaryFile()))  # noqa: SIM115
    largest, ends_last = -_LAST, False
    for block in table.blocks(BLOCK_ROWS):
        found = keys(block)
        largest = max(largest, found.max())
        ends_last = found[-1] == largest
        spool.add(block, found)

    def parts(_: Callable[[], bool]) -> Iterator[Part]:
        blocks = spool.blocks()
        leading: list[Block] = []
        for block in blocks:
            leading.append(block)
            if sum(map(len, leading)) >= table.sample_rows:
                break
        if leading:
            yield joined(leading), None
        yield from ((block, None) for block in blocks)

    ordered = ShapedTable(table, table.format, parts)
    ordered.live, ordered.progress = False, spool.progress
    ordered.unended_row = table.unended_row if ends_last else None
    return ordered
