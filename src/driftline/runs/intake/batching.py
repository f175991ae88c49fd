"""How many rows are answered at once."""

import os
from collections.abc import Iterator

import numpy as np

from driftline.runs.intake.reading import Intake, ParsedRows
from driftline.runs.run_options import RunOptions
from driftline.runs.stopping import Stop
from driftline.streams.job import Job

_BLOCK_ROWS = 1024
# A forecast decides on its seasons, or refuses its step, before it has spent time on learning.
_UNANSWERED_ROWS = 32_768
_FLEET_BLOCK_ROWS = 16_384
# A fleet's batch grows until a series has rows enough to repay fetching it.
_ROWS_A_SERIES = 256
_BYTES_A_ROW, _BYTES_A_COLUMN, _BYTES_A_TEXT = 100, 12, 120


def repays_keeping(rows: int, series: int) -> bool:
    """A batch with fewer rows is a table's last, or has far more series than fit in memory."""
    return rows >= _ROWS_A_SERIES * series


def batches(
    job: Job, intake: Intake, run_options: RunOptions, stop: Stop, *, is_live: bool
) -> Iterator[ParsedRows]:
    """A block at a time for one series; for a fleet, as many as keep its workers busy."""
    if job.by is None:
        yield from intake.batches(_BLOCK_ROWS if intake.answers_rows else _UNANSWERED_ROWS, stop)
        return
    most_rows = _most_rows(job, len(intake.roles.features), run_options.max_memory * 1e6)
    threads = run_options.workers or os.cpu_count() or 1
    parts: list[ParsedRows] = []
    present: set[int] = set()
    texts: dict[str, dict[str, str]] = {}
    for part in intake.batches(int(min(_FLEET_BLOCK_ROWS, most_rows + 1)), stop):
        _share_texts(part, texts)
        parts.append(part)
        present.update(part.facts["series"].tolist())
        rows = sum(map(len, parts))
        is_enough = repays_keeping(rows, len(present)) and len(present) >= 2 * threads - 1
        if is_live or is_enough or rows >= most_rows:
            present, texts = set(), {}
            yield _emptied(parts)
    if parts:
        yield _emptied(parts)


def _most_rows(job: Job, features: int, room: float) -> float:
    """Only a forecast keeps models beside a full batch, which otherwise does not repay it."""
    columns = features + len(job.members) * (2 + len(job.outputs))
    texts = len(job.copied_columns) + (job.id_column is not None)
    row_bytes = _BYTES_A_ROW + _BYTES_A_COLUMN * columns + _BYTES_A_TEXT * texts
    return room / row_bytes / (1 if job.answers_rows else 2)


def _share_texts(part: ParsedRows, known: dict[str, dict[str, str]]) -> None:
    """Keys, times and categories repeat, and a copy for each row would double a batch's bytes."""
    for group in (part.labels, part.features):
        for name, cells in group.items():
            if cells.dtype == object:
                first, listed = known.setdefault(name, {}).setdefault, cells.tolist()
                group[name] = np.fromiter(map(first, listed, listed), object, len(listed))


def _emptied(parts: list[ParsedRows]) -> ParsedRows:
    """The parts as one batch, which from now on is their only copy."""
    batch = ParsedRows.of(parts)
    parts.clear()
    return batch
