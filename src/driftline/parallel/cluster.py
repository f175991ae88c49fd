"""The ordered map on a Dask Distributed cluster."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from driftline._extras import require
from driftline._version import __version__
from driftline.parallel.mapping import Item, Mapper, Result

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
# Enough to keep every thread busy while results travel, without holding all the items at once.
_TASKS_A_THREAD = 8


@contextmanager
def cluster_mapper(address: str) -> Iterator[Mapper]:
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
            yield partial(_ordered_map, client)
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise OSError(f"the cluster at {address} gave up on a task: {error}") from None


def _ordered_map(
    client: Any, function: Callable[[Item], Result], items: Iterable[Item], /
) -> Iterator[Result]:
    from distributed.protocol.pickle import dumps

    room = _TASKS_A_THREAD * max(1, sum(client.nthreads().values()))
    running: deque[Any] = deque()
    for item in items:
        # As bytes, an item that its task changes is still whole if the task has to run again.
        running.append(client.submit(_call, __version__, dumps((function, item)), pure=False))
        if len(running) >= room:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def _call(version: str, packed: bytes) -> Any:
    if version != __version__:
        raise ValueError(f"a worker has Driftline {__version__}; install {version} on every one")
    function, item = pickle.loads(packed)
    return function(item)
