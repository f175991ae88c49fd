"""The options of a run that are not kept in its state."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from driftline._checks import real_number, whole_number
from driftline.parallel.workers import MAX_WORKERS


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """How a job is run, and where its labels are."""

    state: Path | None = None
    workers: int | None = None
    cluster: str | None = None
    max_memory: float = 1000.0
    """Megabytes for a fleet's models, and half as much again for the rows in hand."""
    save_every: float | None = 30.0
    signals: bool = False
    labels: Any = None
    """A file or a frame that holds the targets."""

    def __post_init__(self) -> None:
        if self.workers is not None:
            whole_number("`workers`", self.workers, least=1, most=MAX_WORKERS)
            if self.cluster is not None:
                raise ValueError("`workers` counts threads here; leave it out with `cluster`")
        real_number("`max_memory`", self.max_memory, least=1)
        if self.save_every is not None:
            real_number("`save_every`", self.save_every, least=0)
