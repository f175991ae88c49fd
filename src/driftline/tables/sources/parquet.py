"""Parquet files, with what pandas recorded in them of indexes, categories and periods."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from driftline._extras import require
from driftline.tables.cells.typed import period_cells
from driftline.tables.limits import BLOCK_CELLS
from driftline.tables.sources.frames import FrameReader

_BATCH_ROWS = 8192


def read_parquet(name: str, file: IO[bytes]) -> FrameReader:
    import narwhals as nw

    arrow = require("pyarrow", extra="parquet", purpose="Reading Parquet")
    parquet = require("pyarrow.parquet", extra="parquet", purpose="Reading Parquet")
    damaged = f"{name} is not a whole Parquet file"
    try:
        source = parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
    except (arrow.ArrowException, OSError) as error:
        raise ValueError(f"{damaged}: {str(error).splitlines()[0]}") from None
    schema = source.schema_arrow
    indexes, described = _pandas_notes(schema)
    rows = max(1, min(_BATCH_ROWS, BLOCK_CELLS // max(1, len(schema))))

    def frames() -> Iterator[Any]:
        try:
            for batch in source.iter_batches(rows):
                columns = [
                    _readable(arrow, column, described.get(written, {}))
                    for written, column in zip(schema.names, batch.columns, strict=True)
                ]
                yield nw.from_native(arrow.table(columns, list(map(str, range(len(columns))))))
        except (arrow.ArrowException, OSError) as error:
            raise ValueError(f"{damaged}: {str(error).splitlines()[0]}") from None

    categories = [
        field.name
        for field in schema
        if arrow.types.is_dictionary(field.type)
        or described.get(field.name, {}).get("pandas_type") == "categorical"
    ]
    total = source.metadata.num_rows
    return FrameReader(name, frames(), schema.names, total, categories=categories, indexes=indexes)


def _pandas_notes(schema: Any) -> tuple[list[Any], dict[str, dict[str, Any]]]:
    """The columns of the index, and what pandas says of each column."""
    try:
        notes = json.loads((schema.metadata or {})[b"pandas"])
        return list(notes["index_columns"]), {each["field_name"]: each for each in notes["columns"]}
    except (KeyError, TypeError, ValueError):
        return [], {}


def _readable(arrow: Any, column: Any, described: dict[str, Any]) -> Any:
    """In a type that Python can hold without pandas."""
    kind = column.type
    if period := re.fullmatch(r"period\[(.+)\]", str(described.get("numpy_type"))):
        ordinals = getattr(column, "storage", column)
        gaps = ordinals.is_null().to_numpy(zero_copy_only=False)
        cells = period_cells(ordinals.fill_null(0).to_numpy(), gaps, period[1])
        return arrow.array(cells.tolist(), arrow.string())
    if getattr(kind, "unit", None) != "ns":
        return column
    if arrow.types.is_timestamp(kind):
        return column.cast(arrow.timestamp("us", kind.tz), safe=False)
    coarser = arrow.duration if arrow.types.is_duration(kind) else arrow.time64
    return column.cast(coarser("us"), safe=False)
