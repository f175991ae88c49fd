"""Data frames, whose columns have types already."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from driftline.tables.cells.typed import as_cells, period_cells
from driftline.tables.header import column_names
from driftline.tables.limits import check_width


class FrameReader:
    """Hands out the rows of successive Narwhals frames as columns.

    `categories` are the columns whose type says so, and `indexes` those that pandas held apart.
    """

    def __init__(
        self,
        name: str,
        frames: Iterable[Any],
        written: list[Any],
        total: int,
        *,
        categories: Collection[Any] = (),
        indexes: Collection[Any] = (),
    ) -> None:
        check_width(name, len(written))
        self.names = column_names(written, [[0] * len(written)])
        self.categories, self.indexes = (
            tuple(own for at, own in self.names.items() if written[at] in chosen)
            for chosen in (categories, indexes)
        )
        self._frames = iter(frames)
        self._rest: Any = ()
        self._total = total
        self._given = 0

    def __call__(self, size: int) -> dict[str, np.ndarray] | None:
        while not len(self._rest):
            self._rest = next(self._frames, None)
            if self._rest is None:
                self._rest = ()
                return None
        part, self._rest = self._rest[:size], self._rest[size:]
        self._given += len(part)
        return dict(zip(self.names.values(), map(series_cells, part.iter_columns()), strict=True))

    def progress(self) -> float:
        return self._given / max(1, self._total)


def collected(native: Any) -> Any:
    """A lazy frame's rows, as a frame of the same library. Anything else stays as it is."""
    import narwhals as nw

    frame = nw.from_native(native, pass_through=True)
    return frame.collect().to_native() if isinstance(frame, nw.LazyFrame) else native


def with_index(native: Any) -> tuple[Any, list[Any]]:
    """A Narwhals frame, and those of its columns that pandas held in an index."""
    import narwhals as nw

    native, indexes = collected(native), []
    if nw.dependencies.is_pandas_dataframe(native) and (levels := _index_levels(native)):
        native = native.reset_index(level=levels)
        indexes = list(native.columns[: len(levels)])
    try:
        return nw.from_native(native, eager_only=True), indexes
    except TypeError:
        raise TypeError(f"expected a pandas or Polars frame, not {type(native).__name__}") from None


def read_frame(name: str, native: Any) -> FrameReader:
    import narwhals as nw

    frame, indexes = with_index(native)
    types = frame.schema.items()
    categories = [column for column, dtype in types if dtype in (nw.Categorical, nw.Enum)]
    return FrameReader(
        name, [frame], frame.columns, len(frame), categories=categories, indexes=indexes
    )


def _index_levels(native: Any) -> list[int]:
    """The levels of a pandas index that become columns: all but a bare count of the rows."""
    index = native.index
    if index.nlevels == 1 and index.name is None and not _holds_times(index):
        return []
    return [level for level, name in enumerate(index.names) if name not in native.columns]


def _holds_times(index: Any) -> bool:
    return index.dtype.kind in "Mm" or index.inferred_type in ("date", "datetime", "period")


def series_cells(series: Any) -> np.ndarray:
    native = series.to_native()
    if str(getattr(native, "dtype", "")).startswith("period["):
        return period_cells(native.array.asi8, native.isna().to_numpy(), native.array.freqstr)
    return as_cells(series)
