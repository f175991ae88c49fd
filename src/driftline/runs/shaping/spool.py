"""Sorting on disk: sorted runs are written in pages, and read back by each page's first row."""

import pickle
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np

from driftline.numerics.arrays import Integers
from driftline.runs.shaping.table import joined
from driftline.tables.opening import Block

RUN_CELLS = 1_000_000
_PAGES_A_RUN = 512
_PAGES_AT_ONCE = 64


class Spool:
    """Gives rows back by their keys; those with equal keys, in the order in which they came.

    Memory holds one run while rows are added, and then about a page of each run.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._blocks: list[Block] = []
        self._keys: list[Integers] = []
        self._pages: list[Integers] = []  # Each page's first key and arrival, and its place.
        self._example: Block | None = None
        self._written = self._held = self._given = 0

    def add(self, block: Block, keys: Integers) -> None:
        self._blocks.append(block)
        self._keys.append(keys)
        self._held += len(block)
        if self._held * len(block.data) >= RUN_CELLS:
            self._write_run()

    def progress(self) -> float:
        return self._given / max(1, self._written)

    def blocks(self) -> Iterator[Block]:
        self._write_run()
        if self._example is None:
            return
        pages = np.concatenate(self._pages)
        pages = pages[np.lexsort((pages[:, 1], pages[:, 0]))]
        pool, ranks = self._example, np.empty((0, 2), np.int64)
        for start in range(0, len(pages), _PAGES_AT_ONCE):
            end = start + _PAGES_AT_ONCE
            blocks, page_ranks = zip(*map(self._read, pages[start:end, 2].tolist()), strict=True)
            pool, ranks = joined([pool, *blocks]), np.concatenate([ranks, *page_ranks])
            order, ready = np.lexsort((ranks[:, 1], ranks[:, 0])), len(ranks)
            if end < len(pages):
                # No page still on disk has a row before the first row of the next one.
                keys, (key, arrival) = ranks[:, 0], pages[end, :2]
                ready = int(((keys < key) | ((keys == key) & (ranks[:, 1] < arrival))).sum())
            self._given += ready
            yield pool.take(order[:ready])
            pool, ranks = pool.take(order[ready:]), ranks[order[ready:]]

    def _write_run(self) -> None:
        if not self._held:
            return
        run, keys = joined(self._blocks), np.concatenate(self._keys)
        order = np.argsort(keys, kind="stable")
        size = max(1, RUN_CELLS // _PAGES_A_RUN // len(run.data))
        pages = []
        for start in range(0, len(run), size):
            rows = order[start : start + size]
            ranks, page = np.column_stack([keys[rows], self._written + rows]), run.take(rows)
            pages.append((*ranks[0], self._file.tell()))
            pickle.dump((ranks, page.rows, page.data), self._file)
        self._pages.append(np.array(pages, np.int64))
        self._example = run.take([])
        self._written += self._held
        self._blocks, self._keys, self._held = [], [], 0

    def _read(self, place: int) -> tuple[Block, Integers]:
        assert self._example is not None
        self._file.seek(place)
        ranks, rows, data = pickle.load(self._file)
        return replace(self._example, rows=rows, data=data), ranks
