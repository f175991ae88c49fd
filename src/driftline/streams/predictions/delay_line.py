"""Labels that are in the log already, but that the job's delay keeps from the model."""

import heapq

import numpy as np

from driftline.streams.clock import Span
from driftline.streams.log.events import EventLog, Status
from driftline.streams.predictions.bulk import Arrival

MAX_WAITING_ROWS = 1_000_000


class DelayLine:
    """It counts microseconds if the delay has a unit, or else steps."""

    def __init__(self, log: EventLog, delay: Span | None) -> None:
        self._log, self._fact, self._wait = log, "position", int(delay.amount) if delay else 0
        if delay is not None and delay.unit:
            self._fact, self._wait = "instant", delay.microseconds
        is_waiting = log.column("status") == Status.WAITING
        self._rows: list[int] = (log.first + np.flatnonzero(is_waiting)).tolist()

    def holds_back(self, row: int) -> bool:
        """For a label that is given after the last row. If so, it waits from now on."""
        log, moments = self._log, self._log.facts[self._fact]
        if self._wait and moments.item(row - log.first) + self._wait > moments.item(len(log) - 1):
            heapq.heappush(self._rows, row)
            return True
        return False

    def release(self, start: int, given: list[int]) -> list[Arrival]:
        """Let labels arrive among the rows from `start` on, of which those `given` bring theirs."""
        if not (given or self._rows):
            return []
        if self._wait or self._rows:
            self._rows += given
            arrivals = self._due(start)
        else:
            arrivals = [(row + 1, row) for row in given]
        for after, row in arrivals:
            self._log.arrive(row, after)
        return arrivals

    def take_back(self, rows: int) -> None:
        """For a rewind. Those that the next row's time let through wait again, as it may change."""
        log, moments = self._log, self._log.column(self._fact)
        is_early = moments + self._wait > moments[max(0, rows - 1 - log.first)]
        waits_again = (log.column("after") > rows) | ((log.column("after") == rows) & is_early)
        for name, value in (("status", Status.WAITING), ("order", -1), ("after", -1)):
            log.column(name)[waits_again] = value

    def _due(self, start: int) -> list[Arrival]:
        log, waiting, moments = self._log, self._rows, self._log.column(self._fact)
        arrivals = []
        for row, latest in enumerate((moments[start - log.first :] - self._wait).tolist(), start):
            while waiting and waiting[0] < row and moments.item(waiting[0] - log.first) <= latest:
                arrivals.append((row, heapq.heappop(waiting)))
        if not self._wait:  # The delay has been given up since these labels came.
            arrivals += [(log.end, heapq.heappop(waiting)) for _ in list(waiting)]
        if waiting and log.end - waiting[0] > MAX_WAITING_ROWS:
            raise ValueError(
                f"`delay` keeps more than {MAX_WAITING_ROWS:,} rows of a series waiting"
            )
        return arrivals
