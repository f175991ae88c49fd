"""The output of a run over a query, as a data frame whose copied columns keep their types."""

from contextlib import suppress
from datetime import UTC
from typing import Any

import numpy as np

from driftline.runs.driver import Run
from driftline.runs.table_delivery import output_types
from driftline.tables.databases.values import fitting_type, typed_values
from driftline.tables.row_arrays import RowArrays


def typed_frame(run: Run, names: tuple[str, ...], rows: RowArrays) -> Any:
    """A pandas frame, or a Polars one if pandas is not installed."""
    types = output_types(run.job, run.source_types, names)
    columns = {name: _column(name, rows.get(name, np.empty(0)), types.get(name)) for name in names}
    with suppress(ModuleNotFoundError):
        import pandas

        return pandas.DataFrame(columns)
    with suppress(ModuleNotFoundError):
        import polars

        return polars.DataFrame(columns)
    raise ImportError("the rows come as a data frame: install pandas or Polars")


def _column(name: str, values: np.ndarray, type_name: str | None) -> Any:
    if type_name is None and values.dtype != object:
        return values
    type_name = fitting_type(type_name, values)
    cells = typed_values(name, values, type_name)
    if type_name == "zoned timestamp":  # A column has one zone, and offsets change in summer.
        return [cell and cell.astimezone(UTC) for cell in cells]
    return [cell or "" for cell in cells] if name == "alarm" else cells
