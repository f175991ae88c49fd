"""One ordered map, on this thread, on a pool of threads or on a Dask cluster."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from driftline._checks import whole_number
from driftline.parallel.cluster import cluster_mapper
from driftline.parallel.mapping import Mapper

MAX_WORKERS = 1024


@contextmanager
def open_mapper(*, workers: int | None = None, cluster: str | None = None) -> Iterator[Mapper]:
    """A map over `workers` threads (by default one a core), or over the cluster at an address."""
    if cluster is not None:
        with cluster_mapper(cluster) as mapper:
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
