"""A table that is made from the rows of another."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from driftline.runs.shaping.carried import Carried
from driftline.streams.keys import join_key
from driftline.tables.opening import Block, Table, TableFormat
from driftline.tables.times.stamps import StampFormat


@dataclass
class ShapedFormat(TableFormat):
    """The shaped columns. It is saved as the format of its `source`, with what is carried."""

    source: TableFormat | None = None
    carried: Callable[[], Carried] = field(default=Carried)

    @classmethod
    def over(cls, source: TableFormat) -> "ShapedFormat":
        return cls(
            source.container,
            source.options,
            source.separator,
            notes=source.notes,
            warnings=source.warnings,
            source=source,
        )

    def describe(self) -> list[str]:
        assert self.source is not None
        return self.source.describe()

    def to_tree(self) -> dict[str, Any]:
        assert self.source is not None
        return self.source.to_tree() | {"shaping": self.carried().to_tree()}


# Rows, and what to call once they are handed on: only then may a saved state count them.
Part = tuple[Block, Callable[[], None] | None]


class ShapedTable(Table):
    """Its rows keep the numbers that they have in the source, for messages."""

    def __init__(
        self,
        source: Table,
        form: TableFormat,
        parts: Callable[[Callable[[], bool]], Iterable[Part]],
        *,
        stamps: StampFormat | None = None,
    ) -> None:
        """`parts` is given the question whether to stop waiting for a live pipe."""
        self.name, self.format, self.columns = source.name, form, tuple(form.columns)
        self.live, self.progress, self.indexes = source.live, source.progress, source.indexes
        self.stamps, self.reshaped = stamps, source.reshaped or form is not source.format
        self.unended_row = None
        self._source = source
        self._stop: Callable[[], bool] = lambda: False
        parts_left = iter(parts(lambda: self._stop()))
        leading: list[Part] = []
        for part in parts_left:
            leading.append(part)
            if len(part[0]) or self.live:
                break
        self._parts = chain(leading, parts_left)
        self.sample = (leading[-1][0] if leading else empty_block(self.name, form)).take(
            slice(self.sample_rows)
        )

    def blocks(self, size: int, *, stop: Callable[[], bool] | None = None) -> Iterator[Block]:
        self._stop = stop or self._stop
        for block, handed_on in self._parts:
            pieces = [block.take(slice(at, at + size)) for at in range(0, len(block), size)]
            yield from pieces[:-1]
            if handed_on is not None:
                handed_on()
            yield from pieces[-1:]

    @property
    def ends_line(self) -> bool:
        return self._source.ends_line


def empty_block(name: str, form: TableFormat) -> Block:
    return Block(name, form, np.empty(0, int), {each: np.empty(0, object) for each in form.columns})


def joined(blocks: list[Block]) -> Block:
    """Blocks of one table, end to end."""
    blocks = [block for block in blocks if len(block)] or blocks[:1]
    if len(blocks) == 1:
        return blocks[0]
    data = {name: _joined([block.data[name] for block in blocks]) for name in blocks[0].data}
    rows = np.concatenate([block.rows for block in blocks])
    return Block(blocks[0].name, blocks[0].format, rows, data)


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    kinds = {array.dtype for array in arrays}
    is_exact = len(kinds) == 1 or not any(
        array.dtype.kind in "iu" and np.abs(array.astype(float)).max() >= 2**53 for array in arrays
    )
    return np.concatenate(arrays, dtype=None if is_exact else object)


def series_keys(block: Block, names: tuple[str, ...]) -> list[str]:
    if not names:
        return [""] * len(block)
    columns = [map(str.strip, block.cells(name)) for name in names]
    return list(map(join_key, zip(*columns, strict=True)))
