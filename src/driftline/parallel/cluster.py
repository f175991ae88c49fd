"""The ordered map on a Dask Distributed cluster."""

import math
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from driftline._extras import require
from driftline._version import __version__
from driftline.parallel.mapping import Item, Mapper, Result

CONNECT_SECONDS = 10
WORKER_SECONDS = 40
_POLL_SECONDS = 0.5
# Enough to keep every thread busy while results travel, without holding all the items at once.
_TASKS_A_THREAD = 8


@contextmanager
def cluster_mapper(address: str, check: Callable[[], None] = lambda: None) -> Iterator[Mapper]:
    """A map on the workers of the scheduler at `address`, which runs a lost task again."""
    distributed = require("distributed", extra="dask", purpose="A cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise ValueError(
                f"the cluster at {address} has no workers; start one with: dask worker {address}"
            ) from None
        try:
            yield _ClusterMap(client, address, check)
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise OSError(f"the cluster at {address} gave up on a task: {error}") from None


class _ClusterMap:
    def __init__(self, client: Any, address: str, check: Callable[[], None]) -> None:
        self._client, self._address, self._check = client, address, check

    def __call__(
        self, function: Callable[[Item], Result], items: Iterable[Item], /
    ) -> Iterator[Result]:
        from distributed.protocol.pickle import dumps

        room, counted_at = 0, -math.inf
        running: deque[Any] = deque()
        for item in items:
            # As bytes, an item that its task changes is still whole if the task has to run again.
            task = pickle.dumps(_Task(dumps((function, item))))
            running.append(self._client.submit(pickle.loads, task, pure=False))
            if time.monotonic() - counted_at > _POLL_SECONDS:  # Workers come and go.
                room, counted_at = _TASKS_A_THREAD * max(1, self._threads()), time.monotonic()
            while len(running) >= room:
                yield self._result(running.popleft())
        while running:
            yield self._result(running.popleft())

    def _result(self, future: Any) -> Any:
        """Dask itself would wait for ever for a worker to join."""
        from distributed import wait

        last_had_workers = time.monotonic()
        while not future.done():
            with suppress(TimeoutError), self._client.as_current():
                wait(future, timeout=_POLL_SECONDS)
                break
            self._check()
            if self._threads():
                last_had_workers = time.monotonic()
            elif time.monotonic() - last_had_workers > WORKER_SECONDS:
                raise OSError(
                    f"the cluster at {self._address} has lost all its workers; start one with: "
                    f"dask worker {self._address}"
                )
        try:
            return future.result()
        except ImportError as error:
            raise ValueError(
                f"a worker of the cluster at {self._address} cannot run Driftline ({error}); "
                f"install {__version__} on every one"
            ) from None

    def _threads(self) -> int:
        try:
            return sum(self._client.nthreads(callback_timeout=CONNECT_SECONDS).values())
        except (OSError, AttributeError):  # A client that has lost its scheduler has None for it.
            raise OSError(f"the Dask scheduler at {self._address} no longer answers") from None


class _Task:
    """Does its work as it is unpickled, so that Dask is handed nothing of Driftline's to import.

    An import that fails within Dask brings the worker down. Within a task it is a plain error.
    """

    def __init__(self, packed: bytes) -> None:
        self._packed = packed

    def __reduce__(self) -> tuple[Any, ...]:
        return _call, (__version__, self._packed)


def _call(version: str, packed: bytes) -> Any:
    if version != __version__:
        raise ValueError(f"a worker has Driftline {__version__}; install {version} on every one")
    function, item = pickle.loads(packed)
    return function(item)
