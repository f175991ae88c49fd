"""SIGINT and SIGTERM as a request to stop between rows, where the state is whole."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

# For the rows in hand. The rest of five seconds is for the save.
GRACE_SECONDS = 2.0


def never_stop(seconds_left: float = 0.0) -> None:
    """In place of `Stop.check`, for work that is always finished."""


class Stop:
    """`signal` names the signal that asked to stop, once one has."""

    def __init__(self) -> None:
        self.signal: str | None = None
        self._asked_at = 0.0

    def __call__(self) -> bool:
        return self.signal is not None

    def check(self, seconds_left: float = 0.0) -> None:
        """Give up work that would outlast the grace, which leaves the state as last saved."""
        ends_at = time.monotonic() + seconds_left
        if self.signal is not None and ends_at - self._asked_at >= GRACE_SECONDS:
            raise InterruptedError(
                f"stopped by {self.signal}; the rows that were not yet saved are left for the "
                "next run"
            )

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        """Listen in this block. A second signal interrupts at once, and saves nothing."""
        numbers = (signal.SIGINT, signal.SIGTERM)
        earlier = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def _handle(self, number: int, frame: object) -> None:
        if self.signal is not None:
            raise KeyboardInterrupt
        self._asked_at = time.monotonic()
        self.signal = signal.Signals(number).name
