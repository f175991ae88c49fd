"""SIGINT and SIGTERM as a request to stop between rows, where the state is whole."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


class Stop:
    """`signal` names the signal that asked to stop, once one has."""

    def __init__(self) -> None:
        self.signal: str | None = None

    def __call__(self) -> bool:
        return self.signal is not None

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
        self.signal = signal.Signals(number).name
