"""One ordered map, on this thread, on a pool of threads or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from driftline._checks import whole_number
from driftline.parallel.cluster import cluster_mapper
from driftline.parallel.mapping import Mapper

MAX_WORKERS = 1024


@contextmanager
def open_mapper(
    *,
    workers: int | None = None,
    cluster: str | None = None,
    check: Callable[[], None] = lambda: None,
) -> Iterator[Mapper]:
    """A map over `workers` threads (by default one a core), or over the cluster at an address.

    `check` is called while a cluster keeps the caller waiting, and raises to end the wait.
    """
    if cluster is not None:
        with cluster_mapper(cluster, check) as mapper:
            yield mapper
        return
    if workers is None:
        workers = os.cpu_count() or 1
    if whole_number("workers", workers, least=1, most=MAX_WORKERS) == 1:
        yield map
        return
    pool: Any = ThreadPoolExecutor(workers)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
