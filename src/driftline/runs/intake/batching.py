"""How many rows are answered at once."""

import os
from collections.abc import Iterator

from driftline.runs.intake.reading import Intake, ParsedRows
from driftline.runs.run_options import RunOptions
from driftline.runs.stopping import Stop

_BLOCK_ROWS = 1024
# A forecast decides on its seasons, or refuses its step, before it has spent time on learning.
_UNANSWERED_ROWS = 32_768
_FLEET_BLOCK_ROWS = 16_384
# A fleet's batch grows until a series has rows enough to repay fetching it.
_ROWS_A_SERIES = 256
_BYTES_A_ROW, _BYTES_A_FEATURE = 300, 16


def repays_keeping(rows: int, series: int) -> bool:
    """A batch with fewer rows is a table's last, or has far more series than fit in memory."""
    return rows >= _ROWS_A_SERIES * series


def batches(
    intake: Intake, run_options: RunOptions, stop: Stop, *, is_fleet: bool, is_live: bool
) -> Iterator[ParsedRows]:
    """A block at a time for one series; for a fleet, as many as keep its workers busy."""
    if not is_fleet:
        yield from intake.batches(_BLOCK_ROWS if intake.answers_rows else _UNANSWERED_ROWS, stop)
        return
    row_bytes = _BYTES_A_ROW + _BYTES_A_FEATURE * len(intake.roles.features)
    most_rows = run_options.max_memory * 1e6 / 2 / row_bytes
    threads = run_options.workers or os.cpu_count() or 1
    parts: list[ParsedRows] = []
    present: set[int] = set()
    for part in intake.batches(int(min(_FLEET_BLOCK_ROWS, most_rows + 1)), stop):
        parts.append(part)
        present.update(part.facts["series"].tolist())
        rows = sum(map(len, parts))
        is_enough = repays_keeping(rows, len(present)) and len(present) >= 2 * threads - 1
        if is_live or is_enough or rows >= most_rows:
            batch, parts, present = ParsedRows.of(parts), [], set()
            yield batch
    if parts:
        yield ParsedRows.of(parts)
