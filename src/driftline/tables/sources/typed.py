"""Tables whose columns have types already: data frames and Parquet files."""

from collections.abc import Iterable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from typing import IO, Any

import numpy as np

from driftline._extras import require
from driftline.tables.header import column_names
from driftline.tables.limits import BLOCK_CELLS, check_width

_PARQUET_BATCH_ROWS = 8192


def as_cell(value: Any) -> Any:
    """A typed value as a cell: numbers stay numbers, and the rest become text."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str | int | float | dict | list):
        return value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        minutes, rest = divmod(value, timedelta(minutes=1))
        clock = f"{minutes // 60}:{minutes % 60:02}:{rest.seconds:02}"
        return clock + (f".{rest.microseconds:06}" if rest.microseconds else "")
    return float(value) if isinstance(value, Decimal) else str(value)


class FrameReader:
    """Hands out the rows of successive Narwhals frames as columns."""

    def __init__(self, name: str, frames: Iterable[Any], written: list[Any], total: int) -> None:
        check_width(name, len(written))
        self.names = column_names(written, [[0] * len(written)])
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
        return dict(zip(self.names.values(), map(_cells, part.iter_columns()), strict=True))

    def progress(self) -> float:
        return self._given / max(1, self._total)


def read_frame(name: str, native: Any) -> tuple[FrameReader, tuple[str, ...]]:
    """The reader, and the columns whose type says that they hold categories."""
    import narwhals as nw

    if type(getattr(native, "index", None)).__name__ in ("DatetimeIndex", "PeriodIndex"):
        native = native.reset_index(drop=native.index.name in native.columns)
    try:
        frame = nw.from_native(native, eager_only=True)
    except TypeError:
        raise TypeError(f"expected a pandas or Polars frame, not {type(native).__name__}") from None
    reader = FrameReader(name, [frame], frame.columns, len(frame))
    types = zip(reader.names.values(), frame.schema.values(), strict=True)
    return reader, tuple(column for column, dtype in types if dtype in (nw.Categorical, nw.Enum))


def read_parquet(name: str, file: IO[bytes]) -> FrameReader:
    import narwhals as nw

    arrow = require("pyarrow", extra="parquet", purpose="Reading Parquet")
    parquet = require("pyarrow.parquet", extra="parquet", purpose="Reading Parquet")
    damaged = f"{name} is not a whole Parquet file"
    try:
        source = parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
    except (arrow.ArrowException, OSError) as error:
        raise ValueError(f"{damaged}: {str(error).splitlines()[0]}") from None
    written = source.schema_arrow.names
    rows = max(1, min(_PARQUET_BATCH_ROWS, BLOCK_CELLS // max(1, len(written))))

    def frames() -> Iterator[Any]:
        try:
            for batch in source.iter_batches(rows):
                unique = batch.rename_columns([str(at) for at in range(len(written))])
                yield nw.from_native(arrow.Table.from_batches([unique]))
        except (arrow.ArrowException, OSError) as error:
            raise ValueError(f"{damaged}: {str(error).splitlines()[0]}") from None

    return FrameReader(name, frames(), written, source.metadata.num_rows)


def _cells(series: Any) -> np.ndarray:
    import narwhals as nw

    if series.dtype.is_integer() and not series.null_count():
        return series.to_numpy()
    if series.dtype.is_integer() or series.dtype.is_float():
        return np.asarray(series.cast(nw.Float64).to_numpy(), dtype=float)
    gaps = series.is_null().to_list()
    values = zip(series.to_list(), gaps, strict=True)
    return np.fromiter(("" if gap else as_cell(value) for value, gap in values), object, len(gaps))
